"""Which rows of a batch can be used, and a tally of the others that adds up over batches."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.fitting.options import Options
from oddsmith.records import Mask, Note
from oddsmith.tables import Batch
from oddsmith.tables.terminal import listed, quoted

MOST_MISSING = 0.25
LARGEST_WEIGHT = 1e18
LISTED_COLUMNS = 8


@dataclass(frozen=True, slots=True)
class Tally:
    usable: int = 0
    zero_weight: int = 0
    missing: int = 0
    missing_by_column: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.usable + other.usable,
            self.zero_weight + other.zero_weight,
            self.missing + other.missing,
            self.missing_by_column + other.missing_by_column,
        )


def screen(batch: Batch, required: dict[str, pl.Series], target: str, options: Options) -> tuple[Mask | None, Tally]:
    """Find the rows of positive weight that have every `required` cell. None means all of them."""
    _check_counts(batch, required, target, options)
    incomplete = {name: cells for name, cells in required.items() if cells.has_nulls()}
    sizes = [required[name] for name in (options.weights, options.sampling_weights, options.trials) if name]
    if not incomplete and not sizes:
        return None, Tally(batch.height)
    counted = np.ones(batch.height, dtype=bool)
    for cells in sizes:
        counted &= cells.to_numpy() != 0
    usable = counted.copy()
    by_column: Counter[str] = Counter()
    for name, cells in incomplete.items():
        absent = cells.is_null().to_numpy() & counted
        if options.missing == "error" and absent.any():
            raise OddsmithError(
                f'{batch.place(name, int(absent.argmax()))}: the cell is missing, and missing="error" forbids that. '
                'Fill it in, or set missing="drop" or "indicate".'
            )
        by_column[name] = int(np.count_nonzero(absent))
        usable &= ~absent
    kept, weighted = int(np.count_nonzero(usable)), int(np.count_nonzero(counted))
    return None if kept == batch.height else usable, Tally(kept, batch.height - weighted, weighted - kept, +by_column)


def account_for(tally: Tally, options: Options) -> tuple[Note, ...]:
    """Say what the whole table lost, or stop where that is too much."""
    if not tally.missing:
        if not tally.usable:
            cause = "Every row has a weight of zero" if tally.zero_weight else "The table has a header but no rows"
            raise OddsmithError(f"{cause}, so there is nothing to fit. Check that it is the right table.")
        return ()
    total = tally.usable + tally.missing
    worst = tally.missing_by_column.most_common()
    columns = listed((f"{quoted(name)} in {count:,}" for name, count in worst), LISTED_COLUMNS)
    loss = f"{tally.missing:,} of {total:,} rows ({tally.missing / total:.1%})"
    if not tally.usable:
        raise OddsmithError(
            f"No row is complete. Values are missing for {columns}. "
            'Leave the emptiest columns out of the formula, or set missing="indicate".'
        )
    if options.missing == "auto" and tally.missing > MOST_MISSING * total:
        raise OddsmithError(
            f"Missing values would cost {loss}, which is over a quarter: {columns}. Leave the emptiest columns out "
            'of the formula, set missing="indicate" to keep the rows, or set missing="drop" to accept the loss.'
        )
    return (Note("missing", f"Missing values cost {loss}, which were left out: {columns}."),)


def _check_counts(batch: Batch, cells: dict[str, pl.Series], target: str, options: Options) -> None:
    def refuse(name: str, wrong: pl.Series, fault: str) -> None:
        if wrong.any():
            row = wrong.arg_true()[0]
            raise OddsmithError(f"{batch.place(name, row)}: {cells[name][row]:.15g} {fault}.")

    for name in filter(None, (options.weights, options.sampling_weights)):
        refuse(name, cells[name] < 0, "is a negative weight. Correct it, or set it to 0 to leave the row out")
    for name in filter(None, (options.weights, options.sampling_weights, options.trials)):
        refuse(name, cells[name] > LARGEST_WEIGHT, f"is over the limit of {LARGEST_WEIGHT:g} for a weight. Correct it")
    if trials := options.trials:
        for name, counted in ((trials, "trials"), (target, "successes")):
            wrong = (cells[name] < 0) | (cells[name] != cells[name].floor())
            refuse(name, wrong, f"is not a number of {counted}. Give whole counts from 0 up, not shares")
        refuse(
            target,
            cells[target] > cells[trials],
            f"successes are more than the row's trials in {quoted(trials)}. Correct one of them",
        )
