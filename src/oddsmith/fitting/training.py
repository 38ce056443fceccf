"""What a fit keeps for the work that needs its rows: profiles, sandwiches, validation and plots."""

from dataclasses import dataclass

from oddsmith.errors import OddsmithError
from oddsmith.estimation.optimum import Optimum
from oddsmith.families import Block
from oddsmith.fitting.reading import Setup
from oddsmith.fitting.rows import Rows


@dataclass(frozen=True, slots=True)
class Training:
    setup: Setup
    """With `rows`, all that `fit_rows` needs to repeat the fit."""
    optimum: Optimum
    """Its engine can pass over the rows again, wherever they lie."""
    held: Rows | None = None
    """None where the rows lie on a disk or on a cluster."""
    on_cluster: bool = False

    @property
    def in_memory(self) -> bool:
        return self.held is not None

    @property
    def rows(self) -> Rows:
        return self.need_rows("This")

    @property
    def block(self) -> Block:
        """`rows` as the likelihood saw them, in raw units, with the aliased columns and without an intercept."""
        self.need_rows("This")
        return self.optimum.problem.source.pilot

    def need_rows(self, purpose: str) -> Rows:
        if self.held is None:
            where = "stay on the Dask cluster" if self.on_cluster else "were streamed"
            raise OddsmithError(
                f"{purpose} needs the training rows in memory, but they {where}. "
                "Fit a sample of them, or all of them on one machine with a larger memory setting."
            )
        return self.held
