"""Which rows move the fit: residual against leverage, with Cook's distance as area."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from oddsmith.present.plots.style import BLUE, FONT_SIZE, GREY, INK, ORANGE, drawing, legend
from oddsmith.present.summary_terms import figure

_NAMED = 5
_MOST_POINTS = 3000


def draw_influence(table: pl.DataFrame, ax: Axes | None) -> Axes:
    """`table` is that of `Model.influence`. Of a long one, the most influential rows and a sample are drawn."""
    # Cook's distance is null where it is infinite: for a row that alone decides a coefficient.
    table = table.sort("cooks_distance", descending=True, nulls_last=False, maintain_order=True)
    title = "Influence of the training rows"
    if table.height > _MOST_POINTS:
        half = _MOST_POINTS // 2
        title += f"\n(the top {half:,} and a sample of the rest)"
        table = pl.concat([table.head(half), table.slice(half).sample(half, seed=0)])
    leverage, residual, distance = (
        table[name].to_numpy() for name in ("leverage", "deviance_residual", "cooks_distance")
    )
    largest = np.nanmax(distance, initial=0)
    areas = 5 + 220 * np.nan_to_num(distance / (largest or 1), nan=1)
    with drawing(ax, (6.4, 4.2)) as ax:
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.scatter(leverage[_NAMED:], residual[_NAMED:], areas[_NAMED:], BLUE, alpha=0.4, linewidths=0)
        handles, names = [], []
        for rank, row in enumerate(table["row"].head(_NAMED)):
            point = leverage[rank], residual[rank]
            handles.append(ax.scatter(*point, max(areas[rank], 90), ORANGE, alpha=0.55, linewidths=0))
            ax.annotate(str(rank + 1), point, ha="center", va="center_baseline", fontsize=FONT_SIZE - 2, color=INK)
            names.append(f"{rank + 1}. Row {row:,}: {figure(distance[rank])}")
        ax.margins(0.07)
        ax.set(title=title, xlabel="Leverage", ylabel="Deviance residual")
        beside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0, "labelspacing": 1.2}
        legend(ax, handles, names, title="Cook's distance (area)", **beside)
    return ax
