"""The lasso on more sparse columns than a Gram matrix could hold, judged by its optimality conditions."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from threadpoolctl import threadpool_limits

import oddsmith


def words(classes):
    """With repeated entries left unsummed, and one full column far from zero."""
    rng = np.random.default_rng(classes)
    rows, length, width = 3000, 30, 6000
    columns = (width ** rng.random((rows, length))).astype(int)
    values = rng.lognormal(-1, 0.5, (rows, length))
    columns[:, 0], values[:, 0] = 0, 2020 + rng.normal(size=rows)
    X = sparse.csr_array((values.ravel(), columns.ravel(), np.arange(rows + 1) * length), (rows, width))
    scores = X @ (rng.normal(size=(width, classes)) * (np.arange(width) > 0)[:, None])
    return X, (scores - scores.mean(axis=0) + rng.gumbel(size=scores.shape)).argmax(axis=1)


@pytest.mark.parametrize(("classes", "intercept", "l1_ratio"), [(2, True, 1), (2, False, 0.5), (3, True, 1)])
def test_optimality_conditions_hold(classes, intercept, l1_ratio):
    X, y = words(classes)
    X = X if intercept else X[:, 1:]
    weights = np.random.default_rng(0).poisson(1, len(y)).astype(float)
    model = oddsmith.LogisticRegression(alpha=0.5, l1_ratio=l1_ratio, fit_intercept=intercept, tol=1e-5)
    scores = model.fit(X, y, weights).decision_function(X)
    residuals = (expit(scores) - y)[:, None] if classes == 2 else softmax(scores, axis=1) - np.eye(classes)[y]
    residuals *= weights[:, None]
    if intercept:
        assert abs(residuals.sum(axis=0)).max() < 1e-3
        residuals -= weights[:, None] * residuals.sum(axis=0) / weights.sum()
    slopes = (X.T @ residuals).T / 0.5 + (1 - l1_ratio) * model.coef_
    excess = np.where(model.coef_, abs(slopes + l1_ratio * np.sign(model.coef_)), abs(slopes) - l1_ratio)
    assert np.count_nonzero(model.coef_) > 500
    assert excess.max() < 5e-3


def test_folds_solved_side_by_side_match_those_solved_in_turn():
    X, y = words(2)
    together = oddsmith.LogisticRegressionCV(alphas=[10, 1, 0.1]).fit(X, y)
    with threadpool_limits(1):
        in_turn = oddsmith.LogisticRegressionCV(alphas=[10, 1, 0.1]).fit(X, y)
    assert np.array_equal(together.coefs_paths_, in_turn.coefs_paths_)
