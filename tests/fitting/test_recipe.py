import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import oddsmith
from oddsmith import OddsmithError
from oddsmith.fitting.options import Options
from oddsmith.fitting.recipe import fit_rows, fit_table
from tests.samples import FAMILIES, note, patients


def assert_same_fit(one, other):
    assert_frame_equal(one.coefficients("wald"), other.coefficients("wald"), rel_tol=1e-6, abs_tol=1e-7)
    figures = [
        [getattr(each.estimate, name) or 0 for name in ("log_likelihood", "aic", "bic")] for each in (one, other)
    ]
    np.testing.assert_allclose(*figures, rtol=1e-8)
    assert one.estimate.method == other.estimate.method


@given(st.integers(0, 10**6), st.sampled_from(["binary", "multinomial", "ordinal", "ridge"]))
def test_a_count_is_a_repeated_row(seed, kind):
    formula, options = FAMILIES[kind]
    counts = np.random.default_rng(seed).integers(0, 4, 240)
    table = patients(seed=seed)
    weighted = oddsmith.fit(table.with_columns(w=counts), formula, weights="w", **options)
    assert_same_fit(weighted, oddsmith.fit(table[np.repeat(np.arange(240), counts)], formula, **options))
    assert weighted.to_dict("wald")["n"] == np.count_nonzero(counts)


def test_trials_equal_their_expanded_rows():
    grouped = pl.DataFrame({"dose": [1.0, 2.0, 3.5, 5.0, 6.0], "ill": [0, 2, 4, 6, 0], "of": [5, 6, 7, 6, 0]})
    doses, ill = zip(*((dose, int(k < ill)) for dose, ill, of in grouped.rows() for k in range(of)), strict=True)
    model = oddsmith.fit(grouped, "ill", trials="of")
    assert_same_fit(model, oddsmith.fit({"dose": doses, "ill": ill}))
    assert model.to_dict()["n"] == 4


def test_rows_of_zero_weight_change_nothing():
    table = {"x": [1.0, 2.0, 3.0, 4.5], "y": ["no", "no", "yes", "yes"], "w": [1, 2, 1, 1]}
    extra = {"x": [9.0, None, None, 1.0], "y": ["no", "yes", "no", "maybe"], "w": [0] * 4}
    model = oddsmith.fit({name: table[name] + extra[name] for name in table}, "y", weights="w")
    assert_same_fit(model, oddsmith.fit(table, "y", weights="w"))
    assert model.estimate.method == "firth"


def test_sampling_weights_have_no_scale_and_no_aic():
    table = patients().with_columns(w=np.linspace(1, 3, 240))
    small, large = (
        oddsmith.fit(table.with_columns(pl.col("w") * scale), "died ~ age", sampling_weights="w") for scale in (1, 900)
    )
    assert_same_fit(small, large)
    assert small.to_dict()["aic"] is small.to_dict()["bic"] is None


def test_an_offset_is_a_known_slope_for_new_rows_too():
    table = patients().with_columns(known=0.03 * pl.col("age"))
    plain, shifted = oddsmith.fit(table, "died ~ age"), oddsmith.fit(table, "died ~ age", offset="known")
    assert plain.coefficients()["estimate"][1] - shifted.coefficients()["estimate"][1] == pytest.approx(0.03)
    np.testing.assert_allclose(shifted.log_odds(table), plain.log_odds(table), atol=1e-8)
    assert shifted.predict_one(table.row(0, named=True)) == pytest.approx(plain.predict_one(table.row(0, named=True)))


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ([1, -2, 1, 1], {"weights": "n"}, '"n", row 2: -2 is a negative weight'),
        ([0, 0, 0, 0], {"weights": "n"}, "Every row has a weight of zero"),
        ([1, 0, 1, 1], {"trials": "n"}, '"y", row 2: 1 successes are more'),
        ([1, 1, 2.5, 1], {"trials": "n"}, "row 3: 2.5 is not a number of trials"),
        ([1, 1, 1, 1], {"weights": "y"}, "both the target and weights"),
        ([1, 1, 1, 1], {"offset": "m"}, "offset: There is no column"),
    ],
)
def test_bad_counts_are_refused(cells, options, words):
    with pytest.raises(OddsmithError, match=words):
        oddsmith.fit({"x": [1.5, 2, 3, 4], "n": cells, "y": [0, 1, 0, 1]}, "y ~ x", **options)


def with_gaps(count):
    return patients().with_columns(age=pl.when(pl.int_range(pl.len()) >= count).then("age"))


def test_missing_rows_are_counted_up_to_a_quarter():
    model = oddsmith.fit(with_gaps(60), "died ~ age")
    assert_same_fit(model, oddsmith.fit(patients()[60:], "died ~ age"))
    assert "60 of 240" in note(model, "missing")
    with pytest.raises(OddsmithError, match=r'over a quarter: "age" in 61'):
        oddsmith.fit(with_gaps(61), "died ~ age")


def test_other_ways_with_missing_cells():
    assert oddsmith.fit(with_gaps(100), "died ~ age", missing="drop").to_dict()["n"] == 140
    assert oddsmith.fit(with_gaps(100), "died ~ age", missing="indicate").to_dict()["n"] == 240
    assert oddsmith.fit(with_gaps(100), "died ~ ward", missing="error").to_dict()["n"] == 240
    with pytest.raises(OddsmithError, match='"age", row 1'):
        oddsmith.fit(with_gaps(1), "died ~ age", missing="error")


def test_few_whole_values_are_pointed_out():
    assert "C(grade)" in note(oddsmith.fit(patients(), "died ~ age + grade"), "few_values")
    assert note(oddsmith.fit(patients(), "died ~ age + C(grade)"), "few_values") is None


def test_the_other_event_flips_the_signs_and_keeps_the_probabilities():
    table = patients()
    usual, flipped = (oddsmith.fit(table, "died ~ age + ward", positive=label) for label in ("yes", "no"))
    np.testing.assert_allclose(flipped.coefficients()["estimate"], -usual.coefficients()["estimate"], atol=1e-9)
    np.testing.assert_allclose(flipped.predict_proba(table), usual.predict_proba(table), atol=1e-9)
    assert flipped.predict(table).equals(usual.predict(table))


def test_matched_pairs_equal_a_fit_of_their_differences():
    rng = np.random.default_rng(3)
    cases, controls = rng.normal(0.5, size=60), rng.normal(size=60)
    table = pl.DataFrame({"x": [*cases, *controls, 1, 2], "pair": [*range(60), *range(60), 99, 99]})
    table = table.with_columns(y=np.repeat([1, 0], [60, 62])).sample(fraction=1, shuffle=True, seed=0)
    model = oddsmith.fit(table, "y", family="conditional", strata="pair")
    signs = np.resize([1, -1], 60)
    differences = oddsmith.fit({"x": (cases - controls) * signs, "y": signs}, "y ~ x - 1")
    assert model.coefficients().row(0)[1:] == pytest.approx(differences.coefficients().row(0)[1:], rel=1e-6)
    assert (model.estimate.rows.used, model.estimate.rows.uninformative) == (120, 2)
    assert "1 of 61" in note(model, "strata")


def test_a_penalty_factor_of_zero_frees_a_term():
    model = oddsmith.fit(patients(), "died ~ age + ward", l1=1e6, penalty_factors={"ward": 0})
    free = model.coefficients().filter(pl.col("term") != "age")
    np.testing.assert_allclose(
        free["estimate"], oddsmith.fit(patients(), "died ~ ward").coefficients()["estimate"], 1e-6
    )
    with pytest.raises(OddsmithError, match="Did you mean 'ward'"):
        oddsmith.fit(patients(), "died ~ age + ward", l1=1, penalty_factors={"wart": 0})


@pytest.mark.parametrize("kind", ["binary", "multinomial", "ridge"])
def test_a_resample_repeats_the_recipe_without_a_level_or_a_class(kind):
    formula, options = FAMILIES[kind]
    table = patients()
    _, training = fit_table(table, formula, Options.from_keywords(options))
    counts = (
        np.random.default_rng(0).integers(0, 3, 240) * ((table["ward"] != "east") & (table["grade"] != 1)).to_numpy()
    )
    again, _ = fit_rows(training.setup, training.rows.counted(counts.astype(float)), start=training.optimum)
    assert_same_fit(oddsmith.Model(again), oddsmith.fit(table.with_columns(w=counts), formula, weights="w", **options))
    assert "east" not in again.blueprint.factors["ward"].levels


def test_counts_and_trials_are_members_of_their_stratum():
    counts = np.random.default_rng(0).integers(0, 3, 240)
    table = patients().with_columns(w=counts, deaths=(pl.col("died") == "yes") * pl.Series(counts))
    options = {"family": "conditional", "strata": "clinic"}
    expanded = oddsmith.fit(table[np.repeat(np.arange(240), counts)], "died ~ age", **options)
    weighted = oddsmith.fit(table, "died ~ age", weights="w", **options)
    assert_same_fit(weighted, expanded)
    assert_same_fit(oddsmith.fit(table, "deaths ~ age", trials="w", **options), expanded)
    assert weighted.estimate.rows.read == 240
    with pytest.raises(OddsmithError, match="share a stratum"):
        oddsmith.fit(table, "died ~ smoker", sampling_weights="age", **options)
    with pytest.raises(OddsmithError, match="whole numbers"):
        oddsmith.fit(table, "died ~ smoker", weights="age", **options)


@pytest.mark.parametrize("formula", ["died ~ age + smoker", "died ~ age * C(grade)"])
def test_the_average_row_has_the_average_log_odds(formula):
    table = patients().with_columns(w=np.arange(240) % 3)
    model = oddsmith.fit(table, formula, weights="w")
    average = model.estimate.intercepts + model.estimate.means @ model.estimate.slopes
    assert average[0] == pytest.approx(np.average(model.log_odds(table), weights=table["w"]))


@pytest.mark.parametrize("name", ["*", "^a.*$"])
@pytest.mark.parametrize("column", ["x", "g", "y"])
def test_a_name_is_never_a_pattern(name, column):
    plain = {"x": [1.0, 2, float("nan"), 4, 5, 6, 2, 3], "g": list("abababba"), "y": [0, 1, 1, 0, 1, 1, 0, 1]}
    odd = {name if key == column else key: cells for key, cells in plain.items()}
    expected = oddsmith.fit(plain, l2=1).coefficients()["estimate"].to_list()
    assert oddsmith.fit(odd, l2=1).coefficients()["estimate"].to_list() == pytest.approx(expected)
