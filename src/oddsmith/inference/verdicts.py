"""A table of new rows with their predictions beside them, each marked right or wrong where the truth is there."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.inference.prediction import by_class, chosen_classes, input_names, labels_of, predict_batch
from oddsmith.records import Floats
from oddsmith.tables import UNSEEN, Factor, Table, decode


@dataclass(frozen=True, slots=True)
class Verdicts:
    wrong: int
    judged: int
    unknown_labels: int
    """Rows whose target is none of the model's classes. They are not judged."""
    on_training_rows: bool


@dataclass(frozen=True, slots=True)
class Annotated:
    frame: pl.DataFrame
    warning: str | None
    verdicts: Verdicts | None


def annotate(estimate: Estimate, table: Table, threshold: float = 0.5) -> Annotated:
    """The table's own cells, then a probability per class, the predicted label and, with the target, a verdict."""
    target = estimate.target.column
    has_truth = isinstance(target, Factor) and _has_column(table, target.name)
    batch = table.read(input_names(estimate) + [target.name] * has_truth)
    prediction = predict_batch(estimate, batch)
    probabilities = prediction.probabilities()
    chosen = chosen_classes(estimate, probabilities, threshold)
    added = [column.alias(f"probability_{column.name}") for column in by_class(estimate, probabilities)]
    added.append(labels_of(estimate, chosen).alias("predicted"))
    verdicts = None
    if has_truth:
        codes = decode(batch, [target]).to_series()
        truth = codes.replace(UNSEEN, None)
        right = chosen == truth
        added.append(pl.Series("verdict", ["wrong", "right"]).gather(right.cast(pl.UInt32)))
        training = _are_training_rows(estimate, probabilities, truth)
        verdicts = Verdicts(int((~right).sum()), right.count(), int((codes == UNSEEN).sum()), training)
    frame = batch.cells()
    taken = set(frame.columns)
    frame = frame.hstack([column.alias(_free_name(column.name, taken)) for column in added])
    return Annotated(frame, prediction.faults.message(), verdicts)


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


def _are_training_rows(estimate: Estimate, probabilities: Floats, truth: pl.Series) -> bool:
    """A saved model holds no rows, but its own have its row count and, unweighted, its log-likelihood."""
    if len(truth) != estimate.rows.read:
        return False
    if estimate.roles.weights or estimate.roles.sampling_weights or estimate.roles.strata:
        return True
    known = np.flatnonzero(truth.is_not_null().to_numpy())
    with np.errstate(divide="ignore"):
        log_likelihood = np.nansum(np.log(probabilities[truth.drop_nulls().to_numpy(), known]))
    return math.isclose(log_likelihood, estimate.log_likelihood, rel_tol=1e-6)
