import copy
import json
import subprocess
import sys
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddsmith
from oddsmith import OddsmithError
from tests.samples import FAMILIES, patients

TABLE = patients()


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_loaded_model_prints_and_predicts_exactly_the_same(kind, tmp_path):
    formula, options = FAMILIES[kind]
    model = oddsmith.fit(TABLE, formula, **options)
    model.save(tmp_path / "model.json")
    loaded = oddsmith.load(tmp_path / "model.json")
    assert (str(loaded), loaded._repr_html_(), loaded.to_dict()) == (str(model), model._repr_html_(), model.to_dict())
    assert loaded.predict_proba(TABLE).equals(model.predict_proba(TABLE))
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


def test_no_identifier_is_saved(tmp_path):
    oddsmith.fit(TABLE, "died", family="conditional", strata="clinic").save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert "secret" not in text
    assert "private" not in text


def test_saving_never_replaces_the_data(tmp_path):
    TABLE.write_csv(tmp_path / "data.csv")
    with pytest.raises(OddsmithError, match="also an input"):
        oddsmith.fit(tmp_path / "data.csv", "died ~ age").save(tmp_path / "data.csv")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    oddsmith.fit(TABLE, "died ~ spline(age, df=2) + ward * smoker", method="firth").save(path)
    return path


def test_a_new_profile_says_that_it_needs_the_rows(saved):
    with pytest.raises(OddsmithError, match="needs the training rows"):
        oddsmith.load(saved).coefficients(level=0.9)


def test_loading_and_predicting_one_row_stay_light(saved):
    script = f"""
import sys, oddsmith
oddsmith.load({str(saved)!r}).predict_one(dict(age=50, ward="east", smoker=True))
print([name for name in ("numba", "sklearn", "matplotlib", "scipy", "polars") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1, 2]", "not a saved oddsmith model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer"),
        (lambda text: text.replace('"slopes": [', '"slopes": [[1.0],'), "slopes have the shape"),
        (lambda text: text.replace('"positive": "yes"', '"positive": "maybe"'), "event"),
    ],
)
def test_a_bad_file_is_refused(saved, tmp_path, damage, words):
    (tmp_path / "bad.json").write_text(damage(saved.read_text()))
    with pytest.raises(OddsmithError, match=words):
        oddsmith.load(tmp_path / "bad.json")


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@settings(max_examples=300)
@given(data=st.data(), replacement=st.sampled_from([None, -1, 0, 99, 1.5, "ward", [], [0], {}, True]))
def test_any_one_change_gives_a_working_model_or_a_clear_error(saved, data, replacement):
    document = json.loads(saved.read_text())
    *parents, last = data.draw(st.sampled_from(list(places(document))))
    holder = document
    for key in parents:
        holder = holder[key]
    holder[last] = copy.copy(replacement)
    changed = saved.with_name("changed.json")
    changed.write_text(json.dumps(document))
    try:
        with warnings.catch_warnings(action="ignore"):
            model = oddsmith.load(changed)
            assert str(model)
            assert model.predict_proba(TABLE[:3]).height == 3
    except OddsmithError as error:
        assert len(str(error)) > 20
