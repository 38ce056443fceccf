"""Tests, effects and diagnostics as pages for a terminal or a notebook."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from oddsmith.present.summary_page import Facts, Grid, Page
from oddsmith.present.summary_terms import figure, p_value, ratio

type Record = Mapping[str, Any]
type Cell = Callable[[Record], str]


def _plain(column: str, shown: Callable[[float], str] = figure) -> Cell:
    return lambda row: "" if row[column] is None else shown(row[column])


def _bounded(column: str, low: str, high: str, shown: Callable[[float], str] = figure) -> Cell:
    def cell(row: Record) -> str:
        if row[column] is None:
            return ""
        if row.get("reference"):
            return "reference"
        if row[low] is None and row[high] is None:
            return shown(row[column])
        bounds = (shown(math.inf if row[side] is None else row[side]) for side in (low, high))
        return f"{shown(row[column])} ({' to '.join(bounds)})"

    return cell


def _count(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _name(row: Record) -> str:
    name = ": ".join(row[key] for key in ("term", "smaller", "variable", "level", "contrast") if key in row)
    return (f"{row['class']}: " if "class" in row else "") + name + (f" at {row['at']}" if row.get("at") else "")


def _ratio_cells(prefix: str) -> Cell:
    return _bounded(f"{prefix}_odds_ratio", f"{prefix}_low", f"{prefix}_high", ratio)


_P = ("p-value", _plain("p_value", p_value))
_TEST = [("df", _plain("df", _count)), ("chi-squared", _plain("statistic")), _P]
_LAYOUTS: Mapping[str, tuple[str, list[tuple[str, Cell]]]] = frozendict(
    drop1=("Tests of terms", _TEST),
    compare=("Test of the smaller model against the larger", _TEST),
    nonlinearity=("Tests of non-linearity", _TEST),
    proportional_odds=("Score tests of proportional odds", _TEST),
    marginal_effects=(
        "Average marginal effects on the probability, with 95% intervals",
        [("effect", _bounded("estimate", "conf_low", "conf_high")), ("std. error", _plain("std_error")), _P],
    ),
    odds_ratios=(
        "Odds ratios, with 95% intervals",
        [("odds ratio", _bounded("odds_ratio", "conf_low", "conf_high", ratio)), _P],
    ),
    risks=(
        "Adjusted risks, with 95% intervals",
        [
            (name.replace("_", " "), _bounded(name, f"{name}_low", f"{name}_high"))
            for name in ("risk", "risk_difference", "risk_ratio")
        ],
    ),
    variance_inflation=(
        "Variance inflation",
        [("df", _plain("df", _count)), ("factor", _plain("vif")), ("per df", _plain("vif_per_df"))],
    ),
    paper_table=(
        "Unadjusted and adjusted odds ratios, with 95% intervals",
        [
            ("n", _plain("n", _count)),
            ("events", _plain("events", _count)),
            ("unadjusted", _ratio_cells("unadjusted")),
            ("p-value", _plain("unadjusted_p_value", p_value)),
            ("adjusted", _ratio_cells("adjusted")),
            ("p-value", _plain("adjusted_p_value", p_value)),
        ],
    ),
)
_FIGURES = frozendict(
    deviance="Deviance",
    null_deviance="Null deviance",
    aic="AIC",
    bic="BIC",
    r2_mcfadden="McFadden's R²",
    r2_cox_snell="Cox and Snell's R²",
    r2_nagelkerke="Nagelkerke's R²",
    events_per_coefficient="Events per coefficient",
)


def analysis_grid(name: str, table: pl.DataFrame) -> Grid:
    """The table that the model's method `name` gave, formatted."""
    columns = _LAYOUTS[name][1]
    rows = [[_name(row), *(cell(row) for _, cell in columns)] for row in table.iter_rows(named=True)]
    first = "smaller model" if name == "compare" else "term"
    return Grid([first, *(heading for heading, _ in columns)], rows)


def diagnostic_facts(figures: Record) -> Facts:
    facts = [
        (label, f"{value:,.2f}" if abs(value) >= 1 else f"{value:z.3f}")
        for key, label in _FIGURES.items()
        if (value := figures[key]) is not None
    ]
    if figures["null_p_value"] is not None:
        test = f"chi-squared {figure(figures['null_statistic'])} on {figures['null_df']} df"
        facts.append(("Against the null model", f"{test}, p-value {p_value(figures['null_p_value'])}"))
    return Facts(facts)


def analysis_page(name: str, result: pl.DataFrame | Record) -> Page:
    if isinstance(result, pl.DataFrame):
        return Page(_LAYOUTS[name][0], [analysis_grid(name, result)])
    return Page("Diagnostics", [diagnostic_facts(result)])
