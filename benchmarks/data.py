"""Seeded data for the races."""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp


def draw_labels(rng, signal, classes=2, strength=2.0, shift=0.0):
    """Labels from random weights on the columns of `signal`."""
    scores = signal @ rng.normal(size=(signal.shape[1], classes if classes > 2 else 1))
    scores = strength * (scores - scores.mean(axis=0)) / scores.std() + shift
    if classes == 2:
        return (scores[:, 0] + rng.logistic(size=len(scores)) > 0).astype(int)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def numbers(rows, width, *, raw=True, tails=None, seed=0, **labels):
    """Correlated columns; raw ones are off centre and in units that differ a thousandfold."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(tails, (rows, width)) if tails else rng.standard_normal((rows, width))
    X += rng.standard_normal((rows, 3)) @ rng.normal(0, 0.5, (3, width))
    y = draw_labels(rng, X[:, :200], **labels)
    if raw:
        X += rng.uniform(-2, 8, width)
        X *= 10 ** rng.uniform(-1, 2, width)
    return X, y


def words(rows, vocabulary, length=50, classes=2, seed=0):
    """Rows of unit length over a vocabulary in which a word's frequency falls with its rank."""
    rng = np.random.default_rng(seed)
    columns = rng.permutation(vocabulary)[(vocabulary ** rng.random(rows * length)).astype(int) - 1]
    places = np.arange(rows, dtype=np.int32).repeat(length), columns.astype(np.int32)
    X = sparse.csr_array((np.ones(rows * length), places), (rows, vocabulary))
    X.data = np.log(rows / np.bincount(X.indices)[X.indices])
    X.data /= np.sqrt((X * X).sum(axis=1)).repeat(np.diff(X.indptr))
    return X, draw_labels(rng, X[:, rng.random(vocabulary) < 0.2], classes)


def objective(X, y, coefficients, intercepts, alpha=1.0, l1_ratio=0.0, weights=None):
    coefficients = np.atleast_2d(np.asarray(coefficients, float))
    scores = X @ coefficients.T + intercepts
    if len(coefficients) == 1:
        losses = np.logaddexp(0, scores[:, 0] * (1 - 2 * y))
    else:
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    penalty = l1_ratio * abs(coefficients).sum() + (1 - l1_ratio) * (coefficients**2).sum() / 2
    return float((losses if weights is None else weights * losses).sum() + alpha * penalty)


def sorted_by_outcome():
    X, y = numbers(500_000, 30)
    return X[np.argsort(y)], np.sort(y)


def nearly_collinear():
    X, y = numbers(200_000, 30, raw=False)
    X[:, 15:] = X[:, :15] + 1e-3 * X[:, 15:]
    return X, y


def rare_levels():
    X, y = numbers(200_000, 10)
    codes = (60 * np.random.default_rng(1).random(len(y)) ** 0.12).astype(int)
    return np.column_stack([X, np.eye(60)[codes]]), y


def single_precision():
    X, y = numbers(500_000, 60, raw=False)
    return X.astype(np.float32), y
