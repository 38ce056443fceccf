"""The second stage of a fit: from decoded rows to an estimate. Resampling repeats it on some of the rows."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from oddsmith.engines import InMemory
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block
from oddsmith.fitting.options import Options
from oddsmith.fitting.plan import plan_fit
from oddsmith.fitting.reading import Setup, read_rows, relabel
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.solving import refuse_oversized
from oddsmith.fitting.steps import draw_design, encode, fit_engine
from oddsmith.fitting.strata import informative_rows
from oddsmith.fitting.training import Training
from oddsmith.formulas import Blueprint, design_means, quantiles_of, tally_rows
from oddsmith.matrices import Dense
from oddsmith.parallel import serial_blas
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.tables import Data, Factor, is_dask_frame, open_table
from oddsmith.tables.sizing import exceeds_memory
from oddsmith.tables.terminal import quoted
lazy from oddsmith.fitting.partitioned import fit_partitioned


def fit_table(data: Data, formula: str | None, options: Options) -> tuple[Estimate, Training]:
    table = open_table(data, options.reading)
    elsewhere = options.scheduler or is_dask_frame(data)
    if elsewhere or exceeds_memory(table, lambda: plan_fit(table, formula, options).names, options.memory):
        return fit_partitioned(table, formula, options)
    setup, rows = read_rows(table, formula, options)
    with task("Fitting"):
        return fit_rows(setup, rows)


def fit_rows(
    setup: Setup, rows: Rows, start: Optimum | None = None, *, resampled: bool = False
) -> tuple[Estimate, Training]:
    """Learn the design from these rows and fit it. The solver starts from `start`, the optimum of like rows.

    `resampled` says that counts are copies drawn by a bootstrap, which must share a fold when a penalty is chosen.
    Levels and classes that the rows lack are absent from the result, whose classes may so be fewer than `setup`'s.
    """
    given = rows.table_rows
    if rows.strata is not None:
        rows, notes = informative_rows(rows, rows.strata, setup.target.event, setup.options)
        setup = replace(setup, notes=setup.notes + notes)
    setup, rows = _with_present_classes(setup, rows)
    weights = rows.weights
    tally = tally_rows(setup.formula, setup.columns, rows.frame, weights, rows.numbers)
    blueprint = draw_design(setup, tally, quantiles_of(rows.frame, weights, rows.sampling is not None))
    refuse_oversized(setup, blueprint, len(rows))
    block = encode(setup, blueprint, rows, weights)
    means = partial(_means, block, blueprint, rows)
    estimate, optimum = fit_engine(
        InMemory(block), setup, blueprint, rows.table_rows, means, start, given=given, resampled=resampled
    )
    return estimate, Training(setup, optimum, rows)


def _means(block: Block, blueprint: Blueprint, rows: Rows) -> Floats:
    weights = rows.weights
    if not isinstance(block.X, Dense):
        # A product with level codes would load the compiler, which a small fit never waits for.
        return design_means(blueprint, rows.frame, weights)
    with serial_blas():
        (sums,) = InMemory(block).sum(lambda part: (part.X.transposed_times(part.counts()),))
    return np.asarray(sums / (len(rows) if weights is None else weights.sum()))


def _with_present_classes(setup: Setup, rows: Rows) -> tuple[Setup, Rows]:
    target = setup.target
    totals = np.bincount(rows.y, rows.weights, len(target.classes)).astype(float)
    present = np.flatnonzero(totals).tolist()
    if len(present) < 2:
        raise OddsmithError(f"The target {quoted(target.column.name)} has one class in these rows. Use more of them.")
    target = structs.replace(target, counts=tuple(totals[present].tolist()))
    if len(present) < len(totals) and isinstance(target.column, Factor):
        column = target.column.keep(present)
        target = structs.replace(target, column=column, classes=column.levels)
        rows = relabel(rows, np.cumsum(totals > 0) - 1)
    return replace(setup, target=target), rows
