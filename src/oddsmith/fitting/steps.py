"""The steps of a fit that are the same wherever the rows lie."""

from collections.abc import Callable

from oddsmith.engines import Engine
from oddsmith.estimate import Estimate, RowCounts
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block
from oddsmith.fitting.reading import Setup
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.solving import assemble, solve, term_factors
from oddsmith.formulas import Blueprint, Tally, build, draw_up
from oddsmith.formulas.learning import Quantiles
from oddsmith.records import Floats


def draw_design(setup: Setup, tally: Tally, quantiles: Quantiles) -> Blueprint:
    options = setup.options
    return draw_up(
        setup.formula,
        setup.columns,
        tally,
        quantiles,
        indicate=options.missing == "indicate",
        penalized=options.penalized,
        unpenalized=[label for label, factor in term_factors(setup).items() if not factor],
        # Cuts and strata stand in for an intercept, so factors are coded as beside one.
        intercept=True if setup.family in ("ordinal", "conditional") else None,
    )


def event_is_first(setup: Setup) -> bool:
    """Whether the likelihood, whose event is class 1, sees the classes the other way round."""
    return setup.target.positive is not None and not setup.target.event


def encode(setup: Setup, blueprint: Blueprint, rows: Rows, weights: Floats | None) -> Block:
    y = 1 - rows.y if event_is_first(setup) else rows.y
    return Block(build(blueprint, rows.frame).matrix, y, weights, rows.offset, rows.strata, rows.clusters)


def fit_engine(
    engine: Engine,
    setup: Setup,
    blueprint: Blueprint,
    used: int,
    means: Callable[[], Floats],
    start: Optimum | None = None,
    *,
    given: int | None = None,
    resampled: bool = False,
) -> tuple[Estimate, Optimum]:
    """`used` counts the table's rows in the engine, and `given` those before idle strata were left out."""
    optimum = solve(engine, setup, blueprint, start, resampled=resampled)
    tally = setup.tally
    counts = RowCounts(
        used=used, missing=tally.missing, zero_weight=tally.zero_weight, uninformative=(given or used) - used
    )
    return assemble(setup, blueprint, optimum, counts, means()), optimum
