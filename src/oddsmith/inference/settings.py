"""Values chosen for some predictors, as the frames that a design reads and as words."""

import datetime
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl
from msgspec import structs

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.formulas import Blueprint
from oddsmith.formulas.blueprint import MISSING_CODE
from oddsmith.records import Mask
from oddsmith.tables import Number, decode_value, find_name
from oddsmith.tables.terminal import listed, quoted

type Setting = Mapping[str, float]
"""For some raw columns, a number or a level's code in a decoded frame."""


def predictor(estimate: Estimate, name: str) -> str:
    """The model's own spelling of one of its predictors."""
    try:
        return find_name(name, [each.name for each in estimate.blueprint.inputs])
    except OddsmithError as error:
        raise OddsmithError(f"Name one of the model's predictors. {error}") from None


def decoded(estimate: Estimate, name: str, value: object) -> float:
    factor = estimate.blueprint.factors.get(name)
    if factor is not None and isinstance(value, str) and value in factor.levels:
        return factor.codes[factor.levels.index(value)]
    found = decode_value(value, estimate.columns[name])
    if factor is None:
        if found is None or math.isnan(found):
            raise OddsmithError(f"The value given for {quoted(name)} is missing. Give a number.")
        return found
    if found is None or found not in factor.codes:
        levels = listed(map(quoted, factor.levels), 20)
        raise OddsmithError(f"{quoted(name)} has no level {quoted(str(value))} in the rows used. Choose from {levels}.")
    return found


def read_setting(estimate: Estimate, values: Mapping[str, object] | None) -> dict[str, float]:
    if not isinstance(values, Mapping | None):
        raise OddsmithError(f'A setting is a dict such as {{"age": 60}}, not a {type(values).__name__}.')
    named = {predictor(estimate, name): value for name, value in (values or {}).items()}
    return {name: decoded(estimate, name, value) for name, value in named.items()}


def compared_values(estimate: Estimate, name: str, values: Iterable[object] | None) -> list[float]:
    """The values to compare, each against the first: those given, or a factor's levels from its reference on."""
    if values is None:
        if (factor := estimate.blueprint.factors.get(name)) is None:
            raise OddsmithError(f"{quoted(name)} holds numbers. Give the values to compare, such as [50, 70].")
        reference = factor.codes[factor.reference]
        return [reference, *(code for code in factor.codes if code != reference)]
    given = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if len(given) < 2:
        raise OddsmithError(f"Give a list of two or more values of {quoted(name)}; the first is the reference.")
    return [decoded(estimate, name, value) for value in given]


def value_text(estimate: Estimate, name: str, value: float) -> str:
    if factor := estimate.blueprint.factors.get(name):
        return factor.levels[factor.codes.index(int(value))]
    column = estimate.columns[name]
    if isinstance(column, Number) and column.form == "date":
        return str(datetime.date(1970, 1, 1) + datetime.timedelta(days=value))
    return f"{100 * value:g}%" if isinstance(column, Number) and column.form == "percent" else f"{value:g}"


def setting_text(estimate: Estimate, setting: Setting) -> str | None:
    return ", ".join(f"{name} = {value_text(estimate, name, value)}" for name, value in setting.items()) or None


def column_of(blueprint: Blueprint, name: str, values: Sequence[float]) -> pl.Series:
    if name not in blueprint.factors:
        return pl.Series(name, np.array(values, float))
    return pl.Series(name, np.array(values, np.int32)).replace(MISSING_CODE, None)


def typical_frame(estimate: Estimate, settings: Sequence[Setting]) -> pl.DataFrame:
    """A decoded row for each setting. What it leaves open is at its mean, or its commonest level."""
    blueprint = estimate.blueprint
    typical = {name: each.typical for name, each in blueprint.numbers.items()}
    typical |= {name: each.codes[each.typical] for name, each in blueprint.factors.items()}
    columns = [
        column_of(blueprint, name, [each.get(name, value) for each in settings]) for name, value in typical.items()
    ]
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(settings))


def held_at(blueprint: Blueprint, frame: pl.DataFrame, setting: Setting) -> pl.DataFrame:
    """The rows as they would be with this setting."""
    return frame.with_columns(pl.lit(column_of(blueprint, name, [value])).first() for name, value in setting.items())


def terms_using(blueprint: Blueprint, names: Iterable[str]) -> list[int]:
    wanted = set(names)
    return [index for index, term in enumerate(blueprint.terms) if wanted.intersection(term.columns)]


def only_terms(blueprint: Blueprint, indices: Sequence[int]) -> Blueprint:
    terms = tuple(blueprint.terms[index] for index in indices)
    names = {name for term in terms for name in term.columns}
    return structs.replace(
        blueprint, terms=terms, inputs=tuple(each for each in blueprint.inputs if each.name in names)
    )


def with_aliased(blueprint: Blueprint) -> tuple[Blueprint, Mask]:
    """The design before aliased columns were left out, and which of its columns were kept."""
    whole = structs.replace(blueprint, terms=tuple(structs.replace(term, dropped=()) for term in blueprint.terms))
    kept = np.zeros(whole.width, bool)
    kept[[span.start + cell for index, span in enumerate(whole.spans) for cell in blueprint.kept(index)]] = True
    return whole, kept


def undefined_at(estimate: Estimate, setting: Setting) -> OddsmithError:
    return OddsmithError(f"A term of the model is undefined at {setting_text(estimate, setting)}. Choose other values.")
