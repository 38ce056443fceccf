"""Naive Bayes against logistic regression, where its assumption of independent columns holds and where it fails."""

import polars as pl

from oddsmith.lab.repeats import accuracy_axis, band, repeat, scores, split, summarise
from oddsmith.lab.results import Study
from oddsmith.lab.simulator import simulate
from oddsmith.model import fit
from oddsmith.present.plots.style import figure_of, legend, panels

ROWS = (12, 25, 50, 100, 300, 1000)
CORRELATIONS = (0.0, 0.7)
METHODS = {"generative": "generative", "discriminative": "auto"}


def run(draws: int, seed: int) -> Study:
    populations = {each: simulate(correlation=each, seed=seed).population for each in CORRELATIONS}
    records = []
    for draw in repeat(draws, seed):
        for correlation, population in populations.items():
            for rows in ROWS:
                train, test = split(population, rows, draw)
                for name, method in METHODS.items():
                    setting = {"correlation": correlation, "method": name, "rows": rows}
                    records.append(setting | scores(fit(train, method=method), test))
    best = {correlation: population.best_accuracy for correlation, population in populations.items()}
    table = summarise(records, ["correlation", "method", "rows"])
    table = table.with_columns(best_accuracy=pl.col("correlation").replace_strict(best))
    parts = table.partition_by("correlation")
    with panels(2, sharey=True) as axes:
        for ax, part in zip(axes, parts, strict=True):
            for index, curve in enumerate(part.partition_by("method")):
                band(ax, curve, "rows", "accuracy", curve["method"][0], index)
            accuracy_axis(ax, curve["rows"], curve["best_accuracy"])
            ax.set(xscale="log", xlabel="Training rows", title=_columns(part).capitalize())
            ax.label_outer()
        legend(axes[0])
    return Study("generative", table, figure_of(axes[0]), " ".join(map(_finding, parts)))


def _columns(part: pl.DataFrame) -> str:
    return (
        f"columns correlated by {correlation:g}" if (correlation := part["correlation"][0]) else "independent columns"
    )


def _finding(part: pl.DataFrame) -> str:
    generative, discriminative = (curve["accuracy"] for curve in part.partition_by("method"))
    return (
        f"With {_columns(part)}, the generative fit gets {generative[0]:.1%} of unseen rows right against the "
        f"discriminative fit's {discriminative[0]:.1%} from {ROWS[0]} rows, and {generative[-1]:.1%} against "
        f"{discriminative[-1]:.1%} from {ROWS[-1]:,}; the best possible is {part['best_accuracy'][0]:.1%}."
    )
