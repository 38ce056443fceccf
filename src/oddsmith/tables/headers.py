"""Which of a file's first rows is the header, and which are titles or units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from oddsmith.tables.notation import DATES, NUMBERS, Kind, kind_of
from oddsmith.tables.pages import Cells, PageTop, Row, words

_QUANTITIES = NUMBERS | DATES
_TITLE = (
    r"(?i)\b(19|20)[0-9]{2}\b|[:：] ?\S|\b(page|table|sheet|version) [0-9]|报表|统计表|导出|制表"
    r"|\b(report|export|extract|confidential)$|^(exported|generated|printed|prepared|downloaded)\b"
)
_UNIT = (
    r"(?i).*[(\[/%°$€£µμ²].*|.{1,2}|(year|yr|month|week|day|hour|min|minute|sec|second|unit|gram|point|tonne)s?"
    r"|mmhg|bpm|kcal|lbs|[mnu]?mol|usd|eur|gbp|count|percent|text|string|number|numeric|integer|float"
)
# The odds against a row of data standing out as it does: with the look of a title above it, and without.
_LIKELY, _CERTAIN = 36, 400


def find_header(rows: list[Row], lines: Sequence[str], marks: Collection[str]) -> int:
    """The header's place among the rows that these lines hold."""
    at = int(len(rows) > 2 and _is_merged(rows[0]) and not is_data(rows[1].cells, rows_under(rows, 1), marks))
    at = _first_full_row(rows, at, marks)
    for later in range(at + 1, min(at + 4, len(rows) - 1)):
        if not _is_title(rows[later - 1], rows[later], lines):
            break
        if _could_be_names(rows[later], rows_under(rows, later), marks):
            at = later
    return at


def rows_under(rows: list[Row], at: int) -> list[Row]:
    """The rows of data, were the one `at` the header."""
    return list(PageTop.at(rows, at).skip_repeats(rows[at + 1 :]))


def is_second_header(row: Row, below: list[Row], marks: Collection[str]) -> bool:
    """Whether the first row of data is all but certainly a row of headings."""
    return _is_words(row, marks) and _odds_against_data(row.cells, below, marks) >= _CERTAIN


def _is_title(row: Row, under: Row, lines: Sequence[str]) -> bool:
    """Whether a row reads as a title or as export details, though it may fill every column."""
    prose = ", " in lines[row.end - 1] and ", " not in lines[under.end - 1] and '"' not in lines[row.end - 1]
    repeats = len(set(words(row.cells))) < row.filled
    return prose or repeats or any(re.search(_TITLE, cell) or kind_of(cell) in _QUANTITIES for cell in row.cells)


def _could_be_names(row: Row, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row has a word of its own over each column, and is neither units nor data."""
    pairs = list(zip(row.cells, columns_of([each.cells for each in below]), strict=False))
    if not _is_words(row, marks) or any(cell and cell in column for cell, column in pairs):
        return False
    if any(not cell and any(column) for cell, column in pairs[1:]):
        return False
    if over_numbers := [cell for cell, column in pairs if cell and is_numeric(column, marks)]:
        units = [cell for cell in over_numbers if re.fullmatch(_UNIT, cell)]
        return 2 * len(units) <= len(over_numbers)
    return _odds_against_data(row.cells, below, marks) >= _LIKELY


def _is_words(row: Row, marks: Collection[str]) -> bool:
    """Whether a row is words, all different."""
    return len(set(words(row.cells))) == row.filled and not any(_is_value(cell, marks) for cell in row.cells)


def _is_value(cell: str, marks: Collection[str]) -> bool:
    return bool(cell) and (cell in marks or kind_of(cell) is not Kind.TEXT)


def _odds_against_data(cells: Cells, below: list[Row], marks: Collection[str]) -> int:
    """Where a column has one odd cell among n, it comes first once in n times. It takes two such columns to tell."""
    odd = 0
    for cell, column in zip(cells, columns_of([row.cells for row in below]), strict=False):
        if cell and cell.lower() in (counts := Counter(words(column))):
            return 0
        odd += bool(cell and counts and (min(counts.values()) > 1 or is_numeric(column, marks)))
    return int(len(below) ** min(odd, 9)) if odd > 1 else 0


def _first_full_row(rows: list[Row], start: int, marks: Collection[str]) -> int:
    """The first row that is as full as the data, unless that is data or a block of export details."""
    fills = sorted(row.filled for row in rows[(start + len(rows)) // 2 :])
    usual = max(fills[len(fills) // 2], min(2, fills[-1]))
    # The first name may be absent, over the index of R or pandas.
    at = next(
        i for i, row in enumerate(rows[start:], start) if row.filled + (row.filled > 1 and not row.cells[0]) >= usual
    )
    for later in range(at + 1, min(at + 20, len(rows) - 1)):
        row, above = rows[later], rows[at:later]
        widest = max(each.filled for each in above)
        # Details come as a name and a value, and a title may hold separators. Where that makes them as wide as the
        # table, only an empty row, in a file that is not double-spaced, parts them from the header.
        parted = row.end > above[-1].end + 1 and rows[later + 1].end == row.end + 1 and row.cells != rows[at].cells
        heads = widest <= 2 < row.filled or (parted and row.filled == widest and (widest <= 2 or len(above) == 1))
        heads = heads or (len(set(row.cells) - {""}) >= usual and len(above) == 1 and _is_stamped(above[0]))
        if heads and _heads_numbers(row, rows[later + 1 :], marks):
            return later
    return at - 1 if at > start and is_data(rows[at].cells, rows_under(rows, at), marks) else at


def _is_merged(row: Row) -> bool:
    """Whether a row is one title, repeated in every cell that it spanned."""
    return row.filled > 2 and len(set(row.cells) - {""}) == 1 and kind_of(max(row.cells)) is Kind.TEXT


def _is_stamped(row: Row) -> bool:
    """Whether a row is words and one date, as the details of an export are."""
    others = [kind for cell in row.cells if (kind := kind_of(cell)) is not Kind.TEXT]
    return len(others) == 1 and others[0] in DATES


def _heads_numbers(row: Row, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row is all words, some of them over columns of numbers."""
    if any(_is_value(cell, marks) for cell in row.cells):
        return False
    columns = columns_of([each.cells for each in below])
    return any(cell and is_numeric(column, marks) for cell, column in zip(row.cells, columns, strict=False))


def columns_of(rows: Sequence[Cells]) -> list[Cells]:
    return list(zip_longest(*rows, fillvalue=""))


def is_numeric(column: Cells, marks: Collection[str]) -> bool:
    present = [cell for cell in column[:20] if cell not in marks]
    return 2 * sum(kind_of(cell) in _QUANTITIES for cell in present) > len(present)


def is_data(cells: Cells, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row is like those under it. Years, and numbers that count the columns, may be headings."""
    numbers, repeats = [], 0
    for cell, column in zip(cells, columns_of([row.cells for row in below]), strict=False):
        if cell in marks:
            continue
        if kind_of(cell) in _QUANTITIES:
            numbers.append(cell)
        elif is_numeric(column, marks) or (cell not in column and 2 * len(set(column)) <= len(column)):
            return False
        else:
            repeats += cell in column
    years = all(re.fullmatch("(19|20)[0-9]{2}", cell) for cell in numbers)
    if not repeats and (
        years or numbers in ([str(n + first) for n in range(max(2, len(numbers)))] for first in (0, 1))
    ):
        return False
    return bool(numbers) or repeats == len(cells) > 1


def is_units(cells: Cells, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row has words over the columns of numbers, and nothing that could be data."""
    worded = 0
    for cell, column in zip(cells, columns_of([row.cells for row in below]), strict=False):
        if cell and (cell in column or kind_of(cell) in _QUANTITIES):
            return False
        worded += cell not in marks and is_numeric(column, marks)
    # One word alone may be a stray cell, unless it has the look of a unit.
    return worded > 1 or (worded == 1 and ("" in cells or any(re.search(r"[(\[/%°]", cell) for cell in cells)))
