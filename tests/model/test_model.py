import pickle

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith import OddsmithError, OddsmithWarning
from tests.samples import FAMILIES, patients

TABLE = patients()


def fitted(kind):
    formula, options = FAMILIES[kind]
    return oddsmith.fit(TABLE, formula, **options)


@pytest.mark.parametrize("kind", [kind for kind in FAMILIES if kind != "conditional"])
def test_one_row_equals_its_row_of_the_table(kind):
    model = fitted(kind)
    chances = model.predict_proba(TABLE)
    np.testing.assert_allclose(chances.sum_horizontal(), 1)
    for index in range(5):
        assert model.predict_one(TABLE.row(index, named=True)) == pytest.approx(chances.row(index, named=True), 1e-10)


@pytest.mark.parametrize("kind", [kind for kind in FAMILIES if kind != "conditional"])
def test_probabilities_give_back_the_log_likelihood(kind):
    model = fitted(kind)
    truth = TABLE[model.estimate.target.column.name].cast(pl.String)
    chances = [row[label] for row, label in zip(model.predict_proba(TABLE).to_dicts(), truth, strict=True)]
    assert np.log(chances).sum() == pytest.approx(model.estimate.log_likelihood)


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_pickled_model_is_the_same_model(kind):
    model = fitted(kind)
    if kind != "conditional":
        model.predict_one(TABLE.row(0, named=True))
    copy = pickle.loads(pickle.dumps(model))
    assert copy.to_dict() == model.to_dict()
    assert copy.predict_proba(TABLE).equals(model.predict_proba(TABLE))


def test_conditional_probabilities_share_out_each_stratum():
    model = fitted("conditional")
    odds = TABLE.with_columns(odds=model.log_odds(TABLE.drop("clinic")).exp())
    expected = odds.select(pl.col("odds") / pl.col("odds").sum().over("clinic")).to_series()
    np.testing.assert_allclose(model.predict_proba(TABLE)["yes"], expected)
    with pytest.raises(OddsmithError, match="stratum"):
        model.predict_one(TABLE.row(0, named=True))


@pytest.mark.parametrize("labels", [(False, True), (0, 1), (0.5, 2.0), ("no", "yes")])
def test_labels_come_back_as_they_were_written(labels):
    table = TABLE.select("age", y=pl.Series([labels[cell == "yes"] for cell in TABLE["died"]]))
    model = oddsmith.fit(table)
    predicted = model.predict({"age": [0.0, 200.0]})
    assert (predicted.to_list(), predicted.dtype) == (list(labels), table["y"].dtype)
    assert model.predict({"age": [200.0]}, threshold=1)[0] == labels[0]


def test_rows_that_cannot_be_scored_are_null_with_one_warning():
    model = oddsmith.fit(TABLE, "died ~ age + ward")
    new = {"ward": ["east", "south", "east"], "age": [50.0, 50.0, None]}
    with pytest.warns(OddsmithWarning, match="1 with a missing value.*1 with an unseen level") as caught:
        chances = model.predict_proba(new)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert chances["yes"].is_null().to_list() == [False, True, True]
    with pytest.warns(OddsmithWarning):
        assert model.predict(new).null_count() == 2
    with pytest.warns(OddsmithWarning):
        assert model.predict_one({"ward": "south", "age": 50}) == {"no": None, "yes": None}


def test_the_marks_of_a_missing_cell_hold_for_new_files(tmp_path):
    TABLE.write_csv(tmp_path / "old.csv")
    (tmp_path / "new.csv").write_text("age,ward\n-999,east\n50,east\n")
    oddsmith.fit(tmp_path / "old.csv", "died ~ age", na=["-999"]).save(tmp_path / "model.json")
    with pytest.warns(OddsmithWarning, match="missing"):
        log_odds = oddsmith.load(tmp_path / "model.json").log_odds(tmp_path / "new.csv")
    assert log_odds.is_null().to_list() == [True, False]


def test_the_default_profile_waits_until_it_is_wanted():
    model = fitted("firth")
    wald = model.coefficients(ci="wald")
    assert model.estimate.profile is None
    assert model.coefficients().equals(model.coefficients(ci="profile"))
    assert not model.coefficients().equals(wald)
    assert model.coefficients(ci="wald").equals(wald)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.coefficients(ci="exact"), "ci must be"),
        (lambda model: model.coefficients(level=95), "level must"),
        (lambda model: model.predict(TABLE, threshold=50), "threshold must"),
        (lambda model: model.predict(TABLE, shet=1), "Did you mean 'sheet'"),
        (lambda model: model.predict(TABLE.drop("age")), 'no column "age"'),
        (lambda model: model.trace(), "trace=True"),
    ],
)
def test_mistakes_in_using_a_model(call, words):
    with pytest.raises(OddsmithError, match=words):
        call(fitted("binary"))
