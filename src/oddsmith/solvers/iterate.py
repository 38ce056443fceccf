"""One penalty's progress in a proximal Newton solve: it aims at a target, then receives the loss there."""

from dataclasses import dataclass, field

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget, correct_wild_gap, is_long, is_rounding
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.line_search import ROUNDING
from oddsmith.solvers.objective import Point
from oddsmith.solvers.quadratics import Quadratic

_LEAST_RATIO = 0.2  # the first steps clear what is easy, so their pace promises too much
_INNER_SHARE = 0.3  # of the tolerance; the gaps do not show what the inner solve leaves


@dataclass(slots=True)
class Iterate:
    net: ElasticNet
    target: Floats
    """The next point to try and, once converged, the answer."""
    point: Point | None = None
    """The lowest so far. Its loss includes the penalty, and its gradient does not."""
    fallen: float = 0.0
    converged: bool = False
    gaps: list[float] = field(default_factory=list)
    _bend: float = 0.0
    """step.T @ Hessian @ step for the step to the target, as the model has it."""
    _stiffness: float = 1.0
    """The bend that the last step met, over the model's."""
    _ending: bool = False
    """Whether the step to the target is the last."""

    @property
    def loss(self) -> float:
        assert self.point is not None
        return self.point.loss

    def receive(self, loss: float, gradient: Floats) -> bool:
        """Move to the target if it is lower, and otherwise shorten the step. Say whether it needs a new aim."""
        penalty = self.net.change(np.zeros_like(self.target), self.target)
        trial = Point(self.target, loss + penalty, gradient, penalty)
        if self.point is not None:
            step = self.target - self.point.parameters
            bend = float((gradient - self.point.gradient) @ step)
            fall = self.point.loss - trial.loss
            if abs(fall) <= ROUNDING * abs(self.point.loss):
                fall = (
                    -float(self.point.gradient @ step) - bend / 2 - self.net.change(self.point.parameters, self.target)
                )
            if not fall >= 0 and (self._ending or is_rounding(self.gaps[-1], self.point)):
                self.target, self.converged = self.point.parameters, True
                return False
            if not fall >= 0:
                excess = trial.loss / self.point.loss
                share = 0.5 if excess < 1.5 else min(0.1, excess**-0.5) or 1e-6
                self.target, self._bend = self.point.parameters + share * step, share**2 * self._bend
                return False
            self.fallen += fall
            correct_wild_gap(self.gaps, fall, self.point)
            # The shared Hessian is another point's, or a sample's: scale it to what this step met.
            self._stiffness = min(max(bend / self._bend, 0.3), 3) if self._bend > 0 else 1
        self.point, self.converged = trial, self._ending
        return not self.converged

    def aim(self, model: Quadratic, budget: Budget, fresh: bool, pace: float, damped: bool) -> bool:
        """Choose the next target, and say if the model puts it near enough. A damped one promises less than is left.

        `pace` is the share of its gain that a first step is expected to leave.
        """
        point, stiffness = self.point, 1 if fresh else self._stiffness
        assert point is not None
        if budget.watch:
            budget.watch(point)
        softened = self.net.scaled(1 / stiffness, 1 / stiffness)
        enough = _INNER_SHARE * budget.tolerance(point.loss) / stiffness
        self.target, self._bend = model.minimise(point.parameters, point.gradient / stiffness, softened, enough)
        step = self.target - point.parameters
        linear = float(point.gradient @ step) + self.net.change(point.parameters, self.target)
        self.gaps.append(max(-linear - stiffness * self._bend / 2, 0))
        first = len(self.gaps) == 1 and self.gaps[0] * pace <= budget.tolerance(point.loss)
        reached = first or budget.reached(self.gaps, point, step, _LEAST_RATIO)
        # A long step is not taken on trust.
        self._ending, self.converged = reached and not damped, reached and not damped and not is_long(step)
        return reached

    @property
    def is_slow(self) -> bool:
        return len(self.gaps) > 1 and self.gaps[-1] > 0.1 * self.gaps[-2]
