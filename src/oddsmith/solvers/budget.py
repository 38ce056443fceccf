"""When to stop.

A step's *gap* is the fall in the loss that it promises: half the Newton decrement, which has no units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from oddsmith.records import Floats
from oddsmith.solvers.objective import Point, Watcher

_RECENT = 3  # steps
_CRAWLING = 0.3  # a gap over the one before it, as are the next two
_SLOWEST = 0.9
_TAIL = 0.37  # in an exponential tail each Newton step leaves 1/e of the gap


def _rest_of_series(gap: float, ratio: float) -> float:
    """Twice the sum of the gaps that follow this one, if they shrink by this ratio."""
    ratio = min(ratio, _SLOWEST)
    return gap * 2 * ratio / (1 - ratio)


def is_rounding(gap: float, point: Point) -> bool:
    """Whether a solver that stalls this close to the minimum has met the limit of the arithmetic."""
    return gap <= 1e-13 * abs(point.loss) + point.noise**2


def correct_wild_gap(gaps: list[float], fall: float, start: Point) -> bool:
    """Whether the last gap far exceeded the fall. If so replace it, since the next would seem a great advance."""
    if wild := gaps[-1] > 10 * abs(fall) + 1e-9 * abs(start.loss) + start.noise:
        gaps[-1] = abs(fall)
    return wild


def is_long(step: Floats) -> bool:
    """Whether a coefficient moves so far that the quadratic model may not hold, however little it promises."""
    return bool(max(step.max(initial=0), -step.min(initial=0)) > 0.3)


@dataclass(frozen=True, slots=True)
class Budget:
    """Stop once the objective is within `relative` times itself, plus `absolute`, of its minimum."""

    relative: float = 0.0
    absolute: float = 0.0
    steps: int = 1000
    watch: Watcher | None = None

    def tolerance(self, loss: float) -> float:
        return self.relative * abs(loss) + self.absolute

    def reached(self, gaps: Sequence[float], point: Point, step: Floats, least_ratio: float = 0.0) -> bool:
        """Whether the coming step ends near enough, given the gap of each step so far.

        Gaps shrink about geometrically, so what the coming step leaves is the rest of that series, with a margin.
        """
        recent = gaps[-_RECENT:]
        if len(gaps) > 2 * _RECENT and min(recent) >= min(gaps[:-_RECENT]) and is_rounding(max(recent), point):
            return True
        if not gaps[-1]:
            return True
        ratios = [(gaps[-1] / earlier) ** (1 / age) if earlier else 1 for age, earlier in enumerate(recent[-2::-1], 1)]
        ratio = max(ratios[0], least_ratio, _TAIL if is_long(step) else 0) if ratios else _SLOWEST
        left = _rest_of_series(gaps[-1], ratio)
        if len(gaps) > 8 and any(later > _CRAWLING * earlier for earlier, later in pairwise(gaps[-5:])):
            # Slow falls are uneven, and each promises less than is left. Go by the last two together.
            left = max(left, 1.5 * sum(recent[-2:]))
        elif ratio > 0.005 and len(ratios) > 1:
            left = max(left, _rest_of_series(gaps[-1], ratios[1]))
        return left <= self.tolerance(point.loss)
