"""Curves of a model's performance. Each says in its title which rows it was drawn from."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oddsmith.errors import OddsmithError
from oddsmith.evaluation.results import Curves, Performance
from oddsmith.fitting.options import refuse_unknown
from oddsmith.present.plots.labels import wrapped
from oddsmith.present.plots.style import BLUE, GREY, INK, ORANGE, drawing, legend, line_style

MOST_CLASSES = 14
_SQUARE = (4.8, 4.8)
_UNIT = (-0.015, 1.015)
_HISTOGRAM_HEIGHT = 0.06  # of the range of probabilities shown


def draw_roc(result: Performance, label: object, ax: Axes | None) -> Axes:
    with _titled(result, label, ax, _SQUARE) as (ax, chosen):
        ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.9)
        lines = []
        for index, curves in enumerate(chosen.values()):
            rates = curves.roc["false_positive_rate"], curves.roc["true_positive_rate"]
            lines += ax.plot(*rates, linewidth=1.7, **line_style(index))
        labels = [_scored(result, name, "auc", "AUC") for name in chosen]
        if result.positive is not None and result.basis != "bootstrap" and math.isfinite(result["auc_low"]):
            labels[0] += f" (95% CI {result['auc_low']:.3f} to {result['auc_high']:.3f})"
        ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="1 − specificity", ylabel="Sensitivity")
        legend(ax, lines, labels, loc="lower right")
    return ax


def draw_precision_recall(result: Performance, label: object, ax: Axes | None) -> Axes:
    with _titled(result, label, ax, _SQUARE) as (ax, chosen):
        lines = []
        for index, curves in enumerate(chosen.values()):
            points = curves.precision_recall["recall"], curves.precision_recall["precision"]
            lines += ax.plot(*points, drawstyle="steps-pre", linewidth=1.7, **line_style(index))
        labels = [_scored(result, name, "average_precision", "Average precision") for name in chosen]
        if len(chosen) == 1:
            share = _prevalence(*chosen.values())
            lines.append(ax.axhline(share, color=GREY, linestyle="--", linewidth=0.9))
            labels.append(f"Chance, {share:.3f}")
        ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="Recall (sensitivity)", ylabel="Precision (positive predictive value)")
        legend(ax, lines, labels, loc="best")
    return ax


def draw_calibration(result: Performance, label: object, ax: Axes | None) -> Axes:
    with _titled(result, label, ax, _SQUARE) as (ax, chosen):
        lines, labels = ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.9), ["Perfect calibration"]
        for index, curves in enumerate(chosen.values()):
            smooth = curves.calibration
            lines += ax.plot(smooth["predicted"], smooth["observed"], linewidth=1.7, **line_style(index))
        if len(chosen) == 1:
            _calibration_details(ax, curves, lines, labels)
        else:
            labels += [wrapped(name, 30, 30) for name in chosen]
            ax.set(xlim=_UNIT, ylim=_UNIT)
        ax.set(xlabel="Predicted probability", ylabel="Observed proportion")
        legend(ax, lines, labels, loc="upper left")
    return ax


def draw_decision(result: Performance, label: object, ax: Axes | None) -> Axes:
    with _titled(result, label, ax, (5.6, 4.2)) as (ax, chosen):
        lines, labels, reach = [], [], 0.1
        for index, (name, curves) in enumerate(chosen.items()):
            table = curves.thresholds
            lines += ax.plot(table["threshold"], table["net_benefit"], linewidth=1.7, zorder=3, **line_style(index))
            labels.append("Act on the model" if len(chosen) == 1 else wrapped(name, 30, 30))
            (everyone,) = ax.plot(table["threshold"], table["net_benefit_all"], color=ORANGE, linestyle="--")
            if len(chosen) > 1:
                everyone.set(color=lines[-1].get_color(), linewidth=0.8)
            acting = (table["true_positives"] + table["false_positives"]).to_numpy() > 0
            reach = max(reach, table["threshold"].to_numpy()[acting].max(initial=0))
        top = max(map(_prevalence, chosen.values()))
        lines += [everyone, ax.axhline(0, color=INK, linewidth=0.9)]
        labels += ["Act on all", "Act on none"]
        if result.decision is not None:
            lines.append(ax.axvline(result.decision.threshold, color=INK, linestyle=":", linewidth=1))
            labels.append(f"Threshold from the costs, {result.decision.threshold:.3g}")
            reach = max(reach, result.decision.threshold)
        ax.set(xlim=(0, min(1, reach * 1.1)), ylim=(-0.2 * top, 1.1 * top))
        ax.set(xlabel="Threshold probability", ylabel="Net benefit")
        legend(ax, lines, labels, loc="best")
    return ax


@contextmanager
def _titled(
    result: Performance, label: object, ax: Axes | None, size: tuple[float, float]
) -> Iterator[tuple[Axes, dict[str, Curves]]]:
    """Yield the axes, and the curves of the class with this label or else of every class that has some."""
    if not result.curves:
        raise OddsmithError("These rows have one class, so they give no curves. Use rows of at least two.")
    chosen = dict(result.curves)
    if label is not None:
        refuse_unknown([str(label)], list(chosen), "label")
        chosen = {str(label): chosen[str(label)]}
    if len(chosen) > MOST_CLASSES:
        raise OddsmithError(f"{len(chosen)} classes are too many for one picture. Choose one with label=.")
    subject = f"= {next(iter(chosen))}" if len(chosen) == 1 else "(each class against the rest)"
    with drawing(ax, size) as ax:
        ax.set_title(f"{wrapped(f'{result.target} {subject}', 44)}\non {result.curves_label}")
        yield ax, chosen


def _scored(result: Performance, name: str, figure: str, words: str) -> str:
    """The figure of the very predictions that the curve shows, which a bootstrap's corrected one is not."""
    value = result.by_class.filter(result.by_class["class"] == name)[figure].item()
    score = "–" if value is None else f"{value:.3f}"
    return f"{words} {score}" if result.positive is not None else f"{wrapped(name, 26, 26)}: {words} {score}"


def _prevalence(curves: Curves) -> float:
    events, others = (float(curves.distribution[name].sum()) for name in ("events", "others"))
    return events / (events + others)


def _calibration_details(ax: Axes, curves: Curves, lines: list[Any], labels: list[str]) -> None:
    """The band, the groups and, along the bottom, where the predictions lie."""
    smooth, groups, spread = curves.calibration, curves.calibration_groups, curves.distribution
    ax.fill_between(smooth["predicted"], smooth["low"], smooth["high"], color=BLUE, alpha=0.15, linewidth=0)
    ax.vlines(groups["predicted"], groups["low"], groups["high"], color=INK, linewidth=0.8)
    lines += ax.plot(groups["predicted"], groups["observed"], "o", color=INK, markersize=4)
    labels += ["Smooth curve, with its 95% band", "Groups of equal size, with 95% CI"]
    present = (spread["events"] + spread["others"]).to_numpy() > 0
    reach = max(spread["predicted"].to_numpy()[present].max() + 0.01, np.nanmax(groups["high"].to_numpy()))
    top = min(1, 1.1 * reach)
    height = _HISTOGRAM_HEIGHT * top
    tallest = max(spread[name].to_numpy().max() for name in ("events", "others"))
    for name, words, sign, colour in (("events", "Events", 1, ORANGE), ("others", "Others", -1, GREY)):
        sizes = sign * height * spread[name].to_numpy() / tallest
        lines.append(ax.bar(spread["predicted"], sizes, 0.02, bottom=-1.2 * height, color=colour, linewidth=0))
        labels.append(f"{words}, by predicted probability")
    ax.set(xlim=(_UNIT[0] * top, _UNIT[1] * top), ylim=(-2.3 * height, _UNIT[1] * top))
    ax.set_yticks([tick for tick in ax.get_xticks() if 0 <= tick <= top * _UNIT[1]])
