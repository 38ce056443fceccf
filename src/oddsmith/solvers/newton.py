"""Newton's method."""

from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget, correct_wild_gap, is_rounding
from oddsmith.solvers.line_search import first_stretch, last_step, line_search
from oddsmith.solvers.objective import Hessian, Objective
from oddsmith.solvers.solution import Solution


def newton(objective: Objective, start: Floats, hessian: Hessian, budget: Budget) -> Solution:
    """Minimise with a fresh Hessian at every step, shortening each step until the loss falls."""
    point = objective.at(start, hessian)
    gaps: list[float] = []
    while point.inverse is not None and len(gaps) < budget.steps:
        if budget.watch:
            budget.watch(point)
        step = -point.inverse.solve(point.gradient)
        gaps.append(-float(point.gradient @ step) / 2)
        if budget.reached(gaps, point, step):
            return Solution(last_step(objective, point, step), len(gaps), True, point)
        if len(gaps) == 1:
            step *= first_stretch(gaps[0], point)
        elif gaps[-1] > 0.3 * gaps[-2] and gaps[-1] < 0.02 * abs(point.loss):
            hessian = hessian.finer()
        if (lower := line_search(objective, point, step, hessian)) is None:
            return Solution(point.parameters, len(gaps), is_rounding(gaps[-1], point), point)
        correct_wild_gap(gaps, point.loss - lower.loss, point)
        point = lower
    return Solution(point.parameters, len(gaps), False, point)
