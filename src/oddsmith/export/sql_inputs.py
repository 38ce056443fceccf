"""Raw columns cleaned in SQL: numbers as doubles, and labels as the names of their levels."""

import string
import unicodedata
from collections import defaultdict

from sqlglot import exp

from oddsmith.estimate import Estimate
from oddsmith.export.refusals import inexpressible
from oddsmith.export.sql_arithmetic import LARGEST, Sql, apply, case, combine, double, is_null, number, within
from oddsmith.formulas import Blueprint, FactorInput
from oddsmith.tables import Factor, Label, Number, ReadOptions
from oddsmith.tables.spelling import fold

_SECONDS_PER_DAY = 86_400.0
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_BLIND_TO_CASE = ("mysql", "tsql", "fabric", "teradata")  # under their default collations
_WITHOUT_BOOLEANS = ("tsql", "fabric", "teradata")  # they hold 0 and 1, and no condition may stand for a value


class Cleaner:
    """Reads raw columns as the model's own reader does, in one dialect."""

    def __init__(self, estimate: Estimate, dialect: str) -> None:
        self.blueprint, self.dialect = estimate.blueprint, dialect
        self.reading = ReadOptions(na=estimate.na)

    def number(self, raw: Sql, column: Number) -> Sql:
        """A double, NULL where the cell is missing or not finite."""
        if column.form != "date":
            return self._quantity(raw)
        if self.dialect == "sqlite":
            seconds: Sql = exp.Anonymous(this="UNIXEPOCH", expressions=[raw, exp.Literal.string("subsec")])
        elif self.dialect in ("duckdb", "postgres"):
            seconds = exp.TimeToUnix(this=raw)
        else:
            reason = f"dates are not written for {self.dialect}. Fit the column as a number of days."
            raise inexpressible(self.blueprint, column.name, reason)
        return combine(exp.Div, double(seconds), _SECONDS_PER_DAY)

    def is_missing(self, raw: Sql, column: Factor) -> Sql:
        if column.label_type in ("int", "float"):
            return is_null(self._quantity(raw))
        if column.label_type == "bool" or not self.reading.na:
            return is_null(raw)
        return exp.or_(is_null(raw), self._trimmed(raw).isin(*map(exp.Literal.string, self.reading.na)))

    def level(self, raw: Sql, column: Factor) -> Sql:
        """The name of the cell's level, NULL where it has none."""
        factor = self.blueprint.factors[column.name]
        _check_levels(column, factor, self.blueprint, self.dialect)
        values = factor.levels_by_value(column)

        def lookup(subject: Sql, levels: dict[Label, int], default: Sql | None = None) -> Sql:
            pairs = ((_literal(value), exp.Literal.string(factor.levels[level])) for value, level in levels.items())
            return case(pairs, default, subject)

        if column.label_type == "text":
            exact, lowered = _by_case(column, values)
            level = lookup(self._trimmed(raw), exact, lookup(_lower(self._trimmed(raw), self.dialect), lowered))
        elif column.label_type == "bool" and self.dialect in _WITHOUT_BOOLEANS:
            level = lookup(raw, {int(value): level for value, level in values.items()})
        else:
            level = lookup(raw, values)
        if factor.has_missing_level:
            return case([(self.is_missing(raw, column), exp.Literal.string(factor.levels[-1]))], level)
        return case([(self.is_missing(raw, column), exp.Null())], level) if self.reading.na else level

    def _trimmed(self, raw: Sql) -> Sql:
        # Enums need the cast. Elsewhere TEXT may be a type that cannot be compared, or that loses letters.
        castable = self.dialect in ("duckdb", "postgres")
        return apply(exp.Trim, exp.cast(raw, "text") if castable else raw)

    def _quantity(self, raw: Sql) -> Sql:
        value = double(raw.copy())
        marked = [(combine(exp.EQ, value, mark), exp.Null()) for mark in self.reading.missing_numbers]
        return case([*marked, (within(value, LARGEST), value)])


def _literal(value: Label) -> Sql:
    return number(value) if isinstance(value, float) else exp.convert(value)


def _by_case(column: Factor, values: dict[Label, int]) -> tuple[dict[Label, int], dict[Label, int]]:
    """The spellings that must match as they are, and the lower-case ones that leave no doubt."""
    meanings = defaultdict(set)
    for spelling, code in column.spellings.items():
        meanings[fold(spelling)].add(code)
    exact: dict[Label, int] = {}
    lowered: dict[Label, int] = {}
    for value, level in values.items():
        spelling = str(value).strip(" ")
        lower = spelling.translate(_ASCII_LOWER)
        if plain := len(meanings[fold(spelling)]) == 1:
            lowered[lower] = level
        # Some dialects can only lower every letter, after which a capital beyond ASCII would match nothing.
        if not plain or lower != lower.lower():
            exact[spelling] = level
    return exact, lowered


def _lower(text: Sql, dialect: str) -> Sql:
    if dialect not in ("duckdb", "postgres"):
        return apply(exp.Lower, text)
    letters = map(exp.Literal.string, (string.ascii_uppercase, string.ascii_lowercase))
    return exp.Anonymous(this="TRANSLATE", expressions=[text.copy(), *letters])


def _check_levels(column: Factor, factor: FactorInput, blueprint: Blueprint, dialect: str) -> None:
    if any("\0" in spelling for spelling in column.spellings):
        raise inexpressible(blueprint, column.name, "a level holds a null character, which SQL cannot. Rename it.")
    if dialect in _BLIND_TO_CASE and len(set(map(_without_accents, factor.levels))) < len(factor.levels):
        reason = f"{dialect} takes levels that differ only in case or accents for one. Rename them."
        raise inexpressible(blueprint, column.name, reason)


def _without_accents(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", fold(text)) if not unicodedata.combining(letter))
