import json

import msgspec
import numpy as np
import onnx
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from onnx.reference import ReferenceEvaluator
from sklearn.linear_model import LogisticRegression

from oddsmith import OddsmithError
from oddsmith.export import saved
from oddsmith.export.onnx import array_to_onnx, to_onnx
from oddsmith.inference.one_prediction import RowPredictor
from tests.export.random_models import EVERY_VARIABLE, cases, fitted_case, make_case


def inputs_of(model, rows):
    def array(cells):
        if cells.dtype == pl.String:
            return cells.fill_null("").to_numpy()
        return (cells.dt.epoch("ms") / 86_400_000 if cells.dtype.is_temporal() else cells.cast(pl.Float64)).to_numpy()

    return {each.name: array(rows[each.name]) for each in model.graph.input}


def evaluate(model, inputs):
    onnx.checker.check_model(model, full_check=True)
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(["probabilities"], inputs)[0]


def check(case):
    model = to_onnx(case.estimate)
    assert_allclose(evaluate(model, inputs_of(model, case.rows)), case.expected, rtol=0, atol=1e-9)


@given(cases)
def test_random_models_agree_with_the_library(case):
    check(case)


@pytest.mark.filterwarnings("ignore::oddsmith.OddsmithWarning")
@given(cases)
def test_so_does_one_row_at_a_time_from_a_reloaded_model(tmp_path_factory, case):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    saved.save(case.estimate, path)
    predict = RowPredictor(saved.load(path))
    got = [list(predict(row).values()) for row in case.rows.to_dicts()]
    assert_allclose(np.array(got, dtype=float), case.expected, rtol=0, atol=1e-9)


def test_every_kind_of_variable():
    check(make_case(EVERY_VARIABLE, scale=0.05))


@pytest.mark.parametrize("options", [{}, {"l2": 1.0}, {"missing": "indicate"}], ids=str)
def test_typed_columns_and_missing_marks_of_a_fitted_model(options):
    check(fitted_case(**options))


def test_inputs_are_the_raw_columns_and_classes_are_recorded():
    model = to_onnx(make_case("log(z):b", offset=True).estimate)
    assert [each.name for each in model.graph.input] == ["z", "b", "shift"]
    assert json.loads({entry.key: entry.value for entry in model.metadata_props}["classes"]) == ["no", "it's"]


@pytest.mark.parametrize("classes", [2, 3])
def test_array_models(classes):
    x = np.random.default_rng(0).normal(size=(30, 4))
    peer = LogisticRegression().fit(x, np.arange(30) % classes)
    model = array_to_onnx(peer.coef_, peer.intercept_, list(map(str, peer.classes_)))
    assert_allclose(evaluate(model, {"X": x}), peer.predict_proba(x), atol=1e-12)


def test_what_onnx_cannot_express_is_refused():
    with pytest.raises(OddsmithError, match="no input"):
        to_onnx(make_case("1").estimate)
    with pytest.raises(OddsmithError, match="stratum"):
        to_onnx(msgspec.structs.replace(make_case("x").estimate, family="conditional"))
