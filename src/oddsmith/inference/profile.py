"""Profile-likelihood bounds and tests."""

import math
from collections.abc import Sequence

import numpy as np

from oddsmith.estimate import Profile
from oddsmith.estimation.maximum import no_convergence
from oddsmith.estimation.optimum import Optimum
from oddsmith.inference.refits import ACCURATE, Refits
from oddsmith.inference.wald import critical_value

_CLOSE = 2e-5  # in the signed root; the Newton step that follows squares it


def _bound(refits: Refits, position: int, error: float, root: float) -> float:
    """The value at which the likelihood ratio's signed root is `root`.

    The root is nearly linear in the value, so Newton's method suits it. A bracket guards each step,
    since a bound can lie fifteen standard errors out.
    """
    held = refits.peak([position])
    estimate, side, goal = float(held.values[0]), math.copysign(error, root), abs(root)
    inside, outside, distance, accuracy = 0.0, math.inf, goal, 1e-3
    for _ in range(200):
        held = refits.hold([position], np.array([estimate + side * distance]), held, accuracy)
        reached, slope = math.sqrt(2 * held.rise), float(held.slopes[0]) * side
        miss = goal - reached
        proposal = distance + miss * reached / slope if slope > 0 else math.nan
        if accuracy == ACCURATE and (abs(miss) < _CLOSE or outside - inside < 1e-10):
            return estimate + side * (proposal if abs(miss) < _CLOSE and slope > 0 else distance)
        if accuracy == ACCURATE or abs(miss) > 0.05:
            inside, outside = (distance, outside) if miss > 0 else (inside, distance)
        if not inside < proposal < min(outside, 2 * distance):
            proposal = min((inside + outside) / 2, 2 * distance)
        distance, accuracy = proposal, ACCURATE if abs(miss) < 0.3 else 1e-3
    raise no_convergence()


def profile_likelihood(optimum: Optimum, positions: Sequence[int], level: float, stretch: float = 1.0) -> Profile:
    """Bounds and signed roots for these raw parameters. `stretch` is the root of a design effect to widen them by."""
    refits, root = Refits(optimum), critical_value(level) * stretch
    covariance = optimum.covariance
    assert covariance is not None

    def profile_one(position: int) -> tuple[float, float, float]:
        error = math.sqrt(covariance[position, position])
        at_zero = refits.hold([position], np.zeros(1), accuracy=1e-14)
        statistic = math.copysign(math.sqrt(2 * at_zero.rise), optimum.raw[position]) / stretch
        return _bound(refits, position, error, -root), _bound(refits, position, error, root), statistic

    low, high, statistic = np.array(refits.each("Profiling the likelihood", profile_one, positions)).reshape(-1, 3).T
    return Profile(level=level, positions=tuple(positions), low=low, high=high, statistic=statistic)
