"""Stochastic gradient ascent."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.families import Block
from oddsmith.kernels.stochastic import ascend
from oddsmith.matrices import Dense
from oddsmith.parallel import parallel_map
from oddsmith.progress import task
from oddsmith.records import Floats, Integers
from oddsmith.solvers.gradient import require_setting, starting_weights
from oddsmith.solvers.objective import Likelihood, Watcher
from oddsmith.solvers.solution import Solution

type Schedule = Callable[[int, Integers], Floats | float]

_SCHEDULES: dict[str, Callable[[StochasticAscent, int, Integers], Floats | float]] = {
    "classic": lambda settings, epoch, i: settings.step / (1 + epoch + i) + settings.floor,
    "constant": lambda settings, epoch, i: settings.step,
    "inverse": lambda settings, epoch, i: settings.step / (1 + epoch),
    "root": lambda settings, epoch, i: settings.step / (1 + epoch) ** 0.5,
}
_MOST_DRAWS = 200_000_000  # in one epoch
_RUN_CELLS = 500_000  # copied at a time


@dataclass(frozen=True, kw_only=True)
class StochasticAscent:
    """Steps along one row's gradient at a time, or the mean gradient of a batch, in the data's own units.

    The schedule gives step i of an epoch its length: "classic" is step / (1 + epoch + i) + floor, "constant" is step,
    "inverse" is step / (1 + epoch) and "root" is step / √(1 + epoch). A function of the epoch and an array of i
    serves too. Rows are reshuffled each epoch, or with `replace` drawn with replacement.
    """

    step: float = 4.0
    floor: float = 0.01
    schedule: str | Schedule = "classic"
    start: float | Sequence[float] = 1.0
    epochs: int = 150
    batch: int = 1
    replace: bool = False

    def __post_init__(self) -> None:
        require_setting(self, "step", strict=True)
        require_setting(self, "floor")
        require_setting(self, "epochs", whole=True)
        require_setting(self, "batch", least=1, whole=True)
        if not callable(self.schedule) and self.schedule not in _SCHEDULES:
            raise OddsmithError(
                f"Unknown schedule {self.schedule!r}. Choose {', '.join(_SCHEDULES)}, or give a function."
            )

    def lengths(self, epoch: int, i: Integers) -> Floats:
        found = self.schedule(epoch, i) if callable(self.schedule) else _SCHEDULES[self.schedule](self, epoch, i)
        return np.full(len(i), found, float)


def _epoch_rows(likelihood: Likelihood) -> Integers:
    """The rows of one epoch, each as often as its count."""
    counts = likelihood.engine.pilot.counts()
    if (counts % 1).any() or counts.sum() > _MOST_DRAWS:
        raise OddsmithError(
            f"Stochastic ascent visits each row as often as its count, so weights must be whole numbers that add up "
            f'to at most {_MOST_DRAWS:,}. Use solver="gradient" or the default solver.'
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


class _Run(NamedTuple):
    """Some of an epoch's rows, in the order drawn, and their steps' lengths."""

    X: Floats
    y: Integers
    offset: Floats
    lengths: Floats
    opens_epoch: bool


def _runs(block: Block, rows: Integers, batch: int, settings: StochasticAscent, seed: int) -> Iterator[_Run]:
    random, size = np.random.default_rng(seed), batch * max(1, _RUN_CELLS // (batch * block.X.shape[1]))
    # Rows are read in random order, so those of a dense matrix are first put side by side.
    X = Dense(np.ascontiguousarray(block.X.to_dense())) if block.X.is_dense else block.X
    labels, no_offset = block.y.astype(np.int16), np.zeros(min(size, len(rows)))
    for epoch in range(settings.epochs):
        order = random.choice(rows, len(rows)) if settings.replace else random.permutation(rows)
        lengths = settings.lengths(epoch, np.arange(-(-len(rows) // batch)))
        for first in range(0, len(rows), size):
            picks = order[first : first + size]
            values = np.ascontiguousarray(X.rows(picks).to_dense())
            offset = no_offset if block.offset is None else block.offset[picks]
            yield _Run(values, labels.take(picks), offset, lengths[first // batch :], not first)


def stochastic_ascent(likelihood: Likelihood, settings: StochasticAscent, seed: int, watch: Watcher | None) -> Solution:
    family, rows = likelihood.family, _epoch_rows(likelihood)
    parameters, batch = starting_weights(settings.start, likelihood.size), min(settings.batch, len(rows))
    # Each row bears its share of the prior.
    shrink = np.zeros(0) if likelihood.ridge is None else likelihood.ridge[: likelihood.width] / len(rows)
    fixed = shrink, family.classes - family.predictors, batch, family.split(parameters)[0]
    runs = _runs(likelihood.engine.pilot, rows, batch, settings, seed)
    each = parallel_map if len(rows) * likelihood.width > _RUN_CELLS // 2 else map
    with task("Stochastic ascent", settings.epochs) as advance:
        run = next(runs, None)
        while run:
            if run.opens_epoch:
                advance()
                if watch:
                    watch(likelihood.at(parameters.copy()))
            # One thread takes the steps while another draws the next rows.
            jobs: list[Callable[[], Any]] = [partial(ascend, *run[:4], *fixed), partial(next, runs, None)]
            _, run = each(operator.call, jobs)
    point = likelihood.at(parameters)
    if not np.isfinite(point.loss):
        raise OddsmithError(
            'Stochastic ascent diverges. Try a smaller step, or solver="sgd", which standardises the columns.'
        )
    if watch:
        watch(point)
    return Solution(parameters, settings.epochs, False, point)
