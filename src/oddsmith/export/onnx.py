"""A model as an ONNX graph: an input per raw column, and a matrix of probabilities out."""

import json
import math
from collections.abc import Sequence

import numpy as np
lazy from onnx import ModelProto, TensorProto, numpy_helper

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.export.refusals import inexpressible, refuse_conditional
from oddsmith.files import require_extra
from oddsmith.formulas import Blueprint
from oddsmith.formulas.expressions import Value
from oddsmith.formulas.products import Product, pad, products
from oddsmith.records import Floats
from oddsmith.tables import Factor, Number, ReadOptions
lazy from oddsmith.export.onnx_graph import ROWS, Graph

_MISSING = -1


def to_onnx(estimate: Estimate) -> ModelProto:
    """Inputs are vectors: strings for text, with "" missing, and doubles for all else, with NaN missing.

    The output has a column per class, and is NaN in the rows that cannot be scored.
    """
    _require_onnx()
    refuse_conditional(estimate, "ONNX")
    blueprint, offset = estimate.blueprint, estimate.roles.offset
    names = dict.fromkeys([each.name for each in blueprint.inputs] + ([offset.name] if offset else []))
    if not names:
        raise OddsmithError("A model without predictors has no input for ONNX. Use its constant probabilities.")
    graph, required = Graph(names), frozenset(blueprint.required)
    levels, unscorable, reading = {}, [], ReadOptions(na=estimate.na)
    for name in names:
        if isinstance(column := estimate.columns.get(name), Factor) and name in blueprint.factors:
            levels[name], faults = _level(graph, blueprint, column, reading, name in required)
            unscorable += faults
        else:
            is_date = isinstance(column, Number) and column.form == "date"
            graph.number_input(name, () if is_date else reading.missing_numbers)
            if name in required:
                unscorable.append(graph.node("IsNaN", graph.expression(Value(name))))

    # Every row starts from the intercepts, even where no term is left to give the number of rows.
    shape = graph.node("Concat", graph.node("Shape", next(iter(names))), [len(estimate.intercepts)], axis=0)
    log_odds = graph.node("Expand", estimate.intercepts.astype(np.float64), shape)
    padded = pad(blueprint, estimate.slopes)
    for product in products(blueprint):
        table = product.table(padded)
        share = (
            graph.node("Gather", table, _cell(graph, blueprint, product, levels))
            if product.factors
            else graph.constant(table[0])
        )
        for expression in product.numbers:
            share = graph.node("Mul", share, graph.column(graph.expression(expression)))
        log_odds = graph.node("Add", log_odds, share)
    if offset is not None:
        log_odds = graph.node("Add", log_odds, graph.column(graph.expression(Value(offset.name))))
    log_odds = graph.finite(log_odds)
    for rows in unscorable:
        log_odds = graph.node("Where", graph.column(rows), math.nan, log_odds)

    classes = estimate.target.classes
    if estimate.family == "multinomial":
        probabilities = graph.node("Softmax", log_odds, axis=1)
    elif estimate.family == "ordinal":
        below = _logistic(graph, graph.node("Sub", estimate.cuts, log_odds))
        upper, lower = graph.node("Pad", below, [0, 0, 0, 1], 1.0), graph.node("Pad", below, [0, 1, 0, 0], 0.0)
        probabilities = graph.node("Sub", upper, lower)
    else:
        signs = [1.0 if label == estimate.target.positive else -1.0 for label in classes]
        probabilities = _logistic(graph, graph.node("Mul", log_odds, signs))
    return graph.model(probabilities, len(classes), {"classes": json.dumps(classes), "formula": estimate.formula})


def array_to_onnx(coefficients: Floats, intercepts: Floats, classes: Sequence[str]) -> ModelProto:
    """A model of one matrix of doubles, `X`. `coefficients` has a row per class, or one row for the second of two."""
    _require_onnx()
    graph = Graph(["X"])
    x = graph.input("X", TensorProto.DOUBLE, (ROWS, coefficients.shape[1]))
    log_odds = graph.node("Add", graph.node("MatMul", x, coefficients.T.astype(float)), intercepts.astype(float))
    if len(coefficients) == 1:
        probabilities = _logistic(graph, graph.node("Mul", log_odds, [-1.0, 1.0]))
    else:
        probabilities = graph.node("Softmax", log_odds, axis=1)
    return graph.model(probabilities, len(classes), {"classes": json.dumps(list(classes))})


def _require_onnx() -> None:
    require_extra("onnx", "onnx", "Exporting to ONNX")


def _logistic(graph: Graph, log_odds: str) -> str:
    # Runtimes may approximate Sigmoid, or turn its NaN into a number.
    return graph.node("Div", 1.0, graph.node("Add", 1.0, graph.node("Exp", graph.node("Neg", log_odds))))


def _level(
    graph: Graph, blueprint: Blueprint, column: Factor, reading: ReadOptions, required: bool
) -> tuple[str, list[str]]:
    """Each row's level, the one after the last if it has none; and masks of the rows that this leaves unscored."""
    factor = blueprint.factors[column.name]
    values, unseen = factor.levels_by_value(column), len(factor.levels)
    encode = {"domain": "ai.onnx.ml", "default_int64": unseen}
    if column.label_type == "text":
        values = {"": _MISSING} | values | dict.fromkeys(reading.na or (), _MISSING)
        raw = graph.input(column.name, TensorProto.STRING)
        level = graph.node(
            "LabelEncoder", raw, keys_strings=list(values), values_int64s=list(values.values()), **encode
        )
        missing = graph.node("Equal", level, _MISSING)
    else:
        if any(float(value) != value for value in values):
            raise inexpressible(
                blueprint, column.name, "its levels have too many digits for a double. Fit them as text."
            )
        raw = graph.number_input(column.name, reading.missing_numbers)
        keys = numpy_helper.from_array(np.array(list(values), dtype=np.float64))
        level = graph.node("LabelEncoder", raw, keys_tensor=keys, values_int64s=list(values.values()), **encode)
        missing = graph.is_missing(column.name)
    level = graph.node("Where", missing, unseen - factor.has_missing_level, level)
    if not blueprint.penalized:
        return level, [graph.node("Equal", level, unseen)]
    return level, [missing] if required else []


def _cell(graph: Graph, blueprint: Blueprint, product: Product, levels: dict[str, str]) -> str:
    """Each row's row of the product's table."""
    shifts = [
        graph.node("Gather", steps, levels[part.label])
        for part, steps in zip(product.factors, product.shifts(blueprint), strict=True)
    ]
    cell = shifts.pop()
    for shift in shifts:
        cell = graph.node("Min", graph.node("Add", cell, shift), len(product.columns))
    return cell
