"""The same problem solved again with some coefficients held: the step behind profiles and likelihood-ratio tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.estimation.maximum import no_convergence
from oddsmith.estimation.optimum import Optimum
from oddsmith.parallel import parallel_map, solving
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.solvers import EXACT, Budget, Constrained, Solution, lbfgs, newton
from oddsmith.solvers.choice import whole_hessian
from oddsmith.solvers.objective import Inverse

ACCURATE = 1e-10  # in log-likelihood
_MOST_HALVINGS = 14
_LEEWAY = 3.0  # in log-likelihood, by which a start may be worse than foreseen


class _ValleyEndsError(Exception):
    """Ever shorter steps cannot follow the objective's valley any further."""


@dataclass(frozen=True)
class _Covariance:
    matrix: Floats

    def solve(self, vector: Floats) -> Floats:
        return vector @ self.matrix


@dataclass(frozen=True)
class Held:
    """The best fit with the held parameters at `values`."""

    values: Floats
    parameters: Floats
    rise: float
    """How far the objective lies above its minimum: half the likelihood-ratio statistic."""
    slopes: Floats
    """The derivative of `rise` by each value."""
    inverse: Inverse


class Refits:
    """Refits of an unpenalised optimum. Under Firth the penalty keeps every column."""

    def __init__(self, optimum: Optimum) -> None:
        assert optimum.solver_covariance is not None
        self.optimum = optimum
        self._firth = optimum.method == "firth"
        self._objective = optimum.problem.objective(firth=self._firth)
        peak = self._objective.at(optimum.parameters)
        self._lowest, self._inverse = peak.loss, peak.inverse or _Covariance(optimum.solver_covariance)
        self._hessian = whole_hessian(optimum.problem.likelihood)

    @cached_property
    def _null(self) -> tuple[Floats, Inverse]:
        """The model with no columns, and the inverse Hessian there."""
        null = self.optimum.problem.likelihood.null()
        return null, self._objective.at(null, EXACT).inverse or self._inverse

    def peak(self, rows: Floats) -> Held:
        values = rows @ self.optimum.raw
        return Held(values, self.optimum.parameters, 0.0, np.zeros(len(values)), self._inverse)

    def hold(self, rows: Floats, values: Floats, near: Held | None = None, accuracy: float = ACCURATE) -> Held:
        """Refit with `rows @ raw parameters` at these values, starting from a refit with the same rows."""
        near = near or self.peak(rows)
        try:
            return self._follow(rows, values, near, accuracy, 0)
        except _ValleyEndsError:
            held = self._leap(rows, replace(near, values=values, rise=np.inf))
        if held.rise == np.inf:
            raise no_convergence()
        return held

    def _follow(self, rows: Floats, values: Floats, near: Held, accuracy: float, depth: int) -> Held:
        objective = Constrained(self._objective, rows @ self.optimum.problem.raw_rows)
        solution = self._descend(objective, values, near, Budget(relative=1e-16, absolute=accuracy, steps=150))
        if solution is not None and solution.converged:
            return self._held(objective, values, solution, near)
        if depth == _MOST_HALVINGS:
            raise _ValleyEndsError
        halfway = self._follow(rows, (values + near.values) / 2, near, 1e-3, depth + 1)
        return self._follow(rows, values, halfway, accuracy, depth + 1)

    def _descend(self, objective: Constrained, values: Floats, near: Held, budget: Budget) -> Solution | None:
        """None where the values lie too far from `near` for Firth's objective to stay in its valley."""
        move, tangents = values - near.values, objective.tangents(near.inverse)
        start = near.parameters + (values - objective.rows @ near.parameters) @ tangents
        if not self._firth:
            if self._hessian == EXACT:
                return newton(objective, start, EXACT, budget)
            return lbfgs(objective, start, self._hessian, budget, objective.project(near.inverse))
        bowl = move @ np.linalg.solve(near.inverse.solve(objective.rows) @ objective.rows.T, move) / 2
        tolerable = self._lowest + near.rise + 2 * max(float(near.slopes @ move + bowl), 0) + _LEEWAY
        point = objective.at(start)
        if point.loss > tolerable and near.values.any():
            # Along a separating direction the valley runs straight away from the origin.
            share = max(float(values @ near.values / (near.values @ near.values)), 0)
            point = objective.at(
                share * near.parameters + (values - share * objective.rows @ near.parameters) @ tangents
            )
        return lbfgs(objective, point, EXACT, budget) if point.loss <= tolerable else None

    def _held(self, objective: Constrained, values: Floats, solution: Solution, near: Held) -> Held:
        inverse = objective.unprojected(solution.last.inverse) if solution.last.inverse else near.inverse
        slopes = objective.tangents(inverse) @ solution.last.gradient
        # Firth's valleys are narrow, so the next refit starts from a point that was evaluated.
        parameters = solution.last.parameters if self._firth else solution.parameters
        return Held(values, parameters, max(solution.loss - self._lowest, 0), slopes, inverse)

    def deepest(self, rows: Floats, held: Held) -> Held:
        """This refit, or a better one in another valley of Firth's objective, reached by a leap from afar."""
        unbounded = len(self.optimum.unbounded)
        # Valleys multiply where the separation frees many coefficients together, not where it is a few rare levels.
        widespread = unbounded == len(self.optimum.raw) or unbounded > len(self.optimum.separated) + 1
        return self._leap(rows, held) if self._firth and widespread else held

    def _leap(self, rows: Floats, held: Held) -> Held:
        objective = Constrained(self._objective, rows @ self.optimum.problem.raw_rows)
        best, steps = held, 60 if held.rise < np.inf else 300
        for start, inverse in ((self.optimum.parameters, self._inverse), self._null):
            tangents = objective.tangents(inverse)
            for accuracy in (1e-3, 1e-12):
                start = start + (held.values - objective.rows @ start) @ tangents
                solution = lbfgs(objective, start, EXACT, Budget(absolute=accuracy, steps=steps))
                start = solution.last.parameters
                if not (solution.converged and solution.last.loss - self._lowest < best.rise - 1e-3):
                    break
            else:
                best = self._held(objective, held.values, solution, held)
        return best

    def rise_at_zero(self, rows: Floats) -> float:
        """Half the likelihood-ratio statistic."""
        return self.deepest(rows, self.hold(rows, np.zeros(len(rows)), accuracy=1e-12)).rise

    def each[T, R](self, description: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run many refits, with progress, and side by side where that pays."""
        likelihood = self.optimum.problem.likelihood
        worthwhile = likelihood.engine.in_memory and likelihood.engine.rows * likelihood.size**2 > 1_000_000
        with task(description, len(items)) as advance, solving():

            def run(item: T) -> R:
                result = function(item)
                advance()
                return result

            return parallel_map(run, items) if worthwhile and len(items) > 3 else [run(item) for item in items]
