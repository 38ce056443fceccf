"""Which algorithm, Hessian and start suit a smooth problem's shape."""

from dataclasses import replace

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.engines.sampling import subsample
from oddsmith.records import Floats
from oddsmith.solvers.budget import Budget
from oddsmith.solvers.conjugate import Diagonal, Implicit
from oddsmith.solvers.gradient import adaptive_steps
from oddsmith.solvers.hessians import EXACT, Eliminated, PerClass, Whole
from oddsmith.solvers.lbfgs import lbfgs
from oddsmith.solvers.newton import newton
from oddsmith.solvers.objective import Hessian, Likelihood
from oddsmith.solvers.row_space import in_row_space
from oddsmith.solvers.solution import Solution

_LARGEST_WHOLE = 1200  # parameters, for several classes or sparse rows
_LARGEST_DENSE = 6000  # columns
_DEAR_PASSES = 25
_LARGEST_BORDER = 30_000_000  # cells


def whole_hessian(likelihood: Likelihood) -> Whole:
    """Exact if cheap; otherwise from the rows that a third of a pass pays for, and a dozen per parameter."""
    engine, family = likelihood.engine, likelihood.family
    entries = engine.pilot.X.stored / max(1, len(engine.pilot))
    if not (engine.in_memory and engine.pilot.X.is_dense) or engine.rows * (entries * family.predictors) ** 2 < 1e7:
        return EXACT
    # Nanoseconds per row.
    gradient = 0.4 * entries * (1 + family.predictors / 8) + 6 * family.predictors
    hessian = (1.2 * entries + 20) * family.predictors + 0.006 * (entries * family.predictors) ** 2
    share = max(0.35 * gradient / hessian, 12 * likelihood.size / engine.rows)
    return Whole(share if share < 0.6 else 1, hessian / gradient)


def _implicit(likelihood: Likelihood, budget: Budget) -> Implicit:
    return Implicit(replace(budget, watch=None), likelihood.engine.in_memory)


def choose_hessian(likelihood: Likelihood, budget: Budget) -> Hessian:
    X, family, rows = likelihood.engine.pilot.X, likelihood.family, likelihood.engine.rows
    width, dense = likelihood.width, X.is_dense
    wide_factor = len(X.exclusive_columns())
    if family.name == "binary" and wide_factor > 300:
        others = width - wide_factor
        if others <= _LARGEST_WHOLE and others * wide_factor <= _LARGEST_BORDER:
            return Eliminated()
    if likelihood.size <= min(_LARGEST_WHOLE, max(200, 2 * rows * family.predictors)):
        return whole_hessian(likelihood)
    if dense and width <= min(_LARGEST_DENSE, rows / 2):
        if family.predictors == 1:
            return whole_hessian(likelihood)
        if family.predictors * width**2 <= 2 * _LARGEST_DENSE**2:
            return PerClass(min(1, max(2.5 * width, 1000) / rows), width / 20)
    return _implicit(likelihood, budget)


def on_subsample(likelihood: Likelihood) -> tuple[Likelihood, Budget] | None:
    """The same problem on a random subsample, where there are rows enough for that to pay, and how far to solve it."""
    engine, sample = likelihood.engine, likelihood.engine.pilot
    if engine.in_memory:
        rows = max(30 * likelihood.size, engine.rows // 16, 3000)
        if engine.rows < 6 * rows:
            return None
        sample = subsample(sample, rows, engine.class_totals)
    # The subsample's own error is about half a row's weight for each parameter. Out of memory, passes are far dearer.
    share = 0.05 if engine.in_memory else 1e-5
    budget = Budget(absolute=share * float(sample.counts().mean()) * likelihood.size, steps=30)
    # A faint ridge keeps a subsample that happens to be separated from running away.
    ridge = np.zeros(likelihood.size) if likelihood.ridge is None else likelihood.ridge.copy()
    faint = 0.02 * (sample.counts().mean() if engine.in_memory else sample.counts().min())
    likelihood.family.split(ridge)[0][:, int(likelihood.intercept) :] += faint
    return replace(likelihood, engine=InMemory(sample), ridge=ridge), budget


def _first_guess(likelihood: Likelihood, hessian: Hessian, budget: Budget) -> Floats:
    """The optimum of a smaller problem that is much like this one, where there is one."""
    if reduced := in_row_space(likelihood):
        smaller, back = reduced
        finer = Budget(budget.relative / 1000, budget.absolute / 1000, steps=100)
        return back(minimise(smaller, None, finer).parameters)
    if (found := on_subsample(likelihood)) is None:
        if not (isinstance(hessian, Whole) and hessian.share and hessian.passes > _DEAR_PASSES):
            return likelihood.null()
        # So dear a Hessian is worth measuring only near the optimum.
        rough = Budget(relative=0.01, steps=5)
        return newton(likelihood, likelihood.null(), _implicit(likelihood, rough), rough).parameters
    smaller, enough = found
    guess = minimise(smaller, None, enough)
    return guess.parameters if guess.converged else likelihood.null()


def minimise(likelihood: Likelihood, start: Floats | None, budget: Budget) -> Solution:
    """Minimise by the quickest method for the shape."""
    hessian = choose_hessian(likelihood, budget)
    if start is None:
        start = _first_guess(likelihood, hessian, budget)
    return (newton if hessian.exact else lbfgs)(likelihood, start, hessian, budget)


def minimise_by(name: str, likelihood: Likelihood, budget: Budget) -> Solution:
    """Minimise by "newton", "lbfgs" or "gradient", from the model with no columns."""
    start, hessian = likelihood.null(), choose_hessian(likelihood, budget)
    if name == "gradient":
        return adaptive_steps(likelihood, start, likelihood.engine.total_weight, replace(budget, steps=200_000))
    if name == "lbfgs":
        return lbfgs(likelihood, start, Diagonal() if isinstance(hessian, Implicit) else hessian, budget)
    if isinstance(hessian, PerClass):
        hessian = _implicit(likelihood, budget)
    return newton(likelihood, start, EXACT if isinstance(hessian, Whole) else hessian, budget)
