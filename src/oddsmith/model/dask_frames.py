"""Lazy predictions for a Dask DataFrame."""

import warnings
from typing import Any

import pandas as pd

from oddsmith.errors import OddsmithWarning
from oddsmith.estimate import Estimate
from oddsmith.inference.prediction import input_names, open_new_rows, predict_batch
from oddsmith.tables import ReadOptions
from oddsmith.tables.dask_frames import DaskTable


def lazy_probabilities(estimate: Estimate, frame: Any, options: ReadOptions) -> Any:
    """A Dask DataFrame with a column per class, and `frame`'s partitions and index. Only the header is checked now."""
    classes, names = list(estimate.target.classes), input_names(estimate)

    def score(partition: Any) -> Any:
        prediction = predict_batch(estimate, open_new_rows(estimate, partition, options).read(names))
        if message := prediction.faults.message():
            warnings.warn(message, OddsmithWarning, stacklevel=1)
        return pd.DataFrame(prediction.probabilities().T, partition.index, classes)

    return DaskTable(frame, options).select(names).map_partitions(score, meta=dict.fromkeys(classes, float))
