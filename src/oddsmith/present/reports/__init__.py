"""A study's report: described once in `contents`, and written as HTML, Word or Excel."""

from collections.abc import Callable
from pathlib import Path

from oddsmith.errors import OddsmithError
from oddsmith.files import PathLike, require_extra
from oddsmith.present.reports.document import Document
lazy from oddsmith.present.reports.excel import write_excel
lazy from oddsmith.present.reports.web_page import write_web_page
lazy from oddsmith.present.reports.word import write_word


def writer_for(path: PathLike) -> Callable[[Document, Path], None]:
    """The writer that the path's ending names. Ask before the slow work, so that a mistake is told at once."""
    match Path(path).suffix.lower():
        case ".html" | ".htm":
            return write_web_page
        case ".docx":
            require_extra("docx", "office", "A Word report")
            return write_word
        case ".xlsx":
            require_extra("xlsxwriter", "office", "An Excel report")
            return write_excel
    raise OddsmithError(f'Cannot tell the format of the report "{path}". End the name in .html, .docx or .xlsx.')
