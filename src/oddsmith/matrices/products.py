"""Dense products, cut up so that BLAS takes its quickest kernels and other threads can run meanwhile."""

import numpy as np

from oddsmith.records import Floats

_NARROW = 40  # columns
_LONG = 50_000  # cells
_UNPACKED = 900_000  # multiplications; OpenBLAS has quicker kernels for products of up to a million
GIL_OUTPUTS = 501
"""NumPy's `@` keeps the GIL for a result smaller than this, however long the sums. `np.dot` never keeps it."""


def _pieces(vectors: Floats, rows: Floats) -> int:
    """Into how many runs of rows to cut a product with several vectors, so that BLAS need not repack them."""
    several = vectors.ndim > 1 and len(vectors) > 2 and (rows.flags.c_contiguous or len(vectors) == rows.shape[1])
    pieces = -(-len(vectors) * rows.size // _UNPACKED) if several else 1
    return pieces if len(rows) >= 48 * pieces else 1


def project(vectors: Floats, rows: Floats) -> Floats:
    """vectors @ rows.T."""
    if (pieces := _pieces(vectors, rows)) < 2:
        return np.asarray(vectors @ rows.T)
    end, result = len(rows) - len(rows) % pieces, np.empty((len(vectors), len(rows)))
    by_piece = result[:, :end].reshape(len(vectors), pieces, -1).swapaxes(0, 1)
    np.matmul(vectors, rows[:end].reshape(pieces, -1, rows.shape[1]).swapaxes(1, 2), out=by_piece)
    result[:, end:] = vectors @ rows[end:].T
    return result


def contract(vectors: Floats, rows: Floats) -> Floats:
    """vectors @ rows, without the GIL and without a copy of the rows."""
    outputs = rows.shape[1] * (len(vectors) if vectors.ndim > 1 else 1)
    if rows.size < _LONG:
        return np.asarray(vectors @ rows)
    # `np.dot` would copy strided rows, so those are taken in enough pieces to make the result large.
    pieces = max(_pieces(vectors, rows), 1 if rows.flags.forc else -(-GIL_OUTPUTS // outputs))
    if pieces == 1:
        return np.asarray(np.dot(vectors, rows) if rows.flags.forc else vectors @ rows)
    end, stacked = len(rows) - len(rows) % pieces, np.atleast_2d(vectors)
    left = stacked[:, :end].reshape(len(stacked), pieces, -1).swapaxes(0, 1)
    total = (left @ rows[:end].reshape(pieces, -1, rows.shape[1])).sum(axis=0) + stacked[:, end:] @ rows[end:]
    return np.asarray(total).reshape(*vectors.shape[:-1], -1)


def weighted_gram(rows: Floats, weights: Floats, *, scratch: bool) -> Floats:
    """rows.T @ diag(weights) @ rows in the rows' own precision. They are overwritten if they are `scratch`."""
    if rows.shape[1] <= _NARROW and rows.dtype == np.float64 and rows.size >= _LONG:
        # Twice the arithmetic, but BLAS is over twice as quick at it.
        product = contract(rows.T * weights, rows)
        return np.asarray((product + product.T) / 2)
    weighted = np.multiply(rows, np.sqrt(weights).astype(rows.dtype)[:, None], out=rows if scratch else None)
    return np.asarray(np.dot(weighted.T, weighted))
