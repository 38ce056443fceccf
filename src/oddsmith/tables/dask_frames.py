"""A Dask DataFrame as a table."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from oddsmith.tables.frames import from_pandas
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import BATCH_BYTES, Batch, Table


class DaskTable(Table):
    """Its batches come to this process, one partition at a time."""

    def __init__(self, frame: Any, options: ReadOptions) -> None:
        self._frame, self._options = frame, options
        self._name_columns(list(frame.columns), "The Dask DataFrame")

    def select(self, names: Iterable[str]) -> Any:
        """The frame with these columns alone, so that Dask reads no others."""
        positions = sorted(set(self._locate(names).values())) or [0]
        return self._frame[[self._frame.columns[position] for position in positions]]

    def read(self, names: Iterable[str]) -> Batch:
        wanted = list(names)
        return self._widened(from_pandas(self.select(wanted).compute(), self._options).read(wanted), self._frame, 0)

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        wanted, start = list(names), 0
        for index, partition in enumerate(self.select(wanted).to_delayed()):
            table = from_pandas(partition.compute(), self._options)
            for batch in table.batches(wanted, size):
                whole = self._widened(batch, self._frame.partitions[index], batch.first_row - 1)
                yield replace(whole, first_row=start + batch.first_row)
            start += table.estimate_rows()

    def estimate_rows(self) -> int:
        return len(self._frame)

    def _widened(self, batch: Batch, source: Any, start: int) -> Batch:
        """The batch with all of the source's columns as its cells."""
        return replace(
            batch,
            cells=lambda: from_pandas(source.compute(), self._options).read([]).cells().slice(start, batch.height),
        )
