"""A short page of facts, tables and notes, and its two renderings: a terminal's and a notebook's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
lazy import html
lazy import textwrap

lazy from rich.cells import cell_len, set_cell_size

from oddsmith.tables import printable

WIDTH = 100
MAX_CELL_WIDTH = 60


class Facts(NamedTuple):
    """Short labels, each with a sentence."""

    items: Sequence[tuple[str, str]]


class Grid(NamedTuple):
    """A table of formatted cells, with names in the first column and figures in the others."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """A row shorter than the header ends in a remark that runs across the remaining columns."""
    title: str = ""
    footer: str = ""


class Bullets(NamedTuple):
    title: str
    items: Sequence[str]


@dataclass(frozen=True, repr=False)
class Page:
    title: str
    parts: Sequence[Facts | Grid | Bullets]

    def __repr__(self) -> str:
        sections = [[printable(self.title)], *map(_lines, self.parts)]
        return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in sections)

    def _repr_html_(self) -> str:
        body = "".join(map(_markup, self.parts))
        # The two classes keep a notebook's MathJax from typesetting names that hold dollar signs.
        return f'<div class="oddsmith tex2jax_ignore mathjax_ignore">{_heading(self.title)}{body}</div>'


def _lines(part: Facts | Grid | Bullets) -> list[str]:
    match part:
        case Facts(items):
            width = max(len(label) for label, _ in items) + 2
            return [line for label, text in items for line in _wrap(text, label.ljust(width))]
        case Bullets(title, items):
            return [title, *(line for text in items for line in _wrap(text, "- "))]
        case Grid(header, rows, title, footer):
            return [*_wrap(title), *_aligned([header, *rows]), *_wrap(footer)]


def _wrap(text: str, lead: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    count = len(rows[0])
    cells = [[_shortened(printable(row[0])), *map(printable, row[1:])] for row in rows]
    # A remark that runs across columns widens none of them.
    columns = [row if len(row) == count else row[:-1] for row in cells]
    widths = [max(_width(row[k]) for row in columns if k < len(row)) for k in range(count)]
    lines = []
    for row, aligned in zip(cells, columns, strict=True):
        gaps = [" " * (width - _width(cell)) for cell, width in zip(aligned, widths, strict=False)]
        figures = [gap + cell for gap, cell in zip(gaps[1:], aligned[1:], strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *figures, *row[len(aligned) :]]))
    return lines


def _width(text: str) -> int:
    """The terminal cells that text takes: two for a Chinese character."""
    return len(text) if text.isascii() else cell_len(text)


def _shortened(text: str) -> str:
    if _width(text) <= MAX_CELL_WIDTH:
        return text
    # The level, which tells neighbouring rows apart, is at the end.
    half = MAX_CELL_WIDTH // 2
    return set_cell_size(text, half - 1) + "…" + set_cell_size(text[::-1], half)[::-1]


def _markup(part: Facts | Grid | Bullets) -> str:
    match part:
        case Facts(items):
            return _table("".join(f"<tr>{_cell('th', label)}{_cell('td', text)}</tr>" for label, text in items))
        case Bullets(title, items):
            return _heading(title) + "<ul>" + "".join(f"<li>{html.escape(text)}</li>" for text in items) + "</ul>"
        case Grid(header, rows, title, footer):
            body = "".join(_row("td", row, len(header)) for row in rows)
            table = _table(f"<thead>{_row('th', header, len(header))}</thead><tbody>{body}</tbody>")
            return _heading(title) + table + (f"<p>{html.escape(footer)}</p>" if footer else "")


def _row(tag: str, row: Sequence[str], count: int) -> str:
    if len(row) == count:
        figures = [_cell(tag, text, "right") for text in row[1:]]
    else:
        figures = [*(_cell(tag, text, "right") for text in row[1:-1]), _cell(tag, row[-1], span=count - len(row) + 1)]
    return f"<tr>{_cell(tag, row[0])}{''.join(figures)}</tr>"


def _cell(tag: str, text: str, align: str = "left", span: int = 1) -> str:
    spanning = f' colspan="{span}"' if span > 1 else ""
    return f'<{tag}{spanning} style="text-align:{align};padding:0.15em 0.6em">{html.escape(text)}</{tag}>'


def _table(content: str) -> str:
    return f'<table style="margin:0.8em 0">{content}</table>'


def _heading(text: str) -> str:
    return f"<p><strong>{html.escape(text)}</strong></p>" if text else ""
