"""A report as an Excel workbook: a sheet per section, and then the figures at full precision."""

import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from oddsmith.present.reports.document import Document, Image, Paragraph, Part, legible
from oddsmith.present.summary_page import Bullets, Facts, Grid

_NAME_WIDTH, _FIGURE_WIDTH, _TEXT_COLUMNS = 36, 26, 5
_ROW_POINTS = 15
_FIXED = 3  # a picture that neither moves nor stretches with the cells
_MOST_ROWS = 1_048_575  # Excel's limit, less the header
_NUMBER = re.compile(r"-?\d[\d,]*(\.\d+)?(%?)")


def write_excel(document: Document, path: Path) -> None:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        for number, section in enumerate(document.sections):
            sheet = _Sheet(book, section.title)
            sheet.text(section.title if number else document.title, bold=True, font_size=14)
            if not number:
                sheet.text(document.byline, font_color="#555555")
            for part in section.parts:
                sheet.add(part)
        for name, table in document.figures.items():
            _Sheet(book, name).figures(table.head(_MOST_ROWS))
    path.write_bytes(content.getvalue())


class _Sheet:
    """Writes from the top down. Text is always written as a string, so no name becomes a formula or a link."""

    def __init__(self, book: Any, name: str) -> None:
        self.book, self.sheet, self.row = book, book.add_worksheet(name), 0
        self.sheet.set_column(0, 0, _NAME_WIDTH)
        self.sheet.set_column(1, 12, _FIGURE_WIDTH)
        self.sheet.hide_gridlines(2)
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)

    def add(self, part: Part) -> None:
        self.row += 1
        match part:
            case Paragraph(text):
                self.text(text)
            case Bullets(_, items):
                for text in items:
                    self.text(text)
            case Facts(items):
                for label, text in items:
                    self._string(0, label, bold=True, valign="top")
                    self.text(text, first=1)
            case Image(png, (_, height), caption):
                self.text(caption, font_color="#555555")
                self.sheet.insert_image(
                    self.row,
                    0,
                    "",
                    {"image_data": io.BytesIO(png), "description": legible(caption), "object_position": _FIXED},
                )
                self.row += math.ceil(height * 72 / _ROW_POINTS)
            case Grid(header, rows, title, footer):
                self.text(title, bold=True)
                self._header(header)
                for row in rows:
                    self._cells(row, len(header))
                self.text(footer, font_color="#555555", top=1, last=len(header) - 1)

    def text(self, text: str, first: int = 0, last: int = _TEXT_COLUMNS - 1, **style: object) -> None:
        """Wrap across the columns. Excel does not fit a merged row to its text, so the height is estimated."""
        style |= {"text_wrap": True, "valign": "top"}
        self.sheet.merge_range(self.row, first, self.row, last, "", self.book.add_format(style))
        self._string(first, text, **style)
        lines = 1 + len(text) // (_NAME_WIDTH * (not first) + _FIGURE_WIDTH * last)
        self.sheet.set_row(self.row, min(409, lines * _ROW_POINTS * (1.4 if "font_size" in style else 1)))
        self.row += 1

    def figures(self, table: pl.DataFrame) -> None:
        self._header(table.columns)
        self.sheet.freeze_panes(1, 0)
        self.sheet.autofilter(0, 0, table.height, table.width - 1)
        for row, values in enumerate(table.iter_rows(), 1):
            for column, value in enumerate(values):
                if isinstance(value, str):
                    self.sheet.write_string(row, column, _text(value))
                elif value is not None and math.isfinite(value):
                    self.sheet.write_number(row, column, value)

    def _header(self, names: Sequence[str]) -> None:
        for column, name in enumerate(names):
            self._string(column, name, bold=True, top=1, bottom=1, text_wrap=True, align="right" if column else "left")
        self.row += 1

    def _cells(self, row: Sequence[str], count: int) -> None:
        self._string(0, row[0], text_wrap=True)
        for column, cell in enumerate(row[1:], 1):
            if match := _NUMBER.fullmatch(cell):
                decimals, percent = match[1] or "", match[2]
                value = float(cell.rstrip("%").replace(",", "")) / (100 if percent else 1)
                shown = self.book.add_format({"num_format": "#,##0" + re.sub(r"\d", "0", decimals) + percent})
                self.sheet.write_number(self.row, column, value, shown)
            else:
                self._string(column, cell, align="left" if column + 1 == len(row) < count else "right")
        self.row += 1

    def _string(self, column: int, text: str, **style: object) -> None:
        self.sheet.write_string(self.row, column, _text(text), self.book.add_format(style))


def _text(text: str) -> str:
    text = legible(text)
    # XlsxWriter takes a string between these tags for its own markup and writes it unescaped.
    return text + " " if text.startswith("<r>") and text.endswith("</r>") else text
