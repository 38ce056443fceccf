"""The drop-in for scikit-learn's LogisticRegression."""

from typing import Any, Self

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.arrays import ArrayProblem
from oddsmith.estimators.shared import Shared, is_given
from oddsmith.records import Floats


class LogisticRegression(Shared):
    """Minimises the summed log loss + alpha·(l1_ratio·Σ|b| + (1 - l1_ratio)·Σb²/2), with a free intercept.

    It has the parameters and attributes of scikit-learn's class. `C` is 1/alpha. `solver` is accepted and has no
    effect, a `tol` under the default tightens the fit, and only a `max_iter` under 100 limits it. X may be dense,
    sparse, or a data frame whose categorical columns get a coefficient for each level; `categories_` lists those.
    """

    def _alpha(self) -> float:
        if not is_given(self.C):
            return float(self.alpha)
        if self.alpha != 1.0:
            raise OddsmithError("You must set either 'alpha' or its inverse 'C', but not both.")
        return 1 / float(self.C)

    def _start(self, problem: ArrayProblem) -> Floats | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None if self.max_iter else np.zeros(problem.likelihood.size)
        coefficients = self._coefficients()
        likelihood = problem.likelihood
        if coefficients.shape != (likelihood.family.predictors, likelihood.width - likelihood.intercept):
            return None
        return problem.from_raw(coefficients, self.intercept_)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit to X, which is neither copied nor changed, and the labels y."""
        self._refuse(params)
        inputs = self._read(X, y, sample_weight)
        alpha = self._alpha()
        with inputs.solving(self):
            problem = ArrayProblem(inputs.block, len(inputs.classes), self.fit_intercept)
            solution = problem.solve(alpha, self.l1_ratio, self._effort(), self._start(problem))
            self._warn_of(problem, solution, alpha)
        self._keep(*problem.to_raw(solution.parameters), inputs)
        self.n_iter_ = np.array([min(solution.iterations, self.max_iter)], np.int32)
        return self
