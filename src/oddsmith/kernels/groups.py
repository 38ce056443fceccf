"""Sums over the rows that share a code."""

from oddsmith.kernels.compiler import kernel
from oddsmith.records import Floats, Integers


@kernel
def add_by_code(codes: Integers, values: Floats, out: Floats) -> None:
    for i in range(len(codes)):
        out[codes[i]] += values[i]


@kernel
def add_rows_by_code(codes: Integers, rows: Floats, out: Floats) -> None:
    for i in range(len(codes)):
        code = codes[i]
        for j in range(rows.shape[1]):
            out[code, j] += rows[i, j]


@kernel
def add_by_pair(first: Integers, second: Integers, values: Floats, out: Floats) -> None:
    for i in range(len(first)):
        out[first[i], second[i]] += values[i]
