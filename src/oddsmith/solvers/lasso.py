"""The lasso and the elastic net along a path, on a working set of columns that the optimality conditions check."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from oddsmith.records import Floats, Integers, Mask
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.columns import suits_columns
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.iterate import Iterate
from oddsmith.solvers.objective import Likelihood
from oddsmith.solvers.proximal import ProximalNewton
from oddsmith.solvers.solution import Solution

_FEW_COLUMNS = 250  # so few that choosing among them costs more than it saves
_GROUP_SPAN = 2.6  # the ratio of penalties that can share a Hessian
_GROUP_SIZE = 14
_NEARLY = 0.93  # columns this close to entering join the working set


def _groups(strengths: Floats, size: int) -> Iterator[slice]:
    first = 0
    for index in range(1, len(strengths) + 1):
        ended = index == len(strengths) or index - first == size
        if ended or not 1 / _GROUP_SPAN < strengths[index] / max(strengths[first], 1e-300) < _GROUP_SPAN:
            yield slice(first, index)
            first = index


def _by_column(likelihood: Likelihood, values: Floats) -> Floats:
    """Each column's largest value, over classes and points."""
    largest: Floats = likelihood.family.split(values)[0].reshape(-1, likelihood.width).max(axis=0)
    return largest


def _pressure(likelihood: Likelihood, gradients: Floats, l1: Floats) -> Floats:
    """Each column's gradient over its penalty. Above 1, a coefficient of zero is not optimal."""
    return _by_column(likelihood, np.divide(abs(gradients), l1, out=np.full(l1.shape, np.inf), where=l1 > 0))


def _working_set(likelihood: Likelihood, used: Mask, pressure: Floats) -> tuple[Integers, bool]:
    """The columns in use and those most pressed to enter; and whether all that are pressed found room."""
    width, rows = likelihood.width, likelihood.engine.rows
    used = used | np.isinf(pressure)
    waiting = np.flatnonzero(~used & (pressure > _NEARLY))
    count, dense = int(used.sum()), likelihood.engine.pilot.X.is_dense
    # Sweeps of sparse columns choose among them as they go, which spares a second copy.
    if not dense and suits_columns(likelihood, count + len(waiting)):
        return np.arange(width), True
    room = max(count, 100) if dense else max(4 * count, rows // 20, 100)
    complete = True
    if len(waiting) > room:
        order = np.argpartition(-pressure[waiting], room)
        waiting, complete = waiting[order[:room]], bool(pressure[waiting[order[room]]] <= 1)
    used[waiting] = True
    if width <= _FEW_COLUMNS or used.sum() > 0.6 * width:
        return np.arange(width), True
    return np.flatnonzero(used), complete


def _solve_group(
    likelihood: Likelihood,
    full_solver: Callable[[], ProximalNewton],
    net: ElasticNet,
    strengths: Floats,
    points: Floats,
    gradients: Floats | None,
    budget: Budget,
) -> tuple[list[Solution], Floats | None]:
    """Solve from these guesses of the points and their gradients. Gives the gradients too, where they were needed."""
    iterations, checked = np.zeros(len(points), int), False
    l1 = strengths[:, :1] * net.l1
    columns: Integers
    while True:
        if gradients is None:
            columns, complete = np.arange(likelihood.width), True
        else:
            used = _by_column(likelihood, abs(points)) > 0
            columns, complete = _working_set(likelihood, used, _pressure(likelihood, gradients, l1))
        places = likelihood.positions(columns)
        iterates = [
            Iterate(net.scaled(a, b, places), point[places]) for (a, b), point in zip(strengths, points, strict=True)
        ]
        steps = max(budget.steps - int(iterations.max()), 1)
        effort = replace(budget, steps=steps, relative=budget.relative if complete else max(budget.relative, 1e-3))
        solver = full_solver() if len(columns) == likelihood.width else ProximalNewton(likelihood.on_columns(columns))
        solver.solve(iterates, effort)
        points = np.zeros_like(points)
        points[:, places] = [iterate.target for iterate in iterates]
        iterations += [len(iterate.gaps) for iterate in iterates]
        # Where the last columns to enter hardly mattered, any that they would draw in matter less still.
        slight = (each.fallen + each.gaps[-1] <= 10 * budget.tolerance(each.loss) for each in iterates)
        optimal = len(columns) == likelihood.width or (checked and complete and all(slight))
        if not optimal:
            gradients, checked = likelihood.sweep(points)[1], True
            optimal = complete and bool((np.delete(_pressure(likelihood, gradients, l1), columns) <= 1).all())
        if optimal or iterations.max() >= budget.steps:
            solutions = []
            for point, count, iterate in zip(points, iterations, iterates, strict=True):
                assert iterate.point is not None
                solutions.append(Solution(point, int(count), optimal and iterate.converged, iterate.point))
            return solutions, None if len(columns) == likelihood.width else gradients


def _extrapolate(earlier: Floats, later: Floats, reach: Floats) -> Floats:
    return later + reach[:, None] * (later - earlier)


def lasso_path(
    likelihood: Likelihood, net: ElasticNet, strengths: Floats, start: Floats, budget: Budget
) -> Iterator[Solution]:
    """The optimum for each row of `strengths`, whose two numbers multiply the net's `l1` and `l2`."""
    if not budget.steps:
        yield from [Solution(start, 0, False, likelihood.at(start))] * len(strengths)
        return
    levels = np.log(np.maximum(strengths[:, 0], 1e-300))
    # Only dense products are cheaper for many points together.
    size = max(1, _GROUP_SIZE // likelihood.family.predictors) if likelihood.engine.pilot.X.is_dense else 1
    gradients = likelihood.sweep(start[None])[1] if likelihood.width > _FEW_COLUMNS else None
    points, full_solver = start[None], cache(lambda: ProximalNewton(likelihood))
    for group in _groups(strengths[:, 0], size):
        count, last = group.stop - group.start, group.start - 1
        back = min(len(points), 4)
        reach = np.zeros(count)
        if back > 1 and levels[last] != levels[last + 1 - back]:
            reach = np.clip((levels[group] - levels[last]) / (levels[last] - levels[last + 1 - back]), 0, 4)
        guesses = _extrapolate(points[-back], points[-1], reach)
        guesses[(guesses * points[-1] <= 0) & (net.l1 > 0)] = 0
        if likelihood.family.extras:  # cuts must keep their order
            likelihood.family.split(guesses)[1][:] = likelihood.family.split(points[-1])[1]
        if gradients is not None:
            gradients = _extrapolate(gradients[-back], gradients[-1], reach)
        solutions, gradients = _solve_group(likelihood, full_solver, net, strengths[group], guesses, gradients, budget)
        points = np.array([solution.parameters for solution in solutions])
        yield from solutions
