"""What a report is made of, whatever its format."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from oddsmith.present.summary_page import Bullets, Facts, Grid
from oddsmith.tables import printable

_PRINT_SCALE = 0.85


class Paragraph(NamedTuple):
    text: str


class Image(NamedTuple):
    png: bytes
    inches: tuple[float, float]
    caption: str

    def fitted_to(self, width: float, height: float) -> tuple[float, float]:
        """Its size on a page with this much room. Two of the usual size share a page."""
        scale = min(_PRINT_SCALE, width / self.inches[0], height / self.inches[1])
        return self.inches[0] * scale, self.inches[1] * scale


type Part = Facts | Grid | Bullets | Paragraph | Image


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


class Document(NamedTuple):
    title: str
    byline: str
    sections: Sequence[Section]
    figures: dict[str, pl.DataFrame]
    """Tables at full precision, by name, for the format that can calculate with them."""


def unbroken(figures: str) -> str:
    """Let a narrow cell wrap before its interval, but not inside it."""
    return re.sub(r"(?<=\d) to |% CI", lambda match: match[0].replace(" ", "\N{NO-BREAK SPACE}"), figures)


def legible(text: object) -> str:
    """Spell out the characters that XML forbids or that would reorder a line."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], printable(str(text)))
