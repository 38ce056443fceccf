"""Tests and bounds from a standard error."""

import math
from numbers import Real
from statistics import NormalDist

import numpy as np
lazy from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from oddsmith.errors import OddsmithError
from oddsmith.records import Floats

DEFAULT_LEVEL = 0.95


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise OddsmithError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def critical_value(level: float, degrees_of_freedom: int | None = None) -> float:
    """How many standard errors a two-sided interval reaches: from t or, without degrees of freedom, the normal."""
    check_level(level)
    tail = (1 - level) / 2
    return -(NormalDist().inv_cdf(tail) if degrees_of_freedom is None else float(stdtrit(degrees_of_freedom, tail)))


def p_values(statistics: Floats, degrees_of_freedom: int | None = None) -> Floats:
    """Two-sided tail probabilities."""
    if degrees_of_freedom is None:
        return np.array([math.erfc(size) for size in (np.abs(statistics) / math.sqrt(2)).tolist()])
    return 2 * stdtr(degrees_of_freedom, -np.abs(statistics))


def wald_columns(
    estimates: Floats, errors: Floats, level: float, degrees_of_freedom: int | None = None
) -> dict[str, Floats]:
    """The columns of a table of estimates with their errors, tests and bounds. An unknown error gives NaN."""
    reach = critical_value(level, degrees_of_freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": p_values(statistics, degrees_of_freedom),
        "conf_low": estimates - reach,
        "conf_high": estimates + reach,
    }


def joint_test(estimates: Floats, covariance: Floats, degrees_of_freedom: int | None = None) -> tuple[float, float]:
    """Wald's statistic and p-value that all the estimates are zero: chi-squared or, with degrees of freedom, F."""
    errors = np.sqrt(np.diag(covariance))
    count = len(estimates)
    if not (errors > 0).all():
        return math.nan, math.nan
    scaled = estimates / errors
    solution, _, rank, _ = np.linalg.lstsq(covariance / np.outer(errors, errors), scaled, rcond=1e-13)
    if rank < count:
        return math.nan, math.nan
    statistic = float(scaled @ solution)
    return statistic, joint_p_value(statistic, count, degrees_of_freedom)


def joint_p_value(statistic: float, count: int, degrees_of_freedom: int | None = None) -> float:
    """The upper tail of chi-squared or, with degrees of freedom, of F at the statistic divided by `count`."""
    if degrees_of_freedom is None:
        return float(chdtrc(count, statistic))
    return float(fdtrc(count, degrees_of_freedom, statistic / count))
