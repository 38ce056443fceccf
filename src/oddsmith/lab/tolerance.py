"""How long the classic run of gradient ascent is worth continuing."""

import polars as pl

from oddsmith.lab.repeats import accuracy_axis, band, repeat, scores, split, summarise
from oddsmith.lab.results import Study
from oddsmith.lab.simulator import simulate
from oddsmith.model import fit
from oddsmith.present.plots.style import figure_of, legend, panels
from oddsmith.solvers import GradientAscent

THRESHOLDS = (10.0, 1.0, 0.1, 0.01, 0.001, 0.0001)
_NEGLIGIBLE = 0.005  # of accuracy


def run(draws: int, seed: int) -> Study:
    population, records = simulate(seed=seed).population, []
    for draw in repeat(draws, seed):
        train, test = split(population, 1000, draw)
        for threshold in THRESHOLDS:
            model = fit(train, solver=GradientAscent(start=1, step=1e-4, stop_change=threshold), trace=True)
            effort = {"steps": model.estimate.iterations, "milliseconds": 1000 * model.trace()["seconds"][-1]}
            records.append({"threshold": threshold} | scores(model, test) | effort)
    table = summarise(records, ["threshold"]).with_columns(best_accuracy=population.best_accuracy)
    with panels(2) as (left, right):
        band(left, table, "threshold", "accuracy", "gradient ascent")
        accuracy_axis(left, table["threshold"], table["best_accuracy"])
        legend(left)
        band(right, table, "threshold", "milliseconds")
        right.set_ylabel("Time (ms)")
        for ax in (left, right):
            ax.set(xscale="log", xlabel="Stop when the log-likelihood changes by under")
            ax.invert_xaxis()
    return Study("tolerance", table, figure_of(left), _finding(table))


def _finding(table: pl.DataFrame) -> str:
    loose, tight = table.row(0, named=True), table.row(-1, named=True)
    enough = table.filter(pl.col("accuracy") >= tight["accuracy"] - _NEGLIGIBLE).row(0, named=True)
    return (
        f"Stopping at a change of {loose['threshold']:g} gets {loose['accuracy']:.1%} of unseen rows right, and at "
        f"{tight['threshold']:g} it gets {tight['accuracy']:.1%}; the best possible is {tight['best_accuracy']:.1%}. "
        f"A threshold of {enough['threshold']:g} is already within half a point of the tightest, after "
        f"{enough['steps']:,.0f} steps ({enough['milliseconds']:.0f} ms) instead of {tight['steps']:,.0f} "
        f"({tight['milliseconds']:.0f} ms)."
    )
