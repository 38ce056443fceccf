"""An objective with some linear combinations of its parameters held."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.records import Floats
from oddsmith.solvers.objective import Hessian, Inverse, Objective, Point


class _Projected:
    """An inverse whose steps leave `rows @ parameters` as it is."""

    def __init__(self, inverse: Inverse, rows: Floats) -> None:
        self.free = inverse
        self._rows = rows
        self._normals = rows.T / np.linalg.norm(rows) if len(rows) == 1 else np.linalg.qr(rows.T).Q
        moves = inverse.solve(rows)
        self.tangents = np.linalg.solve(moves @ rows.T, moves)

    def solve(self, vector: Floats) -> Floats:
        # Taking the plane's own pull out first keeps a rough inverse from turning it into noise.
        step = self.free.solve(vector - vector @ self.tangents.T @ self._rows)
        step = step - step @ self._rows.T @ self.tangents
        # What rounding leaves across the plane would add up over the steps.
        return np.asarray(step - step @ self._normals @ self._normals.T)


@dataclass(frozen=True)
class Constrained:
    """An objective on the plane where `rows @ parameters` keeps the value that it has at the start."""

    objective: Objective
    rows: Floats

    def at(self, parameters: Floats, hessian: Hessian | None = None) -> Point:
        point = self.objective.at(parameters, hessian)
        return point if point.inverse is None else replace(point, inverse=self.project(point.inverse))

    def project(self, inverse: Inverse) -> Inverse:
        return _Projected(inverse, self.rows)

    def unprojected(self, inverse: Inverse) -> Inverse:
        assert isinstance(inverse, _Projected)
        return inverse.free

    def tangents(self, inverse: Inverse) -> Floats:
        """How the lowest point on the plane moves with each held value."""
        return _Projected(inverse, self.rows).tangents
