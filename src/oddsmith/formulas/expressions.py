"""The small trees that turn raw numeric columns into design columns. Every scorer and export walks them.

A node whose value is not a finite number makes the whole expression undefined for that row.
"""

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

type Function = Literal["negate", "abs", "sqrt", "exp", "log", "log2", "log10", "log1p"]
type Operator = Literal["+", "-", "*", "/", "**"]


class Value(msgspec.Struct, frozen=True, tag="value", omit_defaults=True):
    """A numeric column; `fill` stands in for its missing cells."""

    column: str
    fill: float | None = None


class Absent(msgspec.Struct, frozen=True, tag="absent"):
    """1 where a numeric column is missing, otherwise 0."""

    column: str


class Constant(msgspec.Struct, frozen=True, tag="constant"):
    value: float


class Call(msgspec.Struct, frozen=True, tag="call"):
    function: Function
    argument: Expression


class Operation(msgspec.Struct, frozen=True, tag="operation"):
    operator: Operator
    left: Expression
    right: Expression


class Piecewise(msgspec.Struct, frozen=True, tag="piecewise"):
    """One basis function of a spline.

    With i knots at or below x, its value is the cubic `pieces[i]`, constant first, in x - knots[max(i - 1, 0)].
    """

    argument: Expression
    knots: tuple[float, ...]
    pieces: tuple[tuple[float, float, float, float], ...]

    def __post_init__(self) -> None:
        if not self.knots or len(self.pieces) != len(self.knots) + 1:
            raise ValueError("a spline needs one more piece than it has knots")

    @property
    def anchors(self) -> tuple[float, ...]:
        """The origin of each piece."""
        return (self.knots[0], *self.knots)


type Expression = Value | Absent | Constant | Call | Operation | Piecewise


def columns_in(expression: Expression) -> Iterator[str]:
    """The raw columns that an expression reads, from left to right, with repeats."""
    match expression:
        case Value() | Absent():
            yield expression.column
        case Call() | Piecewise():
            yield from columns_in(expression.argument)
        case Operation():
            yield from columns_in(expression.left)
            yield from columns_in(expression.right)


def with_fills(expression: Expression, fill_of: Callable[[str], float | None]) -> Expression:
    """The same expression, with a stand-in for each column's missing cells."""
    match expression:
        case Value():
            return Value(expression.column, fill_of(expression.column))
        case Call() | Piecewise():
            return msgspec.structs.replace(expression, argument=with_fills(expression.argument, fill_of))
        case Operation(operator, left, right):
            return Operation(operator, with_fills(left, fill_of), with_fills(right, fill_of))
    return expression
