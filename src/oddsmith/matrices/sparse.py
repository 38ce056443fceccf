"""A sparse matrix in compressed rows."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array, csr_array

from oddsmith.kernels import sparse as loops
from oddsmith.matrices.base import Matrix, Precision, read_only
from oddsmith.records import Floats, Integers


class Sparse(Matrix):
    """Row i holds the entries from `starts[i]` to `starts[i + 1]`. A slice of rows shares the arrays."""

    def __init__(self, starts: Integers, indices: Integers, values: Floats, width: int) -> None:
        self.arrays = (
            read_only(starts, f"u{starts.itemsize}"),
            read_only(indices, f"u{indices.itemsize}"),
            read_only(values),
        )
        self.shape = (len(starts) - 1, width)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Sparse:
        """Any SciPy sparse array or matrix. Compressed rows of floats are used where they lie."""
        rows = csr_array(matrix)
        values = rows.data if rows.dtype in (np.float32, np.float64) else rows.data.astype(np.float64)
        return cls(rows.indptr, rows.indices, values, rows.shape[1])

    def _to_scipy(self) -> csr_array[np.float64, tuple[int, int]]:
        starts, indices, values = self.arrays
        used = slice(starts[0], starts[-1])
        signed = (
            values[used],
            indices[used].view(f"i{indices.itemsize}"),
            (starts - starts[0]).view(f"i{starts.itemsize}"),
        )
        return csr_array(signed, shape=self.shape)

    @property
    def stored(self) -> int:
        return int(self.arrays[0][-1] - self.arrays[0][0])

    def _each(self, loop: Any, vectors: Floats, length: int) -> Floats:
        result = np.zeros((*vectors.shape[:-1], length))
        for vector, out in zip(np.atleast_2d(vectors), np.atleast_2d(result), strict=True):
            if vector.any():
                loop(*self.arrays, np.ascontiguousarray(vector), out)
        return result

    def times(self, vectors: Floats) -> Floats:
        return self._each(loops.times, vectors, self.shape[0])

    def transposed_times(self, vectors: Floats) -> Floats:
        return self._each(loops.transposed_times, vectors, self.shape[1])

    def gram_times(self, weights: Floats, vector: Floats, shift: Floats) -> tuple[Floats, Floats]:
        # Each sum lies in the cache line that its column's factor has just brought in.
        pairs = vector.astype(complex).view(float)
        loops.gram_times(*self.arrays, weights, shift, pairs)
        return pairs[1::2], shift

    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        half = np.zeros((self.shape[1], self.shape[1]))
        loops.half_gram(*self.arrays, np.ascontiguousarray(weights), half)
        return half + half.T

    def moments(self, weights: Floats) -> Floats:
        sums = np.zeros(2 * self.shape[1])
        loops.moments(*self.arrays, np.ascontiguousarray(weights), sums)
        return sums.reshape(-1, 2).T

    def rows(self, which: slice | Integers) -> Sparse:
        if not isinstance(which, slice):
            return Sparse.from_scipy(self._to_scipy()[which])
        starts, indices, values = self.arrays
        first, last, _ = which.indices(self.shape[0])
        return Sparse(starts[first : last + 1], indices, values, self.shape[1])

    def columns(self, which: Integers) -> Sparse:
        if len(which) == self.shape[1]:
            return self
        places = np.full(self.shape[1], -1, np.int32)
        places[which] = np.arange(len(which))
        starts = np.zeros_like(self.arrays[0])
        # Pages that are never written cost no memory.
        indices, values = np.empty(self.stored + 1, np.int32), np.empty(self.stored + 1, self.arrays[2].dtype)
        count = loops.choose_columns(*self.arrays, places, starts, indices, values)
        return Sparse(starts, indices[:count], values[:count], len(which))

    def to_dense(self) -> Floats:
        return self._to_scipy().toarray().astype(np.float64, copy=False)

    def to_compressed_columns(self, precision: Precision = np.float64) -> csc_array[Any]:
        rows = self._to_scipy()
        rows.data = rows.data.astype(precision, copy=False)
        columns = rows.tocsc()
        columns.sum_duplicates()
        return columns
