"""Hessians that are formed: whole or sampled, a block per class, or with a wide factor eliminated."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.engines import Sums
from oddsmith.engines.sampling import by_importance
from oddsmith.families import Block, Family
from oddsmith.linalg import Cholesky
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats, Integers
from oddsmith.solvers.objective import Hessian, Likelihood, Point


def _with_diagonal(matrix: Floats, diagonal: Floats | None) -> Floats:
    if diagonal is None:
        return matrix
    total = matrix.copy()
    total.flat[:: len(total) + 1] += diagonal
    return total


@dataclass(frozen=True)
class Whole(Hessian):
    """Every entry: exactly, or in single precision from a share of the rows, drawn by their curvature."""

    share: float | None = None
    passes_for_all: float = 1.0

    @property
    def passes(self) -> float:
        return self.passes_for_all * (self.share or 2)

    @property
    def exact(self) -> bool:
        return self.share is None

    def finer(self) -> Whole:
        return replace(self, share=4 * self.share if self.share and self.share < 0.25 else None)

    def unsampled(self) -> Whole:
        return replace(self, share=self.share and 1)

    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        curvature = family.curvature(block, eta, extra)
        if self.share is None:
            return (curvature.information(),)
        if self.share < 1 and block.strata is None:
            rows, weights = by_importance(curvature.weights.sum(axis=0), self.share)
            curvature = family.curvature(block.rows(rows).reweighted(weights), eta[:, rows], extra)
        return (curvature.information(np.float32),)

    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        (information,) = sums
        if not np.isfinite(information.trace()):  # single precision overflowed
            return point if self.share is None else likelihood.at(point.parameters, EXACT)
        hessian = _with_diagonal(information, likelihood.ridge)
        if likelihood.family.symmetric:
            # No step needs to move all classes alike, so stiffening that flat direction changes none.
            count = likelihood.family.predictors
            stiffness = np.diag(information.diagonal().reshape(count, -1).mean(axis=0) / count)
            hessian = hessian + np.tile(stiffness, (count, count))
        return replace(point, inverse=Cholesky(hessian), information=information)


EXACT = Whole()


@dataclass(frozen=True)
class _PerClassInverse:
    factors: list[Cholesky]
    symmetric: bool

    def _centred(self, by_class: Floats) -> Floats:
        centred: Floats = by_class - by_class.mean(axis=0) if self.symmetric else by_class
        return centred

    def solve(self, vector: Floats) -> Floats:
        by_class = self._centred(np.moveaxis(vector.reshape(*vector.shape[:-1], len(self.factors), -1), -2, 0))
        solved = parallel_map(lambda index: self.factors[index].solve(by_class[index]), range(len(by_class)))
        return np.moveaxis(self._centred(np.array(solved)), 0, -2).reshape(vector.shape)


@dataclass(frozen=True)
class PerClass(Hessian):
    """Only each class's own block, each from its own sample of the rows. At first one pooled block serves all."""

    share: float
    passes_for_all: float
    pooled: int = 2
    """How many more measurements are pooled."""
    exact = False
    tolerated_fall = 0.02

    @property
    def passes(self) -> float:
        return 10 + self.passes_for_all * self.share

    def finer(self) -> PerClass:
        return replace(self, share=min(1, 4 * self.share), pooled=0)

    def later(self) -> PerClass:
        return replace(self, pooled=max(self.pooled - 1, 0))

    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        def own_block(weights: Floats) -> Floats:
            rows, factors = by_importance(weights, self.share)
            return block.X.rows(rows).gram(weights[rows] * factors, np.float32)

        weights = family.curvature(block, eta, extra).weights
        return tuple(map(own_block, weights.mean(axis=0)[None] if self.pooled else weights))

    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        ridge = 0 if likelihood.ridge is None else likelihood.ridge[: likelihood.width]

        def factor(own: Floats) -> Cholesky:
            # A sample of a few rows per column misses rare directions, where a step would overshoot.
            own.flat[:: len(own) + 1] += ridge + 0.02 * np.median(own.diagonal())
            return Cholesky(own)

        factors = parallel_map(factor, sums)
        factors *= likelihood.family.predictors // len(factors)
        return replace(point, inverse=_PerClassInverse(factors, likelihood.family.symmetric))


class _SchurInverse:
    """Solves with [[corner, border.T], [border, diag(diagonal)]], whose last rows stand at `places`."""

    def __init__(self, corner: Floats, border: Floats, diagonal: Floats, places: Integers, others: Integers) -> None:
        self._roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        self._border = border / self._roots[:, None]
        self._complement = Cholesky(corner - self._border.T @ self._border)
        self._places, self._others = places, others

    def solve(self, vector: Floats) -> Floats:
        scaled = vector[..., self._places] / self._roots
        result = np.empty_like(vector)
        head = result[..., self._others] = self._complement.solve(vector[..., self._others] - scaled @ self._border)
        result[..., self._places] = (scaled - head @ self._border.T) / self._roots
        return result


class Eliminated(Hessian):
    """Exact, for one linear predictor and a wide factor, whose diagonal block is never formed."""

    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        return block.X.bordered_gram(family.curvature(block, eta, extra).weights[0])

    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        corner, border, diagonal = sums
        places = likelihood.engine.pilot.X.exclusive_columns()
        others = np.delete(np.arange(likelihood.width), places)
        ridge = np.zeros(likelihood.width) if likelihood.ridge is None else likelihood.ridge
        inverse = _SchurInverse(_with_diagonal(corner, ridge[others]), border, diagonal + ridge[places], places, others)
        return replace(point, inverse=inverse)
