"""A report as a Word document, with real tables that are ruled as journals rule them."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import docx
import numpy as np
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.table import _Cell

from oddsmith.present.reports.document import Document, Image, Paragraph, Part, legible, unbroken
from oddsmith.present.summary_page import Bullets, Facts, Grid

_ROOM = (6.5, 8.4)  # inches, within the margins of A4 and above a caption
_MOST_ROWS_KEPT_TOGETHER = 13
_CHARACTER, _CELL_MARGINS = 0.071, 0.2  # inches, with room for a wide substitute font


def write_word(document: Document, path: Path) -> None:
    word = _blank(legible(document.title))
    word.add_heading(legible(document.title), 0)
    word.add_paragraph(legible(document.byline), "Caption")
    for section in document.sections:
        word.add_heading(section.title, 1)
        for part in section.parts:
            _add(word, part)
    word.save(str(path))


def _blank(title: str) -> WordDocument:
    word = docx.Document()
    page = word.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(22)
    properties = word.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    properties.created = properties.modified = datetime.now(UTC)
    for name, size in (("Normal", 10.5), ("Title", 20), ("Heading 1", 14), ("Heading 2", 10.5), ("Caption", 9)):
        font = word.styles[name].font
        font.size, font.color.rgb = Pt(size), RGBColor(0x22, 0x22, 0x22)
    word.styles["Normal"].font.name = "Times New Roman"
    word.styles["Heading 1"].paragraph_format.space_after = Pt(4)
    word.styles["Caption"].font.bold = False
    word.styles["Caption"].paragraph_format.space_before = Pt(4)
    cells = word.styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
    cells.base_style, cells.font.size = word.styles["Normal"], Pt(8)
    cells.paragraph_format.space_before = cells.paragraph_format.space_after = Pt(1.5)
    cells.paragraph_format.line_spacing = 1
    return word


def _add(word: WordDocument, part: Part) -> None:
    match part:
        case Paragraph(text):
            word.add_paragraph(legible(text))
        case Bullets(_, items):
            for text in items:
                word.add_paragraph(legible(text), "List Bullet")
        case Facts(items):
            for label, text in items:
                line = word.add_paragraph()
                shape = line.paragraph_format
                shape.left_indent, shape.first_line_indent, shape.space_after = Inches(1.75), Inches(-1.75), Pt(3)
                line.add_run(f"{label}\t").bold = True
                line.add_run(legible(text))
        case Image(png, _, caption):
            line = word.add_paragraph()
            line.alignment = WD_ALIGN_PARAGRAPH.CENTER
            line.paragraph_format.keep_with_next, line.paragraph_format.space_before = True, Pt(10)
            line.paragraph_format.space_after = Pt(0)
            line.add_run().add_picture(io.BytesIO(png), Inches(part.fitted_to(*_ROOM)[0]))
            word.add_paragraph(legible(caption), "Caption")
        case Grid(header, rows, title, footer):
            word.add_heading(legible(title), 2)
            _add_table(word, [header, *rows])
            word.add_paragraph(legible(footer), "Caption")


def _add_table(word: WordDocument, rows: Sequence[Sequence[str]]) -> None:
    count = len(rows[0])
    table = word.add_table(0, count)
    table.autofit = False
    for column, width in zip(table.columns, _widths(rows), strict=True):
        column.width = Inches(width)
    for number, texts in enumerate(rows):
        row = table.add_row()
        marks = row._tr.get_or_add_trPr()
        marks.extend(OxmlElement(name) for name in ("w:cantSplit", "w:tblHeader")[: 1 + (number == 0)])
        if 1 < len(texts) < count:
            row.cells[len(texts) - 1].merge(row.cells[-1])
        for k, (cell, text) in enumerate(zip(row.cells, texts, strict=False)):
            line = cell.paragraphs[0]
            line.style = "Table Text"
            line.alignment = WD_ALIGN_PARAGRAPH.RIGHT if k else WD_ALIGN_PARAGRAPH.LEFT
            line.paragraph_format.keep_with_next = (
                number in (0, 1, len(rows) - 1) or len(rows) <= _MOST_ROWS_KEPT_TOGETHER
            )
            line.add_run(legible(unbroken(text) if k else text)).bold = number == 0
            if number in (0, len(rows) - 1):
                _rule(cell, ("bottom",) if number else ("top", "bottom"))


def _widths(rows: Sequence[Sequence[str]]) -> list[float]:
    """Each column gets room for its longest word, so that no figure breaks, and then a share of what is left."""
    columns = list(zip(*(row for row in rows if len(row) == len(rows[0])), strict=True))
    words = [max(len(word) for cell in column for word in unbroken(cell).split(" ")) for column in columns]
    least = np.minimum(words, 24) * _CHARACTER + _CELL_MARGINS
    wanted = np.minimum([max(map(len, column[1:]), default=0) for column in columns], 45) * _CHARACTER + _CELL_MARGINS
    lacking = np.maximum(wanted - least, 0)
    widths = least + lacking * np.clip((_ROOM[0] - least.sum()) / (lacking.sum() or 1), 0, 1)
    return list(widths * _ROOM[0] / widths.sum())


def _rule(cell: _Cell, edges: Sequence[str]) -> None:
    borders = OxmlElement("w:tcBorders")
    borders.extend(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}) for edge in edges)
    cell._tc.get_or_add_tcPr().append(borders)
