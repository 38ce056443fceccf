"""What every job of a model starts from."""

from pathlib import Path
from typing import Any, Self

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
lazy from oddsmith.fitting.options import READ_OPTIONS, refuse_unknown
lazy from oddsmith.fitting.training import Training
lazy from oddsmith.inference.prediction import open_new_rows
lazy from oddsmith.tables import Data, ReadOptions, Table


class Fitted:
    """An estimate and, unless it was loaded from a file, the rows and the optimum behind it."""

    def __init__(self, estimate: Estimate, training: Training | None = None) -> None:
        self._estimate = estimate
        self._training = training
        if training is not None and training.on_cluster:
            # The cluster may be gone by the time that somebody looks.
            self._complete()

    def __reduce__(self) -> tuple[type[Self], tuple[Estimate, Training | None]]:
        """Rows on a disk or a cluster stay behind, as they do when a model is saved."""
        if self._training is None or self._training.in_memory:
            return type(self), (self._estimate, self._training)
        return type(self), (self._complete(), None)

    @property
    def estimate(self) -> Estimate:
        """The model as plain data."""
        return self._estimate

    @property
    def sources(self) -> tuple[Path, ...]:
        """The files that the model was fitted to, which no output may replace. A loaded model has none."""
        return () if self._training is None else self._training.setup.paths

    def _need_training(self, purpose: str, alternative: str = "") -> Training:
        if self._training is None:
            raise OddsmithError(
                f"{purpose} needs the training rows, which a saved model does not hold. "
                f"Fit the model again from its data{alternative and f', or {alternative}'}."
            )
        return self._training

    def _need_rows(self, purpose: str, alternative: str = "") -> Training:
        """For work that needs the rows in memory, and not only passes over them."""
        training = self._need_training(purpose, alternative)
        training.need_rows(purpose)
        return training

    def _complete(self) -> Estimate:
        """The estimate with all that waits until somebody looks."""
        return self._estimate

    def _read_options(self, reading: dict[str, Any]) -> ReadOptions:
        if reading:
            refuse_unknown(reading, READ_OPTIONS)
        return ReadOptions(**reading)

    def _open(self, data: Data, reading: dict[str, Any]) -> Table:
        return open_new_rows(self._estimate, data, self._read_options(reading))
