"""Which rows cannot be scored, and why."""

from dataclasses import dataclass, field

import numpy as np

from oddsmith.records import Mask

_NAMES_SHOWN = 5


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
        """One warning that counts the rows by cause, or None if there is nothing to say."""
        causes = {"missing": "a missing value", "unseen": "an unseen level", "undefined": "an undefined term"}
        counted = {cause: self._count(cause, what) for cause, what in causes.items() if getattr(self, cause).any()}
        sentences = []
        tolerated = counted.pop("unseen", None) if self.penalized else None
        if counted:
            total = f"{np.count_nonzero(self.unscored):,} of {len(self.missing):,}"
            sentences.append(f"No prediction for {total} rows: {'; '.join(counted.values())}.")
        if tolerated:
            sentences.append(f"Rows scored as if the level added nothing to the log odds: {tolerated}.")
        return " ".join(sentences) or None

    def _count(self, cause: str, what: str) -> str:
        names = [f'"{name}"' for kind, name in self.culprits if kind == cause]
        shown = ", ".join(names[:_NAMES_SHOWN]) + (" and others" if len(names) > _NAMES_SHOWN else "")
        return f"{np.count_nonzero(getattr(self, cause)):,} with {what} ({shown})"
