"""Decoded frames made by hand, so that these tests do not depend on reading files."""

import numpy as np
import polars as pl

from oddsmith.formulas import build, learn, parse
from oddsmith.tables import UNSEEN, Factor, Number


def describe(data):
    """A Factor for each column that holds text, and a Number for the others."""
    columns = {}
    for name, cells in data.items():
        labels = sorted({cell for cell in cells if isinstance(cell, str)})
        columns[name] = Factor(name, tuple(map(str, labels))) if labels else Number(name)
    return columns


def encode(data, columns):
    def series(name, column):
        if isinstance(column, Number):
            return pl.Series(name, [None if cell is None else float(cell) for cell in data[name]], pl.Float64)
        codes = [None if cell is None else column.spellings.get(cell, UNSEEN) for cell in data[name]]
        return pl.Series(name, codes, pl.Int32)

    return pl.DataFrame([series(name, column) for name, column in columns.items()])


class Learned:
    """A right side learned from a dict of columns."""

    def __init__(self, right, data, **options):
        self.columns = describe(data)
        self.frame = encode(data, self.columns)
        self.formula = parse(f"y ~ {right}", ["y", *data])
        self.blueprint = learn(self.formula, self.columns, self.frame, **options)

    def encode(self, data):
        return encode(data, self.columns)

    def dense(self, frame=None):
        return build(self.blueprint, self.frame if frame is None else frame).matrix.to_dense()


def mixed(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "x": rng.normal(size=rows).tolist(),
        "z": rng.lognormal(size=rows).tolist(),
        "a": rng.permutation(np.resize(["p", "q"], rows)).tolist(),
        "b": rng.permutation(np.resize(["r", "s", "t"], rows)).tolist(),
        "c": rng.permutation(np.resize(["u", "v", "w", "x"], rows)).tolist(),
    }
