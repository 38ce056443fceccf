"""Effects on the scale of probability, averaged over the training rows, with errors by the delta method.

Every average is held with its gradient: an array whose last axis is the value and then a derivative per parameter.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddsmith.engines import add_up
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.families import Block, expit
from oddsmith.formulas import Blueprint, Numeric, build, derivative
from oddsmith.formulas.expressions import Value
from oddsmith.inference import settings
from oddsmith.inference.links import Link, compiler_free, delta_errors
from oddsmith.inference.settings import Setting
from oddsmith.inference.table import as_table
from oddsmith.inference.wald import critical_value, wald_columns
from oddsmith.matrices import Matrix
from oddsmith.matrices.base import spans
from oddsmith.parallel import parallel_map
from oddsmith.progress import task
from oddsmith.records import Floats
from oddsmith.tables.terminal import quoted


def _moves_aliased(blueprint: Blueprint, observed: pl.DataFrame, changed: pl.DataFrame) -> bool:
    """Whether a change reaches a column without a coefficient, as that of an empty cell of an interaction."""
    if not any(term.dropped for term in blueprint.terms):
        return False
    whole, kept = settings.with_aliased(blueprint)
    aliased = whole.drop(np.flatnonzero(kept))
    before, after = (build(aliased, frame).matrix.to_dense() for frame in (observed, changed))
    return not np.array_equal(before, after)


@dataclass(frozen=True)
class _Tile:
    link: Link
    frame: pl.DataFrame
    X: Matrix
    eta: Floats
    shares: Floats

    def _part(self, names: Iterable[str]) -> tuple[Blueprint, list[int]]:
        """The terms that read these raw columns, and their design columns."""
        blueprint = self.link.estimate.blueprint
        indices = settings.terms_using(blueprint, names)
        return settings.only_terms(blueprint, indices), [k for index in indices for k in blueprint.spans[index]]

    def _along(self, X: Matrix, derivatives: Floats) -> Floats:
        own = derivatives[:, : len(self.eta)]
        return X.transposed_times(own.reshape(-1, own.shape[-1])).reshape(*own.shape[:2], X.shape[1])

    def _with_gradient(self, values: Floats, constants: Floats, columns: Floats) -> Floats:
        return np.hstack([values[:, None], self.link.gradient(constants, columns)])

    def risk(self, setting: Setting) -> Floats:
        blueprint, columns = self._part(setting)
        frame = settings.held_at(blueprint, self.frame, setting)
        design = build(blueprint, frame)
        if design.faults.undefined.any():
            raise settings.undefined_at(self.link.estimate, setting)
        changed, others = compiler_free(design.matrix), self.link.estimate.slopes.T.copy()
        others[:, columns] = 0
        eta = self.eta + self.X.times(others - self.link.estimate.slopes.T)
        eta += changed.times(self.link.estimate.slopes[columns].T)
        if _moves_aliased(blueprint, self.frame, frame):
            eta *= np.nan
        slopes = self.link.slopes(eta) * self.shares
        along = self._along(self.X, slopes)
        along[..., columns] = self._along(changed, slopes)
        return self._with_gradient(self.link.chances(eta) @ self.shares, slopes.sum(axis=-1), along)

    @cached_property
    def _slopes(self) -> Floats:
        return self.link.slopes(self.eta) * self.shares

    @cached_property
    def _unit_bends(self) -> tuple[Floats, Floats, Floats]:
        """The sums that all plain columns share, for a unit change in each linear predictor."""
        constants, columns = [], []
        for unit in np.eye(len(self.eta)):
            bends = self.link.bends(self.eta, unit[:, None]) * self.shares
            constants.append(bends.sum(axis=-1))
            columns.append(self._along(self.X, bends))
        return self._slopes[:, : len(self.eta)].sum(axis=-1), np.stack(constants, -1), np.stack(columns, -1)

    def slope(self, name: str, plain_column: int | None) -> Floats:
        coefficients = self.link.estimate.slopes
        if plain_column is not None:
            (rates, constants, columns), change = self._unit_bends, coefficients[plain_column]
            along = columns @ change
            along[..., plain_column] += rates
            return self._with_gradient(rates @ change, constants @ change, along)
        blueprint, own = self._part([name])
        moving = compiler_free(derivative(blueprint, self.frame, name))
        change = moving.times(coefficients[own].T)
        bends = self.link.bends(self.eta, change) * self.shares
        along = self._along(self.X, bends)
        along[..., own] += self._along(moving, self._slopes)
        return self._with_gradient(np.einsum("cki,ki->c", self._slopes[:, : len(change)], change), bends.sum(-1), along)


@dataclass(frozen=True)
class Population:
    """The rows to average over, decoded and as a design without the aliased columns."""

    estimate: Estimate
    frame: pl.DataFrame
    block: Block

    def average(self, figures: Callable[[_Tile], Sequence[Floats]]) -> Floats:
        """Indexed by figure and outcome."""
        link, estimate, weights = Link(self.estimate), self.estimate, self.block.counts()
        shares, X = weights / weights.sum(), compiler_free(self.block.X)
        pieces = list(spans(len(weights), min(max(1_000_000 // link.cells, 256), 32_768)))

        def of_tile(span: slice) -> tuple[Floats]:
            tile = self.block.with_matrix(X).rows(span)
            eta = tile.predictors(estimate.slopes.T) + estimate.intercepts[:, None]
            found = figures(_Tile(link, self.frame[span], tile.X, eta, shares[span]))
            advance()
            return (np.reshape(found, (len(found), link.outcomes, 1 + count)),)

        count = len(estimate.parameters.values)
        with task("Averaging over the rows", len(pieces)) as advance, np.errstate(all="ignore"):
            return add_up(parallel_map(of_tile, pieces))[0]


def _plain_column(blueprint: Blueprint, name: str) -> int | None:
    """The design column that is this raw column itself, if no other term reads it."""
    match settings.terms_using(blueprint, [name]):
        case [index] if blueprint.terms[index].parts == (Numeric(name, (Value(name),)),) and blueprint.spans[index]:
            return blueprint.spans[index].start
    return None


def _by_outcome(estimate: Estimate, labels: dict[str, list[str | None]], figures: dict[str, Floats]) -> pl.DataFrame:
    """A table of figures that are indexed by label and outcome, with a block of rows for each class."""
    if estimate.family != "binary":
        classes, count = estimate.target.classes, len(next(iter(labels.values())))
        repeated = {name: texts * len(classes) for name, texts in labels.items()}
        labels = {"class": [label for label in classes for _ in range(count)], **repeated}
    return as_table(labels, {name: values.T.ravel() for name, values in figures.items()})


def _tested(estimate: Estimate, averages: Floats, level: float) -> dict[str, Floats]:
    errors = delta_errors(estimate, averages[..., 1:])
    figures = wald_columns(averages[..., 0].ravel(), errors.ravel(), level, estimate.degrees_of_freedom)
    return {name: values.reshape(errors.shape) for name, values in figures.items()}


def marginal_effects(population: Population, level: float) -> pl.DataFrame:
    estimate, blueprint = population.estimate, population.estimate.blueprint
    fitted = [term for term, span in zip(blueprint.terms, blueprint.spans, strict=True) if span]
    names = dict.fromkeys(name for term in fitted for name in term.columns)
    levels = {name: settings.compared_values(estimate, name, None) for name in names if name in blueprint.factors}
    plain = {name: _plain_column(blueprint, name) for name in names if name not in levels}
    terms: list[str | None] = []
    for name in names:
        others = levels[name][1:] if name in levels else None
        terms += [name] if others is None else [f"{name}[{settings.value_text(estimate, name, k)}]" for k in others]

    def effects(tile: _Tile) -> list[Floats]:
        found = []
        for name in names:
            if name in plain:
                found.append(tile.slope(name, plain[name]))
            else:
                reference, *others = (tile.risk({name: code}) for code in levels[name])
                found += [risk - reference for risk in others]
        return found

    return _by_outcome(estimate, {"term": terms}, _tested(estimate, population.average(effects), level))


def risks(population: Population, name: str, values: Sequence[float], at: Setting, level: float) -> pl.DataFrame:
    """The mean probability if every row had each value, and its difference from and ratio to the first's."""
    estimate = population.estimate
    blueprint = estimate.blueprint
    if not any(blueprint.spans[index] for index in settings.terms_using(blueprint, [name])):
        raise OddsmithError(f"{quoted(name)} was left out of the model as aliased, so its effect is unknown.")
    means = population.average(lambda tile: [tile.risk({**at, name: value}) for value in values])
    risk, gradients = means[..., 0], means[..., 1:]
    with np.errstate(all="ignore"):
        reach = critical_value(level, estimate.degrees_of_freedom) * delta_errors(estimate, gradients)
        log_odds, reach = np.log(risk / (1 - risk)), reach / (risk * (1 - risk))
        logs = np.concatenate([np.log(means[..., :1]), gradients / means[..., :1]], axis=-1)
        figures = {"risk": risk, "risk_low": expit(log_odds - reach), "risk_high": expit(log_odds + reach)}
        for kind, scale, back in (("risk_difference", means, np.positive), ("risk_ratio", logs, np.exp)):
            tested = _tested(estimate, scale - scale[0], level)
            tested["conf_low"][0] = tested["conf_high"][0] = np.nan
            figures |= {kind: back(tested["estimate"]), f"{kind}_low": back(tested["conf_low"])}
            figures |= {f"{kind}_high": back(tested["conf_high"]), f"{kind}_p_value": tested["p_value"]}
    labels: dict[str, list[str | None]] = {
        "variable": [name] * len(values),
        "level": [settings.value_text(estimate, name, value) for value in values],
        "at": [settings.setting_text(estimate, at)] * len(values),
    }
    return _by_outcome(estimate, labels, figures)
