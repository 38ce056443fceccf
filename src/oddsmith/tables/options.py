"""What a user may say about a file, and the limits on what is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from oddsmith.errors import OddsmithError
from oddsmith.tables.spelling import BLANKS, PLAIN_NUMBER, DateOrder, DecimalMark

MAX_COLUMNS = 100_000
MAX_LEVELS = 1_000_000
MAX_LABELS = 1_000
MAX_CELL = 131_072
MAX_LINE = 16 << 20
MAX_SHEET_CELLS = 200_000_000

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "bar": "|", "space": " "}
_MISSING = frozenset({"", "NA"})
_MISSING_NUMBER = _MISSING | {"N/A", "n/a", "#N/A", "?", ".", "NaN", "nan", "NAN", "null", "NULL"}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file. `sheet` is a name, or a number from 1."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    na: Sequence[str] | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if self.na is not None:
            marks = [self.na] if isinstance(self.na, str | int | float) else self.na
            object.__setattr__(self, "na", tuple(str(mark).strip() for mark in marks))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, str(self.separator))
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise OddsmithError(f'separator must be one character, such as ";" or "tab", not {self.separator!r}.')
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise OddsmithError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, "dmy", "mdy"):
            raise OddsmithError(f'date_order must be "dmy" or "mdy", not {self.date_order!r}.')
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError, TypeError, ValueError:
                raise OddsmithError(f'Unknown encoding {self.encoding!r}. Try "utf-8", "gbk" or "cp1252".') from None

    def missing_marks(self, *, numeric: bool) -> frozenset[str]:
        """The cells of a text file that are missing: in a column of numbers or a target, or in any other."""
        if self.na is not None:
            return frozenset({"", *self.na})
        return _MISSING_NUMBER if numeric else _MISSING

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The marks in `na` that are numbers: -999 also marks -999.0."""
        return tuple(float(mark) for mark in self.na or () if re.fullmatch(PLAIN_NUMBER, mark))

    def declares_missing(self, text: str) -> bool:
        """Whether the user's own `na` names this cell. That holds in typed tables too."""
        cell = text.strip(BLANKS)
        if self.missing_numbers and re.fullmatch(PLAIN_NUMBER, cell):
            return float(cell) in self.missing_numbers
        return cell in (self.na or ())
