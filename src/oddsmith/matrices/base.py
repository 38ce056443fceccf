"""What every kind of matrix offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array

from oddsmith.matrices.products import project
from oddsmith.records import Floats, Integers, Mask

type Precision = type[np.floating[Any]]

TILE_CELLS = 500_000  # what stays in cache between two products
SCRATCH_CELLS = 100_000  # a temporary array this small is reused by the allocator, where a larger one is mapped afresh
_SMALL_CELLS = 1_000_000


def spans(rows: int, step: int) -> Iterator[slice]:
    """Consecutive slices of nearly equal length, none longer than `step`."""
    count = max(1, -(-rows // max(1, step)))
    return (slice(rows * index // count, rows * (index + 1) // count) for index in range(count))


def spread_rows(rows: int, count: int) -> Integers:
    """Up to this many row numbers. Multiples of the golden ratio spread evenly and follow no period in the data."""
    return np.arange(rows) if rows <= count else (np.arange(count) * 0.6180339887498949 % 1 * rows).astype(np.intp)


def read_only(array: Any, dtype: Any = None) -> Any:
    """A contiguous read-only view, so that the kernels are compiled once for writable and read-only input."""
    view = np.ascontiguousarray(array).view(dtype or array.dtype)
    view.flags.writeable = False
    return view


class Matrix(ABC):
    """A matrix X of n rows and p columns, never changed.

    Several vectors at once are the rows of an array: `times` takes (p,) or (k, p) and gives (n,) or (k, n).
    """

    shape: tuple[int, int]

    @property
    @abstractmethod
    def stored(self) -> int:
        """How many entries a product reads."""

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """X @ v, in a new array."""

    @abstractmethod
    def transposed_times(self, vectors: Floats) -> Floats:
        """X.T @ v."""

    @abstractmethod
    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        """X.T @ diag(weights) @ X for weights that are not negative, to at least the given precision."""

    @abstractmethod
    def moments(self, weights: Floats) -> Floats:
        """Two rows: each column's weighted sum, and its weighted sum of squares (the Gram diagonal)."""

    @abstractmethod
    def rows(self, which: slice | Integers) -> Matrix: ...

    @abstractmethod
    def columns(self, which: Integers) -> Matrix:
        """The chosen columns, given in rising order."""

    @abstractmethod
    def to_dense(self) -> Floats:
        """The entries as a float64 array, which may be the matrix's own and must not be changed."""

    def write_to(self, out: Floats) -> None:
        out[:] = self.to_dense()

    def to_compressed_columns(self, precision: Precision = np.float64) -> csc_array[Any]:
        """A copy with at least the given precision."""
        return csc_array(np.asarray(self.to_dense(), np.float64))

    @property
    def tile_rows(self) -> int:
        """How many rows to multiply at a time."""
        return max(1, self.shape[0])

    @property
    def is_dense(self) -> bool:
        """Whether so many entries are stored that BLAS on all of them beats loops over those."""
        return 4 * self.stored >= self.shape[0] * self.shape[1]

    @property
    def is_small(self) -> bool:
        """Whether to expand it to dense columns, so that a small job never waits for the compiler."""
        return self.shape[0] * self.shape[1] <= _SMALL_CELLS

    def ready(self) -> Matrix:
        """The same matrix in the form that is quickest to multiply twice. Meant for one tile."""
        return self

    def movable(self) -> Mask:
        """The columns that can be centred and scaled."""
        return np.zeros(self.shape[1], bool)

    def typical(self) -> tuple[Floats, Floats]:
        """A centre and a scale for each column. Columns that are mostly zeros keep 0 and 1."""
        return np.zeros(self.shape[1]), np.ones(self.shape[1])

    def standardised(self, centre: Floats, scale: Floats) -> Matrix:
        """(X - centre) / scale, without a copy, for values from `typical`."""
        return self

    def exclusive_columns(self) -> Integers:
        """A large set of columns of which no two share a row, so that their Gram block is diagonal."""
        return np.arange(0)

    def bordered_gram(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The Gram matrix as the other columns' block, the border, and the diagonal of `exclusive_columns`."""
        raise NotImplementedError

    def gram_times(self, weights: Floats, vector: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """X.T @ r and r, where r = weights * (shift + X @ vector). May overwrite `shift`."""
        rows = weights * (shift + self.times(vector))
        return self.transposed_times(rows), rows

    def outer_gram(self, factors: Floats, precision: Precision = np.float64) -> Floats:
        """The Gram matrix of the rows `factors[:, i] ⊗ X[i]`, for factors that are not negative."""
        count, (rows, width) = len(factors), self.shape
        if not self.is_dense:
            result = np.empty((count, width, count, width), precision)
            for a, b in zip(*np.triu_indices(count), strict=True):
                result[a, :, b] = result[b, :, a] = self.gram(factors[a] * factors[b], precision)
            return result.reshape(count * width, -1)
        result = np.zeros((count * width, count * width), precision)
        for span in spans(rows, max(2 * TILE_CELLS // max(1, count * width), 1024)):
            tile = np.ascontiguousarray(self.rows(span).to_dense().T, precision)
            products = (factors[:, None, span].astype(precision) * tile).reshape(count * width, tile.shape[1])
            result += np.dot(products, products.T)
        return result

    def quadratic_forms(self, middle: Floats) -> Floats:
        """x.T @ middle @ x for each row x."""
        result = np.empty(self.shape[0])
        for span in spans(self.shape[0], max(SCRATCH_CELLS // max(1, self.shape[1]), 512)):
            tile = self.rows(span).to_dense()
            np.einsum("ji,ij->i", project(middle, tile), tile, out=result[span])
        return result
