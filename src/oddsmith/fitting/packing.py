"""Decoded rows in the fewest bytes that lose nothing, for a temporary file or a worker's memory."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.fitting.rows import Rows

type _Array = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Packed:
    columns: dict[str, _Array | pl.Series]
    """A column with missing cells stays as it is."""
    arrays: dict[str, _Array]

    @classmethod
    def of(cls, rows: Rows) -> Self:
        columns = {each.name: each if each.has_nulls() else _narrowed(each.to_numpy()) for each in rows.frame}
        arrays = {each.name: getattr(rows, each.name) for each in fields(rows) if each.name != "frame"}
        return cls(columns, {name: _narrowed(array) for name, array in arrays.items() if array is not None})

    def rows(self) -> Rows:
        columns = {
            name: each if isinstance(each, pl.Series) else _widened(each, np.int32)
            for name, each in self.columns.items()
        }
        frame = pl.DataFrame(columns or None, height=len(self.arrays["y"]))
        return Rows(frame=frame, **{name: _widened(array, np.int64) for name, array in self.arrays.items()})


def _narrowed(values: _Array) -> _Array:
    if values.dtype.kind != "f":
        return values.astype(np.min_scalar_type(-1 - int(abs(values).max(initial=0))), copy=False)
    with np.errstate(over="ignore"):
        # The first few cells nearly always show that a column needs all its digits.
        for cells in (values[:32], values):
            if not np.array_equal(single := cells.astype(np.float32), cells):
                return np.ascontiguousarray(values)
    return single


def _widened(values: _Array, whole: type[np.signedinteger]) -> _Array:
    return values.astype(np.float64 if values.dtype.kind == "f" else whole, copy=False)
