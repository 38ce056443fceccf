"""The AUC's interval where rows come in clusters (after Obuchowski, 1997)."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import stdtrit

from oddsmith.evaluation.ranking import NORMAL_95, Step
from oddsmith.evaluation.scored import Chunk
from oddsmith.records import Floats
lazy from oddsmith.inference.meat import ByCluster
lazy from oddsmith.inference.sandwich import FEW_CLUSTERS

_BYTES_EACH = 256  # of a score or a cluster that is held
_FEWEST_HELD = 4096


class Placements:
    """DeLong's placements, noted while a ranking goes by, and then summed by cluster.

    Where `room` cannot hold every score, close scores share a placement. Where it cannot hold every cluster, clusters
    are pooled arbitrarily: sums of independent clusters are independent, so the variance stays unbiased.
    """

    def __init__(self, others: float, events: float, room: int) -> None:
        self._totals, self._most = np.array([others, events]), max(room // _BYTES_EACH, _FEWEST_HELD)
        self._points: list[Floats] = []

    def add(self, step: Step) -> None:
        stations = (step.false_positives / self._totals[0] + step.true_positives / self._totals[1]) * self._most // 2
        # Both ends of each stretch are kept, so that no row borrows the placement of a heavy tie.
        moves = np.diff(stations, prepend=-1, append=-1) != 0
        kept = moves[:-1] | moves[1:] | (len(stations) <= self._most)
        self._points.append(np.vstack([step.ranking[0], *step.placements(self._totals)])[:, kept])

    def bounds(self, chunks: Sequence[Chunk], auc: float) -> tuple[float, float] | None:
        """None without two clusters of each class."""
        weights, deviations = self._by_cluster(chunks, auc).reshape(2, 2, -1)
        if (holders := np.count_nonzero(weights, axis=1)).min() < 2:
            return None
        # Shared placements need not average to the AUC.
        deviations -= weights * (deviations.sum(axis=1) / self._totals)[:, None]
        influence = np.sqrt(holders / (holders - 1)) / self._totals @ deviations
        quantile = NORMAL_95 if len(influence) >= FEW_CLUSTERS else stdtrit(len(influence) - 1, 0.975)
        reach = float(quantile * np.linalg.norm(influence))
        return max(auc - reach, 0.0), min(auc + reach, 1.0)

    def _by_cluster(self, chunks: Sequence[Chunk], auc: float) -> Floats:
        """A column per cluster: the weights of other rows and of events, then their placements less the AUC."""
        points, total, pooled = np.hstack(self._points), ByCluster(np.zeros(0, np.int64), np.zeros((4, 0))), False
        for chunk in chunks:
            rows = chunk()
            rows = rows.take(np.argsort(-rows.scores))
            assert rows.clusters is not None
            weights = np.array([rows.y == 0, rows.y != 0]) * (1.0 if rows.weights is None else rows.weights)
            placements = points[1:, np.searchsorted(points[0], -rows.scores)]
            total += ByCluster.of_rows(rows.clusters, np.vstack([weights, weights * (placements - auc)]))
            if pooled := pooled or len(total.codes) > self._most:
                total = ByCluster.of_rows(total.codes % self._most, total.sums)
        return total.sums
