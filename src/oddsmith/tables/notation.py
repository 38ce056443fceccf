"""The ways of writing a number or a date. Each pattern serves both Python's `re` and Polars."""

import math
import re
from collections.abc import Container
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum, auto
from functools import cache

from oddsmith.tables.spelling import DateOrder, DecimalMark, narrow


class Kind(StrEnum):
    """What a cell looks like on its own."""

    WHOLE = auto()  # 12, $12, 1 200
    EITHER_POINT = auto()  # 1.234
    EITHER_COMMA = auto()  # 1,234
    POINT = auto()  # 1.5, 1,234,567
    COMMA = auto()  # 1,5, 1.234.567
    INFINITE = auto()
    DATE = auto()  # the year first, or the month by name
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER_FIRST = auto()
    MARK = auto()  # missing among numbers, but a level among text
    MISSING = auto()
    TEXT = auto()


NUMBERS = frozenset({Kind.WHOLE, Kind.EITHER_POINT, Kind.EITHER_COMMA, Kind.POINT, Kind.COMMA, Kind.INFINITE})
DATES = frozenset({Kind.DATE, Kind.DAY_FIRST, Kind.MONTH_FIRST, Kind.EITHER_FIRST})

CURRENCY = "(?:US\\$|R\\$|[$€£¥￥₹₩₽₺₪元]|EUR|USD|GBP|CHF)"
PERCENT = "[%％]"
_GAP = "[ \xa0\u202f\u2009]"
_GROUP = " \xa0\u202f\u2009'’"
_SIGN = "[-+−]"
_EXPONENT = "(?:[eE][-+]?[0-9]+)?"


def _dressed(digits: str) -> str:
    """A number with its sign, and a currency or percent sign; accountants put a loss in brackets, or its minus last."""
    before, after = f"{CURRENCY}{_GAP}?", f"{_GAP}?(?:{CURRENCY}|{PERCENT})"
    signed = f"(?:{_SIGN}?(?:{before})?|{before}{_SIGN})(?:{digits})(?:{after})?"
    return f"{signed}|\\((?:{before})?(?:{digits})\\)|(?:{digits})-"


def _whole(thousands: str) -> str:
    return f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUP}][0-9]{{3}})+)"


_MONTHS = ["january", "february", "march", "april", "may", "june", "july"]
_MONTHS += ["august", "september", "october", "november", "december"]
_MONTH_NAME = f"(?i:{'|'.join(f'{name[:3]}(?:{name[3:]})?' if name[3:] else name for name in _MONTHS)}|sept)\\.?"
_DAY, _MONTH, _LATE_DAY = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "(?:1[3-9]|2[0-9]|3[01])"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_CLOCK = (
    "(?:T|,? )([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))?[ \u202f]?([AaPp][Mm])?"
    "(?:Z|UTC|([-+])([0-9]{2}):?([0-9]{2})?)?"
)


def _dated(day: str) -> str:
    return f"(?:{day})(?:{_CLOCK})?"


# The first that matches decides.
PATTERNS = {
    Kind.WHOLE: _dressed(_whole("") + _EXPONENT),
    Kind.EITHER_POINT: _dressed("[1-9][0-9]{0,2}\\.[0-9]{3}"),
    Kind.EITHER_COMMA: _dressed("[1-9][0-9]{0,2},[0-9]{3}"),
    Kind.POINT: _dressed(
        f"(?:(?:{_whole(',')}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:\\.[0-9]*)?|\\.[0-9]+){_EXPONENT}"
    ),
    Kind.COMMA: _dressed(f"(?:{_whole('.')}(?:,[0-9]+)?|,[0-9]+){_EXPONENT}"),
    Kind.INFINITE: f"{_SIGN}?(?:(?i:inf|infinity)|∞)",
    Kind.DATE: _dated(
        f"[0-9]{{4}}[-/.年]{_MONTH}[-/.月]{_DAY}日?"
        f"|{_DAY}\\.?[- /]?{_MONTH_NAME},?[- /]?{_YEAR}|{_MONTH_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}"
    ),
    Kind.DAY_FIRST: _dated(f"{_LATE_DAY}[-/.]{_MONTH}[-/.]{_YEAR}"),
    Kind.MONTH_FIRST: _dated(f"{_MONTH}[-/.]{_LATE_DAY}[-/.]{_YEAR}"),
    Kind.EITHER_FIRST: _dated(f"{_MONTH}[-/.]{_MONTH}[-/.]{_YEAR}"),
}
NOT_DIGITS = {".": f"{CURRENCY}|[^-0-9.eE]", ",": f"{CURRENCY}|[^-0-9,eE]"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ONE_DAY = timedelta(days=1)
_LONGEST = 400
_may_be_quantity = re.compile(
    f"[-+−]?(?:inf|∞)|(?:[^a-z]*?|{CURRENCY}.*?|(?:{'|'.join(name[:3] for name in _MONTHS)}).*?)[0-9]|[-+−(]{CURRENCY}",
    re.IGNORECASE,
).match
_bare = re.compile(r"-?(?:([0-9]+)|([1-9][0-9]{0,2}\.[0-9]{3})|([0-9]+\.[0-9]+))").fullmatch
_BARE_KINDS = (Kind.WHOLE, Kind.EITHER_POINT, Kind.POINT)


def kind_of(cell: str) -> Kind:
    """What this trimmed cell looks like. Missing marks are the caller's to know."""
    # Most cells are settled here, without the milliseconds that compiling the full patterns takes.
    if bare := _bare(cell):
        return _BARE_KINDS[(bare.lastindex or 1) - 1]
    if len(cell) <= _LONGEST and _may_be_quantity(cell := narrow(cell)):
        for kind in PATTERNS:
            if _compiled(kind).fullmatch(cell):
                return kind
    return Kind.TEXT


@cache
def _compiled(kind: Kind) -> re.Pattern[str]:
    return re.compile(PATTERNS[kind])


def shown_decimal(kinds: Container[Kind]) -> DecimalMark | None:
    """The decimal mark that these cells prove, if they prove just one."""
    point, comma = Kind.POINT in kinds, Kind.COMMA in kinds
    return None if point == comma else "." if point else ","


def shown_order(kinds: Container[Kind]) -> DateOrder | None:
    """The order of day and month that these cells prove, if they prove just one."""
    day, month = Kind.DAY_FIRST in kinds, Kind.MONTH_FIRST in kinds
    return None if day == month else "dmy" if day else "mdy"


def is_percent(cell: str) -> bool:
    return cell.endswith(("%", "％"))


def parse_number(cell: str, kind: Kind, decimal: DecimalMark) -> float:
    """The value of a cell of one of the NUMBERS kinds. `decimal` settles those that could be read either way."""
    if kind is Kind.INFINITE:
        return math.inf
    mark = "." if kind is Kind.POINT else "," if kind is Kind.COMMA else decimal
    digits = re.sub(NOT_DIGITS[mark], "", narrow(cell).replace("−", "-").replace("(", "-")).replace(",", ".")
    value = -float(digits[:-1]) if digits.endswith("-") else float(digits)
    return value / 100 if is_percent(cell) else value


def parse_date(cell: str, order: DateOrder) -> float:
    """The days from 1970 to a cell of one of the DATES kinds. A day that does not exist is a ValueError."""
    cell = narrow(cell)
    clock = re.search(f"{_CLOCK}$", cell)
    first, second, year = re.findall("[0-9]+|[A-Za-z]+", cell[: clock.start()] if clock else cell)
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, year
    elif first.isalpha() or (order == "mdy" and second.isdigit()):
        month, day = first, second
    else:
        day, month = first, second
    number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3].lower()) + 1
    # Two-digit years turn over where spreadsheets turn them.
    century = 0 if len(year) == 4 else 2000 if int(year) < 30 else 1900
    moment = datetime(century + int(year), number, int(day), tzinfo=UTC) - _EPOCH
    if clock:
        hour, minute, seconds, half, sign, zone_hours, zone_minutes = clock.groups("")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        if int(hour) > 24 or int(minute) > 59:
            raise ValueError(cell)
        zone = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
        moment += timedelta(hours=hours, minutes=int(minute) - zone, seconds=float(seconds.replace(",", ".") or 0))
    return moment / _ONE_DAY


def days(value: date | timedelta) -> float:
    """A date's days from 1970, or a duration's length in days. A time with no zone is taken as UTC."""
    if isinstance(value, timedelta):
        return value / _ONE_DAY
    if isinstance(value, datetime):
        return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) / _ONE_DAY
    return float(value.toordinal() - _EPOCH.toordinal())
