"""Splitting rows into folds that keep the classes' shares, and keep groups whole."""

from collections.abc import Iterator

import numpy as np

from oddsmith.records import Floats, Integers

_MOST_EXPANDED = 20_000_000


def _deal(outcomes: Floats | Integers, folds: int, seed: int) -> Integers:
    shuffled = np.random.default_rng(seed).permutation(len(outcomes))
    assigned = np.empty(len(outcomes), np.intp)
    assigned[shuffled[np.argsort(outcomes[shuffled], kind="stable")]] = np.arange(len(outcomes)) % folds
    return assigned


def assign_folds(y: Integers, folds: int, seed: int, groups: Integers | None = None) -> Integers:
    """Each row's fold. Rows, or groups, are shuffled, sorted by outcome and dealt out in turn."""
    if groups is None:
        return _deal(y, folds, seed)
    _, members = np.unique(groups, return_inverse=True)
    return _deal(np.bincount(members, y) / np.bincount(members), folds, seed)[members]


def held_out_weights(
    y: Integers, weights: Floats | None, folds: int, seed: int, groups: Integers | None = None
) -> Iterator[Floats]:
    """For each fold, how much of each row's weight it holds out.

    Without groups, whole-number weights are counts, whose copies are dealt out like the expanded table's rows.
    """
    if weights is None or groups is not None or (weights % 1).any():
        assigned = assign_folds(y, folds, seed, groups)
        for fold in range(folds):
            yield (assigned == fold) * (1.0 if weights is None else weights)
    elif weights.sum() <= _MOST_EXPANDED:
        source = np.repeat(np.arange(len(y)), weights.astype(np.intp))
        assigned = assign_folds(y[source], folds, seed)
        for fold in range(folds):
            yield np.bincount(source[assigned == fold], minlength=len(y)).astype(float)
    else:
        random, left = np.random.default_rng(seed), weights.astype(np.int64)
        for fold in range(folds):
            held = random.binomial(left, 1 / (folds - fold))
            left -= held
            yield held.astype(float)
