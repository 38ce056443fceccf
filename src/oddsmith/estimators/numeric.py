"""An array or a sparse matrix of numbers, as a matrix that shares its memory where it can."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from oddsmith.errors import OddsmithError
from oddsmith.matrices import Dense, Matrix, Sparse


def _check_indices(X: Any) -> None:
    """SciPy builds a compressed matrix without reading its indices, and neither its loops nor ours check bounds."""
    if X.ndim != 2 or X.format not in ("csr", "csc"):
        return
    line, size = ("column", X.shape[1]) if X.format == "csr" else ("row", X.shape[0])
    if X.indptr[0] or X.indptr[-1] > min(len(X.indices), len(X.data)) or (X.indptr[1:] < X.indptr[:-1]).any():
        raise OddsmithError("The sparse X is ill-formed: its indptr must rise from 0 to the number of entries.")
    # Read as unsigned, a negative index is a large one, so one pass finds both.
    indices = X.indices[: X.indptr[-1]]
    if len(indices) and indices.view(f"u{indices.itemsize}").max() >= size:
        raise OddsmithError(
            f"The sparse X is ill-formed: its {line} indices run from {indices.min()} to {indices.max()}, "
            f"but its shape allows 0 to {size - 1}."
        )


def numeric_matrix(X: Any, estimator: Any = None) -> tuple[Any, Matrix]:
    """X as checked, though not for NaN, and its matrix."""
    if issparse(X):
        _check_indices(X)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub" and X.dtype.isnative):
        # "numeric" finds a common type for a frame's columns, but refuses numbers that a list or array spells as text.
        dtype = None if isinstance(X, list | tuple | np.ndarray) else "numeric"
        X = check_array(X, "csr", dtype=dtype, ensure_all_finite=False, estimator=estimator, input_name="X")
        if X.dtype.kind not in "fiub":
            X = check_array(X, dtype=np.float64, ensure_all_finite=False)
    return X, Sparse.from_scipy(X) if issparse(X) else Dense(X)
