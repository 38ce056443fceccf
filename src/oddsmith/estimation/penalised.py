"""Ridge, lasso and elastic-net fits, one at a time or along a path."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddsmith.estimation.problem import Problem
from oddsmith.records import Floats
from oddsmith.solvers import Budget, Likelihood, Solution, minimise
from oddsmith.solvers.choice import on_subsample
from oddsmith.solvers.lasso import lasso_path
from oddsmith.solvers.quadratics import Net
from oddsmith.solvers.ridge import ridge_path


def unit_net(problem: Problem, units: Floats | float = 1.0, factors: Floats | float = 1.0) -> Net:
    """The penalties for l1 = l2 = 1 on raw coefficients times `units`, in the solver's parameters."""
    family, likelihood = problem.family, problem.likelihood
    per_parameter = units / problem.basis.scale
    l1, l2 = np.zeros((2, likelihood.size))
    family.split(l1)[0][:, int(problem.intercept) :] = factors * per_parameter
    family.split(l2)[0][:, int(problem.intercept) :] = factors * per_parameter**2
    return Net(l1, l2, family.predictors if family.symmetric else 1)


def free_columns(likelihood: Likelihood, net: Net) -> Likelihood:
    """The problem on the columns that bear no penalty."""
    return likelihood.on_columns(np.flatnonzero(likelihood.family.split(net.l1)[0][0] == 0))


def largest_l1(likelihood: Likelihood, net: Net) -> tuple[float, Floats]:
    """The least l1 at which every penalised coefficient is zero, and the optimum there."""
    start, penalised = likelihood.null(), net.l1 > 0
    plain = (
        likelihood.size - penalised.sum()
        == likelihood.intercept * likelihood.family.predictors + likelihood.family.extras
    )
    if not plain or likelihood.engine.pilot.offset is not None:
        start[~penalised] = minimise(free_columns(likelihood, net), None, Budget(relative=1e-16)).parameters
    gradient = likelihood.at(start).gradient
    # The margin keeps rounding from letting a column in at that very point.
    return float((abs(gradient[penalised]) / net.l1[penalised]).max(initial=0)) * (1 + 1e-10), start


def _lasso_guess(likelihood: Likelihood, net: Net) -> Floats | None:
    if (found := on_subsample(likelihood)) is None:
        return None
    pilot, budget = found
    steadied = replace(net, l2=net.l2 + (0 if pilot.ridge is None else pilot.ridge))
    guess = next(penalised_path(replace(pilot, ridge=None), steadied, np.ones((1, 2)), None, budget))
    return guess.parameters if guess.converged else None


def penalised_path(
    likelihood: Likelihood, net: Net, strengths: Floats, start: Floats | None, budget: Budget
) -> Iterator[Solution]:
    """The optimum for each row (l1, l2) of `strengths`, from strong to weak, each started from the last."""
    with_l1 = int(np.flatnonzero(strengths[:, 0]).max(initial=-1)) + 1
    if with_l1:
        if start is None and with_l1 == 1:
            start = _lasso_guess(likelihood, net.scaled(*strengths[0]))
        first = likelihood.null() if start is None else start
        for solution in lasso_path(likelihood, net, strengths[:with_l1], first, budget):
            start = solution.parameters
            yield solution
    yield from ridge_path(likelihood, net.l2, strengths[with_l1:, 1], start, budget)


def raw_parameters(problem: Problem, parameters: Floats) -> Floats:
    """In the data's units; and where the classes are treated alike, with intercepts that add up to zero."""
    raw = problem.basis.to_raw(parameters)
    if problem.family.symmetric and problem.intercept:
        intercepts = problem.family.split(raw)[0][..., 0]
        intercepts -= intercepts.mean(axis=-1, keepdims=True)
    return raw
