"""Exact quantiles of values that are too many to sort, usually in two passes.

One pass weighs the values at and between some edges. The next fetches those of the few gaps where a wanted rank
falls. Every other gap then counts as one value with the gap's weight, which moves no wanted rank.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddsmith.engines.base import add_up
from oddsmith.engines.partitions import Partitions
from oddsmith.formulas.splines import counted_quantiles
from oddsmith.records import Floats, Integers, Mask

_EDGES = 2_000
_MOST_FETCHED = 500_000

type _Weighted = tuple[Floats, Floats]


@dataclass(frozen=True, slots=True)
class Question[T]:
    values: Callable[[T], tuple[Floats, Floats | None]]
    """A piece's values, of which NaN are ignored, and the rows that each counts for."""
    probabilities: Sequence[float]


def exact_quantiles[T](pieces: Partitions[T], sample: T, questions: Sequence[Question[T]]) -> list[Floats]:
    """What `counted_quantiles` would give on all the values. The questions share their passes."""
    edges = {index: _spaced(_present(question, sample)[0]) for index, question in enumerate(questions)}
    answers: dict[int, Floats] = {}
    while edges:
        asked = [(questions[index], own) for index, own in edges.items()]
        weighed = pieces.fold(partial(_weigh, asked), lambda earlier, later: add_up([earlier, later]))
        gaps = [_Gaps.find(*each, *cells) for each, cells in zip(asked, weighed, strict=True)]
        needed = any(each.wanted.any() for each in gaps)
        fetched = pieces.fold(partial(_fetch, gaps), operator.iadd) if needed else [[(np.empty(0),) * 2] * len(gaps)]
        for index, own, found in zip(list(edges), gaps, zip(*fetched, strict=True), strict=True):
            values, counts = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
            if own.stride == 1:
                answers[index] = own.answer(values, counts)
                del edges[index]
            else:
                edges[index] = np.union1d(own.edges, _spaced(values))
    return [answers[index] for index in range(len(questions))]


@dataclass(frozen=True, slots=True)
class _Gaps[T]:
    """Cell 2i holds the values between edges i - 1 and i, and cell 2i + 1 those equal to edge i."""

    question: Question[T]
    edges: Floats
    weights: Floats
    scale: float
    wanted: Mask
    stride: int
    """1 if the wanted cells can be fetched whole; otherwise a sample of them gives finer edges."""

    @classmethod
    def find(cls, question: Question[T], edges: Floats, rows: Floats, weights: Floats) -> _Gaps[T]:
        wanted, scale = np.zeros(len(rows), bool), 1.0
        if len(filled := np.flatnonzero(rows)):
            scale = max(1.0, float(rows.sum() / weights.sum()))
            ends = np.cumsum(weights[filled]) * scale
            ranks = (ends[-1] - 1) * np.asarray(question.probabilities)[:, None] + [-2, -1, 0, 1, 2]
            wanted[filled.take(np.searchsorted(ends, ranks, side="right"), mode="clip")] = True
            for probability, end in ((0, filled[0]), (1, filled[-1])):
                wanted[end] |= probability in question.probabilities
            # A light gap may lie wholly between two of those ranks.
            for first, last in np.searchsorted(ends, ranks[:, [0, -1]], side="right"):
                wanted[filled[first:last]] = True
            wanted[1::2] = False
        return cls(question, edges, weights, scale, wanted, int(rows[wanted].sum()) // _MOST_FETCHED + 1)

    def answer(self, values: Floats, counts: Floats) -> Floats:
        others = np.flatnonzero((self.weights > 0) & ~self.wanted)
        stand_ins = self.edges.take(others // 2, mode="clip")
        all_counts = np.append(counts, self.weights[others]) * self.scale
        return counted_quantiles(np.append(values, stand_ins), all_counts, self.question.probabilities)


def _spaced(values: Floats) -> Floats:
    return np.unique(np.sort(values)[:: len(values) // _EDGES + 1])


def _present[T](question: Question[T], piece: T) -> _Weighted:
    values, counts = question.values(piece)
    present = ~np.isnan(values)
    return values[present], np.ones(np.count_nonzero(present)) if counts is None else counts[present]


def _cells(edges: Floats, values: Floats) -> Integers:
    above = np.searchsorted(edges, values)
    return 2 * above + (np.append(edges, np.nan)[above] == values)  # type: ignore[no-any-return]


def _weigh[T](asked: list[tuple[Question[T], Floats]], piece: T) -> tuple[Floats, ...]:
    def rows_and_weights(question: Question[T], edges: Floats) -> Floats:
        values, counts = _present(question, piece)
        cells, size = _cells(edges, values), 2 * len(edges) + 1
        return np.array([np.bincount(cells, None, size), np.bincount(cells, counts, size)], float)

    return tuple(rows_and_weights(*each) for each in asked)


def _fetch[T](gaps: list[_Gaps[T]], piece: T) -> list[list[_Weighted]]:
    def inside(own: _Gaps[T]) -> _Weighted:
        values, counts = _present(own.question, piece)
        chosen = np.flatnonzero(own.wanted[_cells(own.edges, values)])[:: own.stride]
        return values[chosen], counts[chosen]

    return [[inside(own) for own in gaps]]
