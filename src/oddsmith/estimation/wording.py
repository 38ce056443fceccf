"""Notes and errors about aliasing and separation, in plain words."""

from collections.abc import Sequence

from oddsmith.errors import OddsmithError
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns
from oddsmith.records import Note

_MOST_NAMED = 8


def listed(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED + 1 else names
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def aliasing_notes(problem: Problem, columns: Columns) -> tuple[Note, ...]:
    if not (names := [columns.names[column] for column in problem.aliased.tolist()]):
        return ()
    constant = "constant within every stratum" if problem.family.name == "conditional" else "constant"
    subject = (
        f"{names[0]} was left out: it is"
        if len(names) == 1
        else f"{len(names):,} columns ({listed(names)}) were left out: each is"
    )
    return (Note("aliased", f"{subject} {constant}, or an exact combination of the columns before it."),)


def separation_error(cause: str, problem: Problem, *, firth_possible: bool) -> OddsmithError:
    if firth_possible:
        return OddsmithError(f"{cause} Leave method out to get Firth's estimate, or add a penalty such as l2=1.")
    return OddsmithError(
        f"{cause} The {problem.family.name} family has no bias-reduced estimate here. "
        "Add a penalty such as l2=1, merge rare levels, or leave the term out."
    )
