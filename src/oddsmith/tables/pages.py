"""The top of a table, met again among its rows where pages or exports were joined."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Self

from oddsmith.tables.notation import Kind, kind_of
from oddsmith.tables.spelling import BLANKS

type Cells = Sequence[str]

# A byte-order mark in the middle of a file hides the quotes of the cell that follows it.
PADDING = BLANKS + '"'
MOST_TITLES = 20


@dataclass(frozen=True, slots=True)
class Row:
    cells: list[str]
    end: int  # the number of its last line

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass(frozen=True, slots=True)
class PageTop:
    """A table's header, with the titles above it and the units below, whatever their blanks and letter case."""

    header: tuple[str, ...]
    names: frozenset[str]  # the headings that no cell of data is known to spell
    lead: int  # the position of the first of those
    titles: frozenset[str]  # the first cell of each row above the header, without its digits
    units: tuple[str, ...] = ()

    @classmethod
    def at(cls, rows: Sequence[Row], at: int) -> Self:
        """For a file that starts with these rows, of which the one `at` is the header."""
        header, below = words(rows[at].cells), [words(row.cells) for row in rows[at + 1 :]]
        # In a lone column, nothing tells the heading from a level.
        names = {heading for heading in header if kind_of(heading) is Kind.TEXT} if len(header) > 1 else set()
        tops = [cells for cells in below if cells == header or _resembles(cells, header, names)]
        data = [cells for cells in below if cells not in tops]
        # What comes back too often to be the top of a page is data, unless the other rows alone have numbers.
        if 3 * len(tops) > len(below) and 2 * sum(_figures(cells) > _figures(header) for cells in data) <= len(data):
            data = below
        names.difference_update(*data)
        lead = next((position for position, cell in enumerate(rows[at].cells) if names & {*words([cell])}), 0)
        above, again = Counter(_undated(words(row.cells)) for row in rows[:at]), Counter(map(_undated, below))
        titles = frozenset(title for title, count in above.items() if again[title] <= count * (len(tops) + 1))
        return cls(header, frozenset(names), lead, titles)

    def is_header(self, cells: Cells) -> bool:
        return self._starts_with_name(cells) and words(cells) == self.header

    def is_title(self, cells: Cells) -> bool:
        """Whether a row is no data if the header follows: it starts as a title did, or is a phrase on its own."""
        if not self.titles and len(cells) - cells.count("") > 1:
            return False
        found = words(cells)
        if not found or kind_of(found[0]) is not Kind.TEXT:
            return not found
        phrase = len(self.header) > 2 and re.search("[ :：=]", found[0])
        return _undated(found) in self.titles or (len(found) == 1 and bool(phrase or len(cells) < len(self.header)))

    def skip_repeats(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows without each repeat of the header, and the titles and units that come with it."""
        held: list[Row] = []
        under_header = False
        for row in rows:
            if self.is_header(row.cells):
                held, under_header = [], True
            elif under_header and words(row.cells) == self.units:
                under_header = not self.units
            else:
                held.append(row)
                under_header = under_header and not row.filled
                if len(held) > MOST_TITLES or not self.is_title(row.cells):
                    yield from held
                    held = []
        yield from held

    def is_other_header(self, cells: Cells) -> bool:
        """Whether a row has most of the headings, but not all or not in their order."""
        return (
            self._starts_with_name(cells)
            and _resembles(words(cells), self.header, self.names)
            and not self.is_header(cells)
        )

    def _starts_with_name(self, cells: Cells) -> bool:
        """A quick test, which nearly every row of data fails."""
        return not self.names.isdisjoint(words(cells[: self.lead + 3]))


def words(cells: Cells) -> tuple[str, ...]:
    """The cells that are not empty, trimmed and in lower case."""
    return tuple(word.lower() for cell in cells if (word := cell.strip(PADDING)))


def _resembles(cells: Cells, header: Cells, names: Set[str]) -> bool:
    """Whether most of these words are headings, and none is a number or a date that the header lacks."""
    return len(names & set(cells)) > max(1, len(cells) / 2) and not _figures(set(cells).difference(header))


def _figures(cells: Iterable[str]) -> int:
    return sum(kind_of(cell) is not Kind.TEXT for cell in cells)


def _undated(cells: Cells) -> str:
    return re.sub("[0-9]+", "", cells[0]) if cells else ""
