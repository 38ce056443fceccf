"""Random samples of a block, weighted so that their sums estimate the whole's."""

from dataclasses import replace
from functools import cache

import numpy as np

from oddsmith.families import Block
from oddsmith.records import Floats, Integers

_TABLE = 65_521  # a prime, so that its repeats follow no period in the data


@cache
def _table() -> Floats:
    return np.random.default_rng(0).random(_TABLE, np.float32)


def _uniform(count: int) -> Floats:
    """Fixed random numbers. Samples only steer a solver, and a generator for each block would slow it."""
    return _table()[:count] if count <= _TABLE else np.resize(_table(), count)


def draw(chances: Floats, seed: int | None = None) -> tuple[Integers, Floats]:
    """Keep each row with its own chance: the rows kept, and the weight that makes up for the others."""
    uniform = _uniform(len(chances)) if seed is None else np.random.default_rng(seed).random(len(chances))
    kept = np.flatnonzero(uniform < chances)
    return kept, 1 / np.minimum(chances[kept], 1, dtype=float)


def subsample(block: Block, rows: int, class_totals: Floats) -> Block:
    """About this many rows, with more than their share of the rare classes. Strata are kept whole."""
    if block.strata is not None:
        chosen, _ = draw(np.full(len(block.stratum_starts), rows / len(block)))
        members = np.flatnonzero(np.isin(block.stratum_numbers(), chosen))
        return block.rows(members).reweighted(np.full(len(members), len(block) / rows))
    shares = np.minimum(class_totals.sum(), 4 * len(class_totals) * np.maximum(class_totals, 1e-300))
    rates = np.minimum(rows / shares, 1e30).astype(np.float32)
    kept, weights = draw(block.weighted(rates.take(block.y, mode="clip")))
    # Cluster ids would only slow the copy.
    return replace(block, clusters=None).rows(kept).reweighted(weights)


def by_importance(importance: Floats, share: float) -> tuple[Integers, Floats]:
    """About this share of the rows, each drawn in proportion to its importance."""
    total = float(importance.sum())
    return draw(importance * (share * len(importance) / total if total > 1e-280 else 0))
