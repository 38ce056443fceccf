"""Which terms are responsible for a separation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.maximum import Separation, climb
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns
from oddsmith.estimation.wording import listed
from oddsmith.records import Integers

_MOST_TERMS_ALONE = 300
_AFFORDABLE = 3e9  # rows x parameters² x terms, for dropping the terms one by one


class Explanation(NamedTuple):
    cause: str
    separated: tuple[int, ...]
    """The raw parameters responsible."""
    unbounded: tuple[int, ...]
    """All those without a finite estimate."""


@dataclass(frozen=True)
class _Blame:
    """Design columns that separate the outcomes: by their own term alone, or only together."""

    alone: Integers
    together: Integers


def _unbounded_parameters(problem: Problem, separation: Separation) -> Integers:
    """The raw parameters that have no finite maximum-likelihood estimate."""
    moved = np.linalg.norm(problem.basis.to_raw(separation.axes), axis=0)
    return np.flatnonzero(moved > 1e-6 * np.linalg.norm(problem.raw_rows, axis=1))


def _unbounded_columns(problem: Problem, separation: Separation) -> Integers:
    columns = np.unique(problem.parameter_columns[_unbounded_parameters(problem, separation)])
    return columns[columns >= 0]


def _assign_blame(problem: Problem, separation: Separation, terms: Integers) -> _Blame:
    """`terms` gives each design column's term.

    Where the outcomes are split completely no coefficient is finite, yet one column may be the whole cause.
    """
    unbounded, nothing = _unbounded_columns(problem, separation), np.arange(0)
    suspects = np.unique(terms[unbounded]).tolist()
    if len(suspects) == 1:
        return _Blame(unbounded, nothing)
    if len(separation.axes) == 1 or not problem.source.in_memory or len(suspects) > _MOST_TERMS_ALONE:
        return _Blame(nothing, unbounded)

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
    return _Blame(np.sort(alone), together)


def _named(blamed: Integers, columns: Columns) -> list[str]:
    """A factor all of whose columns are blamed is named as a whole: the cause may be its reference level."""
    numbers = columns.term_numbers
    sizes, hit = np.bincount(numbers), np.bincount(numbers[blamed], minlength=numbers.max() + 1)
    whole = (sizes == hit) & (sizes > 1)
    return list(dict.fromkeys(columns.terms[j] if whole[numbers[j]] else columns.names[j] for j in blamed))


def _cause(blame: _Blame, columns: Columns) -> str:
    causes = []
    if len(blame.alone):
        causes.append(listed(_named(blame.alone, columns)))
    if len(blame.together):
        causes.append(f"{listed(_named(blame.together, columns))} taken together")
    return (
        f"The data are separated by {', and by '.join(causes) or 'the intercept'}: the outcome of some or all rows "
        "is predicted perfectly, so maximum likelihood has no finite estimate."
    )


def explain_separation(problem: Problem, separation: Separation, columns: Columns) -> Explanation:
    blame = _assign_blame(problem, separation, columns.term_numbers)
    unbounded = _unbounded_parameters(problem, separation)
    blamed = unbounded[np.isin(problem.parameter_columns[unbounded], [*blame.alone, *blame.together])]
    return Explanation(_cause(blame, columns), tuple(blamed.tolist()), tuple(unbounded.tolist()))
