import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal

import oddsmith
from oddsmith import OddsmithError, simulate
from tests.cli.test_commands import run as run


def test_the_defaults():
    simulation = simulate()
    assert (simulation.train.shape, simulation.test.shape) == ((1000, 6), (500, 6))
    truth = simulation.to_dict()
    assert (truth["sigma"], truth["priors"]) == ([0.5] * 5, [0.5, 0.5])
    assert 0 < np.min(truth["means"]) < np.max(truth["means"]) < 1
    assert simulate(test_rows=3).train.equals(simulation.train)
    assert not simulate(seed=1).train.equals(simulation.train)


@given(st.integers(1, 4), st.integers(2, 4), st.floats(-0.3, 0.9), st.integers(0, 99))
def test_the_true_weights_are_bayes_rule(columns, classes, correlation, seed):
    sigma, priors = np.linspace(0.5, 2, columns), np.arange(1, classes + 1)
    simulation = simulate(
        9, columns=columns, classes=classes, sigma=sigma, priors=priors, correlation=correlation, seed=seed
    )
    X = simulation.train.drop("y").to_numpy()
    covariance = np.outer(sigma, sigma) * np.where(np.eye(columns), 1, correlation)
    joint = priors * np.transpose(
        [multivariate_normal(mean, covariance).pdf(X) for mean in simulation.population.means]
    )
    weights = np.vstack([np.zeros(columns + 1), simulation.weights["weight"].to_numpy().reshape(classes - 1, -1)])
    assert_allclose(
        softmax(weights[:, 0] + X @ weights[:, 1:].T, axis=1), joint / joint.sum(1, keepdims=True), atol=1e-10
    )


@pytest.mark.parametrize("method", ["generative", "mle"])
@pytest.mark.parametrize("settings", [{}, {"classes": 3, "priors": [1, 2, 3]}])
def test_fitted_weights_approach_the_true_ones(method, settings):
    def error(rows):
        simulation = simulate(rows, **settings)
        fitted = oddsmith.fit(simulation.train, method=method).coefficients()
        assert fitted["term"].equals(simulation.weights["term"])
        return (fitted["estimate"] - simulation.weights["weight"]).abs().max()

    assert error(200_000) < min(0.06, error(500) / 4)


def test_correlation_misleads_only_the_generative_fit():
    simulation = simulate(100_000, correlation=0.6, sigma=[1, 2, 1, 0.5, 1])
    errors = [
        (oddsmith.fit(simulation.train, method=method).coefficients()["estimate"] - simulation.weights["weight"])
        .abs()
        .max()
        for method in ("mle", "generative")
    ]
    assert errors[0] < 0.08 < 0.5 < errors[1]


@pytest.mark.parametrize("settings", [{}, {"priors": [9, 1], "correlation": 0.5}, {"distance": 0, "priors": [1, 3]}])
def test_the_best_accuracy_is_that_of_the_true_weights(settings):
    simulation = simulate(200_000, **settings)
    intercept, *slopes = simulation.weights["weight"]
    chosen = intercept + simulation.train.drop("y").to_numpy() @ slopes > 0
    assert np.mean(chosen == simulation.train["y"].to_numpy()) == pytest.approx(simulation.best_accuracy, abs=0.003)


def test_distance_is_between_the_means():
    simulation = simulate(distance=1.0)
    assert np.linalg.norm(np.diff(simulation.population.means, axis=0)) == pytest.approx(1)
    assert simulation.best_accuracy == pytest.approx(0.8413447461)  # R: pnorm(1)
    assert simulate(classes=3).best_accuracy is None


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("rows", 0), ("rows", 1.5), ("rows", 400_000_000), ("classes", 1), ("seed", -1), ("distance", -1)],
        *[("sigma", 0), ("sigma", np.nan), ("sigma", "wide"), ("priors", [1]), ("correlation", -0.25)],
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(OddsmithError, match=name):
        simulate(**{name: value})


def test_the_command_writes_the_rows_and_prints_the_truth(run):
    out = run("simulate", "-o", "a.csv", "--test", "b.parquet", "--priors", "1,3", "--sigma", "0.3", "--json")[1]
    expected = simulate(priors=[1, 3], sigma=0.3)
    assert json.loads(out) == expected.to_dict()
    assert pl.read_csv("a.csv").equals(expected.train)
    assert pl.read_parquet("b.parquet").equals(expected.test)
    assert f"{simulate().best_accuracy:.2%}" in run("simulate", "-o", "a.csv")[1]


@pytest.mark.parametrize("arguments", ["--test a.csv", "--test-rows 9", "--priors half", "--rows 0"])
def test_a_mistaken_command_writes_nothing(run, tmp_path, arguments):
    assert run("simulate", "-o", "a.csv", *arguments.split())[0] == 2
    assert not (tmp_path / "a.csv").exists()
