"""Models to draw, and ways to read a picture."""

from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.text import Text

import oddsmith

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
HOSTILE = ("<script>alert(1)</script>", "=1+1", "$x^$", "年龄", "_hidden")


def rows(count=240, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count))
    group = random.choice(["a", "b", "c"], count)
    latent = x - 0.5 * z + (group == "b") + random.logistic(size=count)
    return {
        "x": x,
        "z": 50 + 10 * z,
        "group": group,
        "y": (latent > 0.5).astype(int),
        "grade": np.digitize(latent, [-0.5, 1.2]),
        "set": np.arange(count) // 4,
        "w": random.integers(1, 4, count),
    }


@cache
def model(name):
    target, options = {
        "binary": ("y", {}),
        "weighted": ("y", {"weights": "w"}),
        "firth": ("y", {"method": "firth"}),
        "lasso": ("y", {"l1": "cv"}),
        "generative": ("y", {"method": "generative"}),
        "multinomial": ("grade", {}),
        "ridge-multinomial": ("grade", {"l2": 1}),
        "ordinal": ("grade", {"family": "ordinal"}),
        "conditional": ("y", {"family": "conditional", "strata": "set"}),
    }[name]
    return oddsmith.fit(rows(), f"{target} ~ x + z + group", **options)


@cache
def hostile_model():
    data = rows()
    script, formula, mathematics, chinese, hidden = HOSTILE
    table = {
        mathematics: data["x"],
        chinese: data["z"],
        formula: [{"a": script, "b": hidden, "c": mathematics}[level] for level in data["group"]],
        script: np.where(data["y"], mathematics, formula),
    }
    return oddsmith.fit(table, positive=mathematics)


def words(figure):
    """All that is written on a figure once it is drawn."""
    figure.draw_without_rendering()
    return "\n".join(text.get_text() for text in figure.findobj(Text) if text.get_visible())
