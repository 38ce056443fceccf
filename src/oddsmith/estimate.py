"""A fitted model as plain data: all that printing, predicting and exporting need, and no rows."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from oddsmith.formulas import Blueprint
from oddsmith.records import Floats, Note
from oddsmith.tables import Factor, Label, Number

type FamilyName = Literal["binary", "multinomial", "ordinal", "conditional"]
type MethodName = Literal["mle", "firth", "penalized", "generative"]
type CovarianceKind = Literal["model", "HC0", "HC1", "HC3", "cluster", "jackknife", "survey"]

INTERCEPT = "Intercept"


class Target(Struct, frozen=True, kw_only=True):
    """What is predicted."""

    column: Number | Factor
    """How the target's cells are read: as labels whose codes are class indices or, with trials, as successes."""
    classes: tuple[str, ...]
    """The labels as text, in class order. They name the columns of probabilities."""
    positive: str | None
    """The event of a binary or conditional model. It may be either class."""
    counts: tuple[float, ...]
    """The total weight of each class in the training rows."""

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes as the user wrote them: booleans, numbers or text."""
        return self.column.labels if isinstance(self.column, Factor) else (0, 1)

    @property
    def event(self) -> int:
        """The index of `positive` among the classes."""
        return self.classes.index(self.positive)


class Roles(Struct, frozen=True, kw_only=True):
    """The columns that options gave a part other than predictor. Those of ids keep only their names."""

    offset: Number | None = None
    """Added to the log odds of new rows too."""
    weights: Number | None = None
    sampling_weights: Number | None = None
    trials: Number | None = None
    cluster: str | None = None
    strata: str | None = None


class RowCounts(Struct, frozen=True, kw_only=True):
    """What became of the table's rows."""

    used: int
    missing: int = 0
    zero_weight: int = 0
    uninformative: int = 0
    """Rows of strata that have one outcome."""

    @property
    def read(self) -> int:
        return self.used + self.missing + self.zero_weight + self.uninformative


class Penalty(Struct, frozen=True, kw_only=True):
    l1: float
    l2: float
    standardize: bool
    held_out_loss: float | None = None
    """The mean cross-validated log loss, where that chose the penalty."""


class Covariance(Struct, frozen=True, kw_only=True, eq=False):
    matrix: Floats
    """In the order of `Estimate.parameters`."""
    kind: CovarianceKind = "model"
    degrees_of_freedom: int | None = None
    """Of the t distribution that tests and bounds use; None for the normal distribution."""
    design_effect: float = 1.0
    """By how much robust errors widen the likelihood-ratio bounds and tests of separated terms, as a variance."""

    def __post_init__(self) -> None:
        if not self.matrix.size:
            # Saved as an empty list, it no longer says that it is square.
            structs.force_setattr(self, "matrix", np.empty((0, 0)))


class Profile(Struct, frozen=True, kw_only=True, eq=False):
    """Likelihood-ratio bounds and signed roots for the parameters at `positions` of `Estimate.parameters`."""

    level: float
    positions: tuple[int, ...]
    low: Floats
    high: Floats
    statistic: Floats


class Parameters(NamedTuple):
    """The estimated figures, in the order of the coefficient table."""

    names: list[str]
    values: Floats
    columns: list[int | None]
    """The design column of each; None for an intercept or a cut."""
    classes: list[str] | None
    """The class of each, in a multinomial model."""


class Estimate(Struct, frozen=True, kw_only=True, eq=False):
    """The linear predictors of a row are `intercepts + design(row) @ slopes + offset`.

    binary       one predictor: the log odds of `target.positive`
    multinomial  one per class, turned into probabilities by softmax; without a penalty the first is zero
    ordinal      one, with P(y <= k) = logistic(cuts[k] - predictor)
    conditional  one, turned by softmax over a stratum's rows into the chance that each is the stratum's event
    """

    family: FamilyName
    method: MethodName
    formula: str
    target: Target
    columns: dict[str, Number | Factor]
    """How the cells of each raw predictor are read."""
    blueprint: Blueprint
    """How raw predictors become design columns. Aliased columns are already dropped from it."""
    roles: Roles
    na: tuple[str, ...] | None = None
    """The marks of a missing cell that the user gave. They hold for new rows too."""

    has_intercept: bool
    intercepts: Floats
    """One per linear predictor; zeros where the model has none."""
    slopes: Floats
    """A row per design column and a column per linear predictor, in the data's units."""
    cuts: Floats
    """Empty unless the model is ordinal."""
    means: Floats
    """The weighted mean of each design column: the average row."""

    covariance: Covariance | None = None
    separated: tuple[int, ...] = ()
    """The positions in `parameters` that are responsible for a separation."""
    unbounded: tuple[int, ...] = ()
    """Those and all others that it leaves without a finite maximum-likelihood estimate."""
    profile: Profile | None = None
    """The default profile, once it has been computed."""
    penalty: Penalty | None = None
    intercept_shift: float = 0.0
    """What FLIC added to Firth's intercept. It is already in `intercepts`."""
    influential: int = 0
    """The rows with a Cook's distance over 1. Only small binary fits count them."""

    rows: RowCounts
    log_likelihood: float
    null_log_likelihood: float
    converged: bool
    iterations: int
    notes: tuple[Note, ...] = ()

    @property
    def first_estimated_class(self) -> int:
        """1 where the first linear predictor is a multinomial model's reference, and otherwise 0."""
        return int(self.family == "multinomial" and self.method != "penalized")

    @property
    def parameters(self) -> Parameters:
        """For each estimated linear predictor its intercept and design columns, and then the cuts."""
        names = [INTERCEPT] * self.has_intercept + list(self.blueprint.names)
        columns: list[int | None] = [*[None] * self.has_intercept, *range(self.blueprint.width)]
        values = np.vstack([self.intercepts, self.slopes]) if self.has_intercept else self.slopes
        labels = self.target.classes
        if self.family == "multinomial":
            first = self.first_estimated_class
            repeats = len(labels) - first
            classes = [label for label in labels[first:] for _ in names]
            return Parameters(names * repeats, values[:, first:].T.ravel(), columns * repeats, classes)
        cuts = [f"{labels[k]}|{labels[k + 1]}" for k in range(len(self.cuts))]
        return Parameters(names + cuts, np.append(values, self.cuts), columns + [None] * len(cuts), None)

    def positions(self, columns: Sequence[int]) -> list[int]:
        """The places in `parameters` of these design columns, in every linear predictor."""
        stride = self.blueprint.width + self.has_intercept
        predictors = range(len(self.intercepts) - self.first_estimated_class)
        return [k * stride + self.has_intercept + column for k in predictors for column in columns]

    @property
    def robust(self) -> bool:
        """Whether the errors come from a sandwich or the jackknife."""
        return self.covariance is not None and self.covariance.kind != "model"

    @property
    def degrees_of_freedom(self) -> int | None:
        return None if self.covariance is None else self.covariance.degrees_of_freedom

    @property
    def total_weight(self) -> float:
        """The number of rows once counts and trials are expanded."""
        return sum(self.target.counts)

    @property
    def aic(self) -> float | None:
        return self._criterion(2.0)

    @property
    def bic(self) -> float | None:
        return self._criterion(float(np.log(self.total_weight)))

    def _criterion(self, cost_of_parameter: float) -> float | None:
        # A penalised or generative fit spends no whole number of parameters; survey weights give no likelihood.
        if self.method in ("penalized", "generative") or self.roles.sampling_weights is not None:
            return None
        return cost_of_parameter * len(self.parameters.values) - 2 * self.log_likelihood
