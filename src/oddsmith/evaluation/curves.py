"""Curves of bounded size, traced while a ranking goes by and drawn up only when somebody looks."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from oddsmith.evaluation.calibration import smooth_curve, wilson_bounds
from oddsmith.evaluation.ranking import Step
from oddsmith.evaluation.results import Curves
from oddsmith.families.binary import expit
from oddsmith.records import Floats

THRESHOLDS = np.arange(1, 100) / 100
_GROUPS = 10
_CERTAIN = 36.0  # log odds beyond which a probability is 0 or 1 to a reader, and would only drag the smooth curve
# Shares of the ROC curve's length at which a point is kept: the first score, and a hair under each thousandth.
_STATIONS = np.append(1e-300, (np.arange(1, 1001) - 1e-7) / 1000)


class Outline:
    """The running sums at a thousand places of a ranking, and the exact counts at each threshold."""

    def __init__(self, others: float, events: float) -> None:
        self._others, self._events = others, events
        self._points: list[Floats] = []
        self._stations_passed = 0
        self._sums = np.zeros((2, 1))  # of the log odds and of the probabilities
        self._squares = 0.0
        self._called = np.zeros((2, len(THRESHOLDS)))

    def add(self, step: Step) -> None:
        ranking, false, true = step
        log_odds = -ranking[0]
        chances, weights = expit(log_odds), ranking[1] + ranking[2]
        sums = np.cumsum([weights * log_odds.clip(-_CERTAIN, _CERTAIN), weights * chances], axis=1) + self._sums
        self._sums = sums[:, -1:].copy()
        self._squares += float(ranking[-2:].sum())

        length = (false / self._others + true / self._events) / 2
        passed = int(np.searchsorted(_STATIONS, length[-1], "right"))
        kept = np.unique(np.searchsorted(length, _STATIONS[self._stations_passed : passed]))
        self._stations_passed = passed
        self._points.append(np.vstack([chances[kept], false[kept], true[kept], sums[:, kept]]))

        reaching = np.searchsorted(-chances, -THRESHOLDS, "right")
        last = reaching[reaching > 0] - 1
        self._called[:, reaching > 0] = false[last], true[last]

    def curves(self) -> Curves:
        points = np.hstack(self._points)
        thresholds, false, true = points[:3]
        recall = np.minimum(true / self._events, 1)
        others, events, log_odds, chances = np.diff(points[1:], prepend=0)
        weights = others + events
        # Survey weights tell as much as this many plain rows each.
        worth = (self._others + self._events) / self._squares
        return Curves(
            roc=pl.DataFrame(
                {
                    "threshold": np.append(1.0, thresholds),
                    "false_positive_rate": np.append(0.0, np.minimum(false / self._others, 1)),
                    "true_positive_rate": np.append(0.0, recall),
                }
            ),
            precision_recall=pl.DataFrame(
                {"threshold": thresholds, "recall": recall, "precision": true / (true + false)}
            ),
            calibration=smooth_curve(log_odds / weights, others * worth, events * worth),
            calibration_groups=_groups(weights[::-1], events[::-1], chances[::-1], worth),
            distribution=self._distribution(),
            thresholds=self._threshold_table(),
        )

    def _distribution(self) -> pl.DataFrame:
        edges = np.column_stack([[self._others, self._events], self._called[:, 1::2], [0, 0]])
        others, events = np.maximum(-np.diff(edges), 0)
        return pl.DataFrame({"predicted": THRESHOLDS[::2], "events": events, "others": others})

    def _threshold_table(self) -> pl.DataFrame:
        false, true = self._called
        passed, missed = np.maximum([self._others - false, self._events - true], 0)
        total, odds = self._others + self._events, THRESHOLDS / (1 - THRESHOLDS)
        with np.errstate(invalid="ignore"):
            columns = {
                "threshold": THRESHOLDS,
                "true_positives": true,
                "false_positives": false,
                "false_negatives": missed,
                "true_negatives": passed,
                "sensitivity": true / (true + missed),
                "specificity": passed / (passed + false),
                "ppv": true / (true + false),
                "npv": passed / (passed + missed),
                "accuracy": (true + passed) / total,
                "net_benefit": (true - false * odds) / total,
                "net_benefit_all": (self._events - self._others * odds) / total,
            }
        return pl.DataFrame(columns, nan_to_null=True)


def _groups(weights: Floats, events: Floats, chances: Floats, worth: float) -> pl.DataFrame:
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    _, group = np.unique((middles * _GROUPS).astype(np.intp).clip(max=_GROUPS - 1), return_inverse=True)
    sizes = np.bincount(group, weights)
    observed = np.minimum(np.bincount(group, events) / sizes, 1)
    low, high = wilson_bounds(observed, sizes * worth)
    predicted = np.bincount(group, chances) / sizes
    return pl.DataFrame({"predicted": predicted, "observed": observed, "low": low, "high": high, "weight": sizes})


class CurvesByLabel(Mapping[str, Curves]):
    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        self._outlines = outlines
        self._drawn: dict[str, Curves] = {}

    def __getitem__(self, label: str) -> Curves:
        if label not in self._drawn:
            self._drawn[label] = self._outlines[label].curves()
        return self._drawn[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outlines)

    def __len__(self) -> int:
        return len(self._outlines)
