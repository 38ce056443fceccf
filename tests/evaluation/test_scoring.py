import json
import tempfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import oddsmith
from oddsmith import OddsmithError
from oddsmith.evaluation.decisions import Rule
from oddsmith.evaluation.measuring import measure
from oddsmith.evaluation.scored import Scored, in_chunks


def subset(result, names):
    return {name: result[name] for name in names}


@pytest.mark.parametrize(("case", "terms"), [("smooth", "body_mass_g + bill_length_mm"), ("tied", "flipper_length_mm")])
def test_figures_match_r(birds, reference, case, terms):
    result = oddsmith.fit(birds[::2], f"sex ~ {terms}").evaluate(birds[1::2])
    assert result.basis == "new"
    assert subset(result, reference[case]) == pytest.approx(reference[case], abs=1e-7)


def test_ordinal_concordance_matches_r(birds, reference):
    table = birds.with_columns(size=(pl.col("body_mass_g") > 3600).cast(int) + (pl.col("body_mass_g") > 4500))
    result = oddsmith.fit(table, "size ~ bill_depth_mm", family="ordinal").evaluate()
    assert result["auc"] == pytest.approx(reference["ordinal"]["auc"])


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("weighting", [{}, {"weights": "w"}, {"sampling_weights": "w"}])
def test_binary_figures_match_scikit_learn(draw, positive, weighting):
    model, test = oddsmith.fit(draw(200), "y ~ a + g", positive=positive, **weighting), draw(300, 1)
    result = model.evaluate(test, threshold=0.4)
    y, p = test["y"].to_numpy() == positive, model.predict_proba(test)[str(positive)].to_numpy()
    weights = {"sample_weight": test["w"].to_numpy() if weighting else None}
    expected = {
        "auc": metrics.roc_auc_score(y, p, **weights),
        "average_precision": metrics.average_precision_score(y, p, **weights),
        "log_loss": metrics.log_loss(y, p, **weights),
        "brier": metrics.brier_score_loss(y, p, **weights),
        "accuracy": metrics.accuracy_score(y, p >= 0.4, **weights),
        "sensitivity": metrics.recall_score(y, p >= 0.4, **weights),
        "specificity": metrics.recall_score(~y, p < 0.4, **weights),
        "ppv": metrics.precision_score(y, p >= 0.4, **weights),
        "npv": metrics.precision_score(~y, p < 0.4, **weights),
        "f1": metrics.f1_score(y, p >= 0.4, **weights),
        "kappa": metrics.cohen_kappa_score(y, p >= 0.4, **weights),
    }
    assert subset(result, expected) == pytest.approx(expected)
    assert result.confusion == pytest.approx(metrics.confusion_matrix(test["y"], model.predict(test, 0.4), **weights))
    row = result.thresholds().row(39, named=True)
    assert subset(row, ["ppv", "npv", "accuracy"]) == pytest.approx(subset(expected, ["ppv", "npv", "accuracy"]))
    benefit = np.average((p >= 0.4) * np.where(y, 1, -0.4 / 0.6), weights=weights["sample_weight"])
    assert row["net_benefit"] == pytest.approx(benefit)
    roc = result.curves_of().roc
    assert np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"]) == pytest.approx(
        expected["auc"], abs=1e-3
    )


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_figures_of_many_classes_match_scikit_learn(draw, family):
    model, test = oddsmith.fit(draw(200), "k ~ a + b", family=family), draw(300, 1)
    result, y, p = model.evaluate(test), test["k"].to_numpy(), model.predict_proba(test).to_numpy()
    chosen = p.argmax(axis=1)
    expected = {
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen),
        "f1": metrics.f1_score(y, chosen, average="macro"),
        "average_precision": metrics.average_precision_score(np.eye(3)[y], p),
    }
    if family == "ordinal":
        expected["weighted_kappa"] = metrics.cohen_kappa_score(y, chosen, weights="quadratic")
        expected["mean_absolute_error"] = metrics.mean_absolute_error(y, chosen)
        expected["ranked_probability_score"] = np.mean((p.cumsum(axis=1)[:, :2] - (y[:, None] <= [0, 1])) ** 2)
    else:
        expected["auc"] = metrics.roc_auc_score(y, p, multi_class="ovr")
    assert subset(result, expected) == pytest.approx(expected)
    assert set(result.curves) == {"0", "1", "2"}
    assert "Each class against the rest" in repr(result)


def test_counts_and_trials_equal_their_expanded_rows(draw):
    table = draw(400)
    grouped = table.group_by("b", "g", maintain_order=True).agg(pl.col("y").sum(), size=pl.len())
    counted = table.group_by("b", "g", "y", maintain_order=True).agg(size=pl.len())
    expected = oddsmith.fit(table, "y ~ b + g").evaluate(table).figures
    for short, option in ((grouped, "trials"), (counted, "weights")):
        result = oddsmith.fit(short, "y ~ b + g", **{option: "size"}).evaluate(short)
        assert result.figures == pytest.approx(expected, abs=1e-8)
        assert (result.n, result.basis) == (len(short), "training")


@pytest.mark.parametrize(
    "options",
    [{}, {"sampling_weights": "w"}, {"l2": 3}, {"method": "firth"}, {"method": "generative"}, {"solver": "sgd"}],
)
def test_a_loaded_model_knows_its_training_rows(draw, tmp_path, options):
    oddsmith.fit(draw(100), "y ~ a + g", **options).save(tmp_path / "model.json")
    model = oddsmith.load(tmp_path / "model.json")
    assert repr(model.evaluate(draw(100).reverse())).startswith("Performance on training rows")
    assert model.evaluate(draw(100, 1)).basis == "new"


def test_rows_that_cannot_be_scored_are_counted(draw):
    model = oddsmith.fit(draw(100), "y ~ log(b + 1) + g", weights="w")
    rows = [(0, "p", 1, 0), (1, "p", 1, 1), (None, "p", 1, 1), (1, "p", 1, None), (1, "z", 1, 1), (-3, "p", 1, 1)]
    rows += [(1, "p", 0, 1), (1, "p", 1, 7)]
    result = model.evaluate(pl.DataFrame(rows, ["b", "g", "w", "y"], orient="row"))
    assert result.n == 2
    assert result.unscored == {"zero_weight": 1, "missing": 2, "unknown_label": 1, "undefined": 1, "unseen": 1}
    # The two rows are separated, so no slope is finite.
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["calibration_slope"] is None


def test_one_class_gives_the_figures_that_it_can(draw):
    result = oddsmith.fit(draw(100), "y ~ a").evaluate(draw(50, 1).filter(y=1), costs={"false_negative": 2})
    assert result.to_dict()["auc"] is None
    assert result["accuracy"] == result["sensitivity"]
    assert "one class" in repr(result)


@pytest.mark.parametrize("formula", ["y ~ a + g", "y ~ b", "k ~ a + b"])
@pytest.mark.parametrize("weighting", [{}, {"sampling_weights": "w"}])
def test_spilling_to_disk_changes_no_figure(draw, tmp_path, monkeypatch, formula, weighting):
    opened, real = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **options: opened.append(real(**options)) or opened[-1])
    monkeypatch.setattr("oddsmith.evaluation.ranking._MARK_EVERY", 8)
    model, test = oddsmith.fit(draw(200), formula, **weighting), draw(20_000, 1)
    test.write_parquet(tmp_path / "test.parquet")
    whole, streamed = model.evaluate(test), model.evaluate(pl.scan_parquet(tmp_path / "test.parquet"), memory="400kB")
    assert streamed.figures == pytest.approx(whole.figures, abs=1e-8, nan_ok=True)
    for name in ("roc", "thresholds", "calibration", "calibration_groups"):
        ours, theirs = (getattr(each.curves["1"], name).to_numpy() for each in (streamed, whole))
        assert len(ours) <= 1002
        assert ours == pytest.approx(theirs, abs=1e-5, nan_ok=True)
    assert opened
    assert all(file.closed for file in opened)


def test_the_calibration_curve_finds_a_bend():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 20_000)
    table = {"x": x, "y": random.random(len(x)) < 1 / (1 + np.exp(-x - 0.3 * x**2))}
    model = oddsmith.fit(table, "y ~ x")
    curve = model.evaluate().curves_of().calibration
    intercept, slope = model.coefficients()["estimate"]
    at = (np.log(curve["predicted"] / (1 - curve["predicted"])).to_numpy() - intercept) / slope
    truth = 1 / (1 + np.exp(-at - 0.3 * at**2))
    assert abs(curve["predicted"].to_numpy() - truth).max() > 0.08
    assert curve["observed"].to_numpy() == pytest.approx(truth, abs=0.03)


def test_a_wild_row_leaves_the_calibration_finite(draw):
    model, test = oddsmith.fit(draw(200), "y ~ a"), draw(300, 1)
    before = model.evaluate(test[1:])
    test[0, "a"], test[0, "y"] = 1e100, 1
    after = model.evaluate(test)
    # The row is predicted with certainty and rightly, so it adds nothing to either likelihood.
    for name in ("calibration_intercept", "calibration_slope"):
        assert after[name] == pytest.approx(before[name], abs=1e-6)
    assert after.curves_of().calibration["observed"].is_between(0, 1).all()


def test_the_cheapest_cut_matches_a_search(draw):
    model, test = oddsmith.fit(draw(200), "y ~ a + b"), draw(300, 1)
    result = model.evaluate(test, costs={"false_positive": 1, "false_negative": 4})
    y, p = test["y"].to_numpy(), model.predict_proba(test)["1"].to_numpy()

    def cost(threshold):
        return np.where(p >= threshold, 1 - y, 4 * y).mean()

    assert result.threshold == result.decision.threshold == 0.2
    assert result.decision.cost == pytest.approx(cost(0.2))
    assert result.decision.best_cost == pytest.approx(min(map(cost, p)))
    assert cost(result.decision.best_threshold) == pytest.approx(result.decision.best_cost)


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans(), st.integers(1, 3)), max_size=30), st.integers(1, 9))
def test_auc_is_the_share_of_pairs_in_order(rows, chunk):
    scores, y, counts = np.array([(0, 0, 1), (1, 1, 1), *rows], float).T
    figures = measure(in_chunks(Scored(scores, y.astype(int), counts), chunk), Rule(2, False, 0.5), room=0).figures
    order = (1 + np.sign(np.subtract.outer(scores[y == 1], scores[y == 0]))) / 2
    assert figures["auc"] == pytest.approx(np.average(order, weights=np.outer(counts[y == 1], counts[y == 0])))


def test_mistakes_are_explained(draw):
    table = draw(100)
    model = oddsmith.fit(table, "y ~ a")
    for data, options, words in [
        (table.drop("y"), {}, "true outcomes"),
        (table.clear(), {}, "No row can be scored"),
        (table, {"threshold": 2}, "probability"),
        (table, {"costs": (1, 2)}, "false_positive"),
        (table, {"costs": {"false_negative": 0}}, "above 0"),
    ]:
        with pytest.raises(OddsmithError, match=words):
            model.evaluate(data, **options)
    with pytest.raises(OddsmithError, match="within a stratum"):
        oddsmith.fit(table, "y ~ a", family="conditional", strata="g").evaluate(table)
