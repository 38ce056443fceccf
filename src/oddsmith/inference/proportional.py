"""The score test of proportional odds, against a model in which every cut has slopes of its own."""

from functools import partial

import numpy as np
import polars as pl

from oddsmith.engines import Sums, add_up
from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.inference import meat
from oddsmith.inference.hypotheses import need_covariance, table_of_tests
from oddsmith.inference.row_terms import OrdinalTerms, tiles_of
from oddsmith.inference.wald import joint_test
from oddsmith.linalg import Cholesky, independent_columns
from oddsmith.parallel import solving
from oddsmith.records import Floats

ALL_TERMS = "All terms"
MOST_DEPARTURES = 3000


def _designs(terms: OrdinalTerms) -> Floats:
    """With further parameters: how far the slopes at each later cut depart from those at the first."""
    departures = terms.cuts[:, 1:, None] * terms.tile.X.to_dense().T
    return np.concatenate([terms.designs, departures.reshape(2, -1, len(terms.tile))], axis=1)


def _scores(family: Family, parameters: Floats, tile: Block) -> Floats:
    terms = OrdinalTerms(family, tile, parameters)
    scores: Floats = np.einsum("ai,aji->ji", terms.slopes(), _designs(terms))
    return scores


def _score_and_information(family: Family, parameters: Floats, size: int, block: Block) -> Sums:
    def of_tile(tile: Block) -> Sums:
        terms = OrdinalTerms(family, tile, parameters)
        designs = _designs(terms)
        bent = np.einsum("abi,bji->aji", tile.weighted(terms.curvature().T), designs)
        return np.matvec(designs, tile.weighted(terms.slopes())).sum(axis=0), (bent @ designs.mT).sum(axis=0)

    return add_up(map(of_tile, tiles_of(block, size)))


def proportional_odds(estimate: Estimate, optimum: Optimum) -> pl.DataFrame:
    """A row for all terms together, and then one for each. Robust errors make it a generalised score test."""
    if estimate.family != "ordinal":
        raise OddsmithError(f'A {estimate.family} model does not assume proportional odds. Fit with family="ordinal".')
    kind = need_covariance(estimate, "The test of proportional odds").kind
    blueprint, problem = estimate.blueprint, optimum.problem
    width, later_cuts = blueprint.width, len(estimate.cuts) - 1
    if not 0 < width * later_cuts <= MOST_DEPARTURES:
        raise OddsmithError(
            f"The test of proportional odds compares 1 to {MOST_DEPARTURES:,} slopes between cuts, and this model has "
            f"{width * later_cuts:,}. It needs a predictor and three classes; merge classes where there are very many."
        )
    # Unlike the solver's columns, the standardised ones each belong to one term.
    slopes, engine = estimate.slopes[:, 0], problem.standardised()
    parameters = np.append(slopes * problem.basis.scale, estimate.cuts - slopes @ problem.basis.centre)
    own, size = len(parameters), len(parameters) + width * later_cuts
    scorer = partial(_scores, problem.family, parameters)
    with solving():
        score, information = engine.sum(partial(_score_and_information, problem.family, parameters, size))
        efficient = np.hstack([-Cholesky(information[:own, :own]).solve(information[own:, :own]), np.eye(size - own)])
        score, model = efficient @ score, efficient @ information @ efficient.T
        if kind in ("cluster", "jackknife"):
            variance = meat.over_clusters(engine, scorer, size, len(meat.find_clusters(engine)))
        else:
            variance = information if kind == "model" else meat.over_rows(engine, scorer, size, survey=kind == "survey")
    variance = efficient @ variance @ efficient.T
    scales = np.sqrt(np.where(information.diagonal() > 0, information.diagonal(), 1))[own:]
    model /= np.outer(scales, scales)
    tests = {}
    terms = [(term.label, span) for term, span in zip(blueprint.terms, blueprint.spans, strict=True) if span]
    for label, span in [(ALL_TERMS, range(width)), *terms]:
        places = (np.arange(later_cuts)[:, None] * width + span).ravel()
        # A level with no rows beside a cut says nothing about its slope there.
        places = places[independent_columns(model[np.ix_(places, places)], np.full(len(places), 1e-10))]
        result = joint_test(score[places], variance[np.ix_(places, places)]) if len(places) else (np.nan, np.nan)
        tests[label] = (len(places), *result)
    return table_of_tests(tests)
