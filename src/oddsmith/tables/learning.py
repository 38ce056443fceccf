"""From a survey of all rows to each column's type."""

from collections.abc import Callable
from dataclasses import dataclass

from oddsmith.records import Note
from oddsmith.tables.columns import Column
from oddsmith.tables.surveys import Roles, Survey


@dataclass(frozen=True, slots=True)
class Schema:
    """What the whole table says about the columns that a model uses."""

    rows: int
    columns: dict[str, Column]  # in the order of the roles, without the identifiers
    counts: dict[str, tuple[int, ...]]  # for each Factor, the target too, the rows at each level
    identifiers: tuple[str, ...]  # candidates that were left out; `notes` says so
    few_valued: tuple[str, ...]  # predictors that are Numbers with 3 to 9 whole values; no note is made here
    notes: tuple[Note, ...]


def learn(scan: Callable[[Roles], Survey], roles: Roles, *, counted: bool = False) -> Schema:
    """Decide each column's type. `counted` says that rows have weights or trials.

    `scan(roles)` surveys every row: `partial(survey, batch)` in memory, or else a sum over batches.
    It is called a second time, for a few columns, only if they prove to be factors whose levels were not kept.
    """
    raise NotImplementedError
