"""A short cut for resamples of a model whose design learns nothing from its rows.

Such a resample is the same likelihood under other weights, and its peak is a few Newton steps from the model's own.
The short cut answers only where it proves that peak finite and unique; all else goes through the whole recipe.
"""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.estimation.separation import proves_finite
from oddsmith.families import Block
from oddsmith.fitting.training import Training
from oddsmith.matrices import Dense
from oddsmith.records import Floats, Integers
from oddsmith.solvers import EXACT, Likelihood, Point
from oddsmith.solvers.objective import NotFiniteError

_MOST_STEPS = 10
_SETTLED = 1e-11  # the squared distance left to the peak, in standard errors
_QUICK = 0.01  # a Hessian is kept while each squared step is under this share of the last
_MOST_EXPANDED_CELLS = 8_000_000


@dataclass(frozen=True)
class Reweighting:
    likelihood: Likelihood
    block: Block
    """The design in the solver's coordinates, weighted as if each row's count were 1."""
    peak: Point
    weight: float
    residuals: Floats | None
    """Those of `block` at the peak, where they alone give the gradient."""

    @classmethod
    def of(cls, training: Training) -> Reweighting | None:
        options, optimum = training.setup.options, training.optimum
        has_knots = any(variable.df for term in training.setup.formula.terms for variable in term)
        if optimum.method != "mle" or options.solver != "auto" or options.missing == "indicate" or has_knots:
            return None
        likelihood = optimum.problem.likelihood
        block, counts = likelihood.engine.pilot, training.rows.counts
        cells = block.X.shape[0] * block.X.shape[1]
        if cells <= min(_MOST_EXPANDED_CELLS, 4 * block.X.stored):
            block = block.with_matrix(Dense(np.asfortranarray(block.X.to_dense())))
        weight = float(block.counts().sum())
        unit = None if training.rows.sampling is None else block.counts() / (1 if counts is None else counts)
        block, family = replace(block, weights=unit), likelihood.family
        coefficients, extra = family.split(optimum.parameters)
        residuals = None if family.extras else family.slopes(block, block.predictors(coefficients), extra).rows
        return cls(likelihood, block, likelihood.at(optimum.parameters, EXACT), weight, residuals)

    def scores(self, counts: Floats, where: Integers | None) -> Floats | None:
        """The scores at these rows, or at all, of the fit to the rows counted so."""
        drawn = np.flatnonzero(counts > 0)
        engine = InMemory(self.block.rows(drawn).reweighted(counts[drawn]))
        family = self.likelihood.family
        if np.count_nonzero(engine.class_totals) < family.classes:
            return None
        try:
            with np.errstate(all="ignore"):
                parameters = self._climb(replace(self.likelihood, engine=engine), counts)
        except NotFiniteError, np.linalg.LinAlgError:
            return None
        if parameters is None:
            return None
        coefficients, extra = family.split(parameters)
        eta = (self.block if where is None else self.block.rows(where)).predictors(coefficients)
        return eta[0] if family.name == "binary" else family.probabilities(eta, extra)

    def _climb(self, likelihood: Likelihood, counts: Floats) -> Floats | None:
        peak = self.peak
        assert peak.inverse is not None and peak.information is not None
        share = float(likelihood.engine.class_totals.sum()) / self.weight
        if self.residuals is None:
            point = likelihood.at(peak.parameters)
        else:
            point = Point(peak.parameters, np.inf, self.block.X.transposed_times(self.residuals * counts).ravel())
        step, inverse = -peak.inverse.solve(point.gradient) / share, None
        before, finite, fresh = np.inf, False, True
        for _ in range(_MOST_STEPS):
            loss, point = point.loss, likelihood.at(point.parameters + step, EXACT if fresh else None)
            inverse = point.inverse if fresh else inverse
            if inverse is None or not point.loss <= loss * (1 + 1e-12):
                return None
            # A column that the resample lacks may keep a trace of rounding, and with it the model's own coefficient.
            if (
                point.information is not None
                and (point.information.diagonal() < 1e-8 * peak.information.diagonal()).any()
            ):
                return None
            step = -inverse.solve(point.gradient)
            length = -float(point.gradient @ step)
            finite = finite or proves_finite(likelihood, point, step)
            shrinking = min(1, length / before) if 0 < before < np.inf else 1
            if finite and length * shrinking <= _SETTLED * min(1, self.weight / len(self.block)):
                return point.parameters + step
            fresh = not finite or (before < np.inf and shrinking > _QUICK)
            before = length
        return None
