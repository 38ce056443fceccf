"""Profile-likelihood bounds and tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Covariance, Profile
from oddsmith.estimation.maximum import no_convergence
from oddsmith.estimation.optimum import Optimum
from oddsmith.inference.joint_profiles import joint_profiles, suits
from oddsmith.inference.miniature import Miniature, miniature
from oddsmith.inference.refits import ACCURATE, Held, Refits
from oddsmith.inference.wald import critical_value

_CLOSE = 2e-5  # in the signed root; the Newton step that follows squares it
_ROUGH = 1e-3  # accuracy of a refit that only shows the way
_GUIDED = 5e-4  # a miss that confirms a miniature's answer
_CURVED = 0.15  # a miss that shows the profile to be far from a parabola


class _Profile:
    """One parameter's profile, and the refits made along it. A miniature's answers need only be checked."""

    def __init__(self, refits: Refits, position: int, error: float, small: Miniature | None = None) -> None:
        self._refits, self._row, self._error = refits, np.eye(1, len(refits.optimum.raw), position), error
        self._made = [refits.peak(self._row)]
        self.estimate = float(self._made[0].values[0])
        self._may_branch = False
        self._guide: tuple[Miniature, _Profile] | None = (
            None if small is None else (small, _Profile(Refits(small.optimum), 0, error))
        )

    def _guided(self, search: Callable[[_Profile], float]) -> Held | None:
        """The refit at the point where this search ends in the miniature, if the two roughly agree there."""
        if self._guide is None:
            return None
        small, profile = self._guide
        try:
            search(profile)
            found, peak = profile._made[-1], self._made[0]
            parameters = peak.parameters + (found.parameters - small.optimum.parameters) @ small.axes
            start = replace(found, parameters=parameters, inverse=peak.inverse)
            self._made.append(self._refits.hold(self._row, found.values, start, 1e-4 * min(found.rise, 1) + 1e-14))
        except OddsmithError:
            return None
        agrees = abs(math.sqrt(2 * self._made[-1].rise) - math.sqrt(2 * found.rise)) < _CURVED
        return self._made[-1] if agrees else None

    def rise(self, value: float) -> float:
        return (self._guided(lambda profile: profile.rise(value)) or self.checked(self.at(value, 1e-14))).rise

    def at(self, value: float, accuracy: float) -> Held:
        """Start from the nearest refit. Firth's objective can have several valleys: then keep the best of several."""
        starts = sorted(self._made, key=lambda held: abs(held.values[0] - value))[:1]
        if self._may_branch:
            inward = [
                held for held in self._made if min(self.estimate, value) <= held.values[0] <= max(self.estimate, value)
            ]
            last = max(inward, key=lambda held: abs(held.values[0] - self.estimate))
            starts = list({id(held): held for held in (starts[0], last)}.values())
        found = [self._refits.hold(self._row, np.array([value]), start, accuracy) for start in starts]
        self._made.append(min(found, key=lambda held: held.rise))
        return self._made[-1]

    def checked(self, held: Held) -> Held:
        """This refit, unless another valley holds a better one, which then replaces those at and beyond its value."""
        best = self._refits.deepest(self._row, held) if self._may_branch else held
        if best is not held:
            value = held.values[0]
            self._made = [
                made
                for made in self._made
                if (value - made.values[0]) * (value - self.estimate) > 0 or made is self._made[0]
            ]
            self._made.append(best)
        return best

    def bound(self, root: float) -> float:
        """The value at which the likelihood ratio's signed root is `root`.

        The root is nearly linear in the value, so Newton's method suits it. A bracket guards each step,
        since a bound can lie fifteen standard errors out.
        """
        side, goal = math.copysign(self._error, root), abs(root)
        inside, outside, distance, accuracy = 0.0, math.inf, goal, _ROUGH
        if guided := self._guided(lambda profile: profile.bound(root)):
            distance = float(guided.values[0] - self.estimate) / side
        for count in range(200):
            held = guided if guided and not count else self.at(self.estimate + side * distance, accuracy)
            reached, slope = math.sqrt(2 * held.rise), float(held.slopes[0]) * side
            miss = goal - reached
            self._may_branch |= self._refits.optimum.method == "firth" and abs(miss) > _CURVED
            proposal = distance + miss * reached / slope if slope > 0 else math.nan
            if (accuracy == ACCURATE and abs(miss) < _CLOSE) or (held is guided and abs(miss) < _GUIDED):
                if held is guided or self.checked(held) is held:
                    return self.estimate + side * (proposal if slope > 0 else distance)
                outside = math.inf
                continue
            if accuracy == ACCURATE or abs(miss) > 0.05:
                inside, outside = (distance, outside) if miss > 0 else (inside, distance)
            if outside - inside < 1e-3 * abs(miss) * inside:
                # The bracket closes on a jump, so its outer refit lay in a poorer valley.
                inside, outside = (inside, math.inf) if miss > 0 else (0.9 * inside, outside)
            if not inside < proposal < min(outside, 2 * distance):
                proposal = min((inside + outside) / 2, 2 * distance)
            distance, accuracy = proposal, ACCURATE if abs(miss) < 0.3 else _ROUGH
        raise no_convergence()


def _or_unknown(search: Callable[[float], float], goal: float) -> float:
    """A search that fails, where the information is singular within rounding, costs only its own figure."""
    try:
        return search(goal)
    except OddsmithError:
        return math.nan


def profile_likelihood(
    optimum: Optimum, positions: Sequence[int], level: float, errors: Covariance | None = None, shift: float = 0.0
) -> Profile:
    """Bounds and signed roots for these raw parameters.

    Robust `errors` widen them by their design effect and their t distribution. `shift` moves the intercept's.
    """
    stretch, freedom = (math.sqrt(errors.design_effect), errors.degrees_of_freedom) if errors else (1.0, None)
    root, chosen, covariance = critical_value(level, freedom) * stretch, list(positions), optimum.covariance
    assert covariance is not None
    estimates, deviations = optimum.raw[chosen], np.sqrt(covariance.diagonal()[chosen])
    shifts = np.where(np.equal(chosen, 0), shift, 0.0)
    found = np.full((len(chosen), 3), np.nan)
    if suits(optimum):
        found = joint_profiles(optimum, chosen, root, -shifts)
        if optimum.method == "firth":
            # Far from a parabola there may be a better valley, which only the bracketing search looks for.
            reached = abs(found[:, :2] - estimates[:, None]) / deviations[:, None]
            found[(abs(reached - root) > _CURVED).any(axis=1)] = np.nan
    if left := np.flatnonzero(np.isnan(found).any(axis=1)).tolist():
        refits = Refits(optimum)

        def bracketed(index: int) -> tuple[float, float, float]:
            profile = _Profile(refits, chosen[index], deviations[index], miniature(optimum, chosen[index]))
            low, high = (_or_unknown(profile.bound, side * root) for side in (-1, 1))
            return low, high, _or_unknown(profile.rise, -shifts[index])

        found[left] = refits.each("Profiling the likelihood", bracketed, left)
    low, high, rises = found.T
    statistic = np.copysign(np.sqrt(2 * rises), estimates + shifts) / stretch
    return Profile(level=level, positions=tuple(chosen), low=low + shifts, high=high + shifts, statistic=statistic)
