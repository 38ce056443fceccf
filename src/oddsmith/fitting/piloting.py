"""The random sample that stands for rows which are not in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddsmith.engines.sampling import draw
from oddsmith.fitting.packing import Packed
from oddsmith.fitting.plan import Plan
from oddsmith.fitting.rows import Rows, join_rows
from oddsmith.records import Floats, Integers
from oddsmith.tables import Schema

_PILOT_ROWS = (2_000, 250_000)
_ROWS_PER_LEVEL = 2_000

type Drawn = tuple[Packed, Floats]
"""Rows, and how many of the table's each stands for."""


@dataclass(frozen=True, slots=True)
class Chances:
    """A row is drawn with the best chance that its class or one of its levels gives it, so the rare are not missed."""

    rows: int
    of_class: Floats
    of_level: dict[str, Floats]
    seed: int

    @classmethod
    def plan(cls, plan: Plan, schema: Schema, memory: int, sizes: Integers | None = None) -> Self:
        """`sizes` are the usable rows at each target code. Until they are known, the whole table's stand in."""
        formula = plan.formula
        affordable = min(memory // (100 * (len(formula.columns) + 3)), schema.rows // 8)
        rows = min(max(affordable, _PILOT_ROWS[0]), _PILOT_ROWS[1])
        counts = np.maximum(schema.counts.get(formula.target, [schema.rows]) if sizes is None else sizes, 1)
        of_class = rows / np.minimum(counts.sum(), 4 * len(counts) * counts)
        levels = {name: np.maximum(schema.counts[name], 1) for name in formula.columns if name in schema.counts}
        of_level = {}
        for name, own in levels.items():
            chances = min(_ROWS_PER_LEVEL, rows / (2 * len(levels) * len(own))) / own
            if chances.max(initial=0) > of_class.min():
                of_level[name] = chances
        return cls(rows, of_class, of_level, plan.options.seed)

    def draw(self, position: int, rows: Rows) -> Drawn:
        chances = self.of_class.take(rows.y, mode="clip")
        for name, own in self.of_level.items():
            chances = np.maximum(chances, np.append(own, 0)[rows.frame[name].fill_null(-1).to_numpy()])
        kept, weights = draw(chances, (self.seed << 32) + position)
        return Packed.of(rows.take(kept)), weights

    def served(self, sample: Rows, sizes: Integers) -> bool:
        """Whether the sample is large enough and has every class, as it may not where most rows were left out."""
        drawn = np.bincount(sample.y, minlength=len(sizes))
        return bool(8 * len(sample) >= min(self.rows, int(sizes.sum())) and drawn[sizes > 0].all())


def join_drawn(parts: Sequence[Drawn]) -> tuple[Rows, Floats]:
    return join_rows([packed.rows() for packed, _ in parts]), np.concatenate([weights for _, weights in parts])
