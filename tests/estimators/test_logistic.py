import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oddsmith import LogisticRegression, LogisticRegressionCV, OddsmithWarning, regularization_path
from tests.problems import draw_classes, objective, optimality_violation


def table(rows, width, classes=2, seed=0, strength=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))
    return (X + rng.uniform(0, 5, width)) * 10 ** rng.uniform(-1, 2, width), draw_classes(rng, X, classes, strength)


def words(rows, width, classes=2):
    rng = np.random.default_rng(1)
    columns = (width ** rng.random((rows, 20))).astype(int) - 1
    X = sparse.csr_array((np.full(columns.size, 0.3), (np.arange(rows).repeat(20), columns.ravel())), (rows, width))
    return X, (X @ rng.normal(size=(width, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)


def exact(**parameters):
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, max_iter=500, **parameters)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "parameters", [{}, {"alpha": 30.0, "class_weight": "balanced"}, {"fit_intercept": False, "class_weight": {0: 3}}]
)
def test_it_equals_scikit_learn_run_to_convergence(classes, parameters):
    X, y = table(300, 5, classes)
    weights = np.random.default_rng(2).uniform(0, 2, 300)
    ours, theirs = LogisticRegression(**parameters).fit(X, y, weights), exact(**parameters).fit(X, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6, atol=1e-8)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


SHAPES = {
    "tall": (lambda: table(120_000, 15), 1e-8),
    "wide": (lambda: table(4000, 300), 1e-8),
    "more columns than rows": (lambda: table(150, 2000), 1e-8),
    "classes": (lambda: table(40_000, 10, 5), 1e-8),
    "classes and columns": (lambda: table(3000, 260, 6), 1e-6),
    "few sparse columns": (lambda: words(20_000, 300), 1e-8),
    "text": (lambda: words(8000, 30_000), 1e-6),
    "text and classes": (lambda: words(3000, 12_000, 3), 1e-6),
}


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_route_reaches_its_gap_and_tol_tightens_it(shape, l1_ratio):
    make, gap = SHAPES[shape]
    X, y = make()
    alpha = 0.5 if sparse.issparse(X) else 3.0
    penalty = alpha * l1_ratio, alpha * (1 - l1_ratio)
    default, tight = (LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, tol=tol).fit(X, y) for tol in (1e-4, 1e-9))
    assert optimality_violation(X, y, tight.coef_, tight.intercept_, *penalty) < 1e-5
    best = objective(X, y, tight.coef_, tight.intercept_, *penalty)
    assert objective(X, y, default.coef_, default.intercept_, *penalty) / best - 1 < gap


@pytest.mark.parametrize(
    "layout",
    [np.ascontiguousarray, np.asfortranarray, lambda X: X.astype(np.float32), lambda X: X.repeat(2, 1)[:, ::2]],
)
def test_X_is_neither_copied_nor_changed(layout):
    X, y = table(250_000, 50)
    X = layout(X)
    X.flags.writeable = False
    tracemalloc.start()
    model = LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert optimality_violation(X.astype(float), y, model.coef_, model.intercept_, 0, 1) < 0.02


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_one_bad_cell_in_a_large_X_is_refused(bad, l1_ratio):
    X, y = table(60_000, 10)
    X[41_234, 7] = bad
    with pytest.raises(ValueError, match="Input X contains"):
        LogisticRegression(l1_ratio=l1_ratio).fit(X, y)


@pytest.mark.parametrize("levels", [(4, 3), (2500, 30), (2500, 2000)])
def test_categorical_columns_equal_their_indicators(levels):
    rng = np.random.default_rng(3)
    first, second = (rng.integers(0, count, 6000) for count in levels)
    x = rng.normal(size=6000)
    y = (x + np.sin(first) + rng.logistic(size=6000) > 0).astype(int)
    frame = pd.DataFrame(
        {"a": pd.Categorical(first, range(levels[0])[::-1]), "x": x, "b": pd.Categorical(second, range(levels[1]))}
    )
    a, b = (sparse.eye_array(count, format="csr") for count in levels)
    X = sparse.hstack([a[levels[0] - 1 - first], x[:, None], b[second]], format="csr")
    model = LogisticRegression(tol=1e-8).fit(frame, y)
    assert optimality_violation(X, y, model.coef_, model.intercept_, 0, 1) < 1e-6
    assert_allclose(model.decision_function(frame), X @ model.coef_[0] + model.intercept_)


def test_an_unseen_level_adds_nothing_and_is_counted():
    frame = pl.DataFrame({"ward": pl.Series([*"abcabcabca"], dtype=pl.Categorical), "age": np.arange(10.0)})
    model = LogisticRegression().fit(frame, [0, 1, 0, 0, 1, 1, 0, 1, 1, 1])
    with pytest.warns(OddsmithWarning, match="ward"):
        scores = model.decision_function(pl.DataFrame({"ward": ["c", "z"], "age": [0.0, 0.0]}))
    assert_allclose(scores, np.array([model.coef_[0, 2], 0]) + model.intercept_)


def test_only_separated_data_warn_without_a_penalty():
    X, y = table(200, 3)
    with warnings.catch_warnings(action="error"):
        LogisticRegression(alpha=0).fit(np.column_stack([X, X[:, 0]]), y)
        LogisticRegression(C=np.inf).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="separated"):
        LogisticRegression(alpha=0).fit(np.column_stack([X, (np.arange(200) < 9) & (y == 1)]), y)


def test_it_runs_in_a_parallel_grid_search():
    X, y = table(300, 4)
    grid = {"logisticregression__alpha": [0.1, 10.0, 1e4]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, scoring="neg_log_loss", n_jobs=jobs).fit(X, y)
        for model, jobs in ((LogisticRegression(), 2), (exact(), 1))
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], rtol=1e-7)


@pytest.mark.parametrize(("rows", "width"), [(200, 900), (20_000, 40)])
def test_every_point_of_a_path_is_the_optimum(rows, width):
    X, y = table(rows, width)
    X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
    path = regularization_path(X, y, alphas=50)
    assert not path.coefs[0].any()
    assert path.coefs[1].any()
    for k in range(0, 50, 7):
        alone = LogisticRegression(alpha=path.alphas[k], l1_ratio=1, tol=1e-9).fit(X, y)
        assert optimality_violation(X, y, alone.coef_, alone.intercept_, path.alphas[k], 0) < 1e-6
        best = objective(X, y, alone.coef_, alone.intercept_, path.alphas[k])
        assert objective(X, y, path.coefs[k, None], path.intercepts[k], path.alphas[k]) / best - 1 < 1e-5


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc"])
def test_cross_validation_equals_scikit_learns(scoring):
    X, y = table(300, 6)
    shared = {
        "alphas": [1e4, 100, 1, 0.01],
        "scoring": scoring,
        "cv": list(GroupKFold(3).split(X, y, np.arange(300) % 11)),
    }
    ours = LogisticRegressionCV(**shared).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(solver="newton-cholesky", tol=1e-12, **shared).fit(X, y)
    assert ours.alpha_ == theirs.alpha_
    assert_allclose(ours.scores_, theirs.scores_, rtol=1e-7)
    assert_allclose(ours.coefs_paths_, theirs.coefs_paths_, rtol=1e-5)


@pytest.mark.parametrize(("tol", "dtype"), [(1e-4, np.float32), (1e-6, np.float64)])
def test_wide_sparse_paths_are_kept_as_finely_as_they_are_solved(tol, dtype):
    X = sparse.random_array((400, 12_000), density=0.01, format="csr", rng=0)
    y, shared = np.arange(400) % 2, {"alphas": [10, 1], "cv": 2, "scoring": "neg_log_loss"}
    ours = LogisticRegressionCV(tol=tol, **shared).fit(X, y)
    theirs = linear_model.LogisticRegressionCV(solver="newton-cg", tol=1e-12, **shared).fit(X, y)
    assert (ours.coefs_paths_.dtype, ours.coef_.dtype) == (dtype, np.float64)
    assert_allclose(ours.coefs_paths_, theirs.coefs_paths_, atol=10 * tol)


def test_a_best_value_at_the_edge_widens_the_grid():
    X, y = table(300, 4)
    model = LogisticRegressionCV().fit((X - X.mean(axis=0)) / X.std(axis=0) * 1e-4, y)
    assert model.alphas_.min() < model.alpha_ < 1e-6


@pytest.mark.parametrize("classes", [2, 4])
def test_the_lasso_converges_with_columns_that_a_sample_of_rows_misses(classes):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(25_000, 30)) * (rng.random((25_000, 30)) < np.geomspace(2e-4, 1, 30))
    y = draw_classes(rng, X, classes, 3)
    with warnings.catch_warnings(action="error"):
        model = LogisticRegression(alpha=0.01, l1_ratio=1, tol=1e-7, max_iter=60).fit(X, y)
    assert optimality_violation(X, y, model.coef_, model.intercept_, 0.01, 0) < 1e-5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_warm_started_single_steps_follow_the_path_of_one_fit():
    X, y = table(200, 3, strength=4)
    stepwise = LogisticRegression(max_iter=1, warm_start=True).fit(X, y).fit(X, y)
    assert_allclose(stepwise.coef_, LogisticRegression(max_iter=2).fit(X, y).coef_, rtol=1e-9)
