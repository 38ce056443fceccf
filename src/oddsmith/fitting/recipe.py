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
from oddsmith.fitting.rows import Rows, informative_strata
from oddsmith.fitting.solving import assemble, refuse_oversized, solve, term_factors
from oddsmith.fitting.training import Training
from oddsmith.formulas import Blueprint, build, design_means, learn
from oddsmith.progress import task
from oddsmith.records import Note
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
    setup, rows = _within_strata(setup, rows)
    setup, rows = _with_present_classes(setup, rows)
    blueprint = _learn_design(setup, rows)
    refuse_oversized(setup, blueprint, len(rows))
    y = rows.y if setup.target.positive is None or setup.target.event else 1 - rows.y
    weights = rows.weights
    block = Block(build(blueprint, rows.frame).matrix, y, weights, rows.offset, rows.strata, rows.clusters)
    optimum = solve(in_memory(block), setup, blueprint, start, resampled=resampled)
    used = rows.table_rows
    counts = RowCounts(
        used=used, missing=setup.tally.missing, zero_weight=setup.tally.zero_weight, uninformative=given - used
    )
    estimate = assemble(setup, blueprint, optimum, counts, design_means(blueprint, rows.frame, weights))
    return estimate, Training(setup, rows, block, optimum)


def _within_strata(setup: Setup, rows: Rows) -> tuple[Setup, Rows]:
    if rows.strata is None:
        return setup, rows
    total = int(np.count_nonzero(np.bincount(rows.strata)))
    kept, idle = informative_strata(rows, rows.strata)
    name = quoted(setup.options.strata)
    if idle == total:
        raise OddsmithError(
            f"No stratum of {name} has both outcomes, so there is nothing to compare. "
            "Check that strata names the matched sets, and not the rows."
        )
    if idle:
        message = f"{idle:,} of {total:,} strata of {name} have one outcome. They tell nothing, and were left out."
        setup = replace(setup, notes=(*setup.notes, Note("strata", message)))
    return setup, kept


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
