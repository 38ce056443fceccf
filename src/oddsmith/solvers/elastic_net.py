"""The penalty, in the solver's parameters."""

from dataclasses import dataclass

import numpy as np

from oddsmith.records import Floats, Integers


@dataclass(frozen=True, slots=True)
class ElasticNet:
    """Σ l1·|b| + l2·b²/2, with a value of each for every parameter."""

    l1: Floats
    l2: Floats
    symmetric_classes: int = 1
    """The number of classes if they are treated alike, and otherwise 1."""

    def scaled(self, l1: float, l2: float, places: Integers | slice = slice(None)) -> ElasticNet:
        return ElasticNet(self.l1[places] * l1, self.l2[places] * l2, self.symmetric_classes)

    def balance(self, parameters: Floats) -> None:
        """Move each column's coefficients together, which the likelihood does not feel, to their least penalty."""
        if (classes := self.symmetric_classes) == 1:
            return
        by_class = parameters.reshape(classes, -1)
        columns = np.flatnonzero(by_class.any(axis=0))
        values, l1, l2 = by_class[:, columns], self.l1[columns], self.l2[columns]
        # The best shift is the median of the coefficients and of the minima of the pieces between them.
        tilts = np.linspace(-1, 1, classes + 1)[:, None] * l1
        minima = values.mean(axis=0) + tilts / np.maximum(l2, 1e-100)
        shifts = np.median(np.vstack([values, minima]), axis=0)
        # The lasso alone is flat between the middle two of an even number: take the end nearer zero.
        low, high = np.sort(values, axis=0)[[(classes - 1) // 2, classes // 2]]
        by_class[:, columns] -= np.where((l2 == 0) & (l1 > 0), np.where(-low < high, low, high), shifts)

    def change(self, old: Floats, new: Floats) -> float:
        """The penalty at `new` less that at `old`, without the rounding of either."""
        return float(self.l1 @ (abs(new) - abs(old)) + self.l2 @ ((new - old) * (new + old)) / 2)
