"""A model's tests, effects and diagnostics."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace
lazy import polars as pl

from oddsmith.errors import OddsmithError, OddsmithWarning
from oddsmith.estimate import Estimate
from oddsmith.inference.wald import DEFAULT_LEVEL, check_level
from oddsmith.model.describing import Describing
lazy import oddsmith.inference.effects as effects
lazy import oddsmith.inference.hypotheses as hypotheses
lazy import oddsmith.inference.ratios as ratios
lazy import oddsmith.inference.settings as settings
lazy from oddsmith.estimation.optimum import Optimum
lazy from oddsmith.fitting.comparing import compare
lazy from oddsmith.fitting.paper import paper_table
lazy from oddsmith.inference.diagnostics import fit_figures, inflation_table
lazy from oddsmith.inference.influence import row_figures
lazy from oddsmith.inference.intervals import bounds_at, interval_table
lazy from oddsmith.inference.prediction import decode_inputs, predict_frame, predictor_names
lazy from oddsmith.inference.proportional import proportional_odds
lazy from oddsmith.inference.table import as_table
lazy from oddsmith.tables import Data


class Inferring(Describing):
    """docs/inference.md describes each table. Tests are likelihood-ratio tests or, with robust errors, Wald's."""

    def drop1(self) -> pl.DataFrame:
        """A test of each term as a whole, except those that an interaction contains."""
        return hypotheses.run_tests(self._estimate, hypotheses.each_term(self._estimate), self._optimum)

    def nonlinearity(self) -> pl.DataFrame:
        """For each spline, the test that it is a straight line."""
        return hypotheses.run_tests(self._estimate, hypotheses.each_spline(self._estimate), self._optimum)

    def compare(self, other: Inferring) -> pl.DataFrame:
        """The test of the smaller of two nested models against the larger. They must be fitted to the same rows."""
        if not isinstance(other, Inferring):
            raise OddsmithError(f"compare takes another fitted model, not a {type(other).__name__}.")
        return compare(*((model._estimate, model._need_rows("Comparing models")) for model in (self, other)))

    def proportional_odds(self) -> pl.DataFrame:
        """The score test that an ordinal model's slopes are the same at every cut: for all terms, then for each."""
        return proportional_odds(self._estimate, self._optimum())

    def marginal_effects(self, level: float = DEFAULT_LEVEL) -> pl.DataFrame:
        """The mean change in probability: per unit of a number, and from the reference to each level."""
        check_level(level)
        return effects.marginal_effects(self._population("A marginal effect"), level)

    def risks(
        self,
        column: str,
        values: Iterable[object] | None = None,
        *,
        at: Mapping[str, object] | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> pl.DataFrame:
        """The adjusted risk at each level or given value, with its difference from and ratio to the first."""
        check_level(level)
        name, held = self._column_and_held(column, at)
        compared = settings.compared_values(self._estimate, name, values)
        return effects.risks(self._population("An adjusted risk"), name, compared, held, level)

    def odds_ratios(
        self,
        column: str,
        values: Iterable[object] | None = None,
        *,
        per: float | None = None,
        at: Mapping[str, object] | None = None,
        level: float = DEFAULT_LEVEL,
    ) -> pl.DataFrame:
        """One column's odds ratios: each level or given value against the first, or `per` step of a number.

        They are given within each level of the factors that it interacts with, unless `at` holds those.
        """
        name, held = self._column_and_held(column, at)
        contrasts = ratios.contrasts_of(self._estimate, name, values, per)
        places = ratios.modifiers(self._estimate, [name], held)
        return ratios.ratio_table(self._profiled(level), name, contrasts, places, level)

    def odds_ratio(
        self, setting: Mapping[str, object], against: Mapping[str, object], *, level: float = DEFAULT_LEVEL
    ) -> pl.DataFrame:
        """The odds ratio between two settings of the same columns, such as {"age": 70} against {"age": 60}."""
        estimate = self._estimate
        first, second = settings.read_setting(estimate, setting), settings.read_setting(estimate, against)
        if not first or first.keys() != second.keys():
            raise OddsmithError('Both settings must name the same columns, as {"age": 70} and {"age": 60} do.')
        label = f"{settings.setting_text(estimate, first)} vs {settings.setting_text(estimate, second)}"
        contrasts, places = [ratios.Contrast(label, first, second)], ratios.modifiers(estimate, first, {})
        return ratios.ratio_table(self._profiled(level), ", ".join(first), contrasts, places, level)

    def predict_interval(self, data: Data, level: float = DEFAULT_LEVEL, **reading: Any) -> pl.DataFrame:
        """The event's probability with its bounds, for each input row; with many classes, for each row and class."""
        estimate = self._estimate
        frame, offset = decode_inputs(estimate, self._open(data, reading).read(predictor_names(estimate)))
        prediction = predict_frame(estimate, frame, offset)
        bounds = bounds_at(estimate, frame, prediction.log_odds, level)
        if message := prediction.faults.message():
            warnings.warn(message, OddsmithWarning, stacklevel=2)
        return interval_table(estimate, bounds)

    def paper_table(self, level: float = DEFAULT_LEVEL) -> pl.DataFrame:
        """For each variable and level: counts, events, and the unadjusted and adjusted odds ratios."""
        return paper_table(self._profiled(level), self._need_rows("The table for a paper"), level)

    def diagnostics(self) -> dict[str, float | None]:
        """Deviance, AIC, BIC, pseudo-R², events per coefficient and the test against the null model."""
        return fit_figures(self._estimate, lambda: self._optimum("The test against the null model"))

    def variance_inflation(self) -> pl.DataFrame:
        """For each term, by how much its overlap with the others inflates its variance."""
        covariance = hypotheses.need_covariance(self._estimate, "Variance inflation")
        model = self._optimum("Variance inflation under robust errors").covariance if self._estimate.robust else None
        return inflation_table(self._estimate, covariance.matrix if model is None else model)

    def influence(self) -> pl.DataFrame:
        """Each training row's residuals, leverage and Cook's distance. A counted row has those of one copy."""
        estimate = self._estimate
        hypotheses.need_covariance(estimate, "A row's influence")
        if estimate.family == "conditional":
            raise OddsmithError(
                "A conditional model compares whole strata, so single rows have no leverage. "
                "Refit without a stratum to see its influence."
            )
        training = self._need_rows("A row's influence")
        rows, figures = training.rows, row_figures(training.optimum, survey=training.rows.sampling is not None)
        observed = pl.Series("observed", estimate.target.classes).gather(rows.y)
        counts = {"count": np.ones(len(rows)) if rows.counts is None else rows.counts}
        return pl.DataFrame([pl.Series("row", rows.numbers), observed, *as_table({}, counts | figures)])

    def _optimum(self, purpose: str = "This test") -> Optimum:
        return self._need_training(purpose).optimum

    def _population(self, purpose: str) -> effects.Population:
        training = self._need_rows(purpose)
        return effects.Population(self._estimate, training.rows.frame, training.block.columns(training.optimum.kept))

    def _profiled(self, level: float) -> Estimate:
        check_level(level)
        return replace(self._estimate, profile=self._profile(None, level))

    def _column_and_held(self, column: str, at: Mapping[str, object] | None) -> tuple[str, dict[str, float]]:
        name = settings.predictor(self._estimate, column)
        held = settings.read_setting(self._estimate, at)
        if name in held:
            raise OddsmithError(f"{name!r} cannot be both compared and held by at. List its values instead.")
        return name, held
