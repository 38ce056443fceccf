"""Typed tables: Polars, pandas and Arrow frames, dicts of columns, LazyFrames and Parquet files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.series import Converted, to_series
from oddsmith.tables.table import BATCH_BYTES, Batch, Share, Table
from oddsmith.tables.terminal import cause_of, quoted

_CELL_BYTES = 16


class FrameTable(Table):
    """A table in memory. A column is converted only when it is asked for, and without a copy where possible."""

    in_memory = is_stored = True

    def __init__(self, header: Sequence[object], column: Callable[[int], Any], height: int, options: ReadOptions):
        self._name_columns(header, "The table")
        self._header, self._column, self._height, self._options = header, column, height, options

    def read(self, names: Iterable[str]) -> Batch:
        converted = {name: self._convert(position) for name, position in self._locate(names).items()}
        return _batch(converted, self._height, self._cells, self._options)

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        whole, cells = self.read(names), cache(self._cells)
        step = _rows_within(size, len(whole.columns))
        for start in range(0, max(whole.height, 1), step):
            part = {name: (series.slice(start, step), whole.origins[name]) for name, series in whole.columns.items()}
            batch = _batch(part, min(step, whole.height - start), partial(_slice, cells, start, step), self._options)
            yield replace(batch, first_row=start + 1)

    def estimate_rows(self) -> int:
        return self._height

    def _convert(self, position: int) -> Converted:
        try:
            return to_series(self._column(position))
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
            raise OddsmithError(
                f"Column {quoted(self._header[position])} cannot be read ({cause_of(error)}). "
                "Give one number, date or text per row."
            ) from error

    def _cells(self) -> pl.DataFrame:
        return pl.DataFrame({str(name): self._convert(position)[0] for position, name in enumerate(self._header)})


class LazyTable(Table):
    """A LazyFrame, or a Parquet file as one. `check` raises if that file has changed."""

    def __init__(self, frame: pl.LazyFrame, options: ReadOptions, label: str, check: Callable[[], None] | None = None):
        self._frame, self._options, self._label, self._check = frame, options, label, check
        self.is_stored = check is not None
        with self._reading():
            self._header = frame.collect_schema().names()
        self._name_columns(self._header, label)

    def read(self, names: Iterable[str]) -> Batch:
        wanted = self._locate(names)
        with self._reading():
            return self._batch(self._select(wanted).collect(), wanted, 0)

    def batches(self, names: Iterable[str], size: int = BATCH_BYTES) -> Iterator[Batch]:
        wanted, start = self._locate(names), 0
        with self._reading():
            for frame in self._select(wanted).collect_batches(chunk_size=_rows_within(size, len(wanted))):
                if frame.height:
                    yield self._batch(frame, wanted, start)
                    start += frame.height
            if not start:
                yield self._batch(self._select(wanted).clear().collect(), wanted, 0)

    def estimate_rows(self) -> int:
        with self._reading():
            return int(self._frame.select(pl.len()).collect().item())

    def shares(self, rows: int) -> list[Share]:
        total = self.estimate_rows()
        step = max(1, -(-total // max(1, round(total / rows))))
        return [
            Share(LazyTable(self._frame.slice(start, step), self._options, self._label, self._check), start + 1)
            for start in range(0, max(total, 1), step)
        ]

    def _select(self, wanted: Mapping[str, int]) -> pl.LazyFrame:
        return self._frame.select(pl.nth(sorted(set(wanted.values())) or [0]))

    def _batch(self, frame: pl.DataFrame, wanted: Mapping[str, int], start: int) -> Batch:
        def cells() -> pl.DataFrame:
            if frame.width == len(self._header):
                return frame
            with self._reading():
                return self._frame.slice(start, frame.height).collect()

        converted = {name: to_series(frame[self._header[position]]) for name, position in wanted.items()}
        return replace(_batch(converted, frame.height, cells, self._options), first_row=start + 1)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        check = self._check or (lambda: None)
        check()
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            check()
            raise OddsmithError(
                f"{self._label} cannot be read ({cause_of(error)}). Check its source, or save it again."
            ) from error
        check()


def from_pandas(frame: Any, options: ReadOptions) -> FrameTable:
    return FrameTable(frame.columns.tolist(), _pandas_columns(frame).__getitem__, len(frame), options)


def _pandas_columns(frame: Any) -> dict[int, Any]:
    """By position. In a frame wider than it is long, copying numbers costs less than making each a pandas series."""
    if len(frame) >= frame.shape[1]:
        return {position: column for position, (_, column) in enumerate(frame.items())}
    by_type: defaultdict[Any, list[int]] = defaultdict(list)
    for position, dtype in enumerate(frame.dtypes):
        by_type[dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None].append(position)
    columns: dict[int, Any] = {}
    for dtype, positions in by_type.items():
        part = frame.iloc[:, positions]
        found = (column for _, column in part.items()) if dtype is None else np.ascontiguousarray(part.to_numpy().T)
        columns.update(zip(positions, found, strict=True))
    return columns


def from_mapping(columns: Mapping[Any, Any], options: ReadOptions) -> FrameTable:
    """A dict of columns, each a list, an array or a series."""
    header, values = list(columns), list(columns.values())
    for name, column in columns.items():
        if isinstance(column, str | bytes | Mapping | set) or not hasattr(column, "__len__") or _is_scalar(column):
            raise OddsmithError(f"Column {quoted(name)} must be a list of values, one per row, as in [{column!r:.40}].")
        if len(column) != len(values[0]):
            raise OddsmithError(
                f"Column {quoted(name)} has {len(column):,} values, but {quoted(header[0])} has {len(values[0]):,}. "
                "Give every column one value per row."
            )
    return FrameTable(header, values.__getitem__, len(values[0]) if values else 0, options)


def _is_scalar(column: Any) -> bool:
    return getattr(column, "ndim", 1) == 0


def _batch(
    converted: Mapping[str, Converted], height: int, cells: Callable[[], pl.DataFrame], options: ReadOptions
) -> Batch:
    columns = {name: series for name, (series, _) in converted.items()}
    origins = {name: origin for name, (_, origin) in converted.items()}
    return Batch(columns, origins, height, options, cells, columns.__getitem__)


def _rows_within(size: int, columns: int) -> int:
    return max(1, size // (_CELL_BYTES * max(columns, 1)))


def _slice(cells: Callable[[], pl.DataFrame], start: int, length: int) -> pl.DataFrame:
    return cells().slice(start, length)
