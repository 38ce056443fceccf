"""Stochastic gradient steps, which depend on each other and so cannot be vectorised."""

import numpy as np

from oddsmith.kernels.compiler import kernel
from oddsmith.records import Floats, Integers


@kernel
def ascend(
    X: Floats, y: Integers, offset: Floats, steps: Floats, shrink: Floats, first_class: int, batch: int, weights: Floats
) -> None:
    """Go through the rows in order, a step for each batch, along the mean of its rows' gradients.

    `weights` has a row for each class from `first_class` on; a class before that has log odds of zero.
    """
    rows, width = X.shape
    count = len(weights)
    residuals = np.empty((batch, count))
    first = 0
    for step in steps[: -(-rows // batch)]:
        size = min(batch, rows - first)
        for i in range(size):
            row, label = X[first + i], y[first + i]
            largest = 0.0 if first_class else -np.inf
            for k in range(count):
                eta, own = offset[first + i], weights[k]
                for j in range(width):
                    eta += row[j] * own[j]
                residuals[i, k] = eta
                largest = max(largest, eta)
            if count == 1:
                residuals[i, 0] = label - 1 / (1 + np.exp(-residuals[i, 0]))
                continue
            total = np.exp(-largest) if first_class else 0.0
            for k in range(count):
                residuals[i, k] = np.exp(residuals[i, k] - largest)
                total += residuals[i, k]
            for k in range(count):
                residuals[i, k] = (label == k + first_class) - residuals[i, k] / total
        share = step / size
        for k in range(count):
            own = weights[k]
            for j in range(len(shrink)):
                own[j] *= max(1 - step * shrink[j], 0.0)
            for i in range(size):
                pull, row = share * residuals[i, k], X[first + i]
                for j in range(width):
                    own[j] += pull * row[j]
        first += batch
