"""A model's predictions for new rows."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

lazy import polars as pl

from oddsmith.errors import OddsmithWarning
from oddsmith.model.base import Fitted
lazy from oddsmith.inference.one_prediction import RowPredictor
lazy from oddsmith.inference.prediction import (
    Prediction,
    by_class,
    chosen_classes,
    input_columns,
    input_names,
    labels_of,
    predict_batch,
)
lazy from oddsmith.tables import Data


class Predicting(Fitted):
    """Columns are matched by name. `reading` takes the file options of `fit`, such as `sheet` and `encoding`."""

    def predict_proba(self, data: Data, **reading: Any) -> pl.DataFrame:
        """A column per class and a row per input row, which is null where it has a missing value or an unseen level."""
        return by_class(self._estimate, self._predict(data, reading, input_names(self._estimate)).probabilities())

    def predict(self, data: Data, threshold: float = 0.5, **reading: Any) -> pl.Series:
        """Each row's label: the event where its probability reaches `threshold`, or the likeliest of many classes."""
        probabilities = self._predict(data, reading, input_names(self._estimate)).probabilities()
        return labels_of(self._estimate, chosen_classes(self._estimate, probabilities, threshold))

    def log_odds(self, data: Data, **reading: Any) -> pl.Series | pl.DataFrame:
        """Each row's linear predictor; a multinomial model has a column per class."""
        values = self._predict(data, reading, [column.name for column in input_columns(self._estimate)]).log_odds
        if self._estimate.family == "multinomial":
            return by_class(self._estimate, values)
        return pl.Series("log_odds", values[0], nan_to_null=True)

    def predict_one(self, row: Mapping[str, object]) -> dict[str, float | None]:
        """The probability of each class for one dict of values. No table is built, and threads may share the model."""
        return self._row_predictor(row)

    @cached_property
    def _row_predictor(self) -> RowPredictor:
        return RowPredictor(self._estimate)

    def _predict(self, data: Data, reading: dict[str, Any], names: list[str]) -> Prediction:
        prediction = predict_batch(self._estimate, self._open(data, reading).read(names))
        if message := prediction.faults.message():
            warnings.warn(message, OddsmithWarning, stacklevel=3)
        return prediction
