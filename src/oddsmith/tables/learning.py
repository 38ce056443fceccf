"""From a survey of all rows to each column's type."""

import re
from collections.abc import Callable
from copy import replace
from dataclasses import dataclass

from oddsmith.errors import OddsmithError
from oddsmith.records import Note
from oddsmith.tables.columns import Column, Number
from oddsmith.tables.facts import SKETCH, Facts
from oddsmith.tables.levels import are_codes, make_factor
from oddsmith.tables.notation import DATES, NUMBERS, Kind, shown_decimal, shown_order
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.spelling import tidy
from oddsmith.tables.surveys import LABELLED, Role, Roles, Survey
from oddsmith.tables.terminal import quoted
from oddsmith.tables.values import WHICH_DECIMAL, WHICH_ORDER

_ID_NAME = re.compile(
    r"(?i:(^|[\s_.-])(id|uid|uuid)$|^id[\s_.-]|^(mrn|rownames)$"
    r"|^(patient|subject|participant|customer|user|record|case|account|serial|row)[\s_.-]?(id|no\.?|nr\.?|number)$)"
    r"|[a-z]I[Dd]$|[\u4e00-\u9fff](?i:id)$|(编号|編號|序号|序號|学号|學號|工号|住院号)$"
)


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
    found = scan(roles)
    facts, notes, identifiers = dict(found.facts), [], []
    if sum(role in (Role.PREDICTOR, Role.CANDIDATE, Role.FACTOR) for role in roles.values()) > 1:
        for name, role in roles.items():
            if role is Role.CANDIDATE and (sign := _identifier_sign(name, facts[name], found.rows, counted)):
                identifiers.append(name)
                message = f"{quoted(name)} was left out as an identifier: {sign}. To use it, name it in the formula."
                notes.append(Note("identifier", message))
                del facts[name]
    factors = {name for name in facts if _is_factor(facts[name], roles[name])}
    if uncounted := {name: Role.FACTOR for name in facts if name in factors and facts[name].counts is None}:
        facts |= {name: replace(facts[name], counts=again.counts) for name, again in scan(uncounted).facts.items()}
    columns: dict[str, Column] = {}
    counts, few_valued = {}, []
    for name, fact in facts.items():
        if name in factors:
            target = roles[name] is Role.TARGET
            columns[name], counts[name], merges = make_factor(name, fact, found.options, target=target)
            notes += merges
        else:
            columns[name] = _make_number(name, fact, found.options)
            if roles[name] is not Role.NUMBER and fact.wholes and len(fact.wholes.few or ()) >= 3:
                few_valued.append(name)
    return Schema(found.rows, columns, counts, tuple(identifiers), tuple(few_valued), tuple(notes))


def _count(facts: Facts, kinds: frozenset[Kind]) -> int:
    return sum([count for kind, count in facts.kinds.items() if kind in kinds])


def _is_factor(facts: Facts, role: Role) -> bool:
    if role is Role.NUMBER:
        return False
    if role in LABELLED or facts.origin.category or facts.label_type in ("text", "bool") or are_codes(facts):
        return True
    return 0 < facts.kinds[Kind.TEXT] >= _count(facts, NUMBERS | DATES)


def _identifier_sign(name: str, facts: Facts, rows: int, counted: bool) -> str | None:
    """Why this column only names its rows, if it does."""
    if facts.wholes and facts.kinds and _ID_NAME.search(name):
        return "it holds whole numbers under such a name"
    if not _is_factor(facts, Role.CANDIDATE):
        counts_up = facts.wholes and facts.wholes.run and rows > 2 and not counted
        return "it counts up by one, row by row" if counts_up else None
    if facts.label_type == "bool" or facts.origin.order:
        return None
    distinct, present = _distinct(facts), facts.kinds.total()
    if present > 1 and distinct >= present * (1 if distinct < SKETCH else 0.98):
        return "its values never repeat"
    return "most rows have a value of their own" if rows >= 20 and distinct > rows / 2 else None


def _distinct(facts: Facts) -> float:
    """The number of different cells: exact up to SKETCH, and within about 1% beyond."""
    if facts.counts is not None and len(facts.counts) < SKETCH:
        return len(set(map(tidy, facts.counts)))
    hashes = facts.sketch()
    if hashes is None:
        return 0
    return len(hashes) if len(hashes) < SKETCH else (SKETCH - 1) * 2**64 / int(hashes[-1])


def _make_number(name: str, facts: Facts, options: ReadOptions) -> Number:
    """Stray cells are left for `decode`, which finds the first and names its row."""
    kinds = facts.kinds
    numbers = _count(facts, NUMBERS)
    if _count(facts, DATES) > numbers:
        order = options.date_order or shown_order(kinds)
        if not order:
            _refuse_both(facts, Kind.DAY_FIRST, Kind.MONTH_FIRST, "dates in both orders")
            if Kind.EITHER_FIRST in kinds:
                raise OddsmithError(f"{facts.examples[Kind.EITHER_FIRST]} {WHICH_ORDER}")
        return Number(name, "date", date_order=order)
    _refuse_both(facts, Kind.POINT, Kind.COMMA, "both decimal points and decimal commas")
    if len(facts.currencies) > 1:
        currencies = " and ".join(sorted(facts.currencies))
        raise OddsmithError(f"Column {quoted(name)} mixes {currencies}. Convert the amounts to one currency.")
    decimal = options.decimal or shown_decimal(kinds) or facts.origin.decimal
    if not decimal and Kind.EITHER_COMMA in kinds:
        raise OddsmithError(f"{facts.examples[Kind.EITHER_COMMA]} {WHICH_DECIMAL}")
    percent = 2 * facts.percents > numbers
    # Only a column that was written with marks of its own says anything about later files.
    return Number(
        name, "percent" if percent else "plain", facts.wholes is not None, decimal if facts.examples else None
    )


def _refuse_both(facts: Facts, one: Kind, other: Kind, what: str) -> None:
    if one in facts.kinds and other in facts.kinds:
        shown = [facts.examples[kind] for kind in (one, other) if kind in facts.examples]
        raise OddsmithError(f"{'. '.join(shown)}. The column has {what}. Write all its cells one way.")
