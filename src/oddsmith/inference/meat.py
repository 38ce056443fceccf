"""The variance of a sum of scores, over independent rows, strata or clusters. Any engine may hold the rows."""

from collections.abc import Callable, Sequence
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
        return (scores @ scores.T,)

    return add_up(map(of_tile, tiles_of(block, size)))


def _block_clusters(block: Block) -> Integers:
    assert block.clusters is not None
    if block.strata is not None and ((np.diff(block.clusters) != 0) & (np.diff(block.strata) == 0)).any():
        raise OddsmithError(
            "The rows of one stratum lie in different clusters. A conditional model compares the rows of a stratum, "
            "so cluster must name groups of whole strata."
        )
    return _distinct(block.clusters)


def _distinct(codes: Integers) -> Integers:
    ordered = np.sort(codes)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def find_clusters(engine: Engine) -> tuple[Integers, int]:
    """The clusters' codes, and the number of pieces into which the blocks cut them."""
    pieces = np.concatenate(engine.collect(_block_clusters))
    return _distinct(pieces), len(pieces)


def over_clusters(engine: Engine, scorer: Scorer, size: int, pieces: int) -> Floats:
    """Where the clusters' sums would fill the memory, each of several passes takes a share of the clusters."""
    passes = max(1, -(-pieces * size // _CELLS_AT_ONCE))
    meat = np.zeros((size, size))
    for turn in range(passes):
        _, sums = _merged(engine.collect(partial(_cluster_sums, scorer, size, turn, passes)))
        meat += sums @ sums.T
    return meat


def _cluster_sums(scorer: Scorer, size: int, turn: int, passes: int, block: Block) -> tuple[Integers, Floats]:
    assert block.clusters is not None
    if passes > 1:
        block = block.rows(np.flatnonzero(block.clusters % passes == turn))
    if not len(block):
        return np.zeros(0, np.int64), np.zeros((size, 0))
    parts = []
    for tile in tiles_of(block, size):
        assert tile.clusters is not None
        parts.append(_by_code(tile.clusters, tile.weighted(scorer(tile))))
    return _merged(parts)


def _by_code(codes: Integers, values: Floats) -> tuple[Integers, Floats]:
    distinct, places = np.unique(codes, return_inverse=True)
    sums = np.empty((len(values), len(distinct)))
    for total, row in zip(sums, values, strict=True):
        total[:] = np.bincount(places, row, len(distinct))
    return distinct, sums


def _merged(parts: Sequence[tuple[Integers, Floats]]) -> tuple[Integers, Floats]:
    if len(parts) == 1:
        return parts[0]
    return _by_code(np.concatenate([codes for codes, _ in parts]), np.hstack([sums for _, sums in parts]))
