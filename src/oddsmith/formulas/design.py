"""The design matrix of a decoded frame, in raw units and without the intercept."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy import polars as pl

from oddsmith.formulas.blueprint import Blueprint
from oddsmith.formulas.expressions import Value
from oddsmith.formulas.faults import Faults
from oddsmith.formulas.layout import Layout, PlacedRows
from oddsmith.formulas.products import NO_COLUMN, Product
from oddsmith.matrices import Categorical, Dense, Matrix, stack
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats

_WIDEST_DENSE_FACTOR = 2
_CELLS_WORTH_THREADS = 4_000_000


@dataclass(frozen=True, slots=True)
class Design:
    """A row per row of the frame. Those that `faults` marks as unscored are finite, but mean nothing."""

    matrix: Matrix
    faults: Faults


def build(blueprint: Blueprint, frame: pl.DataFrame) -> Design:
    """Numbers and narrow factors share one dense array; wider factors stay integer codes."""
    block = PlacedRows(Layout(blueprint), frame)

    def values(product: Product) -> Floats | None:
        match product.numbers:
            case ():
                return None
            case (Value(column),) if not frame.get_column(column).has_nulls():
                return block.numbers.raw(column)  # decoding left only finite numbers
        return block.check(product, block.numbers.product(product.numbers))

    return Design(_assemble(block, frame.height, values), block.faults)


def derivative(blueprint: Blueprint, frame: pl.DataFrame, column: str) -> Matrix:
    """The derivative of the design along a raw numeric column. It is not finite where a term has no slope."""
    block = PlacedRows(Layout(blueprint), frame)
    return _assemble(block, frame.height, lambda product: block.numbers.product_slope(product.numbers, column))


def _assemble(block: PlacedRows, rows: int, values_of: Callable[[Product], Floats | None]) -> Matrix:
    narrow: list[tuple[Product, dict[int, int]]] = []  # with the design column of each cell that has one
    parts: list[Matrix] = []
    positions = []
    for product in block.layout.products:
        filled = {cell: column for cell, column in enumerate(product.columns) if column != NO_COLUMN}
        if len(filled) <= _WIDEST_DENSE_FACTOR:
            narrow.append((product, filled))
            continue
        codes = np.full(len(product.columns) + 1, len(filled), dtype=np.int32)
        codes[list(filled)] = np.arange(len(filled))
        parts.append(Categorical(codes.take(block.cells(product)), len(filled), values_of(product)))
        positions.append(np.array(list(filled.values())))

    dense_columns = sorted(column for _, filled in narrow for column in filled.values())
    place = {column: index for index, column in enumerate(dense_columns)}
    dense = np.empty((rows, len(dense_columns)), order="F")

    def fill(job: tuple[Product, dict[int, int]]) -> None:
        product, filled = job
        values = values_of(product)
        cells = block.cells(product) if product.factors else None
        for cell, column in filled.items():
            if cells is None:
                dense[:, place[column]] = values
            else:
                np.multiply(cells == cell, 1.0 if values is None else values, out=dense[:, place[column]])

    if dense.size < _CELLS_WORTH_THREADS:
        for job in narrow:
            fill(job)
    else:
        parallel_map(fill, narrow)
    if not parts:
        return Dense(dense)
    if dense_columns:
        parts.insert(0, Dense(dense))
        positions.insert(0, np.array(dense_columns))
    return stack(parts, positions)
