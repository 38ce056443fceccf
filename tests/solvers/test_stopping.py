"""Rare columns under a weak penalty make steps run wild, and a solver must not take what follows for the optimum."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

import oddsmith
from tests.problems import draw_classes


def rare_columns(seed, rows, width, classes):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1))) * (
        rng.random((rows, width)) < rng.random(width) ** 4
    )
    y = draw_classes(rng, X, classes, 30)
    return X * 10.0 ** rng.uniform(-2, 3, width), y, rng.lognormal(0, 1.5, rows)


def newton_optimum(X, y, weights, alpha, start):
    """SciPy's trust-region Newton method, which leaves a true optimum where it is."""
    Z = np.c_[np.ones(len(y)), X]
    scales = abs(Z).max(axis=0).clip(1e-3)
    Z, ridge = Z / scales, np.r_[0, np.full(X.shape[1], alpha)] / scales**2

    def loss(b):
        return weights @ np.logaddexp(0, (1 - 2 * y) * (Z @ b)) + ridge @ b**2 / 2

    def chances(b):
        return np.exp(-np.logaddexp(0, -(Z @ b)))

    found = minimize(
        loss,
        start * scales,
        jac=lambda b: Z.T @ (weights * (chances(b) - y)) + ridge * b,
        hess=lambda b: Z.T * (weights * chances(b) * chances(-b)) @ Z + np.diag(ridge),
        method="trust-exact",
        options={"gtol": 1e-9, "max_trust_radius": 1e6},
    )
    return loss(start * scales), found.fun


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("rows", "width"), [(3000, 60), (25_000, 40)])
def test_weak_ridge_on_rare_columns_reaches_the_optimum(seed, rows, width):
    X, y, weights = rare_columns(seed, rows, width, 2)
    model = oddsmith.LogisticRegression(alpha=1e-4).fit(sparse.csr_array(X) if seed % 2 else X, y, weights)
    ours, best = newton_optimum(X, y, weights, 1e-4, np.r_[model.intercept_, model.coef_[0]])
    assert ours <= best * (1 + 1e-7)


@pytest.mark.parametrize("seed", range(2))
def test_many_class_lasso_on_rare_columns_needs_few_steps(seed):
    X, y, weights = rare_columns(seed, 6000, 30, 5)
    model = oddsmith.LogisticRegression(l1_ratio=1, tol=1e-6).fit(X, y, weights)
    scores = X @ model.coef_.T + model.intercept_
    gradient = (weights[:, None] * (softmax(scores, axis=1) - np.eye(5)[y])).T @ X
    excess = np.where(model.coef_, abs(gradient + np.sign(model.coef_)), abs(gradient) - 1)
    loss = weights @ (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    assert (excess / abs(X).max(axis=0).clip(1e-9)).max() < 1e-5 * loss
    assert model.n_iter_[0] < 60


def test_lasso_puts_all_on_the_larger_copy_of_a_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 6))
    y = draw_classes(rng, X, 2, 1)
    model = oddsmith.LogisticRegression(alpha=10, l1_ratio=1).fit(np.c_[X, 1.02 * X], y)
    assert not model.coef_[0, :6].any()
    assert model.coef_[0, 6:].any()


def test_wide_ridge_without_intercept_on_far_columns_matches_the_row_space_solution():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 400))
    y = draw_classes(rng, X, 2, 3)
    X += 10.0 ** rng.uniform(0, 5, 400)
    left, singular, _ = np.linalg.svd(X, full_matrices=False)
    narrow = oddsmith.LogisticRegression(fit_intercept=False, tol=1e-7).fit(left * singular, y)
    wide = oddsmith.LogisticRegression(fit_intercept=False).fit(X, y)
    assert wide.decision_function(X) == pytest.approx(narrow.decision_function(left * singular), abs=2e-3)
