import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

from oddsmith import LogisticRegression, LogisticRegressionCV, OddsmithError

rng = np.random.default_rng(0)
LARGE = sparse.random_array((4000, 300), density=0.02, rng=rng, format="csr")  # too large to be expanded
LABELS = LARGE @ rng.normal(size=300) + rng.logistic(size=4000) > 0
X = rng.normal(size=(90, 2))
y = (X[:, 0] + rng.logistic(size=90) > 0).astype(int)
WARD = np.arange(90) % 3


def exact(X, y):
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(("part", "value"), [("indices", -1), ("indices", None), ("indptr", 10**6)])
def test_sparse_indices_outside_the_shape_are_refused(form, part, value):
    broken = LARGE.asformat(form, copy=True)
    getattr(broken, part)[5] = value or broken.shape[form == "csr"]
    with pytest.raises(OddsmithError, match="ill-formed"):
        LogisticRegression().fit(broken, LABELS)


def test_unsorted_and_repeated_sparse_entries_add_up():
    entries = np.column_stack([3 * LARGE.data, -2 * LARGE.data]).ravel()
    backwards = sparse.csr_array((entries, 299 - LARGE.indices.repeat(2), 2 * LARGE.indptr), LARGE.shape)
    ours = LogisticRegression(tol=1e-9).fit(backwards, LABELS)
    assert_allclose(ours.coef_[:, ::-1], exact(LARGE, LABELS).coef_, atol=1e-8)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_cell_is_refused_in_a_row_that_no_fit_reads(bad):
    spoilt = LARGE.copy()
    spoilt.data[-1] = bad
    with pytest.raises(ValueError, match="Input X contains"):
        LogisticRegression().fit(spoilt, LABELS, np.arange(4000) < 3000)
    with pytest.raises(ValueError, match="Input X contains"):
        LogisticRegressionCV(cv=[np.split(np.arange(4000), 2)], refit=False).fit(spoilt, LABELS)


@pytest.mark.parametrize("class_weight", [{0: -1}, {0: np.nan}, {0: np.inf}, {0: 0, 1: 0}])
def test_class_weights_that_leave_no_objective_are_refused(class_weight):
    with pytest.raises(OddsmithError, match="class_weight"):
        LogisticRegression(class_weight=class_weight).fit(X, y)


def test_balancing_passes_over_a_class_of_no_weight():
    with warnings.catch_warnings(action="error"):
        model = LogisticRegression(class_weight="balanced").fit(X, WARD, WARD > 0)
    assert_allclose(model.predict_proba(X[WARD > 0]).mean(axis=0), [0, 0.5, 0.5], atol=1e-8)


def test_numbers_spelt_as_text_are_read():
    assert_allclose(LogisticRegression().fit(X.astype(str).tolist(), y).coef_, exact(X, y).coef_, rtol=1e-7)


@pytest.mark.parametrize("kind", [pd.SparseDtype(float, 0), "Float64", object])
def test_numbers_of_any_type_may_stand_beside_categories(kind):
    frame = pd.DataFrame(X).astype(kind)
    frame[2] = pd.Categorical(WARD)
    expected = exact(np.column_stack([X, np.eye(3)[WARD]]), y)
    assert_allclose(LogisticRegression().fit(frame, y).coef_, expected.coef_, rtol=1e-7)


def test_a_missing_flag_beside_categories_is_refused():
    frame = pl.DataFrame({"ward": pl.Series([*"abab"], dtype=pl.Categorical), "flag": [True, None, False, True]})
    with pytest.raises(ValueError, match="Input X contains NaN"):
        LogisticRegression().fit(frame, [0, 1, 1, 0])


def test_numbered_levels_are_recognised_in_a_polars_frame():
    model = LogisticRegression().fit(pd.DataFrame({"ward": pd.Categorical(WARD)}), y)
    expected = exact(np.eye(3)[WARD], y).decision_function(np.eye(3)[[2, 0]])
    assert_allclose(model.decision_function(pl.DataFrame({"ward": [2, 0]})), expected, rtol=1e-7)
