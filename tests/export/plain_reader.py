"""Scores a saved model by the rules of docs/saved-format.md, with nothing but the standard library."""

import json
import math
import operator
from itertools import pairwise

FUNCTIONS = {"negate": operator.neg, "abs": abs, "+": operator.add, "-": operator.sub, "*": operator.mul}
FUNCTIONS |= {"/": operator.truediv, "**": math.pow}
FUNCTIONS |= {name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "log1p")}


def read_cell(cell, column, marks):
    """A double or None for a number, and a code for a factor."""
    if isinstance(cell, bool) and column["type"] == "factor":
        text = "true" if cell else "false"
    else:
        text = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
    missing = cell is None or cell != cell or (text in marks and column.get("form") != "date")
    if column["type"] == "number":
        return None if missing else float(cell)
    text = column.get("variants", {}).get(text, text)
    return -2 if missing else column["levels"].index(text) if text in column["levels"] else -1


def evaluate(node, cells):
    """NaN stands for undefined."""
    match node["type"]:
        case "value":
            return node["fill"] if cells[node["column"]] is None else cells[node["column"]]
        case "absent":
            return float(cells[node["column"]] is None)
        case "constant":
            return node["value"]
        case "piecewise":
            x = evaluate(node["argument"], cells)
            i = sum(knot <= x for knot in node["knots"])
            (a, b, c, d), t = node["pieces"][i], x - node["knots"][max(i - 1, 0)]
            return a + t * (b + t * (c + t * d))
    operands = [evaluate(node[key], cells) for key in ("argument", "left", "right") if key in node]
    try:
        value = FUNCTIONS[node.get("function") or node["operator"]](*operands)
    except ArithmeticError, ValueError:
        return math.nan
    return value if all(map(math.isfinite, [value, *operands])) else math.nan


def design_row(blueprint, cells):
    factors = {each["name"]: each for each in blueprint["inputs"] if each["type"] == "factor"}
    for each in blueprint["inputs"]:
        cell, is_factor = cells[each["name"]], each["type"] == "factor"
        if not blueprint["indicate"] and (cell == -2 if is_factor else cell is None):
            return None
        if not blueprint["penalized"] and is_factor and cell not in each["codes"]:
            return None
    design = []
    for term in blueprint["terms"]:
        products = [1.0]
        for part in term["parts"]:
            if part["type"] == "numeric":
                numbers = [evaluate(expression, cells) for expression in part["expressions"]]
            else:
                factor = factors[part["label"]]
                numbers = [float(code == cells[part["label"]]) for code in factor["codes"]]
                if not part["full"]:
                    del numbers[factor["reference"]]
            products = [earlier * number for number in numbers for earlier in products]
        design += [value for position, value in enumerate(products) if position not in term.get("dropped", [])]
    return design


def log_odds(model, row):
    marks, offset_column = model.get("na") or [], model["roles"].get("offset")
    cells = {name: read_cell(row[name], column, marks) for name, column in model["columns"].items()}
    offset = read_cell(row[offset_column["name"]], offset_column, marks) if offset_column else 0.0
    design = design_row(model["blueprint"], cells)
    if design is None or offset is None:
        return None
    z = [
        intercept + sum(x * slopes[k] for x, slopes in zip(design, model["slopes"], strict=True)) + offset
        for k, intercept in enumerate(model["intercepts"])
    ]
    return z if all(map(math.isfinite, z)) else None


def logistic(z):
    return (1 + math.tanh(z / 2)) / 2


def score(text, rows):
    """For each dict of cells, the probabilities in class order; NaN where it has no score."""
    document = json.loads(text)
    assert (document["format"], document["version"]) == ("oddsmith", 1)
    model = document["model"]
    target, strata = model["target"], model["roles"].get("strata")
    scored = [(row, log_odds(model, row)) for row in rows]

    def probabilities(row, z):
        if z is None:
            return [math.nan] * len(target["classes"])
        if model["family"] == "multinomial":
            odds = [math.exp(each - max(z)) for each in z]
            return [each / sum(odds) for each in odds]
        if model["family"] == "ordinal":
            return [high - low for low, high in pairwise([0, *(logistic(cut - z[0]) for cut in model["cuts"]), 1])]
        if model["family"] == "binary":
            event = logistic(z[0])
        else:
            event = 1 / sum(math.exp(own[0] - z[0]) for other, own in scored if own and other[strata] == row[strata])
        return [event if label == target["positive"] else 1 - event for label in target["classes"]]

    return [probabilities(row, z) for row, z in scored]
