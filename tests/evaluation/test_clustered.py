"""The AUC's interval under clusters, and the verdicts' weights."""

import numpy as np
import polars as pl
import pytest

import oddsmith
from oddsmith.inference.prediction import open_new_rows
from oddsmith.inference.verdicts import Annotator
from oddsmith.tables import ReadOptions

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=120).round(1)
TABLE = pl.DataFrame(
    {"y": X + RANDOM.logistic(size=120) > 0, "x": X, "who": np.arange(120), "w": RANDOM.integers(0, 5, 120)}
)


def interval(result):
    return result["auc_low"], result["auc_high"]


def test_copies_within_a_cluster_leave_delongs_interval():
    expected = pytest.approx(interval(oddsmith.fit(TABLE, "y ~ x").evaluate()))
    copies = pl.concat([TABLE] * 4)
    model = oddsmith.fit(copies, "y ~ x", cluster="who")
    counted = oddsmith.fit(TABLE.with_columns(w=4), "y ~ x", cluster="who", weights="w")
    nameless = TABLE.with_columns(who=pl.lit(None, pl.Int64))
    for result in (model.evaluate(), model.evaluate(copies), model.evaluate(nameless), counted.evaluate()):
        assert interval(result) == expected
        assert "cluster" not in [each["kind"] for each in result.to_dict()["notes"]]


@pytest.mark.parametrize("table", [TABLE.drop("who"), TABLE.with_columns(who=1)])
def test_without_clusters_to_compare_rows_are_taken_as_independent(table):
    result = oddsmith.fit(TABLE, "y ~ x", cluster="who").evaluate(table)
    assert interval(result) == pytest.approx(interval(oddsmith.fit(TABLE, "y ~ x").evaluate()))
    assert "cluster" in [each["kind"] for each in result.to_dict()["notes"]]


@pytest.mark.parametrize("role", ["weights", "sampling_weights"])
@pytest.mark.parametrize("table", [TABLE, TABLE.with_columns(-pl.col("x")), TABLE.drop("w")])
def test_verdicts_agree_with_evaluate(role, table):
    model = oddsmith.fit(TABLE, "y ~ x", **{role: "w"})
    annotator = Annotator(model.estimate)
    list(annotator.annotate(open_new_rows(model.estimate, table, ReadOptions())))
    assert annotator.verdicts.error_rate == pytest.approx(1 - model.evaluate(table)["accuracy"])
    assert annotator.verdicts.are_of_training_rows(model.estimate) == (table is TABLE)


@pytest.mark.parametrize(("people", "closeness"), [(30, 1e-3), (20_000, 0.04)])
def test_the_interval_allows_for_clusters_in_little_memory(people, closeness):
    random = np.random.default_rng(1)
    who = random.integers(people, size=100_000)
    x = np.maximum(random.normal(size=people)[who] + random.normal(size=len(who)) / 3, -0.5)
    y = x + random.logistic(size=people)[who] + random.normal(size=len(who)) / 3 > 0
    table = pl.DataFrame({"y": y, "x": x, "who": who})
    model = oddsmith.fit(table.head(2000), "y ~ x", cluster="who")
    exact, cramped = (np.diff(interval(model.evaluate(table, memory=size))) for size in (None, "4MB"))
    assert cramped == pytest.approx(exact, rel=closeness)
    assert exact > 1.5 * np.diff(interval(model.evaluate(table.drop("who"))))
