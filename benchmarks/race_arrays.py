"""LogisticRegression at its defaults, against each suitable scikit-learn solver at equal accuracy."""

import time
import tracemalloc
from functools import partial

import numpy as np
from sklearn import linear_model
from sklearn.metrics import log_loss

import oddsmith
from benchmarks.data import (
    nearly_collinear,
    numbers,
    objective,
    rare_levels,
    single_precision,
    sorted_by_outcome,
    words,
)
from benchmarks.harness import Race, race

SMOOTH = ("newton-cholesky", "lbfgs", "newton-cg")
UNFORMED = ("lbfgs", "newton-cg")
PATIENCE = 8  # seconds for one solver's search for a tolerance


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def at_equal_accuracy(X, y, solvers, gap=1e-8, weights=None, **penalty):
    """Each peer gets the loosest tolerance that reaches the gap. One that runs out of patience races as it stands."""

    def value(model):
        return objective(X, y, model.coef_, model.intercept_, weights=weights, **penalty)

    def fit(kind, **settings):
        return kind(**penalty, **settings).fit(X, y, weights)

    best, peers = value(fit(oddsmith.LogisticRegression, tol=1e-7)), {}
    for solver in solvers:
        began = time.perf_counter()
        for tol in 10.0 ** -np.arange(2, 12):
            job = partial(fit, linear_model.LogisticRegression, solver=solver, tol=tol, max_iter=300)
            reached = value(model := job()) / best - 1 <= gap
            if reached or model.n_iter_.max() >= 300 or time.perf_counter() - began > PATIENCE:
                break
        peers[solver] = job, reached
    arrived = {name: job for name, (job, reached) in peers.items() if reached}
    return Race(
        partial(fit, oddsmith.LogisticRegression),
        arrived or {name: job for name, (job, _) in peers.items()},
        lambda ours, theirs: f"gaps {abs(value(ours) / best - 1):.0e} and {abs(value(theirs) / best - 1):.0e}",
    )


JOBS = {
    "100 x 5": (partial(numbers, 100, 5), SMOOTH, {}),
    "5,000 x 20": (partial(numbers, 5000, 20), SMOOTH, {}),
    "50,000 x 20, scaled": (partial(numbers, 50_000, 20, raw=False), SMOOTH, {}),
    "1,000,000 x 2": (partial(numbers, 1_000_000, 2), SMOOTH, {}),
    "1,000,000 x 40": (partial(numbers, 1_000_000, 40), SMOOTH[:1], {}),
    "10,000,000 x 10": (partial(numbers, 10_000_000, 10), SMOOTH[:1], {}),
    "20,000 x 500, scaled": (partial(numbers, 20_000, 500, raw=False), SMOOTH, {}),
    "15,000 x 5,000, scaled": (partial(numbers, 15_000, 5000, raw=False), UNFORMED[1:], {"alpha": 100.0}),
    "500 x 10,000, scaled": (partial(numbers, 500, 10_000, raw=False), UNFORMED, {}),
    "1 event in 10,000": (partial(numbers, 1_000_000, 20, strength=1.0, shift=-9.7), SMOOTH[:1], {}),
    "sorted by outcome": (sorted_by_outcome, SMOOTH[:1], {}),
    "heavy tails": (partial(numbers, 300_000, 30, tails=1.5), SMOOTH[:1], {}),
    "nearly collinear": (nearly_collinear, SMOOTH, {}),
    "rare levels as dense columns": (rare_levels, SMOOTH[:1], {}),
    "nearly separated": (partial(numbers, 200_000, 30, strength=200.0), SMOOTH[:1], {}),
    "float32": (single_precision, SMOOTH, {}),
    "weights": (
        partial(numbers, 300_000, 30),
        SMOOTH[:1],
        {"weights": np.random.default_rng(2).lognormal(size=300_000)},
    ),
    "very weak penalty": (partial(numbers, 200_000, 50, raw=False), SMOOTH, {"alpha": 1e-8}),
    "very strong penalty": (partial(numbers, 200_000, 50, raw=False), SMOOTH, {"alpha": 1e7}),
    "5 classes": (partial(numbers, 100_000, 30, raw=False, classes=5), SMOOTH, {}),
    "100 classes": (partial(numbers, 30_000, 40, raw=False, classes=100), UNFORMED, {"gap": 1e-6}),
    "text": (partial(words, 100_000, 200_000), UNFORMED, {"gap": 1e-6}),
    "text, 5 classes": (partial(words, 30_000, 50_000, classes=5), UNFORMED, {"gap": 1e-6}),
    "text, lasso": (partial(words, 100_000, 200_000), ("liblinear", "newton-cd"), {"gap": 1e-6, "l1_ratio": 1.0}),
    "lasso, 200,000 x 100": (
        partial(numbers, 200_000, 100, raw=False),
        ("newton-cd-gram",),
        {"alpha": 300.0, "l1_ratio": 1.0},
    ),
    "elastic net, 800 x 10,000": (
        partial(numbers, 800, 10_000, raw=False),
        ("newton-cd",),
        {"alpha": 20.0, "l1_ratio": 0.5},
    ),
}

for name, (make, solvers, settings) in JOBS.items():
    race(f"array: {name}")(
        lambda make=make, solvers=solvers, settings=settings: at_equal_accuracy(*make(), solvers, **settings)
    )


def cross_validated(X, y, size):
    split = len(y) * 4 // 5
    training, held = (X[:split], y[:split]), (X[split:], y[split:])

    def ours():
        return oddsmith.LogisticRegressionCV().fit(*training)

    def remark(*models):
        losses = " and ".join(f"{log_loss(held[1], model.predict_proba(held[0])):.4f}" for model in models)
        return f"held-out loss {losses}; memory {peak_memory(ours) / (0.8 * size):.2f} of the input"

    return Race(
        ours, {"scikit-learn": lambda: linear_model.LogisticRegressionCV(scoring="neg_log_loss").fit(*training)}, remark
    )


@race("cv: dense, 250,000 x 50")
def dense_cv():
    X, y = numbers(250_000, 50, raw=False)
    return cross_validated(X, y, X.nbytes)


@race("cv: text, 60,000 x 50,000")
def sparse_cv():
    X, y = words(60_000, 50_000)
    return cross_validated(X, y, X.data.nbytes + X.indices.nbytes + X.indptr.nbytes)
