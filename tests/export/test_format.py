"""The saved format against its page, its schema and the files of earlier releases."""

import json

import jsonschema
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import oddsmith
from oddsmith.export import saved
from tests.export import plain_reader
from tests.export.random_models import EVERY_VARIABLE, cases, fitted_case, make_case
from tests.export.remake import KEPT, SCHEMA, schema

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
MODELS = sorted(KEPT.glob("*.json"))


@pytest.fixture(scope="module")
def text_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("format") / "model.json"

    def text_of(estimate):
        saved.save(estimate, path)
        return path.read_text("utf-8")

    return text_of


@given(case=cases)
def test_the_pages_rules_score_random_models(text_of, case):
    assert_allclose(plain_reader.score(text_of(case.estimate), case.rows.to_dicts()), case.expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("options", [{}, {"missing": "indicate"}, {"l2": 1.0}])
def test_the_pages_rules_read_every_type_of_column(text_of, options):
    case = fitted_case(**options)
    rows = case.rows.with_columns(pl.col("day", "moment").dt.epoch("ms") / 86_400_000).to_dicts()
    assert_allclose(plain_reader.score(text_of(case.estimate), rows), case.expected, atol=1e-9, rtol=0)
    VALIDATOR.validate(json.loads(text_of(case.estimate)))


def test_the_schema_is_the_codes():
    assert VALIDATOR.schema == schema(), "Run: python tests/export/remake.py"
    VALIDATOR.check_schema(VALIDATOR.schema)


def test_the_schema_takes_every_expression_and_refuses_an_unknown_one(text_of):
    text = text_of(make_case(EVERY_VARIABLE, indicate=True, offset=True).estimate)
    VALIDATOR.validate(json.loads(text))
    assert not VALIDATOR.is_valid(json.loads(text.replace('"sqrt"', '"cbrt"')))


def test_every_family_is_kept():
    assert {oddsmith.load(path).estimate.family for path in MODELS} == {
        "binary",
        "multinomial",
        "ordinal",
        "conditional",
    }


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_kept_model_still_opens_and_scores_the_same(path):
    model, rows = oddsmith.load(path), pl.read_csv(path.with_suffix(".csv"))
    expected = rows.select(model.estimate.target.classes)
    assert_allclose(model.predict_proba(rows), expected, rtol=1e-12)
    assert_allclose(plain_reader.score(path.read_text(), rows.to_dicts()), expected, rtol=1e-9)
    assert "age" in str(model)
    VALIDATOR.validate(json.loads(path.read_text()))
