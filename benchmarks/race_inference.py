"""Robust errors, tests and effects, and the other families. Each side starts from the data and fits the model."""

import numpy as np
import polars as pl

import oddsmith
from benchmarks.harness import Race, race


def problem(rows, columns, intercept=-1.0):
    """Columns, their table, and a latent outcome with logistic noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    latent = intercept + X @ rng.normal(size=columns) / np.sqrt(columns) + rng.logistic(size=rows)
    return X, pl.DataFrame(X), latent


def agreement(ours, theirs):
    return f"results differ by {np.max(np.abs(np.asarray(ours) / np.asarray(theirs) - 1)):.0e}"


def logit(X, y, **options):
    from statsmodels.api import Logit

    return Logit(y, X).fit(disp=False, **options)


def binary(rows):
    X, table, latent = problem(rows, 30)
    return np.column_stack([np.ones(rows), X]), (latent > 0).astype(float), table.with_columns(y=latent > 0)


def errors(table, **options):
    return oddsmith.fit(table, "y", **options).coefficients()["std_error"]


@race("robust-errors")
def robust_errors(rows=500_000):
    X, y, table = binary(rows)
    return Race(lambda: errors(table, cov="HC0"), {"statsmodels": lambda: logit(X, y, cov_type="HC0").bse}, agreement)


@race("clustered-errors")
def clustered_errors(rows=500_000):
    X, y, table = binary(rows)
    groups = np.random.default_rng(1).integers(rows // 100, size=rows)
    table = table.with_columns(group=groups)
    peers = {"statsmodels": lambda: logit(X, y, cov_type="cluster", cov_kwds={"groups": groups}).bse}
    return Race(lambda: errors(table, cluster="group"), peers, agreement)


@race("drop1")
def drop1(rows=500_000):
    X, y, table = binary(rows)

    def refits():
        full = logit(X, y)
        smaller = (logit(np.delete(X, k, 1), y, start_params=np.delete(full.params, k)) for k in range(1, X.shape[1]))
        return [2 * (full.llf - each.llf) for each in smaller]

    return Race(lambda: oddsmith.fit(table, "y").drop1()["statistic"], {"statsmodels": refits}, agreement)


@race("marginal-effects")
def marginal_effects(rows=500_000):
    X, y, table = binary(rows)
    peers = {"statsmodels": lambda: logit(X, y).get_margeff().margeff_se}
    return Race(lambda: oddsmith.fit(table, "y").marginal_effects()["std_error"], peers, agreement)


@race("firth-profile")
def firth_profile(rows=1000, columns=30):
    """The fit with all profile bounds and tests, at the size of firthmodels' own benchmark. Needs firthmodels."""
    from firthmodels import FirthLogisticRegression

    X, table, latent = problem(rows, columns, intercept=-1.7)
    table = table.with_columns(y=latent > 0)

    def theirs(backend):
        model = FirthLogisticRegression(backend=backend).fit(X, latent > 0)
        model.lrt()
        return model.conf_int(method="pl")[:columns, 0]

    peers = {f"firthmodels ({backend})": lambda backend=backend: theirs(backend) for backend in ("numpy", "numba")}
    return Race(lambda: oddsmith.fit(table, "y", method="firth").coefficients()["conf_low"][1:], peers, agreement)


@race("multinomial")
def multinomial(rows=100_000):
    from statsmodels.api import MNLogit

    X, table, _ = problem(rows, 20)
    rng = np.random.default_rng(1)
    y = (X @ rng.normal(size=(20, 5)) / 4 + rng.gumbel(size=(rows, 5))).argmax(axis=1)
    X, table = np.column_stack([np.ones(rows), X]), table.with_columns(y=y)
    return Race(lambda: errors(table), {"MNLogit": lambda: MNLogit(y, X).fit(disp=False).bse.T.ravel()}, agreement)


@race("ordinal")
def ordinal(rows=100_000):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    X, table, latent = problem(rows, 20)
    y = np.digitize(latent, [-2.5, -1.5, -0.5, 0.5])
    table = table.with_columns(y=y)
    peers = {"OrderedModel": lambda: OrderedModel(y, X, distr="logit").fit(method="lbfgs", disp=False).bse[:20]}
    return Race(lambda: errors(table, family="ordinal")[:20], peers, agreement)


@race("conditional")
def conditional(rows=100_000):
    from statsmodels.discrete.conditional_models import ConditionalLogit

    X, table, latent = problem(rows, 20)
    sets = latent.reshape(-1, 5)
    y, groups = (sets == sets.max(axis=1, keepdims=True)).ravel().astype(int), np.arange(rows) // 5
    table = table.with_columns(y=y, group=groups)
    peers = {"ConditionalLogit": lambda: ConditionalLogit(y, X, groups=groups).fit(disp=False).bse}
    return Race(lambda: errors(table, family="conditional", strata="group"), peers, agreement)
