"""The forest plot of odds ratios."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.fitting.options import refuse_unknown
from oddsmith.formulas import Indicators, Numeric
from oddsmith.inference.table import coefficient_figures
from oddsmith.present.plots.labels import event_name, wrapped
from oddsmith.present.plots.style import BLUE, FAINT, FONT_SIZE, GREY, INK, drawing, plain_numbers
from oddsmith.present.summary_terms import ratio
from oddsmith.records import Floats

MOST_LINES = 100
_NAME_WIDTH = 42
_LINE_HEIGHT = 0.26  # inches
_WIDEST_RATIO = 1e6  # beyond it an interval ends in an arrow


class Line(NamedTuple):
    kind: Literal["heading", "reference", "curve", "ratio"]
    name: str
    figures: tuple[float, ...] = ()
    """The odds ratio and its bounds, which are NaN if there are none."""


def draw_odds(
    estimate: Estimate, ax: Axes | None, level: float, terms: Sequence[str] | None, per: Mapping[str, float]
) -> Axes:
    """It shows `estimate.profile` where there is one, and Wald's intervals elsewhere."""
    lines = list(_lines(estimate, level, terms, per))
    if not any(line.kind == "ratio" for line in lines):
        raise OddsmithError(
            'No term has an odds ratio to draw. Use plot("effect") for a spline, or plot("path") for an empty lasso.'
        )
    left_out, lines = len(lines) - MOST_LINES, lines[:MOST_LINES]
    names = [wrapped(line.name, _NAME_WIDTH) for line in lines]
    heights = np.array([1 + 0.6 * name.count("\n") for name in names])
    places = np.cumsum(heights) - heights / 2
    width = 5.4 + 0.07 * max(len(row) + sum(c >= "\u2e80" for c in row) for name in names for row in name.split("\n"))
    with drawing(ax, (width, 1.0 + _LINE_HEIGHT * heights.sum() + 0.2 * (left_out > 0))) as ax:
        _intervals(ax, lines, places)
        ax.set_ylim(heights.sum() + 0.2, -0.2)
        ax.set_yticks(places, names)
        for line, label, place, height in zip(lines, ax.get_yticklabels(), places, heights, strict=True):
            if line.kind == "heading":
                label.set_fontweight("bold")
                ax.axhspan(place - height / 2, place + height / 2, color=FAINT, alpha=0.5, linewidth=0, zorder=0)
            _beside(ax, _in_words(line), ("axes fraction", "data"), place, color=INK if line.kind == "ratio" else GREY)
        bounded = estimate.covariance is not None
        _beside(ax, "Odds ratio" + f" ({100 * level:g}% CI)" * bounded, "axes fraction", 1, weight="bold", va="bottom")
        ax.tick_params(axis="y", length=0)
        ax.grid(False, axis="y")
        ax.spines["left"].set_visible(False)
        remark = f"\n{left_out:,} more lines are not shown" if left_out > 0 else ""
        ax.set_xlabel(wrapped(_axis_name(estimate), 50, 140) + remark)
    return ax


def drawn_terms(estimate: Estimate) -> list[str]:
    """The terms that have a coefficient, less those that a wide lasso set to zero."""
    blueprint = estimate.blueprint
    sparse = estimate.penalty is not None and estimate.penalty.l1 > 0 and blueprint.width > MOST_LINES // 2
    return [
        term.label
        for term, span in zip(blueprint.terms, blueprint.spans, strict=True)
        if span and (not sparse or estimate.slopes[span.start : span.stop].any())
    ]


def _lines(estimate: Estimate, level: float, terms: Sequence[str] | None, per: Mapping[str, float]) -> Iterator[Line]:
    blueprint, classes = estimate.blueprint, estimate.target.classes
    labels = [term.label for term in blueprint.terms]
    terms = drawn_terms(estimate) if terms is None else [terms] if isinstance(terms, str) else terms
    if not isinstance(per, Mapping):
        raise OddsmithError(f'per takes a dict, such as per={{"age": 10}}, not {per!r}.')
    refuse_unknown([*terms, *per], labels, "term")
    numeric = {term.label for term in blueprint.terms if any(isinstance(part, Numeric) for part in term.parts)}
    for name, step in per.items():
        if name not in numeric or not (isinstance(step, Real) and 0 < float(step) < math.inf):
            raise OddsmithError('per takes numeric terms with a positive step each, such as per={"age": 10}.')
    figures = coefficient_figures(estimate, level, estimate.profile)
    ratios = np.column_stack([figures[name] for name in ("odds_ratio", "odds_ratio_low", "odds_ratio_high")])
    width = estimate.has_intercept + blueprint.width
    many = estimate.family == "multinomial"
    position = {label: index for index, label in enumerate(labels)}
    for k in range(1, len(classes) if many else 2):
        own = ratios[(k - estimate.first_estimated_class) * width * many + estimate.has_intercept :]
        if many:
            yield Line("heading", f"{classes[k]} against {classes[0]}")
        for label in terms:
            if blueprint.spans[position[label]]:
                yield from _term_lines(estimate, position[label], own, per.get(label, 1))


def _term_lines(estimate: Estimate, index: int, ratios: Floats, step: float) -> Iterator[Line]:
    blueprint = estimate.blueprint
    term = blueprint.terms[index]
    if any(isinstance(part, Numeric) and part.spline for part in term.parts):
        yield Line("curve", term.label)
        return
    reference = None
    match term.parts:
        case [Indicators(label, full)] if not full or blueprint.penalized:
            factor = blueprint.factors[label]
            reference = f"{label}[{factor.levels[factor.reference]}]"
            yield Line("reference", reference)
    for column in blueprint.spans[index]:
        if (name := blueprint.names[column]) != reference:
            with np.errstate(over="ignore"):
                figures = tuple((ratios[column] ** step).tolist())
            yield Line("ratio", name if step == 1 else f"{name}, per {step:,g}", figures)


def _intervals(ax: Axes, lines: list[Line], places: Floats) -> None:
    figures = np.array([line.figures for line in lines if line.kind == "ratio"])
    rows = places[[line.kind == "ratio" for line in lines]]
    shown = figures.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
    low, high = min(np.nanmin(shown), 1), max(np.nanmax(shown), 1)
    margin = (high / low) ** 0.05 if high > low else 2
    ax.set_xscale("log")
    ax.set_xlim(low / margin, high * margin)
    ax.xaxis.set_major_locator(FixedLocator(_ticks(low / margin, high * margin)))
    ax.xaxis.set_minor_locator(NullLocator())
    plain_numbers(ax.xaxis)
    ax.axvline(1, color=GREY, linewidth=0.9)
    ax.hlines(rows, shown[:, 1], shown[:, 2], color=BLUE, linewidth=1.6)
    ax.plot(np.where(shown == figures, figures, np.nan)[:, 0], rows, "s", color=BLUE, markersize=5.5)
    for marker, beyond, edge in (("<", figures < shown, low), (">", figures > shown, high)):
        cut = rows[beyond.any(axis=1)]
        ax.plot(np.full(len(cut), edge), cut, marker, color=BLUE, markersize=5)
    references = places[[line.kind == "reference" for line in lines]]
    ax.plot(np.ones(len(references)), references, "s", color=GREY, markerfacecolor="white", markersize=5)


def _ticks(low: float, high: float) -> list[float]:
    """At most seven round ratios, 1 among them."""
    if high / low < 5:
        return list(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    for stride, leads in ((1, (1, 2, 5)), (1, (1, 3)), (1, (1,)), (2, (1,)), (3, (1,))):
        ticks = [
            tick for power in range(-6, 7, stride) for lead in leads if low <= (tick := lead * 10.0**power) <= high
        ]
        if len(ticks) <= (7 if low > 1e-3 and high < 1e4 else 5):
            break
    return ticks


def _beside(ax: Axes, text: str, coordinates: str | tuple[str, str], place: float, **style: object) -> None:
    style = {"va": "center", "color": INK, "fontsize": FONT_SIZE} | style
    ax.annotate(text, (1, place), (8, 0), coordinates, "offset points", annotation_clip=False).update(style)


def _in_words(line: Line) -> str:
    if line.kind != "ratio":
        return {"heading": "", "reference": "reference", "curve": "a curve"}[line.kind]
    value, low, high = line.figures
    return ratio(value) if math.isnan(low) and math.isnan(high) else f"{ratio(value)} ({ratio(low)} to {ratio(high)})"


def _axis_name(estimate: Estimate) -> str:
    return f"Odds ratio for {'a higher ' * (estimate.family == 'ordinal')}{event_name(estimate)} (log scale)"
