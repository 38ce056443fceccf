"""Which terms are responsible for a separation."""

from dataclasses import dataclass

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.maximum import Separation, climb
from oddsmith.estimation.problem import Problem
from oddsmith.records import Integers

_MOST_TERMS_ALONE = 300
_AFFORDABLE = 3e9  # rows x parameters² x terms, for dropping the terms one by one


@dataclass(frozen=True)
class Blame:
    """Design columns that separate the outcomes: by their own term alone, or only together."""

    alone: Integers
    together: Integers


def unbounded_parameters(problem: Problem, separation: Separation) -> Integers:
    """The raw parameters that have no finite maximum-likelihood estimate."""
    moved = np.linalg.norm(problem.basis.to_raw(separation.axes), axis=0)
    return np.flatnonzero(moved > 1e-6 * np.linalg.norm(problem.raw_rows, axis=1))


def _unbounded_columns(problem: Problem, separation: Separation) -> Integers:
    columns = np.unique(problem.parameter_columns[unbounded_parameters(problem, separation)])
    return columns[columns >= 0]


def assign_blame(problem: Problem, separation: Separation, terms: Integers) -> Blame:
    """`terms` gives each design column's term.

    Where the outcomes are split completely no coefficient is finite, yet one column may be the whole cause.
    """
    unbounded, nothing = _unbounded_columns(problem, separation), np.arange(0)
    suspects = np.unique(terms[unbounded]).tolist()
    if len(suspects) == 1:
        return Blame(unbounded, nothing)
    if len(separation.axes) == 1 or not problem.source.in_memory or len(suspects) > _MOST_TERMS_ALONE:
        return Blame(nothing, unbounded)

    def separating(chosen: list[int]) -> Integers:
        columns = problem.kept[np.isin(terms[problem.kept], chosen)]
        smaller = problem.select(columns)
        try:
            result = climb(smaller.likelihood)
        except OddsmithError:
            return nothing
        return columns[_unbounded_columns(smaller, result)] if isinstance(result, Separation) else nothing

    alone = np.concatenate([separating([term]) for term in suspects])
    rest = [term for term in suspects if term not in terms[alone]]
    together = unbounded if not len(alone) else separating(rest) if len(rest) > 1 else nothing
    if len(together) and problem.source.rows * problem.likelihood.size**2 * len(rest) <= _AFFORDABLE:
        for term in reversed(rest.copy()):
            others = [other for other in rest if other != term]
            if len(others) > 1 and len(fewer := separating(others)):
                rest, together = others, fewer
    return Blame(np.sort(alone), together)
