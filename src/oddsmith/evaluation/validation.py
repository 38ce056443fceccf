"""Figures for rows that the model has not seen, from folds, from leaving one out, or from the bootstrap."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.evaluation.bootstrap import bootstrap_performance
from oddsmith.evaluation.decisions import Rule, rule_for
from oddsmith.evaluation.measuring import measure, performance
from oddsmith.evaluation.refitting import Mishaps, Refit, Refitter, has_whole_counts
from oddsmith.evaluation.results import Performance, Resampling
from oddsmith.evaluation.scored import Scored, in_chunks
from oddsmith.evaluation.scoring import left_out_of_fit, training_scores
from oddsmith.fitting.options import Options
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.training import Training
from oddsmith.folds import held_out_weights
from oddsmith.parallel import parallel_map, serial_blas
from oddsmith.progress import task
from oddsmith.records import Floats, Integers, Note

DEFAULT_FOLDS = 5
MOST_RESAMPLES = 100_000
LEAVE_ONE_OUT = ("loo", "leave-one-out")

type Held = tuple[Integers, Floats]
"""Some rows, and how much of each one's count is held out."""


def validate(
    estimate: Estimate,
    training: Training,
    folds: int | str | None = None,
    *,
    bootstrap: int | None = None,
    seed: int | None = None,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
) -> Performance:
    rule = rule_for(estimate, threshold, costs)
    seed = training.setup.options.seed if seed is None else Options.from_keywords({"seed": seed}).seed
    check_resampling(folds, bootstrap)
    with serial_blas():
        if bootstrap is not None:
            return bootstrap_performance(estimate, training, rule, int(bootstrap), seed)
        folds = DEFAULT_FOLDS if folds is None else folds
        return _cross_validate(estimate, training, rule, None if isinstance(folds, str) else int(folds), seed)


def check_resampling(folds: object, bootstrap: object) -> None:
    if folds is not None and bootstrap is not None:
        raise OddsmithError("Give folds or bootstrap, not both.")
    if isinstance(folds, str) and folds in LEAVE_ONE_OUT:
        return
    for name, count, other in (("folds", folds, ', or "loo" to leave one out'), ("bootstrap", bootstrap, "")):
        if count is not None and not (isinstance(count, Integral) and 2 <= int(count) <= MOST_RESAMPLES):
            raise OddsmithError(f"{name} must be a whole number from 2 to {MOST_RESAMPLES:,}{other}, not {count!r}.")


def _counts(rows: Rows) -> Floats:
    return np.ones(len(rows)) if rows.counts is None else rows.counts


def _folds(rows: Rows, folds: int, seed: int) -> list[Held]:
    units, name = len(rows) if rows.counts is None or not has_whole_counts(rows) else rows.counts.sum(), "rows"
    if rows.clusters is not None:
        units, name = len(np.unique(rows.clusters)), "clusters"
    if folds > units:
        raise OddsmithError(f'{folds:,} folds are more than the {units:,.0f} {name}. Use fewer, or folds="loo".')
    held = held_out_weights(rows.y, rows.counts, folds, seed, rows.clusters)
    return [(np.flatnonzero(weights), weights[weights > 0]) for weights in held]


def _singles(rows: Rows) -> list[Held]:
    """Each cluster, or each row. One copy is left out of a row that counts several."""
    counts = _counts(rows)
    groups = np.arange(len(rows)) if rows.clusters is None else rows.clusters
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order])) + 1
    if len(starts) >= MOST_RESAMPLES:
        raise OddsmithError(
            f"Leaving one out would take {len(starts) + 1:,} fits; the limit is {MOST_RESAMPLES:,}. "
            "With so many rows, folds=10 gives nearly the same figures."
        )
    one_copy = rows.clusters is None and has_whole_counts(rows)
    return [(where, np.ones(1) if one_copy else counts[where]) for where in np.split(order, starts)]


def _cross_validate(estimate: Estimate, training: Training, rule: Rule, folds: int | None, seed: int) -> Performance:
    rows, refit = training.rows, Refitter(training)
    counts, own = _counts(rows), training_scores(estimate, rows)
    splits = _singles(rows) if folds is None else _folds(rows, folds, seed)

    def fit_without(held: Held, advance: Callable[[], None]) -> Refit | OddsmithError:
        left = counts.copy()
        left[held[0]] -= held[1]
        result = refit(left, held[0])
        advance()
        return result

    with task("Validating", len(splits)) as advance:
        refits = parallel_map(lambda held: fit_without(held, advance), splits)
    mishaps, parts, reached = Mishaps(len(splits)), [], np.zeros(len(rows), bool)
    for (where, held), result in zip(splits, refits, strict=True):
        mishaps.record(result)
        if isinstance(result, Refit):
            reached[where] = True
            part = replace(own.take(where), scores=result.scores)
            # Every copy of a row would get the same prediction from being left out.
            parts.append(part if folds is None or rows.counts is None else replace(part, counts=held))
    n = len(np.unique(rows.numbers[reached])) if mishaps.failed else estimate.rows.used
    notes = mishaps.notes()
    if folds is None:
        message = (
            "Leaving a row out moves the model away from its class, so the AUC and the calibration slope come out "
            "too low where a model is weak or gives few distinct predictions. The bootstrap is fairer to those."
        )
        notes.append(Note("leave_one_out", message))
    overall = performance(
        estimate,
        in_chunks(Scored.join(parts)),
        rule,
        "leave-one-out" if folds is None else "folds",
        n=n,
        unscored=left_out_of_fit(estimate) | {"failed_fit": estimate.rows.used - n},
        notes=notes,
    )
    resampling = Resampling(
        resamples=len(splits),
        seed=seed,
        failed=mishaps.failed,
        firth=mishaps.firth,
        training=measure(in_chunks(own), rule).figures,
    )
    return replace(overall, resampling=resampling)
