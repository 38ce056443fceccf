"""Tables out, in the format that the ending names."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
lazy import gzip

import polars as pl
lazy import xlsxwriter

from oddsmith.errors import OddsmithError
from oddsmith.files import PathLike, atomic_path, require_extra
from oddsmith.tables.notation import NUMBERS, PATTERNS
from oddsmith.tables.spelling import label_text
from oddsmith.tables.terminal import cause_of, printable, quoted

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767
_SLICE = 50_000
_FORMULA = r"^\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^\s*(?:[-+]+|{})\s*$".format("|".join(PATTERNS[kind] for kind in sorted(NUMBERS)))

type Frames = Iterator[pl.DataFrame]


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike | None = None, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Write CSV, TSV, Parquet or xlsx atomically, never over `inputs` (a Table's `paths`). No path means stdout."""
    parts = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    if path is None or path == "-":
        terminal = sys.stdout.isatty()
        for text in _delimited(parts, ","):
            sys.stdout.write(printable(text, keep="\n\t") if terminal else text)
        return
    name = Path(path).name.lower()
    writer = next((writer for ending, writer in _WRITERS.items() if name.endswith(ending)), None)
    if writer is None:
        raise OddsmithError(f"Cannot tell a format from the name {quoted(path)}. End it with {', '.join(_WRITERS)}.")
    with atomic_path(path, inputs=inputs) as temporary:
        try:
            writer(parts, temporary)
        except pl.exceptions.PolarsError as error:
            raise OddsmithError(
                f"Cannot write {quoted(path)} ({cause_of(error)}). Try another format, or free some room."
            ) from error


def _defused(cells: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Numbers and bare signs stay as they are."""
    if cells.dtype.is_nested() or isinstance(cells.dtype, pl.Object | pl.Binary | pl.Duration):
        cells = pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    if not isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    rows = cells.str.contains(_FORMULA).arg_true()
    rows = rows.filter(cells.gather(rows).cast(pl.Float64, strict=False).is_null())
    if len(rows):
        rows = rows.filter(~cells.gather(rows).str.contains(_HARMLESS))
    return cells.clone().scatter(rows, "'" + cells.gather(rows)) if len(rows) else cells


def _delimited(frames: Frames, separator: str) -> Iterator[str]:
    for index, frame in enumerate(frames):
        if index == 0:
            header = _defused(pl.Series(frame.columns, dtype=pl.String)).to_frame().transpose()
            yield header.write_csv(separator=separator, include_header=False)
        for part in frame.iter_slices(_SLICE):
            safe = pl.DataFrame({str(position): _defused(cells) for position, cells in enumerate(part)})
            yield safe.write_csv(separator=separator, include_header=False)


def _write_text(frames: Frames, path: Path, *, separator: str, packed: bool = False) -> None:
    with gzip.open(path, "wb", compresslevel=4) if packed else path.open("wb") as file:
        for text in _delimited(frames, separator):
            file.write(text.encode())


def _write_parquet(frames: Frames, path: Path) -> None:
    first, second = next(frames, pl.DataFrame()), next(frames, None)
    if second is None:
        first.write_parquet(path)
        return
    # Polars cannot append, and a later frame may widen a column's type, so the frames wait on disk.
    with TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        parts = []
        for index, frame in enumerate(chain([first, second], frames)):
            frame.write_parquet(part := Path(folder, f"{index}.parquet"), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)


def _write_sheet(frames: Frames, path: Path) -> None:
    require_extra("xlsxwriter", "office", "Writing xlsx")
    with TemporaryDirectory() as folder:
        settings = {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
        settings_for_size = {"constant_memory": True, "tmpdir": folder, "default_date_format": "yyyy-mm-dd"}
        with xlsxwriter.Workbook(path, settings | settings_for_size) as book:
            sheet, row = book.add_worksheet(), 0
            for frame in frames:
                if max(row, 1) + frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
                    raise OddsmithError(
                        f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write CSV or Parquet."
                    )
                for cells in chain([frame.columns] if row == 0 else [], frame.iter_rows()):
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell)
                    row += 1


def _write_cell(sheet: Any, row: int, column: int, cell: object) -> None:
    """Text becomes a number only if it would be written back the same: 007 and long ids stay text."""
    if cell is None or cell != cell:
        return
    text = label_text(cell)
    if len(text) > _SHEET_CELL:
        raise OddsmithError(f"Row {row} has a cell of over {_SHEET_CELL:,} characters. Write CSV or Parquet.")
    if row and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", text):
        sheet.write_number(row, column, float(text))
    elif isinstance(cell, bool | date) or (isinstance(cell, float) and math.isfinite(cell)):
        sheet.write(row, column, cell)
    else:
        sheet.write_string(row, column, text)


_WRITERS: dict[str, Callable[[Frames, Path], None]] = {
    ".csv": partial(_write_text, separator=","),
    ".tsv": partial(_write_text, separator="\t"),
    ".txt": partial(_write_text, separator="\t"),
    ".csv.gz": partial(_write_text, separator=",", packed=True),
    ".tsv.gz": partial(_write_text, separator="\t", packed=True),
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}
