"""Tests that several coefficients are zero at once: of a term, of a spline's bends, or of a smaller model."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Covariance, Estimate
from oddsmith.estimation.optimum import Optimum
from oddsmith.formulas import Numeric
from oddsmith.inference.refits import Refits
from oddsmith.inference.table import as_table
from oddsmith.inference.wald import joint_p_value, joint_test
from oddsmith.records import Floats

type Hypotheses = Mapping[str, Floats]
"""Under each name, the rows of a matrix whose product with the parameters is said to be zero."""


def need_covariance(estimate: Estimate, purpose: str) -> Covariance:
    if estimate.covariance is None:
        raise OddsmithError(
            f"{purpose} needs standard errors, which a penalised, generative or unfinished fit does not have. "
            "Fit by maximum likelihood or Firth's method."
        )
    return estimate.covariance


def zero_columns(estimate: Estimate, columns: Sequence[int]) -> Floats:
    positions = estimate.positions(columns)
    rows = np.zeros((len(positions), len(need_covariance(estimate, "A test").matrix)))
    rows[np.arange(len(positions)), positions] = 1
    return rows


def each_term(estimate: Estimate) -> Hypotheses:
    """Every term that no interaction in the model contains."""
    blueprint = estimate.blueprint
    return {
        term.label: zero_columns(estimate, span)
        for term, span, higher in zip(blueprint.terms, blueprint.spans, blueprint.contained_in, strict=True)
        if not any(blueprint.spans[index] for index in higher)
    }


def each_spline(estimate: Estimate) -> Hypotheses:
    """That a spline is a straight line, in its own term and in its interactions."""
    bends: dict[str, list[int]] = {}
    blueprint = estimate.blueprint
    for index, term in enumerate(blueprint.terms):
        cells = np.unravel_index(
            np.array(blueprint.kept(index), np.intp), [*map(blueprint.part_width, term.parts)], "F"
        )
        for part, places in zip(term.parts, cells, strict=True):
            if isinstance(part, Numeric) and part.spline:
                bends.setdefault(part.label, []).extend(blueprint.spans[index].start + np.flatnonzero(places))
    if not bends:
        raise OddsmithError("The model has no spline to test. Write one in the formula, such as spline(age).")
    return {label: zero_columns(estimate, columns) for label, columns in bends.items()}


def run_tests(estimate: Estimate, hypotheses: Hypotheses, optimum: Callable[[], Optimum]) -> pl.DataFrame:
    """Likelihood-ratio tests or, with robust errors, Wald's. A separated term keeps the former, scaled down."""
    covariance = need_covariance(estimate, "A test")
    values, freedom = estimate.parameters.values, covariance.degrees_of_freedom
    errors = np.sqrt(covariance.matrix.diagonal())
    results, refitted = dict.fromkeys(hypotheses, (math.nan, math.nan)), []
    for name, rows in hypotheses.items():
        if not len(rows):
            continue
        reach = abs(rows) * errors
        if covariance.kind == "model" or reach[:, list(estimate.unbounded)].max(initial=0) > 1e-7 * reach.max():
            refitted.append(name)
        else:
            results[name] = joint_test(rows @ values, rows @ covariance.matrix @ rows.T, freedom)
    if refitted:
        refits = Refits(optimum())
        rises = refits.each("Testing terms", lambda name: refits.rise_at_zero(hypotheses[name]), refitted)
        for name, rise in zip(refitted, rises, strict=True):
            statistic = 2 * rise / covariance.design_effect
            results[name] = statistic, joint_p_value(statistic, len(hypotheses[name]), freedom)
    return table_of_tests({name: (len(hypotheses[name]), *result) for name, result in results.items()})


def table_of_tests(tests: Mapping[str, tuple[int, float, float]]) -> pl.DataFrame:
    counts, statistics, p_values = np.array(list(tests.values()), float).reshape(-1, 3).T
    table = as_table({"term": list(tests)}, {"df": counts, "statistic": statistics, "p_value": p_values})
    return table.cast({"df": pl.Int64})
