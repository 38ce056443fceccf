"""Sums over the rows that share a code."""

import numpy as np

from oddsmith.kernels.compiler import kernel_after
from oddsmith.records import Floats, Integers


def _add_at(codes: Integers, values: Floats, out: Floats) -> None:
    # NumPy is several times quicker with one column at a time.
    for column, sums in zip(np.atleast_2d(values.T), np.atleast_2d(out.T), strict=True):
        np.add.at(sums, codes, column)


def _add_at_pairs(first: Integers, second: Integers, values: Floats, out: Floats) -> None:
    np.add.at(out.reshape(-1, copy=False), first * np.intp(out.shape[1]) + second, values)


@kernel_after(_add_at)
def add_by_code(codes: Integers, values: Floats, out: Floats) -> None:
    for i in range(len(codes)):
        out[codes[i]] += values[i]


@kernel_after(_add_at)
def add_rows_by_code(codes: Integers, values: Floats, out: Floats) -> None:
    for i in range(len(codes)):
        code = codes[i]
        for j in range(values.shape[1]):
            out[code, j] += values[i, j]


@kernel_after(_add_at_pairs)
def add_by_pair(first: Integers, second: Integers, values: Floats, out: Floats) -> None:
    for i in range(len(first)):
        out[first[i], second[i]] += values[i]
