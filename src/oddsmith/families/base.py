"""What every family offers."""

from abc import ABC, abstractmethod
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from oddsmith.families.block import Block
from oddsmith.matrices.base import Precision
from oddsmith.records import Floats


class Slopes(NamedTuple):
    """A block's negative log-likelihood, and its derivatives by the linear predictors and the extra parameters."""

    loss: float
    rows: Floats
    extra: Floats = np.zeros(0)


class Family(ABC):
    """A likelihood. Linear predictors, `eta`, have one row per predictor and one column per observation.

    A vector of parameters holds each predictor's coefficients in turn, and then the extra parameters.
    """

    name: ClassVar[str]
    absorbs_intercept: ClassVar[bool] = False
    """Whether adding a constant to every linear predictor means nothing, so that the model has no intercept."""
    classes: int = 2
    predictors: int = 1
    extras: int = 0
    """How many parameters belong to no column: an ordinal model's cuts."""
    symmetric: bool = False
    """Whether adding one vector to every predictor's coefficients leaves the likelihood as it is."""

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Coefficients, a row per predictor, and extra parameters, for one vector or a stack of them."""
        end = parameters.shape[-1] - self.extras
        shape = (*parameters.shape[:-1], self.predictors, end // self.predictors)
        return parameters[..., :end].reshape(shape), parameters[..., end:]

    def join(self, coefficients: Floats, extra: Floats) -> Floats:
        flat = coefficients.reshape(*coefficients.shape[:-2], coefficients.shape[-2] * coefficients.shape[-1])
        return np.concatenate([flat, extra], axis=-1) if self.extras else flat

    def prepare(self, block: Block) -> Block:
        """The block in the form that this likelihood reads."""
        return block

    @abstractmethod
    def slopes(self, block: Block, eta: Floats, extra: Floats) -> Slopes: ...

    def slopes_at_each(self, block: Block, etas: Floats, extras: Floats) -> tuple[Floats, Floats, Floats]:
        """`slopes` for a stack of points, stacked."""
        losses, rows, extra = zip(*map(partial(self.slopes, block), etas, extras, strict=True), strict=True)
        return np.array(losses), rows[0][None] if len(rows) == 1 else np.array(rows), np.array(extra)

    @abstractmethod
    def curvature(self, block: Block, eta: Floats, extra: Floats) -> Curvature: ...

    def curvature_at(self, block: Block, parameters: Floats) -> Curvature:
        coefficients, extra = self.split(parameters)
        return self.curvature(block, block.predictors(coefficients), extra)

    @abstractmethod
    def probabilities(self, eta: Floats, extra: Floats) -> Floats:
        """A row per class."""

    @abstractmethod
    def null(self, totals: Floats) -> tuple[Floats, Floats]:
        """The intercepts and extra parameters that fit these class totals with no columns."""

    @abstractmethod
    def margins(self, block: Block, eta: Floats, extra: Floats) -> Floats:
        """How far a direction favours each observed outcome over each rival to it, as a flat array.

        They are linear in the direction. The data are separated if some direction has none negative and one positive.
        """


class Curvature(ABC):
    """The second derivatives of a block's loss at one point."""

    weights: Floats
    """The second derivative by each linear predictor, shaped like them."""

    def __init__(self, family: Family, block: Block, eta: Floats, extra: Floats) -> None:
        self.family = family
        self.block = block
        self.eta = eta
        self.extra = extra

    @abstractmethod
    def information(self, precision: Precision = np.float64) -> Floats:
        """The whole Hessian."""

    def bend(self, change: Floats, extra_change: Floats) -> tuple[Floats, Floats]:
        """How the slopes move with the linear predictors and extra parameters; here by a central difference."""
        step = 1e-5 / float(np.max([abs(change).max(initial=1e-300), abs(extra_change).max(initial=0)]))
        ahead, behind = (
            self.family.slopes(self.block, self.eta + t * change, self.extra + t * extra_change) for t in (step, -step)
        )
        return (ahead.rows - behind.rows) / (2 * step), (ahead.extra - behind.extra) / (2 * step)

    def times(self, vector: Floats) -> Floats:
        """The Hessian times a vector."""
        coefficients, extra = self.family.split(vector)
        rows, extra = self.bend(self.block.X.times(coefficients), extra)
        return self.family.join(self.block.X.transposed_times(rows), extra)

    def bias_slopes(self, inverse: Floats) -> Floats:
        """The derivative of half the information's log-determinant by the linear predictors, given its inverse."""
        raise NotImplementedError

    def bias_curvature(self, inverse: Floats) -> Floats:
        """Roughly, the Hessian of half the information's log-determinant. It only steers, so zero will do."""
        return np.zeros_like(inverse)
