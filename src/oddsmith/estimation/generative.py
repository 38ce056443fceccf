"""Naive Bayes, turned into logistic weights in closed form."""

from functools import partial

import numpy as np

from oddsmith.engines import Sums
from oddsmith.errors import OddsmithError
from oddsmith.estimation.maximum import null_log_likelihood
from oddsmith.estimation.optimum import Optimum
from oddsmith.estimation.problem import Problem
from oddsmith.estimation.request import Columns
from oddsmith.estimation.wording import listed
from oddsmith.families import Block
from oddsmith.records import Floats


def _moments_by_class(classes: int, block: Block) -> Sums:
    return (np.array([block.X.moments(block.counts() * (block.y == k)) for k in range(classes)]),)


def _gaussian(sums: Floats, squares: Floats, totals: Floats, names: list[str]) -> tuple[Floats, Floats]:
    """Each class's slopes and intercept, for Gaussians that share one variance per column."""
    means = sums / totals[:, None]
    variances = (squares - sums * means).sum(axis=0) / totals.sum()
    if len(flat := np.flatnonzero(variances <= 1e-12 * squares.sum(axis=0) / totals.sum())):
        verb, pronoun = ("does", "it") if len(flat) == 1 else ("do", "them")
        raise OddsmithError(
            "The generative model needs every column to vary within the classes, and "
            f"{listed([names[j] for j in flat])} {verb} not. Leave {pronoun} out, or use the default method."
        )
    return means / variances, -(means**2 / variances).sum(axis=1) / 2


def _frequencies(counts: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Each class's slopes and intercept for one factor's levels beside its reference, with add-one smoothing."""
    reference = totals - counts.sum(axis=1)
    log_reference = np.log((reference + 1) / (totals + counts.shape[1] + 1))
    return np.log((counts + 1) / (reference[:, None] + 1)), log_reference


def fit_generative(problem: Problem, columns: Columns) -> Optimum:
    family, basis = problem.family, problem.basis
    totals = problem.source.class_totals
    (moments,) = problem.standardised().sum(partial(_moments_by_class, family.classes))
    sums, squares = moments[:, 0], moments[:, 1]
    indicator = np.asarray(columns.indicator, bool)
    slopes, intercepts = np.zeros_like(sums), np.log(totals)

    numeric = np.flatnonzero(~indicator)
    standard, constants = _gaussian(
        sums[:, numeric], squares[:, numeric], totals, [columns.names[j] for j in numeric.tolist()]
    )
    slopes[:, numeric] = standard / basis.scale[numeric]
    intercepts += constants - slopes[:, numeric] @ basis.centre[numeric]

    counts = sums * basis.scale + np.outer(totals, basis.centre)
    for term in np.unique(columns.term_numbers[indicator]):
        levels = np.flatnonzero(indicator & (columns.term_numbers == term))
        slopes[:, levels], constants = _frequencies(counts[:, levels], totals)
        intercepts += constants

    by_class = np.column_stack([intercepts, slopes])
    raw = (by_class[1:] - by_class[0]).ravel()
    parameters = basis.from_raw(raw)
    return Optimum(
        problem=problem,
        method="generative",
        parameters=parameters,
        raw=raw,
        log_likelihood=problem.likelihood.at(parameters).log_likelihood,
        null_log_likelihood=null_log_likelihood(problem.likelihood),
        iterations=0,
    )
