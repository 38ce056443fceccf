"""Firth's objective."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.engines import Sums
from oddsmith.families import Block, Family
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats
from oddsmith.solvers.hessians import EXACT
from oddsmith.solvers.objective import Hessian, Likelihood, Point

_FLATTEST = 0.02  # of the information
_MOST_NOISE = 0.01  # past this the determinant is rounding error, and its logarithm as good as infinite


def _bias(family: Family, parameters: Floats, inverse: Floats, curved: bool, block: Block) -> Sums:
    curvature = family.curvature_at(block, parameters)
    gradient = block.X.transposed_times(curvature.bias_slopes(inverse)).ravel()
    return (gradient, curvature.bias_curvature(inverse)) if curved else (gradient,)


def _convex(information: Floats, factor: Cholesky, correction: Floats) -> Cholesky:
    """The corrected information or, where that bends the wrong way, its nearest likeness that does not."""
    try:
        np.linalg.cholesky((1 - _FLATTEST) * information + correction)
    except np.linalg.LinAlgError:
        try:
            shares, axes = np.linalg.eigh(factor.root @ correction @ factor.root.T)
        except np.linalg.LinAlgError:  # LAPACK can fail on many equal eigenvalues, as like levels give
            return factor
        axes = information @ factor.root.T @ axes
        return Cholesky(axes * np.maximum(abs(1 + shares), _FLATTEST) @ axes.T)
    return Cholesky(information + correction)


@dataclass(frozen=True)
class Firth:
    """The negative log-likelihood less half the information's log-determinant.

    It takes two sweeps, for the information and then the leverages. The information serves as its Hessian, which
    keeps steps short while the right valley is still to be found; `curved` adds the penalty's own curvature.
    """

    likelihood: Likelihood
    curved: bool = False

    def at(self, parameters: Floats, hessian: Hessian | None = None) -> Point:
        point = self.likelihood.at(parameters, EXACT)
        factor = point.inverse
        if not isinstance(factor, Cholesky) or point.information is None:
            return replace(point, loss=np.inf)
        if (noise := 1e-15 * len(parameters) * factor.inflation()) > _MOST_NOISE or abs(factor.root).max() > 1e50:
            return replace(point, loss=np.inf)
        sweep = partial(_bias, self.likelihood.family, parameters, factor.inverse(), self.curved)
        bias, *curvature = self.likelihood.engine.sum(sweep)
        penalty = -factor.log_determinant() / 2
        return Point(
            parameters,
            point.loss + penalty,
            point.gradient - bias,
            penalty,
            _convex(point.information, factor, -curvature[0]) if np.any(curvature) else factor,
            point.information,
            bias,
            noise,
        )
