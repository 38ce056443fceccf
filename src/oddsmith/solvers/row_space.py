"""A ridge problem with more columns than rows, restated on as many columns as it has rows.

The optimum lies in the span of the rows. With K = X diag(1/ridge) X.T = L L.T, the same fit is a unit ridge on L.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.linalg import Cholesky
from oddsmith.matrices import Dense, with_intercept
from oddsmith.matrices.base import TILE_CELLS, spans
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats
from oddsmith.solvers.objective import Likelihood

_MOST_ROWS = 3000


def in_row_space(likelihood: Likelihood) -> tuple[Likelihood, Callable[[Floats], Floats]] | None:
    """The smaller problem and the map from its parameters back, where that pays."""
    engine, family, first = likelihood.engine, likelihood.family, int(likelihood.intercept)
    block, rows = engine.pilot, engine.rows
    wide = engine.in_memory and block.X.is_dense and rows <= _MOST_ROWS and likelihood.width > max(2 * rows, 200)
    if not wide or likelihood.ridge is None or not (ridge := likelihood.ridge[first : likelihood.width]).all():
        return None

    def part_of_kernel(part: slice) -> Floats:
        total = np.zeros((rows, rows))
        for span in spans(part.stop - part.start, max(TILE_CELLS // rows, rows // 2)):
            columns = np.arange(span.start, span.stop) + part.start
            scaled = block.X.columns(columns + first).to_dense() / np.sqrt(ridge[columns])
            total += np.dot(scaled, scaled.T)
        return total

    kernel = np.add(*parallel_map(part_of_kernel, spans(len(ridge), -(-len(ridge) // 2))))
    if not np.isfinite(kernel.trace()):
        return None
    # Repeated rows make the kernel singular.
    root = Cholesky(kernel + 1e-12 * kernel.trace() / rows * np.eye(rows)).root
    X = Dense(kernel @ root.T)
    unit = np.tile(np.append(np.zeros(first), np.ones(rows)), family.predictors)
    smaller = InMemory(block.with_matrix(with_intercept(X) if first else X), engine.class_totals)

    def back(parameters: Floats) -> Floats:
        coefficients, extra = family.split(parameters)
        slopes = block.X.transposed_times(coefficients[:, first:] @ root)[:, first:] / ridge
        return family.join(np.hstack([coefficients[:, :first], slopes]), extra)

    return replace(likelihood, engine=smaller, ridge=np.append(unit, np.zeros(family.extras))), back
