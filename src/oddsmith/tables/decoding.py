"""Cells to numbers and level codes, for training rows and new rows alike."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.cells import (
    FEW,
    as_floats,
    as_text,
    blank_out,
    holds_dates,
    holds_quantities,
    kinds_of,
    mostly_distinct,
    narrowed,
    small_wholes,
    usable,
)
from oddsmith.tables.columns import Column, Factor, Number
from oddsmith.tables.notation import NOT_DIGITS, NUMBERS, PERCENT, Kind, shown_decimal, shown_order
from oddsmith.tables.spelling import BLANKS
from oddsmith.tables.table import Batch
from oddsmith.tables.terminal import quoted
from oddsmith.tables.values import INFINITE, CellError, Reading, level_code

_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M:%S%.fZ", " %H:%M")


def decode(batch: Batch, columns: Iterable[Column]) -> pl.DataFrame:
    """A Float64 column per Number and Int32 codes per Factor. Null is missing, and UNSEEN an unknown level."""
    decoded = batch.by_column(
        lambda c: (_numbers(batch, c) if isinstance(c, Number) else _codes(batch, c)).alias(c.name), columns
    )
    return pl.DataFrame(decoded or None, height=batch.height)


def decode_ids(batch: Batch, name: str) -> pl.Series:
    """Cluster or stratum ids as text, in their exact spelling. Null is missing."""
    cells, options = usable(batch, name), batch.options
    if batch.origins[name].written:
        cells, marks = batch.verbatim(name), options.missing_marks(numeric=False)
    else:
        marks = frozenset(options.na or ())
    return blank_out(as_text(cells).str.strip_chars(BLANKS), marks).alias(name)


def _codes(batch: Batch, column: Factor) -> pl.Series:
    cells, options, written = usable(batch, column.name), batch.options, batch.origins[column.name].written
    if written and column.label_type == "text" and cells.dtype != pl.String:
        cells = batch.verbatim(column.name)
    codes, rest = None, cells
    if cells.dtype == pl.String and options.na is None:
        codes = cells.cast(pl.Enum(column.levels), strict=False).to_physical().cast(pl.Int32)
        if codes.null_count() == cells.null_count():
            return codes
        rest = cells.filter(codes.is_null())
    small = small_wholes(cells)
    distinct = small[1] if small else rest.unique().drop_nulls()
    labels = as_text(distinct).to_list()
    found = [None if label is None else level_code(label, column, options, written=written) for label in labels]
    if small and None not in found:
        table = np.zeros(len(small[2]), np.int32)
        table[distinct.to_numpy()] = np.array(found)
        return pl.Series(table.take(small[0]))
    others = _look_up(cells, distinct.cast(cells.dtype) if small else distinct, pl.Series(found, dtype=pl.Int32))
    return others if codes is None else codes.fill_null(others)


def _look_up(cells: pl.Series, keys: pl.Series, values: pl.Series) -> pl.Series:
    if keys.is_empty():
        return values.clear(len(cells))
    return cells.replace_strict(keys, values, default=None, return_dtype=values.dtype)


def _numbers(batch: Batch, column: Number) -> pl.Series:
    cells = usable(batch, column.name)
    if holds_dates(cells) and column.form != "date":
        return _parse(batch, column, cells.cast(pl.String))
    origin = batch.origins[column.name]
    # A file's bare numbers are not percentages, nor dates: a sheet counts its days from another year.
    if (column.form == "date" and origin.written) or (column.form == "percent" and not origin.exact):
        return _parse(batch, column, as_text(batch.verbatim(column.name)))
    if not (holds_quantities(cells) or cells.dtype == pl.Boolean):
        return _parse(batch, column, cells)
    values = as_floats(cells, batch.options)
    # One finite sum shows that there is neither a NaN nor an infinity.
    if not cells.dtype.is_float() or math.isfinite(values.sum()):
        return values
    if (infinite := values.is_infinite()).any():
        index = infinite.arg_true()[0]
        raise OddsmithError(
            f"{batch.place(column.name, index)}: {quoted(batch.verbatim(column.name)[index])} {INFINITE}"
        )
    return values.fill_nan(None)


def _parse(batch: Batch, column: Number, cells: pl.Series) -> pl.Series:
    """Read text as numbers: the common forms of a long column in Polars, and whatever is left one by one."""
    origin, options = batch.origins[column.name], batch.options
    each_row = mostly_distinct(cells)
    texts = cells.fill_null("") if each_row else cells.unique(maintain_order=True).drop_nulls()
    kinds = kinds_of(texts, options)
    seen = set(map(Kind, kinds.unique()))
    reading = Reading(
        column,
        options,
        decimal=options.decimal or shown_decimal(seen) or origin.decimal or column.decimal,
        order=options.date_order or column.date_order or shown_order(seen),
        assume_point=origin.assume_point,
        exact=origin.exact,
    )
    values = pl.Series(dtype=pl.Float64).clear(len(texts))
    if len(texts) > FEW:
        convert = _common_dates if column.form == "date" else _common_numbers
        values = convert(narrowed(texts.str.strip_chars(BLANKS)), kinds, reading)
    rest = texts.filter(values.is_null()).unique(maintain_order=True)
    found = []
    for text in rest.to_list():
        try:
            found.append(reading.value(text))
        except CellError as problem:
            place = batch.place(column.name, (cells == text).arg_true()[0])
            raise OddsmithError(f"{place}: {quoted(text.strip(BLANKS))} {problem}") from None
    values = values.fill_null(_look_up(texts, rest, pl.Series(found, dtype=pl.Float64)))
    return values if each_row else _look_up(cells, texts, values)


def _common_numbers(texts: pl.Series, kinds: pl.Series, reading: Reading) -> pl.Series:
    mark, percent = reading.decimal or ".", reading.column.form == "percent"
    readable = NUMBERS - {Kind.INFINITE, Kind.COMMA if mark == "." else Kind.POINT}
    if not reading.decimal:
        readable -= {Kind.EITHER_COMMA} if reading.assume_point else {Kind.EITHER_COMMA, Kind.EITHER_POINT}
    digits = texts.str.replace_many(["−", "("], ["-", "-"]).str.replace_all(NOT_DIGITS[mark], "")
    values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if percent:
        # Divided row by row: Polars would multiply by a constant's inverse, which rounds otherwise than Python.
        values /= pl.Series([100.0]).extend_constant(100.0, len(values) - 1)
    fits = kinds.is_in([kind.value for kind in readable]) & (texts.str.contains(PERCENT) == percent)
    return blank_out(values.set(~(fits & values.is_finite()).fill_null(False), None), reading.options.missing_numbers)


def _common_dates(texts: pl.Series, kinds: pl.Series, reading: Reading) -> pl.Series:
    days = ["%Y-%m-%d", *{"dmy": ["%d/%m/%Y", "%d.%m.%Y"], "mdy": ["%m/%d/%Y"], None: []}[reading.order]]
    # Polars would read a two-digit year as one of the first century.
    fits = texts.str.contains("^[0-9]{4}-|^[0-9]+[/.][0-9]+[/.][0-9]{4}") & (kinds != Kind.TEXT.value)
    texts = texts.set(~fits | (kinds == Kind.MISSING.value), None)
    best = max((day + clock for day in days for clock in _CLOCKS), key=lambda form: _moments(texts[:50], form).count())
    return as_floats(_moments(texts, best), reading.options)


def _moments(texts: pl.Series, form: str) -> pl.Series:
    return texts.str.to_datetime(form, time_unit="us", strict=False)
