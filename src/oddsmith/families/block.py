"""A run of rows with all that a likelihood needs to know about them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from oddsmith.matrices import Matrix
from oddsmith.matrices.base import spans
from oddsmith.records import Floats, Integers


@dataclass(frozen=True, eq=False)
class Block:
    """`y` holds class indices, 1 being a binary event. Rows of one stratum are next to each other."""

    X: Matrix
    y: Integers
    weights: Floats | None = None
    offset: Floats | None = None
    strata: Integers | None = None
    clusters: Integers | None = None

    def __len__(self) -> int:
        return len(self.y)

    def rows(self, which: slice | Integers) -> Block:
        return Block(
            self.X.rows(which),
            self.y[which],
            None if self.weights is None else self.weights[which],
            None if self.offset is None else self.offset[which],
            None if self.strata is None else self.strata[which],
            None if self.clusters is None else self.clusters[which],
        )

    def with_matrix(self, X: Matrix) -> Block:
        return Block(X, self.y, self.weights, self.offset, self.strata, self.clusters)

    def columns(self, which: Integers) -> Block:
        return self.with_matrix(self.X.columns(which))

    def reweighted(self, factors: Floats) -> Block:
        return replace(self, weights=self.weighted(factors))

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def total(self, values: Floats) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights)

    def counts(self) -> Floats:
        """Each row's weight."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def predictors(self, coefficients: Floats) -> Floats:
        eta = self.X.times(coefficients)
        if self.offset is not None:
            eta += self.offset
        return eta

    @cached_property
    def stratum_starts(self) -> Integers:
        assert self.strata is not None
        return np.flatnonzero(np.diff(self.strata, prepend=self.strata[:1] - 1))

    def stratum_sizes(self) -> Integers:
        return np.diff(self.stratum_starts, append=len(self))

    def stratum_numbers(self) -> Integers:
        """Each row's stratum, counted from 0 within this block."""
        return np.repeat(np.arange(len(self.stratum_starts)), self.stratum_sizes())

    def split(self, rows: int) -> list[Block]:
        """Pieces of about this many rows, which share this block's memory and never divide a stratum."""
        if len(self) <= rows:
            return [self]
        return self.cut([span.start for span in spans(len(self), rows)])

    def cut(self, cuts: list[int]) -> list[Block]:
        """The pieces that start at these rows, or at the start of their strata."""
        if self.strata is not None:
            starts = self.stratum_starts
            cuts = sorted(set(starts[np.searchsorted(starts, cuts, "right") - 1].tolist()))
        return [self.rows(slice(first, last)) for first, last in pairwise([*cuts, len(self)])]

    @property
    def tiles(self) -> list[Block]:
        """Pieces small enough to stay in cache."""
        return self._pieces or [self]

    @cached_property
    def _pieces(self) -> list[Block]:
        # Empty for a single tile: a block that held itself would outlive its last user.
        pieces = self.split(self.X.tile_rows)
        return pieces if len(pieces) > 1 else []
