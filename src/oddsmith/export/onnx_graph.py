"""An ONNX graph under construction, and expressions as its nodes. A missing or undefined value is NaN."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from oddsmith.formulas.expressions import Absent, Call, Constant, Expression, Operation, Piecewise, Value

ROWS = "rows"
_OPSETS = {"": 20, "ai.onnx.ml": 4}
_IR_VERSION = 9
_SERIES_REACH = 1e-5
_OPERATORS = {
    "negate": "Neg",
    "abs": "Abs",
    "sqrt": "Sqrt",
    "exp": "Exp",
    "log": "Log",
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "**": "Pow",
}


class Graph:
    """Methods take and give the names of values. Any other argument becomes a constant."""

    def __init__(self, input_names: Collection[str]) -> None:
        self._taken = input_names
        self._names = (name for index in count() if (name := f"v{index}") not in input_names)
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._numbers: dict[str, str] = {}
        self._expressions: dict[Expression, str] = {}

    def input(self, name: str, element_type: int, shape: Sequence[str | int] = (ROWS,)) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def number_input(self, name: str, marks: Sequence[float]) -> str:
        """Declare a vector of doubles, and give it with NaN for each of the user's marks of a missing cell."""
        values = self.input(name, TensorProto.DOUBLE)
        for mark in marks:
            values = self.node("Where", self.node("Equal", values, mark), math.nan, values)
        self._numbers[name] = values
        return values

    def is_missing(self, name: str) -> str:
        return self.node("IsNaN", self._numbers[name])

    def constant(self, values: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(values), next(self._names)))
        return self._constants[-1].name

    def node(self, operator: str, *arguments: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in arguments]
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def column(self, values: str) -> str:
        """A vector as a matrix of one column."""
        return self.node("Unsqueeze", values, [1])

    def finite(self, values: str) -> str:
        return self.node("Where", self.node("IsInf", values), math.nan, values)

    def expression(self, expression: Expression) -> str:
        """An expression over the inputs of the same names, computed once however often it is used."""
        if expression not in self._expressions:
            self._expressions[expression] = self._translate(expression)
        return self._expressions[expression]

    def model(self, probabilities: str, classes: int, metadata: Mapping[str, str]) -> ModelProto:
        name = "probabilities"
        while name in self._taken:
            name += "_"
        nodes = [*self._nodes, helper.make_node("Identity", [probabilities], [name])]
        output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, [ROWS, classes])
        model = helper.make_model(
            helper.make_graph(nodes, "logistic_regression", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="oddsmith",
        )
        helper.set_model_props(model, dict(metadata))
        return model

    def _translate(self, expression: Expression) -> str:
        match expression:
            case Value(column, None):
                return self.finite(self._numbers[column])
            case Value(column, fill):
                return self.node("Where", self.is_missing(column), fill, self.expression(Value(column)))
            case Absent(column):
                return self.node("Cast", self.is_missing(column), to=TensorProto.DOUBLE)
            case Constant(value):
                return self.constant(float(value))
            case Call(function, argument):
                return self.finite(self._call(function, self.expression(argument)))
            case Operation(operator, left, right):
                first, second = self.expression(left), self.expression(right)
                result = self.node(_OPERATORS[operator], first, second)
                if operator == "**":
                    # NaN ** 0 and 1 ** NaN are 1, which would hide an undefined operand.
                    undefined = self.node("Or", self.node("IsNaN", first), self.node("IsNaN", second))
                    result = self.node("Where", undefined, math.nan, result)
                return self.finite(result)
            case Piecewise():
                return self._piecewise(expression)

    def _call(self, function: str, x: str) -> str:
        if function in ("log2", "log10"):
            return self.node("Div", self.node("Log", x), math.log(int(function.removeprefix("log"))))
        if function == "log1p":
            # 1 + x would round a small x away.
            series = self.node("Mul", x, self.node("Sub", 1.0, self.node("Div", x, 2.0)))
            small = self.node("Less", self.node("Abs", x), _SERIES_REACH)
            return self.node("Where", small, series, self.node("Log", self.node("Add", 1.0, x)))
        return self.node(_OPERATORS[function], x)

    def _piecewise(self, spline: Piecewise) -> str:
        x = self.expression(spline.argument)
        passed = self.node("Cast", self.node("GreaterOrEqual", self.column(x), spline.knots), to=TensorProto.INT64)
        piece = self.node("ReduceSum", passed, [1], keepdims=0)
        distance = self.node("Sub", x, self.node("Gather", spline.anchors, piece))
        *lower, cubic = (self.node("Gather", power, piece) for power in zip(*spline.pieces, strict=True))
        for coefficient in reversed(lower):
            cubic = self.node("Add", coefficient, self.node("Mul", distance, cubic))
        return cubic
