"""The second stage of a fit: from decoded rows to an estimate. Resampling repeats it on some of the rows."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from oddsmith.engines import in_memory
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate, RowCounts
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block
from oddsmith.fitting.options import Options
from oddsmith.fitting.reading import Setup, read_rows, relabel
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.solving import assemble, refuse_oversized, solve, term_factors
from oddsmith.fitting.strata import informative_rows
from oddsmith.fitting.training import Training
from oddsmith.formulas import Blueprint, build, design_means, learn
from oddsmith.matrices import Dense, Matrix
from oddsmith.parallel import serial_blas
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.tables import Data, Factor, open_table
from oddsmith.tables.terminal import quoted


def fit_table(data: Data, formula: str | None, options: Options) -> tuple[Estimate, Training]:
    setup, rows = read_rows(open_table(data, options.reading), formula, options)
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
    blueprint = _learn_design(setup, rows)
    refuse_oversized(setup, blueprint, len(rows))
    y = rows.y if setup.target.positive is None or setup.target.event else 1 - rows.y
    block = Block(build(blueprint, rows.frame).matrix, y, rows.weights, rows.offset, rows.strata, rows.clusters)
    optimum = solve(in_memory(block), setup, blueprint, start, resampled=resampled)
    used = rows.table_rows
    counts = RowCounts(
        used=used, missing=setup.tally.missing, zero_weight=setup.tally.zero_weight, uninformative=given - used
    )
    estimate = assemble(setup, blueprint, optimum, counts, _means(block.X, blueprint, rows))
    return estimate, Training(setup, rows, block, optimum)


def _means(matrix: Matrix, blueprint: Blueprint, rows: Rows) -> Floats:
    weights = rows.weights
    if not isinstance(matrix, Dense):
        # A product with level codes would load the compiler, which a small fit never waits for.
        return design_means(blueprint, rows.frame, weights)
    with serial_blas():
        return matrix.transposed_times(
            np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
        )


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


def _learn_design(setup: Setup, rows: Rows) -> Blueprint:
    options = setup.options
    return learn(
        setup.formula,
        setup.columns,
        rows.frame,
        weights=rows.weights,
        survey=rows.sampling is not None,
        indicate=options.missing == "indicate",
        penalized=options.penalized,
        unpenalized=[label for label, factor in term_factors(setup).items() if not factor],
        # Cuts and strata stand in for an intercept, so factors are coded as beside one.
        intercept=True if setup.family in ("ordinal", "conditional") else None,
        rows=rows.numbers,
    )
