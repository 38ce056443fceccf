"""Cholesky factors from NumPy alone: SciPy's routines are slow to import and hold the GIL."""

from itertools import pairwise, starmap

import numpy as np

from oddsmith.parallel import parallel_map
from oddsmith.records import Floats, Mask

_LEAF = 64  # rows of a matrix that LAPACK factors whole
_STRIP = 240  # rows of a product that are worth a thread


class Cholesky:
    """A symmetric matrix A, held as the triangular `root` for which A⁻¹ = root.T @ root.

    Where A is singular within rounding, the least multiple of its diagonal that mends it is added.
    """

    def __init__(self, matrix: Floats) -> None:
        self._diagonal = matrix.diagonal().copy()
        self.damping = 0.0
        damped = matrix
        while True:
            try:
                self.root = _inverse_root(damped)
                return
            except np.linalg.LinAlgError:
                if self.damping > 1:
                    raise
                self.damping = max(30 * self.damping, 30 * float(np.finfo(matrix.dtype).eps))
                damped = matrix + np.diag(self.damping * np.where(self._diagonal > 0, self._diagonal, 1))

    def solve(self, vector: Floats) -> Floats:
        """A⁻¹ times a vector, or times each row of a matrix."""
        return (vector.astype(self.root.dtype, copy=False) @ self.root.T @ self.root).astype(float, copy=False)

    def inverse(self) -> Floats:
        return self.root.T @ self.root

    def log_determinant(self) -> float:
        return float(-2 * np.log(self.root.diagonal()).sum())

    def inflation(self) -> float:
        """The largest variance inflation factor, a measure of condition that has no units."""
        if self.damping:
            return np.inf
        return float((np.einsum("ij,ij->j", self.root, self.root) * self._diagonal).max(initial=1))


def _product(left: Floats, right: Floats) -> Floats:
    """left @ right, on several threads where it is large."""
    if len(left) < 2 * _STRIP:
        return left @ right
    result = np.empty((len(left), right.shape[1]), left.dtype)
    edges = np.linspace(0, len(left), 2 * (len(left) // (2 * _STRIP)) + 1).astype(int)
    parallel_map(lambda rows: np.matmul(left[rows], right, out=result[rows]), starmap(slice, pairwise(edges)))
    return result


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, by halves, so that nearly all the work is matrix products."""
    size = len(matrix)
    if size <= _LEAF:
        # The transpose is upper triangular, so inverting it swaps no rows and its zeros stay exact.
        return np.linalg.inv(np.linalg.cholesky(matrix).T).T
    half = size // 2
    root = np.zeros_like(matrix)
    first = root[:half, :half] = _inverse_root(matrix[:half, :half])
    below = _product(matrix[half:, :half], first.T)
    second = root[half:, half:] = _inverse_root(matrix[half:, half:] - _product(below, below.T))
    root[half:, :half] = _product(second, _product(np.negative(below, out=below), first))
    return root


def independent_columns(correlations: Floats, least: Floats) -> Mask:
    """Going left to right, the columns with over their `least` share of variance unexplained by those kept before."""
    size = len(correlations)
    try:
        if (np.linalg.cholesky(correlations).diagonal() ** 2 > least).all():
            return np.ones(size, bool)
    except np.linalg.LinAlgError:
        pass
    if size == 1:
        return np.zeros(1, bool)
    half = size // 2
    first = independent_columns(correlations[:half, :half], least[:half])
    kept = np.flatnonzero(first)
    explained = correlations[half:, kept] @ Cholesky(correlations[np.ix_(kept, kept)]).root.T
    return np.concatenate(
        [first, independent_columns(correlations[half:, half:] - explained @ explained.T, least[half:])]
    )
