"""Dense columns, centred and scaled inside the algebra."""

import operator
from functools import cached_property, reduce
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.matrices.base import SCRATCH_CELLS, TILE_CELLS, Matrix, Precision, spans, spread_rows
from oddsmith.matrices.products import GIL_OUTPUTS, contract, project, weighted_gram
from oddsmith.records import Floats, Integers, Mask

_TYPICAL_ROWS = 63
_WIDE = 1000  # columns
_NEAR_CENTRE = 30.0  # in scales
_FAR_CENTRE = 1e4  # in scales; subtracting after the product costs that many roundings
_FAR_SCALE = 1e12  # its square must fit in a float32


class Units:
    """A centre and a scale for each column."""

    def __init__(self, centre: Floats, scale: Floats) -> None:
        self.centre = centre
        self.scale = scale

    @cached_property
    def extreme(self) -> bool:
        """Whether the columns must be standardised before a product, to keep their digits."""
        far = (abs(self.centre) > _FAR_CENTRE * self.scale) | (self.scale > _FAR_SCALE) | (self.scale < 1 / _FAR_SCALE)
        return bool(far.any())

    @cached_property
    def _near(self) -> bool:
        return bool((abs(self.centre) <= _NEAR_CENTRE * self.scale).all())

    def centred(self, values: NDArray[Any], precision: Precision) -> Floats:
        """A centred copy. Rounding first is quicker, and costs few digits where the centres are near zero."""
        if precision is np.float64 or not self._near:
            return np.asarray(np.subtract(values, self.centre, out=np.empty_like(values, precision)))
        rounded = values.astype(precision)
        rounded -= self.centre.astype(precision)
        return rounded


class Dense(Matrix):
    """An array of any real type and storage order, which is only ever copied a tile at a time."""

    def __init__(self, values: NDArray[Any], units: Units | None = None) -> None:
        self.values = values
        self.units = units
        self.shape = (values.shape[0], values.shape[1])

    @property
    def stored(self) -> int:
        return self.values.size

    @property
    def _by_column(self) -> bool:
        return self.values.strides[0] < self.values.strides[1]

    @property
    def tile_rows(self) -> int:
        return min(max(TILE_CELLS // max(1, self.shape[1]), 1024 if self._by_column else 2 * GIL_OUTPUTS), 32_768)

    @cached_property
    def _direct(self) -> bool:
        """Whether BLAS can multiply the values where they lie."""
        values = self.values
        laid_out = values.dtype == np.float64 and min(values.strides) == values.itemsize
        return values.size == 0 or (laid_out and not (self.units and self.units.extreme))

    def ready(self) -> Dense:
        if self._direct:
            return self
        if self.units and self.units.extreme:
            ready = Dense(self.to_dense())
        else:
            ready = Dense(np.array(self.values, np.float64, order="F" if self._by_column else "C"), self.units)
        ready._direct = True
        return ready

    def _tiles(self, rows: int | None = None) -> list[tuple[slice, Dense]]:
        return [(span, self.rows(span)) for span in spans(self.shape[0], rows or self.tile_rows)]

    def times(self, vectors: Floats) -> Floats:
        if self.shape[1] >= _WIDE and self._by_column:
            # A lasso's coefficients are mostly zeros, whose columns need not be read.
            used = np.flatnonzero(np.atleast_2d(vectors).any(axis=0))
            if 5 * len(used) < self.shape[1]:
                return self.columns(used).times(vectors[..., used])
        if not self._direct:
            return np.concatenate([tile.ready().times(vectors) for _, tile in self._tiles()], axis=-1)
        if self.units is None:
            return project(vectors, self.values)
        vectors = vectors / self.units.scale
        products = project(vectors, self.values)
        products -= (vectors @ self.units.centre)[..., None]
        return products

    def transposed_times(self, vectors: Floats) -> Floats:
        if not self._direct:
            return reduce(np.add, (tile.ready().transposed_times(vectors[..., span]) for span, tile in self._tiles()))
        products = contract(vectors, self.values)
        if self.units is None:
            return products
        return (products - vectors.sum(axis=-1, keepdims=True) * self.units.centre) / self.units.scale

    def gram(self, weights: Floats, precision: Precision = np.float64) -> Floats:
        units = self.units if self.units and not self.units.extreme else None

        def of_tile(span: slice, tile: Dense) -> Floats:
            rows = units.centred(tile.values, precision) if units else tile.to_dense().astype(precision, copy=False)
            return weighted_gram(rows, weights[span], scratch=rows is not tile.values)

        if self.units is None and self.values.size <= SCRATCH_CELLS:
            return of_tile(slice(None), self)
        rows = max(SCRATCH_CELLS // max(1, self.shape[1]), min(8 * self.shape[1], 4096))
        result: Floats = reduce(operator.iadd, starmap(of_tile, self._tiles(rows)))
        if units is not None:
            result *= (inverse := (1 / units.scale).astype(precision))
            result *= inverse[:, None]
        return result

    def moments(self, weights: Floats) -> Floats:
        result = np.zeros((2, self.shape[1]))
        for span, tile in self._tiles(max(SCRATCH_CELLS // max(1, self.shape[1]), 64)):
            values = tile.to_dense()
            result += contract(weights[span], values), contract(weights[span], np.square(values))
        return result

    def rows(self, which: slice | Integers) -> Dense:
        if isinstance(which, slice):
            return Dense(self.values[which], self.units)
        if not self._by_column:
            # `take` is quicker, but would first copy all of a strided array.
            whole = self.values.flags.c_contiguous
            return Dense(self.values.take(which, axis=0) if whole else self.values[which], self.units)
        chosen = np.empty((len(which), self.shape[1]), self.values.dtype, order="F")
        if self.values.flags.f_contiguous:
            self.values.T.take(which, axis=1, out=chosen.T, mode="clip")
        else:
            for source, target in zip(self.values.T, chosen.T, strict=True):
                source.take(which, out=target, mode="clip")
        return Dense(chosen, self.units)

    def columns(self, which: Integers) -> Dense:
        if len(which) == self.shape[1]:
            return self
        units = self.units and Units(self.units.centre[which], self.units.scale[which])
        return Dense(self.values[:, which], units)

    def to_dense(self) -> Floats:
        if self.units is None:
            return self.values.astype(np.float64, copy=False)
        self.write_to(standardised := np.empty_like(self.values, np.float64))
        return standardised

    def write_to(self, out: Floats) -> None:
        if self.units is None:
            out[:] = self.values
            return
        # Whole columns a few at a time stay in cache for the second operation.
        for span in spans(self.shape[1], SCRATCH_CELLS // max(1, self.shape[0]) if self._by_column else self.shape[1]):
            part = np.subtract(self.values[:, span], self.units.centre[span], out=out[:, span])
            part *= 1 / self.units.scale[span]

    def movable(self) -> Mask:
        return np.ones(self.shape[1], bool)

    def typical(self) -> tuple[Floats, Floats]:
        """The median and the quartiles' distance among a few rows, which an outlier cannot move."""
        few = np.sort(self.values[spread_rows(self.shape[0], _TYPICAL_ROWS)], axis=0).astype(np.float64, copy=False)
        quarter = len(few) // 4
        centre, scale = few[len(few) // 2], few[-1 - quarter] - few[quarter]
        if not scale.all():
            scale = np.where(scale > 0, scale, few[-1] - few[0])
            for column in np.flatnonzero(scale == 0):
                scale[column] = float(self.values[:, column].max()) - float(self.values[:, column].min()) or 1
        return centre, scale

    def standardised(self, centre: Floats, scale: Floats) -> Dense:
        return Dense(self.values, Units(centre, scale))
