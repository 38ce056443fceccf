"""Scoring in batches and on threads, explaining, and exporting."""

import io
import sqlite3
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import oddsmith
from oddsmith.inference import prediction
from tests.cli.test_commands import run as run
from tests.samples import FAMILIES, patients

TABLE = patients(2000)
GAPPY = TABLE.with_columns(
    TABLE["age"].clone().scatter([5, 1500], None), TABLE["ward"].clone().scatter([1999], "south")
)


@pytest.fixture
def model(run):
    model = oddsmith.fit(TABLE, "died ~ age + ward")
    model.save("model.json")
    return model


@pytest.mark.parametrize("kind", ["binary", "empty", "multinomial", "conditional"])
@pytest.mark.parametrize("file", ["new.csv", "new.parquet"])
def test_small_batches_give_what_one_batch_gives(run, monkeypatch, kind, file):
    formula, options = FAMILIES[kind]
    oddsmith.fit(TABLE, formula, **options).save("model.json")
    (GAPPY.write_csv if file.endswith("csv") else GAPPY.write_parquet)(file)
    whole = run("predict", "model.json", file, "--explain")
    monkeypatch.setattr(prediction, "BATCH_BYTES", 50_000)
    assert run("predict", "model.json", file, "--explain") == whole
    assert pl.read_csv(io.StringIO(whole[1]))["patient"].equals(TABLE["patient"])
    assert "rror rate" in whole[2]


def test_rows_are_written_before_the_file_ends_but_a_file_is_all_or_nothing(run, model, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_BYTES", 50_000)
    TABLE.with_columns(TABLE["age"].cast(pl.String).scatter([1990], "old")).write_csv("new.csv")
    code, out, err = run("predict", "model.json", "new.csv")
    assert (code, "secret1000," in out, "row 1991" in err) == (2, True, True)
    assert run("predict", "model.json", "new.csv", "-o", "out.csv")[0] == 2
    assert not Path("out.csv").exists()


def test_training_rows_are_recognised_across_batches(run, model, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_BYTES", 50_000)
    TABLE.write_csv("train.csv")
    assert run("predict", "model.json", "train.csv", "-o", "out.parquet")[1].startswith("Training error rate")


def test_a_lazy_frame_gives_one_warning_for_all_its_batches(model, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_BYTES", 5000)
    with pytest.warns(oddsmith.OddsmithWarning) as caught:
        assert_frame_equal(model.predict_proba(GAPPY.lazy()), model.predict_proba(GAPPY))
    assert [str(each.message)[:34] for each in caught] == ["No prediction for 3 of 2,000 rows:"] * 2


def test_a_lazy_frame_is_not_held_whole(model, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_BYTES", 100_000)
    many = pl.concat([TABLE] * 100).lazy()
    model.predict_proba(TABLE.lazy())
    tracemalloc.start()
    try:
        size = model.predict_proba(many).estimated_size()
        assert tracemalloc.get_traced_memory()[1] < 1.3 * size
    finally:
        tracemalloc.stop()


def test_threads_share_a_newly_loaded_model(model):
    served, interval = oddsmith.load("model.json"), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(served.predict_one, TABLE.to_dicts()))
    finally:
        sys.setswitchinterval(interval)
    assert_allclose(pl.DataFrame(answers), model.predict_proba(TABLE), rtol=1e-12)


def test_explained_rows_add_up_to_their_probability(run, model):
    rows = pl.read_csv(io.StringIO(run("predict", "model.json", "data.csv", "--reasons", 1)[1]))
    total = rows["baseline"] + rows["contribution_age"] + rows["contribution_ward"]
    assert_allclose(1 / (1 + np.exp(-total)), rows["probability_yes"])
    assert rows.columns[-1] == "reason_1"


def test_exported_sql_runs_and_keeps_columns(run, model):
    query = run("export", "model.json", "--to", "sql", "--dialect", "sqlite", "--table", "t", "--keep", "id,ward")[1]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t AS SELECT 7 AS id, 50 AS age, 'west' AS ward")
        (row,) = database.execute(query)
    assert row == pytest.approx((7, "west", *model.predict_one({"age": 50, "ward": "west"}).values()))


def test_the_ending_names_the_format(run, model):
    assert run("export", "model.json", "-o", "m.onnx") == run("export", "model.json", "-o", "m.sql") == (0, "", "")
    assert onnx.load("m.onnx") == model.to_onnx()
    assert Path("m.sql").read_text().strip() == model.to_sql()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-o model", "--to sql or"),
        ("--to pmml", "no format 'pmml'"),
        ("--to onnx", "-o model.onnx"),
        ("--to onnx -o m.onnx --keep id", "settings of --to sql"),
        ("--to sql --dialect nothing", "no SQL dialect"),
        ("--to sql -o model.json", "also an input"),
    ],
)
def test_a_mistaken_export_exits_2(run, model, arguments, words):
    code, out, err = run("export", "model.json", *arguments.split())
    assert (code, out) == (2, "")
    assert words in err
