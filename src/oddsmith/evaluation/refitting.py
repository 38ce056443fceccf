"""One resample: the whole recipe on the rows as it counts them, and the scores of that fit."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from msgspec import structs

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.evaluation.reweighting import Reweighting
from oddsmith.evaluation.scored import scores_of
from oddsmith.fitting.recipe import fit_rows
from oddsmith.fitting.rows import Rows
from oddsmith.fitting.training import Training
from oddsmith.formulas.blueprint import MISSING_CODE, FactorInput
from oddsmith.inference.prediction import predict_frame
from oddsmith.progress import reporting
from oddsmith.records import Floats, Integers, Note

_ABSENT_CLASS_CHANCE = 1e-15
_DIGITS = 10  # scores that are equal in theory must tie, whatever the order of their arithmetic


@dataclass(frozen=True, slots=True)
class Refit:
    scores: Floats
    firth: bool = False
    lacked_level: bool = False
    lacked_class: bool = False


class Refitter:
    def __init__(self, training: Training, *, drawn: bool = False) -> None:
        """`drawn` says that counts are a bootstrap's copies."""
        setup = training.setup
        # A resample needs no standard errors. Its clusters stay with its rows, for the folds that choose a penalty.
        options = replace(setup.options, cov="model", cluster=None, trace=False)
        self._setup = replace(setup, options=options, roles=structs.replace(setup.roles, cluster=None))
        self._training, self._drawn = training, drawn
        self._short_cut = Reweighting.of(training)

    def __call__(self, counts: Floats, where: Integers | None = None) -> Refit | OddsmithError:
        """Fit the rows counted so, and score those at `where`, or all. A fit that fails gives its error."""
        if self._short_cut and (scores := self._short_cut.scores(counts, where)) is not None:
            return Refit(_tied(scores))
        rows = self._training.rows
        sample = rows.take(counts > 0) if rows.counts is None and counts.max() == 1 else rows.counted(counts)
        try:
            with reporting(None):
                estimate, _ = fit_rows(self._setup, sample, self._training.optimum, resampled=self._drawn)
            return self._score(estimate, rows if where is None else rows.take(where))
        except OddsmithError as error:
            return error

    def _score(self, estimate: Estimate, rows: Rows) -> Refit:
        prediction = predict_frame(estimate, rows.frame, rows.offset)
        lacked_level = bool(prediction.faults.unseen.any() or prediction.faults.missing.any())
        if prediction.faults.unscored.any():
            prediction = predict_frame(estimate, _with_known_levels(estimate, rows.frame), rows.offset)
        if prediction.faults.unscored.any():
            raise OddsmithError(f"{prediction.faults.message()} Look for extreme values.")
        scores, classes = _tied(scores_of(prediction)), self._setup.target.classes
        if lacked_class := len(estimate.target.classes) < len(classes):
            present, scores = scores, np.full((len(classes), len(rows)), _ABSENT_CLASS_CHANCE)
            scores[[classes.index(label) for label in estimate.target.classes]] = present
        fell_back = estimate.method == "firth" and self._setup.options.method == "auto"
        return Refit(scores, fell_back, lacked_level, lacked_class)


def _tied(scores: Floats) -> Floats:
    if scores.ndim == 1:
        return scores.round(_DIGITS)
    fractions, exponents = np.frexp(scores)
    return np.ldexp(fractions.round(_DIGITS), exponents)


def _with_known_levels(estimate: Estimate, frame: pl.DataFrame) -> pl.DataFrame:
    """Each level that the resample lacked becomes its commonest. Leaving such rows out would flatter the model."""
    columns = []
    for factor in estimate.blueprint.inputs:
        if isinstance(factor, FactorInput):
            codes = frame.get_column(factor.name)
            known = codes.fill_null(MISSING_CODE).is_in(factor.codes)
            columns.append(codes.set(~known, factor.codes[factor.typical]))
    return frame.with_columns(columns)


@dataclass
class Mishaps:
    """What the resamples of one validation met."""

    total: int
    failed: int = 0
    firth: int = 0
    lacked_level: int = 0
    lacked_class: int = 0
    first_error: str = ""

    def record(self, refit: Refit | OddsmithError) -> None:
        """Count one resample, and stop once too many have failed for the rest to be a fair sample."""
        if isinstance(refit, Refit):
            self.firth += refit.firth
            self.lacked_level += refit.lacked_level
            self.lacked_class += refit.lacked_class
            return
        self.failed += 1
        self.first_error = self.first_error or str(refit)
        if 2 * self.failed >= self.total:
            raise OddsmithError(f"At least half of the resamples cannot be fitted. The first: {self.first_error}")

    def notes(self) -> list[Note]:
        messages = {
            "failed": f"could not be fitted and were left out, which may flatter the model. {self.first_error}",
            "firth": "were separated, and fell back to Firth's estimate.",
            "lacked_level": "lacked a level. Its rows were scored as the commonest level or, under a penalty, as none.",
            "lacked_class": f"lacked a class, and gave it a probability of {_ABSENT_CLASS_CHANCE:g}.",
        }
        return [
            Note(kind, f"{count:,} of {self.total:,} resamples {message}")
            for kind, message in messages.items()
            if (count := getattr(self, kind))
        ]


def has_whole_counts(rows: Rows) -> bool:
    """Whether each row stands for copies that a resample may part. A fractional count stays whole, as a weight."""
    return rows.counts is None or not (rows.counts % 1).any()
