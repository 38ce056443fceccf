"""Looking at every cell of a batch, to find the facts about its columns."""

import re
from collections import Counter
from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.cells import (
    FEW,
    as_floats,
    as_text,
    check_length,
    first_index,
    holds_dates,
    holds_quantities,
    kinds_of,
    mostly_distinct,
    narrowed,
    small_wholes,
    usable,
)
from oddsmith.tables.columns import LabelType
from oddsmith.tables.facts import FEW_VALUES, SKETCH, Facts, Wholes, sketch_of
from oddsmith.tables.notation import CURRENCY, NUMBERS, PERCENT, Kind
from oddsmith.tables.options import MAX_LABELS, MAX_LEVELS, ReadOptions
from oddsmith.tables.spelling import BLANKS
from oddsmith.tables.table import Batch
from oddsmith.tables.terminal import quoted


class Role(Enum):
    """What a column is for. Cluster and stratum ids need no survey: see `decode_ids`."""

    PREDICTOR = auto()  # named in the formula: a Number or a Factor, as its cells say
    CANDIDATE = auto()  # brought in by ".": the same, unless it is an identifier
    FACTOR = auto()  # inside C()
    TARGET = auto()  # a Factor of labels; measurements (over 1,000 values) are an error
    NUMBER = auto()  # weights, trials, successes, an offset


type Roles = Mapping[str, Role]
LABELLED = (Role.FACTOR, Role.TARGET)


@dataclass(frozen=True, slots=True)
class Survey:
    """The facts about each column. Add surveys in the order of their rows."""

    rows: int
    roles: Roles
    facts: dict[str, Facts]
    options: ReadOptions

    def __add__(self, later: Survey) -> Survey:
        if not (self.rows and later.rows):
            return self if self.rows else later
        facts = {}
        for name, role in self.roles.items():
            facts[name] = self.facts[name].merge(later.facts[name], keep_counts=role in LABELLED)
            _check_levels(name, len(facts[name].counts or ()))
        return replace(self, rows=self.rows + later.rows, facts=facts)


def survey(batch: Batch, roles: Roles) -> Survey:
    """Look at every cell of these columns."""
    facts = dict(zip(roles, batch.by_column(lambda name: _facts(batch, name, roles[name]), roles), strict=True))
    return Survey(batch.height, dict(roles), facts, batch.options)


def _facts(batch: Batch, name: str, role: Role) -> Facts:
    cells, origin = usable(batch, name), batch.origins[name]
    if role is Role.TARGET and cells.head(20 * MAX_LABELS).n_unique() > 2 * MAX_LABELS:
        # These rows are enough for the error that measurements will get.
        cells = cells.head(20 * MAX_LABELS)
    if holds_quantities(cells) and role not in LABELLED and not origin.category:
        return _quantity_facts(batch, name, cells)
    if origin.written and cells.dtype == pl.String:
        return _written_facts(batch, name, cells, role)
    return _label_facts(batch, name, cells, role)


def _quantity_facts(batch: Batch, name: str, cells: pl.Series) -> Facts:
    origin, present = batch.origins[name], len(cells) - cells.null_count()
    if holds_dates(cells):
        return Facts(origin, Counter({Kind.DATE: present}))
    values = as_floats(cells, batch.options)
    wholes = _wholes(values)
    widths = {0}
    if wholes and origin.written:
        ends = (values.min(), values.max())
        widths = {len(f"{end:.0f}") if end >= 0 else 0 for end in ends if isinstance(end, float)}
    kind = Kind.WHOLE if wholes else Kind.POINT
    return Facts(origin, Counter({kind: present} if present else None), wholes=wholes, widths=frozenset(widths))


def _wholes(values: pl.Series) -> Wholes | None:
    # The first few cells nearly always settle both questions, which spares the passes over all of them.
    if len(values) and (first := values[0]) is not None and first % 1 > 0:
        return None
    start = {value for value in values.head(32).to_list() if value is not None and value == value}
    if not all(value.is_integer() for value in start) or not (values == values.floor()).all():
        return None
    few = None
    if len(start) <= FEW_VALUES and len(distinct := values.unique().drop_nulls().drop_nans()) <= FEW_VALUES:
        few = frozenset(distinct.to_list())
    first, last = (values[0], values[-1]) if len(values) and not values.has_nulls() else (0, 0)
    spans = last - first == len(values) - 1 and not values.has_nulls()
    return Wholes(few, (first, last) if spans and (values.diff() == 1).all() else None)


def _tally(batch: Batch, name: str, cells: pl.Series, role: Role) -> tuple[pl.Series, pl.Series, bool]:
    """Cells, the rows that each stands for, and whether they are few enough to keep."""
    if small := small_wholes(cells):
        _, distinct, counts = small
        return distinct, pl.Series(counts[counts > 0]), True
    present = cells.drop_nulls() if cells.has_nulls() else cells
    if role not in LABELLED and mostly_distinct(present):
        distinct, rows, keep = present, pl.repeat(1, len(present), eager=True), False
    else:
        distinct, rows = present.alias("cell").value_counts().get_columns()
        keep = role in LABELLED or len(distinct) <= SKETCH
    if keep:
        _check_levels(name, len(distinct))
    if distinct.dtype == pl.String and (len(distinct) > FEW or max(map(len, distinct.to_list()), default=0) > FEW):
        check_length(batch, name, cells)
    return distinct, rows, keep


def _label_facts(batch: Batch, name: str, cells: pl.Series, role: Role) -> Facts:
    """For cells whose type is known: text stays text, and numbers become labels."""
    origin, dtype = batch.origins[name], cells.dtype
    distinct, rows, keep = _tally(batch, name, cells, role)
    if not keep:
        return Facts(origin, Counter({Kind.TEXT: int(rows.sum())}), "text", hashes=sketch_of(distinct.cast(pl.String)))
    counts: Counter[str] = Counter()
    for label, count in zip(as_text(distinct).to_list(), rows.to_list(), strict=True):
        if label is not None and not batch.options.declares_missing(label):
            counts[label] += count
    label_type: LabelType | None = "bool" if dtype == pl.Boolean else "text"
    if dtype.is_numeric():
        label_type = None if origin.written else "int" if dtype.is_integer() else "float"
    kind = Kind.TEXT if label_type in ("text", "bool") else Kind.WHOLE
    widths = frozenset(len(label) if label.isdigit() else 0 for label in counts)
    return Facts(origin, +Counter({kind: counts.total()}), label_type if counts else None, counts=counts, widths=widths)


def _written_facts(batch: Batch, name: str, cells: pl.Series, role: Role) -> Facts:
    """For text that may spell numbers or dates."""
    distinct, rows, keep = _tally(batch, name, cells, role)
    found = kinds_of(distinct, batch.options)
    names = found.unique().to_list() if len(found) > FEW else set(found.to_list())
    kinds = Counter({Kind(k): int((rows if len(names) == 1 else rows.filter(found == k)).sum()) for k in names})
    kept = distinct
    if kinds.pop(Kind.MISSING, 0):
        kept, rows, found = (series.filter(found != Kind.MISSING.value) for series in (distinct, rows, found))
    counts = Counter(dict(zip(kept.to_list(), rows.to_list(), strict=True))) if keep else None
    facts = Facts(batch.origins[name], kinds, counts=counts, hashes=None if keep else sketch_of(kept))
    if kinds.keys() <= {Kind.MARK}:
        return replace(facts, wholes=Wholes(), widths=frozenset())
    examples = {}
    for kind in kinds.keys() - {Kind.TEXT, Kind.MARK, Kind.WHOLE, Kind.DATE}:
        of_kind = kept.filter(found == kind.value)
        index = int(cells.is_in(of_kind.implode()).arg_true()[0]) if keep else first_index(cells, of_kind[0])
        examples[kind] = f"{batch.place(name, index)}: {quoted(cells[index])}"
    if kinds.keys().isdisjoint(NUMBERS):
        return replace(facts, examples=examples)
    numeric = found.is_in([kind.value for kind in NUMBERS])
    numbers, rows = narrowed(kept.filter(numeric).str.strip_chars(BLANKS)), rows.filter(numeric)
    facts = replace(
        facts,
        examples=examples,
        percents=int(rows.filter(numbers.str.contains(PERCENT)).sum()),
        currencies=frozenset(numbers.filter(numbers.str.contains(CURRENCY)).str.extract(CURRENCY, 0).unique()),
    )
    if numbers.cast(pl.Float64, strict=False).has_nulls():
        return facts
    wholes = _wholes(as_floats(narrowed(cells).str.strip_chars(BLANKS).cast(pl.Float64, strict=False), batch.options))
    if not re.fullmatch("[0-9]+", numbers[0]) or not numbers.str.contains("^[0-9]+$").all():
        return replace(facts, wholes=wholes)
    widths = frozenset(numbers.str.len_bytes().unique())
    return replace(facts, wholes=wholes, widths=widths, leading_zero=numbers.str.contains("^0.").any())


def _check_levels(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise OddsmithError(
            f"Column {quoted(name)} has more than the limit of {MAX_LEVELS:,} levels. Group them, or leave it out."
        )
