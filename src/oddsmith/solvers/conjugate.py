"""A Hessian too large to form, solved with by conjugate gradients."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.engines import Sums, add_up
from oddsmith.families import Block, Curvature, Family
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.objective import Hessian, Likelihood, Point

_MOST_PRODUCTS = 1000
_SPENT = 0.01  # a residual that falls this far in one step, and below the tolerance, shows that the diagonal is all


def _product(family: Family, parameters: Floats, vector: Floats, block: Block) -> Sums:
    return (family.curvature_at(block, parameters).times(vector),)


def _moments(curvature: Curvature) -> Sums:
    return np.array([curvature.block.X.moments(weights) for weights in curvature.weights]), curvature.weights.sum(1)


class _DiagonalInverse:
    """The inverse of the Hessian, as if the columns had nothing in common but their curvature-weighted means."""

    def __init__(self, moments: Floats, totals: Floats, likelihood: Likelihood) -> None:
        self._family = family = likelihood.family
        self._intercept, self._totals = likelihood.intercept, np.maximum(totals, 1e-300)
        sums, squares = moments[:, 0], moments[:, 1]
        self._means = sums / self._totals[:, None]
        if likelihood.intercept:
            self._means[:, 0] = 0
        squares = np.maximum(squares - self._means * sums, (1e-12 if likelihood.intercept else 1e-10) * squares)
        if likelihood.ridge is not None:
            squares += family.split(likelihood.ridge)[0]
        self._scales = 1 / np.where(squares > 0, squares, 1)
        self._extra_scale = 4 * family.classes / likelihood.engine.total_weight

    def solve(self, vector: Floats) -> Floats:
        coefficients, extra = self._family.split(vector)
        if self._intercept:
            solved = self._means * -coefficients[..., :1]
            solved += coefficients
            solved *= self._scales
            solved[..., 0] -= np.vecdot(self._means, solved)
        elif self._family.absorbs_intercept:
            solved = coefficients * self._scales
        else:
            # Sherman and Morrison's formula, for the means' outer product.
            scaled = self._means * self._scales
            pull = np.vecdot(scaled, coefficients) / (1 / self._totals + np.vecdot(scaled, self._means))
            solved = coefficients * self._scales - pull[..., None] * scaled
        if self._family.symmetric:
            solved -= solved.mean(axis=-2, keepdims=True)
        return self._family.join(solved, extra * self._extra_scale)


@dataclass(frozen=True)
class _ConjugateInverse:
    likelihood: Likelihood
    point: Point
    diagonal: _DiagonalInverse
    curvatures: list[Curvature]
    tolerance: float
    least_products: int

    def _times(self, vector: Floats) -> Floats:
        likelihood = self.likelihood
        product: Floats
        if self.curvatures:
            (product,) = add_up(parallel_map(lambda curvature: (curvature.times(vector),), self.curvatures))
        else:
            (product,) = likelihood.engine.sum(partial(_product, likelihood.family, self.point.parameters, vector))
        if likelihood.ridge is not None:
            product += likelihood.ridge * vector
        return product

    def solve(self, vector: Floats) -> Floats:
        """Go on while the quadratic model still falls by enough: further, the nearer the optimum is."""
        solution, residual = np.zeros_like(vector), vector.copy()
        direction = self.diagonal.solve(residual)
        size, fallen = float(residual @ direction), 0.0
        for count in range(1, _MOST_PRODUCTS):
            product = self._times(direction)
            bend = float(direction @ product)
            if not (bend > 0 and size > 0):
                break
            solution += size / bend * direction
            product *= size / bend
            residual -= product
            fall = size * size / bend / 2
            fallen += fall
            forcing = min(0.3, (fallen / max(abs(self.point.loss), 1e-300)) ** 0.35)
            slowed = count * fall <= max(forcing * fallen, self.tolerance / 4)
            if slowed and (count >= self.least_products or fallen < self.tolerance / 1000):
                break
            solved = self.diagonal.solve(residual)
            size, before = float(residual @ solved), size
            if size < _SPENT * min(before, self.tolerance):
                break
            direction *= size / before
            direction += solved
        return solution


class Diagonal(Hessian):
    """Each column's own curvature and nothing else."""

    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        return _moments(family.curvature(block, eta, extra))

    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        return replace(point, inverse=_DiagonalInverse(sums[0], sums[1], likelihood))


@dataclass(frozen=True)
class Implicit(Diagonal):
    """Only the diagonal is measured; the rest is met through products with vectors."""

    budget: Budget
    keep: bool
    """Whether the blocks stay in memory, so that their curvature can be kept for the products."""
    least_products: int = 3
    """For each solve. A few stiff directions can make the first falls seem to be the last."""

    def finer(self) -> Implicit:
        return replace(self, least_products=min(2 * self.least_products, 12))

    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        curvature = family.curvature(block, eta, extra)
        return *_moments(curvature), [curvature] if self.keep else []

    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        moments, totals, curvatures = sums
        diagonal, tolerance = _DiagonalInverse(moments, totals, likelihood), self.budget.tolerance(point.loss)
        return replace(
            point, inverse=_ConjugateInverse(likelihood, point, diagonal, curvatures, tolerance, self.least_products)
        )
