"""Two classes."""

import numpy as np

from oddsmith.families.base import Curvature, Family, Slopes
from oddsmith.families.block import Block
from oddsmith.matrices.base import Precision
from oddsmith.records import Floats

_LARGEST_EXPONENT = 700.0
_NOTABLE_LEVERAGE = 0.05


def expit(log_odds: Floats) -> Floats:
    """The logistic function, accurate in both tails."""
    with np.errstate(over="ignore"):
        probabilities: Floats = 1 / (1 + np.exp(-log_odds))
    return probabilities


def softplus_and_slope(values: Floats) -> tuple[Floats, Floats]:
    """log(1 + exp(x)) and its derivative, the logistic function, from one exponential."""
    odds = np.minimum(values, _LARGEST_EXPONENT)
    np.exp(odds, out=odds)
    softplus = np.log1p(odds)
    np.maximum(softplus, values, out=softplus)
    odds /= odds + 1
    return softplus, odds


def density(log_odds: Floats) -> Floats:
    """p (1 - p), accurate in both tails."""
    odds = np.exp(-np.abs(log_odds))
    total = odds + 1
    total *= total
    odds /= total
    return odds


def firth_slopes(leverages: Floats, log_odds: Floats) -> Floats:
    """What Firth's penalty adds to each row's residual: h (½ - p)."""
    return np.asarray(leverages * np.tanh(log_odds / -2) / 2)


class Binary(Family):
    name = "binary"

    def slopes(self, block: Block, eta: Floats, extra: Floats) -> Slopes:
        losses, rows, _ = self.slopes_at_each(block, eta[None], extra[None])
        return Slopes(float(losses[0]), rows[0])

    def slopes_at_each(self, block: Block, etas: Floats, extras: Floats) -> tuple[Floats, Floats, Floats]:
        against = block.y * -2.0
        against += 1
        losses, misses = softplus_and_slope(etas * against)
        misses *= block.weighted(against)
        return losses[:, 0].sum(axis=1) if block.weights is None else losses[:, 0] @ block.weights, misses, extras

    def curvature(self, block: Block, eta: Floats, extra: Floats) -> Curvature:
        return _BinaryCurvature(self, block, eta, extra)

    def probabilities(self, eta: Floats, extra: Floats) -> Floats:
        return expit(np.vstack([-eta, eta]))

    def null(self, totals: Floats) -> tuple[Floats, Floats]:
        return np.log(totals[1:] / totals[0]), np.zeros(0)

    def margins(self, block: Block, eta: Floats, extra: Floats) -> Floats:
        margins: Floats = eta[0] * (2.0 * block.y - 1)
        return margins


class _BinaryCurvature(Curvature):
    def __init__(self, family: Family, block: Block, eta: Floats, extra: Floats) -> None:
        super().__init__(family, block, eta, extra)
        self.weights = block.weighted(density(eta))

    def information(self, precision: Precision = np.float64) -> Floats:
        return self.block.X.gram(self.weights[0], precision)

    def bend(self, change: Floats, extra_change: Floats) -> tuple[Floats, Floats]:
        return self.weights * change, extra_change

    def times(self, vector: Floats) -> Floats:
        return self.block.X.gram_times(self.weights[0], vector, np.zeros(len(self.block)))[0]

    def bias_slopes(self, inverse: Floats) -> Floats:
        self._leverages = self.weights[0] * self.block.X.quadratic_forms(inverse)
        return firth_slopes(self._leverages, self.eta)

    def bias_curvature(self, inverse: Floats) -> Floats:
        """From the rows of most leverage, as `bias_slopes` found it. The others' two terms nearly cancel."""
        if self._leverages.max(initial=0) < _NOTABLE_LEVERAGE:
            return np.zeros_like(inverse)
        most = 2 * len(inverse) + 60
        rows = np.argpartition(-self._leverages, most)[:most] if most < len(self.block) else np.arange(len(self.block))
        X, eta = self.block.X.rows(rows).to_dense(), self.eta[0, rows]
        weighted, tilted = X * np.sqrt(self.weights[0, rows, None]), X * np.tanh(eta / 2)[:, None]
        hat = weighted @ inverse @ weighted.T
        own = X.T * (self._leverages[rows] * (1 - 6 * density(eta))) @ X
        return np.asarray(own - tilted.T @ (hat * hat) @ tilted) / 2
