"""What evaluation and validation give, as plain data. A figure that the rows do not define is NaN."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.records import Floats, Note

type Figures = dict[str, float]
type Basis = Literal["new", "training", "folds", "leave-one-out", "bootstrap"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Curves:
    """One class against the others. No table has more than about a thousand rows."""

    roc: pl.DataFrame
    """threshold, false_positive_rate, true_positive_rate; from (0, 0) to (1, 1)."""
    precision_recall: pl.DataFrame
    """threshold, recall, precision; by rising recall."""
    calibration: pl.DataFrame
    """predicted, observed, low, high: a smooth curve with its 95% band. It is empty where predictions do not vary."""
    calibration_groups: pl.DataFrame
    """predicted, observed, low, high, weight: up to ten groups of about equal size, with Wilson's 95% bounds."""
    distribution: pl.DataFrame
    """predicted, events, others: the weight in each fiftieth of the probabilities, named by its middle."""
    thresholds: pl.DataFrame
    """threshold (0.01 to 0.99), true_positives, false_positives, false_negatives, true_negatives, sensitivity,
    specificity, ppv, npv, accuracy, net_benefit, net_benefit_all."""

    @property
    def decision(self) -> pl.DataFrame:
        """The net benefit of acting on the model and of acting on every row. That of acting on none is 0."""
        return self.thresholds.select("threshold", "net_benefit", "net_benefit_all")


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """Where to cut, given what each mistake costs. Costs of rules are means per row."""

    false_positive: float
    false_negative: float
    threshold: float
    """The cheapest if the probabilities are calibrated. It comes from the costs alone."""
    cost: float
    best_threshold: float
    """The cheapest on these very rows, so its cost flatters it. NaN if acting on none is cheapest."""
    best_cost: float
    cost_all: float
    cost_none: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Resampling:
    resamples: int
    seed: int
    failed: int = 0
    """Resamples that could not be fitted."""
    firth: int = 0
    """Resamples that were separated, and fell back to Firth's estimate."""
    training: Figures
    """The model's figures on its own rows."""
    optimism: Figures | None = None
    """What the bootstrap took off `training`."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Performance:
    """A model's figures on some rows.

    every family  auc, auc_low, auc_high, average_precision, log_loss, brier, accuracy, majority_accuracy,
                  balanced_accuracy, f1, kappa
    binary        prevalence, sensitivity, specificity, ppv, npv, calibration_intercept, calibration_slope
    ordinal       mean_absolute_error, weighted_kappa, ranked_probability_score
    """

    basis: Basis
    family: str
    target: str
    classes: tuple[str, ...]
    positive: str | None
    n: int
    """The rows of the table that were scored."""
    unscored: Mapping[str, int]
    """The other rows, by cause."""
    figures: Figures
    threshold: float | None
    """From which the event is predicted; None where the likeliest class is."""
    confusion: Floats
    """Weights, with a row per true class and a column per predicted one, in class order."""
    by_class: pl.DataFrame
    """class, weight, sensitivity, specificity, ppv, f1, auc, average_precision."""
    curves: Mapping[str, Curves]
    """By label: the event's or, with no event, each class's. A class needs rows inside and outside it.

    Like `confusion`, they come from the held-out predictions of a validation: out of bag for the bootstrap.
    """
    decision: Decision | None = None
    resampling: Resampling | None = None
    notes: tuple[Note, ...] = ()

    @property
    def label(self) -> str:
        """Which rows the figures come from, in words that can follow "on" or stand in a caption."""
        count = self.resampling.resamples if self.resampling else 0
        return {
            "new": "new rows",
            "training": "training rows",
            "folds": f"held-out rows ({count:,}-fold cross-validation)",
            "leave-one-out": "held-out rows (leave-one-out)",
            "bootstrap": f"rows like these (optimism-corrected bootstrap, {count:,} resamples)",
        }[self.basis]

    @property
    def curves_label(self) -> str:
        """Which rows `curves`, `confusion`, `by_class` and `decision` come from."""
        return "out-of-bag rows (bootstrap)" if self.basis == "bootstrap" else self.label

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure]

    def curves_of(self, label: object = None) -> Curves:
        """The curves of the event, or of the class with this label."""
        name = self.positive if label is None else str(label)
        if name is not None and name in self.curves:
            return self.curves[name]
        if not self.curves:
            raise OddsmithError("These rows have one class, so they give no curves. Use rows of at least two.")
        raise OddsmithError(f"Name the class whose curves you want: one of {list(self.curves)}.")

    def thresholds(self, label: object = None) -> pl.DataFrame:
        """Counts, rates and net benefit at each threshold from 0.01 to 0.99."""
        return self.curves_of(label).thresholds

    def to_dict(self) -> dict[str, Any]:
        """Everything but the curves, as values that JSON can hold."""
        values: dict[str, Any] = _plain(
            {
                "basis": self.basis,
                "family": self.family,
                "classes": self.classes,
                "positive": self.positive,
                "n": self.n,
                "unscored": dict(self.unscored),
                **self.figures,
                "threshold": self.threshold,
                "confusion": self.confusion.tolist(),
                "by_class": self.by_class.to_dicts(),
                "decision": self.decision and asdict(self.decision),
                "resampling": self.resampling and asdict(self.resampling),
                "notes": [{"kind": note.kind, "message": note.message} for note in self.notes],
            }
        )
        return values


def _plain(value: Any) -> Any:
    match value:
        case dict():
            return {key: _plain(each) for key, each in value.items()}
        case list() | tuple():
            return [_plain(each) for each in value]
        case float():
            return float(value) if math.isfinite(value) else None
    return value
