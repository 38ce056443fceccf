"""X, y and weights as a block, with scikit-learn's checks and errors but without its copies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight

from oddsmith.errors import OddsmithError
from oddsmith.estimators.frames import Categories, find_categories, frame_matrix
from oddsmith.estimators.numeric import numeric_matrix
from oddsmith.families import Block
from oddsmith.parallel import solving
from oddsmith.records import Floats, Integers
from oddsmith.solvers.objective import NotFiniteError


@dataclass(frozen=True)
class Inputs:
    X: Any
    """As checked: an array, a sparse matrix, or a frame with categorical columns."""
    block: Block
    classes: Any
    categories: Categories

    @property
    def dtype(self) -> type[np.floating[Any]]:
        return np.float32 if not self.categories and self.X.dtype == np.float32 else np.float64

    def check_finite(self, estimator: Any) -> None:
        if not self.categories:
            assert_all_finite(self.X, estimator_name=estimator and type(estimator).__name__, input_name="X")

    @contextmanager
    def solving(self, estimator: Any = None) -> Iterator[None]:
        """X is not scanned for NaN beforehand: the first pass meets any, and then scikit-learn words the error."""
        if issparse(self.X) and self.block.weights is not None and not self.block.weights.all():
            self.check_finite(estimator)  # sparse passes skip the rows of no weight
        try:
            with solving():
                yield
        except NotFiniteError:
            self.check_finite(estimator)
            raise


def _encode(y: Any) -> tuple[Any, Integers]:
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(y, warn=True)
    if y.dtype.kind in "iubf" and len(y):
        low, high = y.min(), y.max()
        if y.dtype.kind == "i" and (low, high) == (0, 1):
            return np.array([low, high]), y
        event = y == high
        if low < high and float(low).is_integer() and float(high).is_integer() and (event | (y == low)).all():
            return np.array([low, high]), event.view(np.int8)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    classes = np.sort(np.unique(y))
    return classes, np.searchsorted(classes, y)


def _weights(X: Any, classes: Any, y: Integers, sample_weight: Any, class_weight: Any) -> Floats | None:
    weights = None
    if sample_weight is not None:
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    if class_weight is not None:
        # "balanced" gives an infinite weight to a class whose rows have none.
        with np.errstate(divide="ignore", invalid="ignore"):
            by_row = compute_class_weight(class_weight, classes=classes, y=classes[y], sample_weight=weights)[y]
            weights = by_row if weights is None else np.where(weights > 0, by_row * weights, 0)
        if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise OddsmithError(
                f"class_weight must be finite, not negative, and leave some row a weight; got {class_weight}."
            )
    return weights


def read_inputs(X: Any, y: Any, sample_weight: Any = None, class_weight: Any = None, estimator: Any = None) -> Inputs:
    if categories := find_categories(X):
        matrix = frame_matrix(X, categories)
    else:
        X, matrix = numeric_matrix(X, estimator)
    classes, codes = _encode(y)
    if len(codes) != matrix.shape[0]:
        check_consistent_length(X, codes)
    if len(classes) < 2:
        raise OddsmithError(
            "This solver needs samples of at least 2 classes in the data, "
            f"but the data contains only one class: {classes[0]}"
        )
    weights = _weights(X, classes, codes, sample_weight, class_weight)
    return Inputs(X, Block(matrix, codes, weights), classes, categories)
