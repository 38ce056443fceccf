"""A table's batches as partitions: streamed through this process, or read by a cluster's workers."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import polars as pl

from oddsmith.engines.partitions import Partitions
from oddsmith.engines.streamed import Piece, Streamed
from oddsmith.errors import OddsmithError
from oddsmith.files import require_extra
from oddsmith.fitting.options import Options
from oddsmith.records import Note
from oddsmith.tables import Batch, ReadOptions, Table
from oddsmith.tables.cells import as_text
from oddsmith.tables.dask_frames import DaskTable
from oddsmith.tables.frames import from_pandas
from oddsmith.tables.joined import file_notes
from oddsmith.tables.sizing import default_memory
from oddsmith.tables.table import Share
lazy from oddsmith.engines.cluster import Connection, OnCluster, current_client

_BATCH_BYTES = (32 << 10, 32 << 20)
_SHARE_ROWS = (50_000, 2_000_000)


@dataclass(frozen=True, slots=True)
class Cells:
    """A batch that can be stored or sent, and what was set aside to read it."""

    batch: Batch
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, batch: Batch, verbatim: Collection[str], notes: tuple[Note, ...] = ()) -> Cells:
        """The columns in `verbatim` are kept as they were written, since the text is not parsed again."""
        columns = dict(batch.columns) | {name: as_text(batch.verbatim(name)) for name in verbatim}
        return cls(replace(batch, columns=columns, cells=pl.DataFrame, verbatim=columns.__getitem__), notes)


class Spread(Protocol):
    """Where a fit's partitions lie."""

    memory: int
    on_cluster: bool
    keeps_cells: bool
    """Whether cells are stored as they are first read, because reading them again would cost more."""

    def read(self, names: Sequence[str], verbatim: Collection[str]) -> Partitions[Cells]: ...

    def close(self) -> None:
        """End what was opened for a fit that has failed."""


def spread(table: Table, options: Options) -> Spread:
    memory = options.memory or default_memory()
    if options.scheduler:
        if not (table.paths or isinstance(table, DaskTable)):
            raise OddsmithError(
                "scheduler needs files that the workers can read, or a Dask DataFrame. "
                "Write this table to Parquet, or leave scheduler out."
            )
        require_extra("distributed", "dask", "A fit on a cluster")
    elif isinstance(table, DaskTable):
        require_extra("distributed", "dask", "A fit of a Dask DataFrame")
    if not (options.scheduler or (isinstance(table, DaskTable) and current_client() is not None)):
        return _Streaming(table, memory, keeps_cells=not table.is_stored)
    connection = Connection(options.scheduler)
    # Workers number the ids by Polars' hash, which is stable only within one version.
    if options.cluster and len(versions := connection.versions_of("polars")) > 1:
        connection.close()
        raise OddsmithError(
            f"The Dask workers run different versions of Polars ({', '.join(versions)}), which would split the "
            "groups that cluster names. Install one version on every machine."
        )
    return _Distributed(table, options.reading, connection, memory)


@dataclass
class _Streaming:
    table: Table
    memory: int
    keeps_cells: bool
    on_cluster: bool = False
    _last: Streamed[Cells] | None = None

    def read(self, names: Sequence[str], verbatim: Collection[str]) -> Streamed[Cells]:
        # A batch is copied several times on its way to the sums, and the reader looks ahead.
        size = min(max(self.memory // 32, _BATCH_BYTES[0]), _BATCH_BYTES[1])
        window = max(2, min(self.memory // (8 * size), 2 * (os.process_cpu_count() or 1)))

        def pieces() -> Iterator[Piece[Cells]]:
            for batch in self.table.batches(names, size):
                yield Piece(batch.height, partial(Cells.of, batch, verbatim))

        # A second reading goes on counting passes.
        self._last = replace(self._last, pieces=pieces) if self._last else Streamed(pieces, window)
        return self._last

    def close(self) -> None:
        pass


@dataclass
class _Distributed:
    table: Table
    reading: ReadOptions
    connection: Connection
    memory: int
    keeps_cells: bool = False  # workers keep what they read
    on_cluster: bool = True

    def read(self, names: Sequence[str], verbatim: Collection[str]) -> Partitions[Cells]:
        read: Callable[[Any], Cells]
        sources: Sequence[Any]
        if isinstance(self.table, DaskTable):
            frames = self.connection.client.compute(self.table.select(names).to_delayed())
            read, sources = partial(_read_frame, names, verbatim, self.reading), list(enumerate(frames))
        else:
            even = -(-self.table.estimate_rows() // (2 * max(self.connection.threads, 1)))
            rows = min(max(even, _SHARE_ROWS[0]), _SHARE_ROWS[1])
            read, sources = partial(_read_share, names, verbatim), self.table.shares(rows)
        return OnCluster.load(self.connection, read, sources)

    def close(self) -> None:
        self.connection.close()


def _read_frame(names: Sequence[str], verbatim: Collection[str], reading: ReadOptions, source: Any) -> Cells:
    position, frame = source
    batch = from_pandas(frame, reading).read(names)
    return Cells.of(replace(batch, files=((1, f"partition {position}"),)), verbatim)


def _read_share(names: Sequence[str], verbatim: Collection[str], share: Share) -> Cells:
    batch = replace(share.table.read(names), first_row=share.first_row, files=((1, share.file),) if share.file else ())
    return Cells.of(batch, verbatim, file_notes(share.file, share.table) if share.file else share.table.notes)
