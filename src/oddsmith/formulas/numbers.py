"""Expressions and their derivatives, over the rows of a decoded frame. A missing or undefined value is NaN."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
lazy import polars as pl

from oddsmith.formulas.expressions import Absent, Call, Constant, Expression, Operation, Piecewise, Value, columns_in
from oddsmith.records import Floats

_UFUNCS: dict[str, np.ufunc] = {
    "negate": np.negative,
    "abs": np.absolute,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
}
_DERIVATIVES: dict[str, Callable[[Floats], Any]] = {
    "negate": lambda x: -1.0,
    "abs": np.sign,
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "exp": np.exp,
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * np.log(2)),
    "log10": lambda x: 1 / (x * np.log(10)),
    "log1p": lambda x: 1 / (1 + x),
}


class Numbers:
    """The numeric columns of one frame. Results may be views of it, and must not be written to."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self._located: dict[tuple[Expression, tuple[float, ...]], tuple[Any, Any]] = {}

    def raw(self, column: str) -> Floats:
        return self.frame.get_column(column).to_numpy()

    def product(self, expressions: Sequence[Expression]) -> Floats:
        if len(expressions) == 1 and type(expressions[0]) is Value:
            return self._value(expressions[0])  # type: ignore[no-any-return]
        with np.errstate(all="ignore"):
            return np.asarray(reduce(np.multiply, map(self._value, expressions)))

    def product_slope(self, expressions: Sequence[Expression], column: str) -> Floats:
        """The derivative of a product along a raw column."""
        total = np.zeros(self.frame.height)
        with np.errstate(all="ignore"):
            for index, expression in enumerate(expressions):
                if column in columns_in(expression):
                    others = map(self._value, [*expressions[:index], *expressions[index + 1 :]])
                    total += reduce(np.multiply, others, self._slope(expression, column))
        return total

    def _value(self, expression: Expression) -> Any:
        match expression:
            case Value(column, fill):
                values = self.raw(column)
                return values if fill is None else np.where(np.isnan(values), fill, values)
            case Absent(column):
                return np.isnan(self.raw(column)).astype(np.float64)
            case Constant(value):
                return np.float64(value)
            case Call(function, argument):
                result = _UFUNCS[function](self._value(argument))
            case Operation("**", left, right):
                base, exponent = self._value(left), self._value(right)
                # NaN ** 0 and 1 ** NaN are 1, which would hide an undefined operand.
                result = np.where(np.isnan(base) | np.isnan(exponent), np.nan, base**exponent)
            case Operation(operator, left, right):
                result = _UFUNCS[operator](self._value(left), self._value(right))
            case Piecewise():
                (a, b, c, d), t = self._piece(expression)
                result = a + t * (b + t * (c + t * d))
        infinite = np.isinf(result)
        return np.where(infinite, np.nan, result) if infinite.any() else result

    def _slope(self, expression: Expression, column: str) -> Any:
        if column not in columns_in(expression):
            return 0.0
        match expression:
            case Value(_, fill):
                # A stand-in does not move with the column.
                return 1.0 if fill is None else 1.0 - np.isnan(self.raw(column))
            case Call(function, argument):
                return _DERIVATIVES[function](self._value(argument)) * self._slope(argument, column)
            case Piecewise():
                (_, b, c, d), t = self._piece(expression)
                return (b + t * (2 * c + t * 3 * d)) * self._slope(expression.argument, column)
            case Operation():
                return self._operation_slope(expression, column)
        return 0.0

    def _operation_slope(self, operation: Operation, column: str) -> Any:
        u, v = self._value(operation.left), self._value(operation.right)
        du, dv = self._slope(operation.left, column), self._slope(operation.right, column)
        match operation.operator:
            case "+" | "-":
                return _UFUNCS[operation.operator](du, dv)
            case "*":
                return du * v + u * dv
            case "/":
                return (du - u / v * dv) / v
            case "**":
                along_base = np.where(v * du == 0, 0.0, v * u ** (v - 1) * du)
                return along_base + np.where(u * dv == 0, 0.0, u**v * np.log(u) * dv)

    def _piece(self, spline: Piecewise) -> tuple[Floats, Floats]:
        """Each row's four coefficients, and its distance from their origin."""
        key = (spline.argument, spline.knots)
        if key not in self._located:
            x = self._value(spline.argument)
            piece = np.searchsorted(spline.knots, x, side="right")
            self._located[key] = piece, x - np.take(spline.anchors, piece)
        piece, distance = self._located[key]
        return np.transpose(spline.pieces).take(piece, axis=1), distance
