"""A fit posed in well-conditioned coordinates, and the way back to the data's units."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from oddsmith.engines import Engine
from oddsmith.estimation.aliasing import Mixing, untangle
from oddsmith.families import Block, Family
from oddsmith.matrices import Dense, with_intercept
from oddsmith.matrices.base import TILE_CELLS
from oddsmith.records import Floats, Integers
from oddsmith.solvers import Firth, Likelihood, Objective


@dataclass(frozen=True)
class Basis:
    """The linear map between the solver's parameters and raw ones. Both methods take stacks of vectors too.

    Raw parameters are each predictor's intercept, if it has one, and kept columns; then the extra parameters.
    """

    family: Family
    intercept: bool
    centre: Floats
    scale: Floats
    mixing: Mixing | None = None

    def _with_constant(self, parameters: Floats) -> tuple[Floats, Floats]:
        coefficients, extra = self.family.split(parameters)
        if self.intercept:
            return coefficients.copy(), extra
        return np.concatenate([np.zeros((*coefficients.shape[:-1], 1)), coefficients], axis=-1), extra

    def _without_constant(self, coefficients: Floats, extra: Floats) -> Floats:
        if self.intercept:
            return self.family.join(coefficients, extra)
        # Raising every predictor is the same as lowering every cut.
        return self.family.join(coefficients[..., 1:], extra - coefficients[..., 0, :1])

    @property
    def _mixed(self) -> slice:
        return slice(0 if self.intercept or self.family.absorbs_intercept else 1, None)

    def to_raw(self, parameters: Floats) -> Floats:
        coefficients, extra = self._with_constant(parameters)
        if self.mixing:
            coefficients[..., self._mixed] = self.mixing.unmixed(coefficients[..., self._mixed])
        coefficients[..., 1:] /= self.scale
        coefficients[..., 0] -= coefficients[..., 1:] @ self.centre
        return self._without_constant(coefficients, extra)

    def from_raw(self, raw: Floats) -> Floats:
        coefficients, extra = self._with_constant(raw)
        coefficients[..., 0] += coefficients[..., 1:] @ self.centre
        coefficients[..., 1:] *= self.scale
        if self.mixing:
            coefficients[..., self._mixed] = self.mixing.mixed(coefficients[..., self._mixed])
        return self._without_constant(coefficients, extra)

    def covariance(self, solver_covariance: Floats) -> Floats:
        """A covariance of the solver's parameters as one of the raw parameters."""
        return self.to_raw(np.ascontiguousarray(self.to_raw(solver_covariance).T))


@dataclass(frozen=True, eq=False)
class Problem:
    source: Engine
    """The design in raw units, with every column and no intercept."""
    kept: Integers
    """The design's columns that are not aliased."""
    basis: Basis
    likelihood: Likelihood
    """In the solver's parameters, with no penalty."""

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def intercept(self) -> bool:
        return self.likelihood.intercept

    @property
    def aliased(self) -> Integers:
        return np.delete(np.arange(self.source.width), self.kept)

    @property
    def _kept_with_intercept(self) -> Integers:
        return np.append(0, self.kept + 1) if self.intercept else self.kept

    def with_aliased(self, raw: Floats) -> Floats:
        """Raw parameters with a zero for every aliased column."""
        kept, extra = self.family.split(raw)
        coefficients = np.zeros((self.family.predictors, self.intercept + self.source.width))
        coefficients[:, self._kept_with_intercept] = kept
        return self.family.join(coefficients, extra)

    def warm_start(self, raw: Floats | None) -> Floats | None:
        """The solver's parameters for a like problem's `with_aliased`, if they suit this one."""
        family, kept = self.family, self._kept_with_intercept
        if raw is None or len(raw) != family.predictors * (self.intercept + self.source.width) + family.extras:
            return None
        coefficients, extra = family.split(raw)
        # Dropping a column that had a coefficient can leave the start far worse than none.
        if np.delete(coefficients, kept, axis=1).any():
            return None
        return self.basis.from_raw(family.join(coefficients[:, kept], extra))

    def objective(self, *, firth: bool) -> Objective:
        """What refits near the optimum minimise."""
        return Firth(self.likelihood, curved=True) if firth else self.likelihood

    @cached_property
    def raw_rows(self) -> Floats:
        """Row j gives raw parameter j as a linear function of the solver's: what `Constrained` needs to hold it."""
        return self.basis.to_raw(np.eye(self.likelihood.size)).T

    @cached_property
    def parameter_columns(self) -> Integers:
        """The design column of each raw parameter; -1 for an intercept or a cut."""
        own = np.concatenate([np.full(int(self.intercept), -1), self.kept])
        return np.concatenate([np.tile(own, self.family.predictors), np.full(self.family.extras, -1)])

    def select(self, columns: Integers) -> Problem:
        """The problem with only these design columns, which it numbers afresh."""
        return pose(self.source.columns(columns), self.family, self.intercept)

    def standardised(self) -> Engine:
        """The kept columns, centred and scaled but not mixed, with no intercept."""
        chosen = self.source.columns(self.kept)
        return chosen.map(partial(_standardise, self.basis.centre, self.basis.scale, False, _is_small(chosen)))

    def means_and_deviations(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Each kept column's mean and population standard deviation, under other weights if given (in memory)."""
        engine = self.standardised()
        if weights is None:
            (sums,), total = engine.sum(lambda block: (block.X.moments(block.counts()),)), engine.total_weight
        else:
            sums, total = engine.pilot.X.moments(weights), float(weights.sum())
        means, squares = sums / total
        variances = np.where(squares - means**2 > 1e-14 * squares, squares - means**2, 0)
        return self.basis.centre + means * self.basis.scale, np.sqrt(variances) * self.basis.scale


def _is_small(engine: Engine) -> bool:
    return engine.in_memory and engine.pilot.X.is_small


def _standardise(centre: Floats, scale: Floats, constant: bool, expand: bool, block: Block) -> Block:
    X = block.X.standardised(centre, scale)
    if constant:
        X = with_intercept(X)
    return block.with_matrix(Dense(X.to_dense()) if expand else X)


def pose(
    source: Engine,
    family: Family,
    intercept: bool,
    *,
    drop_aliased: bool = True,
    units: tuple[Floats, Floats] | None = None,
) -> Problem:
    """Condition a design. `units` are the centres and scales to use in place of typical ones."""
    intercept = intercept and not family.absorbs_intercept
    centred = intercept or family.absorbs_intercept
    centre, scale = units or source.pilot.X.typical()
    if not centred:
        centre, scale = np.zeros_like(centre), scale if units else np.maximum(scale, abs(centre))
    kept: Integers = np.arange(len(centre))
    mixing = None
    # Where the family absorbs the intercept, a column that copies it is still aliased.
    constant = intercept or (centred and drop_aliased)
    # A caller's dense array is expanded only if that copies no more than a tile.
    in_place = not drop_aliased and isinstance(source.pilot.X, Dense) and source.pilot.X.stored > TILE_CELLS
    expand = _is_small(source) and not in_place
    engine = source.map(partial(_standardise, centre, scale, intercept, expand)).map(family.prepare)
    if drop_aliased:
        if constant and not intercept:
            engine = engine.map(lambda block: block.with_matrix(with_intercept(block.X)))
        independent, mixing = untangle(engine, np.append(np.zeros(int(constant)), abs(centre) / scale))
        engine, kept = engine.columns(independent), independent[int(constant) :] - constant
        if mixing:
            engine = engine.map(mixing.apply)
        if constant and not intercept:
            engine = engine.columns(np.arange(1, len(independent)))
    basis = Basis(family, intercept, centre[kept], scale[kept], mixing)
    return Problem(source, kept, basis, Likelihood(engine, family, intercept))
