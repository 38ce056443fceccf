"""What a blueprint needs to know of the rows, in sums that can be taken batch by batch and merged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
lazy import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.formulas.expressions import Value, columns_in
from oddsmith.formulas.formula import Formula
from oddsmith.formulas.numbers import Numbers
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats, Integers
from oddsmith.tables import Column, Factor
from oddsmith.tables.terminal import quoted

_ROWS_WORTH_THREADS = 100_000


class Spread(NamedTuple):
    """The cells present in a numeric column."""

    weight: float
    total: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Tally:
    """Tallies of batches that were decoded with the same columns can be added with `+`."""

    spreads: dict[str, Spread]
    level_weights: dict[str, list[float]]  # by code
    incomplete: frozenset[str]  # the columns with a missing cell

    def __add__(self, other: Tally) -> Tally:
        spreads = {}
        for name, a in self.spreads.items():
            b = other.spreads[name]
            spreads[name] = Spread(a.weight + b.weight, a.total + b.total, min(a.low, b.low), max(a.high, b.high))
        level_weights = {
            name: [a + b for a, b in zip_longest(weights, other.level_weights[name], fillvalue=0.0)]
            for name, weights in self.level_weights.items()
        }
        return Tally(spreads, level_weights, self.incomplete | other.incomplete)


def tally_rows(
    formula: Formula,
    columns: Mapping[str, Column],
    frame: pl.DataFrame,
    weights: Floats | None = None,
    rows: Integers | None = None,
) -> Tally:
    """Sum up a decoded batch's rows of positive weight, and refuse any on which a term is undefined.

    `rows` gives each row's number in the user's table, for errors.
    """
    if weights is not None and not (counted := weights > 0).all():
        rows = np.flatnonzero(counted) + 1 if rows is None else np.asarray(rows)[counted]
        frame, weights = frame.filter(counted), weights[counted]
    numeric, level_weights, incomplete = {}, {}, set()
    with np.errstate(over="ignore", invalid="ignore"):
        for name in formula.columns:
            cells, shares = frame.get_column(name), weights
            if cells.has_nulls():
                incomplete.add(name)
                shares = None if weights is None else weights[cells.is_not_null().to_numpy()]
                cells = cells.alias("").drop_nulls()
            if not isinstance(columns[name], Factor):
                numeric[name] = cells.to_numpy(), shares
            elif name in formula.numbers:
                raise OddsmithError(
                    f"Column {quoted(name)} holds categories, so the formula cannot compute with it. "
                    "Use it by its name alone, or correct its cells to numbers."
                )
            else:
                # Shifting by one sets aside the code of an unseen level.
                level_weights[name] = np.bincount(cells.to_numpy() + 1, shares)[1:].tolist()
        each = parallel_map if frame.height >= _ROWS_WORTH_THREADS else map
        spreads = dict(zip(numeric, each(lambda pair: _spread(*pair), numeric.values()), strict=True))
    _refuse_undefined(formula, spreads, Numbers(frame), rows)
    return Tally(spreads, level_weights, frozenset(incomplete))


def _spread(values: Floats, weights: Floats | None) -> Spread:
    if not len(values):
        return Spread(0.0, 0.0, math.inf, -math.inf)
    weight, total = (
        (len(values), values.sum()) if weights is None else (weights.sum(), np.einsum("i,i", values, weights))
    )
    return Spread(float(weight), float(total), float(values.min()), float(values.max()))


def _refuse_undefined(formula: Formula, spreads: Mapping[str, Spread], numbers: Numbers, rows: Integers | None) -> None:
    for term in formula.terms:
        if len(term) == 1 and term[0].expression is None:
            continue
        numeric = [variable for variable in term if variable.expression or variable.label in spreads]
        if not any(variable.expression for variable in numeric):
            # Plain columns are finite, so only their product can fail, and its bound is known.
            bound = math.prod(max(-spreads[each.label].low, spreads[each.label].high) for each in numeric)
            if math.isfinite(bound):
                continue
        expressions = [variable.expression or Value(variable.label) for variable in numeric]
        undefined = ~np.isfinite(numbers.product(expressions))
        if not undefined.any():
            continue
        raw = {name: numbers.raw(name) for expression in expressions for name in columns_in(expression)}
        for values in raw.values():
            undefined &= ~np.isnan(values)
        if undefined.any():
            first = int(undefined.argmax())
            cells = " and ".join(f"{quoted(name)} is {values[first]:.15g}" for name, values in raw.items())
            raise OddsmithError(
                f"Term {quoted(':'.join(variable.label for variable in term))}, "
                f"row {first + 1 if rows is None else rows[first]}: the result is not a finite number where {cells}. "
                "Correct or leave out such rows, or change the term: log(x) needs x above 0, and log1p(x) allows 0."
            )
