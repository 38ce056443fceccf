"""Ridge, lasso and elastic-net fits: scaling, penalty factors and the choice of the penalty."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.engines import Engine
from oddsmith.errors import OddsmithError
from oddsmith.estimation.blame import explain_separation
from oddsmith.estimation.maximum import Separation, climb, no_convergence, null_log_likelihood
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.problem import Problem, pose
from oddsmith.estimation.request import Columns, Request
from oddsmith.estimation.wording import aliasing_notes
from oddsmith.families import Family, Multinomial
from oddsmith.records import Floats, Integers
from oddsmith.solvers import Budget
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.path import penalised_path
lazy from oddsmith.estimation.textbook import solve_by_name
lazy from oddsmith.estimation.tuning import Tuning, tune

_FULL_ACCURACY = 1e-18  # of the objective: about 1e-9 in standardised coefficients


def _aliased_among_free(source: Engine, family: Family, intercept: bool, columns: Columns, free: Integers) -> Integers:
    """Terms without a penalty get none of its protection, so they are checked as an unpenalised fit would be."""
    problem = pose(source.columns(free), family, intercept)
    if isinstance(result := climb(problem.likelihood), Separation):
        cause = explain_separation(problem, result, columns.select(free)).cause
        raise OddsmithError(f"{cause} Give that term a penalty factor above 0, or leave it out.")
    return free[problem.aliased]


def pose_penalised(source: Engine, family: Family, intercept: bool, columns: Columns, request: Request) -> Problem:
    kept = np.arange(len(columns.names))
    if request.penalty_factors is not None and len(free := np.flatnonzero(request.penalty_factors == 0)):
        kept = np.delete(kept, _aliased_among_free(source, family, intercept, columns, free))
    if isinstance(family, Multinomial):
        family = Multinomial(family.classes, symmetric=True)
    return replace(pose(source.columns(kept), family, intercept, drop_aliased=False), source=source, kept=kept)


def unit_net(problem: Problem, units: Floats | float = 1.0, factors: Floats | float = 1.0) -> ElasticNet:
    """The penalties for l1 = l2 = 1 on raw coefficients times `units`, in the solver's parameters."""
    family, likelihood = problem.family, problem.likelihood
    per_parameter = units / problem.basis.scale
    l1, l2 = np.zeros((2, likelihood.size))
    family.split(l1)[0][:, int(problem.intercept) :] = factors * per_parameter
    family.split(l2)[0][:, int(problem.intercept) :] = factors * per_parameter**2
    return ElasticNet(l1, l2, family.predictors if family.symmetric else 1)


def table_net(problem: Problem, columns: Columns, request: Request, weights: Floats | None = None) -> ElasticNet:
    """The unit penalties that the request describes, with any scaling learned under these weights."""
    units: Floats | float = 1.0
    if request.standardize:
        deviations = problem.means_and_deviations(weights)[1]
        units = np.where(np.asarray(columns.indicator, bool)[problem.kept] | (deviations == 0), 1, deviations)
    return unit_net(problem, units, 1.0 if request.penalty_factors is None else request.penalty_factors[problem.kept])


def raw_parameters(problem: Problem, parameters: Floats) -> Floats:
    """In the data's units; and where the classes are treated alike, with intercepts that add up to zero."""
    raw = problem.basis.to_raw(parameters)
    if problem.family.symmetric and problem.intercept:
        intercepts = problem.family.split(raw)[0][..., 0]
        intercepts -= intercepts.mean(axis=-1, keepdims=True)
    return raw


def choose_penalty(
    problem: Problem, net_for: Callable[[Floats], ElasticNet], request: Request
) -> tuple[float, float, Tuning | None]:
    l1, l2 = (None if value == "cv" else float(value) for value in (request.l1, request.l2))
    if l1 is not None and l2 is not None:
        return l1, l2, None
    block = problem.likelihood.engine.pilot
    groups = block.clusters if block.strata is None else block.strata
    if groups is None and request.whole_rows:
        groups = np.arange(len(block))
    tuning = tune(problem.likelihood, net_for, l1, l2, request.seed, groups)
    best_l1, best_l2 = tuning.strengths[tuning.best].tolist()
    return best_l1, best_l2, tuning


def fit_penalised(problem: Problem, columns: Columns, request: Request) -> Optimum:
    likelihood, net_for = problem.likelihood, partial(table_net, problem, columns, request)
    l1, l2, tuning = choose_penalty(problem, net_for, request)
    net, trace = net_for(), request.new_trace()
    if request.named_solver and not l1:
        solution = solve_by_name(problem, request.named_solver, l2 * net.l2, trace)
    else:
        start, budget = problem.warm_start(request.start), Budget(relative=_FULL_ACCURACY, watch=trace)
        solution = next(penalised_path(likelihood, net, np.array([[l1, l2]]), start, budget))
    if not solution.converged:
        raise no_convergence()
    return Optimum(
        problem=problem,
        method="penalized",
        parameters=solution.parameters,
        raw=raw_parameters(problem, solution.parameters),
        log_likelihood=likelihood.at(solution.parameters).log_likelihood,
        null_log_likelihood=null_log_likelihood(likelihood),
        iterations=solution.iterations,
        notes=aliasing_notes(problem, columns),
        l1=l1,
        l2=l2,
        tuning=tuning,
        trace=trace,
    )
