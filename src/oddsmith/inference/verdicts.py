"""A table of new rows with their predictions beside them, each marked right or wrong where the truth is there."""

import math
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.formulas import FaultCount
from oddsmith.inference.prediction import (
    by_class,
    chosen_classes,
    input_names,
    labels_of,
    predict_batch,
    scoring_batches,
)
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.tables import UNSEEN, Batch, Factor, Table, decode
lazy from oddsmith.inference.explanation import Explainer


@dataclass(slots=True)
class Verdicts:
    """Running totals over the rows that come with their target."""

    rows: int = 0
    judged: int = 0
    wrong: int = 0
    unknown_labels: int = 0
    """Rows whose target is none of the model's classes. They are not judged."""
    log_likelihood: float = 0.0

    def judge(self, codes: pl.Series, chosen: pl.Series, probabilities: Floats) -> pl.Series:
        """Count a batch, and give each of its rows' verdicts."""
        truth = codes.replace(UNSEEN, None)
        right = chosen == truth
        self.rows += len(codes)
        self.judged += right.count()
        self.wrong += int((~right).sum())
        self.unknown_labels += int((codes == UNSEEN).sum())
        known = np.flatnonzero(truth.is_not_null().to_numpy())
        with np.errstate(divide="ignore"):
            self.log_likelihood += float(np.nansum(np.log(probabilities[truth.drop_nulls().to_numpy(), known])))
        return pl.Series("verdict", ["wrong", "right"]).gather(right.cast(pl.UInt32))

    def are_of_training_rows(self, estimate: Estimate) -> bool:
        """A saved model holds no rows, but its own have its row count and, unweighted, its log-likelihood."""
        if self.rows != estimate.rows.read:
            return False
        if estimate.roles.weights or estimate.roles.sampling_weights or estimate.roles.strata:
            return True
        return math.isclose(self.log_likelihood, estimate.log_likelihood, rel_tol=1e-6)


class Annotator:
    """Adds predictions to a table a batch at a time. `faults` and `verdicts` count the batches given so far."""

    def __init__(self, estimate: Estimate, threshold: float = 0.5, explainer: Explainer | None = None) -> None:
        self._estimate, self._threshold, self._explainer = estimate, threshold, explainer
        self.faults, self.verdicts = FaultCount(), Verdicts()

    def annotate(self, table: Table) -> Generator[pl.DataFrame]:
        """The table's own cells, a probability per class, the label, any verdict and any explanation."""
        estimate, target = self._estimate, self._estimate.target.column
        has_truth = isinstance(target, Factor) and _has_column(table, target.name)
        width = len(table.names) + len(estimate.target.classes) + (self._explainer.width if self._explainer else 0)
        with task("Predicting") as advance:
            for batch in scoring_batches(estimate, table, input_names(estimate) + [target.name] * has_truth, width):
                cells = batch.cells()
                added, taken = self._columns(batch, has_truth), set(cells.columns)
                yield cells.hstack([column.alias(_free_name(column.name, taken)) for column in added])
                advance(batch.height)

    def _columns(self, batch: Batch, has_truth: bool) -> Iterator[pl.Series]:
        estimate = self._estimate
        prediction = predict_batch(estimate, batch)
        self.faults.add(prediction.faults)
        probabilities = prediction.probabilities()
        chosen = chosen_classes(estimate, probabilities, self._threshold)
        yield from (column.alias(f"probability_{column.name}") for column in by_class(estimate, probabilities))
        yield labels_of(estimate, chosen).alias("predicted")
        if has_truth:
            yield self.verdicts.judge(decode(batch, [estimate.target.column]).to_series(), chosen, probabilities)
        if self._explainer:
            yield from self._explainer.explain(batch, prediction)


def _has_column(table: Table, name: str) -> bool:
    try:
        table.find(name)
    except OddsmithError:
        return False
    return True


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_new"
    return name
