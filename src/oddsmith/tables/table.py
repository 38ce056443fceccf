"""A source of rows, and some rows read from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.records import Note
from oddsmith.tables.options import MAX_COLUMNS, ReadOptions
from oddsmith.tables.spelling import DecimalMark, find_name, tidy
from oddsmith.tables.terminal import quoted

BATCH_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class Origin:
    """What a column's source says about it, beyond its Polars type."""

    written: bool = False  # its cells are text that may spell numbers, dates and missing marks
    exact: bool = True  # its numbers were stored as numbers, so a bare 0.12 may have been shown as 12%
    decimal: DecimalMark | None = None  # the mark in the file's other numbers
    category: bool = False
    order: tuple[str, ...] | None = None  # an ordered category's levels


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of some columns, as read and not yet decoded. Columns go by the names that were asked for."""

    columns: Mapping[str, pl.Series]
    origins: Mapping[str, Origin]
    height: int
    options: ReadOptions
    # The input's own cells, in every column: what `oddsmith predict` writes back.
    cells: Callable[[], pl.DataFrame] = field(repr=False)
    # A column as it was written, where `columns` holds it parsed as numbers.
    verbatim: Callable[[str], pl.Series] = field(repr=False)
    first_row: int = 1
    # The file that these rows came from, where there are several.
    source: str = ""

    def place(self, name: str, index: int) -> str:
        """Where a cell is, for a message."""
        return f"Column {quoted(name)}, row {self.first_row + index}" + (self.source and f" of {quoted(self.source)}")


class Table(ABC):
    """Rows that can be read whole or in batches, any number of times."""

    names: tuple[str, ...]
    # What was set aside while reading, such as a totals row.
    notes: tuple[Note, ...] = ()
    # The files behind the table, which no output may replace.
    paths: tuple[Path, ...] = ()
    in_memory: bool = False

    def find(self, name: str) -> str:
        """The table's own spelling of a name, whatever its blanks, case or Unicode form; or an error with a hint."""
        return find_name(name, self.names)

    @abstractmethod
    def read(self, names: Iterable[str]) -> Batch:
        """All rows of these columns. Names are matched as by `find`."""

    @abstractmethod
    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        """The same rows in order, about `size` bytes at a time. There is at least one batch, which may be empty."""

    @abstractmethod
    def estimate_rows(self) -> int:
        """About how many rows there are, without reading them."""

    def estimate_bytes(self, names: Iterable[str]) -> int:
        """About how much memory reading and decoding these columns takes."""
        return self.estimate_rows() * 16 * len(list(names))

    def _locate(self, names: Iterable[str]) -> dict[str, int]:
        positions = {name: index for index, name in enumerate(self.names)}
        return {name: positions[name if name in positions else self.find(name)] for name in names}


def column_names(header: Sequence[object], place: str) -> tuple[str, ...]:
    """Tidy names for these headings, refusing repeats."""
    if len(header) > MAX_COLUMNS:
        raise OddsmithError(f"{place} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
    seen: dict[str, int] = {}
    for position, heading in enumerate(header, 1):
        name = tidy(str(heading))
        if seen.setdefault(name, position) != position:
            raise OddsmithError(
                f"{place} has two columns named {quoted(name)} (columns {seen[name]} and {position}). Rename one."
            )
    return tuple(seen)
