"""The figures that add up row by row: losses, the confusion table, and all that follows from it."""

import math

import numpy as np

from oddsmith.evaluation.decisions import Rule
from oddsmith.evaluation.results import Figures
from oddsmith.evaluation.scored import Scored
from oddsmith.families.binary import expit, softplus_and_slope
from oddsmith.records import Floats, Integers, Mask


def row_sums(scored: Scored, rule: Rule) -> tuple[Floats, Floats]:
    """The confusion table, and the summed log loss, Brier score and ranked probability score."""
    scores, y, count = scored.scores, scored.y, rule.classes
    chosen: Integers | Mask
    if rule.threshold is not None:
        losses, misses = softplus_and_slope(scores * (1.0 - 2.0 * y))
        sums = [scored.total(losses), scored.total(misses * misses), 0.0]
        chosen = expit(scores) >= rule.threshold
    else:
        truth = y, np.arange(len(y))
        misses = scores.copy()
        misses[truth] -= 1
        ranked = np.square(misses.cumsum(axis=0)[:-1]).mean(axis=0) if rule.ordered else np.zeros(len(y))
        losses = -np.log(np.maximum(scores[truth], np.finfo(float).tiny))
        sums = [scored.total(losses), scored.total(np.square(misses).sum(axis=0)), scored.total(ranked)]
        chosen = scores.argmax(axis=0)
    cells = np.bincount(y.astype(np.intp) * count + chosen, scored.weights, count * count)
    return cells.reshape(count, count).astype(float), np.array(sums)


def class_rates(confusion: Floats) -> dict[str, Floats]:
    """Each class against the others."""
    hits, true, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    others = true.sum() - true
    with np.errstate(invalid="ignore", divide="ignore"):
        return {
            "weight": true,
            "sensitivity": hits / true,
            "specificity": (others - (called - hits)) / others,
            "ppv": hits / called,
            "f1": 2 * hits / (true + called),
        }


def table_figures(confusion: Floats, rule: Rule) -> Figures:
    """With a threshold, the event is the second class."""
    rates, total = class_rates(confusion), float(confusion.sum())
    apart = np.abs(np.subtract.outer(*[np.arange(rule.classes, dtype=float)] * 2))
    figures = {
        "accuracy": confusion.trace() / total,
        "majority_accuracy": rates["weight"].max() / total,
        "balanced_accuracy": defined_mean(rates["sensitivity"]),
        "f1": defined_mean(rates["f1"]) if rule.threshold is None else rates["f1"][1],
        "kappa": _kappa(confusion, np.sign(apart)),
    }
    if rule.threshold is not None:
        figures["prevalence"] = rates["weight"][1] / total
        figures["specificity"], figures["sensitivity"] = rates["sensitivity"]
        figures["npv"], figures["ppv"] = rates["ppv"]
    if rule.ordered:
        figures["mean_absolute_error"] = (confusion * apart).sum() / total
        figures["weighted_kappa"] = _kappa(confusion, apart**2)
    return {name: float(value) for name, value in figures.items()}


def defined_mean(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.sum() / len(defined)) if len(defined) else math.nan


def _kappa(confusion: Floats, penalties: Floats) -> float:
    by_chance = float(confusion.sum(axis=1) @ penalties @ confusion.sum(axis=0) / confusion.sum())
    return 1 - float((confusion * penalties).sum()) / by_chance if by_chance else math.nan
