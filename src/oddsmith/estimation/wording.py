"""Notes and errors about aliasing and separation, in plain words."""

from collections.abc import Sequence

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimation.blame import Blame
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns
from oddsmith.records import Integers, Note

_MOST_NAMED = 8


def listed(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED + 1 else names
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def aliasing_notes(problem: Problem, columns: Columns) -> tuple[Note, ...]:
    if len(problem.kept) == len(columns.names):
        return ()
    names = [columns.names[column] for column in np.delete(range(len(columns.names)), problem.kept).tolist()]
    constant = "constant within every stratum" if problem.family.name == "conditional" else "constant"
    subject = (
        f"{names[0]} was left out: it is"
        if len(names) == 1
        else f"{len(names):,} columns ({listed(names)}) were left out: each is"
    )
    return (Note("aliased", f"{subject} {constant}, or an exact combination of the columns before it."),)


def _named(blamed: Integers, columns: Columns) -> list[str]:
    """A factor all of whose columns are blamed is named as a whole: the cause may be its reference level."""
    numbers = columns.term_numbers
    sizes, hit = np.bincount(numbers), np.bincount(numbers[blamed], minlength=numbers.max() + 1)
    whole = (sizes == hit) & (sizes > 1)
    return list(dict.fromkeys(columns.terms[j] if whole[numbers[j]] else columns.names[j] for j in blamed))


def separation_cause(blame: Blame, columns: Columns) -> str:
    causes = []
    if len(blame.alone):
        causes.append(listed(_named(blame.alone, columns)))
    if len(blame.together):
        causes.append(f"{listed(_named(blame.together, columns))} taken together")
    return (
        f"The data are separated by {', and by '.join(causes) or 'the intercept'}: the outcome of some or all rows "
        "is predicted perfectly, so maximum likelihood has no finite estimate."
    )


def separation_error(cause: str, problem: Problem, *, firth_possible: bool) -> OddsmithError:
    if firth_possible:
        return OddsmithError(f"{cause} Leave method out to get Firth's estimate, or add a penalty such as l2=1.")
    return OddsmithError(
        f"{cause} The {problem.family.name} family has no bias-reduced estimate here. "
        "Add a penalty such as l2=1, merge rare levels, or leave the term out."
    )
