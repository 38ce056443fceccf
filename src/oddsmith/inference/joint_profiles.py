"""All the profiles of a small binary fit at once, by the steps of Venzon and Moolgavkar (1988).

Each step goes straight to where a quadratic model meets the bound, and the searches share their matrix products.
Nothing guards the steps, so a search that does not settle quickly gives NaN and is left to the bracketing one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Binary, Block
from oddsmith.families.binary import density, firth_slopes
from oddsmith.matrices.base import spans
from oddsmith.parallel import parallel_map, solving
from oddsmith.records import Floats

_MOST_PRODUCTS = 8_000_000
_SEARCHES_AT_ONCE = 48
_MOST_STEPS = 12
_SETTLED = 1e-9  # a last step's squared length in standard errors


def suits(optimum: Optimum) -> bool:
    engine, size = optimum.problem.likelihood.engine, len(optimum.parameters)
    small = engine.in_memory and engine.rows * max(size**2 / 2, _SEARCHES_AT_ONCE) <= _MOST_PRODUCTS
    return small and optimum.problem.family.name == "binary" and not optimum.unbounded


@dataclass(frozen=True)
class _Stacked:
    """The objective at a stack of points. With each row's products of columns at hand, a Gram matrix is one product."""

    block: Block
    firth: bool

    @cached_property
    def _parts(self) -> tuple[Floats, tuple[np.ndarray, ...]]:
        columns = np.ascontiguousarray(self.block.X.to_dense().T)
        products = np.vstack([column * columns[index:] for index, column in enumerate(columns)])
        return products, np.triu_indices(len(columns))

    def at(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """The losses, gradients and inverse informations."""
        block, (products, (first, second)) = self.block, self._parts
        etas = block.predictors(points)
        losses, slopes, _ = Binary().slopes_at_each(block, etas[:, None], points[:, :0])
        weights, slopes = block.weighted(density(etas)), slopes[:, 0]
        information = np.empty((*points.shape, points.shape[1]))
        information[:, first, second] = information[:, second, first] = weights @ products.T
        inverses = np.linalg.inv(information)
        if self.firth:
            leverages = weights * ((inverses[:, first, second] * (2.0 - (first == second))) @ products)
            slopes -= firth_slopes(leverages, etas)
            losses -= np.linalg.slogdet(information)[1] / 2
        return losses, block.X.transposed_times(slopes), inverses


def joint_profiles(optimum: Optimum, positions: list[int], root: float, nulls: Floats) -> Floats:
    """For each raw parameter: its values at signed roots of ∓`root`, and the objective's rise at its null value."""
    objective = _Stacked(optimum.problem.likelihood.engine.pilot, optimum.method == "firth")
    rows, values = np.repeat(optimum.problem.raw_rows[positions], 3, axis=0), np.repeat(nulls, 3)
    sides = np.tile([-1.0, 1.0, 0.0], len(positions))

    def search(span: slice) -> Floats:
        found, active = np.full(len(rows), np.nan), np.arange(span.start, span.stop)
        points, (losses, gradients, inverses) = np.tile(optimum.parameters, (len(active), 1)), peak
        for count in range(_MOST_STEPS):
            row, side = rows[active], sides[active]
            newton, moves = np.matvec(inverses, gradients), np.matvec(inverses, row)
            variances, floors = np.vecdot(row, moves), losses - peak[0] - np.vecdot(gradients, newton) / 2
            to_null = (values[active] - np.vecdot(row, points - newton)) / variances
            pulls = np.where(side, side * np.sqrt((root**2 - 2 * floors) / variances), to_null)
            steps, rises = pulls[:, None] * moves - newton, floors + pulls**2 * variances / 2
            points = points + steps
            lengths = np.vecdot(steps, pulls[:, None] * row - gradients)
            done = abs(lengths) < _SETTLED * np.clip(100 * rises, 1e-6, 1)
            found[active[done]] = np.where(side, np.vecdot(row, points), np.maximum(rises, 0))[done]
            going = ~done & (lengths < (1 + rises if count else np.inf))
            active, points = active[going], points[going]
            if not len(active):
                break
            try:
                losses, gradients, inverses = objective.at(points)
            except np.linalg.LinAlgError:
                break
        return found[span]

    with solving():
        peak = objective.at(optimum.parameters[None])
        return np.concatenate(parallel_map(search, spans(len(rows), _SEARCHES_AT_ONCE))).reshape(-1, 3)
