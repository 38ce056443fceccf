"""Decoded rows that are ready to be fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from oddsmith.records import Floats, Integers, Mask


@dataclass(frozen=True, slots=True, kw_only=True)
class Rows:
    """Usable rows, all of positive weight. A row with trials stands here as its successes and its failures."""

    frame: pl.DataFrame
    """The predictors: numbers, and level codes."""
    y: Integers
    """The index of each row's class."""
    numbers: Integers
    """Each row's place in the user's table, from 1. Rows that came from one are neighbours."""
    counts: Floats | None = None
    """How many like rows each stands for; None for one. With strata, they count whole strata."""
    sampling: Floats | None = None
    """Survey weights, as given."""
    offset: Floats | None = None
    clusters: Integers | None = None
    strata: Integers | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats | None:
        """Each row's weight in the likelihood: its count, times its survey weight scaled to a mean of 1."""
        if self.sampling is None:
            return self.counts
        scaled: Floats = self.sampling / np.average(self.sampling, weights=self.counts)
        return scaled if self.counts is None else scaled * self.counts

    @property
    def table_rows(self) -> int:
        """How many rows of the user's table these are."""
        if self.counts is None and self.strata is None:
            return len(self)
        return int(np.count_nonzero(np.diff(self.numbers))) + 1

    def take(self, which: Integers | Mask) -> Rows:
        """The rows at these positions, or where this mask is true."""
        if not self.frame.width:
            frame = pl.DataFrame(height=len(self.y[which]))
        else:
            frame = self.frame.filter(which) if which.dtype == bool else self.frame[which]
        arrays = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "frame"}
        return Rows(frame=frame, **{name: array[which] for name, array in arrays.items() if array is not None})

    def counted(self, counts: Floats) -> Rows:
        """These rows with new counts, as a resample draws them, less those whose count is 0."""
        rows = replace(self, counts=counts)
        return rows if counts.all() else rows.take(counts > 0)


def join_rows(parts: Sequence[Rows]) -> Rows:
    """The rows of each part in turn."""
    names = [each.name for each in fields(Rows) if each.name != "frame" and getattr(parts[0], each.name) is not None]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    frames = [part.frame for part in parts]
    return Rows(frame=pl.concat(frames) if frames[0].width else pl.DataFrame(height=len(arrays["y"])), **arrays)


def expand_trials(rows: Rows, successes: Floats, trials: Floats) -> Rows:
    """Split each row into one that counts its failures and one that counts its successes."""
    counts = np.column_stack([trials - successes, successes])
    if rows.counts is not None:
        counts *= rows.counts[:, None]
    source, outcome = np.nonzero(counts)
    return replace(rows.take(source), y=outcome, counts=counts[source, outcome])
