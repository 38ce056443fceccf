"""What a model remembers about each of its columns."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, Self

import msgspec

from oddsmith.tables.spelling import DateOrder, DecimalMark, fold, tidy, value_key

type Label = bool | int | float | str
type LabelType = Literal["text", "bool", "int", "float"]

UNSEEN = -1


class Number(msgspec.Struct, frozen=True, tag="number", omit_defaults=True):
    """A numeric column. Dates count days from 1970-01-01, and a percent cell is its fraction."""

    name: str
    form: Literal["plain", "percent", "date"] = "plain"
    whole: bool = False
    # How the training file was written, for new cells that could be read either way.
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None


class Factor(msgspec.Struct, frozen=True, tag="factor", omit_defaults=True, dict=True):
    """A categorical column. A cell's code is the position of its level in `levels`."""

    name: str
    levels: tuple[str, ...]
    ordered: bool = False
    label_type: LabelType = "text"
    # Spellings seen in training other than the levels themselves, each with its level.
    variants: dict[str, str] = {}
    target: bool = False

    @property
    def labels(self) -> tuple[Label, ...]:
        """The levels as the user wrote them: booleans, numbers or text."""
        if self.label_type == "bool":
            return tuple(level == "true" for level in self.levels)
        convert: Callable[[str], Label] = {"text": str, "int": int, "float": float}[self.label_type]
        return tuple(map(convert, self.levels))

    @cached_property
    def spellings(self) -> dict[str, int]:
        """Every spelling seen in training, with its code."""
        codes = {level: code for code, level in enumerate(self.levels)}
        return codes | {spelling: codes[level] for spelling, level in self.variants.items()}

    @cached_property
    def takes_marks(self) -> bool:
        """Whether a file's "N/A" and the like are missing here, rather than levels."""
        return self.target or self.label_type != "text" or all(map(str.isdigit, self.levels))

    def code(self, text: str) -> int:
        """The level that this text spells, forgiving blanks, case and the form of a number; or UNSEEN."""
        code = self.spellings.get(text)
        if code is None:
            code = self.spellings.get(tidy(text))
        if code is None:
            code = self._by_case.get(fold(text))
        return self._by_value.get(value_key(text), UNSEEN) if code is None else code

    def keep(self, codes: Iterable[int]) -> Self:
        """This factor with only these levels, in this order."""
        levels = tuple(self.levels[code] for code in codes)
        kept = set(levels)
        variants = {spelling: level for spelling, level in self.variants.items() if level in kept}
        return msgspec.structs.replace(self, levels=levels, variants=variants)

    @cached_property
    def _by_case(self) -> dict[str, int]:
        return _unambiguous(map(fold, self.levels))

    @cached_property
    def _by_value(self) -> dict[str, int]:
        return _unambiguous(map(value_key, self.levels))


type Column = Number | Factor


def _unambiguous(keys: Iterable[str]) -> dict[str, int]:
    listed = list(keys)
    counts = Counter(listed)
    return {key: code for code, key in enumerate(listed) if counts[key] == 1}
