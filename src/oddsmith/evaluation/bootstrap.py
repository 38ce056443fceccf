"""Efron's optimism bootstrap: how much better a fit looks on its own resample than on the table it was drawn from."""

from collections.abc import Callable
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.evaluation.confusion import defined_mean
from oddsmith.evaluation.decisions import Rule
from oddsmith.evaluation.measuring import measure, performance
from oddsmith.evaluation.refitting import Mishaps, Refit, Refitter, has_whole_counts
from oddsmith.evaluation.results import Figures, Performance, Resampling
from oddsmith.evaluation.scored import Scored, in_chunks
from oddsmith.evaluation.scoring import left_out_of_fit, training_scores
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.training import Training
from oddsmith.parallel import parallel_map
from oddsmith.progress import task
from oddsmith.records import Floats, Integers, Mask

_MOST_COPIES = 2_000_000
_CELLS_PER_ROUND = 4_000_000
_OF_THE_DATA = ("prevalence", "majority_accuracy", "auc_low", "auc_high")
_UNBOUNDED = (
    "log_loss",
    "brier",
    "kappa",
    "weighted_kappa",
    "mean_absolute_error",
    "calibration_intercept",
    "calibration_slope",
)


class Urn:
    """Draws resamples of clusters, or of rows as their expanded table would give them."""

    def __init__(self, rows: Rows) -> None:
        self._counts = rows.counts
        self._groups = None if rows.clusters is None else np.unique(rows.clusters, return_inverse=True)[1]
        divisible = self._groups is None and rows.counts is not None and has_whole_counts(rows)
        self._vast = divisible and rows.counts is not None and rows.counts.sum() > _MOST_COPIES
        self.copies: Integers | None = None
        """The row behind each copy, where counts are drawn copy by copy."""
        if divisible and rows.counts is not None and not self._vast:
            self.copies = np.repeat(np.arange(len(rows)), rows.counts.astype(np.intp))
        self.size = len(rows if self.copies is None else self.copies)
        self._units = self.size if self._groups is None else int(self._groups.max()) + 1

    def draw(self, random: np.random.Generator) -> tuple[Floats, Mask]:
        """Each row's new count, and which rows or copies are out of the bag."""
        counts = self._counts
        if self._vast and counts is not None:
            drawn = random.multinomial(min(int(counts.sum()), 2**62), counts / counts.sum())
            # Of many copies, some are all but surely out.
            return drawn.astype(float), (drawn == 0) | (counts > 1)
        drawn = np.bincount(random.integers(self._units, size=self._units), minlength=self._units)
        if self.copies is not None:
            return np.bincount(self.copies, drawn).astype(float), drawn == 0
        drawn = drawn if self._groups is None else drawn[self._groups]
        return drawn.astype(float) if counts is None else drawn * counts, drawn == 0


class _Replicate(NamedTuple):
    refit: Refit | OddsmithError
    out_of_bag: Mask
    optimism: list[float]


def bootstrap_performance(estimate: Estimate, training: Training, rule: Rule, count: int, seed: int) -> Performance:
    options, urn = training.setup.options, Urn(training.rows)
    if urn.copies is not None and "cv" in (options.l1, options.l2):
        # The folds that choose a penalty may part a row's own copies, but never the bootstrap's copies of one.
        training = replace(training, held=replace(training.rows, counts=None).take(urn.copies))
        urn = Urn(training.rows)
    own, refit = training_scores(estimate, training.rows), Refitter(training, drawn=True)
    apparent = measure(in_chunks(own), rule).figures
    is_plain = estimate.method == "mle" and options.solver == "auto"
    calibrated = is_plain and estimate.has_intercept and estimate.roles.offset is None

    def replicate(index: int, advance: Callable[[], None]) -> _Replicate:
        counts, out_of_bag = urn.draw(np.random.default_rng([seed, index]))
        result, optimism = refit(counts), []
        if isinstance(result, Refit):
            scored = replace(own, scores=result.scores)
            optimism = _optimism(scored, counts, rule, calibrated and not result.firth)
        advance()
        return _Replicate(result, out_of_bag, optimism)

    mishaps, optimisms = Mishaps(count), []
    sums, times = np.zeros((*own.scores.shape[:-1], urn.size)), np.zeros(urn.size)
    with task("Validating", count) as advance:
        # Rounds bound the scores that are held at once, and adding them in order keeps the result repeatable.
        for indices in batched(range(count), max(8, _CELLS_PER_ROUND // sums.size), strict=False):
            for result, out_of_bag, optimism in parallel_map(lambda index: replicate(index, advance), indices):
                mishaps.record(result)
                if isinstance(result, Refit):
                    optimisms.append(optimism)
                    sums += (result.scores if urn.copies is None else result.scores[..., urn.copies]) * out_of_bag
                    times += out_of_bag
    if not times.any():
        raise OddsmithError("No resample left a row out. Ask for more resamples, such as bootstrap=200.")
    units = own if urn.copies is None else replace(own, counts=None).take(urn.copies)
    held_out = replace(units, scores=sums / np.maximum(times, 1)).take(times > 0)
    means = dict(zip(apparent, map(defined_mean, np.array(optimisms).T), strict=True))
    corrections = {name: mean for name, mean in means.items() if name not in _OF_THE_DATA}
    overall = performance(
        estimate,
        in_chunks(held_out),
        rule,
        "bootstrap",
        n=estimate.rows.used,
        unscored=left_out_of_fit(estimate),
        notes=mishaps.notes(),
    )
    resampling = Resampling(
        resamples=count, seed=seed, failed=mishaps.failed, firth=mishaps.firth, training=apparent, optimism=corrections
    )
    return replace(overall, figures=_corrected(apparent, corrections), resampling=resampling)


def _optimism(scored: Scored, counts: Floats, rule: Rule, calibrated: bool) -> list[float]:
    """Each figure on the resample, less that on the table."""
    if scored.scores.ndim == 1:
        # One sort serves both.
        order = np.argsort(-scored.scores)
        scored, counts = scored.take(order), counts[order]
    inside = measure(in_chunks(scored.counted(counts)), rule, whole=False, calibrated=calibrated).figures
    outside = measure(in_chunks(scored), rule, whole=False).figures
    return [inside[name] - outside[name] for name in inside]


def _corrected(apparent: Figures, optimism: Figures) -> Figures:
    """The AUC's interval moves with the AUC."""
    shifts = optimism | dict.fromkeys(("auc_low", "auc_high"), optimism["auc"])
    figures = {name: value - shifts.get(name, 0.0) for name, value in apparent.items()}
    return {name: value if name in _UNBOUNDED else float(np.clip(value, 0, 1)) for name, value in figures.items()}
