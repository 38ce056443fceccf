"""A coefficient that rests on one cluster."""

import numpy as np
import polars as pl
import pytest

import oddsmith
from tests.samples import note


def wards(seed, count):
    """Wards differ, and the treatment of the first does nothing."""
    random, ward = np.random.default_rng(seed), np.arange(count * 50) // 50
    y = random.normal(size=count)[ward] + random.logistic(size=len(ward)) > 0
    return pl.DataFrame({"ward": ward, "x": random.normal(size=len(ward)), "treated": (ward == 0) * 1, "y": y})


@pytest.mark.parametrize("count", [20, 60])
def test_a_treatment_in_one_ward_is_seldom_significant(count):
    models = [oddsmith.fit(wards(seed, count), "y ~ x + treated", cluster="ward") for seed in range(40)]
    assert sum(model.coefficients()["p_value"][2] < 0.05 for model in models) <= 5
    assert all("one cluster" in note(model, "cluster") for model in models)


def test_the_other_terms_keep_the_plain_sandwich():
    table = wards(0, 60)
    model = oddsmith.fit(table, "y ~ x + treated", cluster="ward")
    X = np.column_stack([np.ones(len(table)), table["x"], table["treated"]])
    p = model.predict_proba(table).to_numpy()[:, 1]
    scores = (X * (table["y"].to_numpy() - p)[:, None]).reshape(60, 50, 3).sum(axis=1)
    bread = np.linalg.inv(X.T * (p * (1 - p)) @ X)
    errors = np.sqrt(np.diag(bread @ scores.T @ scores @ bread) * 60 / 59)
    assert model.coefficients()["std_error"][:2].to_numpy() == pytest.approx(errors[:2], rel=1e-5)


@pytest.mark.parametrize("separated", [False, True])
def test_a_borrowed_design_effect_ignores_another_columns_origin(separated):
    table = wards(0, 60)
    if separated:
        table = table.with_columns(treated=(pl.int_range(pl.len()) % 300 == 0) & pl.col("y"))
    near, far = (
        oddsmith.fit(table.with_columns(pl.col("x") + shift), "y ~ x + treated", cluster="ward").coefficients()
        for shift in (0, 60)
    )
    for figure in ("std_error", "p_value"):
        assert far[figure][2] == pytest.approx(near[figure][2], rel=1e-4)
