"""The first stage of a fit: from a table to decoded rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import FamilyName, Roles, Target
from oddsmith.fitting.conflicts import refuse_conflicts
from oddsmith.fitting.labels import choose_classes
from oddsmith.fitting.options import NUMBER_ROLES, Options
from oddsmith.fitting.plan import Plan, plan_fit
from oddsmith.fitting.rows import Rows, expand_trials
from oddsmith.fitting.screening import LISTED_COLUMNS, Tally, account_for, screen
from oddsmith.fitting.strata import spell_out_counts
from oddsmith.formulas import Formula
from oddsmith.inference.prediction import id_codes
from oddsmith.progress import task
from oddsmith.records import Floats, Integers, Note
from oddsmith.tables import Batch, Column, Factor, Role, Schema, Survey, Table, decode, decode_ids, learn, survey
from oddsmith.tables.cells import unpatterned
from oddsmith.tables.terminal import listed, quoted


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """All that reading settled. It holds no rows, and stays the same when the fit is repeated on some of them."""

    options: Options
    formula: Formula
    family: FamilyName
    target: Target
    columns: dict[str, Column]
    roles: Roles
    tally: Tally
    notes: tuple[Note, ...]
    paths: tuple[Path, ...] = ()
    """The files that were read, which no output may replace."""


def read_rows(table: Table, formula: str | None, options: Options) -> tuple[Setup, Rows]:
    plan = plan_fit(table, formula, options)
    options = plan.options
    with task("Reading"):
        batch = table.read(plan.names)
        plan, schema = learn_columns(partial(survey, batch), plan)
        rows, tally = decode_rows(batch, plan, schema)
    setup, class_of_code = settle(plan, schema, tally, *count_labels(rows))
    setup = with_source(setup, table, fractions=has_fractions(rows))
    return setup, spell_out_counts(relabel(rows, class_of_code), options)


def learn_columns(scan: Callable[[Mapping[str, Role]], Survey], plan: Plan) -> tuple[Plan, Schema]:
    """Each column's type, and the plan without those that prove to be identifiers."""
    schema = learn(scan, plan.roles, counted=bool(plan.options.weights or plan.options.trials))
    return replace(plan, formula=plan.formula.without(schema.identifiers)) if schema.identifiers else plan, schema


def with_source(setup: Setup, table: Table, layout: tuple[Note, ...] = (), *, fractions: bool) -> Setup:
    """Add the table's files and what reading it showed. `layout` has the notes of those who read it elsewhere."""
    notes = (*dict.fromkeys(table.notes + layout), *setup.notes, *_fractional_counts(fractions, setup.options))
    return replace(setup, notes=notes, paths=table.paths)


def has_fractions(rows: Rows) -> bool:
    return rows.counts is not None and bool((rows.counts % 1).any())


def decode_rows(
    batch: Batch, plan: Plan, schema: Schema, number_ids: Callable[[pl.Series], Integers] = id_codes
) -> tuple[Rows, Tally]:
    """A batch's usable rows, whose `y` holds the target's level codes. By default ids are numbered within the batch."""
    options, target = plan.options, plan.formula.target
    decoded = decode(batch, schema.columns.values())
    cells = {column.name: unpatterned(column) for column in decoded}
    ids = {name: decode_ids(batch, name) for name in plan.ids}
    excused = set(plan.formula.columns) - set(options.role_columns.values()) if options.missing == "indicate" else ()
    required = ids | {name: series for name, series in cells.items() if name not in excused}
    usable, tally = screen(batch, required, target, options)
    numbers = np.arange(batch.first_row, batch.first_row + batch.height)
    if usable is not None:
        decoded, numbers = decoded.filter(usable), numbers[usable]
        ids = {name: series.filter(usable) for name, series in ids.items()}

    def values(name: str | None) -> Floats | None:
        return None if name is None else decoded.get_column(name).to_numpy()

    # Dropped one by one, since `drop` takes the name "*" for all columns.
    predictors = decoded.clone()
    for name in cells.keys() - plan.formula.columns:
        predictors.drop_in_place(name)
    rows = Rows(
        frame=predictors,
        y=decoded.get_column(target).to_numpy(),
        numbers=numbers,
        counts=values(options.weights),
        sampling=values(options.sampling_weights),
        offset=values(options.offset),
        clusters=number_ids(ids[options.cluster]) if options.cluster else None,
        strata=number_ids(ids[options.strata]) if options.strata else None,
    )
    if options.trials:
        rows = expand_trials(rows, decoded.get_column(target).to_numpy(), decoded.get_column(options.trials).to_numpy())
    return rows, tally


def count_labels(rows: Rows) -> tuple[Integers, Floats]:
    """The rows and the total weight at each value of `y`."""
    sizes = np.bincount(rows.y)
    weights = rows.weights if len(rows) else None
    return sizes, sizes.astype(float) if weights is None else np.bincount(rows.y, weights)


def settle(plan: Plan, schema: Schema, tally: Tally, sizes: Integers, totals: Floats) -> tuple[Setup, Integers]:
    """Apply the rules that need the whole table's counts. Also give the class index of each target code."""
    options, formula = plan.options, plan.formula
    notes = (*schema.notes, *account_for(tally, options))
    column = schema.columns[formula.target]
    family: FamilyName
    if isinstance(column, Factor):
        counts = {level: size for level, size in zip(column.levels, sizes.tolist(), strict=False) if size}
        numeric = column.label_type in ("int", "float")
        classes = choose_classes(column.name, counts, options, numeric=numeric, ordered=column.ordered)
        family, labels, positive = classes.family, classes.labels, classes.positive
        codes = [column.spellings[label] for label in labels]
        column = column.keep(codes)
        notes += classes.notes
    else:
        if np.count_nonzero(sizes) < 2:
            raise OddsmithError(
                f"The target {quoted(column.name)} has one class: every trial is a "
                f"{'failure' if sizes[0] else 'success'}. Check that it counts successes out of the trials."
            )
        family = "conditional" if options.strata else "binary"
        labels, positive, codes = ("0", "1"), "1", [0, 1]
    refuse_conflicts(options, family)
    class_of_code = np.zeros(len(sizes), dtype=np.intp)
    class_of_code[codes] = np.arange(len(codes))
    numbers = {role: schema.columns[name] for role, name in options.role_columns.items() if role in NUMBER_ROLES}
    setup = Setup(
        options=options,
        formula=formula,
        family=family,
        target=Target(column=column, classes=labels, positive=positive, counts=tuple(totals[codes].tolist())),
        columns={name: schema.columns[name] for name in formula.columns},
        roles=Roles(cluster=options.cluster, strata=options.strata, **numbers),  # type: ignore[arg-type]
        tally=tally,
        notes=notes + _possible_codes(schema, formula),
    )
    return setup, class_of_code


def relabel(rows: Rows, class_of_code: Integers) -> Rows:
    unchanged = np.array_equal(class_of_code, np.arange(len(class_of_code)))
    return rows if unchanged else replace(rows, y=class_of_code[rows.y])


def _possible_codes(schema: Schema, formula: Formula) -> tuple[Note, ...]:
    names = [name for name in schema.few_valued if name not in formula.numbers]
    if not names:
        return ()
    spelt = names[0] if names[0].isidentifier() else f"`{names[0]}`"
    message = (
        f"Fitted as numbers, though with only 3 to 9 whole values: {listed(map(quoted, names), LISTED_COLUMNS)}. "
        f"If such values are codes for categories, write C({spelt}) in the formula."
    )
    return (Note("few_values", message),)


def _fractional_counts(fractions: bool, options: Options) -> tuple[Note, ...]:
    if options.weights is None or not fractions:
        return ()
    message = (
        f"weights counts like rows, but {quoted(options.weights)} holds fractions. "
        "If those are survey or propensity weights, use sampling_weights, which gives them the right errors."
    )
    return (Note("weights", message),)
