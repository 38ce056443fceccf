"""Rows in memory, summed by a pool of threads."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from oddsmith.engines.base import Engine
from oddsmith.families import Block
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats

_LEAST_ENTRIES = 250_000  # below this, waking a thread costs more than it saves
_MOST_BLOCKS = 16


class InMemory(Engine):
    def __init__(self, block: Block, class_totals: Floats | None = None) -> None:
        self.pilot = block
        self.rows = len(block)
        if class_totals is not None:
            self.class_totals = class_totals
        elif self.rows < _LEAST_ENTRIES:
            self.class_totals = np.bincount(block.y, block.weights).astype(float)

    @property
    def in_memory(self) -> bool:
        return True

    @cached_property
    def blocks(self) -> list[Block]:
        """A power of two of them, set by the data's shape alone, so that no result depends on the cores."""
        X = self.pilot.X
        if X.stored < 2 * _LEAST_ENTRIES:
            return [self.pilot]
        # Each block gives sums as large as a Gram matrix, or as a row where that is not formed.
        most = self.rows // (8 * X.shape[1]) if X.shape[1] < 5000 else X.stored // (32 * X.shape[1])
        if X.is_dense:
            most = min(most, self.rows // (8 * X.shape[1]))
        count = min(X.stored // _LEAST_ENTRIES, max(most, 2), _MOST_BLOCKS)
        count = 1 << count.bit_length() - 1
        if X.is_dense or self.pilot.weights is None:
            return self.pilot.split(-(-self.rows // count))
        # Sparse loops skip rows of no weight, such as a fold's held-out ones.
        live = np.flatnonzero(self.pilot.weights)
        return self.pilot.cut(sorted({0, *live[:: len(live) // count + 1][1:].tolist()}))

    def collect[R](self, function: Callable[[Block], R]) -> list[R]:
        return parallel_map(function, self.blocks)

    def map(self, function: Callable[[Block], Block]) -> InMemory:
        # The totals are passed on only if they are known already, since finding them takes a pass.
        return InMemory(function(self.pilot), vars(self).get("class_totals"))
