"""Ridge fits along a path, each started from those before it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.choice import choose_hessian, minimise
from oddsmith.solvers.hessians import Whole
from oddsmith.solvers.lbfgs import lbfgs
from oddsmith.solvers.objective import Likelihood, Point
from oddsmith.solvers.solution import Solution


def _foreseen(likelihood: Likelihood, trail: Sequence[tuple[float, Floats]], strength: float) -> Floats:
    """The next optimum, carried on from the last few. They move about evenly with the strength's logarithm."""
    steps = np.diff(np.log([*(earlier for earlier, _ in trail), strength]))
    latest = trail[-1][1]
    if len(trail) < 2 or likelihood.ridge is None or likelihood.family.extras or not (steps < 0).all():
        return latest
    moves = [later - earlier for (_, earlier), (_, later) in pairwise(trail)]
    speeds = [np.sqrt(move * move @ likelihood.ridge) / -step for move, step in zip(moves, steps, strict=False)]
    growth = speeds[-1] / speeds[0] if speeds[0] else 0
    return np.asarray(latest + min(growth, growth**0.5) * min(steps[-1] / steps[-2], 2) * moves[-1])


def _under_new_ridge(last: Point, change: Floats) -> Point:
    pull = change * last.parameters
    rise = float(pull @ last.parameters) / 2
    return Point(last.parameters, last.loss + rise, last.gradient + pull, last.penalty + rise)


def ridge_path(
    likelihood: Likelihood, unit: Floats, strengths: Floats, start: Floats | None, budget: Budget
) -> Iterator[Solution]:
    """The optimum under each of `strengths`, from strong to weak, times the `unit` ridge."""
    trail: deque[tuple[float, Floats]] = deque(maxlen=3)  # strengths and their optima
    measured: tuple[Point, Floats] | None = None  # the last solve's end and its information
    for strength in strengths:
        ridged = replace(likelihood, ridge=strength * unit if strength else None)
        hessian = choose_hessian(ridged, budget) if measured and strength else None
        if measured and isinstance(hessian, Whole) and not hessian.exact:
            # The last gradient and Hessian give the first step without a pass.
            first = _under_new_ridge(measured[0], (strength - trail[-1][0]) * unit)
            solution = lbfgs(ridged, hessian.complete(first, measured[1:], ridged), hessian, budget)
        else:
            solution = minimise(ridged, _foreseen(ridged, trail, strength) if trail else start, budget)
        # The inverse's arrays would otherwise stay alive through the next solve.
        solution = replace(solution, last=replace(solution.last, inverse=None))
        trail.append((strength, solution.parameters))
        measured = None if solution.information is None else (solution.last, solution.information)
        yield solution
