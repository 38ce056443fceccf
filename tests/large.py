"""Rows for fits out of memory, and the comparison with the same fit in memory."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

from oddsmith.progress import reporting


def patients(rows=9_000, seed=0):
    rng = np.random.default_rng(seed)
    age, dose = rng.normal(60, 12, rows), rng.gamma(2, 1, rows).round(2)
    site, sex = rng.integers(0, 6, rows), rng.integers(0, 2, rows)
    latent = 0.04 * (age - 60) - 0.3 * dose + 0.15 * site + 0.5 * sex + rng.logistic(size=rows)
    trials = rng.integers(1, 6, rows)
    return pl.DataFrame(
        {
            "age": age,
            "dose": dose,
            "site": np.array(list("abcdef"))[site],
            "sex": np.array(["f", "m"])[sex],
            "lab": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))).fill_nan(None),
            "twice": 2 * age + 1,
            "count": rng.integers(0, 4, rows),
            "share": rng.uniform(0.2, 3, rows),
            "clinic": [f"c{number}" for number in rng.integers(0, 150, rows)],
            "trials": trials,
            "hits": rng.binomial(trials, 1 / (1 + np.exp(0.3 * dose - 0.5))),
            "grade": np.digitize(latent, [-1, 0.5, 2]),
            "died": np.where(latent > 0.7, "yes", "no"),
        }
    )


def with_rare_level(frame):
    """The last four rows get a site of their own, where nobody died."""
    last = pl.int_range(pl.len()) >= pl.len() - 4
    return frame.with_columns(
        site=pl.when(last).then(pl.lit("z")).otherwise("site"), died=pl.when(last).then(pl.lit("no")).otherwise("died")
    )


PLAIN = "died ~ age + dose + site + sex"
CASES = {
    "binary": (PLAIN, {}),
    "first class as event": (PLAIN, {"positive": "no"}),
    "no predictor": ("died ~ 1", {}),
    "multinomial": ("grade ~ age + site + sex", {}),
    "ordinal": ("grade ~ age + dose + site", {"family": "ordinal"}),
    "weights": ("died ~ spline(age) + dose * site", {"weights": "count"}),
    "survey": ("died ~ spline(dose, df=3) + sex", {"sampling_weights": "share"}),
    "trials and offset": ("hits ~ dose + site", {"trials": "trials", "offset": "share"}),
    "ridge": (PLAIN, {"l2": 30}),
    "lasso": ("died ~ age + dose + site + share", {"l1": 20, "l2": 1}),
    "multinomial ridge": ("grade ~ age + site", {"l2": 5}),
    "HC1": (PLAIN, {"cov": "HC1"}),
    "HC3": (PLAIN, {"cov": "HC3"}),
    "clusters": (PLAIN, {"cluster": "clinic"}),
    "few clusters": ("died ~ age + dose", {"cluster": "site"}),
    "aliased": ("died ~ age + twice + site", {}),
    "dropped rows": ("died ~ age + lab", {}),
    "medians": ("died ~ age + spline(lab)", {"missing": "indicate"}),
    "firth": ("died ~ age + sex", {"method": "firth", "flic": True}),
}


def assert_same_fit(model, expected):
    ours, theirs = model.to_dict("wald"), expected.to_dict("wald")
    for key in ("family", "method", "n", "classes", "positive", "notes"):
        assert ours[key] == theirs[key]
    assert ours["log_likelihood"] == pytest.approx(theirs["log_likelihood"], rel=1e-10)
    for row, other in zip(ours["coefficients"], theirs["coefficients"], strict=True):
        assert row["term"] == other["term"]
        for key in ("estimate", "std_error"):
            assert row[key] == (None if other[key] is None else pytest.approx(other[key], rel=1e-8, abs=1e-8))
    assert model.estimate.influential == expected.estimate.influential
    assert model.estimate.rows == expected.estimate.rows
    assert model.estimate.columns == expected.estimate.columns
    assert model.estimate.null_log_likelihood == pytest.approx(expected.estimate.null_log_likelihood, rel=1e-10)
    np.testing.assert_allclose(model.estimate.means, expected.estimate.means, rtol=1e-9, atol=1e-12)


@contextmanager
def watching_passes(at_start=lambda number: None):
    """Gives a list that gains each pass's count of rows. `at_start` is called as a pass begins."""
    passes = []

    @contextmanager
    def reporter(description, total):
        counted = []
        if description.startswith("Pass"):
            at_start(len(passes) + 1)
        yield lambda steps=1: counted.append(steps)
        if description.startswith("Pass"):
            passes.append(sum(counted))

    with reporting(reporter):
        yield passes
