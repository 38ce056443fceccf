"""A coefficient that rests on one cluster, or on a handful."""

import numpy as np
import polars as pl
import pytest

import oddsmith
from tests.samples import note


def wards(seed, count, treated=1):
    """Wards differ, and the treatment of the first ones does nothing."""
    random, ward = np.random.default_rng(seed), np.arange(count * 50) // 50
    y = random.normal(size=count)[ward] + random.logistic(size=len(ward)) > 0
    return pl.DataFrame({"ward": ward, "x": random.normal(size=len(ward)), "treated": (ward < treated) * 1, "y": y})


@pytest.mark.parametrize(("count", "method"), [(20, "auto"), (60, "auto"), (60, "firth")])
def test_a_treatment_in_one_ward_is_seldom_significant(count, method):
    models = [oddsmith.fit(wards(seed, count), "y ~ x + treated", cluster="ward", method=method) for seed in range(40)]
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


def treatment_error(table, formula="y ~ treated + x", **options):
    model = oddsmith.fit(table, formula, **options)
    return model.coefficients(ci="wald").filter(term="treated")["std_error"].to_numpy(), note(model, "cluster")


@pytest.mark.parametrize("formula", ["y ~ treated + x", "grade ~ treated + x"])
def test_firth_borrows_as_maximum_likelihood_does(formula):
    table = wards(0, 60).with_columns(grade=pl.col("y") * (1 + pl.int_range(pl.len()) % 2))
    plain, firth = (treatment_error(table, formula, cluster="ward", method=each)[0] for each in ("mle", "firth"))
    assert firth == pytest.approx(plain, rel=0.05)


def test_a_separation_elsewhere_does_not_hide_a_lone_cluster():
    table = wards(0, 60).with_columns(rare=(pl.int_range(pl.len()) % 300 == 70) & pl.col("y"))
    error, message = treatment_error(table, "y ~ treated + x + rare", cluster="ward")
    assert error == pytest.approx(treatment_error(table, cluster="ward")[0], rel=0.1)
    assert "one cluster" in message


@pytest.mark.parametrize("family", ["binary", "ordinal"])
def test_more_coefficients_than_clusters_do_not_hide_one(family):
    noise = pl.DataFrame(np.random.default_rng(1).normal(size=(2500, 55)))
    table, formula = wards(0, 50).hstack(noise), "y ~ treated + " + " + ".join(noise.columns)
    if family == "ordinal":
        table = table.with_columns(y=pl.col("y") * (1 + pl.int_range(pl.len()) % 2))
    error, message = treatment_error(table, formula, cluster="ward", family=family)
    assert error > 2 * treatment_error(table, formula, family=family)[0]
    assert "one cluster" in message


def test_a_firth_term_in_several_clusters_borrows_nothing():
    assert treatment_error(wards(0, 60, treated=8), cluster="ward", method="firth")[1] is None


@pytest.mark.parametrize(
    ("count", "treated", "family"), [(20, 2, "binary"), (60, 2, "binary"), (60, 3, "ordinal"), (60, 3, "multinomial")]
)
def test_a_treatment_in_a_handful_of_wards_is_seldom_significant(count, treated, family):
    tables = [wards(seed, count, treated) for seed in range(40)]
    if family != "binary":
        tables = [table.with_columns(y=pl.col("y") * (1 + pl.int_range(pl.len()) % 2)) for table in tables]
    models = [oddsmith.fit(table, "y ~ x + treated", cluster="ward", family=family) for table in tables]
    assert sum(model.coefficients().filter(term="treated")["p_value"][0] < 0.05 for model in models) <= 5
    assert all("rests on" in note(model, "cluster") for model in models)


def test_a_level_with_one_row_in_each_of_a_few_wards_keeps_the_plain_sandwich():
    table = wards(0, 60).with_columns(treated=pl.int_range(pl.len()).is_in([0, 50, 100, 150]) * 1)
    table = table.with_columns(y=pl.when(pl.col("treated") == 1).then(pl.col("ward") < 2).otherwise("y"))
    assert treatment_error(table, cluster="ward")[1] is None


@pytest.mark.parametrize("count", [20, 60])
def test_a_separated_term_in_one_ward_borrows_the_largest_design_effect(count):
    table = wards(0, count).with_columns(y=pl.col("y") | (pl.col("ward") == 0))
    robust, plain = (oddsmith.fit(table, "y ~ x + treated", **each).estimate for each in ({"cluster": "ward"}, {}))
    ratios = np.linalg.eigvals(np.linalg.solve(plain.covariance.matrix[:2, :2], robust.covariance.matrix[:2, :2]))
    assert robust.covariance.design_effect == pytest.approx(ratios.max())
