"""Why a model gives a row its score."""

from collections.abc import Sequence
from typing import Any

lazy import polars as pl

from oddsmith.model.predicting import Predicting
lazy from oddsmith.inference.explanation import Explainer
lazy from oddsmith.inference.prediction import predictor_names
lazy from oddsmith.tables import Data, Label


class Explaining(Predicting):
    def explain(
        self, data: Data, reasons: int = 3, *, classes: Sequence[Label] | None = None, **reading: Any
    ) -> pl.DataFrame:
        """For each row: the average row's log odds, each term's contribution, their sum and the strongest `reasons`.

        A multinomial model explains the likeliest class against the runner-up, or the two `classes` that you name.
        """
        explainer = Explainer(self._estimate, reasons, classes)
        return self._predict(data, reading, predictor_names(self._estimate), explainer.explain, explainer.width)
