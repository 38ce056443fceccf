"""Matrices of different kinds side by side."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
lazy from scipy.sparse import csc_array, hstack

from oddsmith.matrices.base import Matrix, Precision, spans
from oddsmith.matrices.categorical import Categorical
from oddsmith.matrices.ones import Ones
from oddsmith.records import Floats, Integers, Mask

type _Place = slice | Integers


def stack(parts: Sequence[Matrix], positions: Sequence[Sequence[int] | Integers] | None = None) -> Matrix:
    """One matrix in which `parts[i]` fills the rising columns `positions[i]`; by default, one after another."""
    if positions is None:
        ends = np.cumsum([part.shape[1] for part in parts])
        positions = [np.arange(end - part.shape[1], end) for part, end in zip(parts, ends, strict=True)]
    placed: list[tuple[Matrix, Integers]] = []
    for part, where in zip(parts, positions, strict=True):
        columns = np.asarray(where, np.intp)
        if isinstance(part, Stacked):
            placed += [(inner, columns[place]) for inner, place in part.placed]
        elif part.shape[1]:
            placed.append((part, columns))
    if len(placed) < 2:
        return placed[0][0] if placed else parts[0]
    # The part with the most entries comes first, where `gram_times` fuses its two products.
    placed.sort(key=lambda pair: (isinstance(pair[0], Ones), -pair[0].stored))
    return Stacked([(part, _as_slice(columns)) for part, columns in placed])


def with_intercept(matrix: Matrix) -> Matrix:
    rows, width = matrix.shape
    if isinstance(matrix, Stacked) or not width:
        return stack([Ones(rows), matrix])
    return Stacked([(matrix, slice(1, width + 1)), (Ones(rows), slice(0, 1))])


def _as_slice(columns: Integers) -> _Place:
    return slice(int(columns[0]), int(columns[-1]) + 1) if columns[-1] - columns[0] == len(columns) - 1 else columns


def _rectangle(first: _Place, second: _Place) -> tuple[_Place, _Place]:
    """The index of these rows by these columns."""
    if isinstance(first, slice) or isinstance(second, slice):
        return first, second
    return first[:, None], second


def _crosses(factors: list[Categorical], other: Matrix, weights: Floats) -> list[Floats]:
    """factor.T @ diag(weights) @ other, for each factor."""
    if isinstance(other, Categorical):
        return [factor.cross(other, weights) for factor in factors]
    if isinstance(other, Ones):
        return [factor.transposed_times(weights)[:, None] for factor in factors]
    totals: list[Floats] = [np.zeros((factor.shape[1], other.shape[1])) for factor in factors]
    for span in spans(other.shape[0], max([other.tile_rows, *(factor.shape[1] for factor in factors)])):
        weighted = np.multiply(other.rows(span).to_dense(), weights[span, None], order="C")
        for factor, total in zip(factors, totals, strict=True):
            total += factor.rows(span).row_sums(weighted)
    return totals


def _plain_cross(first: Matrix, second: Matrix, weights: Floats) -> Floats:
    """first.T @ diag(weights) @ second, where the second is the narrower."""
    if isinstance(second, Ones):
        return first.transposed_times(weights)[:, None]
    return first.transposed_times(second.to_dense().T * weights).T


class Stacked(Matrix):
    """Each part with the columns that it fills. Make one with `stack`."""

    def __init__(self, placed: list[tuple[Matrix, _Place]]) -> None:
        self.placed = placed
        self.shape = (placed[0][0].shape[0], sum(part.shape[1] for part, _ in placed))

    @property
    def _factors(self) -> list[tuple[Categorical, _Place]]:
        return [(part, place) for part, place in self.placed if isinstance(part, Categorical)]

    @property
    def stored(self) -> int:
        return sum(part.stored for part, _ in self.placed)

    @property
    def tile_rows(self) -> int:
        widest = max((part.shape[1] for part, _ in self._factors), default=0)
        return max(min(part.tile_rows for part, _ in self.placed), 4 * widest, 16_384 if widest else 1)

    def ready(self) -> Stacked:
        return Stacked([(part.ready(), place) for part, place in self.placed])

    def _add_products(self, total: Floats, vectors: Floats) -> Floats:
        for part, place in self.placed[1:]:
            total += vectors[..., place] if isinstance(part, Ones) else part.times(vectors[..., place])
        return total

    def times(self, vectors: Floats) -> Floats:
        first, place = self.placed[0]
        return self._add_products(first.times(vectors[..., place]), vectors)

    def transposed_times(self, vectors: Floats) -> Floats:
        result = np.empty((*vectors.shape[:-1], self.shape[1]))
        for part, place in self.placed:
            result[..., place] = part.transposed_times(vectors)
        return result

    def gram_times(self, weights: Floats, vector: Floats, shift: Floats) -> tuple[Floats, Floats]:
        result = np.empty(self.shape[1], vector.dtype)
        first, place = self.placed[0]
        result[place], rows = first.gram_times(weights, vector[place], self._add_products(shift, vector))
        for part, place in self.placed[1:]:
            result[place] = part.transposed_times(rows)
        return result, rows

    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        result = np.empty((self.shape[1], self.shape[1]), precision)

        def put(first: _Place, second: _Place, cross: Floats) -> None:
            result[_rectangle(first, second)], result[_rectangle(second, first)] = cross, cross.T

        factors = self._factors
        plain = [(part, place) for part, place in self.placed if not isinstance(part, Categorical)]
        for part, place in self.placed:
            result[_rectangle(place, place)] = part.gram(weights, precision)
        for (first, first_place), (second, second_place) in combinations(plain, 2):
            put(first_place, second_place, _plain_cross(first, second, weights))
        for index, (other, other_place) in enumerate([*factors, *plain]):
            if earlier := factors[:index]:
                crosses = _crosses([factor for factor, _ in earlier], other, weights)
                for (_, place), cross in zip(earlier, crosses, strict=True):
                    put(place, other_place, cross)
        return result

    def _widest_factor(self) -> tuple[Categorical, _Place] | None:
        return max(self._factors, key=lambda pair: pair[0].shape[1], default=None)

    def exclusive_columns(self) -> Integers:
        widest = self._widest_factor()
        return np.arange(self.shape[1])[widest[1]] if widest else np.arange(0)

    def bordered_gram(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        widest = self._widest_factor()
        assert widest is not None
        factor, place = widest
        rest = self.columns(np.delete(np.arange(self.shape[1]), place))
        border = np.empty((factor.shape[1], rest.shape[1]))
        for part, columns in rest.placed if isinstance(rest, Stacked) else [(rest, slice(None))]:
            border[:, columns] = _crosses([factor], part, weights)[0]
        return rest.gram(weights), border, factor.moments(weights)[1]

    def moments(self, weights: Floats) -> Floats:
        result = np.empty((2, self.shape[1]))
        for part, place in self.placed:
            result[:, place] = part.moments(weights)
        return result

    def quadratic_forms(self, middle: Floats) -> Floats:
        factors = self._factors
        if not factors:
            return super().quadratic_forms(middle)
        middle = (middle + middle.T) / 2
        everything = np.arange(self.shape[1])
        others = np.delete(everything, np.concatenate([everything[place] for _, place in factors]))
        result: Floats = np.add.reduce(
            [part.quadratic_forms(middle[_rectangle(place, place)]) for part, place in factors]
        )
        for (first, first_place), (second, second_place) in combinations(factors, 2):
            result += 2 * first.bilinear_forms(middle[_rectangle(first_place, second_place)], second)
        if len(others):
            plain, weights = self.columns(others), 2 * middle[others]
            weights[:, others] /= 2
            for span in spans(self.shape[0], 8192):
                result[span] += np.einsum("ji,ij->i", self.rows(span).times(weights), plain.rows(span).to_dense())
        return result

    def rows(self, which: slice | Integers) -> Stacked:
        return Stacked([(part.rows(which), place) for part, place in self.placed])

    def columns(self, which: Integers) -> Matrix:
        if len(which) == self.shape[1]:
            return self
        places = np.full(self.shape[1], -1)
        places[which] = np.arange(len(which))
        chosen = [places[place] for _, place in self.placed]
        parts = [part.columns(np.flatnonzero(new >= 0)) for (part, _), new in zip(self.placed, chosen, strict=True)]
        return stack(parts, [new[new >= 0] for new in chosen])

    def to_dense(self) -> Floats:
        dense = np.empty(self.shape, order="F")
        for part, place in self.placed:
            if isinstance(place, slice):
                part.write_to(dense[:, place])
            else:
                dense[:, place] = part.to_dense()
        return dense

    def to_compressed_columns(self, precision: Precision = np.float64) -> csc_array[np.float64]:
        joined = csc_array(hstack([part.to_compressed_columns(precision) for part, _ in self.placed], format="csc"))
        order = np.argsort(np.concatenate([np.arange(self.shape[1])[place] for _, place in self.placed]))
        return joined if (np.diff(order) > 0).all() else joined[:, order]

    def movable(self) -> Mask:
        movable = super().movable()
        for part, place in self.placed:
            movable[place] = part.movable()
        return movable

    def typical(self) -> tuple[Floats, Floats]:
        centre, scale = super().typical()
        for part, place in self.placed:
            centre[place], scale[place] = part.typical()
        return centre, scale

    def standardised(self, centre: Floats, scale: Floats) -> Stacked:
        return Stacked([(part.standardised(centre[place], scale[place]), place) for part, place in self.placed])
