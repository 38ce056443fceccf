"""The leaves of a formula: columns, and the calls that transform them."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast, get_args

from oddsmith.errors import OddsmithError
from oddsmith.formulas.expressions import Call, Constant, Expression, Function, Operation, Operator, Value, columns_in
from oddsmith.formulas.syntax import Node
from oddsmith.tables import find_name
from oddsmith.tables.terminal import quoted

MAX_STEPS = 60
MAX_SPLINE_DF = 50
_DEFAULT_DF = 4
_FUNCTIONS = [name for name in get_args(Function.__value__) if name != "negate"]


class Variable(NamedTuple):
    """A column as it is, which may prove a number or a factor; or an expression of numbers, perhaps as a spline."""

    label: str
    expression: Expression | None = None
    df: int | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.label,) if self.expression is None else tuple(columns_in(self.expression))


class Variables:
    """Reads the leaves of one formula, and remembers what they say about each column."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text = text
        self.names = dict.fromkeys(names)
        self.references: dict[str, str | None] = {}  # a key for each column inside C()
        self.splined: set[str] = set()
        self.named: set[str] = set()
        self._spelt: dict[str, str] = {}
        self._transforms: dict[tuple[Expression, int | None], Variable] = {}
        self._steps = 0

    def read(self, node: Node) -> Variable:
        if node.kind == "name":
            return Variable(self._column(node))
        label = node.written(self.text)
        if node.text == "C":
            return self._factor(node, label)
        self._steps, df = 0, None
        if node.text == "spline":
            argument, option = _arguments(node, "df", "spline(x, df=4)", label)
            expression, df = self._arithmetic(argument, label), _degrees_of_freedom(option, label)
            self.splined.update(columns_in(expression))
        else:
            expression = self._arithmetic(node, label)
        if next(columns_in(expression), None) is None:
            raise OddsmithError(f"The term {quoted(label)} uses no column. Take it out of the formula.")
        # However it is spaced, a transform is one variable, under its first spelling.
        return self._transforms.setdefault((expression, df), Variable(label, expression, df))

    def _column(self, node: Node) -> str:
        if node.text not in self._spelt:
            self._spelt[node.text] = find_name(node.text, self.names)
        self.named.add(self._spelt[node.text])
        return self._spelt[node.text]

    def _factor(self, node: Node, label: str) -> Variable:
        usage = 'C(column) or C(column, reference="level")'
        argument, option = _arguments(node, "reference", usage, label)
        reference = None if option is None else _literal(option)
        if argument.kind != "name" or (option is not None and reference is None):
            raise OddsmithError(f"{quoted(label)} cannot be read. Write {usage}.")
        name = self._column(argument)
        earlier = self.references.get(name)
        if earlier is not None and reference not in (None, earlier):
            raise OddsmithError(f"The formula gives column {quoted(name)} two reference levels. Keep one.")
        self.references[name] = earlier if reference is None else reference
        return Variable(name)

    def _arithmetic(self, node: Node, label: str) -> Expression:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise OddsmithError(
                f"The term {quoted(label)} has over {MAX_STEPS} parts. Compute it as a column of the table instead."
            )
        if node.kind == "name":
            return Value(self._column(node))
        if node.kind == "number" and math.isfinite(float(node.text)):
            return Constant(float(node.text))
        if node.kind == "call":
            _check_function(node, label)
        if not node.children or node.kind == "keyword" or ":" in node.operators:
            raise OddsmithError(
                f"{quoted(label)} cannot be read. Inside a function, write columns, finite numbers and + - * / ** only."
            )
        result, *operands = (self._arithmetic(child, label) for child in node.children)
        for operator, operand in zip(node.operators, operands, strict=True):
            result = Operation(cast("Operator", operator), result, operand)
        if node.text == "-":
            return Constant(-result.value) if isinstance(result, Constant) else Call("negate", result)
        return Call(cast("Function", node.text), result) if node.text in _FUNCTIONS else result


def _check_function(node: Node, label: str) -> None:
    if node.text in ("C", "spline"):
        raise OddsmithError(f"In {quoted(label)}, {node.text}() cannot stand inside a function. Put it outermost.")
    if node.text == "offset":
        raise OddsmithError(f"{quoted(label)} is not a term. Name the column with the option offset instead.")
    if node.text != "I" and node.text not in _FUNCTIONS:
        raise OddsmithError(
            f"The formula has no function {quoted(node.text)}, and is never run as Python code. "
            f"Use C, I, spline, {', '.join(_FUNCTIONS)}; or `backticks` around a column's name."
        )
    if len(node.children) != 1:
        raise OddsmithError(f"In {quoted(label)}, {node.text}() takes one argument, as in {node.text}(x).")


def _arguments(node: Node, keyword: str, usage: str, label: str) -> tuple[Node, Node | None]:
    """A call's first argument and its one option, which may be given by name."""
    match node.children:
        case [argument]:
            return argument, None
        case [argument, Node(kind="keyword") as option] if option.text == keyword:
            return argument, option.children[0]
        case [argument, option] if option.kind != "keyword":
            return argument, option
    raise OddsmithError(f"{quoted(label)} cannot be read. Write {usage}.")


def _literal(node: Node) -> str | None:
    if node.kind == "sign" and node.children[0].kind == "number":
        return node.text + node.children[0].text
    return node.text if node.kind in ("text", "number", "name") else None


def _degrees_of_freedom(node: Node | None, label: str) -> int:
    if node is None:
        return _DEFAULT_DF
    if node.kind != "number" or float(node.text) not in range(1, MAX_SPLINE_DF + 1):
        raise OddsmithError(f"In {quoted(label)}, df must be a whole number from 1 to {MAX_SPLINE_DF}.")
    return int(float(node.text))
