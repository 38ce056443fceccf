"""How good a model is."""

from collections.abc import Mapping
from typing import Any

from oddsmith.model.base import Fitted
lazy from oddsmith.evaluation.scoring import evaluate_table, evaluate_training
lazy from oddsmith.evaluation.validation import validate
lazy from oddsmith.fitting.options import Options
lazy from oddsmith.present.performance import Evaluation
lazy from oddsmith.tables import Data


class Evaluating(Fitted):
    """`costs`, such as {"false_positive": 1, "false_negative": 5}, set the threshold unless one is given."""

    def evaluate(
        self,
        data: Data | None = None,
        *,
        threshold: float | None = None,
        costs: Mapping[str, float] | None = None,
        memory: int | str | None = None,
        **reading: Any,
    ) -> Evaluation:
        """Discrimination, calibration and accuracy on rows that have the target; by default the training rows."""
        if data is None:
            training = self._need_rows("Evaluating without a table", "give it a table")
            return Evaluation.of(evaluate_training(self._estimate, training, threshold=threshold, costs=costs))
        size = Options.from_keywords({"memory": memory}).memory
        table = self._open(data, reading)
        return Evaluation.of(evaluate_table(self._estimate, table, threshold=threshold, costs=costs, memory=size))

    def validate(
        self,
        folds: int | str | None = None,
        *,
        bootstrap: int | None = None,
        seed: int | None = None,
        threshold: float | None = None,
        costs: Mapping[str, float] | None = None,
    ) -> Evaluation:
        """The same figures for rows that the model has not seen. Every resample repeats the whole fit.

        `folds` is a number of stratified folds, 5 by default, or "loo" to leave one out. `bootstrap` is a number of
        resamples for the optimism-corrected bootstrap. `seed` defaults to the fit's.
        """
        training = self._need_rows("Validation", "evaluate it on new rows")
        return Evaluation.of(
            validate(self._estimate, training, folds, bootstrap=bootstrap, seed=seed, threshold=threshold, costs=costs)
        )
