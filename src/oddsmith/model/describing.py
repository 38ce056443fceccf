"""A model's coefficients and summary."""

from typing import Any

from msgspec.structs import replace
lazy import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate, Profile
from oddsmith.inference.wald import DEFAULT_LEVEL, check_level
from oddsmith.model.base import Fitted
lazy from oddsmith.inference.profile import profile_likelihood
lazy from oddsmith.inference.table import coefficient_table, default_profile_positions, trace_table
lazy from oddsmith.present.summary import plain_values, summarize
lazy from oddsmith.present.summary_page import Page


class Describing(Fitted):
    def coefficients(self, ci: str | None = None, level: float = DEFAULT_LEVEL) -> pl.DataFrame:
        """A row per coefficient: its estimate, error, test, bounds and odds ratio.

        `ci` is "wald" or "profile". The default is Wald's, and the profile likelihood for a binary Firth fit.
        """
        check_level(level)
        return coefficient_table(self._estimate, level, self._profile(ci, level))

    def summary(self, ci: str | None = None, level: float = DEFAULT_LEVEL) -> Page:
        """What printing the model shows, with a choice of intervals."""
        check_level(level)
        return summarize(replace(self._estimate, profile=self._profile(ci, level)), level)

    def to_dict(self, ci: str | None = None) -> dict[str, Any]:
        """The fit's figures, coefficients and notes, as values that JSON can hold."""
        return plain_values(self._estimate, self.coefficients(ci))

    def trace(self) -> pl.DataFrame:
        """The log-likelihood, the gradient's norm and the time at each of the solver's steps."""
        training = self._need_training("The solver's trace")
        if training.optimum.trace is None:
            raise OddsmithError("No trace was recorded. Fit the model with trace=True.")
        return trace_table(training.optimum.trace)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _complete(self) -> Estimate:
        """The estimate with its default profile, which waits until somebody looks."""
        if self._training is not None:
            self._profile(None, DEFAULT_LEVEL)
        return self._estimate

    def _profile(self, ci: str | None, level: float) -> Profile | None:
        if ci not in (None, "wald", "profile"):
            raise OddsmithError(f'ci must be "wald" or "profile", not {ci!r}.')
        estimate = self._estimate
        if ci == "wald" or estimate.covariance is None:
            return None
        if ci == "profile" and estimate.robust:
            raise OddsmithError(
                "The profile likelihood assumes independent, equally weighted rows, which cov, cluster and "
                'sampling_weights deny. Leave out ci="profile": bounds then come from the robust errors.'
            )
        stored = estimate.profile
        default = stored.positions if stored else default_profile_positions(estimate)
        positions = default if ci is None else tuple(range(len(estimate.covariance.matrix)))
        if not positions:
            return None
        if stored is not None and (stored.positions, stored.level) == (positions, level):
            return stored
        training = self._need_training("A profile-likelihood interval", 'ask for ci="wald"')
        profile = profile_likelihood(training.optimum, positions, level, estimate.covariance, estimate.intercept_shift)
        if (positions, level) == (default, DEFAULT_LEVEL):
            self._estimate = replace(estimate, profile=profile)
        return profile
