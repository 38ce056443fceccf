import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oddsmith.families import Conditional, Ordinal
from tests.problems import draw_classes, optimum_of


@given(seed=st.integers(0, 10**6), rows=st.sampled_from([60, 6000]))
def test_the_later_of_collinear_columns_goes(seed, rows):
    rng = np.random.default_rng(seed)
    base = np.round(rng.normal(size=(rows, 4)) * 50 + rng.choice([0, 1e3, 1e6], 4), 2) * 10.0 ** rng.integers(-8, 8, 4)
    a, b, c, d = base.T
    X = np.column_stack([a, b, a / a.std() + 0.1 * b / b.std(), np.full(rows, 0.3), c, 7 * c + c.std(), d])
    y = draw_classes(rng, base)
    optimum = optimum_of(X, y)
    assert optimum.kept.tolist() == [0, 1, 4, 6]
    assert_allclose(optimum.raw, optimum_of(base, y).raw, rtol=1e-7)


@pytest.mark.parametrize("rows", [300, 200_000])
@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-7])
def test_nearly_collinear_columns_stay_and_keep_their_accuracy(rows, gap):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, 3))
    y = draw_classes(rng, X)
    plain = optimum_of(X, y)
    near = optimum_of(np.column_stack([X[:, 0], X[:, 0] + gap * X[:, 1], X[:, 2]]), y)
    assert near.raw[2] * gap == pytest.approx(plain.raw[2], rel=1e-7)
    assert near.covariance[2, 2] * gap**2 == pytest.approx(plain.covariance[2, 2], rel=1e-6)


def test_a_cubic_in_calendar_years_equals_one_in_years_since_2015():
    rng = np.random.default_rng(2)
    year = rng.integers(2005, 2026, 500).astype(float)
    y = draw_classes(rng, year[:, None])
    raw, shifted = (optimum_of(values[:, None] ** [1, 2, 3], y) for values in (year, year - 2015))
    assert raw.raw[3] == pytest.approx(shifted.raw[3], rel=1e-6)
    assert raw.covariance[3, 3] == pytest.approx(shifted.covariance[3, 3], rel=1e-6)


def test_a_column_that_is_the_gap_between_two_near_twins_goes():
    rng = np.random.default_rng(3)
    start, duration = rng.integers(1_700_000_000, 1_800_000_000, 200), rng.integers(1, 60, 200)
    X = np.column_stack([start, start + duration, duration]).astype(float)
    assert optimum_of(X, draw_classes(rng, X)).kept.tolist() == [0, 1]


def test_columns_that_the_cuts_or_the_strata_absorb_go():
    rng = np.random.default_rng(4)
    x, group = rng.normal(size=120), rng.integers(0, 2, 120).astype(float)
    X = np.column_stack([x, group, 1 - group])
    assert optimum_of(X, rng.integers(0, 3, 120), Ordinal(3)).kept.tolist() == [0, 1]
    strata = np.arange(120) // 3
    matched = optimum_of(
        np.column_stack([strata * 0.1, x, x + strata]), np.arange(120) % 3 == 0, Conditional(), block={"strata": strata}
    )
    assert matched.kept.tolist() == [1]
