"""Any elastic net along a path: by the lasso's solver while l1 is above zero, and then by the ridge's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.choice import minimise, on_subsample
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.lasso import lasso_path
from oddsmith.solvers.objective import Likelihood
from oddsmith.solvers.ridge import ridge_path
from oddsmith.solvers.solution import Solution


def largest_l1(likelihood: Likelihood, net: ElasticNet) -> tuple[float, Floats]:
    """The least l1 at which every penalised coefficient is zero, and the optimum there."""
    family, start, penalised = likelihood.family, likelihood.null(), net.l1 > 0
    some_column_is_free = np.count_nonzero(~penalised) != likelihood.intercept * family.predictors + family.extras
    if some_column_is_free or likelihood.engine.pilot.offset is not None:
        free = likelihood.on_columns(np.flatnonzero(family.split(net.l1)[0][0] == 0))
        start[~penalised] = minimise(free, None, Budget(relative=1e-16)).parameters
    gradient = likelihood.at(start).gradient
    # The margin keeps rounding from letting a column in at that very point.
    return float((abs(gradient[penalised]) / net.l1[penalised]).max(initial=0)) * (1 + 1e-10), start


def _lasso_guess(likelihood: Likelihood, net: ElasticNet) -> Floats | None:
    """The optimum on a subsample, where there are rows enough for that to pay."""
    if (found := on_subsample(likelihood)) is None:
        return None
    smaller, budget = found
    steadied = replace(net, l2=net.l2 + (0 if smaller.ridge is None else smaller.ridge))
    guess = next(penalised_path(replace(smaller, ridge=None), steadied, np.ones((1, 2)), None, budget))
    return guess.parameters if guess.converged else None


def penalised_path(
    likelihood: Likelihood, net: ElasticNet, strengths: Floats, start: Floats | None, budget: Budget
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
