"""Where robust errors collapse: on what few clusters decide, and on separated terms. They borrow a design effect."""

from functools import partial

import numpy as np

from oddsmith.engines import Sums
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats, Mask

_NEGLIGIBLE = 1e-9  # of the model's own variance
_GOLDEN = (5**0.5 - 1) / 2


def lone_variance(optimum: Optimum, spread: Floats, clusters: int) -> Floats | None:
    """The model's variance along what one cluster decides, given the `spread` of the clusters' scores."""
    assert optimum.solver_covariance is not None
    variance, count = _variance_where_flat(spread, optimum.solver_covariance)
    # Maximum likelihood leaves no score along such a direction. Firth's penalty does, and with as many coefficients
    # as clusters, other directions are flat too. Then only the design can tell.
    if optimum.method == "firth" or (count and len(spread) - count >= clusters - 1):
        likelihood = optimum.problem.likelihood
        total, first, second = likelihood.engine.sum(partial(_moments, likelihood.family, optimum.parameters))
        inverse = Cholesky(total).inverse()
        variance, count = _variance_where_flat(second - first @ inverse @ first, inverse)
    return variance if count else None


def _moments(family: Family, parameters: Floats, block: Block) -> Sums:
    """The information, weighted by the powers 0, 1 and 2 of an arbitrary mark for each cluster.

    A column times the marks stays within the design's span only if it is made of columns that each lie in one cluster.
    """
    assert block.clusters is not None
    coefficients, extra = family.split(parameters)
    eta, marks = block.predictors(coefficients), 1 + block.clusters.astype(np.int64) % 2**31 * _GOLDEN % 1
    return tuple(family.curvature(block.reweighted(marks**power), eta, extra).information() for power in range(3))


def _variance_where_flat(matrix: Floats, covariance: Floats) -> tuple[Floats, int]:
    """The part of `covariance` along the directions in which `matrix` vanishes, and their number."""
    root = np.linalg.cholesky(covariance)
    ratios, axes = np.linalg.eigh(root.T @ matrix @ root)
    flat = root @ axes[:, ratios < _NEGLIGIBLE]
    return flat @ flat.T, flat.shape[1]


def _design_effects(robust: Floats, model: Floats, chosen: Mask) -> Floats:
    """Rao and Scott's ratios of robust to model variance, which no shift, scale or reference level changes."""
    block, scale = np.ix_(chosen, chosen), np.sqrt(model.diagonal()[chosen])
    variances, axes = np.linalg.eigh(model[block] / np.outer(scale, scale))
    resolved = variances > _NEGLIGIBLE
    whitening = axes[:, resolved] / np.sqrt(variances[resolved]) / scale[:, None]
    return np.linalg.eigvalsh(whitening.T @ robust[block] @ whitening)


def with_lone_clusters(robust: Floats, model: Floats, unseen: Floats) -> tuple[Floats, Mask]:
    """One cluster cannot show how clusters vary, so what it decides borrows the others' largest design effect.

    Also gives the parameters that this concerns.
    """
    lone = unseen.diagonal() >= _NEGLIGIBLE * model.diagonal()
    return robust + unseen * float(_design_effects(robust, model, ~lone).max(initial=1.0)), lone


def with_few_clusters(robust: Floats, model: Floats, few: Mask) -> Floats:
    """A few clusters may agree by chance, so what they decide takes the largest design effect of any contrast."""
    effect = float(_design_effects(robust, model, np.ones_like(few)).max(initial=1.0))
    return np.where(np.outer(few, few), effect * model, robust)


def with_separated(robust: Floats, model: Floats, lost: Mask, *, lone: bool) -> tuple[Floats, float]:
    """Give the `lost` parameters the model's variance, times a design effect if that is over 1.

    It is the others' mean or, where a lost parameter also rests on a `lone` cluster, their largest.
    """
    sound = ~lost
    if not sound.any():
        return model, 1.0
    effects = _design_effects(robust, model, sound)
    effect = max(1.0, float(effects.max() if lone else effects.mean()))
    # Under the model every parameter is a regression on the sound ones plus an independent part.
    links = Cholesky(model[np.ix_(sound, sound)]).solve(model[:, sound])
    links[sound] = np.eye(links.shape[1])
    own = model - links @ model[sound]
    own[sound], own[:, sound] = 0, 0
    mended = links @ robust[np.ix_(sound, sound)] @ links.T + effect * own
    mended[lost, lost] = np.maximum(mended[lost, lost], effect * model[lost, lost])
    return mended, effect
