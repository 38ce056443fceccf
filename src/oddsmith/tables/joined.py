"""Several like files as one table."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.records import Note
from oddsmith.tables.cells import as_text
from oddsmith.tables.spelling import find_name, fold
from oddsmith.tables.table import BATCH_BYTES, Batch, Origin, Share, Table
from oddsmith.tables.terminal import quoted


def common_type(types: Collection[pl.DataType]) -> pl.DataType | None:
    """The type of a column whose pieces have these different types; None where only text holds them all."""
    if len(types) == 1:
        return next(iter(types))
    if all(each.is_numeric() for each in types):
        return pl.Float64()
    return pl.Datetime("us") if all(isinstance(each, pl.Date | pl.Datetime) for each in types) else None


def file_notes(file: str, table: Table) -> tuple[Note, ...]:
    return tuple(Note(note.kind, f"{quoted(file)}: {note.message}") for note in table.notes)


class JoinedTable(Table):
    """The rows of each file in turn. Columns are matched by name."""

    def __init__(self, parts: Mapping[str, Table]):
        self._parts = parts
        self.is_stored = all(part.is_stored for part in parts.values())
        (first_file, first), *others = parts.items()
        self._name_columns(first.names, quoted(first_file))
        for file, part in others:
            spelt = {fold(name): name for name in (*part.names, *first.names)}
            if odd := set(map(fold, part.names)) ^ set(map(fold, first.names)):
                raise OddsmithError(
                    f"Only one of {quoted(first_file)} and {quoted(file)} has a column {quoted(spelt[min(odd)])}. "
                    "Files that are read together need the same columns."
                )

    def read(self, names: Iterable[str]) -> Batch:
        wanted = list(names)
        parts = list(self._each(lambda table: [table.read(wanted)]))
        filled = [part for part in parts if part.height] or parts[:1]

        def verbatim(name: str) -> pl.Series:
            return pl.concat([as_text(part.verbatim(name)) for part in filled])

        def column(name: str) -> pl.Series:
            pieces = [part.columns[name] for part in filled]
            known = [piece for piece in pieces if piece.null_count() < len(piece)] or pieces[:1]
            if (dtype := common_type({piece.dtype for piece in known})) is None:
                return verbatim(name)
            return pl.concat([piece.cast(dtype) for piece in pieces], rechunk=False)

        return Batch(
            {name: column(name) for name in wanted},
            {name: reduce(Origin.merge, (part.origins[name] for part in filled)) for name in wanted},
            sum(part.height for part in parts),
            parts[0].options,
            lambda: pl.concat([part.cells() for part in filled], how="diagonal_relaxed"),
            verbatim,
            files=tuple(part.files[0] for part in parts),
        )

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        wanted = list(names)
        return self._each(lambda table: table.batches(wanted, size))

    def estimate_rows(self) -> int:
        return sum(part.estimate_rows() for part in self._parts.values())

    def shares(self, rows: int) -> list[Share]:
        return [share._replace(file=file) for file, part in self._parts.items() for share in part.shares(rows)]

    def _each(self, read: Callable[[Table], Iterable[Batch]]) -> Iterator[Batch]:
        row = 1
        for file, table in self._parts.items():
            start = row
            for batch in read(table):
                cells = partial(self._aligned, batch.cells)
                yield replace(batch, first_row=row, files=((start, file),), cells=cells)
                row += batch.height
            self.notes = tuple(dict.fromkeys([*self.notes, *file_notes(file, table)]))

    def _aligned(self, cells: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """A file's cells under the first file's names, in its order."""
        frame = cells()
        return pl.DataFrame({name: frame[find_name(name, frame.columns)] for name in self.names})
