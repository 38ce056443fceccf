"""The AUC's interval where rows come in clusters (after Obuchowski, 1997)."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.special import stdtrit

from oddsmith.evaluation.ranking import NORMAL_95
from oddsmith.evaluation.scored import Chunk, Scored
lazy from oddsmith.inference.sandwich import FEW_CLUSTERS

_BYTES_PER_ROW = 128


def clustered_bounds(chunks: Sequence[Chunk], auc: float, room: int) -> tuple[float, float] | None:
    """DeLong's placements, summed by cluster. None without `room` for the rows or two clusters of each class."""
    parts, spare = [], room // _BYTES_PER_ROW
    for chunk in chunks:
        parts.append(part := chunk())
        if part.clusters is None or (spare := spare - len(part)) < 0:
            return None
    rows = Scored.join(parts)
    assert rows.clusters is not None
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    ranks, clusters = (np.unique(values, return_inverse=True)[1] for values in (rows.scores, rows.clusters))
    count = int(clusters.max()) + 1
    influence = np.zeros(count)
    for event in (False, True):
        own = weights * (rows.y == event)
        if (holders := np.count_nonzero(np.bincount(clusters, own))) < 2:
            return None
        rivals = np.bincount(ranks, weights - own)
        below = ((rivals.cumsum() - rivals / 2) / rivals.sum())[ranks]
        placements = below if event else 1 - below
        influence += np.bincount(clusters, own * (placements - auc)) / own.sum() * np.sqrt(holders / (holders - 1))
    quantile = NORMAL_95 if count >= FEW_CLUSTERS else stdtrit(count - 1, 0.975)
    reach = float(quantile * np.linalg.norm(influence))
    return max(auc - reach, 0.0), min(auc + reach, 1.0)
