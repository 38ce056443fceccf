"""A worksheet as CSV, so that one reader finds the table in both."""

import io
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.options import MAX_SHEET_CELLS
from oddsmith.tables.sources import Source
from oddsmith.tables.spelling import fold
from oddsmith.tables.terminal import cause_of, quoted


def sheet_as_csv(source: Source, sheet: str | int | None) -> Source:
    """The chosen sheet, or else the only one that holds a table. Its rows keep their numbers, as lines."""
    content = source.start(-1)
    try:
        if content.startswith(b"PK"):
            _check_extent(content, source.label)
        book = fastexcel.read_excel(content)
        name = _only_table(book, source.label) if sheet is None else _find_sheet(book.sheet_names, sheet, source.label)
        texts, numbers = (
            pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))
            for dtype in ("string", "float")
        )
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise OddsmithError(
            f"{source.label} cannot be read as a workbook ({cause_of(error)}). Save it again as xlsx, with no password."
        ) from error
    cells = pl.DataFrame([_unrounded(*pair) for pair in zip(texts, numbers, strict=True)])
    return Source(source.label, cells.write_csv(include_header=False, quote_style="non_numeric").encode())


def _check_extent(content: bytes, label: str) -> None:
    """fastexcel sets memory aside for a sheet's whole rectangle, which one stray cell can make vast."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(part) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', sheet.read(4096))
            if corner and int(corner[2]) * _column_number(corner[1]) > MAX_SHEET_CELLS:
                raise OddsmithError(
                    f"{label} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * (1, 26, 676)[place] for place, letter in enumerate(reversed(letters)))


def _unrounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine places when it gives it as text."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts.str.replace(r"^([0-9-]{10}) 00:00:00$", "${1}"))


def _find_sheet(names: list[str], sheet: str | int, label: str) -> str:
    for name in names:
        if isinstance(sheet, str) and fold(name) == fold(sheet):
            return name
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise OddsmithError(f"{label} has no sheet {quoted(sheet)}. Its sheets are {', '.join(map(quoted, names))}.")


def _only_table(book: fastexcel.ExcelReader, label: str) -> str:
    """Hidden sheets, empty ones and those with a single column of notes do not count as tables."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names]
    visible = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.height] or sheets[:1]
    tables = [sheet for sheet in visible if sheet.width > 1 and sheet.height > 1] or visible
    if len(tables) > 1:
        shown = ", ".join(f"{quoted(sheet.name)} ({sheet.height:,} rows)" for sheet in tables)
        raise OddsmithError(f"{label} has several sheets: {shown}. Choose one, as in sheet={quoted(tables[0].name)}.")
    return tables[0].name
