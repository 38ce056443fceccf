"""What is minimised. A solver sees only these sums, never a matrix or a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from oddsmith.engines import Engine, Sums, add_up
from oddsmith.errors import OddsmithError
from oddsmith.families import Block, Family
from oddsmith.matrices import Matrix
from oddsmith.records import Floats, Integers


class NotFiniteError(OddsmithError):
    pass


class Inverse(Protocol):
    """A Hessian, or something like it, in a form that can be solved with."""

    def solve(self, vector: Floats, /) -> Floats: ...


@dataclass(frozen=True, slots=True)
class Point:
    parameters: Floats
    loss: float
    """The objective: the negative log-likelihood plus `penalty`."""
    gradient: Floats
    penalty: float = 0.0
    inverse: Inverse | None = None
    information: Floats | None = None
    """The likelihood's own Hessian, where all of it was formed."""
    bias: Floats | float = 0.0
    """What Firth's penalty takes off the likelihood's gradient."""
    noise: float = 0.0
    """The rounding error of `loss`, where that is more than a sum's."""

    @property
    def log_likelihood(self) -> float:
        return self.penalty - self.loss


class Hessian(ABC):
    """A way to measure curvature during a pass."""

    tolerated_fall: float = 0.1
    """By what share the loss may fall before a measurement is out of date."""

    @property
    def exact(self) -> bool:
        """Whether it is good enough for Newton's method. L-BFGS corrects the others."""
        return True

    @property
    def passes(self) -> float:
        """Roughly what a measurement costs, in passes for the gradient."""
        return 1.0

    @abstractmethod
    def measure(self, family: Family, block: Block, eta: Floats, extra: Floats) -> Sums:
        """One block's share."""

    @abstractmethod
    def complete(self, point: Point, sums: Sums, likelihood: Likelihood) -> Point:
        """The point with its `inverse`, from the measurements of all blocks."""

    def finer(self) -> Hessian:
        """A better and dearer measurement, where there is one."""
        return self

    def unsampled(self) -> Hessian:
        """The same measurement, from every row."""
        return self

    def later(self) -> Hessian:
        """The measurement to take next, nearer the optimum."""
        return self


class Objective(Protocol):
    def at(self, parameters: Floats, hessian: Hessian | None = None, /) -> Point: ...


def _predictors(family: Family, flat: Floats, X: Matrix, offset: Floats | None) -> Floats:
    """Indexed by point, predictor and row."""
    etas = X.times(flat)
    if offset is not None:
        etas += offset
    return etas.reshape(len(flat) // family.predictors, family.predictors, X.shape[0])


def _losses(family: Family, stack: Floats, block: Block) -> Sums:
    coefficients, extras = family.split(stack)
    flat = coefficients.reshape(len(stack) * family.predictors, block.X.shape[1])
    return add_up(
        family.slopes_at_each(tile, _predictors(family, flat, tile.X, tile.offset), extras)[:1] for tile in block.tiles
    )


def _sweep(family: Family, stack: Floats, hessian: Hessian | None, block: Block) -> Sums:
    """Loss and gradient at each of several points, from one reading of the block; curvature at the middle one."""
    coefficients, extras = family.split(stack)
    flat = coefficients.reshape(len(stack) * family.predictors, block.X.shape[1])
    middle: list[Floats] = []

    def sweep_tile(tile: Block) -> Sums:
        X = tile.X.ready()
        etas = _predictors(family, flat, X, tile.offset)
        if hessian:
            middle.append(etas[len(stack) // 2])
        losses, rows, extra = family.slopes_at_each(tile, etas, extras)
        return losses, X.transposed_times(rows.reshape(len(flat), len(tile))), extra

    losses, slopes, extra_slopes = add_up(map(sweep_tile, block.tiles))
    sums = losses, family.join(slopes.reshape(coefficients.shape), extra_slopes)
    if hessian is None:
        return sums
    eta = middle[0] if len(middle) == 1 else np.hstack(middle)
    return *sums, *hessian.measure(family, block, eta, extras[len(stack) // 2])


@dataclass(frozen=True)
class Likelihood:
    """The summed negative log-likelihood plus Σ ridge·parameter²/2. An intercept is the first column."""

    engine: Engine
    family: Family
    intercept: bool
    ridge: Floats | None = None

    @property
    def width(self) -> int:
        return self.engine.width

    @property
    def size(self) -> int:
        return self.family.predictors * self.width + self.family.extras

    def at(self, parameters: Floats, hessian: Hessian | None = None) -> Point:
        (loss,), (gradient,), *sums = self.sweep(parameters[None], hessian)
        penalty = 0.0
        if self.ridge is not None:
            pull = self.ridge * parameters
            penalty = float(pull @ parameters) / 2
            gradient += pull
        point = Point(parameters, float(loss) + penalty, gradient, penalty)
        return hessian.complete(point, tuple(sums), self) if hessian and np.isfinite(loss) else point

    def sweep(self, stack: Floats, hessian: Hessian | None = None) -> Sums:
        """Losses and gradients without the ridge at a stack of points, then the middle point's curvature."""
        sums = self.engine.sum(partial(_sweep, self.family, stack, hessian))
        # Slopes are bounded, so this finds bad input without a pass of its own.
        if not np.isfinite(sums[1].sum()) and abs(stack).max() < 1e100:
            raise NotFiniteError("A column holds a value that is missing, infinite or too large to compute with.")
        return sums

    def losses(self, stack: Floats) -> Floats:
        """The loss alone, without the ridge, at a stack of points."""
        losses: Floats = self.engine.sum(partial(_losses, self.family, stack))[0]
        return losses

    def null(self) -> Floats:
        """The best parameters that use no column, offsets aside."""
        totals = np.zeros(self.family.classes)
        found = self.engine.class_totals
        totals[: len(found)] = found
        intercepts, extra = self.family.null(np.maximum(totals, 1e-12 * totals.sum()))
        coefficients = np.zeros((self.family.predictors, self.width))
        if self.intercept:
            coefficients[:, 0] = intercepts
        return self.family.join(coefficients, extra)

    def positions(self, columns: Integers) -> Integers:
        """The parameters that belong to these columns, and the extra ones."""
        coefficients = np.arange(self.family.predictors)[:, None] * self.width + columns
        return np.append(coefficients, np.arange(self.size - self.family.extras, self.size))

    def on_columns(self, columns: Integers) -> Likelihood:
        if len(columns) == self.width:
            return self
        ridge = None if self.ridge is None else self.ridge[self.positions(columns)]
        return replace(self, engine=self.engine.columns(columns), ridge=ridge)


type Watcher = Callable[[Point], None]
