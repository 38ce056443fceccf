"""A model's predictions for new rows."""

import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, cast

lazy import polars as pl

from oddsmith.errors import OddsmithWarning
from oddsmith.model.base import Fitted
lazy from oddsmith.formulas import FaultCount
lazy from oddsmith.inference.one_prediction import RowPredictor
lazy from oddsmith.inference.prediction import (
    Prediction,
    by_class,
    chosen_classes,
    input_names,
    labels_of,
    predict_batch,
    predictor_names,
    scoring_batches,
)
lazy from oddsmith.model.dask_frames import lazy_probabilities
lazy from oddsmith.tables import Batch, Data, is_dask_frame


class Predicting(Fitted):
    """Columns are matched by name. `reading` takes the file options of `fit`, such as `sheet` and `encoding`."""

    def predict_proba(self, data: Data, **reading: Any) -> pl.DataFrame:
        """A column per class and a row per input row, which is null where it has a missing value or an unseen level.

        A Dask DataFrame gives a lazy one, with the same index.
        """
        estimate = self._estimate
        if is_dask_frame(data):
            return cast("pl.DataFrame", lazy_probabilities(estimate, data, self._read_options(reading)))
        return self._predict(
            data, reading, input_names(estimate), lambda _, each: by_class(estimate, each.probabilities())
        )

    def predict(self, data: Data, threshold: float = 0.5, **reading: Any) -> pl.Series:
        """Each row's label: the event where its probability reaches `threshold`, or the likeliest of many classes."""
        estimate = self._estimate

        def labels(_: Batch, prediction: Prediction) -> pl.DataFrame:
            return labels_of(estimate, chosen_classes(estimate, prediction.probabilities(), threshold)).to_frame()

        return self._predict(data, reading, input_names(estimate), labels).to_series()

    def log_odds(self, data: Data, **reading: Any) -> pl.Series | pl.DataFrame:
        """Each row's linear predictor; a multinomial model has a column per class."""
        estimate = self._estimate
        names = predictor_names(estimate)
        if estimate.family == "multinomial":
            return self._predict(data, reading, names, lambda _, each: by_class(estimate, each.log_odds))
        return self._predict(
            data, reading, names, lambda _, each: pl.Series("log_odds", each.log_odds[0], nan_to_null=True).to_frame()
        ).to_series()

    def predict_one(self, row: Mapping[str, object]) -> dict[str, float | None]:
        """The probability of each class for one dict of values. No table is built, and threads may share the model."""
        return self._row_predictor(row)

    @cached_property
    def _row_predictor(self) -> RowPredictor:
        return RowPredictor(self._estimate)

    def _predict(
        self,
        data: Data,
        reading: dict[str, Any],
        names: list[str],
        present: Callable[[Batch, Prediction], pl.DataFrame],
        columns_held: int = 0,
    ) -> pl.DataFrame:
        """Only what `present` makes of each batch is kept."""
        faults, parts = FaultCount(), []
        for batch in scoring_batches(self._estimate, self._open(data, reading), names, columns_held):
            prediction = predict_batch(self._estimate, batch)
            faults.add(prediction.faults)
            parts.append(present(batch, prediction))
        if message := faults.message():
            warnings.warn(message, OddsmithWarning, stacklevel=3)
        return pl.concat(parts, rechunk=False)
