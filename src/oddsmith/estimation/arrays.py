"""Fits with scikit-learn's objective: raw units, all classes alike, and a penalty alpha shared out by l1_ratio."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.errors import OddsmithError
from oddsmith.estimation.choice import MOST_COEFFICIENTS
from oddsmith.estimation.maximum import Separation, climb, mean_weight
from oddsmith.estimation.penalised import raw_parameters, unit_net
from oddsmith.estimation.problem import pose
from oddsmith.estimation.separation import step_is_small
from oddsmith.families import Binary, Block, Multinomial
from oddsmith.matrices import Sparse
from oddsmith.records import Floats
from oddsmith.solvers import Budget, Likelihood, Solution
from oddsmith.solvers.choice import choose_hessian
from oddsmith.solvers.hessians import PerClass
from oddsmith.solvers.path import largest_l1, penalised_path

DEFAULT_TOL = 1e-4
_TINY = 10_000  # rows x parameters, where full accuracy costs microseconds
_MANY_COEFFICIENTS = 10_000


@dataclass(frozen=True)
class Effort:
    tol: float = DEFAULT_TOL
    steps: int = 1000
    path: bool = False
    """Whether the fit is one of many on a path, where neighbouring penalties differ by far more than the gap."""


class ArrayProblem:
    """Rows posed once, to be solved under any number of penalties."""

    def __init__(self, block: Block, classes: int, intercept: bool) -> None:
        family = Binary() if classes == 2 else Multinomial(classes, symmetric=True)
        self._problem = pose(InMemory(block), family, intercept, drop_aliased=False)
        self.likelihood = self._problem.likelihood
        self._net = unit_net(self._problem)

    @property
    def is_wide_and_sparse(self) -> bool:
        return isinstance(self._problem.source.pilot.X, Sparse) and self.likelihood.size > _MANY_COEFFICIENTS

    def _last_digits_are_dear(self) -> bool:
        """As they are with many sparse columns, or with too many classes for a whole Hessian."""
        likelihood = self.likelihood
        if self.is_wide_and_sparse:
            return True
        return likelihood.family.symmetric and isinstance(choose_hessian(likelihood, Budget()), PerClass)

    def _budget(self, effort: Effort, *, penalised: bool) -> Budget:
        """The relative gap to the optimum. A `tol` under the default tightens it, with its square."""
        likelihood = self.likelihood
        if likelihood.engine.rows * likelihood.size <= _TINY:
            gap = 1e-18
        elif effort.path:
            gap = 6e-6
        elif self._last_digits_are_dear():
            gap = 1e-6
        else:
            gap = 1e-8
        gap = max(gap * min(effort.tol / DEFAULT_TOL, 1) ** 2, 1e-20)
        # Separated data have no optimum, only a loss that fades away.
        return Budget(gap, 0 if penalised else 1e-12 * mean_weight(likelihood), effort.steps)

    def solve(self, alpha: float, l1_ratio: float, effort: Effort, start: Floats | None) -> Solution:
        return next(self.path(np.array([alpha]), l1_ratio, effort, start))[1]

    def path(
        self,
        alphas: Floats,
        l1_ratio: float,
        effort: Effort,
        start: Floats | None = None,
        likelihood: Likelihood | None = None,
    ) -> Iterator[tuple[int, Solution]]:
        """Each alpha's place and optimum, from strong to weak. `likelihood` may be this one's for a fold."""
        order = np.argsort(-alphas, kind="stable")
        strengths = alphas[order, None] * [l1_ratio, 1 - l1_ratio]
        budget = self._budget(effort, penalised=bool(alphas.all()))
        solutions = penalised_path(likelihood or self.likelihood, self._net, strengths, start, budget)
        return zip(order.tolist(), solutions, strict=True)

    def alpha_grid(self, count: int, l1_ratio: float) -> Floats:
        """From the least alpha that leaves no coefficient, down 1,000-fold, or 100-fold where rows are few."""
        strongest = (largest_l1(self.likelihood, self._net)[0] or 1) / max(l1_ratio, 1e-3)
        depth = 1e-3 if self.likelihood.engine.rows > self.likelihood.width else 1e-2
        return strongest * np.geomspace(1, depth if l1_ratio else depth * 1e-3, count)

    def to_raw(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Coefficients, a row per predictor, and intercepts, for one vector of parameters or a stack."""
        raw = self._problem.family.split(raw_parameters(self._problem, parameters))[0]
        if self._problem.intercept:
            return raw[..., 1:], raw[..., 0]
        return raw, np.zeros(raw.shape[:-1])

    def from_raw(self, coefficients: Floats, intercepts: Floats) -> Floats:
        raw = np.column_stack([intercepts, coefficients]) if self._problem.intercept else coefficients
        return self._problem.basis.from_raw(raw.astype(float).ravel())

    def is_separated(self, solution: Solution) -> bool:
        """For an unpenalised solution. A small last step rules it out; otherwise it is decided exactly if it can be."""
        step = solution.parameters - solution.last.parameters
        if solution.converged and step.any() and step_is_small(self.likelihood, step):
            return False
        problem = self._problem
        if self.likelihood.size > MOST_COEFFICIENTS // 5:
            return solution.converged
        family = Multinomial(problem.family.classes) if problem.family.symmetric else problem.family
        try:
            return isinstance(climb(pose(problem.source, family, problem.intercept).likelihood), Separation)
        except OddsmithError:
            return False
