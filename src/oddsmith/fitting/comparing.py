"""The test of one model against another that contains it."""

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.fitting.training import Training
from oddsmith.inference.hypotheses import need_covariance, run_tests
from oddsmith.inference.nesting import constraints

type Fit = tuple[Estimate, Training]


def compare(first: Fit, second: Fit) -> pl.DataFrame:
    """The larger model's method and errors decide the test, so under Firth it keeps its whole penalty."""
    for estimate, _ in (first, second):
        need_covariance(estimate, "Comparing models")
    (small, small_training), (large, training) = sorted((first, second), key=lambda fit: len(fit[1].optimum.raw))
    if (small.family, small.target.classes) != (large.family, large.target.classes):
        raise OddsmithError("The models differ in their family or their classes. Fit both to the same target.")
    rows, others = training.rows, small_training.rows
    if not np.array_equal(rows.numbers, others.numbers):
        raise OddsmithError(
            f"The models were fitted to different rows ({small.rows.used:,} and {large.rows.used:,} of them). "
            "Missing values are the usual cause: fit both to the rows that the larger model can use."
        )
    roles = {"y": "outcomes", "weights": "weights", "offset": "offsets", "strata": "strata", "clusters": "clusters"}
    for name, word in roles.items():
        if not np.array_equal(getattr(rows, name), getattr(others, name)):
            raise OddsmithError(
                f"The models' rows differ in their {word}. Fit both to one table with the same options."
            )
    if small.robust and not large.robust:
        raise OddsmithError("Only the smaller model has robust errors. Fit both with the same options.")
    hypothesis = {small.formula: constraints(training.optimum.problem, small_training.optimum.problem)}
    table = run_tests(large, hypothesis, lambda: training.optimum).rename({"term": "smaller"})
    return table.insert_column(1, pl.Series("larger", [large.formula]))
