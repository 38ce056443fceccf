import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def reference():
    return json.loads((HERE / "reference.json").read_text())


@pytest.fixture(scope="session")
def birds():
    return pl.read_csv(HERE.parents[1] / "examples/penguins.csv", null_values="NA").drop_nulls()


@pytest.fixture(scope="session")
def draw():
    """Makes a table with a binary target `y`, and a target `k` of three ordered classes."""

    def table(rows, seed=0):
        random = np.random.default_rng(seed)
        a, b = random.normal(size=rows), random.integers(0, 4, rows) / 2
        latent = a - b + random.logistic(size=rows)
        return pl.DataFrame(
            {
                "a": a,
                "b": b,
                "g": random.choice(["p", "q", "r"], rows),
                "w": random.integers(1, 4, rows),
                "y": (latent > 0).astype(int),
                "k": np.digitize(latent, [-1.5, 0.3]),
            }
        )

    return table
