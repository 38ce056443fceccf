"""Probabilities for a single row, in plain Python: at this size a NumPy call costs more than the arithmetic."""

import math
from collections.abc import Mapping
from itertools import pairwise
lazy import warnings

from oddsmith.errors import OddsmithError, OddsmithWarning
from oddsmith.estimate import Estimate
from oddsmith.formulas import RowScorer
from oddsmith.tables import ReadOptions, decode_value, find_name


class RowPredictor:
    """It changes nothing when called, so threads may share it."""

    def __init__(self, estimate: Estimate) -> None:
        if estimate.family == "conditional":
            raise OddsmithError(
                "A conditional model compares the rows of a stratum, so one row alone has no probability. "
                "Give predict_proba the whole stratum, or use log_odds."
            )
        self._reading = ReadOptions(na=estimate.na)
        self._score = RowScorer(
            estimate.blueprint, estimate.columns, estimate.slopes, estimate.intercepts, self._reading
        )
        self._family = estimate.family
        self._classes = estimate.target.classes
        self._offset = estimate.roles.offset
        self._sign = 1 if estimate.family != "binary" or estimate.target.event else -1
        self._edges = list(pairwise([-math.inf, *estimate.cuts.tolist(), math.inf]))

    def __call__(self, row: Mapping[str, object]) -> dict[str, float | None]:
        if not hasattr(row, "get"):
            raise OddsmithError(
                f"predict_one takes a dict of values, not a {type(row).__name__}. For a table, use predict_proba."
            )
        scores = self._score(row)
        if scores is not None and self._offset is not None:
            offset = decode_value(row[find_name(self._offset.name, row)], self._offset, self._reading)
            scores = None if offset is None else [scores[0] + offset]
        if scores is None:
            message = "No prediction for this row: it has a missing value, an unseen level or an undefined term."
            warnings.warn(message, OddsmithWarning, stacklevel=3)
            return dict.fromkeys(self._classes)
        if self._family == "binary":
            second = self._sign * scores[0]
            return {self._classes[0]: _logistic(-second), self._classes[1]: _logistic(second)}
        if self._family == "ordinal":
            at = scores[0]
            chances = [
                _logistic(high - at) * _logistic(at - low) * -math.expm1(low - high) for low, high in self._edges
            ]
        else:
            largest = max(scores)
            odds = [math.exp(each - largest) for each in scores]
            total = sum(odds)
            chances = [each / total for each in odds]
        return dict(zip(self._classes, chances, strict=True))


def _logistic(log_odds: float) -> float:
    odds = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else odds) / (1 + odds)
