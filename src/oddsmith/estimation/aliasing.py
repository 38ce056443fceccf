"""Exactly collinear columns are found and dropped; nearly collinear ones are replaced by what is new in them.

A Gram matrix squares the condition, so it can only point out suspects. Each suspect's residual on the columns
before it is then computed from the rows, and is either rounding error or a well-conditioned column.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.engines import Engine, Sums
from oddsmith.families import Block
from oddsmith.linalg import Cholesky, independent_columns
from oddsmith.matrices import Dense, stack
from oddsmith.matrices.base import spread_rows
from oddsmith.records import Floats, Integers, Mask

_SUSPECT = 1e-6  # unexplained share of a column's squares
_ROUNDING = 1e-13  # of the raw values that were combined
_NEGLIGIBLE = 1e-10  # of the centred column
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Mixing:
    """Column `columns[i]` is replaced by X @ `recipes[i]`."""

    columns: Integers
    recipes: Floats

    def apply(self, block: Block) -> Block:
        X = block.X
        plain = np.delete(np.arange(X.shape[1]), self.columns)
        return block.with_matrix(stack([X.columns(plain), Dense(X.times(self.recipes).T)], [plain, self.columns]))

    def unmixed(self, coefficients: Floats) -> Floats:
        """The original columns' coefficients that give the same predictors."""
        result = coefficients.copy()
        result[..., self.columns] = 0
        return result + coefficients[..., self.columns] @ self.recipes

    def mixed(self, coefficients: Floats) -> Floats:
        own = coefficients[..., self.columns] @ np.linalg.inv(self.recipes[:, self.columns])
        result = coefficients - own @ self.recipes
        result[..., self.columns] = own
        return result


def _gram(block: Block) -> Sums:
    return (block.X.gram(block.counts()),)


def _independent(gram: Floats, least: Floats) -> Mask:
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    return independent_columns(gram / norms / norms[:, None], least)


def _clearly_independent(engine: Engine, distances: Floats) -> bool:
    """Columns that are independent on some rows are so on all."""
    block = engine.pilot
    few = block.rows(spread_rows(len(block), 8 * block.X.shape[1] + 500)) if engine.in_memory else block
    (gram,) = _gram(few)
    varied = gram.diagonal() > few.counts().sum() * (1e3 * _ROUNDING * distances) ** 2
    return bool(varied.all() and _independent(gram, np.full(len(gram), 10 * _SUSPECT)).all())


def _residual_recipes(gram: Floats, good: Mask) -> Floats:
    """For each suspect, the combination that takes the good columns before it out of it."""
    regressors, suspects = np.flatnonzero(good), np.flatnonzero(~good)
    root = Cholesky(gram[np.ix_(regressors, regressors)]).root
    along = np.where(regressors < suspects[:, None], gram[np.ix_(suspects, regressors)] @ root.T, 0)
    recipes = np.zeros((len(suspects), len(gram)))
    recipes[:, regressors] = -along @ root
    recipes[np.arange(len(suspects)), suspects] = 1
    return recipes


def _examine(engine: Engine, distances: Floats) -> tuple[Integers, Mixing | None, bool]:
    """The aliased columns found first; or else the mixing. The flag says that the other columns need no second look."""
    (gram,) = engine.sum(_gram)
    width, total = len(gram), engine.total_weight
    norms = np.sqrt(gram.diagonal())
    raw = np.sqrt(gram.diagonal() + total * distances**2)
    floors, least = _ROUNDING * raw, np.full(width, _SUSPECT)
    mixing = None
    for _ in range(_MOST_ROUNDS):
        vanished = np.sqrt(gram.diagonal()) <= floors
        if vanished.any():
            settled = mixing is not None and bool(vanished[mixing.columns].all())
            return np.flatnonzero(vanished), None, settled
        good = _independent(gram, least)
        if good.all():
            if mixing is not None:
                sizes = np.sqrt(gram.diagonal()[mixing.columns] / total)
                mixing = Mixing(mixing.columns, mixing.recipes / sizes[:, None])
            return np.arange(0), mixing, True
        recipes: dict[int, Floats] = dict(zip(mixing.columns.tolist(), mixing.recipes, strict=True)) if mixing else {}
        found = _residual_recipes(gram, good)
        recipes |= zip(np.flatnonzero(~good).tolist(), mixing.unmixed(found) if mixing else found, strict=True)
        mixing = Mixing(np.array(sorted(recipes)), np.array([recipes[column] for column in sorted(recipes)]))
        floors[mixing.columns] = np.maximum(
            _ROUNDING * (abs(mixing.recipes) @ raw), _NEGLIGIBLE * norms[mixing.columns]
        )
        # A residual counts only once it is nearly orthogonal to the columns before it.
        least[mixing.columns] = 0.25
        (gram,) = engine.map(mixing.apply).sum(_gram)
    return np.flatnonzero(~good), None, False


def untangle(engine: Engine, distances: Floats) -> tuple[Integers, Mixing | None]:
    """The columns to keep, and how to mix them. `distances` are the centres taken off them, in their own units."""
    kept = np.arange(len(distances))
    if not len(kept) or (engine.rows > 4000 and _clearly_independent(engine, distances)):
        return kept, None
    while len(kept):
        aliased, mixing, settled = _examine(engine.columns(kept), distances[kept])
        kept = np.delete(kept, aliased)
        if settled:
            return kept, mixing
    return kept, None
