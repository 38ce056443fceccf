"""The front for tables: `fit`, `load` and the `Model` that they give. Each job of a model has its own file."""

from typing import Any

from oddsmith.files import PathLike
from oddsmith.model.describing import Describing
from oddsmith.model.explaining import Explaining
from oddsmith.model.reporting import Reporting
from oddsmith.model.saving import Saving
lazy from oddsmith.export import saved
lazy from oddsmith.fitting.options import Options
lazy from oddsmith.fitting.recipe import fit_table
lazy from oddsmith.tables import Data


class Model(Reporting, Explaining, Saving, Describing):
    """A fitted logistic regression. Print it for a summary."""


def fit(data: Data, formula: str | None = None, **options: Any) -> Model:
    """Fit a logistic regression to a file or a table.

    `data` is a path or glob, a Polars, pandas or Arrow table, or a dict of columns. `formula` reads like
    "died ~ age + sex * stage"; a column's name alone predicts it from the others, and None predicts the last.

    Options, all described in docs/fitting.md:
        the target     family, positive, order, strata
        the estimate   method, flic, l1, l2, standardize, penalty_factors
        the rows       weights, sampling_weights, trials, offset, missing
        the errors     cov, cluster
        the file       na, encoding, separator, sheet, decimal, date_order
        the work       solver, trace, seed, memory, scheduler
    """
    return Model(*fit_table(data, formula, Options.from_keywords(options)))


def load(path: PathLike) -> Model:
    """Open a model that `Model.save` wrote. It prints and predicts as the original did."""
    return Model(saved.load(path))


__all__ = ["Model", "fit", "load"]
