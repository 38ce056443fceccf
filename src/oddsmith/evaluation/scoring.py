"""A model's figures on a table, read batch by batch, or on its own rows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.evaluation.decisions import rule_for
from oddsmith.evaluation.measuring import performance
from oddsmith.evaluation.results import Performance
from oddsmith.evaluation.scored import Scored, in_chunks, scores_of, shelved
from oddsmith.evaluation.shelf import ROOM, Shelf
from oddsmith.fitting.options import Options
from oddsmith.fitting.rows import Rows, expand_trials
from oddsmith.fitting.screening import screen
from oddsmith.fitting.training import Training
from oddsmith.formulas.faults import CAUSES
from oddsmith.inference.prediction import has_column, input_names, predict_batch, predict_frame
from oddsmith.inference.verdicts import are_training_rows
from oddsmith.progress import task
from oddsmith.records import Floats, Integers, Note
from oddsmith.tables import UNSEEN, Batch, Number, Table, decode
from oddsmith.tables.decoding import decode_ids
from oddsmith.tables.table import BATCH_BYTES
from oddsmith.tables.terminal import quoted

_CAUSES = CAUSES | frozendict(
    zero_weight="a weight of zero",
    unknown_label="a label that the model does not know",
    failed_fit="a resample that could not be fitted",
)
_CHUNK_CELLS = 1 << 20


def describe_unscored(unscored: Mapping[str, int]) -> str:
    return "; ".join(f"{count:,} with {_CAUSES[cause]}" for cause, count in unscored.items() if count)


@dataclass
class _Reader:
    """Scores batches, and counts the rows that it cannot."""

    estimate: Estimate
    sizes: dict[str, Number]
    """The columns of weights and trials, by the option that named them."""
    cluster: str | None
    scored: int = 0
    tolerated: int = 0
    unscored: Counter[str] = field(default_factory=Counter)

    def chunks(self, table: Table, batch_bytes: int, cells: int) -> Iterator[Scored]:
        names = [*input_names(self.estimate), self.estimate.target.column.name]
        names += [column.name for column in self.sizes.values()] + ([self.cluster] if self.cluster else [])
        waiting: list[Scored] = []
        with task("Scoring rows") as advance:
            for batch in table.batches(dict.fromkeys(names), batch_bytes):
                if len(scored := self._score(batch)):
                    waiting.append(scored)
                if sum(part.scores.size for part in waiting) >= cells:
                    yield Scored.join(waiting)
                    waiting = []
                advance(batch.height)
        if waiting:
            yield Scored.join(waiting)

    def _score(self, batch: Batch) -> Scored:
        estimate, target = self.estimate, self.estimate.target.column
        prediction = predict_batch(estimate, batch)
        cells = decode(batch, [target, *self.sizes.values()]).to_dict()
        options = Options(**{role: column.name for role, column in self.sizes.items()})  # type: ignore[arg-type]
        usable, tally = screen(batch, cells, target.name, options)
        self.unscored.update(zero_weight=tally.zero_weight, missing=tally.missing)
        usable = np.ones(batch.height, bool) if usable is None else usable
        truth, faults = cells[target.name].fill_null(0).to_numpy(), prediction.faults
        unscored = faults.unscored
        for cause, rows in {
            "unknown_label": truth == UNSEEN,
            "missing": faults.missing,
            "undefined": faults.undefined,
            "unseen": unscored,
        }.items():
            self.unscored[cause] += int(np.count_nonzero(rows & usable))
            usable &= ~rows
        self.scored += int(np.count_nonzero(usable))
        self.tolerated += int(np.count_nonzero(faults.unseen & usable))
        clusters = _cluster_codes(batch, self.cluster) if self.cluster else None
        return self._usable_rows(scores_of(prediction), truth, cells, clusters, np.flatnonzero(usable))

    def _usable_rows(
        self, scores: Floats, truth: Integers, cells: Mapping[str, pl.Series], clusters: Integers | None, kept: Integers
    ) -> Scored:
        sizes = {role: cells[column.name].to_numpy()[kept] for role, column in self.sizes.items()}
        rows = Rows(
            frame=pl.DataFrame(height=len(kept)),
            y=truth[kept],
            numbers=kept,
            counts=sizes.get("weights"),
            sampling=sizes.get("sampling_weights"),
            clusters=None if clusters is None else clusters[kept],
        )
        if "trials" in sizes:
            rows = expand_trials(rows, truth[kept].astype(float), sizes["trials"])
        return Scored.of(self.estimate, replace(rows, y=rows.y.astype(np.int16)), scores.take(rows.numbers, axis=-1))


def _cluster_codes(batch: Batch, name: str) -> Integers:
    """Codes that agree between batches. A row without an id is a cluster of its own."""
    ids = decode_ids(batch, name)
    alone = np.arange(batch.height) + batch.first_row
    return np.where(ids.is_null().to_numpy(), alone, ids.hash().to_numpy().view(np.int64))


def _size_columns(estimate: Estimate, table: Table) -> tuple[dict[str, Number], list[Note]]:
    """New rows must have the target and the trials. Without the weights, each counts once."""
    sizes, notes = {}, []
    try:
        table.find(estimate.target.column.name)
    except OddsmithError as error:
        raise OddsmithError(
            f"Evaluating needs the true outcomes. {error} For rows without them, use predict."
        ) from None
    for role in ("weights", "sampling_weights", "trials"):
        if (column := getattr(estimate.roles, role)) is None:
            continue
        if role == "trials":
            table.find(column.name)
        if has_column(table, column.name):
            sizes[role] = column
        else:
            notes.append(Note("weights", f"The table has no column {quoted(column.name)}, so its rows are unweighted."))
    return sizes, notes


def evaluate_table(
    estimate: Estimate,
    table: Table,
    *,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    memory: int | None = None,
) -> Performance:
    """Only scores, labels and weights are kept, and they go to disk once they outgrow their share of `memory`."""
    rule = rule_for(estimate, threshold, costs)
    sizes, notes = _size_columns(estimate, table)
    cluster = estimate.roles.cluster
    reader = _Reader(estimate, sizes, cluster if cluster and has_column(table, cluster) else None)
    room = ROOM if memory is None else memory // 4
    # A batch of one narrow column still gives a probability for every class.
    batch_bytes = min(BATCH_BYTES, room // 4) // max(1, rule.classes // (2 * len(estimate.columns) + 2))
    with Shelf(room) as shelf:
        chunks = [shelved(each, shelf) for each in reader.chunks(table, batch_bytes, min(_CHUNK_CELLS, room // 64))]
        if not chunks:
            cause = describe_unscored(reader.unscored) or "the table has none"
            raise OddsmithError(f"No row can be scored: {cause}. Check that it is the right table for this model.")
        if reader.tolerated:
            message = f"{reader.tolerated:,} rows have an unseen level, which added nothing to their log odds."
            notes.append(Note("unseen", message))
        with task("Measuring"):
            result = performance(
                estimate,
                chunks,
                rule,
                "new",
                n=reader.scored,
                unscored=reader.unscored,
                notes=[*table.notes, *notes],
                room=room,
            )
    return _as_training(result) if are_training_rows(estimate, result.n, result["log_loss"]) else result


def _as_training(result: Performance) -> Performance:
    message = "The model was fitted to these rows, so expect worse on new ones. Validate it, or evaluate other rows."
    return replace(result, basis="training", notes=(Note("training", message), *result.notes))


def training_scores(estimate: Estimate, rows: Rows) -> Scored:
    return Scored.of(estimate, rows, scores_of(predict_frame(estimate, rows.frame, rows.offset)))


def left_out_of_fit(estimate: Estimate) -> dict[str, int]:
    return {"zero_weight": estimate.rows.zero_weight, "missing": estimate.rows.missing}


def evaluate_training(
    estimate: Estimate, training: Training, *, threshold: float | None = None, costs: Mapping[str, float] | None = None
) -> Performance:
    rule = rule_for(estimate, threshold, costs)
    chunks = in_chunks(training_scores(estimate, training.rows))
    return _as_training(
        performance(estimate, chunks, rule, "training", n=estimate.rows.used, unscored=left_out_of_fit(estimate))
    )
