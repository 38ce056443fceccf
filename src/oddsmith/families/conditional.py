"""Matched sets: the probability that these rows are the cases, given how many each stratum has.

The cases are drawn row by row. With k still to draw, a row is taken with a chance that comes from the elementary
symmetric polynomials of the later rows' odds. Those are built backwards, as logarithms, so nothing overflows.
Strata of like size are padded to one shape and handled together.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oddsmith.families.base import Curvature, Family, Slopes
from oddsmith.families.binary import Binary
from oddsmith.families.block import Block
from oddsmith.matrices import Dense
from oddsmith.matrices.base import Precision, spans
from oddsmith.records import Floats, Integers, Mask

_IMPOSSIBLE = -1e200  # the logarithm of zero, kept finite so that differences are never NaN
_TABLE_CELLS = 4_000_000


@dataclass(frozen=True)
class _Draws:
    """A group of strata. Arrays are indexed by place in the stratum, cases still to draw less one, and stratum."""

    rows: Integers
    real: Mask
    """False for the padding."""
    log_total: Floats
    """Of the odds of every way to choose the cases."""
    taken: Floats
    passed: Floats
    """The chances that the row is drawn, and that it is not."""
    reached: Floats
    """The chance of coming to the row with that many still to draw."""


def _draws(block: Block, eta: Floats) -> Iterator[_Draws]:
    starts, sizes = block.stratum_starts, block.stratum_sizes()
    cases = np.add.reduceat(block.y, starts, dtype=np.intp)
    shapes = np.ceil(2 * np.log2(sizes)) * 100 + np.ceil(np.log2(np.maximum(cases, 1)))
    for shape in np.unique(shapes[cases > 0]):
        alike = np.flatnonzero((shapes == shape) & (cases > 0))
        longest, most = int(sizes[alike].max()), int(cases[alike].max())
        for span in spans(len(alike), _TABLE_CELLS // (longest * most)):
            group = alike[span]
            places = np.arange(longest)[:, None]
            real = places < sizes[group]
            rows = np.where(real, starts[group] + places, starts[group])
            yield _Draws(rows, real, *_recurse(np.where(real, eta[rows], _IMPOSSIBLE), cases[group], most))


def _recurse(eta: Floats, cases: Integers, most: int) -> tuple[Floats, Floats, Floats, Floats]:
    longest, strata = eta.shape
    taken, passed, reached = np.empty((3, longest, most, strata))
    later = np.full((most + 1, strata), _IMPOSSIBLE)
    later[0] = 0
    for place in reversed(range(longest)):
        with_row = eta[place] + later[:-1]
        either = np.logaddexp(with_row, later[1:])
        taken[place], passed[place] = np.exp(with_row - either), np.exp(later[1:] - either)
        later[1:] = either
    state = (np.arange(1, most + 1)[:, None] == cases).astype(float)
    for place in range(longest):
        reached[place] = state
        state *= passed[place]
        state[:-1] += reached[place, 1:] * taken[place, 1:]
    return later[cases, np.arange(strata)], taken, passed, reached


class Conditional(Family):
    """A block's weights count whole strata, so they are equal within each."""

    name = "conditional"
    absorbs_intercept = True

    def prepare(self, block: Block) -> Block:
        """Only differences within a stratum matter. Taking them makes a column that never differs exactly zero."""
        values, sizes = block.X.to_dense(), block.stratum_sizes()
        return block.with_matrix(Dense(values - np.repeat(values[block.stratum_starts], sizes, axis=0)))

    def slopes(self, block: Block, eta: Floats, extra: Floats) -> Slopes:
        chances, loss = np.zeros(len(block)), -block.total(eta[0] * block.y)
        for draws in _draws(block, eta[0]):
            chances[draws.rows[draws.real]] = (draws.reached * draws.taken).sum(axis=1)[draws.real]
            loss += float(draws.log_total @ block.counts()[draws.rows[0]])
        return Slopes(loss, block.weighted(chances - block.y)[None])

    def curvature(self, block: Block, eta: Floats, extra: Floats) -> Curvature:
        return _ConditionalCurvature(self, block, eta, extra)

    def probabilities(self, eta: Floats, extra: Floats) -> Floats:
        """The chance of being the case, for a row matched with one whose columns are all zero."""
        return Binary().probabilities(eta, extra)

    def null(self, totals: Floats) -> tuple[Floats, Floats]:
        return np.zeros(1), np.zeros(0)

    def margins(self, block: Block, eta: Floats, extra: Floats) -> Floats:
        """Each case's predictor less that of each control in its stratum."""
        stratum = block.stratum_numbers()
        cases, controls = np.flatnonzero(block.y), np.flatnonzero(block.y == 0)
        first = np.searchsorted(stratum[controls], stratum[cases])
        counts = np.searchsorted(stratum[controls], stratum[cases], "right") - first
        rivals = np.arange(counts.sum()) + np.repeat(first - (counts.cumsum() - counts), counts)
        margins: Floats = eta[0, np.repeat(cases, counts)] - eta[0, controls[rivals]]
        return margins


class _ConditionalCurvature(Curvature):
    def __init__(self, family: Family, block: Block, eta: Floats, extra: Floats) -> None:
        super().__init__(family, block, eta, extra)
        self.weights = block.counts()[None] / 4  # an upper bound, which serves to precondition

    def information(self, precision: Precision = np.float64) -> Floats:
        """The covariance of the cases' summed columns: each draw adds the variance of what it decides."""
        values = np.ascontiguousarray(self.block.X.to_dense())
        width = values.shape[1]
        result = np.zeros((width, width))
        for draws in _draws(self.block, self.eta[0]):
            spreads = np.sqrt(draws.reached * draws.taken * draws.passed * self.block.counts()[draws.rows[0]])
            expected = np.zeros((spreads.shape[1] + 1, spreads.shape[2], width))
            for place in reversed(range(len(spreads))):
                stakes = values[draws.rows[place]] + expected[:-1] - expected[1:]
                expected[1:] += draws.taken[place, ..., None] * stakes
                flat = (stakes * spreads[place, ..., None]).reshape(spreads[place].size, width)
                result += flat.T @ flat
        return result.astype(precision, copy=False)
