"""A blueprint's products, met with the rows of a decoded frame."""

from threading import Lock

import numpy as np
lazy import polars as pl

from oddsmith.formulas.blueprint import MISSING_CODE, Blueprint, FactorInput
from oddsmith.formulas.faults import Faults
from oddsmith.formulas.numbers import Numbers
from oddsmith.formulas.products import Product, products
from oddsmith.records import Floats, Integers


class Layout:
    """The lookup tables of a blueprint, made once for any number of blocks of rows."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.products = products(blueprint)
        self.level_of_code = {name: _level_of_code(factor) for name, factor in blueprint.factors.items()}
        self.shifts = {each: list(map(np.array, each.shifts(blueprint))) for each in self.products if each.factors}


def _level_of_code(factor: FactorInput) -> Integers:
    """Indexed by code - MISSING_CODE. Its last entry serves every higher code, none of which the fit saw."""
    table = np.full(max(factor.codes) - MISSING_CODE + 2, len(factor.levels))
    table[np.array(factor.codes) - MISSING_CODE] = np.arange(len(factor.levels))
    return table


class PlacedRows:
    """Some rows placed among a layout's levels, with the faults found in them so far."""

    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        blueprint = layout.blueprint
        self.layout = layout
        self._lock = Lock()  # columns may be filled on several threads
        self.numbers = Numbers(frame)
        self.faults = Faults.none(frame.height, blueprint.penalized)
        for name in blueprint.required:
            if (column := frame.get_column(name)).has_nulls():
                self.faults.record("missing", name, column.is_null().to_numpy())
        self.levels = {}
        for name, table in layout.level_of_code.items():
            column = frame.get_column(name)
            codes = (column.fill_null(MISSING_CODE) if column.has_nulls() else column).to_numpy()
            self.levels[name] = table.take(np.subtract(codes, MISSING_CODE, dtype=np.intp), mode="clip")
            self.faults.record("unseen", name, self.levels[name] == table[-1])

    def cells(self, product: Product) -> Integers:
        """Each row's cell of a product that has factors; the number of cells where it is in none."""
        steps = zip(product.factors, self.layout.shifts[product], strict=True)
        cells, *others = (shifts.take(self.levels[part.label]) for part, shifts in steps)
        return np.asarray(np.minimum(sum(others, cells), len(product.columns)) if others else cells)

    def check(self, product: Product, values: Floats) -> Floats:
        """Blame a product's term for any values that are not finite, and put zeros in their place."""
        finite = np.isfinite(values)
        if finite.all():
            return values
        with self._lock:
            self.faults.record("undefined", self.layout.blueprint.terms[product.term].label, ~finite)
        return np.where(finite, values, 0.0)
