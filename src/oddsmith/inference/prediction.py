"""From an estimate and new rows to log odds, probabilities and labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.families import Binary, Multinomial, Ordinal
from oddsmith.formulas import Faults, score
from oddsmith.records import Floats, Integers
from oddsmith.tables import Batch, Column, Data, ReadOptions, Table, decode, decode_ids, open_table
from oddsmith.tables.table import BATCH_BYTES


@dataclass(frozen=True, slots=True)
class Prediction:
    """Arrays have a column per row of the input, NaN where `faults` says that it could not be scored."""

    estimate: Estimate
    log_odds: Floats
    """A row per linear predictor."""
    faults: Faults
    strata: Integers | None = None

    def probabilities(self) -> Floats:
        """A row per class, in class order."""
        estimate = self.estimate
        classes = len(estimate.target.classes)
        if estimate.family == "multinomial":
            return Multinomial(classes).probabilities(self.log_odds, estimate.cuts)
        if estimate.family == "ordinal":
            return Ordinal(classes).probabilities(self.log_odds, estimate.cuts)
        if estimate.family == "binary":
            chances = Binary().probabilities(self.log_odds, estimate.cuts)
        else:
            assert self.strata is not None
            shares = _shares_of_strata(self.log_odds[0], self.strata)
            chances = np.vstack([1 - shares, shares])
        return chances if estimate.target.event else chances[::-1]


def open_new_rows(estimate: Estimate, data: Data, options: ReadOptions) -> Table:
    """The training file's marks of a missing cell hold for new rows too, unless others are given."""
    return open_table(data, options if options.na is not None else replace(options, na=estimate.na))


def input_columns(estimate: Estimate) -> list[Column]:
    """The columns that the log odds depend on."""
    offset = estimate.roles.offset
    return list((estimate.columns | ({offset.name: offset} if offset else {})).values())


def has_column(table: Table, name: str) -> bool:
    try:
        table.find(name)
    except OddsmithError:
        return False
    return True


def predictor_names(estimate: Estimate) -> list[str]:
    return [column.name for column in input_columns(estimate)]


def input_names(estimate: Estimate) -> list[str]:
    """The columns that probabilities depend on."""
    names = predictor_names(estimate)
    return [*names, strata] if (strata := estimate.roles.strata) and strata not in names else names


def scoring_batches(estimate: Estimate, table: Table, names: Sequence[str], columns_held: int = 0) -> Iterable[Batch]:
    """The rows in order, in pieces that can be scored alone. Pieces shrink where each row grows to `columns_held`."""
    # A stratum's rows may lie anywhere in the table.
    if estimate.roles.strata in names or (table.in_memory and not columns_held):
        return [table.read(names)]
    read = max(len(names), 1)
    return table.batches(names, BATCH_BYTES * read // max(read, columns_held, len(estimate.target.classes)))


def decode_inputs(estimate: Estimate, batch: Batch) -> tuple[pl.DataFrame, Floats | None]:
    """The rows decoded as the training rows were, and their offset."""
    frame, offset = decode(batch, input_columns(estimate)), estimate.roles.offset
    return frame, frame.get_column(offset.name).to_numpy() if offset else None


def predict_batch(estimate: Estimate, batch: Batch) -> Prediction:
    """Score rows as they were read. A conditional model's batch must hold whole strata."""
    (frame, offset), roles = decode_inputs(estimate, batch), estimate.roles
    strata = id_codes(decode_ids(batch, roles.strata)) if roles.strata in batch.columns and roles.strata else None
    return predict_frame(estimate, frame, offset, strata)


def predict_frame(
    estimate: Estimate, frame: pl.DataFrame, offset: Floats | None = None, strata: Integers | None = None
) -> Prediction:
    """Score decoded rows, such as the training rows or a fold of them."""
    scores = score(estimate.blueprint, frame, estimate.slopes)
    log_odds, faults = scores.values.T, scores.faults
    log_odds += estimate.intercepts[:, None]
    if offset is not None and estimate.roles.offset is not None:
        faults.record("missing", estimate.roles.offset.name, np.isnan(offset))
        log_odds += offset
    if strata is not None and estimate.roles.strata is not None:
        faults.record("missing", estimate.roles.strata, strata < 0)
        log_odds[:, strata < 0] = np.nan
    return Prediction(estimate, log_odds, faults, strata)


def id_codes(ids: pl.Series) -> Integers:
    """Number cluster or stratum ids from 0; a missing one is -1."""
    return ids.cast(pl.Enum(ids.unique().drop_nulls().sort())).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def chosen_classes(estimate: Estimate, probabilities: Floats, threshold: float = 0.5) -> pl.Series:
    """Each row's class index: the event from `threshold` up or, where there is no event, the likeliest class."""
    if not (isinstance(threshold, int | float | np.floating) and 0 <= threshold <= 1):
        raise OddsmithError(f"threshold must be a probability from 0 to 1, not {threshold!r}.")
    target = estimate.target
    if target.positive is not None:
        chosen = np.where(probabilities[target.event] >= threshold, target.event, 1 - target.event)
    elif threshold == 0.5:
        chosen = probabilities.argmax(axis=0)
    else:
        raise OddsmithError(f"A {estimate.family} model predicts its likeliest class. Leave threshold out.")
    return pl.Series(chosen).scatter(np.flatnonzero(np.isnan(probabilities[0])), None)


def labels_of(estimate: Estimate, classes: pl.Series) -> pl.Series:
    """Class indices as the labels that the user wrote."""
    return pl.Series(estimate.target.column.name, estimate.target.labels).gather(classes)


def by_class(estimate: Estimate, values: Floats) -> pl.DataFrame:
    """A column per class, named by its label, and null where a row was not scored."""
    pairs = zip(estimate.target.classes, values, strict=True)
    return pl.DataFrame({label: pl.Series(row, nan_to_null=True) for label, row in pairs})


def _shares_of_strata(log_odds: Floats, strata: Integers) -> Floats:
    """Softmax over each stratum's scored rows."""
    groups = strata + 1
    largest = np.full(groups.max(initial=0) + 1, -np.inf)
    np.fmax.at(largest, groups, log_odds)
    odds = np.exp(log_odds - largest[groups])
    shares: Floats = odds / np.bincount(groups, np.nan_to_num(odds))[groups]
    return shares
