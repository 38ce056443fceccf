"""Data frames with categorical columns, as a matrix with a column for every level."""

import sys
import warnings
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from oddsmith.errors import OddsmithError, OddsmithWarning
from oddsmith.estimators.numeric import numeric_matrix
from oddsmith.matrices import Categorical, Matrix, stack
from oddsmith.records import Integers

type Categories = dict[int, list[Any]]
"""The levels of each categorical column, by its position."""


def _is_frame(X: Any, library: str) -> bool:
    return library in sys.modules and isinstance(X, sys.modules[library].DataFrame)


def find_categories(X: Any) -> Categories:
    if _is_frame(X, "pandas"):
        return {j: kind.categories.tolist() for j, kind in enumerate(X.dtypes) if kind.name == "category"}
    if _is_frame(X, "polars"):
        pl = sys.modules["polars"]
        # A Polars Categorical has no order of its own.
        return {
            j: column.dtype.categories.to_list() if column.dtype == pl.Enum else sorted(column.drop_nulls().unique())
            for j, column in enumerate(X.get_columns())
            if column.dtype in (pl.Enum, pl.Categorical)
        }
    return {}


def _codes(X: Any, position: int, levels: list[Any]) -> Integers:
    """Each row's place among the levels, or their number for a level that is not among them."""
    if _is_frame(X, "pandas"):
        column = X.iloc[:, position].astype("category")
        present, codes = column.cat.categories.tolist(), column.cat.codes.to_numpy()
    else:
        column = X.to_series(position)
        distinct = column.drop_nulls().unique()
        present, kind = distinct.to_list(), sys.modules["polars"].Enum(distinct.cast(str))
        codes = column.cast(str).cast(kind).to_physical().cast(int).fill_null(-1).to_numpy()
    if codes.min(initial=0) < 0:
        raise OddsmithError(
            f'Input X contains NaN: column "{column.name}", row {int(codes.argmin()) + 1}, has no category. '
            "Fill it with a level of its own, or drop the row."
        )
    if present == levels:
        return np.asarray(codes)
    places = {level: place for place, level in enumerate(levels)}
    found: Integers = np.array([places.get(level, len(levels)) for level in present], np.int32)[codes]
    if unseen := int((found == len(levels)).sum()):
        message = f'In {unseen:,} rows, "{column.name}" has an unseen level, which adds nothing to the log odds.'
        warnings.warn(message, OddsmithWarning, stacklevel=4)
    return found


def frame_matrix(X: Any, categories: Categories) -> Matrix:
    if not (_is_frame(X, "pandas") or _is_frame(X, "polars")):
        raise OddsmithError("The model was fitted on a data frame with categorical columns, so X must be one too.")
    if not len(X):
        raise OddsmithError(f"Found a data frame with 0 sample(s) (shape={X.shape}) while a minimum of 1 is required.")
    widths = np.array([len(categories[j]) if j in categories else 1 for j in range(X.shape[1])])
    starts = widths.cumsum() - widths
    parts: list[Matrix] = [Categorical(_codes(X, j, levels), len(levels)) for j, levels in categories.items()]
    positions = [np.arange(starts[j], starts[j] + widths[j]) for j in categories]
    if numeric := [j for j in range(X.shape[1]) if j not in categories]:
        numbers, part = numeric_matrix(X.iloc[:, numeric] if _is_frame(X, "pandas") else X[:, numeric])
        assert_all_finite(numbers, input_name="X")
        parts.append(part)
        positions.append(starts[numeric])
    return stack(parts, positions)
