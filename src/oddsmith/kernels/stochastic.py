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
    for first in range(0, rows, batch):
        size = min(batch, rows - first)
        for i in range(first, first + size):
            residual = residuals[i - first]
            largest = 0.0 if first_class else -np.inf
            for k in range(count):
                eta = offset[i]
                for j in range(width):
                    eta += X[i, j] * weights[k, j]
                residual[k] = eta
                largest = max(largest, eta)
            if count == 1:
                residual[0] = y[i] - 1 / (1 + np.exp(-residual[0]))
                continue
            total = np.exp(-largest) if first_class else 0.0
            for k in range(count):
                residual[k] = np.exp(residual[k] - largest)
                total += residual[k]
            for k in range(count):
                residual[k] = (y[i] == k + first_class) - residual[k] / total
        step = steps[first // batch]
        for k in range(count):
            for j in range(len(shrink)):
                weights[k, j] *= max(1 - step * shrink[j], 0.0)
            for i in range(first, first + size):
                pull = step * residuals[i - first, k] / size
                for j in range(width):
                    weights[k, j] += pull * X[i, j]
