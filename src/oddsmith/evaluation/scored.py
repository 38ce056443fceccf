"""Rows reduced to what their figures need: a score, the true class and a weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.estimate import Estimate
from oddsmith.evaluation.shelf import Shelf, fetch
from oddsmith.fitting.rows import Rows
from oddsmith.inference.prediction import Prediction
from oddsmith.records import Floats, Integers, Mask

_SMALLEST, _LARGEST = 1e-300, 1 - 2.0**-53


@dataclass(frozen=True, slots=True)
class Scored:
    """With an event, `scores` are its log odds and `y` is 1 for it. Otherwise they are probabilities by class."""

    scores: Floats
    y: Integers
    counts: Floats | None = None
    sampling: Floats | None = None
    clusters: Integers | None = None

    @classmethod
    def of(cls, estimate: Estimate, rows: Rows, scores: Floats) -> Scored:
        target = estimate.target
        y = rows.y if target.positive is None or target.event else 1 - rows.y
        return cls(scores, y, rows.counts, rows.sampling, rows.clusters)

    @classmethod
    def join(cls, parts: Sequence[Scored]) -> Scored:
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.arrays for part in parts), strict=True)
        return cls(*(None if arrays[0] is None else np.concatenate(arrays, axis=-1) for arrays in columns))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self.y)

    @property
    def arrays(self) -> tuple[Floats, Integers, Floats | None, Floats | None, Integers | None]:
        return self.scores, self.y, self.counts, self.sampling, self.clusters

    @property
    def weights(self) -> Floats | None:
        if self.sampling is None or self.counts is None:
            return self.counts if self.sampling is None else self.sampling
        return self.counts * self.sampling

    def total(self, values: Floats) -> float:
        weights = self.weights
        return float(values.sum() if weights is None else values @ weights)

    def take(self, which: Integers | Mask | slice) -> Scored:
        return Scored(*(None if array is None else array[..., which] for array in self.arrays))  # type: ignore[arg-type]

    def counted(self, counts: Floats) -> Scored:
        """These rows with new counts, less those whose count is 0."""
        return replace(self, counts=counts).take(np.flatnonzero(counts > 0))

    def against_rest(self, index: int) -> Scored:
        """One of many classes as an event."""
        chances = self.scores[index].clip(_SMALLEST, _LARGEST)
        return replace(self, scores=np.log(chances / (1 - chances)), y=(self.y == index).view(np.int8))

    def against_lower(self, index: int) -> Scored:
        """An ordered class as an event among the classes below it, scored by the expected class."""
        rows = self.take(self.y <= index)
        # Added class by class: BLAS may round like rows differently, which would break their tie.
        expected = (np.arange(len(rows.scores))[:, None] * rows.scores).sum(axis=0)
        return replace(rows, scores=expected, y=(rows.y == index).view(np.int8))


type Chunk = Callable[[], Scored]
"""Gives some of the rows, from memory or from disk."""


def scores_of(prediction: Prediction) -> Floats:
    return prediction.log_odds[0] if prediction.estimate.family == "binary" else prediction.probabilities()


def shelved(scored: Scored, shelf: Shelf) -> Chunk:
    kept = [None if array is None else shelf.keep(array) for array in scored.arrays]
    return lambda: Scored(*(None if each is None else fetch(each) for each in kept))  # type: ignore[arg-type]


def in_chunks(scored: Scored, rows: int = 1 << 20) -> list[Chunk]:
    if len(scored) <= rows:
        return [lambda: scored]
    return [partial(scored.take, slice(start, start + rows)) for start in range(0, len(scored), rows)]
