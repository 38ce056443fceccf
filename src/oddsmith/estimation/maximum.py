"""The peak of the likelihood to full accuracy, or the proof that it has none; and the peak of Firth's."""

from dataclasses import dataclass

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.separation import proves_finite, separating_axes
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats
from oddsmith.solvers import EXACT, Budget, Firth, Likelihood, Point, Solution, lbfgs, minimise
from oddsmith.solvers.line_search import line_search
from oddsmith.solvers.objective import Watcher

_NEAR = 1e-11  # in rows' weights; any nearer, and the information of a separated direction drowns in rounding
_SETTLED = 2e-8  # a last step's length in standard errors of a single row
_LEFT = 1e-9  # the error that Firth's last step may leave, in the same units
_MOST_STEPS = 200


@dataclass(frozen=True)
class Separation:
    axes: Floats
    """Orthonormal rows that span the directions in which the likelihood has no peak."""
    far: Solution
    """A point at which the likelihood is as high as it can get, within rounding."""


def no_convergence() -> OddsmithError:
    return OddsmithError(
        "The fit did not converge. Look for extreme values or nearly identical columns, "
        'or add a penalty such as l2="cv".'
    )


def mean_weight(likelihood: Likelihood) -> float:
    return likelihood.engine.total_weight / likelihood.engine.rows


def climb(likelihood: Likelihood, start: Floats | None = None, watch: Watcher | None = None) -> Solution | Separation:
    """The maximum-likelihood estimate, whose last point has the exact information; or why there is none."""
    weight = mean_weight(likelihood)
    settled = _SETTLED**2 * likelihood.engine.total_weight / 10
    rough = minimise(
        likelihood, start, Budget(absolute=max(_NEAR * weight, settled / 2), steps=_MOST_STEPS, watch=watch)
    )
    point = rough.last
    step: Floats = rough.parameters - point.parameters
    exact = point.information is not None and point.information.dtype == np.float64
    if not (exact and rough.converged and -float(point.gradient @ step) <= settled):
        point = likelihood.at(rough.parameters, EXACT)
    finite, before = False, np.inf
    for count in range(_MOST_STEPS):
        if point.inverse is None:
            break
        if watch and point is not rough.last:
            watch(point)
        step = -point.inverse.solve(point.gradient)
        decrement = -float(point.gradient @ step)
        solution = Solution(point.parameters + step, rough.iterations + count + 1, True, point)
        finite = finite or proves_finite(likelihood, point, step)
        if finite:
            stalled = decrement < _NEAR * weight and decrement > before / 4
            tiny = abs(step).max(initial=0) <= 1e-6 * abs(point.parameters).max(initial=1)
            if stalled or (decrement <= settled and tiny):
                return solution
        elif count % 4 == 0 and (axes := separating_axes(likelihood, point)) is not None:
            return Separation(axes, Solution(point.parameters, solution.iterations, False, point))
        if (lower := line_search(likelihood, point, step, EXACT)) is None:
            if finite and decrement < _NEAR * weight:
                return solution
            break
        point, before = lower, decrement
    raise no_convergence()


def climb_firth(likelihood: Likelihood, start: Floats, watch: Watcher | None = None) -> Solution:
    """Firth's estimate. The objective is not concave far from its peak, so start from a moderate point."""
    budget = Budget(absolute=_LEFT**2 * likelihood.engine.total_weight / 10, steps=2000, watch=watch)
    solution = lbfgs(Firth(likelihood), start, EXACT, budget)
    if not solution.converged or not np.isfinite(solution.last.loss):
        raise no_convergence()
    return solution


def covariance_at(point: Point) -> Floats:
    """The inverse of the information, in the solver's parameters."""
    assert isinstance(point.inverse, Cholesky)
    return point.inverse.inverse()


def null_log_likelihood(likelihood: Likelihood) -> float:
    """That of the model with no columns."""
    engine, family = likelihood.engine, likelihood.family
    if engine.pilot.offset is None and (likelihood.intercept or family.extras):
        totals = engine.class_totals[engine.class_totals > 0]
        return float(totals @ np.log(totals / totals.sum()))
    empty = likelihood.on_columns(np.arange(int(likelihood.intercept)))
    return -minimise(empty, None, Budget(relative=1e-14)).loss
