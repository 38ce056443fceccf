import numpy as np
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import Model, OddsmithError
from tests.export.random_models import cases
from tests.samples import FAMILIES, patients

TABLE = patients()
ADDENDS = ("baseline", "^contribution_.*$")


@pytest.mark.filterwarnings("ignore::oddsmith.OddsmithWarning")
@given(cases)
def test_contributions_add_up_to_the_log_odds(case):
    model, multinomial = Model(case.estimate), case.estimate.family == "multinomial"
    explained = model.explain(case.rows, classes=("d", "a") if multinomial else None)
    log_odds = model.log_odds(case.rows)
    addends = explained.select(ADDENDS).to_numpy()
    assert np.array_equal(sum(addends.T), explained["log_odds"].to_numpy(), equal_nan=True)
    expected = log_odds["d"] - log_odds["a"] if multinomial else log_odds
    assert_allclose(explained["log_odds"], expected, rtol=0, atol=1e-11 * np.nanmax(np.abs(addends), initial=1))
    assert explained["reason_1"].filter(expected.is_null()).is_null().all()


@pytest.mark.parametrize("kind", FAMILIES)
def test_contributions_average_zero_over_the_training_rows(kind):
    formula, options = FAMILIES[kind]
    model = oddsmith.fit(TABLE, formula, **options)
    explained = model.explain(TABLE, classes=(3, 2) if kind.startswith("multinomial") else None)
    assert explained["baseline"][0] == pytest.approx(explained["log_odds"].mean())
    for column in explained.select(ADDENDS[1]):
        assert column.mean() == pytest.approx(0, abs=1e-10)


def test_a_numbers_contribution_is_its_slope_times_its_distance_from_the_mean():
    model = oddsmith.fit(TABLE, "died ~ smoker + age")
    row = model.explain({"age": [200], "smoker": [True]}, reasons=9).row(0, named=True)
    expected = model.coefficients()["estimate"][-1] * (200 - TABLE["age"].mean())
    assert row["contribution_age"] == pytest.approx(expected)
    assert row["reason_1"] == f"age = 200 ({expected:+.3g})"
    assert row["reason_2"].startswith("smoker = true (+")
    assert "reason_3" not in row


def test_reasons_do_not_depend_on_the_reference_level():
    reasons = [
        oddsmith.fit(TABLE, f"died ~ age * C(ward, reference='{ward}') + smoker").explain(TABLE).select("^reason.*$")
        for ward in ("east", "west")
    ]
    assert reasons[0].equals(reasons[1])


def test_a_term_that_the_lasso_removed_is_no_reason():
    assert oddsmith.fit(TABLE, "died ~ age + ward", l1=1e4).explain(TABLE)["reason_1"].is_null().all()


def test_many_classes_explain_the_likeliest_against_the_runner_up():
    model = oddsmith.fit(TABLE, "grade ~ age + ward")
    explained, ranked = model.explain(TABLE), np.sort(model.predict_proba(TABLE).to_numpy())
    assert explained["class"].to_list() == model.predict(TABLE).to_list()
    assert_allclose(explained["log_odds"], np.log(ranked[:, -1] / ranked[:, -2]), atol=1e-12)
    assert model.explain(TABLE.clear()).columns == explained.columns


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("died", {"reasons": -1}, "whole number"),
        ("died", {"classes": ("no", "yes")}, "Leave classes out"),
        ("grade", {"classes": (1, 9)}, "two of"),
    ],
)
def test_bad_requests_are_refused(target, options, words):
    with pytest.raises(OddsmithError, match=words):
        oddsmith.fit(TABLE, f"{target} ~ age").explain(pl.DataFrame({"age": [50]}), **options)
