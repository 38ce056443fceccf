"""The variance of a sum of scores, over independent rows, strata or clusters. Any engine may hold the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddsmith.engines import Engine, Sums, add_up
from oddsmith.errors import OddsmithError
from oddsmith.families import Block
from oddsmith.inference.row_terms import tiles_of
from oddsmith.records import Floats, Integers

type Scorer = Callable[[Block], Floats]
"""Gives a column of scores for one copy of each row of a tile, in a new array."""

_CELLS_AT_ONCE = 20_000_000


def over_rows(engine: Engine, scorer: Scorer, size: int, *, survey: bool) -> Floats:
    """A count repeats a row's outer product; a survey weight scales its score. A stratum counts as one row."""
    return engine.sum(partial(_outer_products, scorer, size, survey))[0]  # type: ignore[no-any-return]


def _outer_products(scorer: Scorer, size: int, survey: bool, block: Block) -> Sums:
    def of_tile(tile: Block) -> Sums:
        scores = scorer(tile)
        if tile.weights is not None:
            scores *= tile.weights if survey else np.sqrt(tile.weights)
        if tile.strata is not None:
            scores = np.add.reduceat(scores, tile.stratum_starts, axis=1)
        return (np.dot(scores, scores.T),)

    return add_up(map(of_tile, tiles_of(block, size)))


@dataclass(frozen=True, slots=True)
class ByCluster:
    """A column of sums for each of some clusters."""

    codes: Integers
    sums: Floats

    @classmethod
    def of_rows(cls, codes: Integers, values: Floats) -> ByCluster:
        distinct, places = np.unique(codes, return_inverse=True)
        sums = np.empty((len(values), len(distinct)))
        for total, row in zip(sums, values, strict=True):
            total[:] = np.bincount(places, row, len(distinct))
        return cls(distinct, sums)

    @classmethod
    def merged(cls, parts: Sequence[ByCluster]) -> ByCluster:
        if len(parts) == 1:
            return parts[0]
        return cls.of_rows(np.concatenate([part.codes for part in parts]), np.hstack([part.sums for part in parts]))

    def __add__(self, other: ByCluster) -> ByCluster:
        return self.merged([self, other])


def _gathered(engine: Engine, function: Callable[[Block], tuple[ByCluster]]) -> ByCluster:
    """One merge is quickest, but blocks that are streamed must be merged as they arrive."""
    if engine.in_memory:
        return ByCluster.merged([part for (part,) in engine.collect(function)])
    return engine.sum(function)[0]


def _block_clusters(block: Block) -> tuple[ByCluster]:
    assert block.clusters is not None
    if block.strata is not None and ((np.diff(block.clusters) != 0) & (np.diff(block.strata) == 0)).any():
        raise OddsmithError(
            "The rows of one stratum lie in different clusters. A conditional model compares the rows of a stratum, "
            "so cluster must name groups of whole strata."
        )
    return (ByCluster.of_rows(block.clusters, np.empty((0, len(block)))),)


def find_clusters(engine: Engine) -> Integers:
    return _gathered(engine, _block_clusters).codes


def over_clusters(engine: Engine, scorer: Scorer, size: int, clusters: int) -> Floats:
    return sum((sums @ sums.T for sums in cluster_sums(engine, scorer, size, clusters)), np.zeros((size, size)))


def cluster_sums(engine: Engine, scorer: Scorer, size: int, clusters: int) -> Iterator[Floats]:
    """A column for each cluster. Where they would fill the memory, each of several passes gives a share of them."""
    held = min(engine.rows, clusters * len(engine.collect(len))) if engine.in_memory else 2 * clusters
    passes = max(1, -(-held * size // _CELLS_AT_ONCE))
    for turn in range(passes):
        yield _gathered(engine, partial(_sums_of_share, scorer, size, turn, passes)).sums


def _sums_of_share(scorer: Scorer, size: int, turn: int, passes: int, block: Block) -> tuple[ByCluster]:
    assert block.clusters is not None
    if passes > 1:
        block = block.rows(np.flatnonzero(block.clusters % passes == turn))
    if not len(block):
        return (ByCluster(np.zeros(0, np.int64), np.zeros((size, 0))),)
    parts = []
    for tile in tiles_of(block, size):
        assert tile.clusters is not None
        parts.append(ByCluster.of_rows(tile.clusters, tile.weighted(scorer(tile))))
    return (ByCluster.merged(parts),)
