import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import oddsmith
from oddsmith.inference import meat
from tests.samples import patients

ROW = pl.int_range(pl.len())
TABLE = patients(120).with_columns(count=ROW % 3, home=ROW // 2, few=ROW % 7)
EXPANDED = TABLE[np.repeat(np.arange(120), TABLE["count"])]
ERRORS = [{}, {"cov": "HC1"}, {"cov": "HC3"}, {"cluster": "home"}, {"cluster": "few"}]
FITS = [("died", {}), ("died", {"method": "firth"}), ("grade", {}), ("grade", {"family": "ordinal"})]


def assert_same_inference(first, second, jobs=("coefficients", "drop1", "nonlinearity", "marginal_effects")):
    for job in jobs:
        assert_frame_equal(getattr(first, job)(), getattr(second, job)(), rel_tol=1e-4, abs_tol=1e-7)


@pytest.mark.parametrize("errors", ERRORS, ids=str)
@pytest.mark.parametrize(("target", "options"), FITS, ids=str)
def test_a_count_is_a_repeated_row(target, options, errors):
    formula, options = f"{target} ~ spline(age, df=2) + smoker", options | errors
    counted, expanded = (
        oddsmith.fit(TABLE, formula, weights="count", **options),
        oddsmith.fit(EXPANDED, formula, **options),
    )
    assert_same_inference(counted, expanded)
    rows = counted.influence()
    assert_allclose(
        np.repeat(rows["cooks_distance"], rows["count"].cast(int)), expanded.influence()["cooks_distance"], 1e-5
    )
    assert rows["leverage"] @ rows["count"] == pytest.approx(counted.coefficients().height)


@pytest.mark.parametrize("errors", ERRORS, ids=str)
def test_trials_are_their_expanded_rows(errors):
    grouped = TABLE.with_columns(trials=1 + ROW % 4).with_columns(wins=pl.min_horizontal(pl.col("grade") - 1, "trials"))
    expanded = grouped[np.repeat(np.arange(120), grouped["trials"])].with_columns(
        won=ROW.over("patient") < pl.col("wins")
    )
    first = oddsmith.fit(grouped, "wins ~ spline(age, df=2) + ward", trials="trials", **errors)
    second = oddsmith.fit(expanded, "won ~ spline(age, df=2) + ward", **errors)
    assert_same_inference(first, second)
    assert_same_inference(first, second, ["paper_table", "variance_inflation"])
    assert first.diagnostics() == pytest.approx(second.diagnostics())


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.sampled_from(FITS), st.sampled_from(ERRORS), st.floats(-5, 5), st.floats(-1e3, 1e3), st.integers(0, 99))
def test_units_order_and_reference_level_change_no_probability_or_test(fit, errors, power, shift, seed):
    target, options = fit
    changed = TABLE.with_columns((pl.col("age") + shift) * 10**power)
    first = oddsmith.fit(TABLE, f"{target} ~ age + ward", **options, **errors)
    shuffled = changed.sample(fraction=1, shuffle=True, seed=seed)
    second = oddsmith.fit(shuffled, f'{target} ~ age + C(ward, reference="west")', **options, **errors)
    assert_frame_equal(first.predict_interval(TABLE), second.predict_interval(changed), rel_tol=1e-5)
    assert_allclose(first.drop1()["p_value"], second.drop1()["p_value"], 1e-4)


def test_the_scale_of_survey_weights_changes_nothing():
    first, second = (
        oddsmith.fit(TABLE.with_columns(w=size * (1 + ROW % 5)), "died ~ spline(age)", sampling_weights="w")
        for size in (1, 1000)
    )
    assert_same_inference(first, second)
    assert first.diagnostics()["aic"] is None


def test_clusters_that_span_blocks_and_passes(monkeypatch):
    rng = np.random.default_rng(0)
    X, ids = rng.normal(size=(30_000, 15)), rng.integers(900, size=30_000)
    y = X[:, 0] + rng.logistic(size=len(X)) > 0
    monkeypatch.setattr(meat, "_CELLS_AT_ONCE", 5000)
    model = oddsmith.fit(pl.DataFrame(X).with_columns(y=y, home=ids), "y", cluster="home")
    X = np.column_stack([np.ones(len(X)), X])
    p = 1 / (1 + np.exp(-X @ model.estimate.parameters.values))
    sums = np.zeros((900, 16))
    np.add.at(sums, ids, X * (y - p)[:, None])
    moves = sums @ np.linalg.inv(X.T * p * (1 - p) @ X)
    assert_allclose(model.estimate.covariance.matrix, moves.T @ moves * 900 / 899, atol=1e-10)


@pytest.mark.parametrize("options", [{"method": "firth"}, {"family": "ordinal"}, {"family": "multinomial"}], ids=str)
def test_the_jackknife_is_the_spread_of_whole_refits(options):
    formula = ("died" if "method" in options else "grade") + " ~ age + ward"
    fits = [
        oddsmith.fit(TABLE.filter(pl.col("few") != k), formula, **options).estimate.parameters.values for k in range(7)
    ]
    found = oddsmith.fit(TABLE, formula, cluster="few", **options).coefficients()["std_error"]
    assert_allclose(found, np.sqrt(6 * np.var(fits, axis=0)), 1e-5)
