"""Natural cubic splines: where the knots go, and the basis on them."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.interpolate import BSpline

from oddsmith.formulas.expressions import Expression, Piecewise
from oddsmith.records import Floats


def counted_quantiles(values: Floats, counts: Floats | None, probabilities: Sequence[float]) -> Floats:
    """R's default quantiles of `values`, each repeated `counts` times. NaN values are ignored."""
    present = ~np.isnan(values)
    values = values[present]
    if not len(values):
        return np.full(len(probabilities), np.nan)
    if counts is None:
        return np.asarray(np.quantile(values, probabilities))
    order = np.argsort(values)
    values, ends = values[order], np.cumsum(counts[present][order])
    # Weights that average under 1 cannot be counts of rows, so only their ratios are used.
    ends *= max(1.0, len(values) / ends[-1])
    ranks = (ends[-1] - 1) * np.asarray(probabilities)
    whole = np.floor(ranks)
    below, above = values.take(np.searchsorted(ends, [whole, whole + 1], side="right"), mode="clip")
    quantiles = below + (ranks - whole) * (above - below)
    extremes = [np.equal(probabilities, 0), np.equal(probabilities, 1)]
    return np.asarray(np.select(extremes, [values[0], values[-1]], quantiles))


def natural_basis(argument: Expression, knots: Sequence[float]) -> tuple[Piecewise, ...]:
    """A basis for the natural cubic splines on rising `knots` that are zero at the first knot.

    The first function is the line x - knots[0]. The others are B-splines, adjusted to have no curvature at either
    end: they are local and of size 1, so they stay well conditioned however unevenly the knots lie.
    """
    knots = tuple(map(float, knots))
    anchors = np.array([knots[0], *knots]) - knots[0]
    line = Piecewise(argument, knots, tuple((float(anchor), 1.0, 0.0, 0.0) for anchor in anchors))
    count = len(knots)
    if count < 3:
        return (line,)
    reach = anchors[-1]
    points = anchors / reach
    padded = np.pad(points[1:], 3, mode="edge")
    # Of the count + 2 B-splines, the outermost two are not zero at the ends, and the next two cancel the curvature.
    curvature = BSpline(padded, np.eye(count + 2), 3)(np.array([0.0, 1.0]), 2)
    mixture = np.eye(count + 2)[:, 2:count]
    mixture[1] = -curvature[0, 2:count] / curvature[0, 1]
    mixture[count] = -curvature[1, 2:count] / curvature[1, count]
    curves = BSpline(padded, mixture, 3)
    taylor = np.stack([curves(points, order) / (reach**order * (1, 1, 2, 6)[order]) for order in range(4)], axis=-1)
    taylor[[0, -1], :, 2:] = 0.0
    bends = (Piecewise(argument, knots, tuple(map(tuple, pieces))) for pieces in taylor.swapaxes(0, 1).tolist())
    return (line, *bends)
