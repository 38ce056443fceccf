import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import OddsmithError
from oddsmith.formulas import RowScorer, build, contributions, derivative, design_means, score, scoring
from tests.formulas.frames import Learned, mixed

SIDES = [
    "1",
    "x + z + a + c",
    "spline(z) * b + x:a:c",
    "log(z) + log2(z) + log10(z) + log1p(z) + sqrt(z) + exp(-x) + abs(x):b",
    "I(x**3 / z - z**x + 2 * x) + I(z**-0.5):spline(x * z, df=3) + b:c",
]


def coefficients_for(learned, *shape):
    return np.random.default_rng(1).normal(size=(learned.blueprint.width, *shape))


def test_arithmetic_has_the_usual_precedence():
    x, z = np.array(mixed()["x"]), np.array(mixed()["z"])
    learned = Learned("I(-x**2 + z / 2 * x - 2^-z) + I((x - z) - (z - 1)) + log2(z) + log1p(z)", mixed())
    assert_allclose(learned.dense().T, [-(x**2) + z / 2 * x - 2**-z, x - 2 * z + 1, np.log2(z), np.log(1 + z)])


@pytest.mark.parametrize("right", SIDES)
def test_scores_are_the_design_times_the_coefficients(right, monkeypatch):
    learned = Learned(right, mixed())
    blueprint, frame, slopes = learned.blueprint, learned.frame, coefficients_for(learned, 3)
    expected = learned.dense() @ slopes
    assert_allclose(score(blueprint, frame, slopes[:, 0]).values, expected[:, 0])
    assert score(blueprint, frame[:0], slopes).values.shape == (0, 3)
    scorer = RowScorer(blueprint, learned.columns, slopes, [1, 2, 3])
    assert_allclose([scorer(row) for row in pl.DataFrame(mixed()).to_dicts()], expected + np.array([1, 2, 3]))
    monkeypatch.setattr(scoring, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(scoring, "_FEWEST_BLOCK_ROWS", 7)
    assert_allclose(score(blueprint, frame, slopes).values, expected)


@pytest.mark.parametrize("right", SIDES[1:])
def test_contributions_are_measured_from_the_average_row(right):
    learned, weights = Learned(right, mixed()), np.arange(60.0)
    slopes, means = coefficients_for(learned), design_means(learned.blueprint, learned.frame, weights)
    assert_allclose(means, np.average(learned.dense(), axis=0, weights=weights))
    expected = [((learned.dense() - means) * slopes)[:, span].sum(axis=1) for span in learned.blueprint.spans]
    assert_allclose(contributions(learned.blueprint, learned.frame, slopes, means).values.T, expected)


@pytest.mark.parametrize("column", ["x", "z"])
@pytest.mark.parametrize("right", SIDES[1:])
def test_derivatives_match_differences(right, column):
    learned, step = Learned(right, mixed()), 1e-6
    above, below = (learned.dense(learned.frame.with_columns(pl.col(column) + shift)) for shift in (step, -step))
    slope = derivative(learned.blueprint, learned.frame, column).to_dense()
    assert_allclose(slope, (above - below) / (2 * step), rtol=1e-6, atol=1e-7)


NEW = {"z": [1.0, None, -1.0, 1.0, 1.0, None, -1.0], "b": ["s", "s", "s", "new", None, "new", "new"]}


def test_unscored_rows_have_one_cause_each():
    learned = Learned("log(z) + b", {name: mixed()[name] for name in NEW})
    frame, slopes = learned.encode(NEW), np.array([1.0, 2.0, 3.0])
    scores = score(learned.blueprint, frame, slopes)
    assert_array_equal(scores.values, [2, *[np.nan] * 6])
    for faults in (scores.faults, build(learned.blueprint, frame).faults):
        assert faults.message() == (
            'No prediction for 6 of 7 rows: 3 with a missing value ("z", "b"); 2 with an unseen level ("b"); '
            '1 with an undefined term ("log(z)").'
        )
    scorer = RowScorer(learned.blueprint, learned.columns, slopes)
    assert [scorer(row) for row in pl.DataFrame(NEW).to_dicts()] == [[2], *[None] * 6]


def test_under_a_penalty_an_unseen_level_adds_nothing():
    learned = Learned("log(z) + b", {name: mixed()[name] for name in NEW}, penalized=True)
    scores = score(learned.blueprint, learned.encode(NEW), np.array([1.0, 2.0, 3.0, 4.0]))
    assert_array_equal(scores.values, [3, np.nan, np.nan, 0, np.nan, np.nan, np.nan])
    assert scores.faults.message().endswith('added nothing to the log odds: 1 with an unseen level ("b").')


def test_a_level_absent_from_the_rows_used_is_unseen():
    learned = Learned("b", {"b": ["r", "s", "t", "u"]}, weights=np.array([1.0, 0, 1, 0]))
    assert score(learned.blueprint, learned.frame, np.ones(1)).faults.unseen.tolist() == [False, True, False, True]


@pytest.mark.parametrize("right", ["exp(z)", "I(z**200)", "I(1 / exp(z))", "I(log(999 - z)**0)"])
def test_an_undefined_step_leaves_the_row_unscored(right):
    learned = Learned(right, {"z": [1, 2]})
    assert score(learned.blueprint, learned.encode({"z": [1000]}), np.ones(1)).faults.undefined.all()
    assert RowScorer(learned.blueprint, learned.columns, np.ones(1))({"z": 1000}) is None


def test_one_row_is_read_as_a_table_would_be():
    learned = Learned("x + b", mixed())
    scorer = RowScorer(learned.blueprint, learned.columns, np.array([1.0, 2.0, 3.0]))
    assert scorer({"X": np.float32(2), "b": " T"}) == scorer({"x": 2, "b": "t"}) == [5]
    assert scorer({"x": float("nan"), "b": "t"}) is None
    with pytest.raises(OddsmithError, match='no column "b"'):
        scorer({"x": 2})
    with pytest.raises(OddsmithError, match="inf"):
        scorer({"x": float("inf"), "b": "t"})
