"""How far to go along a direction."""

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.budget import is_long
from oddsmith.solvers.objective import Hessian, Objective, Point

ROUNDING = 1e-11  # relative; losses closer than this cannot be told apart
_STEEP = 0.35  # a full Newton step into an exponential tail keeps 1/e of the slope


def _acceptable(start: Point, trial: Point, step: Floats) -> bool:
    promised = -float(start.gradient @ step)
    if abs(trial.loss - start.loss) <= ROUNDING * abs(start.loss) + start.noise:
        return float(trial.gradient @ step) <= 0.9 * promised
    return trial.loss <= start.loss - 1e-4 * promised


def first_stretch(gap: float, point: Point) -> float:
    """A first step from the null model is least squares, which falls short by 1 - R², about 1 - 1.3·gap/loss."""
    # That holds for many rows per parameter, where the whole Hessian is formed, and for the plain likelihood.
    suits = point.information is not None and not point.noise and 0 < gap < 0.45 * point.loss
    is_null = 2 * np.count_nonzero(point.parameters) <= len(point.parameters)
    return 1 / (1 - 1.3 * gap / point.loss) if suits and is_null else 1.0


def last_step(objective: Objective, start: Point, step: Floats) -> Floats:
    """Where a solver ends. A short step is taken on trust, and a long one only if the loss does not rise."""
    end = start.parameters + step
    rises = is_long(step) and not objective.at(end).loss <= start.loss + ROUNDING * abs(start.loss) + start.noise
    return start.parameters if rises else end


def line_search(objective: Objective, start: Point, step: Floats, hessian: Hessian | None) -> Point | None:
    """A lower point along the step, the whole of it if that will do; None if there is none.

    Where the loss is still falling steeply at the step's end, as it does on separated data, go further.
    """
    slope = float(start.gradient @ step)
    trial = objective.at(start.parameters + step, hessian)
    if _acceptable(start, trial, step):
        if float(trial.gradient @ step) > _STEEP * slope or hessian is None or not hessian.exact:
            return trial
        further = objective.at(start.parameters + 3 * step, hessian)
        return further if float(further.gradient @ step) < 0 and further.loss <= trial.loss else trial
    for _ in range(60):
        # The lowest point of a parabola through what is known, within safe bounds.
        excess = trial.loss - start.loss - slope
        share = min(max(-slope / (2 * excess), 0.1), 0.5) if excess > 0 else 0.1
        if not start.noise and 0 < 10 * start.loss < trial.loss and (rise := float(trial.gradient @ step)) > 0:
            # Far out, the loss is a straight line, which shows where the climb begins.
            share = min(share, max((1 - excess / (rise - slope)) / 2, 1e-8))
        step, slope = share * step, share * slope
        trial = objective.at(start.parameters + step)
        if _acceptable(start, trial, step):
            return objective.at(trial.parameters, hessian) if hessian else trial
    return None
