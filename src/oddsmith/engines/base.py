"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, cast

import numpy as np

from oddsmith.families import Block
from oddsmith.records import Floats, Integers

type Sums = tuple[Any, ...]
"""Numbers and arrays that add up place by place."""


def add_up[S: Sums](terms: Iterable[S]) -> S:
    """The sum, in the order given. The first term's arrays are overwritten."""
    remaining = iter(terms)
    totals = list(next(remaining))
    for term in remaining:
        for place, value in enumerate(term):
            totals[place] += value
    return cast(S, tuple(totals))


class Engine(ABC):
    """The rows of one problem. Functions given to it may run on other threads or other machines."""

    rows: int
    pilot: Block
    """Rows at hand that stand for the whole: all of them, or a random sample weighted up to their total."""
    reach: Floats | None = None
    """For each column a size that no cell exceeds, where an earlier pass has found one."""

    @property
    def width(self) -> int:
        return self.pilot.X.shape[1]

    @property
    def in_memory(self) -> bool:
        """Whether `pilot` is every row, so that a pass costs no more than its arithmetic."""
        return False

    @abstractmethod
    def collect[R](self, function: Callable[[Block], R]) -> list[R]:
        """One pass: the function's result for each block, in a fixed order."""

    @abstractmethod
    def map(self, function: Callable[[Block], Block]) -> Engine:
        """The same rows, with the same outcomes and weights, under another matrix."""

    def columns(self, which: Integers) -> Engine:
        """The same rows with only these columns, given in rising order."""
        return self if len(which) == self.width else self.map(lambda block: block.columns(which))

    def sum[S: Sums](self, function: Callable[[Block], S]) -> S:
        """One pass: the function's results added up in a fixed order."""
        terms = self.collect(function)
        return terms[0] if len(terms) == 1 else add_up(terms)

    @property
    def total_weight(self) -> float:
        return float(self.class_totals.sum())

    @cached_property
    def class_totals(self) -> Floats:
        """The summed weight of each class, up to the last that occurs."""
        counts = self.collect(lambda block: np.bincount(block.y, block.weights))
        totals = np.zeros(max(map(len, counts)))
        for count in counts:
            totals[: len(count)] += count
        return totals
