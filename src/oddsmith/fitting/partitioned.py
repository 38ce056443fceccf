"""The recipe for rows that are not in memory: the same steps, each as a sum over partitions."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np
import polars as pl
from msgspec import structs

from oddsmith import formulas
from oddsmith.engines.partitioned import Partitioned
from oddsmith.engines.partitions import Partitions
from oddsmith.engines.quantiles import Question, exact_quantiles
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.estimation.choice import MOST_COEFFICIENTS
from oddsmith.families import Block
from oddsmith.fitting.options import Options
from oddsmith.fitting.packing import Packed
from oddsmith.fitting.piloting import Chances, Drawn, join_drawn
from oddsmith.fitting.plan import Plan, plan_fit
from oddsmith.fitting.reading import Setup, decode_rows, has_fractions, learn_columns, relabel, settle, with_source
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.scanning import Placement, Scanner
from oddsmith.fitting.screening import Tally
from oddsmith.fitting.solving import family_of, refuse_oversized
from oddsmith.fitting.spreading import Cells, spread
from oddsmith.fitting.steps import draw_design, encode, event_is_first, fit_engine
from oddsmith.fitting.training import Training
from oddsmith.formulas import Blueprint
from oddsmith.formulas.expressions import Expression
from oddsmith.formulas.numbers import Numbers
from oddsmith.records import Floats, Integers
from oddsmith.tables import Schema, Table

_GRAM_COPIES = 8  # the sum, the terms on their way to it, and the solver's own


def fit_partitioned(table: Table, formula: str | None, options: Options) -> tuple[Estimate, Training]:
    for what, way_out in _unavailable(options):
        raise OddsmithError(
            f"{what} needs all rows in memory, so a streamed or distributed fit does not offer it. "
            f"{way_out}, or fit on one machine with a larger memory setting."
        )
    plan = plan_fit(table, formula, options)
    where = spread(table, options)
    with ExitStack() as on_failure:
        on_failure.callback(where.close)
        scanner = Scanner(where, plan)
        try:
            plan, schema = learn_columns(scanner, plan)
            chances = Chances.plan(plan, schema, where.memory)
            stored, sums = scanner.cells.store(partial(_decode, plan, schema, scanner.placement, chances), operator.add)
        finally:
            scanner.release()
        on_failure.callback(stored.release)

        sizes = sums.sizes.astype(np.intp)
        setup, class_of_code = settle(plan, schema, sums.tally, sizes, sums.totals)
        setup = with_source(setup, table, scanner.notes, fractions=sums.fractions)
        # Survey weights count with a mean of 1, over the whole table.
        scale = float(sizes.sum() / sums.totals.sum()) if plan.options.sampling_weights else 1.0
        counts = tuple(scale * count for count in setup.target.counts)
        setup = replace(setup, target=structs.replace(setup.target, counts=counts))

        pieces = stored.only(sums.filled)
        on_failure.callback(pieces.release)
        sample, factors = join_drawn(sums.drawn)
        if not chances.served(sample, sizes):
            chances = Chances.plan(plan, schema, where.memory, sizes)
            sample, factors = join_drawn(pieces.fold(partial(_draw_again, chances), operator.iadd))

        blueprint = _learn_design(setup, sums.design, pieces, Packed.of(sample))
        refuse_oversized(setup, blueprint, int(sizes.sum()))
        _refuse_wide_lasso(setup, blueprint, where.memory)
        block_of = partial(_encode, setup, blueprint, class_of_code, scale)
        blocks = pieces.view(block_of)
        on_failure.callback(blocks.release)
        if where.on_cluster:
            stored.release()
            pieces.release()
        class_totals = np.array(counts[::-1] if event_is_first(setup) else counts)
        pilot = block_of(Packed.of(sample)).reweighted(factors)
        engine = Partitioned.over(blocks, int(sizes.sum()), pilot, class_totals)
        estimate, optimum = fit_engine(engine, setup, blueprint, setup.tally.usable, engine.source_means)
        on_failure.pop_all()
    return estimate, Training(setup, optimum, on_cluster=where.on_cluster)


def _unavailable(options: Options) -> Iterator[tuple[str, str]]:
    for name in ("l1", "l2"):
        if getattr(options, name) == "cv":
            yield f'{name}="cv"', f"Give {name} as a number"
    if options.family == "conditional":
        yield 'family="conditional"', "Fit a sample of whole strata"
    if options.method == "generative":
        yield 'method="generative"', "Leave method out"
    if options.solver not in ("auto", "newton", "lbfgs"):
        name = f'solver="{options.solver}"' if isinstance(options.solver, str) else type(options.solver).__name__
        yield name, "Leave solver out"


def _refuse_wide_lasso(setup: Setup, blueprint: Blueprint, memory: int) -> None:
    size = (blueprint.width + 1) * (len(setup.target.classes) if family_of(setup).predictors > 1 else 1)
    if setup.options.l1 and (size > MOST_COEFFICIENTS or _GRAM_COPIES * 8 * size**2 > memory):
        raise OddsmithError(
            f"A streamed or distributed lasso (l1) needs its Gram matrix in memory, and that of {size:,} coefficients "
            f"does not fit: the limit here is {min(MOST_COEFFICIENTS, int((memory / 8 / _GRAM_COPIES) ** 0.5)):,}. "
            "Use l2 alone, use fewer columns or levels, or raise memory."
        )


@dataclass(frozen=True, slots=True)
class _Sums:
    """What decoding some partitions found."""

    tally: Tally
    sizes: Floats
    totals: Floats
    """The rows and their weight at each target code."""
    fractions: bool
    design: formulas.Tally
    filled: list[int]
    """The partitions that have a usable row."""
    drawn: list[Drawn]

    def __add__(self, later: _Sums) -> _Sums:
        return _Sums(
            self.tally + later.tally,
            _padded_sum(self.sizes, later.sizes),
            _padded_sum(self.totals, later.totals),
            self.fractions or later.fractions,
            self.design + later.design,
            self.filled + later.filled,
            self.drawn + later.drawn,
        )


def _padded_sum(first: Floats, second: Floats) -> Floats:
    return np.array([a + b for a, b in zip_longest(first, second, fillvalue=0)], float)


def _unscaled_weights(rows: Rows) -> Floats | None:
    return rows.counts if rows.sampling is None else rows.sampling


def _hashed(ids: pl.Series) -> Integers:
    """The same number for an id in every partition, without a list of all ids."""
    return np.asarray(ids.hash().to_numpy() >> 1, np.int64)


def _decode(
    plan: Plan, schema: Schema, placement: Placement, chances: Chances, position: int, cells: Cells
) -> tuple[Packed, _Sums]:
    rows, tally = decode_rows(placement.batch(position, cells), plan, schema, _hashed)
    weights = _unscaled_weights(rows)
    return Packed.of(rows), _Sums(
        tally,
        np.bincount(rows.y).astype(float),
        np.bincount(rows.y, weights).astype(float),
        has_fractions(rows),
        formulas.tally_rows(plan.formula, schema.columns, rows.frame, weights, rows.numbers),
        [position] if len(rows) else [],
        [chances.draw(position, rows)],
    )


def _draw_again(chances: Chances, packed: Packed) -> list[Drawn]:
    rows = packed.rows()
    return [chances.draw(int(rows.numbers[0]), rows)]


def _learn_design(setup: Setup, tally: formulas.Tally, pieces: Partitions[Packed], sample: Packed) -> Blueprint:
    """A first draft only shows which knots and medians are needed, so that they can all share their passes."""
    questions: list[Question[Packed]] = []

    def ask(expression: Expression, probabilities: Sequence[float]) -> Floats:
        questions.append(Question(partial(_values, expression), probabilities))
        return np.array(probabilities)

    draft = draw_design(setup, tally, ask)
    if not questions:
        return draft
    answers = iter(exact_quantiles(pieces, sample, questions))
    return draw_design(setup, tally, lambda *_: next(answers))


def _values(expression: Expression, packed: Packed) -> tuple[Floats, Floats | None]:
    rows = packed.rows()
    return Numbers(rows.frame).product([expression]), rows.counts


def _encode(setup: Setup, blueprint: Blueprint, class_of_code: Integers, scale: float, packed: Packed) -> Block:
    rows = relabel(packed.rows(), class_of_code)
    weights = _unscaled_weights(rows)
    return encode(setup, blueprint, rows, None if weights is None else scale * weights)
