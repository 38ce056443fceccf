from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_score

from oddsmith.datasets import WATERMELON
from oddsmith.lab import STUDIES, study, watermelon
from oddsmith.lab.repeats import summarise
from tests.cli.test_commands import run as run


@cache
def brief(name):
    return study(name, draws=2 if name in ("watermelon", "tolerance") else 4)


@pytest.mark.parametrize("name", STUDIES)
def test_each_study_writes_a_table_and_a_picture(name, tmp_path):
    table, picture = brief(name).save(tmp_path / "new")
    assert pl.read_csv(table).shape == brief(name).table.shape
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert "nan" not in str(brief(name)).split()


def test_bands_are_students_interval():
    values = [1.0, 2.0, 4.0, 9.0]
    table = summarise(({"setting": 1, "figure": value} for value in values), ["setting"])
    assert table.row(0) == pytest.approx((1, 4, *stats.ttest_1samp(values, 0).confidence_interval()))


def test_the_distribution_has_its_closed_form():
    table = brief("distribution").table
    z = ((table["x"] - table["location"]) / table["scale"]).to_numpy()
    assert_allclose(table["log_odds"], z, atol=1e-12)
    assert_allclose(table["density"], np.exp(-z) / (table["scale"].to_numpy() * (1 + np.exp(-z)) ** 2))


@pytest.mark.parametrize("name", ["variance", "distance"])
def test_accuracy_follows_the_best_possible(name):
    table = brief(name).table
    assert_allclose(table["accuracy"], table["best_accuracy"], atol=0.025)
    assert f"{table['accuracy'][0 if name == 'distance' else 1]:.1%}" in brief(name).finding


def test_a_tighter_threshold_takes_more_steps_to_a_lower_loss():
    table = brief("tolerance").table
    assert table["steps"].is_sorted()
    assert table["brier"][-1] < table["brier"][0] - 0.03


def test_a_prior_helps_few_rows_and_hardly_moves_many():
    loss = {row[:2]: row[2] for row in brief("prior").table.select("rows", "lambda", "brier").rows()}
    assert loss[20, 1] < loss[20, 0.01] < loss[20, 0]
    assert loss[1000, 0.01] == pytest.approx(loss[1000, 0], abs=1e-4)


def test_naive_bayes_stays_short_of_the_best_only_with_correlated_columns():
    for row in brief("generative").table.filter(rows=1000).iter_rows(named=True):
        misled = row["method"] == "generative" and row["correlation"] > 0
        assert (row["best_accuracy"] - row["accuracy"] > 0.03) == misled


def test_curvature_saves_passes():
    last = {row["solver"]: row for row in brief("solvers").table.iter_rows(named=True)}
    assert last["Newton"]["passes"] <= last["L-BFGS"]["passes"] < last["adaptive gradient"]["passes"] < 150
    assert last["adaptive gradient"]["distance"] == 1e-6 < last["stochastic"]["distance"]


def test_the_watermelon_figures():
    right = {method: counts for method, *counts in brief("watermelon").table["method", "training", "left_out"].rows()}
    assert (right[watermelon.RIDGE], right[watermelon.SORTED], right[watermelon.FIRTH][1]) == ([15, 14], [12, 5], 8)
    assert right[watermelon.STOCHASTIC][0] == 15 > right[watermelon.STOCHASTIC][1]
    assert "88.24%" in brief("watermelon").finding


def test_scikit_learn_itself_gets_those_figures():
    melons = pl.read_csv(WATERMELON, separator="\t").to_pandas()
    X = np.column_stack([*(melons[name].factorize()[0] for name in melons.columns[1:7]), melons.iloc[:, 7:9]])
    y = melons["好瓜"].factorize()[0]
    assert LogisticRegression().fit(X, y).score(X, y) == 15 / 17
    assert cross_val_score(LogisticRegression(), X, y, cv=LeaveOneOut()).sum() == 14


def test_the_command_lists_runs_and_refuses(run, tmp_path):
    assert [line.split()[0] for line in run("study")[1].splitlines()] == list(STUDIES)
    assert run("study", "variance", "--draws", 4, "-o", "out")[1] == f"{brief('variance')}\n"
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"variance.csv", "variance.png"}
    for arguments in (["melon"], ["prior", "--draws", 1], ["distribution", "-o", "data.csv"]):
        assert run("study", *arguments)[0] == 2
