"""Stochastic gradient ascent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.kernels.stochastic import ascend
from oddsmith.progress import task
from oddsmith.records import Floats, Integers
from oddsmith.solvers.budget import Solution
from oddsmith.solvers.gradient import require_setting, starting_weights
from oddsmith.solvers.objective import Likelihood, Watcher

type Schedule = Callable[[int, Integers], Floats | float]

_SCHEDULES: dict[str, Callable[[StochasticAscent, int, Integers], Floats | float]] = {
    "classic": lambda settings, epoch, i: settings.step / (1 + epoch + i) + settings.floor,
    "constant": lambda settings, epoch, i: settings.step,
    "inverse": lambda settings, epoch, i: settings.step / (1 + epoch),
    "root": lambda settings, epoch, i: settings.step / (1 + epoch) ** 0.5,
}
_MOST_DRAWS = 200_000_000  # in one epoch
_CHUNK_CELLS = 65_536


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


def stochastic_ascent(likelihood: Likelihood, settings: StochasticAscent, seed: int, watch: Watcher | None) -> Solution:
    block, family = likelihood.engine.pilot, likelihood.family
    parameters = starting_weights(settings.start, likelihood.size)
    rows, random = _epoch_rows(likelihood), np.random.default_rng(seed)
    # Each row bears its share of the prior.
    shrink = np.zeros(0) if likelihood.ridge is None else likelihood.ridge[: likelihood.width] / len(rows)
    batch = min(settings.batch, len(rows))
    chunk = batch * max(1, _CHUNK_CELLS // (batch * likelihood.width))
    # Rows are read in random order, so those of a dense matrix are first put side by side.
    by_row = np.ascontiguousarray(block.X.to_dense()) if block.X.is_dense else None
    labels, no_offset = block.y.astype(np.int16), np.zeros(chunk)
    with task("Stochastic ascent", settings.epochs) as advance:
        for epoch in range(settings.epochs):
            if watch:
                watch(likelihood.at(parameters.copy()))
            order = random.choice(rows, len(rows)) if settings.replace else random.permutation(rows)
            lengths = settings.lengths(epoch, np.arange(-(-len(rows) // batch)))
            for first in range(0, len(rows), chunk):
                picks = order[first : first + chunk]
                X = (
                    np.ascontiguousarray(block.X.rows(picks).to_dense())
                    if by_row is None
                    else by_row.take(picks, axis=0)
                )
                offset = no_offset if block.offset is None else block.offset[picks]
                first_class = family.classes - family.predictors
                ascend(
                    X,
                    labels.take(picks),
                    offset,
                    lengths[first // batch :],
                    shrink,
                    first_class,
                    batch,
                    family.split(parameters)[0],
                )
            advance()
    point = likelihood.at(parameters)
    if not np.isfinite(point.loss):
        raise OddsmithError(
            'Stochastic ascent diverges. Try a smaller step, or solver="sgd", which standardises the columns.'
        )
    if watch:
        watch(point)
    return Solution(parameters, settings.epochs, False, point)
