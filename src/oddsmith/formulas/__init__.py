"""From a formula and a decoded table to a design matrix, and from coefficients back to scores.

`parse` reads the text; `learn` fixes levels, knots and medians in a `Blueprint`; `build` and the scorers apply it.
"""

lazy from oddsmith.formulas.blueprint import Blueprint, FactorInput, Indicators, NumberInput, Numeric, Term
lazy from oddsmith.formulas.design import Design, build, derivative
lazy from oddsmith.formulas.faults import FaultCount, Faults
lazy from oddsmith.formulas.formula import Formula, parse
lazy from oddsmith.formulas.learning import draw_up, learn, quantiles_of
lazy from oddsmith.formulas.one_row import RowScorer
lazy from oddsmith.formulas.scoring import Scores, contributions, design_means, score
lazy from oddsmith.formulas.tally import Tally, tally_rows

__all__ = [
    "Blueprint",
    "Design",
    "FactorInput",
    "FaultCount",
    "Faults",
    "Formula",
    "Indicators",
    "NumberInput",
    "Numeric",
    "RowScorer",
    "Scores",
    "Tally",
    "Term",
    "build",
    "contributions",
    "derivative",
    "design_means",
    "draw_up",
    "learn",
    "parse",
    "quantiles_of",
    "score",
    "tally_rows",
]
