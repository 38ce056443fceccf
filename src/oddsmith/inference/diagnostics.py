"""The figures that describe a whole fit."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from oddsmith.estimate import Estimate
from oddsmith.estimation.optimum import Optimum
from oddsmith.inference.cautions import events_per_coefficient, variance_inflation
from oddsmith.inference.hypotheses import run_tests, zero_columns
from oddsmith.inference.table import as_table
from oddsmith.inference.wald import joint_p_value
from oddsmith.records import Floats


def fit_figures(estimate: Estimate, optimum: Callable[[], Optimum]) -> dict[str, float | None]:
    """None stands for a figure that the fit does not define."""
    fitted, null, rows = estimate.log_likelihood, estimate.null_log_likelihood, estimate.total_weight
    cox_snell = -math.expm1(min(2 * (null - fitted) / rows, 700))
    figures = {
        "deviance": -2 * fitted,
        "null_deviance": -2 * null,
        "aic": estimate.aic,
        "bic": estimate.bic,
        "r2_mcfadden": 1 - fitted / null if null else None,
        "r2_cox_snell": cox_snell,
        "r2_nagelkerke": cox_snell / -math.expm1(2 * null / rows) if null else None,
        "events_per_coefficient": events_per_coefficient(estimate),
    }
    test: dict[str, float | None] = dict.fromkeys(("df", "statistic", "p_value"))
    if estimate.method == "mle" and estimate.covariance is not None and not estimate.robust:
        count, statistic = len(estimate.positions(range(estimate.blueprint.width))), max(2 * (fitted - null), 0)
        test = {"df": count, "statistic": statistic, "p_value": joint_p_value(statistic, count) if count else None}
    elif estimate.covariance is not None:
        hypothesis = {"": zero_columns(estimate, range(estimate.blueprint.width))}
        test = run_tests(estimate, hypothesis, optimum).drop("term").row(0, named=True)
    return figures | {f"null_{name}": value for name, value in test.items()}


def inflation_table(estimate: Estimate, covariance: Floats) -> pl.DataFrame:
    factors = variance_inflation(estimate, covariance)
    counts, whole = np.array(list(factors.values())).reshape(-1, 2).T
    labels = [estimate.blueprint.terms[index].label for index in factors]
    table = as_table({"term": labels}, {"df": counts, "vif": whole, "vif_per_df": whole ** (1 / counts)})
    return table.cast({"df": pl.Int64})
