"""Gradient ascent on the log-likelihood: with the user's step, or with one that adapts."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.line_search import ROUNDING, line_search
from oddsmith.solvers.objective import Objective, Watcher
from oddsmith.solvers.solution import Solution

_MOST_SETBACKS = 25


def require_setting(owner: object, name: str, *, least: float = 0, whole: bool = False, strict: bool = False) -> None:
    value = getattr(owner, name)
    typed = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (typed and np.isfinite(value) and (value > least if strict else value >= least)):
        kind = f"a {'whole ' * whole}number {'above' if strict else 'of at least'} {least:g}"
        raise OddsmithError(f"{type(owner).__name__}'s {name} must be {kind}, not {value!r}.")


def starting_weights(start: float | Sequence[float], size: int) -> Floats:
    try:
        weights = np.array(np.broadcast_to(np.asarray(start, float).ravel(), size))
    except TypeError, ValueError:
        weights = np.array([np.nan])
    if not np.isfinite(weights).all():
        raise OddsmithError(f"start must be one number, or {size}: one for each coefficient, the intercept first.")
    return weights


@dataclass(frozen=True, kw_only=True)
class GradientAscent:
    """w += step · gradient of the summed log-likelihood, in the data's own units.

    It stops after `steps` steps, once the gradient's norm is under `stop_gradient`,
    or once a step changes the log-likelihood by under `stop_change`.
    """

    step: float = 1e-4
    start: float | Sequence[float] = 0.0
    steps: int = 100_000
    stop_gradient: float = 1e-6
    stop_change: float = 0.0

    def __post_init__(self) -> None:
        require_setting(self, "step", strict=True)
        require_setting(self, "steps", whole=True)
        require_setting(self, "stop_gradient")
        require_setting(self, "stop_change")


def fixed_steps(objective: Objective, size: int, settings: GradientAscent, watch: Watcher | None) -> Solution:
    point = objective.at(starting_weights(settings.start, size))
    change, setbacks, last_setback, count = np.inf, 0, -np.inf, 0
    while True:
        if watch:
            watch(point)
        stopped = np.linalg.norm(point.gradient) < settings.stop_gradient or abs(change) < settings.stop_change
        ended = stopped or count == settings.steps
        if not np.isfinite(point.loss) or setbacks > _MOST_SETBACKS or (ended and count - last_setback < 2):
            raise OddsmithError(
                f"Gradient ascent diverges with a step of {settings.step:g}: the log-likelihood falls instead of "
                f'rising. Try a smaller step, such as {settings.step / 10:g}, or let solver="gradient" pick one.'
            )
        if ended:
            return Solution(point.parameters, count, bool(stopped), point)
        before, point = point, objective.at(point.parameters - settings.step * point.gradient)
        change, count = point.loss - before.loss, count + 1
        if change > ROUNDING * abs(before.loss):
            setbacks, last_setback = setbacks + 1, count


def adaptive_steps(objective: Objective, start: Floats, total_weight: float, budget: Budget) -> Solution:
    """Each step's length comes from the curvature that the last one met, shortened until the loss falls.

    The two lengths of Barzilai and Borwein (1988) take turns.
    """
    point = objective.at(start)
    longest = length = 4 / (total_weight * len(start))
    for count in range(budget.steps):
        if budget.watch:
            budget.watch(point)
        # The longest length so far stands in for the inverse of the least curvature.
        if longest * float(point.gradient @ point.gradient) <= budget.tolerance(point.loss):
            return Solution(point.parameters, count, True, point)
        if (lower := line_search(objective, point, -length * point.gradient, None)) is None:
            return Solution(point.parameters, count, False, point)
        step, change = lower.parameters - point.parameters, lower.gradient - point.gradient
        if (product := float(step @ change)) > 0:
            length = float(step @ step) / product if count % 2 else product / float(change @ change)
            longest = max(longest, length)
        point = lower
    return Solution(point.parameters, budget.steps, False, point)
