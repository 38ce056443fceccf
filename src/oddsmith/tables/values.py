"""One value decoded as its column would be, without Polars. Whole columns defer to these rules."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from oddsmith.errors import OddsmithError
from oddsmith.tables.columns import UNSEEN, Column, Factor, Number
from oddsmith.tables.notation import DATES, NUMBERS, Kind, days, is_percent, kind_of, parse_date, parse_number
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.spelling import BLANKS, DateOrder, DecimalMark, label_text
from oddsmith.tables.terminal import quoted

_DEFAULTS = ReadOptions()

INFINITE = "is infinite. Correct the cell, or empty it to mark it as missing."
WHICH_DECIMAL = 'could hold a decimal mark or a thousands mark. Give the decimal mark: decimal="." or decimal=",".'
WHICH_ORDER = 'could be day-first or month-first. Choose with date_order="dmy" or date_order="mdy".'


class CellError(Exception):
    """What is wrong with a cell, to follow its place and its value in a message."""


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read the text of a Number's cells."""

    column: Number
    options: ReadOptions
    decimal: DecimalMark | None
    order: DateOrder | None
    assume_point: bool = True  # 1.234 is a fraction where nothing says otherwise
    exact: bool = True  # a bare number may stand for a percentage

    def value(self, text: str) -> float | None:
        cell = text.strip(BLANKS)
        if cell in self.options.missing_marks(numeric=True):
            return None
        kind = kind_of(cell)
        if self.column.form == "date":
            return self._date(cell, kind)
        if kind not in NUMBERS:
            raise CellError(
                "is not a number. Correct the cell, list it in na if it means missing, "
                f"or write C({self.column.name}) to treat the column as categories."
            )
        if not self.decimal and (kind is Kind.EITHER_COMMA or (kind is Kind.EITHER_POINT and not self.assume_point)):
            raise CellError(WHICH_DECIMAL)
        value = parse_number(cell, kind, self.decimal or ".")
        if math.isinf(value):
            raise CellError(INFINITE)
        if value in self.options.missing_numbers:
            return None
        if is_percent(cell) and self.column.form != "percent":
            raise CellError("is a percentage, but the column holds bare numbers. Write them all one way.")
        if self.column.form == "percent" and not (is_percent(cell) or self.exact):
            raise CellError("is a bare number, but the column holds percentages. Write it with its % sign.")
        return value

    def _date(self, cell: str, kind: Kind) -> float:
        if kind is Kind.EITHER_FIRST and not self.order:
            raise CellError(WHICH_ORDER)
        if kind not in DATES:
            raise CellError("is not a date. Write it as 2024-01-31, or list it in na if it means missing.")
        order = self.order or ("mdy" if kind is Kind.MONTH_FIRST else "dmy")
        try:
            return parse_date(cell, order)
        except ValueError:
            read_as = f' when read with date_order="{order}"' if kind is not Kind.DATE else ""
            raise CellError(f"is no day of the calendar{read_as}. Correct it, written as 2024-01-31.") from None


def is_null(value: Any) -> bool:
    """Whether this is None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ == "NAType" or (value != value) is True


def native(value: Any) -> Any:
    """A NumPy scalar as the Python value that it stands for."""
    if type(value).__module__ != "numpy" or value.ndim:
        return value
    if value.dtype.kind in "mM":
        return value.astype(f"{value.dtype.kind}8[us]").item()
    return value.item()


def level_code(text: str, column: Factor, options: ReadOptions, *, written: bool) -> int | None:
    """The code of a cell's text. `written` says that it comes from a file, where marks such as NA are missing."""
    if options.na is not None and options.declares_missing(text):
        return None
    code = column.code(text)
    if code == UNSEEN and written and text.strip(BLANKS) in options.missing_marks(numeric=column.takes_marks):
        return None
    return code


def decode_value(value: object, column: Column, options: ReadOptions = _DEFAULTS) -> float | int | None:
    """A float for a Number, or a code for a Factor. None is missing, and UNSEEN an unknown level."""
    if options.na is None:
        if type(column) is Factor:
            text = value if type(value) is str else label_text(value) if type(value) in (int, bool) else None
            if text is not None and (code := column.spellings.get(text)) is not None:
                return code
        elif type(value) is float and value - value == 0:
            return value
        elif type(value) is int and value.bit_length() < 64:
            return float(value)
    value = native(value)
    if is_null(value):
        return None
    if isinstance(column, Factor):
        return level_code(label_text(value), column, options, written=False)
    try:
        return _number(value, column, options)
    except CellError as problem:
        raise OddsmithError(f"Column {quoted(column.name)}: {quoted(value)} {problem}") from None


def _number(value: Any, column: Number, options: ReadOptions) -> float | None:
    if isinstance(value, str):
        order = options.date_order or column.date_order
        return Reading(column, options, options.decimal or column.decimal, order).value(value)
    if isinstance(value, date) and column.form != "date":
        raise CellError("is a date, but the column holds numbers. Give a number.")
    try:
        number = days(value) if isinstance(value, date | timedelta) else float(value)
    except TypeError, ValueError, OverflowError:
        raise CellError("is not a number. Give a number, or None if it is missing.") from None
    if math.isinf(number):
        raise CellError(INFINITE)
    return None if number in options.missing_numbers else number
