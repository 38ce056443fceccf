import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from scipy.stats import norm

from oddsmith import GradientAscent, OddsmithError, StochasticAscent, fit
from oddsmith.families import Binary, Multinomial
from tests.problems import draw_classes, optimum_of, residuals


def sample(classes=2, rows=150):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, 3))
    return X, draw_classes(rng, X, classes)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


@pytest.mark.parametrize("l2", [0.0, 2.0])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gradient", GradientAscent(step=0.01)], ids=str)
def test_solvers_agree_at_the_optimum(solver, classes, l2):
    X, y = sample(classes)
    family = Binary() if classes == 2 else Multinomial(3)
    optimum = optimum_of(X, y, family, solver=solver, l2=l2, standardize=False, trace=True)
    assert optimum.converged
    assert_allclose(optimum.raw, optimum_of(X, y, family, l2=l2, standardize=False).raw, atol=1e-6)
    assert optimum.trace.log_likelihood[-1] == pytest.approx(optimum.log_likelihood)
    assert optimum.trace.gradient_norm[-1] < 1e-3 * optimum.trace.gradient_norm[0]


def test_the_classic_run_follows_the_update_rule():
    X, y = sample()
    design, weights, before, steps = with_ones(X), np.ones(4), -np.inf, 0
    while (
        abs((now := np.log(expit((2 * y - 1) * (design @ weights))).sum() - 1.5 * weights[1:] @ weights[1:]) - before)
        >= 0.01
    ):
        weights = weights + 1e-4 * design.T @ (y - expit(design @ weights)) - 1e-4 * 3 * weights * [0, 1, 1, 1]
        before, steps = now, steps + 1
    optimum = optimum_of(X, y, solver=GradientAscent(step=1e-4, start=1, stop_change=0.01), l2=3.0, standardize=False)
    assert optimum.iterations == steps
    assert_allclose(optimum.raw, weights, rtol=1e-10)


def test_a_step_that_diverges_is_an_error():
    with pytest.raises(OddsmithError, match="smaller step"):
        optimum_of(*sample(), solver=GradientAscent(step=1.0))


@pytest.mark.parametrize("solver", ["gradient", "sgd"])
def test_the_plain_solvers_ignore_units(solver):
    X, y = sample()
    units = np.array([1e-9, 1.0, 1e6])
    moved = optimum_of(X * units + [0, 2000, 1e9], y, solver=solver)
    assert_allclose(moved.raw[1:] * units, optimum_of(X, y, solver=solver).raw[1:], rtol=1e-6)


@pytest.mark.parametrize(("classes", "batch"), [(2, 1), (2, 7), (3, 1)])
def test_stochastic_ascent_follows_the_update_rule(classes, batch):
    X, y = sample(classes, 30)
    design, weights, random = with_ones(X), np.ones((classes - 1, 4)), np.random.default_rng(5)
    for epoch in range(3):
        order = random.permutation(30)
        for i, rows in enumerate(np.split(order, range(batch, 30, batch))):
            errors = residuals(design[rows], y[rows], np.vstack([np.zeros(4), weights]), 0)[:, 1:]
            weights -= (4 / (1 + epoch + i) + 0.01) * errors.T @ design[rows] / len(rows)
    family = Binary() if classes == 2 else Multinomial(3)
    optimum = optimum_of(X, y, family, solver=StochasticAscent(epochs=3, batch=batch), seed=5)
    assert_allclose(optimum.raw, weights.ravel(), rtol=1e-9)
    assert optimum.covariance is None
    shortfall = optimum_of(X, y, family).log_likelihood - optimum.log_likelihood
    assert f"{shortfall:.3g} short" in optimum.notes[0].message


def test_a_budget_notes_separation_without_falling_back():
    X, _ = sample()
    optimum = optimum_of(X, X[:, 0] > 0, solver="sgd")
    assert optimum.method == "mle"
    assert [note.kind for note in optimum.notes] == ["separation", "approximate"]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_generative_model_is_bayes_rule(classes):
    X, y = sample(classes)
    rng = np.random.default_rng(2)
    factors = {"ward": (y + rng.integers(0, 3, 150)) % 5, "sex": (rng.random(150) < 0.3 + y / 4).astype(int)}
    data = {f"x{j}": X[:, j] + 100 for j in range(3)} | {
        name: [f"l{c}" for c in codes] for name, codes in factors.items()
    }
    means = np.array([X[y == k].mean(axis=0) for k in range(classes)])
    deviations = np.sqrt(((X - means[y]) ** 2).mean(axis=0))
    scores = np.log(np.bincount(y)) + norm.logpdf(X[:, None], means, deviations).sum(axis=2)
    for codes in factors.values():
        counts = 1 + np.array([np.bincount(codes[y == k], minlength=codes.max() + 1) for k in range(classes)])
        scores += np.log(counts / counts.sum(axis=1, keepdims=True)).T[codes]
    model = fit(data | {"y": y}, method="generative")
    assert_allclose(model.predict_proba(data).to_numpy(), softmax(scores, axis=1), atol=1e-11)
    assert model.coefficients()["std_error"].is_null().all()


def test_the_generative_model_refuses_a_column_without_variance():
    X, y = sample()
    with pytest.raises(OddsmithError, match="x3 does not"):
        optimum_of(np.column_stack([X, y * 0.1]), y, method="generative")
