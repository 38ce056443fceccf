import io
import json
import os
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import oddsmith
from oddsmith.cli import main
from oddsmith.cli.terminal_progress import TerminalProgress
from oddsmith.datasets import WATERMELON
from oddsmith.progress import reporting, task
from tests.samples import patients

PROGRAM = [sys.executable, "-c", "from oddsmith.cli import main; main()"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    patients().write_csv("data.csv")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "formula", "options"),
    [
        ("", "died ~ age + ward", {}),
        ("--positive no --method firth", "died ~ age", {"positive": "no", "method": "firth"}),
        ("--family ordinal --order 4,3,2,1", "grade ~ age", {"family": "ordinal", "order": [4, 3, 2, 1]}),
        (
            "--solver gradient --step 1e-3 --start 1,0 --stop-change 0.01",
            "died ~ smoker",
            {"solver": oddsmith.GradientAscent(step=1e-3, start=[1, 0], stop_change=0.01)},
        ),
        ("--na=west --missing indicate", "died ~ ward", {"na": ["west"], "missing": "indicate"}),
        (
            "--l1 2 --no-standardize --penalty-factor ward=0",
            "died ~ age + ward",
            {"l1": 2, "standardize": False, "penalty_factors": {"ward": 0}},
        ),
    ],
)
def test_json_is_to_dict_and_nothing_else(run, arguments, formula, options):
    status, out, err = run("fit", "data.csv", formula, "--json", *arguments.split())
    assert (status, err) == (0, "")
    assert json.loads(out) == oddsmith.fit("data.csv", formula, **options).to_dict()


def test_predict_keeps_the_columns_and_judges_each_row(run):
    assert run("fit", WATERMELON, "--save", "model.json")[1] == f"{oddsmith.fit(WATERMELON)}\n"
    status, out, err = run("predict", "model.json", WATERMELON)
    scored, given = (
        pl.read_csv(io.StringIO(out), infer_schema=False),
        pl.read_csv(WATERMELON, separator="\t", infer_schema=False),
    )
    assert status == 0
    assert scored.columns == [*given.columns, "probability_否", "probability_是", "predicted", "verdict"]
    assert scored.select(given.columns).equals(given)
    assert (scored["verdict"] == "right").equals(scored["predicted"] == scored["好瓜"])
    assert "Training error rate: 11.76%" in err


def test_the_trace_climbs_to_the_log_likelihood(run):
    out = run("fit", "data.csv", "died ~ age", "--solver", "gradient", "--trace", "steps.csv", "--json")[1]
    climb = pl.read_csv("steps.csv")["log_likelihood"]
    assert climb[0] < climb[-1] == pytest.approx(json.loads(out)["log_likelihood"])


def test_new_rows_are_not_called_training_rows(run):
    run("fit", "data.csv", "died ~ age", "--save", "model.json")
    patients(seed=1).with_columns(predicted=1).write_csv("new.csv")
    assert run("predict", "model.json", "new.csv", "-o", "out.parquet")[1].startswith("Error rate")
    assert "predicted_new" in pl.read_parquet("out.parquet").columns
    patients(seed=1).drop("died").write_csv("new.csv")
    assert run("predict", "model.json", "new.csv", "-o", "out.csv") == (0, "", "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "absent.csv"], "absent.csv"),
        (["fit", "empty.csv"], "empty"),
        (["fit", "data.csv", "died ~ agee"], 'Did you mean "age"'),
        (["fit", "data.csv", "died ~ age +"], "formula"),
        (["fit", "data.csv", "died ~ print('hello')"], "print"),
        (["fit", "data.csv", "age ~ ward"], "measurements"),
        (["fit", "data.csv", "died ~ patient + age"], "l2"),
        (["fit", "data.csv", "--epochs", "3"], "--solver sgd"),
        (["fit", "data.csv", "--l2", "lots"], "l2 must be"),
        (["fit", "data.csv", "--penalty-factor", "age"], "TERM=NUMBER"),
        (["fit", "data.csv", "died ~ age", "--save", "data.csv"], "also an input"),
        (["fit", "data.csv", "died ~ age", "--save", "nowhere/model.json"], "Cannot write"),
        (["predict", "data.csv", "data.csv"], "not a saved oddsmith model"),
        (["predict", "absent.json", "data.csv"], "Cannot open the model"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, tmp_path, arguments, words):
    (tmp_path / "empty.csv").touch()
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert err.startswith("Error: ")
    assert err.count("Error: ") == 1
    assert words in err


def test_a_small_fit_imports_nothing_heavy(run):
    script = """
import atexit, sys
heavy = "scipy", "numba", "sklearn", "matplotlib", "jinja2", "sqlglot", "pandas", "pyarrow", "rich"
atexit.register(lambda: print([name for name in heavy if name in sys.modules]))
from oddsmith.cli import main
main()
"""
    arguments = ["fit", "data.csv", "died ~ age + ward + smoker", "--save", "model.json"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (result.stdout.splitlines()[-1], result.stderr) == ("[]", "")


def test_a_closed_pipe_is_quiet(run):
    run("fit", "data.csv", "died ~ age", "--save", "model.json")
    for arguments in (["fit", "data.csv", "died ~ age"], ["predict", "model.json", "data.csv"]):
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([*PROGRAM, *arguments], stdout=writer, stderr=subprocess.PIPE, text=True)
        os.close(writer)
        assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_being_stopped_while_writing_leaves_no_file(run, tmp_path, monkeypatch, stop):
    def interrupted(path, contents):
        path.write_text("half")
        signal.raise_signal(stop)
        time.sleep(5)

    monkeypatch.setattr("pathlib.Path.write_bytes", interrupted)
    assert run("fit", "data.csv", "died ~ age", "--save", "model.json") == (128 + stop, "", "")
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize("module", ["typer", "oddsmith.cli.fit", "numpy", "polars"])
@pytest.mark.parametrize("reaction", ["raise", "raise ImportError('half loaded') from None"])
def test_ctrl_c_during_an_import_is_quiet(run, module, reaction):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "{module}":
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            {reaction}
sys.addaudithook(interrupt)
from oddsmith.cli import main
main()
"""
    result = subprocess.run([sys.executable, "-c", script, "fit", "data.csv", "died"], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_only_long_tasks_are_shown(capfd, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with reporting(TerminalProgress(delay=60)), task("Quick"):
        pass
    assert capfd.readouterr() == ("", "")
    shown = ""
    with reporting(TerminalProgress(delay=0)), task("Slow", 4) as advance:
        advance(2)
        for _ in range(1000):
            shown += capfd.readouterr().err
            if "50%" in shown:
                break
            time.sleep(0.01)
    assert "Slow" in shown
    assert "50%" in shown


def test_a_report_that_cannot_be_written_is_refused_before_the_fit(run, tmp_path):
    status, _, error = run("fit", "data.csv", "died ~ age", "--save", "model.json", "--report", "study.pdf")
    assert (status, ".docx" in error) == (2, True)
    assert not (tmp_path / "model.json").exists()


def test_the_error_rate_counts_each_row_by_its_weight(run):
    pl.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [9, 1, 2, 8]}).write_csv("counts.csv")
    run("fit", "counts.csv", "y ~ x", "--weights", "n", "--save", "model.json")
    assert run("predict", "model.json", "counts.csv")[2].startswith('Training error rate: 15.00%, weighted by "n"')


def test_export_prints_sql_unless_told_otherwise(run):
    run("fit", "data.csv", "died ~ age", "--save", "model.json")
    assert run("export", "model.json") == (0, oddsmith.load("model.json").to_sql("duckdb", "data") + "\n", "")
