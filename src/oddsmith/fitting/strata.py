"""The rows of a conditional model, whose likelihood weighs whole strata."""

from dataclasses import replace

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.fitting.options import Options
from oddsmith.fitting.rows import Rows
from oddsmith.records import Integers, Note
from oddsmith.tables.terminal import quoted

MOST_DRAWS = 50_000_000
"""Rows x events in one stratum: the size of the exact likelihood's recursion."""
MOST_REPEATED_ROWS = 50_000_000


def spell_out_counts(rows: Rows, options: Options) -> Rows:
    """Repeat each row as often as its count, since like rows are separate members of their stratum."""
    if rows.strata is None or rows.counts is None:
        return rows
    if (rows.counts % 1).any() or rows.counts.sum() > MOST_REPEATED_ROWS:
        raise OddsmithError(
            f"A conditional model repeats each row by its count, so {quoted(options.weights or options.trials)} must "
            f"hold whole numbers that add up to at most {MOST_REPEATED_ROWS:,}. For large strata, fit a binary model "
            "with the stratum as a factor; to weight whole strata, use sampling_weights."
        )
    return replace(rows, counts=None).take(np.repeat(np.arange(len(rows)), rows.counts.astype(np.intp)))


def informative_rows(rows: Rows, strata: Integers, event: int, options: Options) -> tuple[Rows, tuple[Note, ...]]:
    """The rows of strata that have both outcomes, sorted by stratum, and a note that counts the other strata."""
    name = quoted(options.strata)
    sizes, events = np.bincount(strata), np.bincount(strata, rows.y == event)
    mixed = (events > 0) & (events < sizes)
    if not mixed.any():
        raise OddsmithError(
            f"No stratum of {name} has both outcomes, so there is nothing to compare. "
            "Check that strata names the matched sets, and not the rows."
        )
    largest = np.argmax(sizes * events * mixed)
    if sizes[largest] * events[largest] > MOST_DRAWS:
        raise OddsmithError(
            f"A stratum of {name} has {sizes[largest]:,} rows and {events[largest]:,.0f} events; the limit on their "
            f"product is {MOST_DRAWS:,}. For strata so large, fit a binary model with {name} as a factor."
        )
    positions = np.flatnonzero(mixed[strata])
    positions = positions[np.argsort(strata[positions], kind="stable")]
    kept = rows.take(positions)
    if kept.sampling is not None and len(
        varying := np.flatnonzero(np.diff(kept.sampling) * (np.diff(strata[positions]) == 0))
    ):
        first, second = kept.numbers[varying[0] : varying[0] + 2]
        raise OddsmithError(
            f"Rows {first} and {second} share a stratum but differ in {quoted(options.sampling_weights)}. "
            "A conditional model weights whole strata, so give the rows of each one weight."
        )
    total = np.count_nonzero(sizes)
    idle = total - np.count_nonzero(mixed)
    message = f"{idle:,} of {total:,} strata of {name} have one outcome. They tell nothing, and were left out."
    return kept, (Note("strata", message),) if idle else ()
