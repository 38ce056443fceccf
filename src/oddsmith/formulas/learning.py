"""A formula and the rows used, to a blueprint."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
lazy import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.formulas.blueprint import (
    MISSING_CODE,
    Blueprint,
    FactorInput,
    Indicators,
    NumberInput,
    Numeric,
    Part,
    Term,
)
from oddsmith.formulas.coding import fully_coded
from oddsmith.formulas.expressions import Absent, Expression, Value, with_fills
from oddsmith.formulas.formula import Formula
from oddsmith.formulas.numbers import Numbers
from oddsmith.formulas.splines import counted_quantiles, natural_basis
from oddsmith.formulas.tally import Spread, Tally, tally_rows
from oddsmith.formulas.variables import Variable
from oddsmith.records import Floats, Integers, Note
from oddsmith.tables import UNSEEN, Column, Factor
from oddsmith.tables.terminal import listed, quoted

# Exact quantiles of an expression over the rows used, at the given probabilities. Missing cells are ignored.
type Quantiles = Callable[[Expression, Sequence[float]], Floats]

_LEVELS_SHOWN = 10
_WIDEST_KNOT_GAP = 1e70  # a cubic's coefficients hold its inverse cube


def learn(
    formula: Formula,
    columns: Mapping[str, Column],
    frame: pl.DataFrame,
    *,
    weights: Floats | None = None,
    survey: bool = False,
    indicate: bool = False,
    penalized: bool = False,
    unpenalized: Collection[str] = (),
    intercept: bool | None = None,
    rows: Integers | None = None,
) -> Blueprint:
    """Learn a blueprint from a decoded frame, whose incomplete rows are already gone unless `indicate`.

    `weights` count like rows; `survey` weights do not, so they move no knot or median. `rows` numbers the rows for
    errors. The other options are those of `draw_up`.
    """
    return draw_up(
        formula,
        columns,
        tally_rows(formula, columns, frame, weights, rows),
        quantiles_of(frame, weights, survey),
        indicate=indicate,
        penalized=penalized,
        unpenalized=unpenalized,
        intercept=intercept,
    )


def quantiles_of(frame: pl.DataFrame, weights: Floats | None = None, survey: bool = False) -> Quantiles:
    """Quantiles over a decoded frame, which needs only the columns that are asked about."""

    def quantiles(expression: Expression, probabilities: Sequence[float]) -> Floats:
        values = Numbers(frame).product([expression])
        if weights is None:
            return counted_quantiles(values, None, probabilities)
        counted = weights > 0
        return counted_quantiles(values[counted], None if survey else weights[counted], probabilities)

    return quantiles


def draw_up(
    formula: Formula,
    columns: Mapping[str, Column],
    sums: Tally,
    quantiles: Quantiles,
    *,
    indicate: bool = False,
    penalized: bool = False,
    unpenalized: Collection[str] = (),
    intercept: bool | None = None,
) -> Blueprint:
    """Fix a blueprint from the tally of all rows. `quantiles` is asked only for knots and medians.

    If `penalized`, every level has a column, except in the terms labelled in `unpenalized`. `intercept` overrides
    the formula's, for families whose cuts or strata take its place.
    """
    inputs: dict[str, NumberInput | FactorInput] = {}
    fills: dict[str, float] = {}
    notes: list[Note] = []
    for name in formula.columns:
        if isinstance(column := columns[name], Factor):
            gaps = indicate and name in sums.incomplete
            inputs[name] = _factor_input(column, sums.level_weights[name], formula.references.get(name), gaps, notes)
        else:
            if indicate:
                fills[name] = float(quantiles(Value(name), [0.5])[0])
            inputs[name] = _number_input(name, sums.spreads[name], fills.get(name))

    intercept = formula.intercept if intercept is None else intercept
    factors = {name: each for name, each in inputs.items() if isinstance(each, FactorInput)}
    full = fully_coded(formula, factors, intercept) if factors else set()
    numerics: dict[Variable, Numeric] = {}
    terms: list[Term] = []
    unmarked = {name for name in fills if name in sums.incomplete}
    for index, (label, variables) in enumerate(zip(formula.labels, formula.terms, strict=True)):
        parts: list[Part] = []
        for variable in variables:
            if variable.expression is None and (factor := factors.get(variable.label)):
                every_level = (index, factor.name) in full or (penalized and label not in unpenalized)
                # A lone level keeps its constant column, so that it is reported like any other aliased one.
                parts.append(Indicators(factor.name, every_level or len(factor.levels) == 1))
                continue
            if variable not in numerics:
                numerics[variable] = _numeric(variable, quantiles, fills, notes)
            parts.append(numerics[variable])
        terms.append(Term(label, tuple(parts)))
        if unmarked:
            terms += _missing_marks(terms[-1], unmarked)
    return Blueprint(intercept, tuple(inputs.values()), tuple(terms), penalized, indicate, tuple(notes))


def _missing_marks(term: Term, unmarked: set[str]) -> Iterator[Term]:
    """The indicator of each filled column that `term` is the first to use."""
    for name in term.columns:
        if name in unmarked:
            unmarked.remove(name)
            label = f"{name}[missing]"
            yield Term(label, (Numeric(label, (Absent(name),)),))


def _number_input(name: str, spread: Spread, fill: float | None) -> NumberInput:
    if not spread.weight:
        raise _no_values(name)
    mean = spread.total / spread.weight
    typical = min(max(mean, spread.low), spread.high) if math.isfinite(mean) else spread.low / 2 + spread.high / 2
    return NumberInput(name, typical, spread.low, spread.high, fill)


def _factor_input(
    column: Factor, weights: Sequence[float], reference: str | None, gaps: bool, notes: list[Note]
) -> FactorInput:
    codes = [code for code, weight in enumerate(weights) if weight > 0]
    if not codes:
        raise _no_values(column.name)
    levels = [column.levels[code] for code in codes]
    commonest = codes.index(weights.index(max(weights)))
    wanted = codes[0] if reference is None else column.code(reference)
    if wanted == UNSEEN:
        shown = listed(map(quoted, levels), _LEVELS_SHOWN)
        raise OddsmithError(
            f"Column {quoted(column.name)} has no level {quoted(str(reference))}. Choose the reference among {shown}."
        )
    if wanted not in codes:
        # A fold or a bootstrap sample may lack a rare reference, and no probability depends on the choice.
        message = (
            f"No row used has level {quoted(reference)} of {quoted(column.name)}: {quoted(levels[0])} is the reference."
        )
        notes.append(Note("reference", message))
        wanted = codes[0]
    if gaps:
        name, taken = "missing", set(column.levels)
        while name in taken:
            name = f"({name})"
        levels.append(name)
        codes.append(MISSING_CODE)
    return FactorInput(column.name, tuple(levels), tuple(codes), codes.index(wanted), commonest)


def _no_values(name: str) -> OddsmithError:
    return OddsmithError(f"Column {quoted(name)} has no value in the rows used. Leave it out of the formula.")


def _numeric(variable: Variable, quantiles: Quantiles, fills: Mapping[str, float], notes: list[Note]) -> Numeric:
    observed = variable.expression or Value(variable.label)
    filled = with_fills(observed, fills.get) if fills else observed
    if variable.df is None:
        return Numeric(variable.label, (filled,))
    knots = np.unique(quantiles(observed, [step / variable.df for step in range(variable.df + 1)]))
    if np.isnan(knots).any():
        raise OddsmithError(f"Term {quoted(variable.label)} has no value in the rows used. Leave it out.")
    if not all(1 / _WIDEST_KNOT_GAP < high - low < _WIDEST_KNOT_GAP for low, high in pairwise(knots.tolist())):
        raise OddsmithError(f"The values in {quoted(variable.label)} are too large or too small. Rescale them.")
    basis = natural_basis(filled, knots.tolist())
    if len(basis) < variable.df:
        message = f"{variable.label} has df={len(basis)}, not {variable.df}: ties put some of its knots together."
        notes.append(Note("spline", message))
    return Numeric(variable.label, basis)
