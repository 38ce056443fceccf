"""A small stand-in for a binary Firth fit, good for moving one coefficient that few rows feel, such as a rare level's.

It keeps those rows, on the few directions that they span. All the others move so little that their loss is a
quadratic, which a pair of heavy rows, one of each outcome, supplies for each direction.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.engines import InMemory
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.problem import Basis, Problem
from oddsmith.families import Block
from oddsmith.families.binary import density
from oddsmith.matrices import Dense
from oddsmith.records import Floats
from oddsmith.solvers import Firth, Likelihood

_WORTHWHILE = 2e6  # rows x coefficients²
_FELT = 0.03  # in log odds, for a move of one standard error
_MOST_CELLS = 4_000_000
_LEVER = 0.02  # the most that a heavy row's log odds move for one standard error


@dataclass(frozen=True)
class Miniature:
    optimum: Optimum
    """Its first raw parameter is the one to move."""
    axes: Floats
    """How the whole fit's parameters move with each of these."""


def _moved_rows(direction: Floats, block: Block) -> Floats | None:
    """The rows that feel the direction: outcome, weight, offset and then the columns. None if they are too many."""
    rows = np.flatnonzero((abs(block.X.times(direction)) > _FELT) & (block.counts() > 0))
    if len(rows) * len(direction) > _MOST_CELLS:
        return None
    moved = block.rows(rows)
    offset = np.zeros(len(rows)) if moved.offset is None else moved.offset
    return np.column_stack([moved.y, moved.counts(), offset, moved.X.to_dense()])


def _spanning(first: Floats, rows: Floats) -> Floats:
    """Orthonormal rows that span a unit vector and these rows, starting with that vector."""
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    _, sizes, axes = np.linalg.svd(rows - np.outer(rows @ first, first), full_matrices=False)
    return np.vstack([first, axes[sizes > 1e-7]])


def miniature(optimum: Optimum, position: int) -> Miniature | None:
    """None where the fit is small already, or too many rows feel this raw parameter."""
    engine, family = optimum.problem.likelihood.engine, optimum.problem.family
    if family.name != "binary" or optimum.method != "firth" or engine.rows * len(optimum.raw) ** 2 < _WORTHWHILE:
        return None
    assert optimum.solver_covariance is not None
    try:
        # In units of this root the information is the identity.
        root = np.linalg.cholesky(optimum.solver_covariance)
    except np.linalg.LinAlgError:
        return None
    target = optimum.problem.raw_rows[position] @ root
    error = np.linalg.norm(target)
    found = engine.collect(partial(_moved_rows, root @ target / error))
    parts = [part for part in found if part is not None]
    if len(parts) < len(found) or sum(map(len, parts)) > min(engine.rows / 3, _MOST_CELLS / len(root)):
        return None
    y, weights, offset, *_ = (moved := np.vstack(parts)).T
    axes = _spanning(target / error, whitened := moved[:, 3:] @ root)
    X, peak = whitened @ axes.T, axes @ np.linalg.solve(root, optimum.parameters)

    rest, directions = np.linalg.eigh(np.eye(len(axes)) - X.T * (weights * density(X @ peak + offset)) @ X)
    levers = _LEVER * np.sqrt(rest.clip(1e-12))
    heavy, weight = directions.T * levers[:, None], 2 / _LEVER**2

    def likelihood(tilts: Floats) -> Likelihood:
        block = Block(
            Dense(np.vstack([X, heavy, heavy])),
            np.append(y, np.repeat([0, 1], len(axes))).astype(np.intp),
            np.concatenate([weights, weight * (1 - tilts), weight * (1 + tilts)]),
            np.append(offset, np.tile(-heavy @ peak, 2)),
        )
        return Likelihood(InMemory(block), family, intercept=False)

    # Unequal weights give the quadratic the slope that leaves the peak where it is.
    slopes = Firth(likelihood(np.zeros(len(axes)))).at(peak).gradient @ directions
    small = likelihood((slopes / (levers * weight)).clip(-0.5, 0.5))
    basis = Basis(family, False, np.zeros(len(axes)), np.append(1 / error, np.ones(len(axes) - 1)))
    stand_in = replace(
        optimum,
        problem=Problem(small.engine, np.arange(len(axes)), basis, small),
        parameters=peak,
        raw=basis.to_raw(peak),
        solver_covariance=np.eye(len(axes)),
        unbounded=tuple(range(len(axes))),
    )
    return Miniature(stand_in, axes @ root.T)
