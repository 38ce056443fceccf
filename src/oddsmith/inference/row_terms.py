"""Each row's own share of the score and the information, in the solver's coordinates.

A row's loss depends on the parameters through a few local predictors: its log odds, one for each further class,
or its distances to the cuts above and below. Everything here is for one copy of the row, whatever its weight.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddsmith.families import Block, Family, expit
from oddsmith.families.binary import density
from oddsmith.matrices.base import TILE_CELLS
from oddsmith.records import Floats

_WHOLE_LEVERAGE = 1 - 1e-7


def tiles_of(block: Block, size: int) -> list[Block]:
    """Pieces whose scores, `size` for each row, stay in cache."""
    return block.split(max(TILE_CELLS // max(size, 1), 256))


@dataclass(frozen=True)
class RowTerms:
    """For a family whose local predictors are its linear predictors."""

    family: Family
    tile: Block
    parameters: Floats

    @cached_property
    def eta(self) -> Floats:
        return self.tile.predictors(self.family.split(self.parameters)[0])

    @property
    def extra(self) -> Floats:
        return self.family.split(self.parameters)[1]

    def slopes(self) -> Floats:
        """The loss's derivative by each local predictor, with a column per row."""
        return self.family.slopes(replace(self.tile, weights=None), self.eta, self.extra).rows

    def curvature(self) -> Floats:
        """The second derivatives: a matrix per row."""
        if self.family.predictors == 1:
            return density(self.eta[0])[:, None, None]
        chances = self.family.probabilities(self.eta, self.extra)[1:].T
        return chances[:, :, None] * (np.eye(chances.shape[1]) - chances[:, None, :])

    def spread(self, covariance: Floats) -> Floats:
        """The covariance of the local predictors: a matrix per row."""
        count, (rows, width) = self.family.predictors, self.tile.X.shape
        blocks, result = covariance.reshape(count, width, count, width), np.empty((rows, count, count))
        for a, b in zip(*np.triu_indices(count), strict=True):
            result[:, a, b] = result[:, b, a] = self.tile.X.quadratic_forms(blocks[a, :, b])
        return result

    def scores(self, slopes: Floats) -> Floats:
        """Derivatives by the local predictors as derivatives by the parameters, with a column per row."""
        return (slopes[:, None] * self.tile.X.to_dense().T).reshape(-1, len(self.tile))

    def left_out(self, spread: Floats) -> tuple[Floats, Floats]:
        """The leverages, and the slopes as a fit without the row would see them, to first order."""
        hat, slopes = self.curvature() @ spread, self.slopes()
        leverages = np.einsum("ikk->i", hat)
        # A row that alone decides a coefficient cannot be predicted without itself, and keeps its plain slopes.
        if len(slopes) == 1:
            return leverages, slopes / np.where(leverages < _WHOLE_LEVERAGE, 1 - leverages, 1)
        identity = np.eye(len(slopes))
        rest = identity - hat
        rest[np.linalg.det(rest) < 1 - _WHOLE_LEVERAGE] = identity
        return leverages, np.linalg.solve(rest, slopes.T[..., None])[..., 0].T


class OrdinalTerms(RowTerms):
    """The local predictors are the cuts above and below the row's class, less its linear predictor."""

    @cached_property
    def _distances(self) -> tuple[Floats, Floats, Floats]:
        edges, y = np.concatenate([[-np.inf], self.extra, [np.inf]]), self.tile.y.astype(np.intp)
        return edges[y + 1] - self.eta[0], edges[y] - self.eta[0], (1 / np.expm1(np.diff(edges)))[y]

    @cached_property
    def cuts(self) -> Floats:
        """Which cut each local predictor holds, as indicators: by local predictor, cut and row."""
        cuts = np.arange(self.family.extras)[:, None]
        return np.array([self.tile.y == cuts, self.tile.y == cuts + 1], float)

    @cached_property
    def designs(self) -> Floats:
        """The derivatives of the local predictors: by local predictor, parameter and row."""
        columns = -self.tile.X.to_dense().T
        return np.array([np.vstack([columns, cuts]) for cuts in self.cuts])

    def slopes(self) -> Floats:
        above, below, pull = self._distances
        return np.array([-expit(-above) - pull, expit(below) + pull])

    def curvature(self) -> Floats:
        above, below, pull = self._distances
        tie = pull * (1 + pull)
        return np.array([[density(above) + tie, -tie], [-tie, density(below) + tie]]).transpose(2, 0, 1)

    def spread(self, covariance: Floats) -> Floats:
        spread: Floats = np.einsum("aji,bji->iab", covariance @ self.designs, self.designs)
        return spread

    def scores(self, slopes: Floats) -> Floats:
        scores: Floats = np.einsum("ai,aji->ji", slopes, self.designs)
        return scores


def row_terms(family: Family, tile: Block, parameters: Floats) -> RowTerms:
    return (OrdinalTerms if family.extras else RowTerms)(family, tile, parameters)
