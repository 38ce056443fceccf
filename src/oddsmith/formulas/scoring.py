"""Linear predictors straight from a decoded frame, a block of rows at a time, with no design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
lazy import polars as pl

from oddsmith.formulas.blueprint import Blueprint
from oddsmith.formulas.faults import Faults
from oddsmith.formulas.layout import Layout, PlacedRows
from oddsmith.formulas.products import Product, pad
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats

_BLOCK_CELLS = 1 << 17
_FEWEST_BLOCK_ROWS = 1 << 13


@dataclass(frozen=True, slots=True)
class Scores:
    """`values` are NaN in the rows that `faults` marks as unscored."""

    values: Floats
    faults: Faults


def score(blueprint: Blueprint, frame: pl.DataFrame, coefficients: Floats) -> Scores:
    """The design times `coefficients`, a vector or a column per linear predictor. No intercept is added."""
    sums, faults = _add_up(blueprint, frame, coefficients, [0] * len(blueprint.terms), 1)
    return Scores(sums[0, 0] if np.ndim(coefficients) == 1 else sums[0].T, faults)


def contributions(
    blueprint: Blueprint, frame: pl.DataFrame, coefficients: Floats, means: Floats | None = None
) -> Scores:
    """Each term's share of `score`: rows by terms, and by linear predictors if there are several.

    With the `design_means` of the training rows, shares are measured from the average row's.
    """
    sums, faults = _add_up(blueprint, frame, coefficients, range(len(blueprint.terms)), len(blueprint.terms))
    if means is not None:
        centre, padded = np.asarray(means), pad(blueprint, coefficients)
        for share, span in zip(sums, blueprint.spans, strict=True):
            share -= (centre[span.start : span.stop] @ padded[span.start : span.stop])[:, None]
    return Scores(sums[:, 0].T if np.ndim(coefficients) == 1 else sums.transpose(2, 0, 1), faults)


def design_means(blueprint: Blueprint, frame: pl.DataFrame, weights: Floats | None = None) -> Floats:
    """The weighted mean of each design column over the rows that can be scored."""
    block = PlacedRows(Layout(blueprint), frame)
    for product in block.layout.products:
        if product.numbers:
            block.check(product, block.numbers.product(product.numbers))
    shares = np.where(block.faults.unscored, 0.0, 1.0 if weights is None else weights)
    shares /= shares.sum()
    means = np.zeros(blueprint.width + 1)
    for product in block.layout.products:
        values = shares * block.check(product, block.numbers.product(product.numbers)) if product.numbers else shares
        count = len(product.columns)
        sums = np.bincount(block.cells(product), values, count)[:count] if product.factors else values.sum()
        means[product.columns] = sums
    return means[:-1]


def _add_up(
    blueprint: Blueprint, frame: pl.DataFrame, coefficients: Floats, group_of_term: Sequence[int], groups: int
) -> tuple[Floats, Faults]:
    """Sums by group of terms, linear predictor and row."""
    layout, padded = Layout(blueprint), pad(blueprint, coefficients)
    tables = [np.ascontiguousarray(product.table(padded).T) for product in layout.products]
    sums = np.zeros((groups, padded.shape[1], frame.height))
    size = max(_BLOCK_CELLS // padded.shape[1], _FEWEST_BLOCK_ROWS)

    def add_block(start: int) -> Faults:
        block, out = PlacedRows(layout, frame.slice(start, size)), sums[:, :, start : start + size]
        with np.errstate(all="ignore"):
            for product, table in zip(layout.products, tables, strict=True):
                out[group_of_term[product.term]] += _share(block, product, table)
            broken = ~np.isfinite(out).all(axis=(0, 1))
            if (broken & ~block.faults.unscored).any():
                for product, table in zip(layout.products, tables, strict=True):
                    block.check(product, _share(block, product, table).sum(axis=0))
                block.faults.record("undefined", "the sum of the terms", broken & ~block.faults.undefined)
        out[:, :, block.faults.unscored] = np.nan
        return block.faults

    if frame.height <= size:
        return sums, add_block(0)
    return sums, Faults.join(parallel_map(add_block, range(0, frame.height, size)))


def _share(block: PlacedRows, product: Product, table: Floats) -> Floats:
    coefficients = table.take(block.cells(product), axis=1) if product.factors else table[:, :1]
    return coefficients * block.numbers.product(product.numbers) if product.numbers else coefficients
