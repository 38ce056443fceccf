"""Checking and mending the rows in a block of text. Polars would pad a short row without a word."""

import csv
import io
import re
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from oddsmith.errors import OddsmithError
from oddsmith.tables.layout import Layout, split_rows
from oddsmith.tables.options import MAX_CELL
from oddsmith.tables.pages import MOST_TITLES, Row
from oddsmith.tables.spelling import BLANKS


def is_regular(block: bytes, separator: str, width: int, height: int) -> bool:
    """Whether the block has `height` rows of `width` cells. It works on a bit per byte, 64 at a time."""
    data = np.frombuffer(block, np.uint8)

    def bits(character: str) -> NDArray[np.uint64]:
        packed = np.zeros(len(data) // 64 * 8 + 8, np.uint8)
        packed[: (len(data) + 7) // 8] = np.packbits(data == ord(character), bitorder="little")
        return packed.view("<u8")

    separators, ends = bits(separator), np.flatnonzero(data == ord("\n")).astype(np.uint64)
    if b'"' in block:
        # A running exclusive-or of the quotes marks what lies between them.
        inside = bits('"')
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << np.uint64(shift)
        inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> np.uint64(63))
        separators &= ~inside
        ends = ends[(inside[ends // 64] >> ends % 64) & 1 == 0]
    counts = np.bitwise_count(separators)
    words = ends // 64
    before = np.cumsum(counts, dtype=np.int64)[words] - np.bitwise_count(separators[words] >> ends % 64)
    return len(ends) == height and np.array_equal(before, np.arange(1, height + 1) * (width - 1))


def has_empty_row(block: bytes, separator: str) -> bool:
    blank = b'[ \t\r"' + re.escape(separator.encode()) + b"]*+\n"
    return bool(re.match(blank, block) or re.search(b"\n" + blank, block))


def mend(text: str, layout: Layout, label: str, first_line: Callable[[], int], note: Callable[[str], None]) -> bytes:
    """The same rows in strict form, without empty rows, repeated headers or trailing separators.

    A row of another length is an error.
    """
    separator, width, top = layout.separator, len(layout.header), layout.top
    mended = io.StringIO()
    writer = csv.writer(mended, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)

    def place(row: Row) -> str:
        return f"{label}, line {first_line() + row.end - 1 - sum(cell.count('\n') for cell in row.cells)},"

    def noted(row: Row) -> Row:
        if top.is_header(row.cells):
            note("The header is repeated among the data. Each repeat was left out, with any title above it.")
        return row

    for row in top.skip_repeats(map(noted, _split(text, separator, label, first_line))):
        cells = row.cells
        if not "".join(cells).strip(BLANKS):
            if width == 1:
                writer.writerow([""])
        elif top.is_other_header(cells):
            raise OddsmithError(
                f"{place(row)} is a second header, whose columns differ from those on line {layout.header_line} or "
                'come in another order. Save each table as a file, and name them together as in "part-*.csv".'
            )
        elif len(cells) < width or "".join(cells[width:]).strip(BLANKS):
            advice = "Put quotes around a cell that holds the separator" if len(cells) > width else "Complete it"
            raise OddsmithError(
                f"{place(row)} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header on line "
                f"{layout.header_line} has {width}. {advice}, or give the separator if it is not {separator!r}."
            )
        else:
            writer.writerow(cells[:width])
    return mended.getvalue().encode()


def _split(text: str, separator: str, label: str, first_line: Callable[[], int]) -> Iterator[Row]:
    lines, done = list(io.StringIO(text, newline="")), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    try:
        for cells in reader:
            if reader.line_num > done + 1:
                # A stray quote would swallow the rows below it, so a row of several lines must be well formed.
                list(csv.reader(lines[done : reader.line_num], reader.dialect, strict=True))
            yield Row(cells, done := reader.line_num)
    except csv.Error:
        raise OddsmithError(
            f"{label}, line {first_line() + done}, has a quote that does not close, or a cell longer than the limit "
            f"of {MAX_CELL:,} characters. Correct that line."
        ) from None


def page_break(block: bytes, layout: Layout) -> int:
    """Where the block's last lines start that may be the top of a page, and so belong with the next block."""
    end = len(block)
    for _ in range(MOST_TITLES if layout.top.names else 0):
        start = block.rfind(b"\n", 0, end - 1) + 1
        line = block[start:end].rstrip(b"\r\n")
        if not start or line.count(b'"') % 2 or b"\r" in line or len(line) > MAX_CELL:
            break
        rows = split_rows([line.decode(errors="replace")], layout.separator)
        if rows and not (layout.top.is_header(rows[0].cells) or layout.top.is_title(rows[0].cells)):
            break
        end = start
    return end
