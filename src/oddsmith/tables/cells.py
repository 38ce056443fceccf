"""Work on a whole column of cells: tallies, kinds and conversions."""

from collections.abc import Collection
from functools import cache

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.records import Integers
from oddsmith.tables.notation import PATTERNS, Kind, kind_of
from oddsmith.tables.options import MAX_CELL, ReadOptions
from oddsmith.tables.spelling import BLANKS, NARROW, label_text
from oddsmith.tables.table import Batch

# Up to this many distinct cells, a Python loop costs less than setting Polars to work.
FEW = 1_000
MICROSECONDS_A_DAY = 86_400e6
_DATES = frozenset({pl.Date, pl.Datetime})


def holds_dates(cells: pl.Series) -> bool:
    return type(cells.dtype) in _DATES


@cache
def _is_quantity(kind: type[pl.DataType]) -> bool:
    return kind.is_numeric() or kind in (pl.Date, pl.Datetime, pl.Duration, pl.Null)


def holds_quantities(cells: pl.Series) -> bool:
    """Whether Polars holds these cells as numbers, dates or durations."""
    return _is_quantity(type(cells.dtype))


def as_floats(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """Quantities as Float64, with dates in days and the user's marks as nulls. NaN and infinities stay."""
    kind = type(cells.dtype)
    if kind is pl.Datetime:
        return cells.dt.epoch("us") / MICROSECONDS_A_DAY
    if kind is pl.Duration:
        return cells.dt.total_microseconds() / MICROSECONDS_A_DAY
    if kind is pl.Date:
        return cells.to_physical().cast(pl.Float64)
    values = cells if kind is pl.Float64 else cells.cast(pl.Float64)
    return blank_out(values, options.missing_numbers)


def blank_out(cells: pl.Series, marks: Collection[object]) -> pl.Series:
    return cells.set(cells.is_in(list(marks)).fill_null(False), None) if marks else cells


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text, with 1.0 spelt "1" and NaN as null."""
    if cells.dtype.is_float() or cells.dtype.is_temporal():
        cells = cells.fill_nan(None) if cells.dtype.is_float() else cells
        values = cells.drop_nulls().unique()
        labels = pl.Series([label_text(value) for value in values.to_list()], dtype=pl.String)
        return cells.replace_strict(values, labels, default=None, return_dtype=pl.String)
    return cells.cast(pl.String)


def narrowed(cells: pl.Series) -> pl.Series:
    """Text with its full-width digits, letters and signs in ASCII."""
    # Their UTF-8 starts with one rare byte, so this search is quick.
    return cells.str.replace_many(NARROW) if cells.str.contains("[＋-ｚ]").any() else cells


def unpatterned(cells: pl.Series) -> pl.Series:
    """Polars takes a name such as "^a.*$" for a pattern, even in a method of the series that bears it."""
    return cells.alias("") if cells.name.startswith("^") else cells


def usable(batch: Batch, name: str) -> pl.Series:
    """A column of the batch, as quantities, booleans or text."""
    cells = unpatterned(batch.columns[name])
    if holds_quantities(cells):
        return cells
    if cells.dtype.is_nested() or isinstance(cells.dtype, pl.Object | pl.Binary):
        raise OddsmithError(
            f"{batch.place(name, 0)} holds a value of type {cells.dtype}. Give numbers, dates or text, or leave it out."
        )
    return cells if cells.dtype in (pl.String, pl.Boolean) else as_text(cells)


def mostly_distinct(cells: pl.Series) -> bool:
    """Whether a long column repeats so little that tallying it would cost more than it saves."""
    return len(cells) > 50 * FEW and cells.head(10 * FEW).n_unique() > 8 * FEW


def check_length(batch: Batch, name: str, cells: pl.Series) -> None:
    too_long = cells.str.len_chars() > MAX_CELL
    if too_long.any():
        raise OddsmithError(
            f"{batch.place(name, too_long.arg_true()[0])} is longer than the limit of {MAX_CELL:,} characters. "
            "Shorten it, or leave the column out."
        )


def first_index(cells: pl.Series, value: object) -> int:
    return int((cells == value).arg_true()[0])


def kinds_of(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """The Kind of each of these written cells, none of them null."""
    missing, marks = options.missing_marks(numeric=False), options.missing_marks(numeric=True)
    if len(cells) <= FEW:
        trimmed = [cell.strip(BLANKS) for cell in cells.to_list()]
        found = [Kind.MISSING if c in missing else Kind.MARK if c in marks else kind_of(c) for c in trimmed]
        return pl.Series([kind.value for kind in found], dtype=pl.String)
    cells = cells.str.strip_chars(BLANKS)
    kinds = pl.repeat(Kind.TEXT.value, len(cells), eager=True)
    # A match takes its cells out of the running, so most cells meet only a few patterns.
    left = pl.DataFrame({"cell": cells, "narrow": narrowed(cells)}).with_row_index()
    tests = {Kind.MISSING: pl.col("cell").is_in(list(missing)), Kind.MARK: pl.col("cell").is_in(list(marks))}
    tests |= {kind: pl.col("narrow").str.contains(f"^(?:{pattern})$") for kind, pattern in PATTERNS.items()}
    for kind, test in tests.items():
        matches = left.select(test).to_series()
        if matches.any():
            kinds.scatter(left["index"].filter(matches), kind.value)
            left = left.filter(~matches)
        if left.is_empty():
            break
    return kinds


def small_wholes(cells: pl.Series) -> tuple[Integers, pl.Series, Integers] | None:
    """For whole numbers from 0 to 255 with none missing: them, their distinct values, and the count of each number.

    Such a column is the usual target, and counting it needs no hashing.
    """
    if not len(cells) or not cells.dtype.is_signed_integer() or cells.dtype == pl.Int128 or cells.has_nulls():
        return None
    values = cells.to_numpy()
    if values.min() < 0 or values.max() > 255:
        return None
    counts = np.bincount(values)
    return values, pl.Series(np.flatnonzero(counts)), counts
