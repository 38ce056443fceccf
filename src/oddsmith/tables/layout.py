"""Where the table lies in a text file: its separator, its header, and the rows around it that are not data."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from oddsmith.errors import OddsmithError
from oddsmith.tables.notation import DATES, NUMBERS, Kind, kind_of
from oddsmith.tables.options import MAX_CELL, MAX_COLUMNS, ReadOptions
from oddsmith.tables.spelling import BLANKS

SEPARATORS = "\t;|,"
_QUANTITIES = NUMBERS | DATES

type Cells = Sequence[str]


@dataclass(frozen=True, slots=True)
class Row:
    cells: list[str]  # trimmed
    end: int  # the number of its last line

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    header: list[str]  # a heading for each cell that a row must have
    header_line: int
    skip: int  # the lines above the first row of data
    sample: list[list[str]]  # the first rows of data
    units_line: int | None


def split_rows(lines: Iterable[str], separator: str) -> list[Row]:
    """The rows that are not empty."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    rows = (Row([cell.strip(BLANKS) for cell in cells], reader.line_num) for cells in reader)
    return [row for row in rows if row.filled]


def find_layout(lines: list[str], options: ReadOptions, label: str, separator: str | None) -> Layout:
    """The layout of a file that starts with these lines."""
    if lines and (declared := re.fullmatch(r'"?sep=([^"\n])"?[,;\t|]*\n?', lines[0], re.IGNORECASE)):
        lines, separator = ["\n", *lines[1:]], separator or (declared[1] if declared[1].isascii() else None)
    if any(line.count(each) >= MAX_COLUMNS for line in lines for each in separator or SEPARATORS):
        raise OddsmithError(f"{label} has too many columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
    try:
        separator = separator or _find_separator(lines)
        rows = split_rows(lines, separator)
    except csv.Error:
        raise OddsmithError(
            f"{label} has a cell longer than the limit of {MAX_CELL:,} characters. Look for a quote that never closes."
        ) from None
    if not rows:
        raise OddsmithError(f"{label} is empty. It needs a header row, with a row of data under it for each case.")
    marks = options.missing_marks(numeric=True)
    if len(rows) > 2 and _is_merged(rows[0]) and not _is_data(rows[1].cells, rows[2:], marks):
        del rows[0]
    at = _find_header(rows, marks)
    header, body = rows[at], rows[at + 1 :]
    if _is_data(header.cells, body, marks):
        raise OddsmithError(f"{label} has no header: line {header.end} looks like data. Add a row of column names.")
    units = body.pop(0) if body and _is_units(body[0].cells, body[1:], marks) else None
    sample = [row.cells for row in body]
    names = _pad_header(header.cells, sample, quoted=lines[header.end - 1].startswith('"'))
    return Layout(separator, names, header.end, (units or header).end, sample, units.end if units else None)


def _find_separator(lines: list[str]) -> str:
    """The candidate with the steadiest count of cells, and the fewest other candidates left inside them."""
    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text]

    def steadiness(separator: str) -> float:
        try:
            rows = split_rows(lines, separator)
        except csv.Error:
            return 0
        width, count = _usual_width(rows)
        steady = [row for row in rows if len(row.cells) == width]
        # A lone column of decimal commas also splits steadily, but only below its heading.
        if width < 2 or (separator == "," and _is_lone_column(rows)):
            return 0
        cells = [cell for row in steady[:10] for cell in row.cells]
        tangled = sum(any(other in cell for other in present) and kind_of(cell) is Kind.TEXT for cell in cells)
        return 2 + count / len(rows) - tangled / len(cells) / 2

    if len(present) == 1 and present != [","]:
        return present[0]
    scores = {separator: steadiness(separator) for separator in present}
    # With no steady candidate the table has one column, which an absent separator leaves whole.
    return max(SEPARATORS, key=lambda separator: scores.get(separator, 1))


def _is_lone_column(rows: list[Row]) -> bool:
    if len(rows[0].cells) > 1:
        return False
    return all(len(row.cells) == 1 or kind_of(",".join(row.cells)) in NUMBERS for row in rows)


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest count of cells, and its rows. Lines of a title may outnumber a short table's."""
    counts = Counter(len(row.cells) for row in rows)
    if rows and len(rows[-1].cells) > 1 and counts[len(rows[-1].cells)] > 1:
        del counts[1]
    return max(counts.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def _find_header(rows: list[Row], marks: Collection[str]) -> int:
    """The first row that is as full as the data, unless that is data or a block of export details."""
    fills = sorted(row.filled for row in rows[len(rows) // 2 :])
    usual = max(fills[len(fills) // 2], min(2, fills[-1]))
    # The first name may be absent, over the index of R or pandas.
    at = next(i for i, row in enumerate(rows) if row.filled + (row.filled > 1 and not row.cells[0]) >= usual)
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
    return at - 1 if at and _is_data(rows[at].cells, rows[at + 1 :], marks) else at


def _is_merged(row: Row) -> bool:
    """Whether a row is one title, repeated in every cell that it spanned."""
    return row.filled > 2 and len(set(row.cells) - {""}) == 1 and kind_of(max(row.cells)) is Kind.TEXT


def _is_stamped(row: Row) -> bool:
    """Whether a row is words and one date, as the details of an export are."""
    others = [kind for cell in row.cells if (kind := kind_of(cell)) is not Kind.TEXT]
    return len(others) == 1 and others[0] in DATES


def _heads_numbers(row: Row, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row is all words, some of them over columns of numbers."""
    if any(cell and (cell in marks or kind_of(cell) is not Kind.TEXT) for cell in row.cells):
        return False
    columns = columns_of([each.cells for each in below])
    return any(cell and is_numeric(column, marks) for cell, column in zip(row.cells, columns, strict=False))


def columns_of(rows: Sequence[Cells]) -> list[Cells]:
    return list(zip_longest(*rows, fillvalue=""))


def is_numeric(column: Cells, marks: Collection[str]) -> bool:
    present = [cell for cell in column[:20] if cell not in marks]
    return 2 * sum(kind_of(cell) in _QUANTITIES for cell in present) > len(present)


def _is_data(cells: Cells, below: list[Row], marks: Collection[str]) -> bool:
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


def _is_units(cells: Cells, below: list[Row], marks: Collection[str]) -> bool:
    """Whether a row has words over the columns of numbers, and nothing that could be data."""
    worded = 0
    for cell, column in zip(cells, columns_of([row.cells for row in below]), strict=False):
        if cell and (cell in column or kind_of(cell) in _QUANTITIES):
            return False
        worded += cell not in marks and is_numeric(column, marks)
    # One word alone may be a stray cell, unless it has the look of a unit.
    return worded > 1 or (worded == 1 and ("" in cells or any(re.search(r"[(\[/%°]", cell) for cell in cells)))


def _pad_header(header: list[str], sample: list[list[str]], *, quoted: bool) -> list[str]:
    """The headings, with a blank for R's row names, and without those over trailing separators."""
    longer = sample and all(len(row) == len(header) + 1 for row in sample) and any(row[-1] for row in sample)
    if longer:
        labels = [row[0] for row in sample]
        if len(set(labels)) == len(labels) and (quoted or labels == [str(n + 1) for n in range(len(labels))]):
            return ["", *header]
    width = len(header)
    while not header[width - 1] and not any(any(row[width - 1 : width]) for row in sample):
        width -= 1
    return header[:width]
