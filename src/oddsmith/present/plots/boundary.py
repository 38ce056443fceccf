"""Where each class is predicted, over two numeric columns."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from oddsmith.errors import OddsmithError
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.slices import Slice, find_input, spread_sample, values_in
from oddsmith.formulas import NumberInput
from oddsmith.inference.prediction import chosen_classes, predict_frame
from oddsmith.present.plots.labels import wrapped
from oddsmith.present.plots.predictors import name_axis, note_held
from oddsmith.present.plots.style import COLOURS, FONT_SIZE, GREY, INK, MARKERS, drawing, legend
from oddsmith.records import Floats

_STEPS = 200
_MOST_POINTS = 2000


def draw_boundary(
    held: Slice, rows: Rows | None, x: str | None, y: str | None, threshold: float, ax: Axes | None
) -> Axes:
    estimate, target = held.estimate, held.estimate.target
    across, up = _two_numbers(held, x, y)
    if len(target.classes) > len(COLOURS):
        raise OddsmithError(f'A boundary shows at most {len(COLOURS)} classes. Use plot("effect") or plot("odds").')
    grid = np.meshgrid(_steps(across), _steps(up))
    frame, offset = held.rows({across.name: grid[0].ravel(), up.name: grid[1].ravel()})
    flat = predict_frame(estimate, frame, offset).probabilities()
    chosen_classes(estimate, flat[:, :1], threshold)  # refuses a threshold that the family cannot take
    chances = flat.reshape(-1, _STEPS, _STEPS)
    sample = None if rows is None else spread_sample(rows, _MOST_POINTS)
    with drawing(ax, (6.4, 4.4)) as ax:
        ax.grid(False)
        handles: list[Any] = []
        for k, colour in enumerate(COLOURS[: len(target.classes)]):
            if target.positive is None:
                lead = chances[k] - np.delete(chances, k, axis=0).max(axis=0)
            else:
                lead = (chances[target.event] - threshold) * (1 if k == target.event else -1)
            ax.contourf(*grid, lead, [0, 2], colors=[to_rgba(colour, 0.12)])
            _contour(ax, grid, lead, 0, colors=INK, linewidths=1.2)
            if sample is None:
                handles.append(Patch(color=colour, alpha=0.3))
                continue
            points = (values_in(sample, column)[sample.y == k] for column in (across, up))
            handles += ax.plot(*points, MARKERS[k], color=colour, markersize=4, markeredgewidth=0, alpha=0.75)
        names = [wrapped(label, 28, 56) for label in target.classes]
        if target.positive is not None:
            for chance in {0.1, 0.9} - {threshold}:
                if lines := _contour(ax, grid, chances[target.event], chance, colors=GREY, linewidths=0.7):
                    ax.clabel(lines, fontsize=FONT_SIZE - 1)
            handles.append(Line2D([], [], color=INK, linewidth=1.2))
            names.append(wrapped(f"P({target.positive}) = {threshold:g}", 28, 56))
        name_axis(ax.xaxis, estimate, across.name)
        name_axis(ax.yaxis, estimate, up.name)
        note_held(ax.xaxis, held, (across.name, up.name))
        title = wrapped(target.column.name, 28, 56)
        legend(ax, handles, names, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)
    return ax


def _two_numbers(held: Slice, x: str | None, y: str | None) -> tuple[NumberInput, NumberInput]:
    spare = (name for name in held.estimate.blueprint.numbers if name not in (x, y))
    names = [next(spare, None) if name is None else name for name in (x, y)]
    match [name and find_input(held.estimate, name) for name in names]:
        case [NumberInput() as across, NumberInput() as up] if across.name != up.name:
            return across, up
    raise OddsmithError('A boundary needs two different numeric predictors. For one, or a factor, use plot("effect").')


def _steps(column: NumberInput) -> Floats:
    margin = 0.04 * (column.high - column.low) or 0.5
    return np.linspace(column.low - margin, column.high + margin, _STEPS)


def _contour(ax: Axes, grid: tuple[Floats, ...], heights: Floats, level: float, **style: Any) -> Any:
    """The line at this level, if the heights cross it."""
    return ax.contour(*grid, heights, [level], **style) if (heights < level).any() and (heights > level).any() else None
