"""The table of coefficients: estimates, errors, tests, bounds and odds ratios."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from oddsmith.estimate import Estimate, Profile
from oddsmith.inference.reference_levels import against_reference
from oddsmith.inference.wald import p_values, wald_columns
from oddsmith.records import Floats
from oddsmith.solvers import Trace

# Past either of these only separated terms are profiled by default, and past the second only a few.
_PROFILE_BUDGET = 10**8  # rows x coefficients²
_WIDE = 100  # coefficients
_FEW_SEPARATED = 50


def profiles_by_default(estimate: Estimate) -> bool:
    if estimate.robust:
        return bool(estimate.unbounded)
    return estimate.family == "binary" and estimate.method == "firth" and estimate.covariance is not None


def default_profile_positions(estimate: Estimate) -> tuple[int, ...]:
    """The parameters that get likelihood-ratio bounds and tests without being asked."""
    if not profiles_by_default(estimate):
        return ()
    width = estimate.blueprint.width + estimate.has_intercept
    large = estimate.rows.used * width**2 > _PROFILE_BUDGET
    if estimate.robust:
        return estimate.separated if large else estimate.unbounded
    if width > _WIDE and len(estimate.separated) > _FEW_SEPARATED:
        return ()
    return estimate.separated if large or width > _WIDE else tuple(range(len(estimate.parameters.values)))


def coefficient_figures(estimate: Estimate, level: float, profile: Profile | None = None) -> dict[str, Floats]:
    """Each numeric column of the table: Wald's, except at the positions that `profile` covers."""
    values = estimate.parameters.values
    errors, degrees_of_freedom = np.full(len(values), np.nan), None
    if (covariance := estimate.covariance) is not None:
        errors, degrees_of_freedom = np.sqrt(np.diag(covariance.matrix)), covariance.degrees_of_freedom
    figures = wald_columns(values, errors, level, degrees_of_freedom)
    if profile is not None:
        positions = list(profile.positions)
        figures["conf_low"][positions] = profile.low
        figures["conf_high"][positions] = profile.high
        figures["statistic"][positions] = profile.statistic
        figures["p_value"][positions] = p_values(profile.statistic, degrees_of_freedom)
    log_ratios = against_reference(estimate) if estimate.method == "penalized" else values
    with np.errstate(over="ignore"):
        return figures | {
            "odds_ratio": np.exp(log_ratios),
            "odds_ratio_low": np.exp(figures["conf_low"]),
            "odds_ratio_high": np.exp(figures["conf_high"]),
        }


def coefficient_table(estimate: Estimate, level: float, profile: Profile | None = None) -> pl.DataFrame:
    parameters = estimate.parameters
    labels = {} if parameters.classes is None else {"class": parameters.classes}
    return as_table(labels | {"term": parameters.names}, coefficient_figures(estimate, level, profile))


def trace_table(trace: Trace) -> pl.DataFrame:
    figures = {"log_likelihood": trace.log_likelihood, "gradient_norm": trace.gradient_norm, "seconds": trace.seconds}
    return pl.DataFrame(figures, dict.fromkeys(figures, pl.Float64)).with_row_index("step")


def as_table(labels: Mapping[str, Sequence[str | None]], figures: Mapping[str, Floats]) -> pl.DataFrame:
    """Columns of text and then of figures, null where those are not finite."""
    columns = [pl.Series(name, texts, pl.String) for name, texts in labels.items()]
    for name, numbers in figures.items():
        columns.append(pl.Series(name, np.where(np.isfinite(numbers), numbers, np.nan), nan_to_null=True))
    return pl.DataFrame(columns)
