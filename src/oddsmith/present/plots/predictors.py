"""A predictor as an axis, and the words for those that are held still."""

from collections.abc import Container
from itertools import accumulate

from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, PercentFormatter

from oddsmith.estimate import Estimate
from oddsmith.fitting.slices import Slice
from oddsmith.inference.settings import value_text
from oddsmith.present.plots.labels import wrapped
from oddsmith.present.plots.style import FONT_SIZE, GREY
from oddsmith.tables import Number
from oddsmith.tables.terminal import listed

_MOST_CHARACTERS = 125


def name_axis(axis: Axis, estimate: Estimate, name: str) -> None:
    """Label an axis with a numeric column's name, and write its ticks as the file wrote its cells."""
    axis.set_label_text(wrapped(name, 50 if axis.axis_name == "x" else 36))  # type: ignore[attr-defined]
    column = estimate.columns[name]
    form = column.form if isinstance(column, Number) else "plain"
    if form == "date":
        axis.set_major_locator(locator := AutoDateLocator(maxticks=7))  # type: ignore[no-untyped-call]
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif form == "percent":
        axis.set_major_formatter(PercentFormatter(1))
    elif 1e4 <= max(map(abs, axis.get_view_interval())) < 1e9:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))


def note_held(axis: Axis, held: Slice, varied: Container[str | None]) -> None:
    """Say under the axis's label where the other columns are."""
    values = [
        f"{name}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{_in_words(held.estimate, name, value)}"
        for name, value in held.held.items()
        if name not in varied
    ]
    if not values:
        return
    fitting = max(1, sum(length <= _MOST_CHARACTERS for length in accumulate(len(value) + 2 for value in values)))
    text = wrapped(f"At {listed(values, fitting)}", 72, 2 * _MOST_CHARACTERS)
    style = {"ha": "center", "va": "top", "fontsize": FONT_SIZE - 1, "color": GREY}
    axis.axes.annotate(text, (0.5, 0), (0, -4), axis.label, "offset points").update(style)


def _in_words(estimate: Estimate, name: str, value: float) -> str:
    column = estimate.columns.get(name)
    if column is None or (isinstance(column, Number) and column.form == "plain"):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return value_text(estimate, name, value)
