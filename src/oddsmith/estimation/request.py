"""What is asked of an estimation, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from oddsmith.estimation.problem import Problem
from oddsmith.records import Floats, Integers, Note
from oddsmith.solvers import GradientAscent, StochasticAscent, Trace

if TYPE_CHECKING:
    from oddsmith.estimation.tuning import Tuning

type Method = Literal["mle", "firth", "penalized", "generative"]


@dataclass(frozen=True, kw_only=True)
class Request:
    method: str = "auto"
    l1: float | Literal["cv"] = 0.0
    l2: float | Literal["cv"] = 0.0
    standardize: bool = True
    penalty_factors: Floats | None = None
    """One for each design column."""
    solver: str | GradientAscent | StochasticAscent = "auto"
    seed: int = 0
    start: Floats | None = None
    """An earlier optimum's `restart`. It is ignored where the design has another width."""
    trace: bool = False
    whole_rows: bool = False
    """Whether a row's weight must stay in one fold: survey weights, or the copies of a bootstrapped row."""

    @property
    def is_penalised(self) -> bool:
        return bool(self.l1 or self.l2)


@dataclass(frozen=True)
class Columns:
    """For each design column: its name, its term's label, and whether it is a level's indicator."""

    names: Sequence[str]
    terms: Sequence[str]
    indicator: Sequence[bool]

    def select(self, which: Integers) -> Columns:
        chosen = which.tolist()
        names, terms = [self.names[j] for j in chosen], [self.terms[j] for j in chosen]
        return Columns(names, terms, [self.indicator[j] for j in chosen])

    @cached_property
    def term_numbers(self) -> Integers:
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(term, len(numbers)) for term in self.terms], np.intp)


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
        return np.delete(np.arange(self.problem.source.pilot.X.shape[1]), self.kept)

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
        problem = self.problem
        first, width = int(problem.intercept), problem.source.pilot.X.shape[1]
        coefficients = np.zeros((problem.family.predictors, first + width))
        coefficients[:, np.append(np.arange(first), self.kept + first)] = problem.family.split(self.raw)[0]
        return problem.family.join(coefficients, self.extra)


def warm_start(problem: Problem, request: Request) -> Floats | None:
    family, first = problem.family, int(problem.intercept)
    width = problem.source.pilot.X.shape[1]
    if request.start is None or len(request.start) != family.predictors * (first + width) + family.extras:
        return None
    coefficients, extra = family.split(request.start)
    kept = np.append(np.arange(first), problem.kept + first)
    # Dropping a column that had a coefficient can leave the start far worse than none.
    if np.delete(coefficients, kept, axis=1).any():
        return None
    return problem.basis.from_raw(family.join(coefficients[:, kept], extra))
