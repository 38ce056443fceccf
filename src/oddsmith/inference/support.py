"""How many clusters each coefficient really rests on, judged from the design and not from the residuals."""

from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.engines import Sums, add_up
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.inference import meat
from oddsmith.inference.row_terms import tiles_of
from oddsmith.records import Floats, Mask

_HANDFUL = 6
_SMALL_PART = 1 / 5  # of all the clusters
_ROWS_EACH = 2  # with fewer in each cluster, a coefficient is only rare, and clustering cannot matter to it


def resting_on_few(optimum: Optimum, clusters: int) -> Mask:
    """The raw parameters whose variance comes from a handful of clusters, which are a small part of them all.

    Clusters that hold the shares s of a variance count as 1 / Σ s² equal ones.
    """
    assert optimum.solver_covariance is not None
    problem, engine = optimum.problem, optimum.problem.likelihood.engine
    influences = problem.raw_rows @ optimum.solver_covariance
    influences /= np.sqrt(np.vecdot(influences, problem.raw_rows))[:, None]
    parts_of = partial(_variance_parts, problem.family, optimum.parameters)
    passes = meat.cluster_sums(engine, partial(parts_of, influences), len(influences), clusters)
    totals, squares = add_up((sums.sum(axis=1), np.vecdot(sums, sums)) for sums in passes)
    resting: Mask = totals**2 < min(_HANDFUL, _SMALL_PART * clusters) * squares
    if resting.any():
        (by_row,) = engine.sum(partial(_squared_parts, partial(parts_of, influences[resting]), len(influences)))
        resting[resting] = squares[resting] >= _ROWS_EACH * by_row
    return resting


def _variance_parts(family: Family, parameters: Floats, influences: Floats, tile: Block) -> Floats:
    """What one copy of each row adds to each variance, leaving aside the ties among its linear predictors."""
    coefficients, extra = family.split(parameters)
    weights = family.curvature(replace(tile, weights=None), tile.predictors(coefficients), extra).weights
    slopes, cuts = family.split(influences)
    changes = tile.X.times(np.vstack(list(slopes))).reshape(len(influences), *weights.shape)
    if family.extras:
        changes -= cuts.mean(axis=1)[:, None, None]
    parts: Floats = np.einsum("jki,jki,ki->ji", changes, changes, weights)
    return parts


def _squared_parts(parts_of: meat.Scorer, size: int, block: Block) -> Sums:
    return add_up((parts_of(tile) ** 2 @ tile.counts(),) for tile in tiles_of(block, size))
