"""The lasso's inner problem on the columns themselves, for more of them than a Gram matrix could hold."""

import numpy as np

from oddsmith.kernels.descent import column_moments, sweep_columns
from oddsmith.matrices import Sparse
from oddsmith.records import Floats
from oddsmith.solvers.elastic_net import ElasticNet
from oddsmith.solvers.objective import Likelihood

_NEARLY = 0.85  # columns this close to entering are swept too


def suits_columns(likelihood: Likelihood, width: int) -> bool:
    """Whether sweeping this many of the columns beats forming their Gram matrix."""
    X, family = likelihood.engine.pilot.X, likelihood.family
    if not likelihood.engine.in_memory or family.absorbs_intercept:
        return False
    size = width * family.predictors
    return size > 4000 or (size > 1000 and size**2 > X.stored * family.predictors / 4 and not X.is_dense)


class OnColumns:
    """Coordinate descent on one transposed copy of the matrix, over the columns that are in use or pressed to enter."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood, self._first = likelihood, int(likelihood.intercept)
        X = likelihood.engine.pilot.X.columns(np.arange(self._first, likelihood.width))
        # The copy only steers: the answer's accuracy comes from the gradients.
        self._transposed = Sparse.from_scipy(X.to_compressed_columns(np.float32).T)

    def _predictors(self, coefficients: Floats) -> Floats:
        eta = self._transposed.transposed_times(coefficients[..., self._first :])
        return eta + coefficients[..., :1] if self._first else eta

    def centre_on(self, parameters: Floats, damping: float) -> None:
        """`damping` is added to the curvature of all the rows together."""
        family, block = self._likelihood.family, self._likelihood.engine.pilot
        coefficients, extra = family.split(parameters)
        eta = self._predictors(coefficients) + (0 if block.offset is None else block.offset)
        self._curvature = family.curvature(block, eta, extra)
        self._floor = block.weighted(np.array([damping / self._likelihood.engine.total_weight]))

    def minimise(self, start: Floats, gradient: Floats, net: ElasticNet, enough: float) -> tuple[Floats, float]:
        family, first, arrays = self._likelihood.family, self._first, self._transposed.arrays
        target = start.copy()
        before, after, slopes, l1, l2 = (family.split(v)[0] for v in (start, target, gradient, net.l1, net.l2))
        weights = np.add(self._curvature.weights, self._floor, order="C")
        totals = np.maximum(weights.sum(axis=1), 1e-300)
        active = [np.flatnonzero(row[first:]) for row in (before != 0) | (abs(slopes) >= _NEARLY * l1)]
        moments = np.zeros((len(weights), self._transposed.shape[0], 2))
        for k, columns in enumerate(active):
            column_moments(*arrays, columns, weights[k], first / totals[k], moments[k])
        moves, shifts = np.zeros_like(weights), np.zeros_like(weights)
        order = np.random.default_rng(0)
        fall, fallen, everything = 0.0, 0.0, True
        for _ in range(1000):
            earlier, fall = fall, 0.0
            for k, columns in enumerate(active):
                visited = order.permutation(columns if everything else columns[after[k, first + columns] != 0])
                own_fall, intercept_slope = sweep_columns(
                    *arrays, visited, weights[k], moments[k], slopes[k, first:], l1[k, first:], l2[k, first:],
                    after[k, first:], shifts[k], slopes[k, 0] + shifts[k].sum(), totals[k],
                )  # fmt: skip
                fall += own_fall
                if first:
                    after[k, 0] -= intercept_slope / totals[k]
                    shifts[k] -= intercept_slope / totals[k] * weights[k]
                if len(moves) > 1:
                    moves[k] = self._predictors(after[k] - before[k])
                    shifts = self._curvature.bend(moves, np.zeros(0))[0] + self._floor * moves
            fallen += fall
            # The falls to come are taken as a geometric series.
            ended = fall <= 1e-3 * enough or (fall <= enough / 10 and fall * fall <= enough * (earlier - fall) / 3)
            settled = ended or fall <= 0.01 * fallen
            if settled and (everything or not ended):
                break
            everything = settled
        if len(moves) == 1:
            np.divide(shifts, weights, out=moves, where=weights > 0)
        net.balance(target)
        return target, float(np.vdot(shifts, moves))
