"""A made-up table that every family can be fitted to."""

import numpy as np
import polars as pl

FAMILIES = {
    "binary": ("died ~ age + ward * smoker", {}),
    "firth": ("died ~ spline(age, df=3) + ward", {"method": "firth"}),
    "ridge": ("died ~ age + ward * smoker", {"l2": 2.0}),
    "empty": ("died ~ 1", {}),
    "multinomial": ("grade ~ age + ward", {}),
    "multinomial-lasso": ("grade ~ age + ward", {"l1": 1.0}),
    "ordinal": ("grade ~ log(age) + ward", {"family": "ordinal"}),
    "conditional": ("died ~ age + smoker", {"family": "conditional", "strata": "clinic"}),
}


def patients(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    age, smoker = rng.uniform(30, 90, rows), rng.random(rows) < 0.5
    risk = 0.03 * (age - 60) + 0.5 * smoker
    return pl.DataFrame(
        {
            "patient": [f"secret{number}" for number in range(rows)],
            "clinic": [f"private{number}" for number in rng.integers(20, size=rows)],
            "age": age,
            "ward": rng.choice(["east", "north", "west"], rows),
            "smoker": smoker,
            "grade": 1 + np.digitize(risk + rng.logistic(size=rows), [-1, 0.2, 1.4]),
            "died": np.where(risk + rng.logistic(size=rows) > 0.3, "yes", "no"),
        }
    )


def note(model, kind):
    return next((note.message for note in model.estimate.notes if note.kind == kind), None)
