"""The probability along one column, with its band and the data."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.slices import Input, Slice, find_input, observed_shares, spread_sample, values_in
from oddsmith.formulas import FactorInput, NumberInput
from oddsmith.inference.intervals import probability_bounds
from oddsmith.present.plots.labels import event_name, wrapped
from oddsmith.present.plots.predictors import name_axis, note_held
from oddsmith.present.plots.style import GREY, drawing, legend, line_style
from oddsmith.records import Floats
from oddsmith.tables.terminal import quoted

MOST_CURVES = 14
MOST_LEVELS = 60
_POINTS = 200
_MOST_IN_RUG = 1000


class Curve(NamedTuple):
    name: str
    figures: Floats
    """Rows of probabilities, lower bounds and upper bounds, which are NaN if the model has none."""
    observed: tuple[Floats, Floats] | None


def draw_effect(
    held: Slice, rows: Rows | None, name: str | None, by: str | None, level: float, ax: Axes | None
) -> Axes:
    estimate, blueprint = held.estimate, held.estimate.blueprint
    if not blueprint.inputs:
        raise OddsmithError("The model has no predictor to draw. Add one to the formula.")
    column = find_input(estimate, next(iter(blueprint.numbers or blueprint.factors)) if name is None else name)
    by = None if by is None else find_input(estimate, by).name
    levels = column.levels if isinstance(column, FactorInput) else ()
    if len(levels) > MOST_LEVELS:
        raise OddsmithError(
            f"{quoted(column.name)} has over {MOST_LEVELS} levels. Draw another, or use coefficients()."
        )
    places = (
        np.arange(len(levels), dtype=float)
        if isinstance(column, FactorInput)
        else np.linspace(column.low, column.high, _POINTS)
    )
    # Observed shares mix all values of the other columns, so beside a curve that holds those still they would mislead.
    alone = held.held.keys() <= {column.name, by}
    curves = _curves(held, rows if alone else None, column, places, by, level)
    tallest = max((wrapped(each, 30).count("\n") + 1 for each in levels), default=0)
    size = (6.4, 1.6 + len(levels) * (0.12 * len(curves) + 0.16 * tallest) if levels else 4.0)
    with drawing(ax, size) as ax:
        handles = [_draw(ax, places, curves, index, bool(levels)) for index in range(len(curves))]
        names = [curve.name for curve in curves]
        if rows is not None and alone:
            handles.append(Line2D([], [], color=GREY, marker="o", markerfacecolor="white", linestyle="", markersize=4))
            names.append("Observed")
        chance = wrapped(f"Probability of {event_name(estimate)}", 40)
        if levels:
            ax.set_yticks(places, _level_names(levels, rows, column))
            ax.set(ylim=(len(levels) - 0.5, -0.5), xlim=_span(*ax.get_xlim()), xlabel=chance)
            ax.set_ylabel(wrapped(column.name, 36))
        else:
            ax.set(ylim=_span(*ax.get_ylim()), ylabel=chance)
            name_axis(ax.xaxis, estimate, column.name)
            if rows is not None:
                _rug(ax, estimate, spread_sample(rows, _MOST_IN_RUG), column)
        note_held(ax.xaxis, held, (column.name, by))
        outside = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2 if len(names) in (2, 4) else 3}
        legend(ax, handles, names, **outside)
    return ax


def _curves(held: Slice, rows: Rows | None, column: Input, places: Floats, by: str | None, level: float) -> list[Curve]:
    """One per class of the target or, for an event, one per level of `by`."""
    estimate, target = held.estimate, held.estimate.target
    groups: dict[str, dict[str, Floats]] = {"": {}}
    if by is not None:
        factor = find_input(estimate, by)
        if not isinstance(factor, FactorInput) or factor.name == column.name or target.positive is None:
            raise OddsmithError("by takes another, categorical predictor of a binary model. Hold a value with at=.")
        groups = {
            f"{factor.name} = {name}": {factor.name: np.full(len(places), code)}
            for name, code in zip(factor.levels, factor.codes, strict=True)
        }
    classes = range(len(target.classes)) if target.positive is None else [target.event]
    if (count := len(groups) * len(classes)) > MOST_CURVES:
        raise OddsmithError(f'{count} curves are too many; the limit is {MOST_CURVES}. Use plot("odds").')
    values = places if isinstance(column, NumberInput) else np.array(column.codes, float)
    curves = []
    for index, (group, fixed) in enumerate(groups.items()):
        figures = probability_bounds(estimate, *held.rows({column.name: values, **fixed}), level)
        if rows is not None:
            among = None if by is None else values_in(rows, find_input(estimate, by)) == index
            middles, shares = observed_shares(rows, column, len(target.classes), among)
        for outcome, k in enumerate(classes):
            banded = "" if estimate.covariance is None else f", with {100 * level:g}% CI"
            name = group or (f"Model{banded}" if target.positive is not None else target.classes[k])
            observed = None if rows is None else (middles, shares[k])
            curves.append(Curve(wrapped(name, 28, 56), figures[:, outcome], observed))
    return curves


def _draw(ax: Axes, places: Floats, curves: list[Curve], index: int, categorical: bool) -> Line2D:
    (chance, low, high), observed = curves[index][1:]
    style = line_style(index)
    colour = style["color"]
    dots = {"color": colour, "markerfacecolor": "white", "markersize": 4, "markeredgewidth": 0.9}
    if categorical:
        shift = 0.7 * ((index + 0.5) / len(curves) - 0.5)
        ax.hlines(places + shift, low, high, color=colour, linewidth=1.6)
        if observed is not None:
            ax.plot(observed[1], observed[0] + shift, "o", zorder=3, **dots)
        return ax.plot(chance, places + shift, "s", color=colour, markersize=6.5)[0]
    ax.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
    if observed is not None:
        ax.plot(*observed, "o", zorder=3, **dots)
    return ax.plot(places, chance, linewidth=1.8, **style)[0]


def _level_names(levels: tuple[str, ...], rows: Rows | None, column: Input) -> list[str]:
    if rows is None:
        return [wrapped(level, 30) for level in levels]
    counts = np.bincount(values_in(rows, column).astype(np.intp), rows.counts, len(levels))
    return [f"{wrapped(level, 30)} (n = {count:,.0f})" for level, count in zip(levels, counts, strict=True)]


def _span(low: float, high: float) -> tuple[float, float]:
    """From zero, so that a small change looks small, with room for the rugs."""
    top = min(1, high)
    return -0.05 * top, 1.05 * top


def _rug(ax: Axes, estimate: Estimate, rows: Rows, column: Input) -> None:
    """A tick for each row: along the top if it is an event, and otherwise along the bottom."""
    on_top = np.zeros(len(rows)) if estimate.target.positive is None else rows.y == estimate.target.event
    heights = np.where(on_top, 0.985, 0.015)
    ax.plot(values_in(rows, column), heights, "|", color=GREY, alpha=0.4, transform=ax.get_xaxis_transform())
