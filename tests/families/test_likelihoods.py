from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

from oddsmith.engines import InMemory
from oddsmith.families import Binary, Block, Conditional, Multinomial, Ordinal
from oddsmith.matrices import Dense
from oddsmith.solvers import EXACT, Firth, Likelihood
from tests.problems import draw_classes, optimum_of

FAMILIES = [Binary(), Multinomial(4), Multinomial(3, symmetric=True), Ordinal(4), Conditional()]


def random_likelihood(family, rng):
    n = 60
    strata = np.sort(rng.integers(0, 9, n)) if family.name == "conditional" else None
    weights = rng.uniform(0.5, 2, n) if strata is None else 1.0 + strata % 3
    block = Block(
        Dense(rng.normal(size=(n, 3))), rng.integers(0, family.classes, n), weights, rng.normal(size=n), strata
    )
    likelihood = Likelihood(InMemory(block), family, False)
    return likelihood, family.join(rng.normal(size=(family.predictors, 3)), np.arange(family.extras) - 0.7)


def differences(function, at):
    return np.array([(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))])


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_gradient_and_curvature_match_finite_differences(family):
    rng = np.random.default_rng(3)
    likelihood, at = random_likelihood(family, rng)
    point = likelihood.at(at, EXACT)
    assert_allclose(point.gradient, differences(lambda b: likelihood.at(b).loss, at), atol=1e-7)
    assert_allclose(point.information, differences(lambda b: likelihood.at(b).gradient, at), atol=1e-7)
    vector = rng.normal(size=len(at))
    product = family.curvature_at(likelihood.engine.pilot, at).times(vector)
    assert_allclose(product, point.information @ vector, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES[:2], ids=lambda family: family.name)
def test_firths_gradient_matches_finite_differences(family):
    likelihood, at = random_likelihood(family, np.random.default_rng(4))
    firth = Firth(likelihood)
    assert_allclose(firth.at(at).gradient, differences(lambda b: firth.at(b).loss, at), atol=1e-7)


@pytest.mark.parametrize("family", FAMILIES[:4], ids=lambda family: family.name)
def test_extreme_log_odds_neither_overflow_nor_lose_the_tail(family):
    eta = np.outer(np.arange(1, family.predictors + 1), [-1000.0, -40, 0, 40, 1000])
    extra = np.arange(family.extras, dtype=float)
    probabilities = family.probabilities(eta, extra)
    assert_allclose(probabilities.sum(axis=0), 1)
    assert (probabilities[:, 1:4] > 0).all()
    for label in range(family.classes):
        block = Block(Dense(np.ones((3, 1))), np.full(3, label))
        assert family.slopes(block, eta[:, 1:4], extra).loss == pytest.approx(-np.log(probabilities[label, 1:4]).sum())
        assert np.isfinite(family.slopes(Block(Dense(np.ones((5, 1))), np.full(5, label)), eta, extra).loss)


def test_conditional_likelihood_equals_the_sum_over_subsets():
    rng = np.random.default_rng(5)
    strata, y = np.repeat([0, 1, 2], [7, 6, 2]), np.array([1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0, 1])
    eta, expected = rng.normal(size=15) * 3, 0.0
    for rows in (strata == stratum for stratum in range(3)):
        subsets = combinations(eta[rows], y[rows].sum())
        expected += logsumexp([sum(subset) for subset in subsets]) - eta[rows] @ y[rows]
    block = Block(Dense(np.ones((15, 1))), y, strata=strata)
    assert Conditional().slopes(block, eta[None], np.zeros(0)).loss == pytest.approx(expected, rel=1e-13)


def test_a_stratum_of_two_thousand_does_not_overflow():
    block = Block(Dense(np.ones((2000, 1))), np.arange(2000) % 2, strata=np.zeros(2000, int))
    slopes = Conditional().slopes(block, np.full((1, 2000), 50.0), np.zeros(0))
    assert slopes.loss == pytest.approx(gammaln(2001) - 2 * gammaln(1001), rel=1e-10)
    assert_allclose(slopes.rows[0], 0.5 - block.y, atol=1e-8)


def test_two_classes_give_the_binary_fit():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(200, 3)) + 5
    y = draw_classes(rng, X)
    binary, multinomial, ordinal = (optimum_of(X, y, family) for family in (Binary(), Multinomial(2), Ordinal(2)))
    assert_allclose(multinomial.raw, binary.raw, rtol=1e-9)
    assert_allclose(multinomial.covariance, binary.covariance, rtol=1e-7)
    assert_allclose(ordinal.raw, [*binary.raw[1:], -binary.raw[0]], rtol=1e-9)
    assert_allclose(ordinal.covariance.diagonal(), np.roll(binary.covariance.diagonal(), -1), rtol=1e-7)


def test_matched_pairs_give_the_binary_fit_on_differences():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(300, 2))
    gaps = X[::2] - X[1::2]
    first = draw_classes(rng, gaps)
    y = np.column_stack([first, 1 - first]).ravel()
    pairs = optimum_of(X, y, Conditional(), block={"strata": np.arange(300) // 2})
    binary = optimum_of(gaps, first, intercept=False)
    assert_allclose(pairs.raw, binary.raw, rtol=1e-9)
    assert_allclose(pairs.covariance, binary.covariance, rtol=1e-7)
    assert pairs.log_likelihood == pytest.approx(binary.log_likelihood)


def test_firths_curvature_matches_finite_differences():
    likelihood, at = random_likelihood(Binary(), np.random.default_rng(4))
    firth = Firth(likelihood, curved=True)
    hessian = differences(lambda b: firth.at(b).gradient, at)
    assert_allclose(firth.at(at).inverse.solve(hessian), np.eye(len(at)), atol=1e-6)
