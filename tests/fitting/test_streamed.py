import errno
import gc
import io
import os
import pickle
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith import OddsmithError
from oddsmith.tables import sizing
from oddsmith.tables.parsing import Parser
from tests.large import CASES, PLAIN, assert_same_fit, patients, watching_passes, with_rare_level

FRAME = patients()
TINY = "100KB"


def streamed(data, formula=PLAIN, **options):
    with watching_passes() as passes:
        model = oddsmith.fit(data, formula, memory=TINY, **options)
    assert passes
    return model


@pytest.fixture
def csv(tmp_path):
    FRAME.write_csv(path := tmp_path / "rows.csv")
    return path


@pytest.fixture
def spools(monkeypatch):
    """Every temporary file that is made."""
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **named: made.append(make(**named)) or made[-1])
    return made


@pytest.mark.parametrize("case", CASES)
def test_a_streamed_fit_equals_the_fit_in_memory(case):
    formula, options = CASES[case]
    assert_same_fit(streamed(FRAME.lazy(), formula, **options), oddsmith.fit(FRAME, formula, **options))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_awkward_files(tmp_path, ending):
    """Sorted by the outcome, one empty, one all missing, and a level and a decimal only in the last."""
    rows = with_rare_level(FRAME.sort("died", descending=True)).select("age", "count", "site", "died")
    parts = [
        rows[:0],
        rows[:2000],
        rows[:50].with_columns(age=None),
        rows[2000:8990],
        rows[8990:].with_columns(pl.col("count") + 0.5),
    ]
    for number, part in enumerate(parts):
        getattr(part, f"write_{ending}")(tmp_path / f"part-{number}.{ending}")
    pattern = tmp_path / f"*.{ending}"
    model, expected = streamed(pattern, "died"), oddsmith.fit(pattern, "died")
    assert expected.estimate.method == "firth"
    assert_same_fit(model, expected)


def test_profiles_and_pickles_after_the_fit():
    rows = with_rare_level(FRAME[:4000])
    model, expected = streamed(rows, "died ~ site"), oddsmith.fit(rows, "died ~ site")
    copy = pickle.loads(pickle.dumps(model))
    for bound in ("conf_low", "conf_high"):
        np.testing.assert_allclose(copy.coefficients()[bound], expected.coefficients()[bound], rtol=1e-6)


def test_labels_that_look_like_numbers_until_the_end(tmp_path):
    codes = ["1.50"] * 1500 + ["2"] * 1500 + ["N/A"] * 500 + ["x", "y"] * 2750
    FRAME.select("age", "died", code=pl.Series(codes)).write_csv(path := tmp_path / "rows.csv")
    model = streamed(path, "died")
    assert model.estimate.columns["code"].levels == ("1.50", "2", "N/A", "x", "y")
    assert_same_fit(model, oddsmith.fit(path, "died"))


def test_identifiers_footers_and_written_cluster_ids(tmp_path):
    rows = FRAME.select("age", "died", row=pl.int_range(pl.len()), ward=pl.Series(["1", "1.0", "2", "3", "4"] * 1800))
    (path := tmp_path / "rows.csv").write_text(rows.write_csv() + "\nSource: a registry\n")
    model = streamed(path, "died", cluster="ward")
    assert {"identifier", "layout"} <= {note.kind for note in model.estimate.notes}
    assert_same_fit(model, oddsmith.fit(path, "died", cluster="ward"))


def test_a_sample_is_drawn_again_where_most_rows_are_left_out():
    rows = patients(40_000).with_columns(count=(pl.int_range(pl.len()) % 200 == 0).cast(int))
    assert_same_fit(streamed(rows, weights="count"), oddsmith.fit(rows, PLAIN, weights="count"))


def test_a_bad_cell_is_named_by_its_row(tmp_path):
    FRAME.with_columns(FRAME["dose"].cast(str).scatter(8000, "lots")).write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(OddsmithError, match='"dose", row 8001: "lots"'):
        streamed(path)


def test_text_is_parsed_once_and_passes_are_few(tmp_path, monkeypatch):
    patients(100_000).write_csv(path := tmp_path / "rows.csv")
    parsed, parse = [], Parser.parse

    def counting(*arguments):
        columns, height = parse(*arguments)
        parsed.append(height)
        return columns, height

    monkeypatch.setattr(Parser, "parse", counting)
    with watching_passes() as passes:
        oddsmith.fit(path, PLAIN, memory="5MB")
    assert sum(parsed) == 100_000
    assert set(passes) == {100_000}
    assert len(passes) <= 6


def test_a_large_file_is_streamed_without_being_asked(csv, monkeypatch):
    monkeypatch.setattr(sizing, "_SMALL_FILES", 0)
    monkeypatch.setattr(sizing, "_SMALL_TABLE", 0)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1_200_000}))
    with watching_passes() as passes:
        oddsmith.fit(csv, "died ~ age")
        assert not passes, "two columns fit"
        oddsmith.fit(csv, PLAIN)
    assert passes


def test_a_small_fit_loads_nothing_for_streaming(csv):
    script = f"import sys, oddsmith; oddsmith.fit({str(csv)!r}, {PLAIN!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"psutil", "dask", "oddsmith.fitting.partitioned"} & set(loaded)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"l2": "cv"}, 'l2="cv"'),
        ({"l1": "cv"}, 'l1="cv"'),
        ({"family": "conditional", "strata": "clinic"}, "conditional"),
        ({"method": "generative"}, "generative"),
        ({"solver": "sgd"}, "sgd"),
        ({"solver": oddsmith.GradientAscent()}, "GradientAscent"),
    ],
)
def test_what_needs_memory_is_refused_before_the_first_pass(options, name):
    with watching_passes(pytest.fail), pytest.raises(OddsmithError, match=name):
        oddsmith.fit(FRAME, PLAIN, memory=TINY, **options)


def test_a_lasso_whose_gram_matrix_does_not_fit_is_refused():
    with pytest.raises(OddsmithError, match="Gram matrix"):
        streamed(FRAME, "died ~ age + clinic", l1=1)


def test_work_on_the_rows_themselves_says_that_they_were_streamed():
    with pytest.raises(OddsmithError, match=r"Validation needs the training rows in memory.*streamed"):
        streamed(FRAME)._need_rows("Validation")


def test_a_file_that_changes_between_passes(tmp_path, spools):
    FRAME.write_parquet(path := tmp_path / "rows.parquet")
    with (
        watching_passes(lambda number: number == 2 and FRAME[:100].write_parquet(path)),
        pytest.raises(OddsmithError, match="changed while"),
    ):
        oddsmith.fit(path, PLAIN, memory=TINY)
    assert all(spool.closed for spool in spools)


def test_a_full_disk(csv, monkeypatch):
    class Full(io.BytesIO):
        def flush(self):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(OddsmithError, match=r"No space left.*TMPDIR"):
        streamed(csv)


@pytest.mark.parametrize("stop", [1, 2, 3])
def test_temporary_files_go_on_ctrl_c(csv, spools, stop):
    def interrupt(number):
        if number == stop:
            raise KeyboardInterrupt

    with watching_passes(interrupt), pytest.raises(KeyboardInterrupt):
        oddsmith.fit(csv, PLAIN, memory=TINY)
    assert spools
    assert all(spool.closed for spool in spools)


def test_the_temporary_file_is_private_and_goes_with_the_model(csv, spools):
    model = streamed(csv)
    (kept,) = (spool for spool in spools if not spool.closed)
    status = os.fstat(kept.fileno())
    assert (status.st_mode & 0o077, status.st_nlink) == (0, 0)
    del model
    gc.collect()
    assert kept.closed
