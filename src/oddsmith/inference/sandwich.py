"""Robust, clustered and survey errors."""

from functools import partial

import numpy as np

from oddsmith.engines import Sums
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Covariance, CovarianceKind
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.inference import meat
from oddsmith.inference.borrowing import lone_variance, with_few_clusters, with_lone_clusters, with_separated
from oddsmith.inference.row_terms import RowTerms, row_terms
from oddsmith.inference.support import resting_on_few
from oddsmith.parallel import solving
from oddsmith.records import Floats, Mask, Note
lazy from oddsmith.inference.jackknife import jackknife

FEW_CLUSTERS = 50


def robust_covariance(optimum: Optimum, kind: CovarianceKind) -> tuple[Covariance, tuple[Note, ...]]:
    """The covariance of the raw parameters. Under 50 clusters, "cluster" becomes "jackknife"."""
    assert optimum.solver_covariance is not None
    bread, basis = optimum.solver_covariance, optimum.problem.basis
    with solving():
        model, design_effect = basis.covariance(bread), 1.0
        if kind == "cluster":
            matrix, freedom, doubtful, notes = _clustered(optimum, model)
        else:
            matrix = basis.covariance(bread @ _row_meat(optimum, kind) @ bread)
            freedom, doubtful, notes = None, np.zeros(len(model), bool), []
        if optimum.unbounded:
            lost = np.isin(np.arange(len(model)), optimum.unbounded)
            matrix, design_effect = with_separated(matrix, model, lost, lone=bool(doubtful[lost].any()))
            message = (
                "Robust errors collapse on a separated term, so such terms keep their profile-likelihood bounds and "
                f"tests, widened by the other terms' design effect of {design_effect:.2f}."
            )
            notes.append(Note("robust", message))
    covariance = Covariance(
        matrix=(matrix + matrix.T) / 2,
        kind=kind if freedom is None else "jackknife",
        degrees_of_freedom=freedom,
        design_effect=design_effect,
    )
    return covariance, tuple(notes)


def _clustered(optimum: Optimum, model: Floats) -> tuple[Floats, int | None, Mask, list[Note]]:
    """The covariance, the jackknife's degrees of freedom, the parameters that rest on few clusters, and notes."""
    assert optimum.solver_covariance is not None
    bread, basis, engine = optimum.solver_covariance, optimum.problem.basis, optimum.problem.likelihood.engine
    clusters = meat.find_clusters(engine)
    if (count := len(clusters)) < 2:
        raise OddsmithError("All the rows used lie in one cluster. Leave cluster out, or name finer groups.")
    matrix: Floats
    if count >= FEW_CLUSTERS:
        scorer = partial(_scores, optimum.problem.family, optimum.parameters, None)
        spread = meat.over_clusters(engine, scorer, len(bread), count)
        matrix, unseen = bread @ spread @ bread * count / (count - 1), lone_variance(optimum, spread, count)
        freedom, needed = None, 0
    else:
        (matrix, unseen, needed), freedom = jackknife(optimum, clusters), count - 1
    matrix, lone, messages = basis.covariance(matrix), np.zeros(len(model), bool), []
    if unseen is not None and unseen.any():
        matrix, lone = with_lone_clusters(matrix, model, basis.covariance(unseen))
    if needed:
        messages.append(
            f"For {needed} of the {count} clusters, leaving it out leaves some coefficient with no finite "
            "estimate. Such a coefficient rests on one cluster, so its error is only approximate."
        )
    elif lone.any():
        messages.append(
            "Some coefficient rests on one cluster, which shows no spread, so its error is only approximate."
        )
    few = resting_on_few(optimum, count)
    if (few & ~lone).any():
        matrix = with_few_clusters(matrix, model, few)
        messages.append(
            "Some coefficient rests on a handful of the clusters, which may agree by chance. Its error is widened "
            "to what the spread among all the clusters suggests."
        )
    return matrix, freedom, lone | few, [Note("cluster", message) for message in messages]


def _slopes(terms: RowTerms, bread: Floats | None) -> Floats:
    """Given the bread, as a fit without each row would see them."""
    return terms.slopes() if bread is None else terms.left_out(terms.spread(bread))[1]


def _scores(family: Family, parameters: Floats, bread: Floats | None, tile: Block) -> Floats:
    terms = row_terms(family, tile, parameters)
    return terms.scores(_slopes(terms, bread))


def _squared_scores(family: Family, parameters: Floats, bread: Floats | None, survey: bool, block: Block) -> Sums:
    """With one linear predictor the meat is a Gram matrix, for which factors can stay as codes."""
    slopes = _slopes(row_terms(family, block, parameters), bread)[0]
    return (block.X.gram(block.weighted(slopes) ** 2 if survey else block.weighted(slopes**2)),)


def _count_units(survey: bool, block: Block) -> Sums:
    counts = np.ones(len(block)) if survey else block.counts()
    return (float((counts if block.strata is None else counts[block.stratum_starts]).sum()),)


def _row_meat(optimum: Optimum, kind: CovarianceKind) -> Floats:
    family, engine, size = optimum.problem.family, optimum.problem.likelihood.engine, len(optimum.parameters)
    if kind == "HC3" and family.name == "conditional":
        raise OddsmithError(
            'cov="HC3" needs the leverage of single rows, which a conditional model lacks: it compares whole strata. '
            'Use cov="HC1", or name the strata in cluster.'
        )
    bread, survey = optimum.solver_covariance if kind == "HC3" else None, kind == "survey"
    if family.name == "binary":
        result: Floats = engine.sum(partial(_squared_scores, family, optimum.parameters, bread, survey))[0]
    else:
        result = meat.over_rows(engine, partial(_scores, family, optimum.parameters, bread), size, survey=survey)
    if kind not in ("HC1", "survey"):
        return result
    units: float = engine.sum(partial(_count_units, survey))[0]
    if units <= (spent := size if kind == "HC1" else 1):
        raise OddsmithError(
            f"{kind} errors need more than {spent:,} independent rows or strata, and there are {units:g}. "
            "Use fewer columns, or the model's own errors."
        )
    return result * units / (units - spent)
