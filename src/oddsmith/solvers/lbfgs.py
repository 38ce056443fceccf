"""Limited-memory BFGS, started from a cheap Hessian."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget, correct_wild_gap, is_rounding
from oddsmith.solvers.line_search import first_stretch, last_step, line_search
from oddsmith.solvers.objective import Hessian, Inverse, Objective, Point
from oddsmith.solvers.solution import Solution

type _Pair = tuple[Floats, Floats, float]
"""A step, the change in the gradient over it, and their product."""

_MEMORY = 20  # pairs
_LEAST_SCALE = 0.2  # one direction that the inverse misjudged must not shrink all the others
_LEAST_RATIO = 1e-3  # of successive gaps; a rough Hessian does better only by luck


def _direction(gradient: Floats, pairs: Sequence[_Pair], inverse: Inverse, *, stale: bool) -> Floats:
    """The two-loop recursion. A stale inverse is first scaled to fit the last step."""
    vector, shares = gradient.copy(), []
    for step, change, product in reversed(pairs):
        shares.append(step @ vector / product)
        vector -= shares[-1] * change
    if stale and pairs:
        _, change, product = pairs[-1]
        vector, solved_change = inverse.solve(np.array([vector, change]))
        vector *= max(product / (change @ solved_change), _LEAST_SCALE)
    else:
        vector = inverse.solve(vector)
    for (step, change, product), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - change @ vector / product) * step
    return -vector


def lbfgs(
    objective: Objective, start: Floats | Point, hessian: Hessian, budget: Budget, inverse: Inverse | None = None
) -> Solution:
    """Minimise with exact gradients and a Hessian that is measured seldom, or at first given as `inverse`.

    It is measured again once the point has left it behind, and more finely once slow steps have cost as much.
    """
    point = start if isinstance(start, Point) else objective.at(start, None if inverse else hessian)
    pairs: deque[_Pair] = deque(maxlen=_MEMORY)
    gaps: list[float] = []
    measured_loss, information, age = point.loss, point.information, 0
    while (inverse := point.inverse or inverse) is not None and len(gaps) < budget.steps:
        if budget.watch:
            budget.watch(point)
        step = _direction(point.gradient, pairs, inverse, stale=point.inverse is None)
        gap = -float(point.gradient @ step) / 2
        gaps.append(abs(gap))
        reached = budget.reached(gaps, point, step, 0 if hessian.exact else _LEAST_RATIO)
        # After many steps on one measurement, a direction that it makes too stiff could hide what is left.
        doubted = reached and information is not None and age > 10 + hessian.passes / 2
        if reached and not doubted:
            return Solution(last_step(objective, point, step), len(gaps), True, point, information)

        if len(gaps) == 1:
            step *= first_stretch(gap, point)
        fallen = measured_loss - point.loss
        left_behind = fallen > hessian.tolerated_fall * abs(point.loss) and (gap < 0.1 * fallen or age > hessian.passes)
        slow = doubted or (age > 2 + hessian.finer().passes and gaps[-1] > 0.1**2 * gaps[-3])
        if slow or left_behind:
            hessian = hessian.finer() if slow else hessian.later()
        lower = line_search(objective, point, step, hessian if left_behind or slow else None) if gap > 0 else None
        if lower is None:
            if not pairs:
                return Solution(point.parameters, len(gaps), is_rounding(gaps[-1], point), point)
            pairs.clear()
            continue
        if correct_wild_gap(gaps, point.loss - lower.loss, point) and (whole := hessian.unsampled()) != hessian:
            # A sample that misses a rare column makes steps overshoot.
            hessian, slow = whole, True
            lower = objective.at(lower.parameters, hessian)
        step, change = lower.parameters - point.parameters, lower.gradient - point.gradient
        point, age = lower, age + 1
        if point.inverse is not None:
            measured_loss, information, age = point.loss, point.information, 0
        if left_behind or slow:
            pairs.clear()
        elif (product := float(step @ change)) > 0:
            pairs.append((step, change, product))
    return Solution(point.parameters, len(gaps), False, point)
