"""Products with a matrix in compressed rows. Indices are unsigned, which spares a test for negative ones.

A vector with an entry per column outgrows the cache, so the loops ask for its entries well before they are needed.
"""

import numpy as np

from oddsmith.kernels.compiler import helper, kernel, prefetch, scalar_kernel
from oddsmith.records import Floats, Integers

_AHEAD, _ONE, _TWO = np.uint64(96), np.uint64(1), np.uint64(2)
_CACHED = 200_000  # entries
_NEXT_PAGE = np.uint64(512)


@helper
def _read_ahead(columns: Integers, values: Floats, k: int) -> None:
    """The processor's own reading ahead stops at the end of each page."""
    prefetch(columns, k + _NEXT_PAGE)
    prefetch(values, k + _NEXT_PAGE)


@scalar_kernel
def times(starts: Integers, columns: Integers, values: Floats, vector: Floats, out: Floats) -> None:
    far, last = len(vector) > _CACHED, np.uint64(len(columns) - 1)
    for i in range(len(out)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            _read_ahead(columns, values, k)
            if far:
                prefetch(vector, columns[min(k + _AHEAD, last)])
            total += values[k] * vector[columns[k]]
        out[i] = total


@kernel
def transposed_times(starts: Integers, columns: Integers, values: Floats, vector: Floats, out: Floats) -> None:
    far, last = len(out) > _CACHED, np.uint64(len(columns) - 1)
    for i in range(len(vector)):
        factor = vector[i]
        if factor == 0:
            continue
        for k in range(starts[i], starts[i + 1]):
            _read_ahead(columns, values, k)
            if far:
                prefetch(out, columns[min(k + _AHEAD, last)])
            out[columns[k]] += values[k] * factor


@scalar_kernel
def gram_times(
    starts: Integers, columns: Integers, values: Floats, weights: Floats, rows: Floats, pairs: Floats
) -> None:
    """rows = weights * (rows + X @ v) and out += X.T @ rows, with v and out side by side in `pairs`."""
    far, last = len(pairs) > _CACHED, np.uint64(len(columns) - 1)
    for i in range(len(rows)):
        if weights[i] == 0:
            rows[i] = 0
            continue
        total = rows[i]
        for k in range(starts[i], starts[i + 1]):
            _read_ahead(columns, values, k)
            if far:
                prefetch(pairs, _TWO * columns[min(k + _AHEAD, last)])
            total += values[k] * pairs[_TWO * columns[k]]
        total *= weights[i]
        rows[i] = total
        for k in range(starts[i], starts[i + 1]):
            pairs[_TWO * columns[k] + _ONE] += values[k] * total


@kernel
def moments(starts: Integers, columns: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """Each column's weighted sum and sum of squares, side by side."""
    far, last = len(out) > _CACHED, np.uint64(len(columns) - 1)
    for i in range(len(weights)):
        weight = weights[i]
        if weight == 0:
            continue
        for k in range(starts[i], starts[i + 1]):
            _read_ahead(columns, values, k)
            if far:
                prefetch(out, _TWO * columns[min(k + _AHEAD, last)])
            place, value = _TWO * columns[k], values[k]
            out[place] += value * weight
            out[place + _ONE] += value * weight * value


@kernel
def half_gram(starts: Integers, columns: Integers, values: Floats, weights: Floats, out: Floats) -> None:
    """A matrix which, added to its transpose, gives X.T @ diag(weights) @ X."""
    for i in range(len(weights)):
        for k in range(starts[i], starts[i + 1]):
            term = values[k] * weights[i]
            row = out[columns[k]]
            row[columns[k]] += 0.5 * term * values[k]
            for other in range(starts[i], k):
                row[columns[other]] += term * values[other]


@kernel
def choose_columns(
    starts: Integers,
    columns: Integers,
    values: Floats,
    places: Integers,
    new_starts: Integers,
    new_columns: Integers,
    new_values: Floats,
) -> int:
    """Copy the entries whose column has a place, which is not negative. The outputs need one entry to spare."""
    count = 0
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            place = places[columns[k]]
            new_columns[count] = place
            new_values[count] = values[k]
            count += place >= 0
        new_starts[i + 1] = count
    return count
