"""A model's probabilities as functions of its linear predictors, with the derivatives that the delta method needs.

Arrays are indexed by outcome, local predictor and row. A binary model has one outcome, its event.
"""

from dataclasses import dataclass

import numpy as np
lazy import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.families import Multinomial, Ordinal, expit
from oddsmith.families.binary import density
from oddsmith.formulas import Blueprint, build
from oddsmith.matrices import Dense, Matrix
from oddsmith.records import Floats


def compiler_free(matrix: Matrix) -> Matrix:
    """A small matrix as dense columns, whose products need no compiler."""
    return Dense(matrix.to_dense()) if matrix.is_small else matrix


def design_of(blueprint: Blueprint, frame: pl.DataFrame) -> Matrix:
    return compiler_free(build(blueprint, frame).matrix)


@dataclass(frozen=True)
class Link:
    estimate: Estimate

    def __post_init__(self) -> None:
        if self.estimate.family == "conditional":
            raise OddsmithError(
                "A conditional model has no intercepts, so it gives no absolute risk to bound or to average. "
                "Use odds_ratios() instead."
            )

    @property
    def outcomes(self) -> int:
        return 1 if self.estimate.family == "binary" else len(self.estimate.target.classes)

    @property
    def cells(self) -> int:
        """The size of one row's derivatives."""
        return self.outcomes * (len(self.estimate.intercepts) + len(self.estimate.cuts))

    def chances(self, eta: Floats) -> Floats:
        if self.estimate.family == "binary":
            return expit(eta)
        family = Ordinal if self.estimate.family == "ordinal" else Multinomial
        return family(self.outcomes).probabilities(eta, self.estimate.cuts)

    def slopes(self, eta: Floats) -> Floats:
        """The derivatives of the chances by the linear predictors, and then by the cuts."""
        if self.estimate.family == "binary":
            return density(eta)[None]
        if self.estimate.family == "ordinal":
            return self._between_cuts(density(self.estimate.cuts[:, None] - eta))
        chances = self.chances(eta)
        return chances[:, None] * (np.eye(self.outcomes)[..., None] - chances)

    def bends(self, eta: Floats, change: Floats) -> Floats:
        """How `slopes` moves along a change in the linear predictors."""
        if self.estimate.family == "binary":
            return (density(eta) * np.tanh(-eta / 2) * change)[None]
        if self.estimate.family == "ordinal":
            distances = self.estimate.cuts[:, None] - eta
            return self._between_cuts(density(distances) * np.tanh(distances / 2) * change)
        chances = self.chances(eta)
        moves = chances * (change - (chances * change).sum(axis=0))
        bends: Floats = moves[:, None] * (np.eye(self.outcomes)[..., None] - chances) - chances[:, None] * moves
        return bends

    def _between_cuts(self, rates: Floats) -> Floats:
        signs = np.eye(self.outcomes, len(rates)) - np.eye(self.outcomes, len(rates), -1)
        return np.concatenate([-(signs @ rates)[:, None], signs[..., None] * rates], axis=1)

    def gradient(self, constants: Floats, columns: Floats) -> Floats:
        """Lay out, as the parameters, derivatives by the intercepts and cuts and by each predictor's slopes."""
        count = len(self.estimate.intercepts)
        if self.estimate.has_intercept:
            columns = np.concatenate([constants[..., :count, None], columns], axis=-1)
        columns = columns[..., self.estimate.first_estimated_class :, :]
        flat = columns.reshape(*columns.shape[:-2], columns.shape[-2] * columns.shape[-1])
        return np.concatenate([flat, constants[..., count:]], axis=-1)


def delta_errors(estimate: Estimate, gradients: Floats) -> Floats:
    """The standard errors of figures with these gradients; NaN where the fit has none."""
    if estimate.covariance is None:
        return np.full(gradients.shape[:-1], np.nan)
    errors: Floats = np.sqrt(np.maximum(np.vecdot(gradients @ estimate.covariance.matrix, gradients), 0))
    return errors
