"""The constraints that turn a model into a smaller one, found from their designs rather than their formulas."""

import numpy as np

from oddsmith.engines import add_up
from oddsmith.errors import OddsmithError
from oddsmith.estimation.problem import Problem
from oddsmith.linalg import Cholesky
from oddsmith.matrices.base import TILE_CELLS, spans
from oddsmith.records import Floats

_UNEXPLAINED = 1e-10  # share of a column's squares


def constraints(larger: Problem, smaller: Problem) -> Floats:
    """Rows whose product with the larger model's raw parameters is zero in the smaller. Both hold the same rows."""
    big, small = larger.likelihood.engine.pilot.X, smaller.likelihood.engine.pilot.X
    family, width = larger.family, big.shape[1]
    constant = int(family.extras > 0)  # cuts absorb it

    def products(span: slice) -> tuple[Floats]:
        columns = np.hstack([big.rows(span).to_dense(), np.ones((span.stop - span.start, constant))])
        both = np.hstack([columns, small.rows(span).to_dense()])
        return (both.T @ both,)

    (gram,) = add_up(map(products, spans(big.shape[0], max(TILE_CELLS // (2 * width + 1), 1024))))
    split = width + constant
    cross, squares = gram[split:, :split], gram.diagonal()[split:]
    recipes = Cholesky(gram[:split, :split]).solve(cross)
    if (squares - np.vecdot(recipes, cross) > _UNEXPLAINED * squares).any():
        raise OddsmithError(
            "The models are not nested: each has a term that the other cannot express. Compare their AIC instead."
        )
    if small.shape[1] == width:
        raise OddsmithError("The two formulas describe one model, so there is nothing to test. Drop or add a term.")
    outside = np.linalg.qr(recipes[:, :width].T, mode="complete")[0][:, small.shape[1] :].T
    rows = np.pad(np.kron(np.eye(family.predictors), outside), ((0, 0), (0, family.extras)))
    return rows @ larger.basis.from_raw(np.eye(rows.shape[1])).T
