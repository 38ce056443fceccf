"""The plain data that says how raw columns become design columns. It is saved in the model and holds no rows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, product
from math import prod

import msgspec

from oddsmith.formulas.expressions import Absent, Expression, Piecewise, columns_in
from oddsmith.records import Note
from oddsmith.tables import Factor, Label

MISSING_CODE = -2  # in `FactorInput.codes`: the level that missing cells belong to


class NumberInput(msgspec.Struct, frozen=True, tag="number", omit_defaults=True):
    """A raw numeric column in the rows used. `typical` is its weighted mean; `fill` is its median under "indicate"."""

    name: str
    typical: float
    low: float
    high: float
    fill: float | None = None


class FactorInput(msgspec.Struct, frozen=True, tag="factor"):
    """A raw categorical column, with the levels present in the rows used.

    `codes` gives each level's code in a decoded frame. `reference` and `typical` (the commonest) index `levels`.
    """

    name: str
    levels: tuple[str, ...]
    codes: tuple[int, ...]
    reference: int
    typical: int

    def __post_init__(self) -> None:
        count = len(self.levels)
        if len(self.codes) != count or not (0 <= self.reference < count and 0 <= self.typical < count):
            raise ValueError("a factor's levels, codes and reference do not match")

    @property
    def has_missing_level(self) -> bool:
        return self.codes[-1] == MISSING_CODE

    def levels_by_value(self, column: Factor) -> dict[Label, int]:
        """Each typed value or spelling seen in training, with the index of its level."""
        level_of = {code: level for level, code in enumerate(self.codes)}
        if column.label_type == "text":
            return {spelling: level_of[code] for spelling, code in column.spellings.items() if code in level_of}
        return {label: level_of[code] for code, label in enumerate(column.labels) if code in level_of}


class Numeric(msgspec.Struct, frozen=True, tag="numeric"):
    """A numeric part of a term: one expression, or a spline's basis, whose first column is linear."""

    label: str
    expressions: tuple[Expression, ...]

    @property
    def spline(self) -> bool:
        return isinstance(self.expressions[-1], Piecewise)


class Indicators(msgspec.Struct, frozen=True, tag="indicators"):
    """The factor named `label` as part of a term: a column per level, but none for the reference unless `full`."""

    label: str
    full: bool


type Part = Numeric | Indicators


class Term(msgspec.Struct, frozen=True, omit_defaults=True):
    """All products of one column from each part, the first part varying fastest, less those `dropped`."""

    label: str
    parts: tuple[Part, ...]
    dropped: tuple[int, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that the term reads."""
        names: list[str] = []
        for part in self.parts:
            names += [part.label] if isinstance(part, Indicators) else columns_in(part.expressions[0])
        return tuple(dict.fromkeys(names))


class Blueprint(msgspec.Struct, frozen=True, dict=True):
    """A formula after it has met the data. Design columns are numbered from 0 and never include the intercept."""

    intercept: bool
    inputs: tuple[NumberInput | FactorInput, ...]
    terms: tuple[Term, ...]
    penalized: bool = False  # an unseen level then adds nothing, instead of leaving its row unscored
    indicate: bool = False  # missing numbers are filled, and missing labels are a level
    notes: tuple[Note, ...] = ()

    @cached_property
    def factors(self) -> dict[str, FactorInput]:
        return {each.name: each for each in self.inputs if isinstance(each, FactorInput)}

    @cached_property
    def numbers(self) -> dict[str, NumberInput]:
        return {each.name: each for each in self.inputs if isinstance(each, NumberInput)}

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns in which a missing cell leaves its row unscored."""
        if not self.indicate:
            return tuple(each.name for each in self.inputs)
        if self.penalized:
            return ()
        return tuple(name for name, factor in self.factors.items() if not factor.has_missing_level)

    def part_width(self, part: Part) -> int:
        if isinstance(part, Numeric):
            return len(part.expressions)
        return len(self.factors[part.label].levels) - (not part.full)

    def part_levels(self, part: Indicators) -> tuple[str, ...]:
        """The levels that have a column."""
        factor = self.factors[part.label]
        return factor.levels if part.full else factor.levels[: factor.reference] + factor.levels[factor.reference + 1 :]

    @cached_property
    def spans(self) -> tuple[range, ...]:
        """The design columns of each term; empty where all were dropped."""
        widths = [prod(map(self.part_width, term.parts)) - len(term.dropped) for term in self.terms]
        return tuple(range(end - width, end) for end, width in zip(accumulate(widths), widths, strict=True))

    @property
    def width(self) -> int:
        """The number of design columns. It costs nothing to ask, however many there are."""
        return self.spans[-1].stop if self.terms else 0

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each design column: `age`, `race[black]`, `age:smoke[yes]`, `spline(age)[2]`."""
        names: list[str] = []
        for term in self.terms:
            dropped = set(term.dropped)
            cells = product(*map(self._part_names, reversed(term.parts)))
            names += (":".join(cell[::-1]) for index, cell in enumerate(cells) if index not in dropped)
        return tuple(names)

    @cached_property
    def term_of(self) -> tuple[int, ...]:
        """The index in `terms` of each design column."""
        return tuple(index for index, span in enumerate(self.spans) for _ in span)

    @cached_property
    def is_indicator(self) -> tuple[bool, ...]:
        """Whether each design column is a 0/1 mark of a level or a missing cell, which standardising leaves alone."""
        marks = [
            all(isinstance(part, Indicators) or isinstance(part.expressions[0], Absent) for part in term.parts)
            for term in self.terms
        ]
        return tuple(marks[index] for index in self.term_of)

    @cached_property
    def contained_in(self) -> tuple[tuple[int, ...], ...]:
        """For each term, the higher-order terms that contain it. `drop1` tests the terms that have none."""
        users: defaultdict[str, set[int]] = defaultdict(set)
        for index, term in enumerate(self.terms):
            for part in term.parts:
                users[part.label].add(index)
        return tuple(
            tuple(sorted(set.intersection(*(users[part.label] for part in term.parts)) - {index}))
            for index, term in enumerate(self.terms)
        )

    def kept(self, index: int) -> list[int]:
        """Which of a term's products are design columns."""
        dropped = set(self.terms[index].dropped)
        return [cell for cell in range(len(self.spans[index]) + len(dropped)) if cell not in dropped]

    def drop(self, columns: Iterable[int]) -> Blueprint:
        """Leave out design columns, such as those found aliased. Later columns move up; terms keep their index."""
        unwanted = set(map(int, columns))
        terms = list(self.terms)
        for index in {self.term_of[column] for column in unwanted}:
            pairs = zip(self.spans[index], self.kept(index), strict=True)
            dropped = [*terms[index].dropped, *(cell for column, cell in pairs if column in unwanted)]
            terms[index] = msgspec.structs.replace(terms[index], dropped=tuple(sorted(dropped)))
        return msgspec.structs.replace(self, terms=tuple(terms))

    def _part_names(self, part: Part) -> list[str]:
        if isinstance(part, Indicators):
            return [f"{part.label}[{level}]" for level in self.part_levels(part)]
        if part.spline:
            return [f"{part.label}[{number}]" for number in range(1, len(part.expressions) + 1)]
        return [part.label]
