import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import oddsmith
from oddsmith import OddsmithError
from oddsmith.evaluation.reweighting import Reweighting
from oddsmith.folds import assign_folds

SCHEMES = [{"folds": 4}, {"folds": "loo"}, {"bootstrap": 12}]


def test_pure_noise_validates_at_one_half():
    figures = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        table = {f"x{j}": random.normal(size=100) for j in range(20)} | {"y": random.integers(0, 2, 100)}
        result = oddsmith.fit(table).validate()
        figures.append((result["auc"], result.resampling.training["auc"]))
    held_out, training = np.mean(figures, axis=0)
    # One seed's AUC has a deviation of about 0.07, so the mean's is about 0.012.
    assert held_out == pytest.approx(0.5, abs=0.03)
    assert training > 0.7


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + g", {}),
        ("y ~ spline(a, df=3)", {}),
        ("y ~ a + b", {"l2": "cv"}),
        ("y ~ holes", {"missing": "indicate"}),
    ],
)
def test_each_fold_is_a_fresh_fit(draw, formula, options):
    table = draw(150).with_columns(holes=pl.when(pl.col("w") > 1).then("a"))
    y, p = table["y"].to_numpy(), np.empty(150)
    folds = assign_folds(y, 3, 0)
    for fold in range(3):
        model = oddsmith.fit(table.filter(folds != fold), formula, **options)
        p[folds == fold] = model.predict_proba(table.filter(folds == fold))["1"]
    result = oddsmith.fit(table, formula, **options).validate(3)
    assert result["log_loss"] == pytest.approx(metrics.log_loss(y, p), abs=1e-6)
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(y, p))


@pytest.mark.parametrize("rows", [200, 3000])
def test_the_bootstrap_matches_a_loop_over_scikit_learn(draw, rows):
    table = draw(rows)
    X, y = table.select("a", "b").to_numpy(), table["y"].to_numpy()
    peer, gaps = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12), []
    for index in range(10):
        drawn = np.random.default_rng([3, index]).integers(rows, size=rows)
        eta = peer.fit(X[drawn], y[drawn]).decision_function(X)
        auc = metrics.roc_auc_score(y[drawn], eta[drawn]) - metrics.roc_auc_score(y, eta)
        gaps.append((auc, 1 - peer.fit(eta[:, None], y).coef_[0, 0]))
    result = oddsmith.fit(table, "y ~ a + b").validate(bootstrap=10, seed=3)
    auc, slope = np.mean(gaps, axis=0)
    assert result["auc"] == pytest.approx(result.resampling.training["auc"] - auc)
    assert result["calibration_slope"] == pytest.approx(1 - slope, abs=1e-4)


def test_optimism_matches_rms(birds, reference):
    model = oddsmith.fit(birds[::2], "sex ~ flipper_length_mm + bill_length_mm + island + year")
    optimism = model.validate(bootstrap=600).resampling.optimism
    # The resamples differ from R's. Each allowance is three standard errors of 600 of them.
    for name, allowance in {"auc": 0.005, "brier": 0.002, "calibration_slope": 0.025}.items():
        assert optimism[name] == pytest.approx(reference["optimism"][name], abs=allowance)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + rare", {"positive": 0, "offset": "b"}),
        ("y ~ a * g", {"sampling_weights": "w"}),
        ("k ~ a + b", {"weights": "w"}),
        ("k ~ a + b", {"family": "ordinal"}),
    ],
)
def test_the_short_cut_equals_the_whole_recipe(draw, monkeypatch, formula, options, scheme):
    table = draw(60).with_columns(rare=pl.Series(["u"] * 57 + ["v"] * 3))
    table = table.with_columns(y=pl.concat([table["y"][:57], pl.Series([0, 1, 1])]))
    model = oddsmith.fit(table, formula, **options)
    assert Reweighting.of(model._training) is not None
    quick = model.validate(**scheme)
    monkeypatch.setattr(Reweighting, "of", lambda training: None)
    slow = model.validate(**scheme)
    assert quick.figures == pytest.approx(slow.figures, abs=1e-5, nan_ok=True)
    assert quick.notes == slow.notes


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("formula", ["y ~ b + g", "y ~ spline(a, df=2)", "k ~ a"])
def test_counts_equal_their_expanded_rows(draw, formula, scheme):
    table = draw(40)
    expanded = table[np.repeat(np.arange(40), table["w"])]
    short, long = (
        oddsmith.fit(table, formula, weights="w").validate(**scheme),
        oddsmith.fit(expanded, formula).validate(**scheme),
    )
    assert short.figures == pytest.approx(long.figures, abs=1e-5, nan_ok=True)
    assert short.confusion == pytest.approx(long.confusion)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_clusters_stay_together(draw, scheme):
    """Copies of a row in one cluster tell nothing new, so they must change no figure."""
    table = draw(50).with_row_index("ward")
    once, thrice = (oddsmith.fit(pl.concat([table] * copies), "y ~ a + b", cluster="ward") for copies in (1, 3))
    for name in ("auc", "log_loss"):
        assert thrice.validate(**scheme)[name] == pytest.approx(once.validate(**scheme)[name], abs=1e-6)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_absent_level_or_class_costs_no_row(draw, scheme):
    table = draw(60)
    table[0, "g"], table[1, "k"] = "lone", 3
    for formula, kind in (("y ~ a + g", "lacked_level"), ("k ~ a", "lacked_class")):
        result = oddsmith.fit(table, formula).validate(**scheme)
        assert (result.n, result.resampling.failed) == (60, 0)
        assert kind in {note.kind for note in result.notes}
        assert np.isfinite(result["log_loss"])


def test_a_separated_resample_falls_back_to_firth_unless_forbidden():
    table = {"x": [1.5, 2, 3, 4, 5, 6, 7, 8, 9, 10], "y": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1]}
    assert oddsmith.fit(table).validate("loo").resampling.firth == 2
    strict = oddsmith.fit(table, method="mle").validate("loo")
    assert (strict.n, strict.unscored) == (8, {"failed_fit": 2})


def test_counts_equal_their_expanded_rows_when_each_resample_chooses_a_penalty(draw):
    table = draw(40)
    short = oddsmith.fit(table, "y ~ a + b", weights="w", l2="cv").validate(bootstrap=3)
    long = oddsmith.fit(table[np.repeat(np.arange(40), table["w"])], "y ~ a + b", l2="cv").validate(bootstrap=3)
    assert short.figures == pytest.approx(long.figures, abs=1e-5)


def test_the_seed_decides_the_resamples(draw):
    model = oddsmith.fit(draw(100), "y ~ a")
    first, again, other = (model.validate(bootstrap=20, seed=seed).to_dict() for seed in (1, 1, 2))
    assert first == again
    assert first["auc"] != other["auc"]


@pytest.mark.parametrize(
    "options", [{"folds": 1}, {"folds": 101}, {"folds": "ten"}, {"bootstrap": 2.5}, {"folds": 3, "bootstrap": 9}]
)
def test_wrong_schemes_are_refused(draw, options):
    with pytest.raises(OddsmithError, match=r"folds|bootstrap"):
        oddsmith.fit(draw(100), "y ~ a").validate(**options)
