"""The cluster jackknife: the spread of the fits that each leave one cluster out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.engines import Engine, Sums, add_up
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.matrices.base import spans
from oddsmith.progress import task
from oddsmith.records import Floats, Integers
from oddsmith.solvers import EXACT, Budget, Firth, lbfgs, newton

_CELLS_AT_ONCE = 1_000_000
_UNIDENTIFIED = 1e-9  # the share of a direction's information that the other clusters hold
_SETTLED = 1e-14  # a last step's squared length in standard errors
_SHARED_STEPS = 16


def _without(cluster: int, block: Block) -> Block:
    assert block.clusters is not None
    return block.reweighted((block.clusters != cluster).astype(float))


def _call_without[R](function: Callable[[Block], R], cluster: int, block: Block) -> R:
    return function(_without(cluster, block))


class _Without(Engine):
    """Another engine's rows, with no weight on one cluster."""

    def __init__(self, engine: Engine, cluster: int) -> None:
        self._engine, self._cluster = engine, cluster
        self.rows, self.pilot = engine.rows, engine.pilot

    def collect[R](self, function: Callable[[Block], R]) -> list[R]:
        return self._engine.collect(partial(_call_without, function, self._cluster))

    def sum[S: Sums](self, function: Callable[[Block], S]) -> S:
        return self._engine.sum(partial(_call_without, function, self._cluster))

    def map(self, function: Callable[[Block], Block]) -> Engine:
        return _Without(self._engine.map(function), self._cluster)


def _own_sums(family: Family, parameters: Floats, clusters: Integers, block: Block) -> Sums:
    """Each cluster's gradient and information."""
    coefficients, extra = family.split(parameters)
    gradients, informations = (
        np.zeros((len(clusters), len(parameters))),
        np.zeros((len(clusters), *parameters.shape * 2)),
    )
    for index, cluster in enumerate(clusters):
        if len(own := block.rows(np.flatnonzero(block.clusters == cluster))):
            eta = own.predictors(coefficients)
            slopes = family.slopes(own, eta, extra)
            gradients[index] = family.join(own.X.transposed_times(slopes.rows), slopes.extra)
            informations[index] = family.curvature(own, eta, extra).information()
    return gradients, informations


def _information(family: Family, parameters: Floats, block: Block) -> Sums:
    coefficients, extra = family.split(parameters)
    return (family.curvature(block, block.predictors(coefficients), extra).information(),)


def _other_gradients(family: Family, stack: Floats, clusters: Integers, block: Block) -> Sums:
    """At each point of the stack, the gradient of all but its own cluster."""
    coefficients, extras = family.split(stack)

    def of_tile(tile: Block) -> Sums:
        tile = tile.with_matrix(tile.X.ready())
        etas = tile.predictors(np.vstack(list(coefficients))).reshape(len(stack), -1, len(tile))
        extra_slopes = np.empty_like(extras)
        for index, cluster in enumerate(clusters):
            slopes = family.slopes(_without(cluster, tile), etas[index], extras[index])
            etas[index], extra_slopes[index] = slopes.rows if slopes.loss < np.inf else np.nan, slopes.extra
        gradients = tile.X.transposed_times(etas.reshape(-1, len(tile)))
        return (family.join(gradients.reshape(coefficients.shape), extra_slopes),)

    return add_up(map(of_tile, block.split(min(block.X.tile_rows, 8192))))


def _settle_together(optimum: Optimum, clusters: Integers, points: Floats, inverses: Floats) -> Floats:
    """Newton steps with fixed Hessians, for which all the fits share each pass. NaN where they do not settle."""
    likelihood = optimum.problem.likelihood
    points, settled = points.copy(), np.full_like(points, np.nan)
    active, before = np.arange(len(points)), np.full(len(points), np.inf)
    for _ in range(_SHARED_STEPS):
        sweep = partial(_other_gradients, likelihood.family, points[active], clusters[active])
        (gradients,) = likelihood.engine.sum(sweep)
        steps = np.matvec(inverses[active], gradients)
        points[active] -= steps
        lengths = np.vecdot(steps, gradients)
        done = lengths < _SETTLED
        settled[active[done]] = points[active[done]]
        going = ~done & (lengths < before / 4)
        active, before = active[going], lengths[going]
        if not len(active):
            break
    return settled


def _refit(optimum: Optimum, cluster: int) -> Floats | None:
    """The fit without one cluster, unless the others are separated."""
    likelihood = optimum.problem.likelihood
    likelihood = replace(likelihood, engine=_Without(likelihood.engine, cluster))
    if optimum.method == "firth":
        solution = lbfgs(Firth(likelihood, curved=True), optimum.parameters, EXACT, Budget(absolute=1e-16, steps=300))
    else:
        solution = newton(likelihood, optimum.parameters, EXACT, Budget(absolute=1e-14, steps=20))
    # Under separation the loss stops falling while the steps stay long.
    at_rest = abs(solution.parameters - solution.last.parameters).max(initial=0) < 1e-3
    return solution.parameters if solution.converged and at_rest else None


def jackknife(optimum: Optimum, clusters: Integers) -> tuple[Floats, Floats, int]:
    """The spread of the fits, the model's variance of what single clusters decide, and the number of such clusters.

    Both matrices are of the solver's parameters. The fit without a cluster that the model needs is one Newton step.
    """
    assert optimum.solver_covariance is not None
    likelihood, count, size = optimum.problem.likelihood, len(clusters), len(optimum.parameters)
    root = np.linalg.cholesky(optimum.solver_covariance)
    # The fit's own covariance may be a step old, which would hide a share of exactly zero.
    (total,) = likelihood.engine.sum(partial(_information, likelihood.family, optimum.parameters))
    fits, floor, needed = [], np.zeros((size, size)), 0
    with task("Leaving out each cluster", count) as advance:
        for span in spans(count, _CELLS_AT_ONCE // max(size * size, 1)):
            batch = clusters[span]
            gradients, own = likelihood.engine.sum(partial(_own_sums, likelihood.family, optimum.parameters, batch))
            shares, axes = np.linalg.eigh(root.T @ (total - own) @ root)
            axes, known = root @ axes, shares > _UNIDENTIFIED
            inverses = (axes / np.where(known, shares, np.inf)[:, None]) @ axes.mT
            floor += ((axes * ~known[:, None]) @ axes.mT).sum(axis=0)
            first = optimum.parameters + np.matvec(inverses, gradients)
            plain = optimum.method == "mle"
            settled = _settle_together(optimum, batch, first, inverses) if plain else np.full_like(first, np.nan)
            for cluster, step, point, identified in zip(batch, first, settled, known.all(axis=1), strict=True):
                if np.isnan(point).any():
                    point = _refit(optimum, cluster) if identified else None
                fits.append(step if point is None else point)
                needed += point is None or not identified
                advance()
    deviations = np.array(fits) - np.mean(fits, axis=0)
    return deviations.T @ deviations * (count - 1) / count, floor, needed
