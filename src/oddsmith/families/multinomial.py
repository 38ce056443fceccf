"""Several classes with no order."""

import numpy as np

from oddsmith.families.base import Curvature, Family, Slopes
from oddsmith.families.block import Block
from oddsmith.matrices.base import Precision
from oddsmith.records import Floats, Integers


class Multinomial(Family):
    """The first class is the reference, with log odds of zero, unless the classes are treated alike."""

    name = "multinomial"

    def __init__(self, classes: int, *, symmetric: bool = False) -> None:
        self.classes = classes
        self.symmetric = symmetric
        self.predictors = classes if symmetric else classes - 1

    def _every_class(self, eta: Floats) -> Floats:
        return eta if len(eta) == self.classes else np.vstack([np.zeros(eta.shape[1]), eta])

    def _below_largest(self, eta: Floats) -> Floats:
        scores = self._every_class(eta)
        below: Floats = scores - scores.max(axis=0)
        return below

    @staticmethod
    def _observed(block: Block) -> Integers:
        """Where each row's own class lies in a flattened array with a row per class."""
        return block.y.astype(np.intp, copy=False) * len(block) + np.arange(len(block))

    def slopes(self, block: Block, eta: Floats, extra: Floats) -> Slopes:
        scores, observed = np.ascontiguousarray(self._below_largest(eta)), self._observed(block)
        own = scores.take(observed)
        odds = np.exp(scores, out=scores)
        own_odds = odds.take(observed)
        # The rivals are summed apart from the observed class, so that a tiny loss keeps its digits.
        odds.put(observed, 0)
        rivals = odds.sum(axis=0)
        losses = np.log1p(rivals + (own_odds - 1)) - own
        odds.put(observed, -rivals)
        odds *= block.weighted(1 / (rivals + own_odds))
        return Slopes(block.total(losses), odds[-self.predictors :])

    def curvature(self, block: Block, eta: Floats, extra: Floats) -> Curvature:
        return _MultinomialCurvature(self, block, eta, extra)

    def probabilities(self, eta: Floats, extra: Floats) -> Floats:
        odds = np.exp(self._below_largest(eta))
        odds /= odds.sum(axis=0)
        return odds

    def null(self, totals: Floats) -> tuple[Floats, Floats]:
        logs = np.log(totals)
        return logs - logs.mean() if self.symmetric else logs[1:] - logs[0], np.zeros(0)

    def margins(self, block: Block, eta: Floats, extra: Floats) -> Floats:
        scores = self._every_class(eta)
        margins: Floats = (scores.take(self._observed(block)) - scores).ravel()
        return margins


class _MultinomialCurvature(Curvature):
    def __init__(self, family: Family, block: Block, eta: Floats, extra: Floats) -> None:
        super().__init__(family, block, eta, extra)
        every = family.probabilities(eta, extra)
        likely = every > 0.5
        # 1 - p loses its digits near 1, where the sum of the other classes does not.
        others = np.where(likely, np.where(likely, 0, every).sum(axis=0), 1 - every)
        self._chances = every[-family.predictors :]
        self.weights = block.weighted(self._chances * others[-family.predictors :])

    def information(self, precision: Precision = np.float64) -> Floats:
        X, width = self.block.X, self.block.X.shape[1]
        result = X.outer_gram(self._chances * np.sqrt(self.block.counts()), precision)
        np.negative(result, out=result)
        for index, weights in enumerate(self.weights):
            own = slice(index * width, (index + 1) * width)
            result[own, own] = X.gram(weights, precision)
        return result

    def _covariance_times(self, values: Floats) -> Floats:
        return self.block.weighted(self._chances * (values - np.einsum("ki,ki->i", self._chances, values)))

    def bend(self, change: Floats, extra_change: Floats) -> tuple[Floats, Floats]:
        return self._covariance_times(change), extra_change

    def bias_slopes(self, inverse: Floats) -> Floats:
        count, width, chances = self.family.predictors, self.block.X.shape[1], self._chances
        blocks = inverse.reshape(count, width, count, width)
        spread = np.zeros_like(chances)
        for a, b in zip(*np.triu_indices(count), strict=True):
            forms = self.block.X.quadratic_forms(blocks[a, :, b])
            spread[a] += forms * ((a == b) - 2 * chances[b])
            if a != b:
                spread[b] -= 2 * forms * chances[a]
        return self._covariance_times(spread) / 2
