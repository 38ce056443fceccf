"""The table for a paper: for each variable and level, counts, events, and the odds ratio alone and adjusted."""

from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs

from oddsmith.engines import InMemory
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.fitting.solving import assemble, solve
from oddsmith.fitting.training import Training
from oddsmith.formulas import Blueprint, Indicators, Numeric, Term, build
from oddsmith.formulas.blueprint import MISSING_CODE
from oddsmith.formulas.expressions import Absent, Value
from oddsmith.formulas.splines import counted_quantiles
from oddsmith.inference import ratios, settings
from oddsmith.inference.profile import profile_likelihood
from oddsmith.inference.table import default_profile_positions
from oddsmith.progress import reporting, task
from oddsmith.records import Floats

_FIGURES = frozendict(odds_ratio="odds_ratio", conf_low="low", conf_high="high", p_value="p_value")


def paper_table(estimate: Estimate, training: Training, level: float) -> pl.DataFrame:
    """Both odds ratios come from the model's own rows, weights and kind of errors."""
    names = dict.fromkeys(name for term in estimate.blueprint.terms for name in term.columns)
    if not names:
        raise OddsmithError("The model has no predictors to tabulate. Add one to the formula.")
    parts = []
    with task("Fitting each variable alone", len(names)) as advance, reporting(None):
        for name in names:
            parts.append(_variable(estimate, training, name, level))
            advance()
    table = pl.concat(parts)
    if estimate.family != "multinomial":
        return table.drop("class")
    return table.sort(pl.col("class").cast(pl.Enum(estimate.target.classes)), maintain_order=True)


def _alone(blueprint: Blueprint, name: str) -> Blueprint:
    """The variable's own terms, such as its spline or its square, beside an intercept."""
    terms = [structs.replace(term, dropped=()) for term in blueprint.terms if term.columns == (name,)]
    if name in blueprint.factors:
        terms = [Term(name, (Indicators(name, full=False),))]
    elif all(isinstance(part, Numeric) and isinstance(part.expressions[0], Absent) for t in terms for part in t.parts):
        terms.insert(0, Term(name, (Numeric(name, (Value(name, blueprint.numbers[name].fill),)),)))
    inputs = tuple(each for each in blueprint.inputs if each.name == name)
    return Blueprint(intercept=True, inputs=inputs, terms=tuple(terms), indicate=blueprint.indicate)


def _fit_alone(estimate: Estimate, training: Training, name: str, level: float) -> Estimate | None:
    """None where the variable alone has no finite estimate, and the family has no Firth's."""
    blueprint, options = _alone(estimate.blueprint, name), training.setup.options
    options = replace(options, l1=0.0, l2=0.0, penalty_factors=None, solver="auto", flic=False)
    if options.method != "firth":
        options = replace(options, method="auto")
    setup = replace(training.setup, options=options)
    block = training.block.with_matrix(build(blueprint, training.rows.frame).matrix)
    try:
        optimum = solve(InMemory(block), setup, blueprint)
    except OddsmithError:
        return None
    alone = assemble(setup, blueprint, optimum, estimate.rows, np.zeros(blueprint.width))
    if not alone.blueprint.width:
        return None
    if positions := default_profile_positions(alone):
        return structs.replace(alone, profile=profile_likelihood(optimum, positions, level, alone.covariance))
    return alone


def _members(estimate: Estimate, training: Training, setting: settings.Setting) -> Floats:
    """Each class's rows, with counts expanded but survey weights ignored, among those with the setting's levels."""
    rows, chosen = training.rows, np.ones(len(training.rows), bool)
    for name, code in setting.items():
        if name in estimate.blueprint.factors:
            chosen &= (rows.frame.get_column(name).fill_null(MISSING_CODE) == code).to_numpy()
    counts = None if rows.counts is None else rows.counts[chosen]
    return np.bincount(rows.y[chosen], counts, len(estimate.target.classes)).astype(float)


def _contrasts(estimate: Estimate, training: Training, name: str) -> list[ratios.Contrast]:
    if name in estimate.blueprint.factors:
        codes = settings.compared_values(estimate, name, None)
        return [ratios.Contrast(settings.value_text(estimate, name, k), {name: k}, {name: codes[0]}) for k in codes]
    if ratios.is_straight(estimate.blueprint, name):
        return ratios.contrasts_of(estimate, name, None, None)
    values = training.rows.frame.get_column(name).to_numpy()
    least, low, high, most = counted_quantiles(values, training.rows.counts, [0, 0.25, 0.75, 1]).tolist()
    if high == low:
        low, high = least, most
    # Rounded to about a hundredth of their distance, the values are exactly those that the table shows.
    digits = 2 - int(np.floor(np.log10(high - low))) if high > low else 0
    low, high = max(round(low, digits), least), min(round(high, digits), most)
    return [ratios.between(estimate, name, high, low)]


def _variable(estimate: Estimate, training: Training, name: str, level: float) -> pl.DataFrame:
    """A variable that interacts has rows for its unadjusted ratios, and then for the adjusted ones in each setting."""
    contrasts, places = _contrasts(estimate, training, name), ratios.modifiers(estimate, [name], {})
    alone = _fit_alone(estimate, training, name, level)
    keys = pl.DataFrame(
        [
            (
                label,
                name,
                contrast.label,
                settings.setting_text(estimate, place),
                contrast.setting == contrast.against,
                *_counts(estimate, members, label),
            )
            for place in ([{}, *places] if places[0] else places)
            for contrast in contrasts
            for members in [_members(estimate, training, {**place, **contrast.setting})]
            for label in ratios.classes_compared(estimate)
        ],
        dict.fromkeys(("class", "variable", "level", "at"), pl.String)
        | {"reference": pl.Boolean, "n": pl.Float64, "events": pl.Float64},
        orient="row",
    )
    for prefix, fit, where in (("unadjusted", alone, [{}]), ("adjusted", estimate, places)):
        columns = {figure: f"{prefix}_{ending}" for figure, ending in _FIGURES.items()}
        if fit is None or not fit.blueprint.width:
            keys = keys.with_columns(pl.lit(None, pl.Float64).alias(column) for column in columns.values())
            continue
        found = ratios.ratio_table(fit, name, contrasts, where, level).rename({"contrast": "level", **columns})
        on = [column for column in ("class", "level", "at") if column in found.columns]
        keys = keys.join(found.select(*on, *columns.values()), on, "left", nulls_equal=True, maintain_order="left")
        keys = keys.with_columns(pl.when(~pl.col("reference")).then(pl.col(list(columns.values())[1:])).name.keep())
    return keys


def _counts(estimate: Estimate, members: Floats, label: str | None) -> tuple[float, float | None]:
    event = label if label is not None else estimate.target.positive
    return float(members.sum()), None if event is None else float(members[estimate.target.classes.index(event)])
