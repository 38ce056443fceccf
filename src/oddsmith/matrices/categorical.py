"""A factor's indicator columns, held as one integer code per row."""

import numpy as np
lazy from scipy.sparse import csc_array

from oddsmith.kernels import groups
from oddsmith.matrices.base import Matrix, Precision, read_only
from oddsmith.records import Floats, Integers


class Categorical(Matrix):
    """Row i holds `values[i]`, or 1, in column `codes[i]`. A code equal to `width` marks a row of zeros."""

    def __init__(self, codes: Integers, width: int, values: Floats | None = None) -> None:
        self.codes = np.ascontiguousarray(codes, np.int32)
        self.values = values
        self.shape = (len(codes), width)

    @property
    def stored(self) -> int:
        return self.shape[0]

    @property
    def tile_rows(self) -> int:
        return max(32_768, 4 * self.shape[1])

    @property
    def _unsigned(self) -> Integers:
        codes: Integers = read_only(self.codes, np.uint32)
        return codes

    def _scaled(self, vectors: Floats) -> Floats:
        return vectors if self.values is None else vectors * self.values

    def times(self, vectors: Floats) -> Floats:
        table = np.zeros((*vectors.shape[:-1], self.shape[1] + 1))
        table[..., :-1] = vectors
        return self._scaled(table.take(self.codes, axis=-1, mode="clip"))

    def transposed_times(self, vectors: Floats) -> Floats:
        sums = np.zeros((*vectors.shape[:-1], self.shape[1] + 1))
        for vector, out in zip(np.atleast_2d(self._scaled(vectors)), np.atleast_2d(sums), strict=True):
            groups.add_by_code(self._unsigned, np.ascontiguousarray(vector), out)
        return sums[..., :-1]

    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        return np.diag(self.transposed_times(self._scaled(weights)))

    def moments(self, weights: Floats) -> Floats:
        sums = self.transposed_times(weights)
        return np.array([sums, sums if self.values is None else self.transposed_times(weights * self.values)])

    def row_sums(self, rows: Floats) -> Floats:
        """X.T @ rows, for an array with a row for each of X's."""
        sums = np.zeros((self.shape[1] + 1, rows.shape[1]))
        groups.add_rows_by_code(self._unsigned, np.ascontiguousarray(self._scaled(rows.T).T), sums)
        return sums[:-1]

    def cross(self, other: Categorical, weights: Floats) -> Floats:
        """X.T @ diag(weights) @ other: a table of weighted counts."""
        counts = np.zeros((self.shape[1] + 1, other.shape[1] + 1))
        groups.add_by_pair(self._unsigned, other._unsigned, self._scaled(other._scaled(weights)), counts)
        return counts[:-1, :-1]

    def bilinear_forms(self, middle: Floats, other: Categorical) -> Floats:
        """x.T @ middle @ z for each row x of this matrix and z of the other."""
        present = (self.codes < self.shape[1]) & (other.codes < other.shape[1])
        entries = middle[np.minimum(self.codes, self.shape[1] - 1), np.minimum(other.codes, other.shape[1] - 1)]
        return self._scaled(other._scaled(entries * present))

    def quadratic_forms(self, middle: Floats) -> Floats:
        return self._scaled(self.times(middle.diagonal()))

    def rows(self, which: slice | Integers) -> Categorical:
        return Categorical(self.codes[which], self.shape[1], None if self.values is None else self.values[which])

    def columns(self, which: Integers) -> Categorical:
        if len(which) == self.shape[1]:
            return self
        places = np.full(self.shape[1] + 1, len(which), np.int32)
        places[which] = np.arange(len(which))
        return Categorical(places[self.codes], len(which), self.values)

    def _entries(self) -> tuple[Floats, tuple[Integers, Integers]]:
        rows = np.flatnonzero(self.codes < self.shape[1])
        return np.ones(len(rows)) if self.values is None else self.values[rows], (rows, self.codes[rows])

    def to_dense(self) -> Floats:
        values, places = self._entries()
        dense = np.zeros(self.shape, order="F")
        dense[places] = values
        return dense

    def to_compressed_columns(self, precision: Precision = np.float64) -> csc_array[np.float64]:
        return csc_array(self._entries(), shape=self.shape, dtype=np.float64)
