"""Profiles of rare levels in a large table, which a small stand-in finds and the whole table confirms."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

import oddsmith
from oddsmith.solvers import Firth
from tests.samples import note


def with_rare_levels(rows, common, rare):
    rng = np.random.default_rng(0)
    level, x = rng.integers(0, common, rows), rng.normal(size=rows)
    y = (rng.random(rows) < expit(x + level / common - 1)).astype(int)
    level[: 4 * rare], y[: 4 * rare] = common + np.arange(4 * rare) % rare, 0
    return pl.DataFrame({"x": x, "site": [f"s{each:03}" for each in level], "y": y})


def firth_optimum(X, y, start, held):
    """Firth's objective from its definition, minimised by SciPy with these columns' coefficients held."""

    def objective(parameters):
        eta = X @ parameters
        chances = expit(eta)
        information = X.T * (chances * (1 - chances)) @ X
        leverages = chances * (1 - chances) * ((X @ np.linalg.inv(information)) * X).sum(axis=1)
        gradient = X.T @ (chances - y - leverages * (0.5 - chances))
        gradient[held] = 0
        return np.logaddexp(0, eta).sum() - y @ eta - np.linalg.slogdet(information)[1] / 2, gradient

    return minimize(objective, start, jac=True, method="BFGS", options={"gtol": 1e-6}).fun


@pytest.mark.parametrize("options", [{}, {"memory": "64MB"}], ids=str)
def test_a_rare_level_gets_the_whole_tables_profile(options):
    table = with_rare_levels(20_000, 10, 1)
    figures = oddsmith.fit(table, "y ~ site + x", **options).coefficients()
    X = np.c_[np.ones(len(table)), table.select("site").to_dummies().to_numpy()[:, 1:], table["x"]]
    y, estimates, rare = table["y"].to_numpy(), figures["estimate"].to_numpy(), figures.row(10, named=True)
    assert rare["term"] == "site[s010]"
    lowest = firth_optimum(X, y, estimates, [])
    for value, ratio in [
        (rare["conf_low"], chi2.ppf(0.95, 1)),
        (rare["conf_high"], chi2.ppf(0.95, 1)),
        (0, rare["statistic"] ** 2),
    ]:
        start = np.where(np.arange(12) == 10, value, estimates)
        assert 2 * (firth_optimum(X, y, start, [10]) - lowest) == pytest.approx(ratio, abs=1e-5)


def test_each_figure_takes_about_one_pass_over_the_whole_table(monkeypatch):
    model, rows, at = oddsmith.fit(with_rare_levels(100_000, 30, 5), "y ~ site + x"), [], Firth.at
    monkeypatch.setattr(Firth, "at", lambda self, *args: rows.append(self.likelihood.engine.rows) or at(self, *args))
    assert model.coefficients()["conf_low"].is_finite().all()
    assert 15 <= rows.count(100_000) <= 25


def test_very_many_separated_levels_are_left_to_wald_with_a_note():
    model = oddsmith.fit(with_rare_levels(3000, 50, 60), "y ~ site + x")
    assert model.coefficients().equals(model.coefficients(ci="wald"))
    assert "Wald's" in note(model, "profile")
