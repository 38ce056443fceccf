"""A model's figures as a page."""

import math
from dataclasses import fields
from typing import Self

from oddsmith.evaluation.results import Decision, Figures, Performance
from oddsmith.evaluation.scoring import describe_unscored
from oddsmith.present.summary_page import Bullets, Facts, Grid, Page

FIGURE_NAMES = frozendict(
    auc="AUC",
    average_precision="Average precision",
    log_loss="Log loss",
    brier="Brier score",
    ranked_probability_score="Ranked probability score",
    calibration_intercept="Calibration intercept",
    calibration_slope="Calibration slope",
    accuracy="Accuracy",
    balanced_accuracy="Balanced accuracy",
    sensitivity="Sensitivity",
    specificity="Specificity",
    ppv="Positive predictive value",
    npv="Negative predictive value",
    f1="F1",
    kappa="Kappa",
    weighted_kappa="Quadratic kappa",
    mean_absolute_error="Mean error in classes",
)
_SHARES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "ppv", "npv")
_COLUMNS = frozendict(new="New rows", training="Training", bootstrap="Corrected")
_MOST_CLASSES_SHOWN = 12


class Evaluation(Performance):
    """A model's figures on some rows. Print it, or call `to_dict()`."""

    @classmethod
    def of(cls, result: Performance) -> Self:
        return cls(**{each.name: getattr(result, each.name) for each in fields(result)})

    def __repr__(self) -> str:
        return repr(performance_page(self))

    def _repr_html_(self) -> str:
        return performance_page(self)._repr_html_()


def performance_page(result: Performance) -> Page:
    parts: list[Facts | Grid | Bullets] = [Facts(_facts(result)), _figure_grid(result)]
    if len(result.classes) <= _MOST_CLASSES_SHOWN:
        parts.append(_confusion_grid(result))
    if result.positive is None:
        parts.append(_class_grid(result))
    if result.decision:
        parts.append(_decision_grid(result.decision, result.curves_label))
    if result.notes:
        parts.append(Bullets("Notes", [note.message for note in result.notes]))
    return Page(f"Performance on {result.label}", parts)


def shown(name: str, value: float | None) -> str:
    """One figure as text."""
    if value is None or not math.isfinite(value):
        return "-"
    return f"{value:z.1%}" if name in _SHARES else f"{value:z.3f}" if abs(value) < 1e6 else f"{value:.3g}"


def _weight(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() or value >= 1000 else f"{value:,.1f}" if value >= 1 else f"{value:.2g}"


def _facts(result: Performance) -> list[tuple[str, str]]:
    rows, total = f"{result.n:,} scored", float(result.confusion.sum())
    if result.basis != "bootstrap" and not math.isclose(total, result.n):
        rows += f", with a total weight of {_weight(total)}"
    if result.unscored:
        rows += f". Not scored: {describe_unscored(result.unscored)}"
    if result.positive is None:
        return [("Target", f"{result.target}, {len(result.classes):,} classes"), ("Rows", rows)]
    event = f"{result.target} = {result.positive} in {result['prevalence']:.1%}"
    return [("Event", f"{event}, predicted from a probability of {result.threshold:.3g}"), ("Rows", rows)]


def _figure_grid(result: Performance) -> Grid:
    columns: dict[str, Figures] = {_COLUMNS.get(result.basis, "Held out"): result.figures}
    if resampling := result.resampling:
        columns["Training"] = resampling.training
        if resampling.optimism:
            columns["Optimism"] = resampling.optimism
    rows = []
    for name, label in FIGURE_NAMES.items():
        if name not in result.figures:
            continue
        rows.append([label, *(shown(name, figures[name]) for figures in columns.values())])
        if name == "auc" and math.isfinite(result["auc_low"]):
            rows.append(["  95% interval", *map(_interval, columns.values())])
        if name == "accuracy":
            majority = (
                shown(name, each["majority_accuracy"]) if "auc_low" in each else "" for each in columns.values()
            )
            rows.append(["  of the majority class", *majority])
    footer = {
        "binary": "Perfect calibration has an intercept of 0 and a slope of 1.",
        "multinomial": "AUC, average precision and F1 are means over the classes, each against the rest.",
        "ordinal": "AUC is the share of pairs from different classes that are ranked rightly.",
    }[result.family]
    return Grid(["", *columns], rows, footer=footer)


def _interval(figures: Figures) -> str:
    return f"{figures['auc_low']:.3f} to {figures['auc_high']:.3f}" if "auc_low" in figures else ""


def _confusion_grid(result: Performance) -> Grid:
    rows = [[label, *map(_weight, row)] for label, row in zip(result.classes, result.confusion.tolist(), strict=True)]
    return Grid(["True \\ predicted", *result.classes], rows, f"Confusion table, on {result.curves_label}")


def _class_grid(result: Performance) -> Grid:
    names = ("sensitivity", "specificity", "ppv", "f1", "auc")
    rows = [
        [row["class"], _weight(row["weight"]), *(shown(name, row[name]) for name in names)]
        for row in result.by_class.iter_rows(named=True)
    ]
    header = ["Class", "Rows", "Sensitivity", "Specificity", "Precision", "F1", "AUC"]
    return Grid(header, rows, f"Each class against the rest, on {result.curves_label}")


def _decision_grid(decision: Decision, basis: str) -> Grid:
    best = "none" if math.isnan(decision.best_threshold) else f"{decision.best_threshold:.3g}"
    rows = [
        ["Cut implied by the costs", f"{decision.threshold:.3g}", f"{decision.cost:.4g}"],
        ["Cheapest cut on these rows", best, f"{decision.best_cost:.4g}"],
        ["Call every row an event", "", f"{decision.cost_all:.4g}"],
        ["Call none", "", f"{decision.cost_none:.4g}"],
    ]
    costs = f"A false positive costs {decision.false_positive:g} and a false negative {decision.false_negative:g}"
    footer = "The cheapest cut was chosen on the rows that judge it, so expect it to cost more on others."
    return Grid(["Rule", "Threshold", "Cost per row"], rows, f"{costs}, on {basis}", footer)
