import json

import polars as pl
import pytest

import oddsmith
from oddsmith.cli import main


@pytest.fixture
def run(draw, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    draw(120).write_csv("train.csv")
    draw(80, 1).write_csv("test.csv")

    def command(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return command


def test_json_holds_the_fit_its_validation_and_its_test(run):
    values = json.loads(run("fit train.csv y~a --test test.csv --bootstrap 5 --save m.json --json"))
    model = oddsmith.fit("train.csv", "y ~ a")
    assert values["n"] == 120
    assert values["validation"] == model.validate(bootstrap=5).to_dict()
    assert values["test"] == model.evaluate("test.csv").to_dict() == json.loads(run("evaluate m.json test.csv --json"))


def test_each_figure_says_which_rows_it_is_from(run):
    text = run("fit train.csv y~a --folds loo --test train.csv --false-negative-cost 3 --save m.json")
    assert "Performance on held-out rows (leave-one-out)" in text
    assert "Performance on training rows" in text
    assert "Performance on new rows" in run("evaluate m.json test.csv --thresholds cuts.csv")
    assert pl.read_csv("cuts.csv").height == 99


def test_a_report_reuses_the_validation(run, tmp_path):
    run("fit train.csv y~a --folds 7 --report study.html")
    assert "7-fold" in (tmp_path / "study.html").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [("--test test.csv --save test.csv", "destroy"), ("--threshold 0.3", "--validate"), ("--folds x", "whole number")],
)
def test_mistakes_exit_with_a_message(run, options, words):
    assert words in run(f"fit train.csv y~a {options}", 2)
    assert pl.read_csv("test.csv").height == 80
