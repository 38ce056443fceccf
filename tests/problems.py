"""Random problems over every matrix kind, and objectives written straight from their definitions."""

import numpy as np
from scipy import sparse
from scipy.special import expit, logsumexp

from oddsmith.engines import InMemory
from oddsmith.estimation.choice import find_optimum
from oddsmith.estimation.request import Columns, Request
from oddsmith.families import Binary, Block
from oddsmith.matrices import Categorical, Dense, Sparse, stack, with_intercept


def _indicators(codes, width):
    return np.eye(width + 1)[codes, :width]


def _dense(convert):
    def make(rng, n):
        values = convert(rng.normal(size=(n, 5)) * [1, 10, 0.1, 1, 3] + [0, 50, 0, -2, 1])
        return Dense(values), np.array(values, float)

    return make


def _sparse(convert):
    def make(rng, n):
        values = rng.normal(size=(n, 6)) * (rng.random((n, 6)) < 0.4)
        matrix = convert(values)
        return Sparse.from_scipy(matrix), matrix.toarray().astype(float)

    return make


def _wide_indices(values):
    matrix = sparse.csr_array(values)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


def _categorical(rng, n):
    codes = rng.integers(0, 5, n)
    return Categorical(codes, 4), _indicators(codes, 4)


def _stacked(rng, n):
    first, second, numbers = rng.integers(0, 4, n), rng.integers(0, 3, n), rng.normal(size=(n, 3))
    parts = [Categorical(first, 3), Dense(numbers[:, :2]), Categorical(second, 2, numbers[:, 2])]
    plain = np.empty((n, 7))
    positions = [[1, 2, 4], [0, 6], [3, 5]]
    for where, values in zip(
        positions, [_indicators(first, 3), numbers[:, :2], _indicators(second, 2) * numbers[:, 2:]], strict=True
    ):
        plain[:, where] = values
    return stack(parts, positions), plain


def _standardised(shift):
    def make(rng, n):
        values = np.round(rng.normal(size=(n, 3)) * 8) + shift
        centre, scale = np.full(3, shift), np.array([2.0, 4.0, 0.5])
        return Dense(values).standardised(centre, scale), (values - centre) / scale

    return make


def _with_intercept(make):
    def wrapped(rng, n):
        matrix, plain = make(rng, n)
        return with_intercept(matrix), np.column_stack([np.ones(n), plain])

    return wrapped


DESIGNS = {
    "rows": _dense(np.ascontiguousarray),
    "columns": _dense(np.asfortranarray),
    "float32": _dense(lambda values: values.astype(np.float32)),
    "strided": _dense(lambda values: np.repeat(values, 2, axis=1)[:, ::2]),
    "csr": _sparse(sparse.csr_array),
    "csc": _sparse(sparse.csc_matrix),
    "coo-float32": _sparse(lambda values: sparse.coo_array(values.astype(np.float32))),
    "csr-64-bit": _sparse(_wide_indices),
    "categorical": _categorical,
    "stacked": _stacked,
}
MATRICES = DESIGNS | {
    "standardised": _standardised(30.0),
    "far-from-zero": _standardised(1e12),
    "sparse-with-intercept": _with_intercept(DESIGNS["csr"]),
    "stacked-with-intercept": _with_intercept(_stacked),
}


def draw_classes(rng, plain, classes=2, strength=1.0):
    standard = (plain - plain.mean(axis=0)) / np.maximum(plain.std(axis=0), 1e-9)
    scores = standard @ rng.normal(size=(plain.shape[1], classes)) * strength / np.sqrt(plain.shape[1])
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def optimum_of(X, y, family=None, *, intercept=True, terms=None, block=None, **request):
    matrix = Dense(np.asarray(X, float)) if isinstance(X, np.ndarray | list) else X
    names = [f"x{j}" for j in range(matrix.shape[1])]
    columns = Columns(names, terms or names, [False] * len(names))
    engine = InMemory(Block(matrix, np.asarray(y, np.intp), **block or {}))
    return find_optimum(engine, family or Binary(), intercept, columns, Request(**request))


def residuals(X, y, coefficients, intercepts):
    """Predicted less observed, a column for each row of coefficients."""
    eta = X @ coefficients.T + intercepts
    if len(coefficients) == 1:
        return expit(eta) - y[:, None]
    return np.exp(eta - logsumexp(eta, axis=1, keepdims=True)) - np.eye(len(coefficients))[y]


def objective(X, y, coefficients, intercepts, l1=0.0, l2=0.0):
    eta = X @ coefficients.T + intercepts
    if len(coefficients) == 1:
        eta = np.column_stack([np.zeros(len(y)), eta])
    loss = (logsumexp(eta, axis=1) - eta[np.arange(len(y)), y]).sum()
    return loss + l1 * abs(coefficients).sum() + l2 / 2 * (coefficients**2).sum()


def optimality_violation(X, y, coefficients, intercepts, l1, l2, weights=None):
    """The largest breach of the optimality conditions, per unit of each column's size."""
    errors = residuals(X, y, coefficients, intercepts) * (1 if weights is None else weights[:, None])
    slopes = (X.T @ errors).T + l2 * coefficients
    breach = np.where(coefficients != 0, abs(slopes + l1 * np.sign(coefficients)), np.maximum(abs(slopes) - l1, 0))
    sizes = np.sqrt(np.asarray((X * X).sum(axis=0)).ravel()) + 1
    return max((breach / sizes).max(), abs(errors.sum(axis=0)).max() / np.sqrt(len(y)))
