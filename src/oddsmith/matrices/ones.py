"""A column of ones that takes no memory."""

import numpy as np

from oddsmith.matrices.base import Matrix, Precision
from oddsmith.matrices.dense import Dense
from oddsmith.records import Floats, Integers


class Ones(Matrix):
    """The intercept's column."""

    def __init__(self, rows: int) -> None:
        self.shape = (rows, 1)

    @property
    def stored(self) -> int:
        return self.shape[0]

    def times(self, vectors: Floats) -> Floats:
        return np.repeat(vectors, self.shape[0], axis=-1)

    def transposed_times(self, vectors: Floats) -> Floats:
        total: Floats = vectors.sum(axis=-1, keepdims=True)
        return total

    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        return np.full((1, 1), weights.sum())

    def moments(self, weights: Floats) -> Floats:
        return np.full((2, 1), weights.sum())

    def rows(self, which: slice | Integers) -> Ones:
        return Ones(len(range(self.shape[0])[which]) if isinstance(which, slice) else len(which))

    def columns(self, which: Integers) -> Matrix:
        return self if len(which) else Dense(np.empty((self.shape[0], 0)))

    def to_dense(self) -> Floats:
        return np.ones(self.shape)

    def write_to(self, out: Floats) -> None:
        out[:] = 1
