"""Solvers chosen by the user, each in the coordinates that it is taught in."""

from dataclasses import replace

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.problem import Problem, pose
from oddsmith.records import Floats
from oddsmith.solvers import Budget, GradientAscent, Likelihood, Solution, StochasticAscent, Trace
from oddsmith.solvers.choice import minimise_by
from oddsmith.solvers.gradient import fixed_steps
from oddsmith.solvers.stochastic import stochastic_ascent


def _reposed(problem: Problem, ridge: Floats | None, *, standardised: bool) -> tuple[Problem, Likelihood]:
    """The problem on columns in their own units, or of mean 0 and deviation 1; and its likelihood with the ridge."""
    centre, scale = np.zeros(len(problem.kept)), np.ones(len(problem.kept))
    if standardised:
        means, deviations = problem.means_and_deviations()
        # Columns that are held as codes stay 0 or 1.
        movable = problem.source.pilot.X.movable()[problem.kept] & (deviations > 0)
        centre, scale = np.where(movable, means, 0), np.where(movable, deviations, 1)
    other = pose(
        problem.source.columns(problem.kept),
        problem.family,
        problem.intercept,
        drop_aliased=False,
        units=(centre, scale),
    )
    if ridge is not None:
        ridge = ridge.copy()
        problem.family.split(ridge)[0][:, int(problem.intercept) :] *= (problem.basis.scale / other.basis.scale) ** 2
    return other, replace(other.likelihood, ridge=ridge)


def _brought_back(solution: Solution, other: Problem, problem: Problem) -> Solution:
    return replace(solution, parameters=problem.basis.from_raw(other.basis.to_raw(solution.parameters)))


def solve_by_name(problem: Problem, name: str, ridge: Floats | None, trace: Trace | None) -> Solution:
    """Run "newton", "lbfgs" or "gradient" to the optimum, which must exist."""
    budget = Budget(relative=1e-17, watch=trace)
    if name == "gradient":
        other, likelihood = _reposed(problem, ridge, standardised=True)
        solution = _brought_back(minimise_by(name, likelihood, budget), other, problem)
    else:
        solution = minimise_by(name, replace(problem.likelihood, ridge=ridge), budget)
    if not solution.converged:
        raise OddsmithError(
            f'solver="{name}" did not reach the optimum in {solution.iterations:,} steps; '
            "the columns may be too nearly collinear for it. Leave solver out."
        )
    return solution


def spend_budget(
    problem: Problem,
    solver: str | GradientAscent | StochasticAscent,
    ridge: Floats | None,
    seed: int,
    trace: Trace | None,
) -> Solution:
    """Run "sgd" or a solver with settings for as long as they say."""
    other, likelihood = _reposed(problem, ridge, standardised=isinstance(solver, str))
    if isinstance(solver, GradientAscent):
        solution = fixed_steps(likelihood, likelihood.size, solver, trace)
    else:
        solution = stochastic_ascent(likelihood, StochasticAscent() if isinstance(solver, str) else solver, seed, trace)
    return _brought_back(solution, other, problem)
