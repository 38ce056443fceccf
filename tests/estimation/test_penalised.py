import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddsmith.estimation import problem
from oddsmith.families import Binary, Conditional, Multinomial, Ordinal
from oddsmith.folds import held_out_weights
from tests.problems import DESIGNS, draw_classes, objective, optimality_violation, optimum_of


@pytest.mark.parametrize("kind", DESIGNS)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10**6),
    classes=st.sampled_from([2, 3]),
    penalty=st.sampled_from([(0, 1e-3), (0, 5), (0.01, 0), (2, 0), (0.5, 0.5), (30, 1)]),
    expand=st.booleans(),
)
def test_optimality_conditions_hold(kind, seed, classes, penalty, expand):
    rng = np.random.default_rng(seed)
    X, plain = DESIGNS[kind](rng, 80)
    y, weights = draw_classes(rng, plain, classes, 2), rng.uniform(0.2, 3, 80)
    family, (l1, l2) = Binary() if classes == 2 else Multinomial(3), penalty
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(problem, "_is_small", lambda engine: expand)
        optimum = optimum_of(X, y, family, l1=l1, l2=l2, standardize=False, block={"weights": weights})
    assert optimality_violation(plain, y, optimum.coefficients, optimum.intercepts, l1, l2, weights) < 1e-7


@pytest.mark.parametrize("family", [Ordinal(3), Conditional()], ids=lambda family: family.name)
def test_the_lasso_meets_its_conditions_in_the_other_families(family):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 8))
    y = np.digitize(X[:, 0] - X[:, 1] + rng.logistic(size=150), [-0.5, 1][: family.classes - 1])
    block = {"strata": np.arange(150) // 6} if family.name == "conditional" else {}
    optimum = optimum_of(X, y, family, l1=6.0, standardize=False, block=block)
    gradient = optimum.problem.likelihood.at(optimum.parameters).gradient
    slopes, coefficients = gradient[:8] * optimum.problem.basis.scale, optimum.coefficients[0]
    assert 0 < np.count_nonzero(coefficients) < 8
    assert_allclose(slopes[coefficients != 0], -6 * np.sign(coefficients[coefficients != 0]), atol=1e-7)
    assert (abs(slopes[coefficients == 0]) < 6).all()
    assert_allclose(gradient[8:], 0, atol=1e-7)


def test_the_lasso_with_far_more_columns_than_rows():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60, 1500))
    y = draw_classes(rng, X[:, :3], strength=3)
    optimum = optimum_of(X, y, l1=0.5, standardize=False)
    assert optimality_violation(X, y, optimum.coefficients, optimum.intercepts, 0.5, 0) < 1e-7


def test_a_penalised_fit_ignores_the_order_of_the_classes():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(120, 4))
    y = draw_classes(rng, X, 3)
    first, second = (optimum_of(X, labels, Multinomial(3), l1=1.0, l2=1.0) for labels in (y, (y + 1) % 3))
    assert_allclose(np.roll(first.coefficients, 1, axis=0), second.coefficients, atol=1e-8)
    assert_allclose(np.roll(first.intercepts, 1), second.intercepts, atol=1e-8)


@pytest.mark.parametrize("name", ["l1", "l2"])
def test_the_chosen_penalty_has_the_least_held_out_loss(name):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(150, 12)) * 10.0 ** rng.integers(-2, 3, 12)
    y = draw_classes(rng, X[:, :3], strength=2)
    optimum = optimum_of(X, y, **{name: "cv"})

    def held_out_loss(strength):
        total = 0.0
        for held in (weights > 0 for weights in held_out_weights(y, None, 5, 0)):
            fold = optimum_of(X[~held], y[~held], **{name: strength * 0.8})
            total += objective(X[held], y[held], fold.coefficients, fold.intercepts)
        return total / len(y)

    chosen = getattr(optimum, name)
    assert optimum.held_out_loss == pytest.approx(held_out_loss(chosen), rel=1e-3)
    assert all(held_out_loss(chosen * factor) > optimum.held_out_loss for factor in (0.01, 0.2, 5, 100))


def test_counts_choose_the_penalty_of_their_expanded_rows():
    rng = np.random.default_rng(5)
    X, counts = rng.normal(size=(50, 4)), rng.integers(1, 4, 50)
    y = draw_classes(rng, X)
    counted = optimum_of(X, y, l2="cv", block={"weights": counts.astype(float)})
    expanded = optimum_of(X.repeat(counts, axis=0), y.repeat(counts), l2="cv")
    assert counted.l2 == pytest.approx(expanded.l2)
    assert_allclose(counted.raw, expanded.raw, rtol=1e-7)
