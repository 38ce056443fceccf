"""What a solver hands back."""

import time
from dataclasses import dataclass, field

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.objective import Point


@dataclass(frozen=True, slots=True)
class Solution:
    parameters: Floats
    iterations: int
    converged: bool
    last: Point
    """The last point evaluated. The solution may lie one small step beyond it."""
    information: Floats | None = None
    """The latest that L-BFGS measured, which may be rough and some steps old."""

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
