"""Coefficients along a path of penalties."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from oddsmith.errors import OddsmithError
from oddsmith.estimation.arrays import DEFAULT_TOL, ArrayProblem, Effort
from oddsmith.estimators.inputs import read_inputs
from oddsmith.records import Floats


@dataclass(frozen=True)
class RegularizationPath:
    """A row of `coefs` and of `intercepts` for each alpha. With more than two classes, each row has one per class."""

    alphas: Floats
    coefs: Floats
    intercepts: Floats
    classes: Any


def checked_alphas(alphas: Any, *, inverses: bool = False) -> Floats:
    try:
        with np.errstate(divide="ignore"):
            values = 1 / np.array(alphas, float) if inverses else np.array(alphas, float)
    except TypeError, ValueError:
        values = np.empty(0)
    if values.ndim != 1 or not len(values) or not (np.isfinite(values) & (values >= 0)).all():
        name, allowed = ("Cs", "numbers above 0") if inverses else ("alphas", "penalties that are not negative")
        raise OddsmithError(f"{name} must be a count of at least 1, or a list of {allowed}.")
    return values


def regularization_path(
    X: Any,
    y: Any,
    *,
    alphas: Any = 100,
    l1_ratio: float = 1.0,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    tol: float = DEFAULT_TOL,
) -> RegularizationPath:
    """`LogisticRegression`'s optimum at each alpha. A count gives that many, down from the one that zeroes all."""
    if not (isinstance(l1_ratio, Real) and 0 <= float(l1_ratio) <= 1):
        raise OddsmithError(f"l1_ratio must lie between 0 and 1, not {l1_ratio!r}.")
    inputs = read_inputs(X, y, sample_weight)
    with inputs.solving():
        problem = ArrayProblem(inputs.block, len(inputs.classes), fit_intercept)
        counted = isinstance(alphas, Integral) and int(alphas) > 0
        grid = problem.alpha_grid(alphas, l1_ratio) if counted else checked_alphas(alphas)
        points, failed = np.empty((len(grid), problem.likelihood.size)), []
        for place, solution in problem.path(grid, l1_ratio, Effort(tol, path=True)):
            points[place] = solution.parameters
            if not solution.converged:
                failed.append(f"{grid[place]:g}")
    if failed:
        warnings.warn(f"The path failed to converge at alpha = {', '.join(failed)}.", ConvergenceWarning, stacklevel=2)
    coefs, intercepts = problem.to_raw(points)
    if len(inputs.classes) == 2:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    return RegularizationPath(grid, coefs, intercepts, inputs.classes)
