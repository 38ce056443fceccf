"""Predicted probabilities with bounds, which are Wald's on the scale of log odds and so stay between 0 and 1."""

import numpy as np
import polars as pl

from oddsmith.estimate import Estimate
from oddsmith.families import expit
from oddsmith.inference.links import Link, delta_errors, design_of
from oddsmith.inference.prediction import predict_frame
from oddsmith.inference.table import as_table
from oddsmith.inference.wald import critical_value
from oddsmith.matrices.base import TILE_CELLS, spans
from oddsmith.parallel import parallel_map
from oddsmith.records import Floats


def probability_bounds(estimate: Estimate, frame: pl.DataFrame, offset: Floats | None, level: float) -> Floats:
    """The probabilities and their lower and upper bounds, each by outcome and row, for decoded rows."""
    return bounds_at(estimate, frame, predict_frame(estimate, frame, offset).log_odds, level)


def bounds_at(estimate: Estimate, frame: pl.DataFrame, eta: Floats, level: float) -> Floats:
    link, reach = Link(estimate), critical_value(level, estimate.degrees_of_freedom)
    predictors = len(estimate.intercepts)

    def of_rows(span: slice) -> Floats:
        chances, log_odds, slopes = link.chances(eta[:, span]), eta[:, span], np.ones((1, span.stop - span.start, 1))
        if estimate.covariance is None:
            return np.array([chances, chances * np.nan, chances * np.nan])
        if estimate.family != "binary":
            others = (1 - np.eye(link.outcomes)) @ chances
            log_odds = np.log(chances) - np.log(others)
            slopes = (link.slopes(eta[:, span]) / (chances * others)[:, None]).mT
        X = design_of(estimate.blueprint, frame[span]).to_dense() if frame.width else np.empty((chances.shape[1], 0))
        errors = delta_errors(estimate, link.gradient(slopes, slopes[..., :predictors, None] * X[:, None]))
        return np.array([chances, expit(log_odds - reach * errors), expit(log_odds + reach * errors)])

    rows = max(4 * TILE_CELLS // (link.cells * (estimate.blueprint.width + 1)), 16)
    with np.errstate(all="ignore"):
        return np.concatenate(parallel_map(of_rows, spans(eta.shape[1], rows)), axis=-1)


def interval_table(estimate: Estimate, bounds: Floats) -> pl.DataFrame:
    figures = dict(zip(("probability", "conf_low", "conf_high"), (each.T.ravel() for each in bounds), strict=True))
    table = as_table({}, figures)
    if estimate.family == "binary":
        return table
    rows, classes = np.divmod(np.arange(table.height), bounds.shape[1])
    labels = pl.Series("class", estimate.target.classes).gather(classes)
    return pl.DataFrame([pl.Series("row", rows + 1), labels, *table])
