import numpy as np
import polars as pl
import pytest
from scipy import stats

import oddsmith
from oddsmith.inference.wald import joint_test, wald_columns
from tests.samples import patients


@pytest.mark.parametrize(("degrees", "distribution"), [(None, stats.norm()), (7, stats.t(7))])
def test_wald_columns_follow_their_distribution(degrees, distribution):
    columns = wald_columns(np.array([1.0, -30.0]), np.array([0.5, 1.0]), 0.9, degrees)
    np.testing.assert_allclose(columns["p_value"], 2 * distribution.sf([2, 30]), rtol=1e-10)
    np.testing.assert_allclose(columns["conf_high"], [1, -30] + distribution.ppf(0.95) * np.array([0.5, 1]))


def test_a_joint_test_ignores_units():
    statistic, p_value = joint_test(np.array([2e9, 1e-9]), np.diag([1e18, 1e-18]))
    assert (statistic, p_value) == pytest.approx((5, stats.chi2(2).sf(5)))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("died ~ age + ward", {}),
        ("died ~ age * ward * smoker", {}),
        ('died ~ smoker:ward + C(ward, reference="west") + smoker', {}),
        ("died ~ age:ward", {}),
        ("grade ~ age + ward", {}),
        ("grade ~ ward * smoker", {"family": "ordinal"}),
    ],
)
def test_odds_ratios_under_a_vanishing_penalty_are_the_ordinary_ones(formula, options):
    plain, penalised = (oddsmith.fit(patients(), formula, l2=l2, **options).coefficients() for l2 in (0, 1e-6))
    both = plain.join(penalised, [name for name in ("class", "term") if name in plain.columns])
    assert both.height == plain.height
    np.testing.assert_allclose(both["odds_ratio_right"], both["odds_ratio"], rtol=1e-3)
    assert penalised.select(pl.col("std_error", "p_value", "conf_low").is_null().all()).row(0) == (True,) * 3
