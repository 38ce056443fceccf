"""A table of new rows with their predictions beside them, each marked right or wrong where the truth is there."""

import math
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.estimate import Estimate
from oddsmith.formulas import FaultCount
from oddsmith.inference.prediction import (
    by_class,
    chosen_classes,
    has_column,
    input_names,
    labels_of,
    predict_batch,
    scoring_batches,
)
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.tables import UNSEEN, Batch, Factor, Number, Table, decode
lazy from oddsmith.inference.explanation import Explainer


def are_training_rows(estimate: Estimate, rows: int, log_loss: float) -> bool:
    """A saved model holds no rows, but its own have its number of usable rows and its weighted mean loss."""
    if estimate.family == "conditional":
        # Its predictions assume one event to a stratum, so they do not give its likelihood.
        return rows == estimate.rows.used + estimate.rows.uninformative
    own_loss = -estimate.log_likelihood / estimate.total_weight
    return rows == estimate.rows.used and math.isclose(log_loss, own_loss, rel_tol=1e-6, abs_tol=1e-9)


@dataclass(slots=True)
class Verdicts:
    """Running totals over the rows that come with their target and have a positive weight."""

    judged: int = 0
    wrong: int = 0
    unknown_labels: int = 0
    """Rows whose target is none of the model's classes. They are not judged."""
    weighted_by: str | None = None
    weight: float = 0.0
    wrong_weight: float = 0.0
    loss: float = 0.0

    @property
    def error_rate(self) -> float:
        return self.wrong_weight / self.weight

    def judge(self, codes: pl.Series, chosen: pl.Series, probabilities: Floats, weights: Floats) -> pl.Series:
        """Count a batch, and give each of its rows' verdicts."""
        truth = codes.replace(UNSEEN, None)
        right = chosen == truth
        counted = np.flatnonzero(right.is_not_null().to_numpy() & (weights > 0))
        weights, wrong = weights[counted], ~right.gather(counted).to_numpy()
        self.judged += len(counted)
        self.wrong += int(wrong.sum())
        self.unknown_labels += int((codes == UNSEEN).sum())
        self.weight += float(weights.sum())
        self.wrong_weight += float(weights[wrong].sum())
        with np.errstate(divide="ignore"):
            self.loss -= float(weights @ np.log(probabilities[truth.gather(counted).to_numpy(), counted]))
        return pl.Series("verdict", ["wrong", "right"]).gather(right.cast(pl.UInt32))

    def are_of_training_rows(self, estimate: Estimate) -> bool:
        return are_training_rows(estimate, self.judged, self.loss / self.weight)


class Annotator:
    """Adds predictions to a table a batch at a time. `faults` and `verdicts` count the batches given so far."""

    def __init__(self, estimate: Estimate, threshold: float = 0.5, explainer: Explainer | None = None) -> None:
        self._estimate, self._threshold, self._explainer = estimate, threshold, explainer
        self.faults, self.verdicts = FaultCount(), Verdicts()

    def annotate(self, table: Table) -> Generator[pl.DataFrame]:
        """The table's own cells, a probability per class, the label, any verdict and any explanation."""
        estimate, target = self._estimate, self._estimate.target.column
        has_truth = isinstance(target, Factor) and has_column(table, target.name)
        weights = estimate.roles.weights or estimate.roles.sampling_weights
        truth = [target] if has_truth else []
        if has_truth and weights and has_column(table, weights.name):
            truth.append(weights)
            self.verdicts.weighted_by = weights.name
        names = list(dict.fromkeys([*input_names(estimate), *(column.name for column in truth)]))
        width = len(table.names) + len(estimate.target.classes) + (self._explainer.width if self._explainer else 0)
        with task("Predicting") as advance:
            for batch in scoring_batches(estimate, table, names, width):
                cells = batch.cells()
                added, taken = self._columns(batch, truth), set(cells.columns)
                yield cells.hstack([column.alias(_free_name(column.name, taken)) for column in added])
                advance(batch.height)

    def _columns(self, batch: Batch, truth: list[Number | Factor]) -> Iterator[pl.Series]:
        """`truth` is the target and any weights, or empty."""
        estimate = self._estimate
        prediction = predict_batch(estimate, batch)
        self.faults.add(prediction.faults)
        probabilities = prediction.probabilities()
        chosen = chosen_classes(estimate, probabilities, self._threshold)
        yield from (column.alias(f"probability_{column.name}") for column in by_class(estimate, probabilities))
        yield labels_of(estimate, chosen).alias("predicted")
        if truth:
            codes, *given = decode(batch, truth)
            weights = given[0].to_numpy() if given else np.ones(batch.height)
            yield self.verdicts.judge(codes, chosen, probabilities, weights)
        if self._explainer:
            yield from self._explainer.explain(batch, prediction)


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_new"
    return name
