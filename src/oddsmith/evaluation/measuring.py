"""From scored rows to every figure of their family."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from oddsmith.engines import add_up
from oddsmith.estimate import Estimate
from oddsmith.evaluation.calibration import binned, calibration_line
from oddsmith.evaluation.clustered import Placements
from oddsmith.evaluation.confusion import class_rates, defined_mean, row_sums, table_figures
from oddsmith.evaluation.curves import CurvesByLabel, Outline
from oddsmith.evaluation.decisions import CheapestCut, Rule
from oddsmith.evaluation.ranking import Discrimination, descend, ranked_pieces
from oddsmith.evaluation.results import Basis, Decision, Figures, Performance
from oddsmith.evaluation.scored import Chunk, Scored, in_chunks
from oddsmith.evaluation.shelf import ROOM, Shelf
from oddsmith.parallel import parallel_map, serial_blas
from oddsmith.records import Floats, Note

# Of the calibration fits' loss per row. A resample's only has to be small beside the bootstrap's own noise.
_TOLERANCE, _RESAMPLE_TOLERANCE = 1e-13, 1e-8


@dataclass
class Measured:
    """Classes are numbered as in `Scored`."""

    confusion: Floats
    figures: Figures = field(default_factory=dict)
    ranks: dict[int, Discrimination] = field(default_factory=dict)
    outlines: dict[int, Outline] = field(default_factory=dict)
    decision: Decision | None = None
    clustered: bool = False
    """Whether the AUC's interval allows for clusters."""


def measure(
    chunks: Sequence[Chunk], rule: Rule, *, whole: bool = True, calibrated: bool = False, room: int = ROOM
) -> Measured:
    """Without `whole`, only the figures, for a resample. `calibrated` rows are those of a maximum-likelihood fit."""
    confusion, sums = add_up(parallel_map(lambda chunk: row_sums(chunk(), rule), chunks))
    measured, totals = Measured(confusion), confusion.sum(axis=1).tolist()
    log_loss, brier, ranked = (sums / sum(totals)).tolist()
    binary = rule.threshold is not None
    clustered = whole and binary and all(totals) and chunks[0]().clusters is not None
    placements = [Placements(totals[0], totals[1], room)] if clustered else []

    def sweep(
        view: Callable[[Scored], Scored], *followers: Discrimination | Outline | CheapestCut | Placements
    ) -> None:
        with Shelf(room) as shelf:
            for step in descend(ranked_pieces(chunks, view, shelf)):
                for follower in followers:
                    follower.add(step)

    for index in [1] if binary else range(rule.classes):
        others, events = sum(totals[:index] + totals[index + 1 :]), totals[index]
        if not (others and events):
            continue
        ranks = measured.ranks[index] = Discrimination(others, events, bounds=whole and binary)
        outline = [measured.outlines.setdefault(index, Outline(others, events))] if whole else []
        cut = [CheapestCut(rule.costs, others, events)] if whole and rule.costs else []
        view = (lambda rows: rows) if binary else partial(Scored.against_rest, index=index)
        sweep(view, ranks, *outline, *cut, *placements)
        measured.decision = cut[0].decision() if cut else None

    auc = defined_mean(np.array([ranks.auc for ranks in measured.ranks.values()]))
    if rule.ordered and measured.ranks:
        # Every pair of rows in different classes is met once, under its higher class.
        layers = {
            index: Discrimination(sum(totals[:index]), totals[index], bounds=False)
            for index in measured.ranks
            if sum(totals[:index])
        }
        for index, layer in layers.items():
            sweep(partial(Scored.against_lower, index=index), layer)
        auc = float(
            np.average([each.auc for each in layers.values()], weights=[each.pairs for each in layers.values()])
        )
    event = measured.ranks.get(1) if binary else None
    low, high = event.bounds() if event else (math.nan, math.nan)
    if event and placements and (bounds := placements[0].bounds(chunks, event.auc)):
        (low, high), measured.clustered = bounds, True
    figures = measured.figures = {
        "auc": auc,
        "auc_low": low,
        "auc_high": high,
        "average_precision": defined_mean(np.array([ranks.average_precision for ranks in measured.ranks.values()])),
        "log_loss": log_loss,
        "brier": brier,
    } | table_figures(confusion, rule)
    if rule.ordered:
        figures["ranked_probability_score"] = ranked
    if binary:
        line = (0.0, 1.0) if event else (math.nan, math.nan)
        if event and not (calibrated and event.overlaps):
            tolerance = sum(totals) * (_TOLERANCE if whole else _RESAMPLE_TOLERANCE)
            rows = chunks if whole else [part for chunk in chunks for part in in_chunks(binned(chunk()))]
            line = calibration_line(rows, has_slope=event.overlaps, tolerance=tolerance)
        figures["calibration_intercept"], figures["calibration_slope"] = line
    return measured


def performance(
    estimate: Estimate,
    chunks: Sequence[Chunk],
    rule: Rule,
    basis: Basis,
    *,
    n: int,
    unscored: Mapping[str, int],
    notes: Sequence[Note] = (),
    room: int = ROOM,
) -> Performance:
    with serial_blas():
        measured = measure(chunks, rule, room=room)
    target = estimate.target
    # The event was measured as the second class, wherever it stands among the labels.
    places = [1, 0] if target.positive is not None and not target.event else list(range(rule.classes))
    confusion = measured.confusion[np.ix_(places, places)]
    ranks = [measured.ranks.get(place) for place in places]
    by_class = {"class": target.classes, **class_rates(confusion)} | {
        name: np.array([getattr(each, name, math.nan) for each in ranks]) for name in ("auc", "average_precision")
    }
    if not measured.ranks:
        notes = [*notes, Note("one_class", "The scored rows have one class, so AUC and calibration are not defined.")]
    elif estimate.roles.cluster and target.positive is not None and not measured.clustered:
        message = "The AUC's interval takes rows as independent, so with clusters it may be too narrow."
        notes = [*notes, Note("cluster", message)]
    return Performance(
        basis=basis,
        family=estimate.family,
        target=target.column.name,
        classes=target.classes,
        positive=target.positive,
        n=n,
        unscored={cause: count for cause, count in unscored.items() if count},
        figures=measured.figures,
        threshold=rule.threshold,
        confusion=confusion,
        by_class=pl.DataFrame(by_class, nan_to_null=True),
        curves=CurvesByLabel({target.classes[places[index]]: each for index, each in measured.outlines.items()}),
        decision=measured.decision,
        notes=tuple(notes),
    )
