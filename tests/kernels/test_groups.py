"""Sums by code have the same bits before and after their loops are compiled."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.kernels import groups

MIDDLING_FIT = """
import sys, numpy as np, oddsmith, polars as pl
rng = np.random.default_rng(0)
table = pl.DataFrame({name: [f"level {code}" for code in rng.integers(0, 30, 30_000)] for name in "ab"})
oddsmith.fit(table.with_columns(x=rng.normal(size=30_000), y=rng.integers(0, 2, 30_000)), "y")
print("numba" in sys.modules, "oddsmith.kernels.groups" in sys.modules)
"""


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@settings(deadline=None)
@given(rows=st.integers(0, 200), levels=st.integers(1, 9), width=st.integers(1, 4), seed=st.integers(0, 99))
def test_both_ways_give_the_products_with_indicator_columns(precision, rows, levels, width, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.integers(0, levels, rows, np.uint32), rng.integers(0, width, rows, np.uint32)
    values, table = rng.normal(size=rows).astype(precision), rng.normal(size=(rows, width)).astype(precision)
    indicators = np.eye(levels)[first].T
    for loop, arguments, expected in [
        (groups.add_by_code, (first, values), indicators @ values),
        (groups.add_rows_by_code, (first, table), indicators @ table),
        (groups.add_by_pair, (first, second, values), indicators * values @ np.eye(width)[second]),
    ]:
        before, after = np.zeros_like(expected), np.zeros_like(expected)
        loop._stand_in(*arguments, before)
        loop.compiled()(*arguments, after)
        assert before.tobytes() == after.tobytes()
        np.testing.assert_allclose(after, expected, rtol=0, atol=1e-12)


def test_a_middling_table_of_factors_does_not_load_numba():
    assert subprocess.check_output([sys.executable, "-c", MIDDLING_FIT], text=True).split() == ["False", "True"]
