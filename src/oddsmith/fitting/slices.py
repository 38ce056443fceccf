"""Made-up rows in which some columns vary and the others are held, and the training rows seen along those columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.fitting.rows import Rows
from oddsmith.formulas import FactorInput, NumberInput
from oddsmith.formulas.blueprint import MISSING_CODE
from oddsmith.inference.settings import column_of, predictor, read_setting
from oddsmith.records import Floats, Integers, Mask

type Input = NumberInput | FactorInput

_GROUPS = 10


@dataclass(frozen=True, slots=True)
class Slice:
    estimate: Estimate
    held: dict[str, float]
    """Each predictor's number or level code, and the offset."""

    def rows(self, varied: Mapping[str, Floats]) -> tuple[pl.DataFrame, Floats | None]:
        """A decoded frame and its offset, with a row for each of the varied values."""
        blueprint, offset = self.estimate.blueprint, self.estimate.roles.offset
        count = len(next(iter(varied.values())))
        values = {name: np.full(count, value) for name, value in self.held.items()} | dict(varied)
        frame = pl.DataFrame([column_of(blueprint, each.name, values[each.name].tolist()) for each in blueprint.inputs])
        return frame, values[offset.name] if offset else None


def find_input(estimate: Estimate, name: str) -> Input:
    name = predictor(estimate, str(name))
    return next(each for each in estimate.blueprint.inputs if each.name == name)


def typical_slice(estimate: Estimate, rows: Rows | None, at: Mapping[str, object] | None) -> Slice:
    """Hold numbers and the offset at their means and factors at their commonest levels, unless `at` says otherwise."""
    if estimate.family == "conditional":
        raise OddsmithError('A conditional model gives no probability outside a stratum. Use plot("odds").')
    held = {
        each.name: each.typical if isinstance(each, NumberInput) else each.codes[each.typical]
        for each in estimate.blueprint.inputs
    }
    if (offset := estimate.roles.offset) is not None:
        mean = 0 if rows is None or rows.offset is None else np.average(rows.offset, weights=rows.weights)
        held.setdefault(offset.name, float(mean))
    return Slice(estimate, held | read_setting(estimate, at))


def values_in(rows: Rows, column: Input) -> Floats:
    """Each row's number, NaN if it is missing, or the index of its level."""
    cells = rows.frame.get_column(column.name)
    if isinstance(column, NumberInput):
        return cells.to_numpy()
    levels = range(len(column.codes))
    return cells.cast(pl.Int32).fill_null(MISSING_CODE).replace_strict(column.codes, levels, default=None).to_numpy()


def observed_shares(rows: Rows, column: Input, classes: int, which: Mask | None = None) -> tuple[Floats, Floats]:
    """The middles of about ten groups of rows along a column, and a row per class of its shares in them."""
    values = values_in(rows, column)
    kept = ~np.isnan(values) if which is None else which & ~np.isnan(values)
    weights = rows.weights
    values, y, weights = values[kept], rows.y[kept], np.ones(kept.sum()) if weights is None else weights[kept]
    distinct, place = np.unique(values, return_inverse=True)
    groups: Integers = place
    count = int(np.clip(weights.sum() // 20, 3, _GROUPS))
    if isinstance(column, NumberInput) and len(distinct) > count:
        at_each = np.bincount(place, weights)
        groups = ((np.cumsum(at_each) - at_each / 2) * count / weights.sum()).astype(int)[place]
    totals = np.bincount(groups, weights)
    filled = totals > 0
    shares = np.array([np.bincount(groups, weights * (y == k))[filled] for k in range(classes)]) / totals[filled]
    return np.bincount(groups, weights * values)[filled] / totals[filled], shares


def spread_sample(rows: Rows, most: int) -> Rows:
    """At most about this many rows, the same ones every time, in which a rare class keeps a visible part."""
    if len(rows) <= most:
        return rows
    sizes = np.bincount(rows.y)
    chances = np.maximum(most / len(rows), 20 / sizes.clip(1))
    return rows.take(np.random.default_rng(0).random(len(rows)) < chances[rows.y])
