"""The objective and the algorithms that minimise it."""

from oddsmith.solvers.budget import Budget
from oddsmith.solvers.choice import minimise
from oddsmith.solvers.constrained import Constrained
from oddsmith.solvers.firth import Firth
from oddsmith.solvers.gradient import GradientAscent
from oddsmith.solvers.hessians import EXACT
from oddsmith.solvers.lbfgs import lbfgs
from oddsmith.solvers.newton import newton
from oddsmith.solvers.objective import Likelihood, Objective, Point
from oddsmith.solvers.solution import Solution, Trace
from oddsmith.solvers.stochastic import StochasticAscent

__all__ = [
    "EXACT",
    "Budget",
    "Constrained",
    "Firth",
    "GradientAscent",
    "Likelihood",
    "Objective",
    "Point",
    "Solution",
    "StochasticAscent",
    "Trace",
    "lbfgs",
    "minimise",
    "newton",
]
