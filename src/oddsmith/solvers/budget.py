"""When to stop, and what a solver hands back."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.objective import Point, Watcher

_TRUSTED_STEPS = 3


def is_rounding(gap: float, point: Point) -> bool:
    """Whether a solver that stalls this close to the minimum has met the limit of the arithmetic."""
    return gap <= 1e-13 * abs(point.loss) + point.noise**2


@dataclass(frozen=True, slots=True)
class Budget:
    """Stop once the objective is within `relative` times itself, plus `absolute`, of its minimum."""

    relative: float = 0.0
    absolute: float = 0.0
    steps: int = 1000
    watch: Watcher | None = None

    def tolerance(self, loss: float) -> float:
        return self.relative * abs(loss) + self.absolute

    def reached(self, gaps: Sequence[float], point: Point, least_ratio: float = 0.0) -> bool:
        """Whether the coming step ends near enough, given the fall that each step so far promised.

        Those are halved Newton decrements, which have no units. They shrink about geometrically,
        so what the coming step leaves is the rest of that series, here taken with a margin.
        """
        recent = gaps[-_TRUSTED_STEPS:]
        ratio = 0.9 if len(recent) < 2 or recent[-2] <= 0 else recent[-1] / recent[-2]
        if len(recent) == _TRUSTED_STEPS and ratio > 0.02 and recent[0] > 0:
            ratio = max(ratio, (recent[-1] / recent[0]) ** 0.5)
        if len(gaps) > 8 and min(recent) >= min(gaps[:-_TRUSTED_STEPS]) and is_rounding(max(recent), point):
            return True
        ratio = min(max(ratio, least_ratio), 0.9)
        return recent[-1] * 2 * ratio / (1 - ratio) <= self.tolerance(point.loss)


@dataclass(frozen=True, slots=True)
class Solution:
    parameters: Floats
    iterations: int
    converged: bool
    last: Point
    """The last point evaluated. The solution may lie one small step beyond it."""

    @property
    def loss(self) -> float:
        return self.last.loss + float(self.last.gradient @ (self.parameters - self.last.parameters)) / 2


@dataclass(slots=True)
class Trace:
    """A solver's way, a point for each step. The gradient is in the units that the solver works in."""

    log_likelihood: list[float] = field(default_factory=list)
    gradient_norm: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    _began: float = field(default_factory=time.perf_counter, repr=False, compare=False)

    def __call__(self, point: Point) -> None:
        self.log_likelihood.append(point.log_likelihood)
        self.gradient_norm.append(float(np.linalg.norm(point.gradient)))
        self.seconds.append(time.perf_counter() - self._began)
