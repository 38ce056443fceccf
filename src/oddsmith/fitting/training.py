"""What a fit keeps for the work that needs its rows: profiles, sandwiches, validation and plots."""

from dataclasses import dataclass

from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block
from oddsmith.fitting.reading import Setup
from oddsmith.fitting.rows import Rows


@dataclass(frozen=True, slots=True)
class Training:
    setup: Setup
    """With `rows`, all that `fit_rows` needs to repeat the fit."""
    rows: Rows
    block: Block
    """`rows` as the likelihood saw them, in raw units, with the aliased columns and without an intercept."""
    optimum: Optimum
