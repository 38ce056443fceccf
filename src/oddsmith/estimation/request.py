"""What is asked of an estimation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from oddsmith.records import Floats, Integers
from oddsmith.solvers import GradientAscent, StochasticAscent, Trace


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

    @property
    def is_on_budget(self) -> bool:
        """Whether the solver stops where its settings say, at the optimum or not."""
        return not isinstance(self.solver, str) or self.solver == "sgd"

    @property
    def named_solver(self) -> str | None:
        return self.solver if isinstance(self.solver, str) and self.solver != "auto" else None

    def new_trace(self) -> Trace | None:
        return Trace() if self.trace else None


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
