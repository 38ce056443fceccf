"""Expressions as SQL. Where one is undefined the result is NULL, as PostgreSQL would otherwise stop the query."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import batched

from sqlglot import exp

from oddsmith.formulas.expressions import Absent, Call, Constant, Expression, Operation, Piecewise, Value

type Sql = exp.Expr

LARGEST = sys.float_info.max
SAFE_EXPONENT = 700.0  # e to plus or minus this is an ordinary double
_OVERFLOW_EXPONENT = 709.78
_SERIES_REACH = 1e-5
_SUM_LENGTH = 40  # SQLite limits the depth of an expression, so long sums are bracketed in groups
_MAX_NODES = 20_000


class TooLargeError(Exception):
    """Guards repeat their arguments, so deeply nested functions grow without bound."""


def number(value: float) -> Sql:
    """A literal. The exponent makes it a double where it would otherwise be a decimal of limited scale."""
    text = repr(float(value))
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def double(value: Sql) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def apply(kind: type[exp.Expr], value: Sql) -> Sql:
    return kind(this=value.copy())


def combine(kind: type[exp.Expr], left: Sql | float, right: Sql | float) -> Sql:
    """A binary operation, with brackets only around operands that need them."""
    first, second = (side.copy() if isinstance(side, exp.Expr) else number(side) for side in (left, right))
    if kind in (exp.Sub, exp.Add, exp.Mul, exp.Div):
        loose = (exp.Add, exp.Sub) if kind in (exp.Mul, exp.Div) else ()
        first = exp.Paren(this=first) if isinstance(first, loose) else first
        second = exp.Paren(this=second) if isinstance(second, exp.Add | exp.Sub | exp.Mul | exp.Div) else second
    # Both sides are doubles already, so division needs none of the casts that SQLGlot would add.
    return (
        exp.Div(this=first, expression=second, typed=True) if kind is exp.Div else kind(this=first, expression=second)
    )


def total(values: Sequence[Sql]) -> Sql:
    """The sum of values, which it takes over."""
    if len(values) > _SUM_LENGTH:
        return total([exp.Paren(this=total(group)) for group in batched(values, _SUM_LENGTH, strict=False)])
    return reduce(lambda left, right: exp.Add(this=left, expression=right), values)


def case(branches: Iterable[tuple[Sql, Sql]], default: Sql | None = None, subject: Sql | None = None) -> Sql:
    ifs = [exp.If(this=condition.copy(), true=value.copy()) for condition, value in branches]
    default = default and default.copy()
    return exp.Case(this=subject and subject.copy(), ifs=ifs, default=default) if ifs else default or exp.Null()


def is_null(value: Sql) -> Sql:
    return exp.Is(this=value.copy(), expression=exp.Null())


def within(value: Sql, bound: float) -> Sql:
    """False for NaN too, whether a database sorts it above all numbers or compares it as IEEE does."""
    return combine(exp.LTE, apply(exp.Abs, value), bound)


def bounded_exp(value: Sql) -> Sql:
    """e to a power of any finite size, held where it neither overflows nor underflows."""
    held = combine(exp.Mul, apply(exp.Sign, value), SAFE_EXPONENT)
    return exp.Exp(this=case([(within(value, SAFE_EXPONENT), value), (within(value, LARGEST), held)]))


def translate(expression: Expression, column_of: Callable[[str], Sql]) -> Sql:
    """`column_of` gives a raw column as a double that is NULL where missing."""
    match expression:
        case Value(column, fill):
            value = column_of(column)
            return value if fill is None else exp.Coalesce(this=value, expressions=[number(fill)])
        case Absent(column):
            return case([(is_null(column_of(column)), number(1))], number(0))
        case Constant(value):
            return number(value)
        case Call(function, argument):
            result = _call(function, translate(argument, column_of))
        case Operation("**", left, Constant(power)):
            result = _fixed_power(translate(left, column_of), power)
        case Operation(operator, left, right):
            result = _operation(operator, translate(left, column_of), translate(right, column_of))
        case Piecewise():
            result = _piecewise(expression, translate(expression.argument, column_of))
    if sum(1 for _ in result.walk()) > _MAX_NODES:
        raise TooLargeError
    return result


def _call(function: str, x: Sql) -> Sql:
    match function:
        case "negate":
            return combine(exp.Mul, -1.0, x)
        case "abs":
            return apply(exp.Abs, x)
        case "sqrt":
            return case([(combine(exp.GTE, x, 0.0), apply(exp.Sqrt, x))])
        case "exp":
            return _within_range(x, apply(exp.Exp, x))
        case "log1p":
            # 1 + x would round a small x away.
            series = combine(exp.Mul, x, combine(exp.Sub, 1.0, combine(exp.Div, x, 2.0)))
            return case([(within(x, _SERIES_REACH), series)], _call("log", combine(exp.Add, 1.0, x)))
        case "log2" | "log10":
            return combine(exp.Div, _call("log", x), math.log(int(function.removeprefix("log"))))
    return case([(combine(exp.GT, x, 0.0), apply(exp.Ln, x))])


def _within_range(logarithm: Sql, value: Sql) -> Sql:
    """`value`, but 0 where it would underflow and NULL where it would overflow."""
    tiny, finite = combine(exp.LT, logarithm, -SAFE_EXPONENT), combine(exp.LT, logarithm, _OVERFLOW_EXPONENT)
    return case([(tiny, number(0)), (finite, value)])


def _operation(operator: str, left: Sql, right: Sql) -> Sql:
    if operator == "/":
        return combine(exp.Div, left, _nonzero(right))
    if operator != "**":
        return combine({"+": exp.Add, "-": exp.Sub, "*": exp.Mul}[operator], left, right)
    power = combine(exp.Pow, left, right)
    real = exp.or_(combine(exp.GT, left, 0.0), combine(exp.EQ, right, apply(exp.Floor, right)))
    size = combine(exp.Mul, right, exp.Ln(this=apply(exp.Abs, _nonzero(left))))
    of_zero = case([(combine(exp.GTE, right, 0.0), power)])
    return case([(combine(exp.EQ, left, 0.0), of_zero), (real, _within_range(size, power))])


def _fixed_power(base: Sql, power: float) -> Sql:
    if power.is_integer():
        return combine(exp.Pow, base if power >= 0 else _nonzero(base), power)
    return case([(combine(exp.GTE if power > 0 else exp.GT, base, 0.0), combine(exp.Pow, base, power))])


def _nonzero(value: Sql) -> Sql:
    return exp.Nullif(this=value.copy(), expression=number(0))


def _piecewise(spline: Piecewise, x: Sql) -> Sql:
    if all(piece[1:] == (1.0, 0.0, 0.0) for piece in spline.pieces):
        return combine(exp.Sub, x, spline.knots[0])
    conditions = [combine(exp.LT, x, knot) for knot in spline.knots] + [combine(exp.GTE, x, spline.knots[-1])]
    cubics = []
    for anchor, piece in zip(spline.anchors, spline.pieces, strict=True):
        distance, coefficients = combine(exp.Sub, x, anchor), list(piece)
        while len(coefficients) > 1 and not coefficients[-1]:
            coefficients.pop()
        cubic = number(coefficients.pop())
        for coefficient in reversed(coefficients):
            cubic = combine(exp.Add, coefficient, combine(exp.Mul, distance, cubic))
        cubics.append(cubic)
    return case(zip(conditions, cubics, strict=True))
