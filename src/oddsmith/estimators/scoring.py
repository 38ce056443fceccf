"""Held-out scores of a fold's path."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from oddsmith.estimation.arrays import ArrayProblem
from oddsmith.estimation.tuning import reweighted
from oddsmith.estimators.inputs import Inputs
from oddsmith.estimators.logistic import LogisticRegression
from oddsmith.records import Floats, Integers

LOG_LOSS = ("warn", "neg_log_loss")  # the first is scikit-learn's mark for a `scoring` left unset


def fold_weights(inputs: Inputs, rows: Integers) -> Floats:
    return inputs.block.weighted(
        np.bincount(np.arange(len(inputs.block))[rows], minlength=len(inputs.block)).astype(float)
    )


def _knowing_every_class(scorer: Any, classes: int) -> Any:
    """A fold may lack a class, which metrics that take `labels` can be told."""
    metric = getattr(scorer, "_score_func", None)
    if metric is None or "labels" not in inspect.signature(metric).parameters:
        return scorer
    scorer = copy.copy(scorer)
    scorer._kwargs = {"labels": np.arange(classes)} | scorer._kwargs
    return scorer


@dataclass(frozen=True)
class Judge:
    problem: ArrayProblem
    inputs: Inputs
    scoring: Any
    params: dict[str, Any]

    def scores(self, points: Floats, rows: Integers) -> Floats:
        """Higher is better."""
        if self.scoring in LOG_LOSS:
            held = fold_weights(self.inputs, rows)
            if not held.any():
                return np.zeros(len(points))
            return -reweighted(self.problem.likelihood, held).losses(points) / float(held.sum())
        X, y, classes = _safe_indexing(self.inputs.X, rows), self.inputs.block.y[rows], len(self.inputs.classes)
        scorer = _knowing_every_class(get_scorer(self.scoring or "accuracy"), classes)
        params = _check_method_params(self.inputs.X, self.params, rows)
        model = LogisticRegression()
        model.classes_, model.categories_ = np.arange(classes), self.inputs.categories
        if self.inputs.categories:
            model.feature_names_in_ = np.array(X.columns, object)
        scores = []
        for model.coef_, model.intercept_ in zip(*self.problem.to_raw(points), strict=True):
            scores.append(scorer(model, X, y, **params))
        return np.array(scores, float)
