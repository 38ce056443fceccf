"""A blueprint flattened into the one shape that the design, the scorers and the exports all work from."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from oddsmith.formulas.blueprint import Blueprint, Indicators
from oddsmith.formulas.expressions import Expression
from oddsmith.records import Floats

NO_COLUMN = -1


@dataclass(frozen=True, slots=True, eq=False)
class Product:
    """The product of `numbers`, placed in the design column that the row's levels of `factors` select.

    `columns` has an entry per cell, that is, per combination of coded levels, the first factor varying fastest.
    Without factors there is one cell.
    """

    term: int
    numbers: tuple[Expression, ...]
    factors: tuple[Indicators, ...]
    columns: list[int]

    def shifts(self, blueprint: Blueprint) -> list[list[int]]:
        """For each factor, what each level, and lastly an unseen one, adds to a row's cell.

        A row whose shifts reach `len(columns)` is in no cell.
        """
        shifts, stride = [], 1
        for part in self.factors:
            width = blueprint.part_width(part)
            steps = [*range(0, width * stride, stride), len(self.columns)]
            if not part.full:
                steps.insert(blueprint.factors[part.label].reference, len(self.columns))
            shifts.append(steps)
            stride *= width
        return shifts

    def table(self, padded: Floats) -> Floats:
        """A row of coefficients per cell, then a row of zeros for rows that are in no cell."""
        return padded[[*self.columns, NO_COLUMN]]


def pad(blueprint: Blueprint, coefficients: Floats) -> Floats:
    """Coefficients as a matrix with a column per linear predictor, and a last row of zeros for `NO_COLUMN`."""
    coefficients = np.asarray(coefficients, dtype=np.float64)
    if len(coefficients) != blueprint.width:
        raise ValueError(f"{len(coefficients)} coefficients for {blueprint.width} design columns")
    matrix = coefficients[:, None] if coefficients.ndim == 1 else coefficients
    return np.vstack([matrix, np.zeros(matrix.shape[1])])


def products(blueprint: Blueprint) -> list[Product]:
    """Every product that fills a design column, in the order of the terms."""
    found = []
    for index, (term, span) in enumerate(zip(blueprint.terms, blueprint.spans, strict=True)):
        columns = list(span)
        if term.dropped:
            columns = [NO_COLUMN] * (len(span) + len(term.dropped))
            for cell, column in zip(blueprint.kept(index), span, strict=True):
                columns[cell] = column
        stride, cells, factors, choices = 1, [0], [], []
        for part in term.parts:
            width = blueprint.part_width(part)
            if isinstance(part, Indicators):
                factors.append(part)
                cells = [cell + slot * stride for slot in range(width) for cell in cells]
            else:
                choices.append([(slot * stride, expression) for slot, expression in enumerate(part.expressions)])
            stride *= width
        for choice in product(*choices):
            start = sum(shift for shift, _ in choice)
            filled = [columns[start + cell] for cell in cells]
            if max(filled, default=NO_COLUMN) != NO_COLUMN:
                found.append(Product(index, tuple(number for _, number in choice), tuple(factors), filled))
    return found
