"""What the simulated studies share: fresh rows for each draw, scores on unseen rows, and means with error bands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import stdtrit

from oddsmith.lab.simulator import TARGET, Population
from oddsmith.model import Model
from oddsmith.present.plots.style import GREY, MARKERS, line_style
from oddsmith.progress import reporting, task

TEST_ROWS = 2000


def repeat(draws: int, seed: int) -> Iterator[np.random.SeedSequence]:
    """A seed for each draw. The settings compared within a draw share it, so chance favours none of them."""
    with task("Drawing and fitting", draws) as advance, reporting(None):
        for each in np.random.SeedSequence(seed).spawn(draws):
            yield each
            advance()


def split(population: Population, rows: int, draw: np.random.SeedSequence) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows to train on, with at least two of every class, and others to test on."""
    random = np.random.default_rng(draw)
    test = population.draw(TEST_ROWS, random)
    while True:
        train = population.draw(rows, random)
        if np.bincount(train[TARGET], minlength=len(population.priors)).min() >= 2:
            return train, test


def scores(model: Model, test: pl.DataFrame) -> dict[str, float]:
    performance = model.evaluate(test)
    return {figure: performance[figure] for figure in ("accuracy", "brier")}


def summarise(records: Iterable[Mapping[str, Any]], by: Sequence[str]) -> pl.DataFrame:
    """For each setting, the mean of every other figure over the draws, with that mean's 95% bounds."""
    frame = pl.DataFrame(list(records), infer_schema_length=None)
    groups = frame.group_by(by, maintain_order=True)
    draws = groups.len()["len"][0]
    figures = []
    for name in frame.drop(by).columns:
        mean, margin = pl.col(name).mean(), pl.col(name).std() * float(stdtrit(draws - 1, 0.975) / draws**0.5)
        figures += [mean, (mean - margin).alias(f"{name}_low"), (mean + margin).alias(f"{name}_high")]
    return groups.agg(figures)


def band(ax: Axes, table: pl.DataFrame, x: str, y: str, label: str | None = None, index: int = 0, **line: Any) -> None:
    """A line through the means, shaded between their bounds."""
    look: dict[str, Any] = line_style(index) | {"marker": MARKERS[index], "markersize": 3.5} | line
    ax.plot(table[x], table[y], label=label, **look)
    ax.fill_between(table[x], table[f"{y}_low"], table[f"{y}_high"], color=look["color"], alpha=0.18, linewidth=0)


def accuracy_axis(ax: Axes, x: pl.Series, best: pl.Series) -> None:
    """Label accuracy, and draw its ceiling."""
    ax.plot(x, best, color=GREY, linestyle="--", label="best possible")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylabel("Accuracy on unseen rows")
