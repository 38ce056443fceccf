"""Residuals, leverage and Cook's distance. A counted row gets the figures of one of its copies."""

from functools import partial

import numpy as np

from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block, Family
from oddsmith.inference.row_terms import row_terms, tiles_of
from oddsmith.parallel import solving
from oddsmith.records import Floats

FIGURES = ("probability", "pearson_residual", "deviance_residual", "leverage", "cooks_distance")


def row_figures(optimum: Optimum, *, survey: bool = False) -> dict[str, Floats]:
    """Each of `FIGURES` for every row, in the engine's order."""
    assert optimum.solver_covariance is not None
    measure = partial(_of_block, optimum.problem.family, optimum.parameters, optimum.solver_covariance, survey)
    with solving():
        return dict(zip(FIGURES, np.hstack(optimum.problem.likelihood.engine.collect(measure)), strict=True))


def _of_block(family: Family, parameters: Floats, covariance: Floats, survey: bool, block: Block) -> Floats:
    def of_tile(tile: Block) -> Floats:
        terms, rows = row_terms(family, tile, parameters), np.arange(len(tile))
        # A survey weight belongs to one row, which takes all of it away when it is left out.
        weights = tile.counts() if survey else np.ones(len(tile))
        spread = terms.spread(covariance) * weights[:, None, None]
        leverages, slopes = terms.left_out(spread)
        distances = np.einsum("ai,iab,bi->i", slopes, spread, slopes) * weights / max(len(parameters), 1)
        chances = family.probabilities(terms.eta, terms.extra)
        own = chances[tile.y, rows]
        ranks = np.sign(tile.y - np.arange(family.classes)[:, None])
        others = (chances * abs(ranks)).sum(axis=0)
        signs = 1 if family.name == "multinomial" else np.where((chances * ranks).sum(axis=0) < 0, -1, 1)
        residuals = signs * np.sqrt([others / own, 2 * np.log1p(others / own)])
        return np.array([own, *residuals, leverages, distances])

    return np.hstack([of_tile(tile) for tile in tiles_of(block, len(parameters))])
