"""Where the table lies in a text file: its separator, its header, and the rows around it that are not data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from oddsmith.errors import OddsmithError
from oddsmith.tables.headers import find_header, is_data, is_second_header, is_units
from oddsmith.tables.notation import NUMBERS, Kind, kind_of
from oddsmith.tables.options import MAX_CELL, MAX_COLUMNS, ReadOptions
from oddsmith.tables.pages import PageTop, Row, words
from oddsmith.tables.spelling import BLANKS

SEPARATORS = "\t;|,"


@dataclass(frozen=True, slots=True)
class Layout:
    separator: str
    header: list[str]  # a heading for each cell that a row must have
    header_line: int
    skip: int  # the lines above the first row of data
    sample: list[list[str]]  # the first rows of data
    units: Row | None
    top: PageTop


def split_rows(lines: Iterable[str], separator: str) -> list[Row]:
    """The rows that are not empty, with their cells trimmed."""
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
    at = find_header(rows, lines, marks)
    header, top = rows[at], PageTop.at(rows, at)
    body = list(top.skip_repeats(rows[at + 1 :]))
    if is_data(header.cells, body, marks):
        raise OddsmithError(f"{label} has no header: line {header.end} looks like data. Add a row of column names.")
    units = None
    if body:
        with_units = replace(top, units=words(body[0].cells))
        below = list(with_units.skip_repeats(row for row in rows if row.end > body[0].end))
        if is_units(body[0].cells, below, marks):
            units, body, top = body[0], below, with_units
        elif is_second_header(body[0], below, marks):
            raise OddsmithError(
                f"{label} seems to have two rows of headings, on lines {header.end} and {body[0].end}. Delete the "
                f"one that does not name the columns or, if line {body[0].end} is data, move it further down."
            )
    sample = [row.cells for row in body]
    names = _pad_header(header.cells, sample, quoted=lines[header.end - 1].startswith('"'))
    return Layout(separator, names, header.end, (units or header).end, sample, units, top)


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
