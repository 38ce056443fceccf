import json
import pickle
from pathlib import Path

import formulaic
import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import OddsmithError
from oddsmith.formulas import Blueprint, build, design, draw_up, learn, parse, quantiles_of, tally_rows
from oddsmith.formulas.splines import counted_quantiles
from oddsmith.tables import Factor
from tests.formulas.frames import Learned, mixed

R = json.loads(Path(__file__).with_name("reference.json").read_text())


def by_parts(names, columns):
    """Columns under names that do not depend on how a package brackets levels or orders an interaction."""
    plain = (name.replace("[T.", "").replace("[", "").replace("]", "") for name in names)
    return {frozenset(name.split(":")): list(column) for name, column in zip(plain, columns, strict=True)}


@pytest.mark.parametrize("right", R["designs"])
def test_factors_are_coded_as_in_r(right):
    learned, expected = Learned(right, R["data"]), dict(R["designs"][right])
    assert learned.blueprint.intercept == bool(expected.pop("(Intercept)", None))
    assert by_parts(learned.blueprint.names, learned.dense().T) == by_parts(expected, expected.values())


@pytest.mark.parametrize("right", ["a * b * x", "b + x:b + c - 1", "c + c:b", "x:z:c + x:z"])
def test_factors_are_coded_as_in_formulaic(right):
    learned, expected = Learned(right, mixed()), formulaic.model_matrix(right, pd.DataFrame(mixed()))
    expected = expected.drop(columns="Intercept", errors="ignore")
    assert by_parts(learned.blueprint.names, learned.dense().T) == by_parts(expected, expected.to_numpy().T)


def test_names_terms_and_containment():
    blueprint = Learned("I(z**2) + x * C(b, reference='s') + spline(z, df=2):a", mixed()).blueprint
    assert blueprint.names[:6] == ("I(z**2)", "x", "b[r]", "b[t]", "x:b[r]", "x:b[t]")
    assert blueprint.names[6:8] == ("spline(z, df=2)[1]:a[p]", "spline(z, df=2)[2]:a[p]")
    assert blueprint.term_of == (0, 1, 2, 2, 3, 3, 4, 4, 4, 4)
    assert blueprint.contained_in == ((), (3,), (3,), (), ())
    assert np.flatnonzero(blueprint.is_indicator).tolist() == [2, 3]


def test_a_penalty_gives_every_level_a_column_except_in_free_terms():
    names = Learned("a + b", mixed(), penalized=True, unpenalized=["b"]).blueprint.names
    assert names == ("a[p]", "a[q]", "b[s]", "b[t]")


def test_a_family_can_stand_in_for_the_intercept():
    assert Learned("b - 1", mixed(), intercept=True).blueprint.names == ("b[s]", "b[t]")


def test_a_lone_level_is_a_constant_column():
    assert Learned("a", {"a": ["p", "p"]}).dense().tolist() == [[1], [1]]


def test_a_reference_absent_from_the_rows_used_gives_way_with_a_note():
    blueprint = Learned("C(b, 't')", {"b": ["r", "s", "t"]}, weights=np.array([1.0, 1, 0])).blueprint
    assert blueprint.names == ("b[s]",)
    assert '"r" is the reference' in blueprint.notes[0].message


def test_rows_of_zero_weight_change_nothing():
    data, right = {"x": [-5, 1, 2, 4, 9], "b": ["a", "r", "s", "t", "t"]}, "log(x) + b + spline(x, df=2)"
    weighted = Learned(right, data, weights=np.array([0.0, 1, 1, 1, 1]))
    assert weighted.blueprint == learn(weighted.formula, weighted.columns, weighted.frame[1:])
    assert weighted.blueprint.factors["b"].levels == ("r", "s", "t")
    assert np.isfinite(weighted.dense()).all()


@pytest.mark.parametrize("case", R["splines"], ids=lambda case: case["df"])
def test_splines_have_the_knots_and_the_span_of_ns(case):
    learned = Learned(f"spline(x, df={case['df']})", {"x": R["x"]}, weights=np.array(R["counts"], float))
    assert_allclose(learned.blueprint.terms[0].parts[0].expressions[0].knots, case["knots"], rtol=1e-13)
    basis = learned.dense(learned.encode({"x": R["new"]}))
    assert basis.shape == np.shape(case["basis"])
    assert_allclose(basis @ np.linalg.lstsq(basis, case["basis"])[0], case["basis"], atol=1e-10)
    assert_allclose(basis[:, 0], np.array(R["new"]) - case["knots"][0])


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e3, 1.7e9)])
def test_splines_are_well_conditioned_in_any_units(scale, shift):
    basis = Learned("spline(x, df=12)", {"x": np.array(mixed(500)["z"]) ** 2 * scale + shift}).dense()
    assert np.linalg.cond((basis - basis.mean(axis=0)) / basis.std(axis=0)) < 30


@pytest.mark.parametrize(("x", "width"), [([0] * 6 + [1, 2, 3, 4], 2), ([0] * 9 + [1], 1), ([2] * 5, 1)])
def test_tied_knots_are_merged_with_a_note(x, width):
    blueprint = Learned("spline(x)", {"x": x}).blueprint
    assert blueprint.width == width
    assert f"df={width}, not 4" in blueprint.notes[0].message


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 5)), min_size=1), st.floats(0, 1))
def test_counted_quantiles_are_those_of_the_expanded_rows(pairs, probability):
    values, counts = np.array(pairs).T
    quantile = counted_quantiles(values.astype(float), counts.astype(float), [probability])
    assert_allclose(quantile, np.quantile(np.repeat(values, counts), probability), atol=1e-12)


def test_survey_weights_move_no_knot():
    weighted = Learned("spline(z)", mixed(), weights=np.arange(1.0, 61), survey=True)
    assert weighted.blueprint.terms == Learned("spline(z)", mixed()).blueprint.terms


def test_indicate_fills_the_median_and_adds_a_level():
    data = {"x": [1, None, 3, 10], "b": ["missing", "s", None, "s"], "z": [1, 2, 3, 4]}
    learned = Learned("x + I(x**2) + b + z", data, indicate=True)
    assert learned.blueprint.names == ("x", "x[missing]", "I(x**2)", "b[s]", "b[(missing)]", "z")
    assert learned.dense()[1:3].tolist() == [[3, 1, 9, 1, 0, 2], [3, 0, 9, 0, 1, 3]]
    assert learned.dense(learned.encode({"x": [1], "b": ["s"], "z": [None]}))[0, -1] == 2.5


def test_batches_merge_to_the_blueprint_of_all_rows():
    data = {"x": [4, None, 1, 8, 2, 6, 5, 3], "b": ["r", "r", "s", "s", "s", None, "t", "t"]}
    weights = np.array([1.0, 2, 0, 3, 1, 1, 2, 1])
    whole = Learned("spline(x, df=3) * b", data, weights=weights, indicate=True)
    first, *rest = (
        tally_rows(whole.formula, whole.columns, whole.frame[start:stop], weights[start:stop])
        for start, stop in [(0, 2), (2, 2), (2, 8)]
    )
    quantiles = quantiles_of(whole.frame.select("x"), weights)
    assert draw_up(whole.formula, whole.columns, sum(rest, first), quantiles, indicate=True) == whole.blueprint
    x = whole.blueprint.numbers["x"]
    assert (x.typical, x.low, x.high, x.fill) == (49 / 9, 2, 8, 5)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("log(x)", r'Term "log\(x\)", row 12: .* "x" is 0\.'),
        ("exp(log(x))", 'row 12: .* "x" is 0'),
        ("exp(z)", 'row 17: .* "z" is 1e.200'),
        ("x:z", 'Term "x:z", row 17: .* "x" is 1e.200 and "z" is 1e.200'),
        ("log(b)", "holds categories"),
        ("C(b, reference='q')", 'no level "q".* "r", "s"'),
        ("spline(z)", "Rescale"),
        ("empty", "no value"),
    ],
)
def test_what_cannot_be_learned_is_named(right, message):
    data = {"x": [1, 0, 1e200], "z": [1, 2, 1e200], "b": ["r", "s", "s"], "empty": [None] * 3}
    with pytest.raises(OddsmithError, match=message):
        Learned(right, data, rows=np.array([5, 12, 17]))


@given(st.sets(st.integers(0, 20)), st.sets(st.integers(0, 3)))
def test_dropping_columns_twice(first, second):
    learned = Learned("b * c + spline(x, df=3):c + z + a", mixed())
    kept = np.delete(np.delete(np.arange(learned.blueprint.width), list(first)), list(second))
    smaller = learned.blueprint.drop(first).drop(second)
    assert smaller.names == tuple(learned.blueprint.names[column] for column in kept)
    assert_array_equal(build(smaller, learned.frame).matrix.to_dense(), learned.dense()[:, kept])


def test_threads_fill_the_same_matrix(monkeypatch):
    learned = Learned("spline(x) * a + log(z) + b", mixed())
    expected = learned.dense()
    monkeypatch.setattr(design, "_CELLS_WORTH_THREADS", 0)
    assert_array_equal(learned.dense(), expected)


def test_wide_factors_stay_codes_and_huge_designs_are_counted_without_being_built():
    count = 100_000
    columns = {name: Factor(name, tuple(map(str, range(count)))) for name in "ab"}
    frame = pl.DataFrame({name: np.arange(count, dtype=np.int32) for name in "ab"})
    assert learn(parse("y ~ a:b", "aby"), columns, frame).width == count**2
    assert build(learn(parse("y ~ a", "aby"), columns, frame), frame).matrix.shape == (count, count - 1)


def test_a_blueprint_survives_json_and_pickling():
    blueprint = Learned("spline(log(z)) * b + I(-x / 2)", mixed(), indicate=True).blueprint.drop([1])
    assert blueprint.names
    assert msgspec.json.decode(msgspec.json.encode(blueprint), type=Blueprint) == blueprint
    assert pickle.loads(pickle.dumps(blueprint)).names == blueprint.names
