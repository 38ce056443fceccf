"""Separated terms, FLIC, cautions, refusals and the command line."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import expit

import oddsmith
from oddsmith import OddsmithError
from oddsmith.inference import profile
from tests.samples import note, patients

ROW = pl.int_range(pl.len())
TABLE = patients().with_columns(w=1 + ROW % 5, home=ROW // 2, few=ROW % 8)
SEPARATED = TABLE.with_columns(rare=(pl.col("died") == "yes") & (ROW < 6))


@pytest.mark.parametrize("errors", [{"cov": "HC0"}, {"cov": "HC3"}, {"cluster": "home"}, {"cluster": "few"}], ids=str)
def test_robust_errors_never_narrow_a_separated_term(errors):
    plain = oddsmith.fit(SEPARATED, "died ~ age + rare")
    robust = oddsmith.fit(SEPARATED, "died ~ age + rare", **errors)
    before, after = (model.coefficients().row(2, named=True) for model in (plain, robust))
    assert after["conf_low"] <= before["conf_low"] + 1e-7 and after["conf_high"] >= before["conf_high"] - 1e-7
    assert after["p_value"] >= before["p_value"] - 1e-7 and after["std_error"] >= before["std_error"] - 1e-9
    assert robust.drop1()["p_value"][1] == pytest.approx(after["p_value"])
    assert robust.odds_ratios("rare")["conf_low"][0] == pytest.approx(after["odds_ratio_low"])
    assert "design effect" in note(robust, "robust")


def test_a_separated_term_is_widened_by_the_design_effect():
    copies = pl.concat([SEPARATED] * 4)
    plain, robust = (oddsmith.fit(copies, "died ~ age + rare", cluster=name) for name in (None, "patient"))
    effect = robust.estimate.covariance.design_effect
    assert effect == pytest.approx(4, rel=0.1)
    assert robust.coefficients()["statistic"][2] == pytest.approx(plain.coefficients()["statistic"][2] / effect**0.5)


def test_a_term_that_one_cluster_decides_keeps_an_error():
    model = oddsmith.fit(TABLE, "died ~ age + C(few)", cluster="few")
    plain = oddsmith.fit(TABLE, "died ~ age + C(few)")
    assert (model.coefficients()["std_error"][2:] > 0.9 * plain.coefficients()["std_error"][2:]).all()
    assert "8 of the 8 clusters" in note(model, "cluster")


def test_firth_drop1_keeps_the_whole_penalty():
    model = oddsmith.fit(TABLE[:40], "died ~ ward", method="firth")
    X, y = TABLE[:40].to_dummies("ward").select("^ward.*$").to_numpy(), (TABLE[:40]["died"] == "yes").to_numpy()

    def penalised(eta):
        p = expit(eta)
        return stats.bernoulli.logpmf(y, p).sum() + np.linalg.slogdet(X.T * p * (1 - p) @ X)[1] / 2

    held = minimize_scalar(lambda intercept: -penalised(np.full(40, intercept)))
    expected = 2 * (penalised(model.log_odds(TABLE[:40]).to_numpy()) + held.fun)
    assert model.drop1()["statistic"][0] == pytest.approx(expected)
    assert model.compare(oddsmith.fit(TABLE[:40], "died ~ 1"))["statistic"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "options", [{}, {"method": "firth"}, {"method": "firth", "flic": True, "weights": "w"}], ids=str
)
def test_joint_and_bracketed_profiles_agree(options, monkeypatch):
    table = TABLE.with_columns(known=pl.col("few") / 8)

    def bounds():
        return oddsmith.fit(table, "died ~ age + ward * smoker", offset="known", **options).coefficients("profile")

    with monkeypatch.context() as patch:
        patch.setattr(profile, "Refits", None)  # the joint search must need no help here
        joint = bounds()
    monkeypatch.setattr(profile, "suits", lambda _: False)
    assert_allclose(joint.drop("term"), bounds().drop("term"), 1e-6)


def test_flic_matches_the_mean_risk_and_keeps_the_slopes(tmp_path):
    table = TABLE.with_columns(rare=pl.col("w") * pl.col("age") > 400)
    firth, flic = (oddsmith.fit(table, "rare ~ age + ward", method="firth", flic=flag) for flag in (False, True))
    assert flic.predict_proba(table)["true"].mean() == pytest.approx(table["rare"].mean())
    assert firth.predict_proba(table)["true"].mean() > 1.05 * table["rare"].mean()
    assert flic.coefficients()[1:].equals(firth.coefficients()[1:])
    own = np.where(table["rare"], flic.predict_proba(table)["true"], flic.predict_proba(table)["false"])
    assert flic.to_dict()["log_likelihood"] == pytest.approx(np.log(own).sum())
    flic.save(tmp_path / "model.json")
    assert repr(oddsmith.load(tmp_path / "model.json")) == repr(flic) and "FLIC" in repr(flic)


def test_the_summary_mentions_a_diagnostic_only_where_it_is_a_problem():
    assert oddsmith.fit(TABLE, "died ~ age * smoker + I(age**2)").to_dict()["cautions"] == []
    assert "rows for each coefficient" in repr(oddsmith.fit(TABLE[:40], "died ~ age + ward"))
    assert "nearly repeat" in repr(oddsmith.fit(TABLE.with_columns(twin=pl.col("age") + ROW % 3), "died ~ age + twin"))
    outlier = pl.concat([TABLE, TABLE[:1].with_columns(age=400.0, died=pl.lit("no"))])
    assert "Cook's" in repr(oddsmith.fit(outlier, "died ~ age"))


def test_an_empty_cell_has_no_odds_ratio_or_risk():
    table = TABLE.filter((pl.col("ward") != "west") | ~pl.col("smoker"))
    model = oddsmith.fit(table, "died ~ smoker * ward")
    assert model.odds_ratios("smoker")["odds_ratio"].is_null().to_list() == [False, False, True]
    assert model.risks("ward")["risk"].is_null().to_list() == [False, False, True]


def test_intervals_take_the_offset_and_leave_unscored_rows_null():
    model = oddsmith.fit(TABLE, "died ~ ward", offset="w")
    new = {"ward": ["east", "south", "east"], "w": [1, 1, 3]}
    with pytest.warns(oddsmith.errors.OddsmithWarning, match="unseen"):
        bounds = model.predict_interval(new)
    assert bounds.row(1) == (None, None, None)
    assert_allclose(np.diff(np.log(1 / bounds[::2].to_numpy() - 1), axis=0), -2)


def test_a_missing_level_and_a_penalty_have_effects_too():
    table = TABLE.with_columns(ward=pl.when(ROW % 9 > 0).then("ward"), age=pl.when(ROW % 7 > 0).then("age"))
    model = oddsmith.fit(table, "died ~ age + ward", missing="indicate", l2=1)
    risks = [model.predict_proba(table.with_columns(ward=pl.lit(w, pl.String)))["yes"].mean() for w in ("east", None)]
    assert model.marginal_effects()["estimate"][-1] == pytest.approx(risks[1] - risks[0])
    assert model.marginal_effects()["std_error"].is_null().all()
    assert model.paper_table().filter(variable="ward")["n"].sum() == 240


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda m: m.compare(oddsmith.fit(TABLE[1:], "died ~ ward")), "different rows"),
        (lambda m: m.compare(oddsmith.fit(TABLE.reverse(), "died ~ ward")), "outcomes"),
        (lambda m: m.compare(oddsmith.fit(TABLE, "died ~ smoker")), "not nested"),
        (lambda m: m.compare(m), "one model"),
        (lambda m: m.odds_ratios("age", per=10), "curve"),
        (lambda m: m.odds_ratios("age", [-1, 50]), "undefined at age = -1"),
        (lambda m: m.risks("age"), "values to compare"),
        (lambda m: m.risks("ward", ["east", "south"]), "no level"),
        (lambda m: m.odds_ratio({"age": 1}, {"ward": "east"}), "same columns"),
        (lambda m: m.nonlinearity(), "no spline"),
        (lambda m: m.proportional_odds(), "ordinal"),
        (lambda _: oddsmith.fit(TABLE, "died ~ age", l2=1).drop1(), "penalised"),
        (lambda _: oddsmith.fit(TABLE, "died ~ age", cov="HC0").coefficients("profile"), "independent"),
        (lambda _: oddsmith.fit(TABLE.filter(few=0), "died ~ age", cluster="few"), "one cluster"),
        (lambda _: oddsmith.fit(TABLE, "died ~ age - 1", method="firth", flic=True), "intercept"),
        (lambda _: oddsmith.fit(TABLE, "died ~ age", family="conditional", strata="few", cov="HC3"), "leverage"),
        (
            lambda _: oddsmith.fit(TABLE, "died ~ age", family="conditional", strata="few", cluster="home"),
            "whole strata",
        ),
    ],
)
def test_refusals(job, words):
    with pytest.raises(OddsmithError, match=words):
        job(oddsmith.fit(TABLE, "died ~ log(age) + ward"))


def test_the_command_line_gives_every_analysis_without_the_compiler(tmp_path):
    TABLE.with_columns(pl.col("few").cast(pl.String).add("x").alias("unit")).write_csv(tmp_path / "in.csv")
    program = "import atexit, sys; atexit.register(lambda: print('numba' in sys.modules, file=sys.stderr)); "
    program += "from oddsmith.cli import main; main()"
    flags = (
        "--drop1 --nonlinearity --effects --table --diagnostics --odds-ratio w/2 --odds-ratio age=50,70 --risks unit"
    )
    flags += " --at smoker=true --compare died~age --influence rows.csv --intervals in.csv bounds.csv --cov HC3 --json"
    formula = "died ~ spline(age) + unit + w * smoker"
    command = [sys.executable, "-c", program, "fit", "in.csv", formula, *flags.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.strip()) == (0, "False")
    found, model = json.loads(done.stdout), oddsmith.fit(tmp_path / "in.csv", formula, cov="HC3")
    assert found["drop1"] == model.drop1().to_dicts()
    assert found["odds_ratios"][0] == model.odds_ratios("w", per=2, at={"smoker": True}).row(0, named=True)
    assert {"paper_table", "risks", "compare", "diagnostics", "marginal_effects", "nonlinearity"} < found.keys()
    assert pl.read_csv(tmp_path / "rows.csv").height == pl.read_csv(tmp_path / "bounds.csv").height == 240


def test_a_model_without_coefficients_can_be_loaded(tmp_path):
    model = oddsmith.fit(TABLE, "died ~ few", family="conditional", strata="few")
    model.save(tmp_path / "model.json")
    assert oddsmith.load(tmp_path / "model.json").to_dict() == model.to_dict()


def test_a_profile_survives_an_eigensolver_that_fails(monkeypatch):
    table, failures = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "z": [3, 1, 4, 1, 5, 9, 2, 6], "y": [0] * 4 + [1] * 4}, []
    expected = oddsmith.fit(table, "y ~ x + z").coefficients()

    def fail(matrix):
        failures.append(matrix)
        raise np.linalg.LinAlgError

    model = oddsmith.fit(table, "y ~ x + z")
    monkeypatch.setattr(np.linalg, "eigh", fail)
    assert_allclose(model.coefficients().drop("term"), expected.drop("term"), 1e-4)
    assert failures
