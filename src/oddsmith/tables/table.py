"""A source of rows, and some rows read from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.parallel import parallel_map
from oddsmith.records import Note
from oddsmith.tables.options import MAX_COLUMNS, ReadOptions
from oddsmith.tables.spelling import DecimalMark, find_name, tidy
from oddsmith.tables.terminal import quoted

_ROWS_WORTH_THREADS = 200_000
BATCH_BYTES = 64 << 20
_INDEX_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True, slots=True)
class Origin:
    """What a column's source says about it, beyond its Polars type."""

    written: bool = False  # its cells are text that may spell numbers, dates and missing marks
    exact: bool = True  # its numbers were stored as numbers, so a bare 0.12 may have been shown as 12%
    decimal: DecimalMark | None = None  # the mark in the file's other numbers
    assume_point: bool = True  # 1.234 is a fraction where nothing says otherwise
    category: bool = False
    order: tuple[str, ...] | None = None  # an ordered category's levels

    def merge(self, later: Origin) -> Origin:
        """The origin of a column that continues in another batch or file."""
        if self == later:
            return self
        marks = {self.decimal, later.decimal} - {None}
        return Origin(
            written=self.written or later.written,
            exact=self.exact and later.exact,
            decimal=next(iter(marks)) if len(marks) == 1 else None,
            assume_point=self.assume_point and later.assume_point and len(marks) < 2,
            category=self.category and later.category,
            order=tuple(dict.fromkeys(self.order + later.order)) if self.order and later.order else None,
        )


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
    # Where there are several files: the row at which each starts, and its name.
    files: tuple[tuple[int, str], ...] = ()

    def by_column[T, R](self, function: Callable[[T], R], columns: Iterable[T]) -> list[R]:
        """Work on long columns side by side, since Polars gives one series one thread."""
        return parallel_map(function, columns) if self.height >= _ROWS_WORTH_THREADS else list(map(function, columns))

    def place(self, name: str, index: int) -> str:
        """Where a cell is, for a message."""
        row = self.first_row + index
        for start, file in reversed(self.files):
            if start <= row:
                return f"Column {quoted(name)}, row {row - start + 1} of {quoted(file)}"
        return f"Column {quoted(name)}, row {row}"


class Share(NamedTuple):
    """Rows of one file that a worker can read on its own."""

    table: Table
    first_row: int = 1
    file: str = ""  # its name, where there are several


class Table(ABC):
    """Rows that can be read whole or in batches, any number of times."""

    names: tuple[str, ...]
    # What was set aside while reading, such as a totals row. Complete once every row has been read.
    notes: tuple[Note, ...] = ()
    # The files behind the table, which no output may replace.
    paths: tuple[Path, ...] = ()
    in_memory: bool = False
    # Whether the cells lie somewhere with their types, so that reading them again parses and computes nothing.
    is_stored: bool = False
    # Each name's position among the source's columns.
    _positions: Mapping[str, int]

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
        return self.estimate_rows() * 24 * len(list(names))

    def shares(self, rows: int) -> list[Share]:
        """The table in pieces of about this many rows, as far as it can be divided without reading it."""
        return [Share(self)]

    def _name_columns(self, header: Sequence[object], place: str, blank: Container[int] = ()) -> None:
        """Take tidy names from these headings, without a saved index or the nameless among the `blank` columns."""
        if len(header) > MAX_COLUMNS:
            raise OddsmithError(f"{place} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. Keep fewer.")
        positions: dict[str, int] = {}
        for position, heading in enumerate(header):
            name = tidy(str(heading))
            if not name and position in blank:
                continue
            if name.startswith("__index_level_") or (name in _INDEX_NAMES and not positions and len(header) > 1):
                self._note(f"Column {position + 1} has no name, so it was taken for row labels and left out.")
                continue
            name = name or f"column_{position + 1}"
            if positions.setdefault(name, position) != position:
                raise OddsmithError(
                    f"{place} has two columns named {quoted(name)} "
                    f"(columns {positions[name] + 1} and {position + 1}). Rename one."
                )
        if not positions:
            raise OddsmithError(f"{place} has no named columns. Give each column a name.")
        self._positions, self.names = positions, tuple(positions)

    def _locate(self, names: Iterable[str]) -> dict[str, int]:
        return {name: self._positions[find_name(name, self._positions)] for name in names}

    def _note(self, message: str) -> None:
        self.notes = tuple(dict.fromkeys([*self.notes, Note("layout", message)]))
