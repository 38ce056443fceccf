"""Separation: a direction in which no row's outcome gets less likely and some row's gets more.

Either answer comes with a proof that is checked on every row. A small exact Newton step proves that a finite
optimum exists. A direction with no negative margin proves that none does. Such directions lie where the
information has faded, so the search is confined to that subspace, which is usually tiny.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from scipy.optimize import nnls

from oddsmith.families import Block, Family
from oddsmith.linalg import Cholesky
from oddsmith.records import Floats
from oddsmith.solvers import EXACT, Likelihood, Point

_SAFE_STEP = 0.25  # any largest margin under 1 would prove it for two classes, and under 1/2 for more
_TRUSTED_INFLATION = 1e13
_FADED = 1e-7  # share of the information that a direction had with all coefficients at zero
_ZERO = 1e-7  # of a row's size
_MOST_ROUNDS = 500


def _margins(family: Family, directions: Floats, block: Block) -> Floats:
    """A row for each direction, and a column for each comparison of an outcome with a rival."""
    if block.weights is not None and not block.weights.all():
        block = block.rows(np.flatnonzero(block.weights))
    coefficients, extras = family.split(directions)
    etas = block.X.times(coefficients.reshape(len(directions) * family.predictors, block.X.shape[1]))
    by_direction = etas.reshape(len(directions), family.predictors, len(block))
    return np.array([family.margins(block, eta, extra) for eta, extra in zip(by_direction, extras, strict=True)])


def _largest_margin(family: Family, step: Floats, block: Block) -> float:
    return max(float(abs(_margins(family, step[None], tile)).max(initial=0)) for tile in block.tiles)


def step_is_small(likelihood: Likelihood, step: Floats) -> bool:
    if (reach := likelihood.engine.reach) is not None:
        coefficients, extra = likelihood.family.split(abs(step))
        if 2 * ((coefficients @ reach).max(initial=0) + extra.max(initial=0)) < _SAFE_STEP:
            return True
    return max(likelihood.engine.collect(partial(_largest_margin, likelihood.family, step))) < _SAFE_STEP


def proves_finite(likelihood: Likelihood, point: Point, step: Floats) -> bool:
    """Whether this exact Newton step leaves every residual its sign, so that they balance the rows."""
    trusted = isinstance(point.inverse, Cholesky) and point.inverse.inflation() < _TRUSTED_INFLATION
    return trusted and step_is_small(likelihood, step)


@dataclass(frozen=True)
class _Verdicts:
    """What a block's rows say about one candidate direction within a subspace."""

    gained: int
    doubters: Floats
    """The worst of the rows that it does not favour, though the subspace moves them; of length 1, in its axes."""


def _judge(family: Family, axes: Floats, candidate: Floats, block: Block) -> _Verdicts:
    probes = np.sin(np.outer([1.0, 2.3, 4.1], np.arange(1, axes.shape[1] + 1)))
    gained, most = 0, 2 * len(axes) + 20
    doubters: list[Floats] = [np.empty((0, len(axes)))]
    for tile in block.tiles:
        along, *probed = _margins(family, np.vstack([candidate @ axes, probes]), tile)
        zero = _ZERO * np.maximum(1, np.abs(probed).max(axis=0))
        gained += int((along > zero).sum())
        if (along <= zero).any():
            rows = _margins(family, axes, tile).T
            lengths = np.linalg.norm(rows, axis=1)
            doubting = np.flatnonzero((lengths > zero) & (along <= 1e-11 * lengths + 1e-4 * zero))
            worst = doubting[np.argsort(along[doubting] / lengths[doubting])[:most]]
            doubters.append(rows[worst] / lengths[worst, None])
    every = np.vstack(doubters)
    return _Verdicts(gained, every[np.argsort(every @ candidate)[:most]])


def _faded_axes(likelihood: Likelihood, point: Point) -> Floats:
    """Orthonormal rows that span the directions whose information has faded."""
    family = likelihood.family
    level = family.join(np.zeros((family.predictors, likelihood.width)), family.null(np.ones(family.classes))[1])
    fresh = likelihood.at(level, EXACT).inverse
    assert isinstance(fresh, Cholesky)
    assert point.information is not None
    shares, vectors = np.linalg.eigh(fresh.root @ point.information @ fresh.root.T)
    return np.linalg.qr(fresh.root.T @ vectors[:, shares < _FADED]).Q.T


def _nearest_to_origin(rows: Floats) -> tuple[Floats, Floats]:
    """The point of the rows' convex hull that is nearest the origin, and the weights that give it."""
    goal = np.append(np.zeros(rows.shape[1]), 1)
    weights = nnls(np.vstack([rows.T, np.ones(len(rows))]), goal, maxiter=30 * len(rows) + 100)[0]
    weights /= weights.sum()
    return weights @ rows, weights


def separating_axes(likelihood: Likelihood, point: Point) -> Floats | None:
    """Orthonormal rows that span the separating directions, from a point far along them; None if there are none."""
    axes = _faded_axes(likelihood, point)
    candidate: Floats = axes @ point.parameters
    known: Floats = np.empty((0, len(axes)))
    for _ in range(_MOST_ROUNDS):
        if not len(axes):
            break
        candidate = candidate / np.linalg.norm(candidate) if candidate.any() else np.eye(len(axes))[0]
        verdicts = likelihood.engine.collect(partial(_judge, likelihood.family, axes, candidate))
        doubters = np.vstack([verdict.doubters for verdict in verdicts])
        if not len(doubters):
            return axes if any(verdict.gained for verdict in verdicts) else None
        known = np.vstack([known, doubters])
        # The hull's nearest point favours every known row, unless it is the origin. Then some rows cancel,
        # so no separating direction moves them, and the subspace shrinks to what is orthogonal to them.
        while len(known):
            candidate, weights = _nearest_to_origin(known)
            if np.linalg.norm(candidate) > _ZERO:
                break
            _, strengths, turned = np.linalg.svd(known[weights > 1e-4 * weights.max()])
            remaining = turned[(strengths > 1e-5).sum() :]
            axes, known = remaining @ axes, known @ remaining.T
            lengths = np.linalg.norm(known, axis=1)
            known, candidate = known[lengths > 1e-5] / lengths[lengths > 1e-5, None], axes @ point.parameters
    return None
