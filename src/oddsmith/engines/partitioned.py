"""The engine for blocks that lie on a disk or on a cluster."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oddsmith.engines.base import Engine, Sums, add_up
from oddsmith.engines.partitions import Partitions
from oddsmith.families import Block
from oddsmith.records import Floats

type _Steps = tuple[Callable[[Block], Block], ...]


@dataclass(slots=True)
class _Source:
    """What an engine shares with those that are mapped from it."""

    blocks: Partitions[Block]
    column_totals: Floats | None = None


class Partitioned(Engine):
    """A pass is dear here, so the first `sum` also finds what would otherwise need passes of its own."""

    def __init__(self, source: _Source, rows: int, pilot: Block, class_totals: Floats, steps: _Steps = ()) -> None:
        self._source, self._steps = source, steps
        self.rows, self.pilot, self.class_totals = rows, pilot, class_totals

    @classmethod
    def over(cls, blocks: Partitions[Block], rows: int, pilot: Block, class_totals: Floats) -> Partitioned:
        """The engine for these blocks, none of which is empty."""
        return cls(_Source(blocks), rows, pilot, class_totals)

    def collect[R](self, function: Callable[[Block], R]) -> list[R]:
        return self._source.blocks.fold(partial(_listed, self._steps, function), operator.iadd)

    def sum[S: Sums](self, function: Callable[[Block], S]) -> S:
        source = self._source
        visit = partial(_summed, self._steps, function, source.column_totals is None, self.reach is None)
        sums: S
        sums, totals, squares = source.blocks.fold(visit, _add_each)
        if totals:
            source.column_totals = totals[0]
        if squares:
            self.reach = np.sqrt(abs(squares[0]))
        return sums

    def map(self, function: Callable[[Block], Block]) -> Partitioned:
        return Partitioned(self._source, self.rows, function(self.pilot), self.class_totals, (*self._steps, function))

    def source_means(self) -> Floats:
        """The weighted mean of each column, before any `map`."""
        if self._source.column_totals is None:
            self.sum(lambda block: ())
        assert self._source.column_totals is not None
        return self._source.column_totals / self.total_weight


def _mapped(steps: _Steps, block: Block) -> Block:
    for step in steps:
        block = step(block)
    return block


def _listed[R](steps: _Steps, function: Callable[[Block], R], block: Block) -> list[R]:
    return [function(_mapped(steps, block))]


def _summed(steps: _Steps, function: Callable[[Block], Any], totals: bool, squares: bool, raw: Block) -> Sums:
    block = _mapped(steps, raw)
    return (
        function(block),
        (raw.X.transposed_times(raw.counts()),) if totals else (),
        (block.X.moments(np.ones(len(block)))[1],) if squares else (),
    )


def _add_each(earlier: Sums, later: Sums) -> Sums:
    return tuple(map(add_up, zip(earlier, later, strict=True)))
