"""Choosing a penalty by cross-validated log loss."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.errors import OddsmithError
from oddsmith.folds import held_out_weights
from oddsmith.progress import task
from oddsmith.records import Floats, Integers
from oddsmith.solvers import Budget, Likelihood
from oddsmith.solvers.conjugate import Diagonal
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.path import largest_l1, penalised_path

FOLDS = 5
_L1_STEP = 10 ** (-1 / 8)
_L2_STEP = 10 ** (-1 / 3)
_PATIENCE = 4  # grid points past the best before the search ends
_STRETCH = 4  # grid points added at a time
_WEAKEST = 1e-7
_BUDGET = Budget(relative=1e-6, steps=200)


@dataclass(frozen=True)
class Tuning:
    """The penalties tried, a row (l1, l2) each, and their mean held-out log loss."""

    strengths: Floats
    losses: Floats

    @property
    def best(self) -> int:
        return int(self.losses.argmin())


def reweighted(likelihood: Likelihood, weights: Floats) -> Likelihood:
    """The same columns under other weights. Rows of zero weight are dropped unless copying the rest would be dear."""
    block = replace(likelihood.engine.pilot, weights=weights)
    kept = np.flatnonzero(weights)
    if block.X.stored * len(kept) <= max(1_000_000, block.X.stored // 4) * len(block):
        block = block.rows(kept)
    return replace(likelihood, engine=InMemory(block))


@dataclass
class _Fold:
    training: Floats
    held: Floats
    net: ElasticNet
    reached: Floats | None = None

    def held_out_losses(self, likelihood: Likelihood, strengths: Floats) -> Floats:
        # The loss is a sum, so a penalty for all the rows is scaled to this fold's share of them.
        share = self.training.sum() / (self.training.sum() + self.held.sum())
        path = penalised_path(reweighted(likelihood, self.training), self.net, share * strengths, self.reached, _BUDGET)
        points = np.array([solution.parameters for solution in path])
        self.reached = points[-1]
        return reweighted(likelihood, self.held).losses(points)


def _folds(
    likelihood: Likelihood, net_for: Callable[[Floats], ElasticNet], seed: int, groups: Integers | None
) -> list[_Fold]:
    block = likelihood.engine.pilot
    counts = block.counts()
    folds = [
        _Fold(counts - held, held, net_for(counts - held))
        for held in held_out_weights(block.y, block.weights, FOLDS, seed, groups)
        if held.any()
    ]
    present = np.flatnonzero(likelihood.engine.class_totals)
    if any(not np.bincount(block.y, fold.training, likelihood.family.classes)[present].all() for fold in folds):
        raise OddsmithError(
            "A class has too few rows, or lies in a single cluster, so a cross-validation fold would not see it. "
            "Give the penalty as a number, such as l2=1, or merge that class with another."
        )
    return folds


def _ridge_range(likelihood: Likelihood, net: ElasticNet, start: Floats) -> tuple[float, float]:
    """From a ridge that flattens every coefficient to one that none would feel."""
    moments = likelihood.sweep(start[None], Diagonal())[2]
    l2 = likelihood.family.split(net.l2)[0]
    sums, squares = moments[:, 0], moments[:, 1]
    spreads = squares - sums**2 / sums[:, :1] if likelihood.intercept else squares
    felt = (l2 > 0) & (spreads > 1e-12 * squares)
    curvatures = spreads[felt] / l2[felt] if felt.any() else np.ones(1)
    return 30 * float(curvatures.max()) * len(curvatures) ** 0.5, _WEAKEST * float(curvatures.min())


def _grid(strongest: float, weakest: float, step: float) -> Floats:
    return strongest * step ** np.arange(int(np.log(weakest / strongest) / np.log(step)) + 1)


def _searches(likelihood: Likelihood, net: ElasticNet, l1: float | None, l2: float | None) -> Iterator[Floats]:
    """Runs of penalties from strong to weak. None stands for a penalty to be chosen."""
    strongest_l1, start = largest_l1(likelihood, net)
    if l1 is not None:
        yield np.array(list(product([l1], _grid(*_ridge_range(likelihood, net, start), _L2_STEP))))
        return
    lassos = _grid(strongest_l1 or 1, _WEAKEST * (strongest_l1 or 1), _L1_STEP)
    if l2 is not None:
        yield np.array(list(product(lassos, [l2])))
        return
    for ridge_per_lasso in (0.1, 1.0, 10.0, 100.0):
        yield np.outer(lassos, [1, ridge_per_lasso])


def _search(likelihood: Likelihood, folds: list[_Fold], grid: Floats, advance: Callable[[], None]) -> Tuning:
    """Widen the grid for as long as the best value lies near its edge."""
    total, losses = likelihood.engine.total_weight, np.zeros(0)
    folds = [replace(fold) for fold in folds]
    while len(losses) < len(grid):
        stretch = grid[len(losses) : len(losses) + _STRETCH]
        losses = np.append(losses, sum(fold.held_out_losses(likelihood, stretch) for fold in folds) / total)
        advance()
        past_best = len(losses) - 1 - losses.argmin()
        # At the strong end the loss is flat too, and has yet to fall.
        risen = losses[-1] > losses.min() * 1.002
        levelled = losses[-1] < losses[0] * 0.999 and np.ptp(losses[-2 * _PATIENCE :]) < 1e-5 * losses.min()
        if (past_best >= _PATIENCE and risen and len(losses) >= 4 * _STRETCH) or levelled:
            break
    return Tuning(grid[: len(losses)], losses)


def tune(
    likelihood: Likelihood,
    net_for: Callable[[Floats], ElasticNet],
    l1: float | None,
    l2: float | None,
    seed: int,
    groups: Integers | None,
) -> Tuning:
    """`net_for` gives the unit penalties under a fold's weights, so that scaling is learned inside each fold."""
    folds = _folds(likelihood, net_for, seed, groups)
    net = net_for(likelihood.engine.pilot.counts())
    with task("Cross-validating the penalty") as advance:
        searches = [_search(likelihood, folds, grid, advance) for grid in _searches(likelihood, net, l1, l2)]
    return min(searches, key=lambda search: search.losses.min())
