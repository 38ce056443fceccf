"""Fits that stop where the user's budget ends, and say how far that is from the optimum."""

from dataclasses import replace
from functools import partial

from oddsmith.estimation.blame import explain_separation
from oddsmith.estimation.maximum import Separation, climb, covariance_at, null_log_likelihood
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.penalised import choose_penalty, raw_parameters, table_net
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns, Request
from oddsmith.estimation.textbook import spend_budget
from oddsmith.estimation.wording import aliasing_notes, separation_error
from oddsmith.records import Note
from oddsmith.solvers import EXACT, Budget, GradientAscent, minimise

_ARRIVED = 1e-7  # in log-likelihood: under a thousandth of a standard error in any coefficient


def fit_on_budget(problem: Problem, columns: Columns, request: Request) -> Optimum:
    likelihood, notes = problem.likelihood, list(aliasing_notes(problem, columns))
    l2, tuning, separated = 0.0, None, False
    if request.is_penalised:
        net_for = partial(table_net, problem, columns, request)
        _, l2, tuning = choose_penalty(problem, net_for, request)
        likelihood = replace(likelihood, ridge=l2 * net_for().l2)
        lowest = minimise(likelihood, None, Budget(relative=1e-14)).loss
    elif isinstance(result := climb(likelihood), Separation):
        cause, separated, lowest = explain_separation(problem, result, columns).cause, True, result.far.loss
        if request.method == "mle":
            raise separation_error(cause, problem, firth_possible=False)
        notes.append(Note("separation", f"{cause} These weights would keep growing with more steps."))
    else:
        lowest = result.loss

    trace = request.new_trace()
    solution = spend_budget(problem, request.solver, likelihood.ridge, request.seed, trace)
    point = likelihood.at(solution.parameters)
    shortfall, deterministic = max(point.loss - lowest, 0), isinstance(request.solver, GradientAscent)
    arrived = deterministic and not separated and shortfall <= _ARRIVED
    if not arrived:
        name, unit = ("Gradient ascent", "steps") if deterministic else ("Stochastic ascent", "epochs")
        message = (
            f"{name} stopped after {solution.iterations:,} {unit}, with the {'penalised ' * bool(l2)}log-likelihood "
            f"{shortfall:.3g} short of the highest possible. "
            "The weights are approximate, so they have no standard errors."
        )
        notes.append(Note("approximate", message))
    return Optimum(
        problem=problem,
        method="penalized" if l2 else "mle",
        parameters=solution.parameters,
        raw=raw_parameters(problem, solution.parameters),
        solver_covariance=covariance_at(likelihood.at(solution.parameters, EXACT)) if arrived and not l2 else None,
        log_likelihood=point.log_likelihood,
        null_log_likelihood=null_log_likelihood(problem.likelihood),
        iterations=solution.iterations,
        converged=arrived,
        notes=tuple(notes),
        l2=l2,
        tuning=tuning,
        trace=trace,
    )
