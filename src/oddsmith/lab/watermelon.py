"""The tutorials' 88.24% on the watermelon table, beside what the same methods get on melons that they have not seen."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oddsmith.datasets import WATERMELON
from oddsmith.lab.repeats import repeat
from oddsmith.lab.results import Study
from oddsmith.model import fit
from oddsmith.present.plots.style import BLUE, GREY, ORANGE, figure_of, legend, panels
from oddsmith.records import Integers
from oddsmith.solvers import StochasticAscent

_ID, _GOOD = "编号", "好瓜"
FAMOUS = 15  # melons
STOCHASTIC, RIDGE, SORTED, FIRTH = (
    "stochastic ascent",
    "scikit-learn's default",
    "the same, sorted codes",
    "Firth, dummy columns",
)
_KINDS = {"training": ("training rows", ORANGE), "left_out": ("left-out rows", BLUE)}


def run(draws: int, seed: int) -> Study:
    melons = pl.read_csv(WATERMELON, separator="\t").drop(_ID)
    by_appearance = _coded(melons, lambda column: column.unique(maintain_order=True))
    ridge = {"l2": 1.0, "standardize": False}
    records = [
        _count_right(
            STOCHASTIC, by_appearance, f"{_GOOD} ~ . - 1", solver=StochasticAscent(replace=True), seed=seed + k
        )
        for k, _ in enumerate(repeat(draws, seed))
    ]
    records += [
        _count_right(RIDGE, by_appearance, _GOOD, **ridge),
        _count_right(SORTED, _coded(melons, lambda column: column.unique().sort()), _GOOD, **ridge),
        _count_right(FIRTH, melons, _GOOD, method="firth"),
    ]
    table = pl.DataFrame(records, infer_schema_length=None).with_columns(
        (pl.col(*_KINDS) / melons.height).name.suffix("_accuracy")
    )
    with panels(2, size=(4.4, 3.2)) as (left, right):
        _draw_methods(left, table, melons)
        _draw_seeds(right, table.filter(method=STOCHASTIC))
    return Study("watermelon", table, figure_of(left), _finding(table, melons.height))


def _coded(melons: pl.DataFrame, levels_of: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """Each categorical predictor as the numbers 0, 1, 2."""
    categorical = melons.drop(_GOOD).select(pl.col(pl.String))
    return melons.with_columns(column.cast(pl.Enum(levels_of(column))).to_physical() for column in categorical)


def _count_right(method: str, melons: pl.DataFrame, formula: str, /, **options: Any) -> dict[str, object]:
    model = fit(melons, formula, **options)
    results = {"training": model.evaluate(), "left_out": model.validate(folds="loo")}
    right = {kind: int(result.confusion.trace()) for kind, result in results.items()}
    return {"method": method, "seed": options.get("seed")} | right


def _draw_methods(ax: Axes, table: pl.DataFrame, melons: pl.DataFrame) -> None:
    """Means, with the range over seeds where there is one."""
    methods = table.partition_by("method")
    places = np.arange(len(methods))
    for shift, (kind, (label, colour)) in zip((-0.19, 0.19), _KINDS.items(), strict=True):
        mean, least, most = (np.array([of(each[kind].to_numpy()) for each in methods]) for of in (np.mean, min, max))
        ax.barh(places + shift, mean, 0.36, xerr=[mean - least, most - mean], color=colour, ecolor=GREY, label=label)
    ax.set_yticks(places, [each["method"][0] for each in methods])
    ax.set(
        xlabel=f"Melons right, of {melons.height}", xlim=(0, melons.height), xticks=[0, 5, 10, FAMOUS, melons.height]
    )
    ax.set_title("By method")
    ax.invert_yaxis()


def _draw_seeds(ax: Axes, runs: pl.DataFrame) -> None:
    for shift, (kind, (label, colour)) in zip((-0.19, 0.19), _KINDS.items(), strict=True):
        right, seeds = np.unique(runs[kind], return_counts=True)
        ax.bar(right + shift, seeds, 0.36, color=colour, label=label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Melons right", ylabel="Seeds", title="Stochastic ascent, by seed")
    legend(ax)


def _span(counts: Integers) -> str:
    return f"{counts.min()} to {counts.max()}" if np.ptp(counts) else str(counts[0])


def _finding(table: pl.DataFrame, melons: int) -> str:
    training, left_out = table.filter(method=STOCHASTIC).select(*_KINDS).to_numpy().T
    ridge, other, firth = (
        table.row(by_predicate=pl.col("method") == name, named=True) for name in (RIDGE, SORTED, FIRTH)
    )
    return (
        f"The tutorials' {FAMOUS / melons:.2%} ({FAMOUS} of {melons}) is training accuracy. Stochastic ascent gets "
        f"exactly that with {np.sum(training == FAMOUS)} of {len(training)} seeds: {_span(training)} training rows, "
        f"but {_span(left_out)} left-out ones. "
        f"scikit-learn's default fit gets {ridge['training']} training rows and {ridge['left_out']} left-out ones, but "
        f"{other['training']} and {other['left_out']} once the same categories are coded in sorted order, so the "
        f"figure is an accident of the coding. Firth's fit on dummy columns gets {firth['training']} and "
        f"{firth['left_out']}."
    )
