"""Scoring 20 mixed columns against a scikit-learn pipeline: one row at a time, and five million at once."""

import numpy as np
import polars as pl

import oddsmith
from benchmarks.harness import Race, race

NUMBERS = [f"x{j}" for j in range(14)]
LEVELS = {f"c{j}": [f"level {k}" for k in range(count)] for j, count in enumerate((2, 3, 5, 8, 20, 50))}


def _table(rows, seed):
    random = np.random.default_rng(seed)
    labels = {
        name: pl.Series(levels).gather(random.integers(len(levels), size=rows)) for name, levels in LEVELS.items()
    }
    return pl.DataFrame({name: random.normal(size=rows) for name in NUMBERS} | labels)


def _fitted():
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    table = _table(10_000, seed=0)
    y = table["x0"].to_numpy() + np.random.default_rng(2).logistic(size=table.height) > 0
    encoder = make_column_transformer((StandardScaler(), NUMBERS), (OneHotEncoder(drop="first"), list(LEVELS)))
    peer = make_pipeline(encoder, LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10))
    return oddsmith.fit(table.with_columns(y=y), "y"), peer.fit(table.to_pandas(), y)


def _agreement(ours, theirs):
    return f"probabilities differ by {np.abs(np.asarray(ours) - theirs).max():.0e}"


@race("predict-one")
def predict_one(rows=100):
    model, peer = _fitted()
    table = _table(rows, seed=1)
    dicts, frames = table.to_dicts(), [row.to_pandas() for row in table.iter_slices(1)]
    return Race(
        lambda: [model.predict_one(row) for row in dicts],
        {"scikit-learn pipeline": lambda: [peer.predict_proba(frame) for frame in frames]},
        lambda ours, theirs: f"{rows} calls; {_agreement(pl.DataFrame(ours), np.vstack(theirs))}",
    )


@race("predict-many")
def predict_many(rows=5_000_000):
    model, peer = _fitted()
    table = _table(rows, seed=1)
    frame = table.to_pandas()
    return Race(
        lambda: model.predict_proba(frame), {"scikit-learn pipeline": lambda: peer.predict_proba(frame)}, _agreement
    )
