"""Maximum likelihood against MAP with a Gaussian prior of variance 1/λ."""

import polars as pl
from matplotlib.axes import Axes

from oddsmith.lab.repeats import accuracy_axis, band, repeat, scores, split, summarise
from oddsmith.lab.results import Study
from oddsmith.lab.simulator import simulate
from oddsmith.model import fit
from oddsmith.present.plots.style import figure_of, legend, panels

ROWS = (20, 1000)
STRENGTHS = (0.01, 0.1, 1.0, 10.0, 100.0)
# Separated rows have no maximum. Weights far along the likelihood's endless rise stand in for it.
_VANISHING = 1e-6


def run(draws: int, seed: int) -> Study:
    population, records = simulate(seed=seed).population, []
    for draw in repeat(draws, seed):
        for rows in ROWS:
            train, test = split(population, rows, draw)
            plain = fit(train)
            separated = plain.to_dict(ci="wald")["method"] == "firth"
            models = {0.0: fit(train, l2=_VANISHING, standardize=False) if separated else plain}
            models |= {strength: fit(train, l2=strength, standardize=False) for strength in STRENGTHS}
            for strength, model in models.items():
                records.append({"rows": rows, "lambda": strength, "separated": float(separated)} | scores(model, test))
    table = summarise(records, ["rows", "lambda"]).drop("separated_low", "separated_high")
    table = table.with_columns(best_accuracy=population.best_accuracy)
    parts = table.partition_by("rows")
    with panels(2, 2, size=(4.0, 2.8), sharex=True, sharey="row") as axes:
        for part, upper, lower in zip(parts, axes[:2], axes[2:], strict=True):
            _compare(upper, part, "accuracy")
            accuracy_axis(upper, part["lambda"][1:], part["best_accuracy"][1:])
            _compare(lower, part, "brier")
            upper.set_title(f"{part['rows'][0]:,} rows")
            lower.set(
                xscale="log", xlabel="λ, the inverse of the prior's variance", ylabel="Brier score on unseen rows"
            )
        for ax in axes:
            ax.label_outer()
        legend(axes[1])
    return Study("prior", table, figure_of(axes[0]), " ".join(map(_finding, parts)))


def _compare(ax: Axes, part: pl.DataFrame, figure: str) -> None:
    penalised = part[1:]
    band(ax, penalised, "lambda", figure, "MAP")
    level = part[0].drop("lambda").join(penalised.select("lambda"), how="cross")
    band(ax, level, "lambda", figure, "maximum likelihood", 1, marker="")


def _finding(part: pl.DataFrame) -> str:
    plain, faint = part.row(0, named=True), part.row(1, named=True)
    best = part[1:].sort("brier").row(0, named=True)
    finding = (
        f"On {plain['rows']:,} rows, the Brier score on unseen rows is {plain['brier']:.3f} by maximum likelihood, "
        f"{faint['brier']:.3f} with λ = {faint['lambda']:g}, and {best['brier']:.3f} with the best λ tried, "
        f"{best['lambda']:g}, which takes accuracy from {plain['accuracy']:.1%} to {best['accuracy']:.1%}."
    )
    if not plain["separated"]:
        return finding
    share = plain["separated"]
    return f"{finding} In {share:.0%} of those draws no maximum exists, and λ = {_VANISHING:g} stands in."
