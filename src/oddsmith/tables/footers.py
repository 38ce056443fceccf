"""The rows that end a file without being data: totals, remarks and empty rows."""

import math
import re
from collections.abc import Sequence

from oddsmith.tables.headers import columns_of, is_numeric
from oddsmith.tables.layout import Layout, split_rows
from oddsmith.tables.notation import NUMBERS, Kind, kind_of, parse_number
from oddsmith.tables.pages import Cells
from oddsmith.tables.spelling import DecimalMark
from oddsmith.tables.subtotals import NOTHING, TOTAL

_TOTAL = re.compile(f"(?i)({TOTAL}( .{{1,30}})?|all|overall) ?[:：]?")
_REMARK = re.compile(r"(?i)((data )?sources?|notes?|quelle|fuente|注|备注|(数据|资料)?来源) ?[:：]")
_WINDOW = 1 << 16
_MOST_LINES = 12


def trim_footer(block: bytes, layout: Layout, decimal: DecimalMark, *, complete: bool) -> tuple[bytes, list[str]]:
    """The last block without its footer, and the first cell of each row that was cut.

    The block ends with a line feed. `complete` says that it is also the first.
    """
    width = len(layout.header)
    # In a table of one column, a quoted blank is a missing value.
    filled = len(block.rstrip(b" \t\r\n" + (layout.separator.encode() + b'"' if width > 1 else b"")))
    end = block.find(b"\n", filled) + 1 if filled else 0
    if block.count(b'"', end) % 2:
        # The last cell ends in a line break, so its closing quote stands on a line of its own.
        end = block.find(b"\n", block.find(b'"', end)) + 1
    start = block.rfind(b"\n", 0, max(0, end - _WINDOW)) + 1
    lines = block[start:end].split(b"\n")[:-1]

    def cells_of(chosen: Sequence[bytes]) -> list[list[str]]:
        return [row.cells for row in split_rows([line.decode(errors="replace") for line in chosen], layout.separator)]

    # Only lines that are rows by themselves can be judged.
    if broken := [i for i, line in enumerate(lines) if line.count(b'"') % 2 or b"\r" in line[:-1] or line[_WINDOW:]]:
        lines = lines[broken[-1] + 1 :]
    kept, complete = len(lines), complete and not start and not broken
    if width > 1:
        kept -= _count_remarks([(cells_of([line]) or [[]])[0] for line in lines[-_MOST_LINES:]])
    while width > 1 and kept > max(0, len(lines) - _MOST_LINES):
        if last := cells_of(lines[kept - 1 : kept]):
            suspect = "" in last[0] or any(map(_TOTAL.fullmatch, last[0]))
            if not (suspect and _is_total(last[0], cells_of(lines[: kept - 1]), decimal, complete=complete)):
                break
        kept -= 1
    cut = [next(filter(None, cells)) for cells in cells_of(lines[kept:])]
    return block[: end - sum(len(line) + 1 for line in lines[kept:])], cut


def _count_remarks(rows: list[list[str]]) -> int:
    """How many of these last rows are remarks: a phrase alone in the first cell, from an empty row or "Source:" on."""
    remarks = 0
    for count, cells in enumerate(reversed(rows), 1):
        if not cells:
            remarks = count
        elif any(cells[1:]) or kind_of(cells[0]) is not Kind.TEXT or not re.search(r"[ :：]", cells[0]):
            break
        elif _REMARK.match(cells[0]):
            remarks = count
    return remarks


def _is_total(cells: Cells, above: Sequence[Cells], decimal: DecimalMark, *, complete: bool) -> bool:
    """Whether a last row sums up those above it. `complete` says that these are all of the table's rows."""
    pairs = [("" if cell in NOTHING else cell, column) for cell, column in zip(cells, columns_of(above), strict=False)]
    words = [(cell, column) for cell, column in pairs if cell and kind_of(cell) not in NUMBERS]
    figures = [(value, _values(column, decimal)) for cell, column in pairs for value in _values([cell], decimal)]
    if len(above) < 2 or len(words) > 1:
        return False
    beyond = [(value, column) for value, column in figures if column and value > max(column)]
    sums = sum(math.isclose(value, sum(column), rel_tol=1e-4) for value, column in beyond)
    gaps = any(not cell and all(column) for cell, column in pairs)
    if not words:
        return complete and len(above) >= 5 and gaps and 0 < sums >= len(figures) / 2
    label, labels = words[0]
    if not _TOTAL.fullmatch(label) or label.lower() in map(str.lower, labels):
        return False
    # "Total" may also be a level, as in a total hip replacement, so something else must mark the row.
    # A longer phrase, such as "Total Recall" among titles, needs the sums themselves.
    plain = re.fullmatch(r"(?i)(grand )?\S+( ?\(.*\))? ?[:：]?", label) and label.lower() != "all"
    out_of_place = len(set(labels)) == len(labels) > 5
    far_beyond = not complete and any(value > sum(column) > 0 for value, column in beyond)
    return is_numeric(labels, ("",)) or sums > 0 or far_beyond or bool(plain and (out_of_place or gaps))


def _values(cells: Cells, decimal: DecimalMark) -> list[float]:
    return [parse_number(cell, kind, decimal) for cell in cells if (kind := kind_of(cell)) in NUMBERS]
