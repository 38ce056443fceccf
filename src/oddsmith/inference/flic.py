"""Firth's estimate with its intercept corrected (FLIC; Puhr and others, 2017)."""

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.maximum import no_convergence
from oddsmith.estimation.optimum import Optimum
from oddsmith.parallel import solving
from oddsmith.solvers import EXACT, Budget, Constrained, newton


def intercept_shift(optimum: Optimum) -> tuple[float, float]:
    """What maximum likelihood adds to the intercept with the slopes held, and the log-likelihood there."""
    problem = optimum.problem
    if not problem.intercept:
        raise OddsmithError('flic corrects the intercept, and the model has none. Leave out flic, or "- 1".')
    # The solver's first column is the constant, so holding the others holds every raw slope.
    objective = Constrained(problem.likelihood, np.eye(len(optimum.parameters))[1:])
    with solving():
        solution = newton(objective, optimum.parameters, EXACT, Budget(relative=1e-18, absolute=1e-16))
    if not solution.converged:
        raise no_convergence()
    return float(solution.parameters[0] - optimum.parameters[0]), -solution.loss
