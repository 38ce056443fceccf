"""How a fit came about: its coefficients along a path of penalties, and its solver's steps."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.estimation.penalised import pose_penalised, raw_parameters, table_net
from oddsmith.estimation.request import Request
from oddsmith.fitting.recipe import fit_rows
from oddsmith.fitting.solving import describe_columns, family_of
from oddsmith.fitting.training import Training
from oddsmith.parallel import solving
from oddsmith.records import Floats
from oddsmith.solvers import Budget, Trace
from oddsmith.solvers.path import largest_l1, penalised_path

POINTS = 60
_BUDGET = Budget(relative=1e-10, steps=200)


@dataclass(frozen=True, slots=True)
class PenaltyPath:
    penalty: str
    """ "l1" or "l2": the one that `strengths` measure. In an elastic net, l2 keeps its proportion to l1."""
    strengths: Floats
    names: list[str]
    coefficients: Floats
    """A row per strength and a column per name: per standard deviation of a number, and as it is for a level."""
    fitted: float | None
    """The model's own strength, if it lies on this path."""


def penalty_path(estimate: Estimate, training: Training, penalty: str | None = None) -> PenaltyPath:
    """Follow the model's own kind of penalty or, if it has none, the lasso."""
    if penalty not in (None, "l1", "l2"):
        raise OddsmithError(f'penalty must be "l1" or "l2", not {penalty!r}.')
    optimum, setup, blueprint = training.optimum, training.setup, estimate.blueprint
    columns, factors = describe_columns(setup, blueprint)
    if not (blueprint.width if factors is None else factors.any()):
        raise OddsmithError("The model has no term that a penalty would shrink. Add a predictor.")
    penalty = penalty or ("l2" if optimum.l2 and not optimum.l1 else "l1")
    fitted = optimum.l1 if penalty == "l1" else 0 if optimum.l1 else optimum.l2
    mix = [0.0, 1.0] if penalty == "l2" else [1.0, optimum.l2 / optimum.l1 if optimum.l1 else 0.0]
    request = Request(standardize=setup.options.standardize, penalty_factors=factors)
    with solving():
        source = optimum.problem.source.columns(optimum.kept)
        problem = pose_penalised(source, family_of(setup), blueprint.intercept, columns, request)
        net = table_net(problem, columns, request)
        strongest, start = largest_l1(problem.likelihood, net)
        strengths = _strengths(strongest or 1, penalty, fitted)
        solutions = penalised_path(problem.likelihood, net, np.outer(strengths, mix), start, _BUDGET)
        raw = raw_parameters(problem, np.array([solution.parameters for solution in solutions]))
        units = np.where(np.asarray(blueprint.is_indicator)[problem.kept], 1, problem.means_and_deviations()[1])
    slopes = problem.family.split(raw)[0][..., int(problem.intercept) :] * units
    names = [blueprint.names[column] for column in problem.kept]
    if estimate.family == "multinomial":
        names = [f"{label}: {name}" for label in estimate.target.classes for name in names]
    return PenaltyPath(penalty, strengths, names, slopes.reshape(len(strengths), -1), fitted or None)


def solver_trace(training: Training) -> Trace:
    """The recorded steps or, if none were asked for, those of the same fit made again."""
    setup, trace = training.setup, training.optimum.trace
    if trace is None:
        training.need_rows("Tracing a fit that was made without trace=True")
        watched = replace(setup, options=replace(setup.options, trace=True))
        trace = fit_rows(watched, training.rows)[1].optimum.trace
    if trace is None or not trace.log_likelihood:
        raise OddsmithError("This fit has a closed form, so its solver took no steps. Choose another kind of plot.")
    return trace


def _strengths(strongest_l1: float, penalty: str, fitted: float) -> Floats:
    # A ridge never reaches zero, so it starts well beyond the lasso that does.
    high, low = (strongest_l1, strongest_l1 / 1000) if penalty == "l1" else (strongest_l1 * 100, strongest_l1 / 1000)
    if not fitted:
        return np.geomspace(high, low, POINTS)
    grid = np.geomspace(max(high, fitted * 2), fitted / 10, POINTS - 1)
    return np.sort(np.append(grid, fitted))[::-1]
