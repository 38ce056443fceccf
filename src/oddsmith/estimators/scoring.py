"""Held-out scores of a fold's path."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from oddsmith.errors import OddsmithError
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


def _for_codes(scorer: Any, classes: Any) -> Any:
    """The scorer for classes numbered from 0. A fold may lack one, which metrics that take `labels` can be told."""
    metric = getattr(scorer, "_score_func", None)
    if metric is None:
        return scorer
    codes = {label: code for code, label in enumerate(classes.tolist())}

    def code_of(label: Any) -> int:
        if label not in codes:
            raise OddsmithError(f"The scorer names the label {label!r}, but the classes are {classes.tolist()}.")
        return codes[label]

    scorer, options = copy.copy(scorer), dict(scorer._kwargs)
    if options.get("pos_label") is not None:
        options["pos_label"] = code_of(options["pos_label"])
    if options.get("labels") is not None:
        options["labels"] = [code_of(label) for label in options["labels"]]
    elif "labels" in inspect.signature(metric).parameters:
        options["labels"] = np.arange(len(classes))
    scorer._kwargs = options
    return scorer


@dataclass(frozen=True)
class Judge:
    problem: ArrayProblem
    inputs: Inputs
    scoring: Any
    params: dict[str, Any]

    def scores(self, points: Floats, alphas: Floats, training: Integers, rows: Integers) -> Floats:
        """On the held-out rows. Higher is better."""
        labels, classes = self.inputs.block.y, self.inputs.classes
        if self.scoring in LOG_LOSS:
            # The loss of a class that the fold never saw is infinite at every alpha, or wherever the solver stopped.
            seen = np.bincount(labels, fold_weights(self.inputs, training)) > 0
            held = fold_weights(self.inputs, rows) * seen[labels]
            if not held.any():
                return np.zeros(len(points))
            return -reweighted(self.problem.likelihood, held).losses(points) / float(held.sum())
        X, y = _safe_indexing(self.inputs.X, rows), labels[rows]
        scorer = _for_codes(get_scorer(self.scoring or "accuracy"), classes)
        params = _check_method_params(self.inputs.X, self.params, rows)
        model = LogisticRegression()
        model.classes_, model.categories_ = np.arange(len(classes)), self.inputs.categories
        if self.inputs.categories and all(isinstance(name, str) for name in X.columns):
            model.feature_names_in_ = np.array(X.columns, object)
        scores = []
        for model.alpha, model.coef_, model.intercept_ in zip(alphas, *self.problem.to_raw(points), strict=True):
            scores.append(scorer(model, X, y, **params))
        return np.array(scores, float)
