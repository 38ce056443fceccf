"""One suite over every kind of matrix, against the same entries in a plain array."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.problems import MATRICES

ROWS = 40


@pytest.fixture(params=MATRICES)
def case(request):
    rng = np.random.default_rng(1)
    return *MATRICES[request.param](rng, ROWS), rng


def close(actual, expected, tolerance=1e-11):
    assert actual.shape == expected.shape
    assert_allclose(actual, expected, rtol=0, atol=tolerance * max(abs(expected).max(initial=0), 1))


@pytest.mark.parametrize("stack", [(), (3,)])
def test_products(case, stack):
    X, plain, rng = case
    right, left = rng.normal(size=(*stack, X.shape[1])), rng.normal(size=(*stack, ROWS))
    for matrix in (X, X.ready()):
        close(matrix.times(right), right @ plain.T)
        close(matrix.transposed_times(left), left @ plain)


def test_gram_in_every_form(case):
    X, plain, rng = case
    weights, vector, shift = rng.random(ROWS), rng.normal(size=X.shape[1]), rng.normal(size=ROWS)
    gram = plain.T * weights @ plain
    close(X.gram(weights), gram)
    close(X.gram(weights, np.float32), gram, 1e-5)
    close(X.moments(weights), np.array([weights @ plain, gram.diagonal()]))
    close(X.gram_times(weights, vector, shift.copy())[0], gram @ vector + (weights * shift) @ plain)
    if len(exclusive := X.exclusive_columns()):
        corner, border, diagonal = X.bordered_gram(weights)
        others = np.delete(np.arange(X.shape[1]), exclusive)
        close(corner, gram[np.ix_(others, others)])
        close(border, gram[np.ix_(exclusive, others)])
        close(np.diag(diagonal), gram[np.ix_(exclusive, exclusive)])


def test_outer_gram(case):
    X, plain, rng = case
    factors = rng.random((3, ROWS))
    rows = np.array([np.kron(factors[:, i], plain[i]) for i in range(ROWS)])
    close(X.outer_gram(factors), rows.T @ rows)


def test_quadratic_forms(case):
    X, plain, rng = case
    middle = rng.normal(size=(X.shape[1], X.shape[1]))
    close(X.quadratic_forms(middle), np.diag(plain @ middle @ plain.T))


def test_choices_of_rows_and_columns(case):
    X, plain, rng = case
    picks, columns = rng.integers(0, ROWS, 7), np.array([0, 2])
    close(X.rows(slice(5, 30)).rows(picks % 25).to_dense(), plain[5:30][picks % 25])
    close(X.rows(slice(5, 30)).columns(columns).to_dense(), plain[5:30, columns])
    close(X.columns(np.arange(0)).times(np.zeros(0)), np.zeros(ROWS))
    close(X.to_compressed_columns().toarray(), plain)
