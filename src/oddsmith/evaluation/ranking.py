"""Rows ordered from the highest score to the lowest, with ties added up, and the figures that need that order."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oddsmith.evaluation.scored import Chunk, Scored
from oddsmith.evaluation.shelf import Kept, Shelf, fetch
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats

type Ranking = Floats
"""A column per distinct score. The rows are the negated score, which rises; the weight of other rows and of events;
and, under survey weights, the sums of their squares."""

NORMAL_95 = 1.959963984540054
_MARK_EVERY = 1024
_MARKS_PER_PIECE = 128


def rank(scored: Scored) -> Ranking:
    keys, weights, events = -scored.scores, scored.weights, scored.y != 0
    if not (keys[1:] >= keys[:-1]).all():
        if weights is None:
            # Sorting values is several times quicker than finding their order, and two sorted runs merge in one pass.
            others = np.sort(keys[~events])
            keys = np.concatenate([others, np.sort(keys[events])])
            order = np.argsort(keys, kind="stable")
            keys, events = keys[order], order >= len(others)
        else:
            return rank(scored.take(np.argsort(keys)))
    ranking = np.empty((3 if scored.sampling is None else 5, len(keys)))
    ranking[0], ranking[1], ranking[2] = keys, ~events, events
    if weights is not None:
        ranking[1:3] *= weights
    if scored.sampling is not None:
        ranking[3:] = ranking[1:3] * scored.sampling
    return _add_up_ties(ranking)


def _add_up_ties(ranking: Ranking) -> Ranking:
    fresh = ranking[0, 1:] != ranking[0, :-1]
    if fresh.all():
        return ranking
    starts = np.flatnonzero(np.append(True, fresh))
    return np.vstack([ranking[0, starts], np.add.reduceat(ranking[1:], starts, axis=1)])


@dataclass(frozen=True, slots=True)
class _Run:
    """One chunk's ranking, with enough of its keys in memory to find a range without reading the rest."""

    ranking: Kept
    marks: Floats

    def between(self, low: float, high: float) -> Ranking:
        first, last = np.searchsorted(self.marks, [low, high]).tolist()
        around = fetch(self.ranking, max(first - 1, 0) * _MARK_EVERY, last * _MARK_EVERY)
        return around[:, slice(*np.searchsorted(around[0], [low, high]))]


def ranked_pieces(chunks: Sequence[Chunk], view: Callable[[Scored], Scored], shelf: Shelf) -> Iterator[Ranking]:
    """The ranking of all the chunks, a bounded piece at a time. `view` says what is the event and what the score."""
    if len(chunks) == 1:
        yield rank(view(chunks[0]()))
        return

    def run_of(chunk: Chunk) -> _Run:
        ranking = rank(view(chunk()))
        return _Run(shelf.keep(ranking), ranking[0, ::_MARK_EVERY].copy())

    runs = parallel_map(run_of, chunks)
    step = max(_MARKS_PER_PIECE, 4 * len(runs))
    cuts = np.unique(np.sort(np.concatenate([run.marks for run in runs]))[step::step])
    for low, high in pairwise([-math.inf, *cuts.tolist(), math.inf]):
        joined = np.hstack([run.between(low, high) for run in runs])
        yield _add_up_ties(joined.take(np.argsort(joined[0], kind="stable"), axis=1))


class Step(NamedTuple):
    """A piece of a ranking, and the mistakes and hits of calling each score and all higher ones an event."""

    ranking: Ranking
    false_positives: Floats
    true_positives: Floats

    def placements(self, totals: Floats) -> tuple[Floats, Floats]:
        """At each score, the share of events that outrank another row, and of other rows that an event outranks."""
        others, events = self.ranking[1:3]
        return (self.true_positives - events / 2) / totals[1], 1 - (self.false_positives - others / 2) / totals[0]


def descend(pieces: Iterator[Ranking]) -> Iterator[Step]:
    above: Floats = np.zeros((2, 1))
    for ranking in pieces:
        if ranking.size:
            reached = ranking[1:3].cumsum(axis=1)
            reached += above
            above = reached[:, -1:]
            yield Step(ranking, *reached)


class Discrimination:
    """AUC and average precision, added up step by step. Both classes must have some weight."""

    def __init__(self, others: float, events: float, *, bounds: bool) -> None:
        self._totals = np.array([others, events])
        self._reversed = self._tied = self._precision = 0.0
        # For other rows and for events: the squared weights times their placements to the powers 0, 1 and 2.
        self._moments = np.zeros((2, 3)) if bounds else None

    def add(self, step: Step) -> None:
        ranking, false, true = step
        others, events = ranking[1:3]
        self._reversed += float(events @ (false - others))
        self._tied += float(events @ others)
        self._precision += float(events @ (true / (true + false)))
        if self._moments is not None:
            placements = step.placements(self._totals)
            for moments, squares, placement in zip(self._moments, ranking[-2:], placements, strict=True):
                moments += squares.sum(), squares @ placement, (squares * placement) @ placement

    @property
    def pairs(self) -> float:
        return float(self._totals.prod())

    @property
    def auc(self) -> float:
        return max(0.0, 1 - (self._reversed + self._tied / 2) / self.pairs)

    @property
    def average_precision(self) -> float:
        return self._precision / float(self._totals[1])

    @property
    def overlaps(self) -> bool:
        """Whether some pair is in the wrong order and some in the right: then a calibration slope is finite."""
        return self._reversed > 0 and self._reversed + self._tied < self.pairs * (1 - 1e-14)

    def bounds(self) -> tuple[float, float]:
        """DeLong's 95% interval. Under survey weights, each row's placement counts by the square of its weight."""
        auc = self.auc
        if self._moments is None or (sizes := self._totals**2 / self._moments[:, 0]).min() <= 1 + 1e-9:
            return math.nan, math.nan
        spreads = np.maximum(self._moments @ [auc**2, -2 * auc, 1], 0)
        reach = NORMAL_95 * math.sqrt((spreads / self._totals**2 * sizes / (sizes - 1)).sum())
        return max(auc - reach, 0.0), min(auc + reach, 1.0)
