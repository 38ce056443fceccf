"""Proximal Newton steps for several nearby penalties at once, which share each pass and one Hessian."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from oddsmith.parallel import parallel_map
from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget, is_long, is_rounding, note_fall
from oddsmith.solvers.choice import whole_hessian
from oddsmith.solvers.columns import OnColumns, suits_columns
from oddsmith.solvers.hessians import EXACT
from oddsmith.solvers.line_search import ROUNDING
from oddsmith.solvers.objective import Likelihood, Point
from oddsmith.solvers.quadratics import Net, OnGram, Quadratic

_LEAST_RATIO = 0.2  # the first steps clear what is easy, so their pace promises too much
_INNER_SHARE = 0.3  # of the tolerance; the gaps do not show what the inner solve leaves
_FIRST_DAMPING = 1e-3  # of the null model's Hessian, scaled down as the loss has been
_LEAST_DAMPING = 1e-7


@dataclass(slots=True)
class Descent:
    """One penalty's way to its optimum."""

    net: Net
    target: Floats
    """The next point to try and, once converged, the answer."""
    point: Point | None = None
    fallen: float = 0.0
    converged: bool = False
    gaps: list[float] = field(default_factory=list)
    _bend: float = 0.0
    _stiffness: float = 1.0
    _ending: bool = False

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
            note_fall(self.gaps, fall, self.point)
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


class ProximalNewton:
    """Solves on one set of columns. Its Hessian lasts from one call to the next, until steps get slow."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._columns = OnColumns(likelihood) if suits_columns(likelihood, likelihood.width) else None
        self._hessian = whole_hessian(likelihood)
        self._model: Quadratic | None = None
        self._measured_loss = np.inf
        self._last: Point | None = None
        self._pace = 1.0
        self._damping = 0.0

    def solve(self, descents: list[Descent], budget: Budget) -> None:
        """Take every descent to its optimum, or as far as the budget of steps allows."""
        if isinstance(self._model, OnGram) and (last := self._last):
            # The last call's model foresees these optima without a pass.
            for descent in descents:
                enough = budget.tolerance(last.loss)
                descent.target = self._model.minimise(last.parameters, last.gradient, descent.net, enough)[0]
        self._iterate(descents, budget)
        self._last = descents[-1].point
        paces = [d.gaps[1] / d.gaps[0] for d in descents if len(d.gaps) > 1 and d.gaps[0] > 0]
        self._pace = min(max(3 * max(paces), 0.1), 1) if paces else self._pace

    def _iterate(self, descents: list[Descent], budget: Budget) -> None:
        pending, age = descents, 0
        for _ in range(budget.steps):
            measure = self._model is None or self._measured_loss == np.inf
            stack = np.array([descent.target for descent in pending])
            losses, gradients, *sums = self._likelihood.sweep(
                stack, self._hessian if measure and not self._columns else None
            )
            moved = [descent for descent, *at in zip(pending, losses, gradients, strict=True) if descent.receive(*at)]
            if all(descent.converged for descent in pending):
                return
            if len(moved) < sum(not descent.converged for descent in pending):
                if self._retry(pending):
                    continue
                if any(descent.gaps[-1] > 1e-8 * descent.loss for descent in pending):
                    self._damping = 4 * self._damping or _FIRST_DAMPING
                if not moved:
                    self._measured_loss = np.inf
                    continue
            middle = len(pending) // 2
            fresh = (measure or self._columns is not None) and any(descent is pending[middle] for descent in moved)
            if fresh:
                self._measured_loss = losses[middle]
                self._model, age = self._renewed(stack[middle], sums, budget), 0
            assert self._model is not None
            damped = self._damping > 0
            aim = partial(Descent.aim, model=self._model, budget=budget, fresh=fresh, pace=self._pace, damped=damped)
            near = all(parallel_map(aim, moved))
            self._damping = 0 if self._damping < _LEAST_DAMPING else self._damping / (300 if near else 4)
            # Curvature follows the fitted probabilities, and so does the loss.
            left_behind = abs(losses[middle] - self._measured_loss) > 0.03 * losses[middle]
            pending, age = [descent for descent in pending if not descent.converged], age + 1
            far = any(descent.gaps[-1] > 0.01 * descent.loss for descent in pending)
            slow = age > 1 + self._hessian.passes / 3 and any(descent.is_slow for descent in pending)
            if slow and not far:
                self._hessian = self._hessian.finer()
            if left_behind or far or slow or damped or self._hessian == EXACT:
                self._measured_loss = np.inf
            if not pending:
                return

    def _retry(self, pending: list[Descent]) -> bool:
        """A sample that misses a rare column makes steps overshoot. Go back, and measure on every row."""
        if self._columns or self._hessian == self._hessian.unsampled():
            return False
        self._hessian, self._measured_loss = self._hessian.unsampled(), np.inf
        for descent in pending:
            assert descent.point is not None
            descent.target = descent.point.parameters
        return True

    @cached_property
    def _null_information(self) -> Floats:
        """Where a rare column's rows are all but certain, the Hessian is flat and steps run wild. This one is not."""
        loss, _, information = self._likelihood.sweep(self._likelihood.null()[None], self._hessian)
        return np.asarray(information / float(loss[0]))

    def _renewed(self, parameters: Floats, sums: list[Floats], budget: Budget) -> Quadratic:
        damping = float(self._damping * self._measured_loss)
        if self._columns is None:
            hessian = sums[0] + damping * self._null_information if damping else sums[0]
            return OnGram(hessian, thorough=budget.relative < 1e-6)
        self._columns.centre_on(parameters, damping)
        return self._columns
