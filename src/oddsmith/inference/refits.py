"""The same problem solved again with some coefficients held: the step behind profiles and likelihood-ratio tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.estimation.maximum import no_convergence
from oddsmith.estimation.optimum import Optimum
from oddsmith.parallel import parallel_map, serial_blas
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.solvers import EXACT, Budget, Constrained, lbfgs, newton
from oddsmith.solvers.choice import whole_hessian
from oddsmith.solvers.objective import Inverse

ACCURATE = 1e-10  # in log-likelihood
_MOST_HALVINGS = 12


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
        self._inverse = _Covariance(optimum.solver_covariance)
        self._lowest = self._objective.at(optimum.parameters).loss
        self._hessian = whole_hessian(optimum.problem.likelihood)

    def peak(self, rows: Floats) -> Held:
        values = rows @ self.optimum.raw
        return Held(values, self.optimum.parameters, 0.0, np.zeros(len(values)), self._inverse)

    def hold(
        self,
        rows: Floats,
        values: Floats,
        near: Held | None = None,
        accuracy: float = ACCURATE,
        depth: int = 0,
    ) -> Held:
        """Refit with `rows @ raw parameters` at these values, starting from a refit with the same rows."""
        near = near or self.peak(rows)
        objective = Constrained(self._objective, rows @ self.optimum.problem.raw_rows)
        start = near.parameters + (values - near.values) @ objective.tangents(near.inverse)
        budget = Budget(relative=1e-16, absolute=accuracy, steps=150)
        if self._hessian == EXACT and not self._firth:
            solution = newton(objective, start, EXACT, budget)
        else:
            solution = lbfgs(objective, start, self._hessian, budget, objective.project(near.inverse))
        if solution.converged and np.isfinite(solution.loss):
            inverse = objective.unprojected(solution.last.inverse) if solution.last.inverse else near.inverse
            slopes = objective.tangents(inverse) @ solution.last.gradient
            return Held(values, solution.parameters, max(solution.loss - self._lowest, 0), slopes, inverse)
        if depth == _MOST_HALVINGS:
            raise no_convergence()
        halfway = self.hold(rows, (values + near.values) / 2, near, 1e-3, depth + 1)
        return self.hold(rows, values, halfway, accuracy, depth + 1)

    def rise_at_zero(self, rows: Floats) -> float:
        """Half the likelihood-ratio statistic. Firth's objective can have several valleys, so it is tried twice."""
        peak, zeros = self.peak(rows), np.zeros(len(rows))
        rise = self.hold(rows, zeros, peak, 1e-12).rise
        if self._firth and self.optimum.unbounded:
            null = self.optimum.problem.likelihood.null()
            start = replace(peak, values=rows @ self.optimum.problem.basis.to_raw(null), parameters=null)
            rise = min(rise, self.hold(rows, zeros, start, 1e-12).rise)
        return rise

    def each[T, R](self, description: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run many refits, with progress, and side by side where that pays."""
        likelihood = self.optimum.problem.likelihood
        worthwhile = likelihood.engine.in_memory and likelihood.engine.rows * likelihood.size > 100_000
        with task(description, len(items)) as advance, serial_blas(), np.errstate(all="ignore"):

            def run(item: T) -> R:
                result = function(item)
                advance()
                return result

            return parallel_map(run, items) if worthwhile and len(items) > 3 else [run(item) for item in items]
