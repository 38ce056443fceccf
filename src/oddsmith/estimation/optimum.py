"""What an estimation gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from oddsmith.estimation.problem import Problem
from oddsmith.records import Floats, Integers, Note
from oddsmith.solvers import Trace

if TYPE_CHECKING:
    from oddsmith.estimation.tuning import Tuning

type Method = Literal["mle", "firth", "penalized", "generative"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimum:
    problem: Problem
    method: Method
    parameters: Floats
    """In the solver's coordinates."""
    raw: Floats
    """In the data's units: each predictor's intercept and kept columns, then the cuts."""
    solver_covariance: Floats | None = None
    """The inverse information, in the solver's coordinates; None where no standard errors are given."""
    log_likelihood: float
    null_log_likelihood: float
    iterations: int
    converged: bool = True
    notes: tuple[Note, ...] = ()
    separated: tuple[int, ...] = ()
    """The positions in `raw` that are responsible for a separation."""
    unbounded: tuple[int, ...] = ()
    """All the positions in `raw` that have no finite maximum-likelihood estimate."""
    l1: float = 0.0
    l2: float = 0.0
    tuning: Tuning | None = None
    trace: Trace | None = None

    @property
    def kept(self) -> Integers:
        return self.problem.kept

    @property
    def aliased(self) -> Integers:
        return self.problem.aliased

    @property
    def coefficients(self) -> Floats:
        """A row per linear predictor and a column per kept column. Unpenalised, the first class has no row."""
        return self.problem.family.split(self.raw)[0][:, int(self.problem.intercept) :]

    @property
    def intercepts(self) -> Floats:
        """One per linear predictor; zeros where the model has none."""
        family = self.problem.family
        return family.split(self.raw)[0][:, 0] if self.problem.intercept else np.zeros(family.predictors)

    @property
    def extra(self) -> Floats:
        return self.problem.family.split(self.raw)[1]

    @property
    def covariance(self) -> Floats | None:
        """Of `raw`."""
        return None if self.solver_covariance is None else self.problem.basis.covariance(self.solver_covariance)

    @property
    def held_out_loss(self) -> float | None:
        return None if self.tuning is None else float(self.tuning.losses.min())

    @property
    def restart(self) -> Floats:
        """`raw` with a zero for every aliased column, to start a like fit from."""
        return self.problem.with_aliased(self.raw)
