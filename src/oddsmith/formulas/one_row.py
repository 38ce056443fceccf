"""The linear predictors of one dict of values, in plain Python."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from oddsmith.formulas.blueprint import MISSING_CODE, Blueprint, FactorInput
from oddsmith.formulas.expressions import Absent, Call, Constant, Expression, Operation, Piecewise, Value
from oddsmith.formulas.products import pad, products
from oddsmith.records import Floats
from oddsmith.tables import Column, Factor, ReadOptions, decode_value, find_name

type _Compiled = Callable[[list[float]], float]

_FUNCTIONS: dict[str, Callable[..., float]] = {
    "negate": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "log1p": math.log1p,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": math.pow,
}
_DEFAULTS = ReadOptions()


class RowScorer:
    """Built once per model. A call changes nothing in it, so threads can share one."""

    def __init__(
        self,
        blueprint: Blueprint,
        columns: Mapping[str, Column],
        coefficients: Floats,
        intercepts: Sequence[float] | Floats | None = None,
        options: ReadOptions = _DEFAULTS,
    ) -> None:
        self._columns, self._options, self._penalized = columns, options, blueprint.penalized
        self._required = frozenset(blueprint.required)
        self._numbers = tuple(blueprint.numbers)
        self._marks = options.missing_numbers
        self._level_of_code = {
            name: {code: level for level, code in enumerate(factor.codes)} for name, factor in blueprint.factors.items()
        }
        self._factors = [(name, *self._shortcuts(factor)) for name, factor in blueprint.factors.items()]

        padded = pad(blueprint, coefficients)
        number_at = {name: index for index, name in enumerate(self._numbers)}
        factor_at = {name: index for index, name in enumerate(blueprint.factors)}
        self._derived: list[_Compiled] = []
        self._lookups: list[tuple[int, list[list[float]]]] = []
        self._crossed: list[tuple[list[tuple[int, list[int]]], _Compiled, list[list[float]]]] = []
        slopes = padded[[-1] * len(self._numbers)].tolist()
        for product in products(blueprint):
            table, shifts = product.table(padded).tolist(), product.shifts(blueprint)
            match product.numbers, product.factors:
                case [Value(column, None)], [] if column in self._required:
                    slopes[number_at[column]] = list(
                        map(operator.add, slopes[number_at[column]], table[0], strict=True)
                    )
                case _, []:
                    self._derived.append(_compile_product(product.numbers, number_at))
                    slopes.append(table[0])
                case [], [part]:
                    self._lookups.append((factor_at[part.label], [table[cell] for cell in shifts[0]]))
                case _:
                    steps = list(zip((factor_at[part.label] for part in product.factors), shifts, strict=True))
                    self._crossed.append((steps, _compile_product(product.numbers, number_at), table))
        self._filled = blueprint.indicate
        self._intercepts = [0.0] * padded.shape[1] if intercepts is None else list(map(float, intercepts))
        self._slopes = [[row[index] for row in slopes] for index in range(padded.shape[1])]

    def __call__(self, row: Mapping[str, Any]) -> list[float] | None:
        """One value per linear predictor, or None for a row that cannot be scored."""
        # Every value is read before any is judged, so that a bad cell is an error whatever else the row lacks.
        numbers, levels, complete = [], [], True
        for name in self._numbers:
            value = row.get(name)
            if type(value) is int and -1e300 < value < 1e300:
                value = float(value)
            # x - x is zero only for a finite x.
            if type(value) is not float or value - value or value in self._marks:
                value = self._decode(row, name)
                if value is None:
                    value, complete = math.nan, complete and name not in self._required
            numbers.append(value)
        for name, kind, known in self._factors:
            value = row.get(name)
            level = known.get(value) if type(value) is kind else None
            if level is None:
                level = self._level(row, name)
                complete = complete and level >= 0
            levels.append(level)
        if not complete:
            return None
        rows = [table[levels[factor]] for factor, table in self._lookups]
        try:
            for steps, multiplier, table in self._crossed:
                cell, scale = sum([shifts[levels[factor]] for factor, shifts in steps]), multiplier(numbers)
                rows.append([scale * each for each in table[min(cell, len(table) - 1)]])
            derived = [compiled(numbers) for compiled in self._derived]
        except ArithmeticError, ValueError:
            return None
        # Filled columns act only through derived values, and their own places may hold NaN.
        numbers = ([0.0] * len(numbers) if self._filled else numbers) + derived
        sums = map(sum, zip(self._intercepts, *rows, strict=True))
        scores = [total + math.sumprod(numbers, slopes) for total, slopes in zip(sums, self._slopes, strict=True)]
        return scores if all(map(math.isfinite, scores)) else None

    def _shortcuts(self, factor: FactorInput) -> tuple[type, dict[Any, int]]:
        """The usual type of a factor's values, and the level of each that was seen in training."""
        column = self._columns[factor.name]
        assert isinstance(column, Factor)
        return type(column.labels[0]), factor.levels_by_value(column)

    def _decode(self, row: Mapping[str, Any], name: str) -> Any:
        return decode_value(row[find_name(name, row)], self._columns[name], self._options)

    def _level(self, row: Mapping[str, Any], name: str) -> int:
        """A level's index; the one after the last for an unseen level that adds nothing; or -1."""
        code, level_of = self._decode(row, name), self._level_of_code[name]
        if code is None and name in self._required:
            return -1
        return level_of.get(MISSING_CODE if code is None else code, len(level_of) if self._penalized else -1)


def _compile_product(expressions: Sequence[Expression], place: Mapping[str, int]) -> _Compiled:
    compiled = [_compile(expression, place) for expression in expressions]
    return compiled[0] if len(compiled) == 1 else lambda x: math.prod([each(x) for each in compiled])


def _compile(expression: Expression, place: Mapping[str, int]) -> _Compiled:
    match expression:
        case Value(column, fill):
            at = place[column]
            return operator.itemgetter(at) if fill is None else lambda x: fill if math.isnan(x[at]) else x[at]
        case Absent(column):
            at = place[column]
            return lambda x: float(math.isnan(x[at]))
        case Constant(value):
            return lambda _: value
        case Call(name, argument):
            function, inner = _FUNCTIONS[name], _compile(argument, place)
            return lambda x: function(inner(x))
        case Operation(name, left, right):
            function, first, second = _FUNCTIONS[name], _compile(left, place), _compile(right, place)
            return lambda x: _finite(function(first(x), second(x)))
        case Piecewise(argument, knots, pieces):
            inner, anchors = _compile(argument, place), expression.anchors

            def cubic(x: list[float]) -> float:
                value = inner(x)
                piece = bisect_right(knots, value)
                (a, b, c, d), t = pieces[piece], value - anchors[piece]
                return a + t * (b + t * (c + t * d))

            return cubic


def _finite(value: float) -> float:
    if value - value:
        raise OverflowError
    return value
