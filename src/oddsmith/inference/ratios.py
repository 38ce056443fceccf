"""Odds ratios between two settings of the predictors."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec import structs

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.formulas import Blueprint, Numeric, build
from oddsmith.formulas.expressions import Absent, Value
from oddsmith.inference import settings
from oddsmith.inference.links import delta_errors
from oddsmith.inference.settings import Setting
from oddsmith.inference.table import as_table
from oddsmith.inference.wald import p_values, wald_columns
from oddsmith.records import Floats
from oddsmith.tables.terminal import quoted

MOST_CELLS = 50_000_000  # comparisons x coefficients


class Contrast(NamedTuple):
    label: str
    setting: Setting
    against: Setting


def is_straight(blueprint: Blueprint, name: str) -> bool:
    """Whether a step in a numeric column has one effect wherever it starts."""
    for term in blueprint.terms:
        numbers = [part for part in term.parts if isinstance(part, Numeric)]
        own = [part for part in numbers if name in structs.replace(term, parts=(part,)).columns]
        if len(own) > 1 or any(not isinstance(each, Value | Absent) for part in own for each in part.expressions):
            return False
    return True


def contrasts_of(estimate: Estimate, name: str, values: Iterable[object] | None, per: object) -> list[Contrast]:
    """Each level or given value against the first, or a step in a number."""
    number = estimate.blueprint.numbers.get(name)
    if per is not None and (number is None or values is not None):
        raise OddsmithError(
            f"per is a step in a column of numbers, in place of values. Leave it out for {quoted(name)}."
        )
    if number is None or values is not None:
        first, *others = settings.compared_values(estimate, name, values)
        return [between(estimate, name, value, first) for value in others]
    step = 1.0 if per is None else float(per) if isinstance(per, Real) else math.nan
    if not math.isfinite(step) or not step:
        raise OddsmithError(f"per must be a number other than 0, such as 10, not {per!r}.")
    if not is_straight(estimate.blueprint, name):
        raise OddsmithError(
            f"The effect of {quoted(name)} is a curve, so a step has no single odds ratio. "
            "Give the values to compare, such as [50, 70]."
        )
    return [Contrast(f"per {step:g}", {name: step}, {name: 0.0})]


def between(estimate: Estimate, name: str, value: float, against: float) -> Contrast:
    label = " vs ".join(settings.value_text(estimate, name, each) for each in (value, against))
    return Contrast(label, {name: value}, {name: against})


def modifiers(estimate: Estimate, names: Iterable[str], at: Setting) -> list[Setting]:
    """The settings in which to give these columns' odds ratios: each level, or the mean, of all they interact with."""
    blueprint, own = estimate.blueprint, set(names)
    terms = [blueprint.terms[index] for index in settings.terms_using(blueprint, own)]
    choices: dict[str, Sequence[float]] = {name: [value] for name, value in at.items()}
    for name in dict.fromkeys(name for term in terms for name in term.columns):
        if name not in own and name not in at:
            factor = blueprint.factors.get(name)
            choices[name] = factor.codes if factor else [blueprint.numbers[name].typical]
    _refuse_too_many(estimate, math.prod(map(len, choices.values())))
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _refuse_too_many(estimate: Estimate, comparisons: int) -> None:
    if comparisons * estimate.slopes.size * len(estimate.intercepts) > MOST_CELLS:
        raise OddsmithError(f"That makes {comparisons:,} comparisons, too many to list. Narrow them with values or at.")


def classes_compared(estimate: Estimate) -> list[str | None]:
    return [*estimate.target.classes[1:]] if estimate.family == "multinomial" else [None]


def ratio_table(
    estimate: Estimate, column: str, contrasts: Sequence[Contrast], places: Sequence[Setting], level: float
) -> pl.DataFrame:
    """A row for each class, place and contrast. Where one coefficient decides it, `estimate.profile` is used."""
    pairs = list(product(places, contrasts))
    _refuse_too_many(estimate, len(pairs))
    rows = [{**place, **side} for place, contrast in pairs for side in (contrast.setting, contrast.against)]
    differences, classes = _differences(estimate, rows), classes_compared(estimate)
    log_ratios = (differences @ estimate.slopes).T
    if estimate.family == "multinomial":
        log_ratios = log_ratios[1:] - log_ratios[0]
    gradients = np.zeros((log_ratios.size, len(estimate.parameters.values) if estimate.covariance else 0))
    if estimate.covariance:
        gradients[:, estimate.positions(range(differences.shape[1]))] = np.kron(np.eye(len(classes)), differences)
    figures = wald_columns(log_ratios.ravel(), delta_errors(estimate, gradients), level, estimate.degrees_of_freedom)
    if (profile := estimate.profile) is not None:
        for row in np.flatnonzero(np.count_nonzero(gradients, axis=1) == 1):
            if (position := int(np.flatnonzero(gradients[row])[0])) in profile.positions:
                index = profile.positions.index(position)
                bounds = gradients[row, position] * np.array([profile.low[index], profile.high[index]])
                figures["conf_low"][row], figures["conf_high"][row] = np.sort(bounds)
                figures["p_value"][row] = p_values(profile.statistic[[index]], estimate.degrees_of_freedom)[0]
    labels: dict[str, Sequence[str | None]] = {
        "class": [label for label in classes for _ in pairs],
        "variable": [column] * log_ratios.size,
        "contrast": [contrast.label for _, contrast in pairs] * len(classes),
        "at": [settings.setting_text(estimate, place) for place, _ in pairs] * len(classes),
    }
    with np.errstate(over="ignore"):
        odds = np.exp([figures["estimate"], figures["conf_low"], figures["conf_high"]])
    shown = dict(zip(("odds_ratio", "conf_low", "conf_high"), odds, strict=True))
    shown |= {"p_value": figures["p_value"], "log_odds_ratio": figures["estimate"], "std_error": figures["std_error"]}
    table = as_table(labels, shown)
    return table if estimate.family == "multinomial" else table.drop("class")


def _differences(estimate: Estimate, rows: Sequence[Setting]) -> Floats:
    """Each odd design row less the next; NaN where that needs a column that was left out as aliased."""
    whole, kept = settings.with_aliased(estimate.blueprint)
    design = build(whole, settings.typical_frame(estimate, rows))
    if design.faults.unscored.any():
        raise settings.undefined_at(estimate, rows[int(design.faults.unscored.argmax())])
    values = design.matrix.to_dense()
    differences = values[::2] - values[1::2]
    return np.where(differences[:, ~kept].any(axis=1, keepdims=True), np.nan, differences[:, kept])
