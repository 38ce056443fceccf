"""Maximum likelihood, and Firth's estimate where that has no answer or is asked for."""

from dataclasses import replace

from oddsmith.estimation.blame import explain_separation
from oddsmith.estimation.maximum import (
    Separation,
    climb,
    climb_firth,
    covariance_at,
    no_convergence,
    null_log_likelihood,
)
from oddsmith.estimation.optimum import Method, Optimum
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns, Request
from oddsmith.estimation.separation import proves_finite
from oddsmith.estimation.wording import aliasing_notes, separation_error
from oddsmith.records import Floats, Note
from oddsmith.solvers import Budget, Solution, Trace, minimise
lazy from oddsmith.estimation.textbook import solve_by_name

_SMALL = 1e7  # rows x parameters²


def _optimum(problem: Problem, columns: Columns, method: Method, solution: Solution, trace: Trace | None) -> Optimum:
    return Optimum(
        problem=problem,
        method=method,
        parameters=solution.parameters,
        raw=problem.basis.to_raw(solution.parameters),
        solver_covariance=covariance_at(solution.last),
        log_likelihood=solution.last.log_likelihood,
        null_log_likelihood=null_log_likelihood(problem.likelihood),
        iterations=solution.iterations,
        notes=aliasing_notes(problem, columns),
        trace=trace,
    )


def _firth_start(problem: Problem, separation: Separation | None, start: Floats | None) -> Floats:
    """A small table climbs from no effects at all. A large one saves passes by starting near the finite part."""
    likelihood = problem.likelihood
    null = likelihood.null()
    if likelihood.engine.rows * likelihood.size**2 <= _SMALL:
        return null
    if separation is None:
        near = minimise(likelihood, start, Budget(absolute=1e-3, steps=12))
        # With many rows, Firth's penalty shrinks the coefficients by about their number over the rows'.
        shrinkage = min(0.6 * likelihood.size / near.loss, 0.1)
        return near.parameters * (1 - shrinkage) if near.converged else null
    far = separation.far.parameters
    return far - (separation.axes @ (far - null)) @ separation.axes


def fit_unpenalised(problem: Problem, columns: Columns, request: Request) -> Optimum:
    likelihood, start = problem.likelihood, problem.warm_start(request.start)
    firth, trace = None, request.new_trace()
    if request.method == "firth":
        firth = climb_firth(likelihood, _firth_start(problem, None, start), trace)
        assert firth.last.inverse is not None
        # From Firth's estimate, one small Newton step usually proves that the data are not separated.
        if proves_finite(likelihood, firth.last, firth.last.inverse.solve(firth.last.gradient + firth.last.bias)):
            return _optimum(problem, columns, "firth", firth, trace)
        result = climb(likelihood, firth.parameters)
    else:
        result = climb(likelihood, start, trace)

    if not isinstance(result, Separation):
        if firth is not None:
            return _optimum(problem, columns, "firth", firth, trace)
        if request.named_solver:
            trace = request.new_trace()
            named = solve_by_name(problem, request.named_solver, None, trace)
            # The exact information, which the standard errors need, comes with a last Newton step.
            if isinstance(result := climb(likelihood, named.parameters), Separation):
                raise no_convergence()
            result = replace(result, iterations=named.iterations)
        return _optimum(problem, columns, "mle", result, trace)

    cause, separated, unbounded = explain_separation(problem, result, columns)
    firth_possible = not problem.family.absorbs_intercept
    if request.method == "mle" or not firth_possible:
        raise separation_error(cause, problem, firth_possible=firth_possible)
    if firth is None:
        trace = request.new_trace()
        firth = climb_firth(likelihood, _firth_start(problem, result, start), trace)
    optimum = _optimum(problem, columns, "firth", firth, trace)
    note = Note("separation", f"{cause} Firth's bias-reduced estimate, which is always finite, is given instead.")
    return replace(optimum, notes=(*optimum.notes, note), separated=separated, unbounded=unbounded)
