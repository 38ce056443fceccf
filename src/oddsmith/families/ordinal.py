"""Ordered classes with proportional odds: logit P(y ≤ k) = cut_k - eta.

A class's probability is expit(above) * expit(-below) * (1 - exp(-gap)), where `above` and `below` are its cuts
less eta and `gap` is their distance. So its loss is two binary losses and a term in the cuts alone.
"""

import numpy as np

from oddsmith.families.base import Curvature, Family, Slopes
from oddsmith.families.binary import density, expit, softplus_and_slope
from oddsmith.families.block import Block
from oddsmith.matrices.base import Precision
from oddsmith.records import Floats


def _edges(cuts: Floats) -> Floats:
    return np.concatenate([[-np.inf], cuts, [np.inf]])


def _above_and_below(block: Block, eta: Floats, cuts: Floats) -> tuple[Floats, Floats]:
    edges = _edges(cuts)
    return edges[1:].take(block.y) - eta[0], edges.take(block.y) - eta[0]


class Ordinal(Family):
    name = "ordinal"
    absorbs_intercept = True

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.extras = classes - 1

    def by_class(self, block: Block, values: Floats | None) -> Floats:
        return np.bincount(block.y, values, self.classes).astype(float)

    def slopes(self, block: Block, eta: Floats, extra: Floats) -> Slopes:
        gaps = np.diff(_edges(extra))
        if not (gaps > 0).all():
            return Slopes(np.inf, np.zeros_like(eta), np.zeros_like(extra))
        above, below = _above_and_below(block, eta, extra)
        upper_losses, upward = softplus_and_slope(-above)
        lower_losses, downward = softplus_and_slope(below)
        upward, downward = block.weighted(upward), block.weighted(downward)
        totals, inside = self.by_class(block, block.weights), -np.expm1(-gaps)
        widening = totals * np.exp(-gaps) / inside
        cuts = (self.by_class(block, downward) + widening)[1:] - (self.by_class(block, upward) + widening)[:-1]
        loss = block.total(upper_losses + lower_losses) - float(totals @ np.log(inside))
        return Slopes(loss, (upward - downward)[None], cuts)

    def curvature(self, block: Block, eta: Floats, extra: Floats) -> Curvature:
        return _OrdinalCurvature(self, block, eta, extra)

    def probabilities(self, eta: Floats, extra: Floats) -> Floats:
        edges = _edges(extra)[:, None]
        chances: Floats = expit(edges[1:] - eta) * expit(eta - edges[:-1]) * -np.expm1(-np.diff(edges, axis=0))
        return chances

    def null(self, totals: Floats) -> tuple[Floats, Floats]:
        return np.zeros(1), np.log(totals.cumsum()[:-1] / totals[::-1].cumsum()[-2::-1])

    def margins(self, block: Block, eta: Floats, extra: Floats) -> Floats:
        above, below = _above_and_below(block, eta, extra)
        return np.concatenate([np.where(block.y < self.extras, above, 0), np.where(block.y > 0, -below, 0)])


class _OrdinalCurvature(Curvature):
    family: Ordinal

    def __init__(self, family: Ordinal, block: Block, eta: Floats, extra: Floats) -> None:
        super().__init__(family, block, eta, extra)
        above, below = _above_and_below(block, eta, extra)
        self._upper, self._lower = block.weighted(density(above)), block.weighted(density(below))
        self.weights = (self._upper + self._lower)[None]

    def information(self, precision: Precision = np.float64) -> Floats:
        block, family = self.block, self.family
        rows = np.arange(len(block))
        pulls = np.zeros((family.classes + 1, len(block)))
        pulls[block.y + 1, rows], pulls[block.y, rows] = self._upper, self._lower
        cross = -block.X.transposed_times(pulls[1:-1])
        gaps = np.diff(_edges(self.extra))
        stiffness = family.by_class(block, block.weights) * np.exp(-gaps) / np.expm1(-gaps) ** 2
        cuts = np.diag(pulls[1:-1].sum(axis=1) + stiffness[:-1] + stiffness[1:])
        cuts -= np.diag(stiffness[1:-1], 1) + np.diag(stiffness[1:-1], -1)
        return np.block([[block.X.gram(self.weights[0], precision), cross.T], [cross, cuts]]).astype(precision)
