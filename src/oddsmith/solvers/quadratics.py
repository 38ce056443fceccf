"""The lasso on a quadratic model of the loss: the inner problem of a proximal Newton step."""

from functools import partial
from typing import Protocol

import numpy as np

from oddsmith.kernels.descent import descend_gram
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats
from oddsmith.solvers.elastic_net import ElasticNet


class Quadratic(Protocol):
    def minimise(self, start: Floats, gradient: Floats, net: ElasticNet, enough: float) -> tuple[Floats, float]:
        """The model's penalised minimum, to within about `enough`, and the model's step.T @ Hessian @ step."""


class OnGram:
    """Coordinate descent on a formed Hessian, finished by solving on the support where it crawls.

    `thorough` does that near the optimum too, where sweeps can hide one slow direction.
    """

    def __init__(self, hessian: Floats, *, thorough: bool) -> None:
        self.hessian, self.thorough = hessian, thorough
        # Eleven fixed shuffles of the coordinates.
        self._orders = np.sin(np.outer(np.arange(1, 12) * 1e3, np.arange(1, len(hessian) + 1) ** 1.5)).argsort()

    def minimise(self, start: Floats, gradient: Floats, net: ElasticNet, enough: float) -> tuple[Floats, float]:
        target, slope = start.copy(), gradient.copy()
        descend = partial(descend_gram, self.hessian, net.l1, net.l2, target, slope, self._orders)
        descend(enough, 1)
        for _ in range(50):
            # Finer than a small share of the fall is lost in the model's own error.
            fall = -float((gradient + slope) @ (target - start)) / 2 - net.change(start, target)
            settled = descend(max(enough, 5e-3 * fall) / 3, 4 + int(np.count_nonzero(target)) // 3)
            net.balance(target)
            if not settled or (self.thorough and fall < 10 * enough):
                self._solve_on_support(target, slope, net)
                settled = settled and not ((target == 0) & (abs(slope) > net.l1 * (1 + 1e-4)) & (net.l1 > 0)).any()
            if settled:
                break
        return target, float((slope - gradient) @ (target - start))

    def _solve_on_support(self, target: Floats, slope: Floats, net: ElasticNet) -> None:
        """Newton steps with the signs held. Each ends where a coefficient reaches zero, which then stays there."""
        support = np.flatnonzero((target != 0) | (net.l1 == 0))
        values, rows, l1 = target[support], self.hessian[support].astype(float), net.l1[support]
        pull = slope[support] + l1 * np.sign(values) + net.l2[support] * values
        curvature = rows[:, support] + np.diag(net.l2[support])
        root, zeroed = Cholesky(curvature).root, np.zeros(len(support), bool)
        for _ in support:
            step = np.where(zeroed, 0, -(root @ pull) @ root)
            change = curvature @ step
            if not (promised := -float(pull @ step)) > 0:
                break
            # Between two copies of a column there is no bend, and the step goes on until one of them is zero.
            length = promised / max(float(step @ change), promised)
            crossing = (l1 > 0) & (values * (values + length * step) < 0)
            reach = np.where(crossing, values / np.where(crossing, -step, 1), length)
            first = reach.argmin()
            values, pull = values + reach[first] * step, pull + reach[first] * change
            if not crossing[first]:
                break
            # Holding a coefficient projects its column out of the inverse's root.
            values[first], zeroed[first] = 0, True
            normal = root[:, first] / np.linalg.norm(root[:, first])
            root -= np.outer(normal, normal @ root)
        slope += (values - target[support]) @ rows
        target[support] = values
