"""Proximal Newton steps for several nearby penalties at once, which share each pass and one Hessian."""

from functools import cached_property, partial

import numpy as np

from oddsmith.parallel import parallel_map
from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.choice import whole_hessian
from oddsmith.solvers.columns import OnColumns, suits_columns
from oddsmith.solvers.hessians import EXACT
from oddsmith.solvers.iterate import Iterate
from oddsmith.solvers.objective import Likelihood, Point
from oddsmith.solvers.quadratics import OnGram, Quadratic

_FIRST_DAMPING = 1e-3  # of the null model's Hessian, scaled down as the loss has been
_LEAST_DAMPING = 1e-7


class ProximalNewton:
    """Solves on one set of columns. Its Hessian lasts from one call to the next, until steps get slow."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood = likelihood
        self._columns = OnColumns(likelihood) if suits_columns(likelihood, likelihood.width) else None
        self._hessian = whole_hessian(likelihood)
        self._model: Quadratic | None = None
        self._measured_loss = np.inf  # where the model was made; infinite once it is out of date
        self._last: Point | None = None
        self._pace = 1.0
        self._damping = 0.0

    def solve(self, iterates: list[Iterate], budget: Budget) -> None:
        """Take every iterate to its optimum, or as far as the budget of steps allows."""
        if isinstance(self._model, OnGram) and (last := self._last):
            # The last call's model foresees these optima without a pass.
            for iterate in iterates:
                enough = budget.tolerance(last.loss)
                iterate.target = self._model.minimise(last.parameters, last.gradient, iterate.net, enough)[0]
        self._take_steps(iterates, budget)
        self._last = iterates[-1].point
        paces = [each.gaps[1] / each.gaps[0] for each in iterates if len(each.gaps) > 1 and each.gaps[0] > 0]
        self._pace = min(max(3 * max(paces), 0.1), 1) if paces else self._pace

    def _take_steps(self, iterates: list[Iterate], budget: Budget) -> None:
        pending, age = iterates, 0
        for _ in range(budget.steps):
            measure = self._model is None or self._measured_loss == np.inf
            stack = np.array([iterate.target for iterate in pending])
            losses, gradients, *sums = self._likelihood.sweep(
                stack, self._hessian if measure and not self._columns else None
            )
            moved = [iterate for iterate, *at in zip(pending, losses, gradients, strict=True) if iterate.receive(*at)]
            if all(iterate.converged for iterate in pending):
                return
            if len(moved) < sum(not iterate.converged for iterate in pending):
                if self._retry_unsampled(pending):
                    continue
                if any(iterate.gaps[-1] > 1e-8 * iterate.loss for iterate in pending):
                    self._damping = 4 * self._damping or _FIRST_DAMPING
                if not moved:
                    self._measured_loss = np.inf
                    continue
            middle = len(pending) // 2
            fresh = (measure or self._columns is not None) and any(iterate is pending[middle] for iterate in moved)
            if fresh:
                self._measured_loss = losses[middle]
                self._model, age = self._renewed(stack[middle], sums, budget), 0
            assert self._model is not None
            damped = self._damping > 0
            aim = partial(Iterate.aim, model=self._model, budget=budget, fresh=fresh, pace=self._pace, damped=damped)
            near = all(parallel_map(aim, moved))
            self._damping = 0 if self._damping < _LEAST_DAMPING else self._damping / (300 if near else 4)
            # Curvature follows the fitted probabilities, and so does the loss.
            left_behind = abs(losses[middle] - self._measured_loss) > 0.03 * losses[middle]
            pending, age = [iterate for iterate in pending if not iterate.converged], age + 1
            far = any(iterate.gaps[-1] > 0.01 * iterate.loss for iterate in pending)
            slow = age > 1 + self._hessian.passes / 3 and any(iterate.is_slow for iterate in pending)
            if slow and not far:
                self._hessian = self._hessian.finer()
            if left_behind or far or slow or damped or self._hessian == EXACT:
                self._measured_loss = np.inf
            if not pending:
                return

    def _retry_unsampled(self, pending: list[Iterate]) -> bool:
        """A sample that misses a rare column makes steps overshoot. Go back, and measure on every row."""
        if self._columns or self._hessian == self._hessian.unsampled():
            return False
        self._hessian, self._measured_loss = self._hessian.unsampled(), np.inf
        for iterate in pending:
            assert iterate.point is not None
            iterate.target = iterate.point.parameters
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
