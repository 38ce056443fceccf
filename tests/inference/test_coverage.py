"""95% intervals hold the true slope 95% of the time."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import oddsmith

DRAWS = 300
SLOPE = 0.7


def independent(rng):
    x = rng.normal(size=150)
    return {"x": x, "y": SLOPE * x - 0.5 + rng.logistic(size=150) > 0}


def clustered(rng, clusters, size):
    """Rows of a cluster share much of x and of their noise, which stays logistic, so the slope is unchanged."""

    def shared(share):
        own = rng.normal(size=clusters * size)
        return math.sqrt(share) * np.repeat(rng.normal(size=clusters), size) + math.sqrt(1 - share) * own

    x, noise = shared(0.5), stats.logistic.ppf(stats.norm.cdf(shared(0.4)))
    return {"x": x, "y": SLOPE * x + noise > 0, "group": np.repeat(np.arange(clusters), size)}


def covers(model, slope, ci=None):
    row = model.coefficients(ci).row(1, named=True)
    return row["conf_low"] <= slope <= row["conf_high"]


@pytest.mark.parametrize(
    ("draw", "options", "ci"),
    [
        (independent, {}, "wald"),
        (independent, {}, "profile"),
        (lambda rng: clustered(rng, 15, 30), {"cluster": "group"}, None),
        (lambda rng: clustered(rng, 200, 6), {"cluster": "group"}, None),
    ],
    ids=["wald", "profile", "15 clusters", "200 clusters"],
)
def test_coverage(draw, options, ci):
    rng = np.random.default_rng(1)
    hits = sum(covers(oddsmith.fit(draw(rng), "y ~ x", **options), SLOPE, ci) for _ in range(DRAWS))
    assert stats.binomtest(hits, DRAWS, 0.95).pvalue > 0.01


def test_firth_covers_over_every_outcome_of_a_design_that_often_separates():
    size, intercept, slope = 8, -1.5, 2.5
    chances = stats.binom.pmf(np.arange(size + 1)[:, None], size, expit([intercept, intercept + slope]))
    covered = separated = 0.0
    for first, second in product(range(size + 1), repeat=2):
        chance = chances[first, 0] * chances[second, 1]
        separated += chance * bool({first, second} & {0, size})
        if 0 < first + second < 2 * size:  # a single outcome is refused, and counts as a miss
            table = {"x": [0, 1], "y": [first, second], "n": [size, size]}
            covered += chance * covers(oddsmith.fit(table, "y ~ x", trials="n", method="firth"), slope)
    assert separated > 0.25
    assert covered >= 0.93
