"""Awkward tables through `fit` and the command: against statsmodels, or scikit-learn where there is a penalty."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import oddsmith
from benchmarks.data import nearly_collinear, numbers, single_precision, sorted_by_outcome
from benchmarks.harness import Race, race
from benchmarks.race_tables import SCRATCH

SCRIPT = """
import sys, pandas, statsmodels.api as sm
table = pandas.read_csv(sys.argv[1])
y = table.pop("y")
X = sm.add_constant(pandas.get_dummies(table, drop_first=True, dtype=float))
print((sm.Logit if y.max() == 1 else sm.MNLogit)(y, X).fit(disp=False).summary())
"""


def frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def shaped(rows, width, **options):
    return frame(*numbers(rows, width, **options))


def with_levels(rows, levels, skew, *, in_order=False):
    table = shaped(rows, 10)
    codes = (levels * np.random.default_rng(1).random(rows) ** skew).astype(int)
    table["group"] = np.char.add("g", codes.astype(str))
    return table.sort_values("group") if in_order else table


def indicators(table, **options):
    return pd.get_dummies(table.drop(columns="y"), dtype=float, **options)


def family_of(table):
    return "binary" if table["y"].max() == 1 else "multinomial"


def with_errors(table, weights=None):
    import statsmodels.api as sm

    def peer():
        X = sm.add_constant(indicators(table, drop_first=True))
        if weights is not None:
            return sm.GLM(table["y"], X, sm.families.Binomial(), freq_weights=weights).fit().bse
        return (sm.Logit if table["y"].max() == 1 else sm.MNLogit)(table["y"], X).fit(disp=False).bse

    rows, options = (table, {}) if weights is None else (table.assign(count=weights), {"weights": "count"})
    options["family"] = family_of(table)
    return Race(lambda: oddsmith.fit(rows, "y", **options).coefficients(ci="wald"), {"statsmodels": peer})


def penalised(table, solvers, l1=0.0, l2=0.0):
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def peer(solver):
        numeric = make_column_selector(dtype_include="number")
        coding = make_column_transformer((StandardScaler(), numeric), remainder=OneHotEncoder())
        model = LogisticRegression(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), solver=solver, tol=1e-7, max_iter=1000)
        return make_pipeline(coding, model).fit(table.drop(columns="y"), table["y"])

    return Race(lambda: oddsmith.fit(table, "y", l1=l1, l2=l2), {solver: partial(peer, solver) for solver in solvers})


def from_file(table):
    path = os.fspath(Path(SCRATCH.name) / "shape.csv")
    table.round(4).to_csv(path, index=False)
    ours = [Path(sys.executable).with_name("oddsmith"), "fit", path, "y", "--family", family_of(table)]
    run = partial(subprocess.check_output, stderr=subprocess.DEVNULL)
    return Race(partial(run, ours), {"pandas + statsmodels": partial(run, [sys.executable, "-c", SCRIPT, path])})


TABLES = {
    "100 x 5": partial(shaped, 100, 5),
    "1,000,000 x 2": partial(shaped, 1_000_000, 2),
    "20,000 x 500": partial(shaped, 20_000, 500, raw=False),
    "1 event in 10,000": partial(shaped, 1_000_000, 20, strength=1.0, shift=-9.7),
    "sorted by outcome": lambda: frame(*sorted_by_outcome()),
    "sorted by a category": partial(with_levels, 300_000, 30, 1, in_order=True),
    "heavy tails": partial(shaped, 300_000, 30, tails=1.5),
    "nearly collinear": lambda: frame(*nearly_collinear()),
    "rare levels": partial(with_levels, 200_000, 60, 0.3),
    "nearly separated": partial(shaped, 200_000, 30, strength=200.0),
    "5 classes": partial(shaped, 100_000, 30, raw=False, classes=5),
    "100 classes": partial(shaped, 20_000, 5, raw=False, classes=100, strength=1.0),
}
FIT_ONLY = {
    "10,000,000 x 10": lambda: with_errors(shaped(10_000_000, 10)),
    "25,000 x 5,000": lambda: with_errors(shaped(25_000, 5000, raw=False, strength=0.5)),
    "float32": lambda: with_errors(frame(*single_precision())),
    "weights": lambda: with_errors(shaped(300_000, 30), np.random.default_rng(2).integers(1, 9, 300_000)),
    "ridge, 500 x 5,000": lambda: penalised(shaped(500, 5000), ("lbfgs", "newton-cg"), l2=10.0),
    "lasso, 500 x 5,000": lambda: penalised(shaped(500, 5000), ("newton-cd",), l1=10.0),
    "very weak ridge": lambda: penalised(shaped(200_000, 50), ("lbfgs", "newton-cholesky"), l2=1e-8),
    "very strong ridge": lambda: penalised(shaped(200_000, 50), ("lbfgs", "newton-cholesky"), l2=1e7),
    "ridge, 20,000 levels": lambda: penalised(with_levels(500_000, 20_000, 0.5), ("lbfgs", "newton-cg"), l2=1.0),
    "lasso, 20,000 levels": lambda: penalised(with_levels(500_000, 20_000, 0.5), ("newton-cd",), l1=2.0),
}

for name, make in TABLES.items():
    race(f"shape, fit: {name}")(lambda make=make: with_errors(make()))
for name, prepare in FIT_ONLY.items():
    race(f"shape, fit: {name}")(prepare)
for name, make in TABLES.items():
    race(f"shape, command: {name}")(lambda make=make: from_file(make()))
