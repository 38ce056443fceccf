"""Accuracy as the classes overlap more or less: by their spread, and by the distance between their means."""

from collections.abc import Mapping

import polars as pl

from oddsmith.lab.repeats import accuracy_axis, band, repeat, scores, split, summarise
from oddsmith.lab.results import Study
from oddsmith.lab.simulator import Population, simulate
from oddsmith.model import fit
from oddsmith.present.plots.style import drawing, figure_of, legend

SIGMAS = (0.2, 0.3, 0.4, 0.5, 0.75, 1.0, 1.5, 2.0)
DISTANCES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 2.5)


def variance(draws: int, seed: int) -> Study:
    table = _measure("sigma", {sigma: simulate(sigma=sigma, seed=seed).population for sigma in SIGMAS}, draws, seed)
    at = dict(table.select("sigma", "accuracy").iter_rows())
    finding = f"Accuracy on unseen rows is {at[0.3]:.1%} at σ = 0.3, {at[0.5]:.1%} at σ = 0.5 and {at[2]:.1%} at σ = 2."
    return _study("variance", table, "Standard deviation σ within a class", finding)


def distance(draws: int, seed: int) -> Study:
    populations = {apart: simulate(distance=apart, seed=seed).population for apart in DISTANCES}
    table = _measure("distance", populations, draws, seed)
    at = dict(table.select("distance", "accuracy").iter_rows())
    finding = (
        f"With σ = 0.5, accuracy on unseen rows is {at[0]:.1%} where the means coincide, {at[1]:.1%} where they lie "
        f"1 apart and {at[2]:.1%} where they lie 2 apart."
    )
    return _study("distance", table, "Distance between the means (σ = 0.5)", finding)


def _measure(setting: str, populations: Mapping[float, Population], draws: int, seed: int) -> pl.DataFrame:
    records = []
    for draw in repeat(draws, seed):
        for value, population in populations.items():
            train, test = split(population, 1000, draw)
            records.append({setting: value} | scores(fit(train), test))
    best = pl.Series("best_accuracy", [population.best_accuracy for population in populations.values()])
    return summarise(records, [setting]).with_columns(best)


def _study(name: str, table: pl.DataFrame, label: str, finding: str) -> Study:
    setting = table.columns[0]
    with drawing(size=(5.6, 3.6)) as ax:
        band(ax, table, setting, "accuracy", "fitted to 1,000 rows")
        accuracy_axis(ax, table[setting], table["best_accuracy"])
        ax.set_xlabel(label)
        legend(ax)
    gap = (table["best_accuracy"] - table["accuracy"]).abs().to_numpy().max()
    ceiling = f"The fit is always within {100 * gap:.1f} points of the best possible, which the classes' overlap sets."
    return Study(name, table, figure_of(ax), f"{finding} {ceiling}")
