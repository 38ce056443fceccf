"""Which rows cannot be scored, and why."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from oddsmith.records import Mask
lazy from oddsmith.tables.terminal import listed, quoted

_NAMES_SHOWN = 5
CAUSES = frozendict(missing="a missing value", unseen="an unseen level", undefined="an undefined term")


@dataclass(slots=True)
class Faults:
    """Row masks by cause. An unscored row has one cause, the first that applies."""

    missing: Mask
    unseen: Mask  # under a penalty these rows are still scored
    undefined: Mask  # such as the log of a negative number, or an overflow
    penalized: bool
    culprits: dict[tuple[str, str], None] = field(default_factory=dict)  # (cause, column or term), in order

    @classmethod
    def none(cls, rows: int, penalized: bool) -> Faults:
        return cls(np.zeros(rows, bool), np.zeros(rows, bool), np.zeros(rows, bool), penalized)

    @classmethod
    def join(cls, blocks: list[Faults]) -> Faults:
        """The faults of consecutive blocks of rows."""
        return cls(
            np.concatenate([block.missing for block in blocks]),
            np.concatenate([block.unseen for block in blocks]),
            np.concatenate([block.undefined for block in blocks]),
            blocks[0].penalized,
            {culprit: None for block in blocks for culprit in block.culprits},
        )

    @property
    def unscored(self) -> Mask:
        return self.missing | self.undefined if self.penalized else self.missing | self.undefined | self.unseen

    def record(self, cause: str, culprit: str, rows: Mask) -> None:
        """Blame a column or term for those of `rows` that have no other cause yet."""
        if not rows.any():
            return
        mask: Mask = getattr(self, cause)
        rows = rows & (mask | ~self.unscored)
        if rows.any():
            mask |= rows
            self.culprits[cause, culprit] = None
            if cause == "undefined":
                self.unseen &= ~rows

    def message(self) -> str | None:
        return FaultCount().add(self).message()


@dataclass(slots=True)
class FaultCount:
    """The faults of any number of batches, without their masks."""

    rows: int = 0
    unscored: int = 0
    by_cause: dict[str, int] = field(default_factory=lambda: dict.fromkeys(CAUSES, 0))
    culprits: dict[tuple[str, str], None] = field(default_factory=dict)
    penalized: bool = False

    def add(self, faults: Faults) -> Self:
        self.rows += len(faults.missing)
        self.penalized = faults.penalized
        if faults.culprits:
            self.unscored += int(np.count_nonzero(faults.unscored))
            self.culprits |= faults.culprits
            for cause in CAUSES:
                self.by_cause[cause] += int(np.count_nonzero(getattr(faults, cause)))
        return self

    def message(self) -> str | None:
        """One warning that counts the rows by cause, or None if there is nothing to say."""
        counted = {cause: self._describe(cause) for cause, count in self.by_cause.items() if count}
        sentences = []
        tolerated = counted.pop("unseen", None) if self.penalized else None
        if counted:
            sentences.append(
                f"No prediction for {self.unscored:,} of {self.rows:,} rows: {'; '.join(counted.values())}."
            )
        if tolerated:
            sentences.append(f"Rows scored as if the level added nothing to the log odds: {tolerated}.")
        return " ".join(sentences) or None

    def _describe(self, cause: str) -> str:
        shown = listed((quoted(name) for kind, name in self.culprits if kind == cause), _NAMES_SHOWN)
        return f"{self.by_cause[cause]:,} with {CAUSES[cause]} ({shown})"
