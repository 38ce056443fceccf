"""A model as one SELECT statement, in layers: clean columns, log odds, probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from sqlglot import Dialects, ErrorLevel, UnsupportedError, exp

from oddsmith.errors import OddsmithError
from oddsmith.estimate import Estimate
from oddsmith.export.refusals import refuse_conditional
from oddsmith.export.sql_arithmetic import (
    Sql,
    TooLargeError,
    bounded_exp,
    case,
    combine,
    double,
    is_null,
    number,
    total,
    translate,
)
from oddsmith.export.sql_inputs import Cleaner
from oddsmith.formulas import Blueprint, Indicators
from oddsmith.formulas.expressions import Absent, Value
from oddsmith.formulas.products import pad, products
from oddsmith.records import Floats
from oddsmith.tables import Factor
from oddsmith.tables.terminal import quoted

MAX_COEFFICIENTS = 50_000
_NOT_SQL = ("", "dax", "prql", "solr", "tableau")
DIALECTS = tuple(sorted(dialect.value for dialect in Dialects if dialect.value not in _NOT_SQL))
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def to_sql(
    estimate: Estimate, dialect: str = "duckdb", table: str | Sequence[str] = "data", *, keep: Sequence[str] = ()
) -> str:
    """A SELECT that gives `predict_proba`'s columns for each row of `table`, after any columns named in `keep`.

    `table` is a name, `schema.name`, or those parts as a sequence.
    """
    refuse_conditional(estimate, "SQL")
    name = str(dialect).lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in DIALECTS:
        raise OddsmithError(f"There is no SQL dialect {quoted(dialect)}. Choose from {', '.join(DIALECTS)}.")
    if estimate.slopes.size > MAX_COEFFICIENTS:
        raise OddsmithError(
            f"The model has {estimate.slopes.size:,} coefficients; SQL takes {MAX_COEFFICIENTS:,}. Export it to ONNX."
        )
    query = _Query(_table(table), [keep] if isinstance(keep, str) else keep)
    _select_log_odds(query, estimate, name)
    probabilities = _probabilities(query, estimate, name)
    select = query.finish(dict(zip(estimate.target.classes, probabilities, strict=True)))
    if name in ("tsql", "fabric"):
        # Without an N before it, SQL Server turns letters outside its code page into question marks.
        for literal in [each for each in select.find_all(exp.Literal) if not each.name.isascii()]:
            literal.replace(exp.National(this=literal.name))
    if name == "teradata":
        # SQLGlot writes a power there as a ** b, with no brackets around either.
        for power in list(select.find_all(exp.Pow)):
            for side in ("this", "expression"):
                power.set(side, exp.Paren(this=power.args[side]))
    try:
        return select.sql(dialect=name, pretty=True, unsupported_level=ErrorLevel.RAISE, max_text_width=110)
    except UnsupportedError as error:
        raise OddsmithError(f"This model cannot be written for {name}: {error}. Choose another dialect.") from None


def _table(table: str | Sequence[str]) -> exp.Table:
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not 1 <= len(parts) <= 3 or not all(part and "\0" not in part for part in parts):
        raise OddsmithError(f"{quoted(table)} is not a table's name. Write name, schema.name or catalog.schema.name.")
    names = [exp.to_identifier(part, quoted=True) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))


class _Query:
    """SELECTs nested one around another. Inner names are the export's own, so no user's name can clash with them."""

    def __init__(self, table: exp.Table, keep: Sequence[str]) -> None:
        self.alias = "source_rows"
        self.source: Sql = exp.alias_(table, self.alias, table=True)
        self.kept = {name: self.column(name) for name in keep}

    def column(self, name: str) -> Sql:
        # SQLite reads an unknown name in double quotes as text, unless it is qualified.
        return exp.Column(this=exp.to_identifier(name, quoted=True), table=exp.to_identifier(self.alias))

    def layer(self, alias: str, values: Mapping[str, Sql], fence: str | None = None) -> None:
        """`fence` names a dialect that must not copy this layer's expressions into each place that uses them."""
        carried = {f"kept_{index}": value for index, value in enumerate(self.kept.values(), 1)}
        select = self._select([*carried.items(), *values.items()])
        if fence in ("postgres", "sqlite"):
            select = select.offset(0, copy=False)
        self.alias, self.source = alias, select.subquery(alias, copy=False)
        self.kept = {name: self.column(inner) for name, inner in zip(self.kept, carried, strict=True)}

    def finish(self, values: Mapping[str, Sql]) -> exp.Select:
        if clash := self.kept.keys() & values.keys():
            raise OddsmithError(f"Column {quoted(min(clash))} has the name of a class. Leave it out of keep.")
        return self._select([*self.kept.items(), *values.items()])

    def _select(self, values: Sequence[tuple[str, Sql]]) -> exp.Select:
        named = [exp.Alias(this=value, alias=exp.to_identifier(name, quoted=True)) for name, value in values]
        return exp.Select(expressions=named).from_(self.source, copy=False)


def _select_log_odds(query: _Query, estimate: Estimate, dialect: str) -> None:
    blueprint, offset = estimate.blueprint, estimate.roles.offset
    columns = {each.name: estimate.columns[each.name] for each in blueprint.inputs}
    if offset is not None:
        columns.setdefault(offset.name, offset)
    # Numbered, so that names stay distinct when a database ignores case or cuts them short.
    inner = {name: f"x{index}_{name if name.isidentifier() else ''}"[:20] for index, name in enumerate(columns, 1)}
    cleaned: dict[str, Sql] = {}
    needed = []  # a row is scored only if none of these is NULL
    cleaner, required = Cleaner(estimate, dialect), frozenset(blueprint.required)
    for name, column in columns.items():
        raw = query.column(name)
        if not isinstance(column, Factor):
            cleaned[inner[name]] = cleaner.number(raw, column)
            needed += [inner[name]] * (name in required)
            continue
        cleaned[inner[name]] = cleaner.level(raw, column)
        if not blueprint.penalized:
            needed.append(inner[name])
        elif name in required:
            needed.append(f"has_{inner[name]}")
            cleaned[needed[-1]] = case([(cleaner.is_missing(raw, column), exp.Null())], exp.Literal.number(1))
    if cleaned:
        query.layer("clean", cleaned)

    values = {name: query.column(alias) for name, alias in inner.items()}
    log_odds = {}
    for index, (intercept, slopes) in enumerate(zip(estimate.intercepts, estimate.slopes.T, strict=True), 1):
        shares = [double(number(intercept)), *_shares(blueprint, slopes, values)]
        if offset is not None:
            shares.append(values[offset.name].copy())
        log_odds[f"log_odds_{index}"] = case(
            [(is_null(query.column(alias)), exp.Null()) for alias in needed], total(shares)
        )
    query.layer("scores", log_odds, fence=dialect if len(estimate.target.classes) > 2 else None)


def _shares(blueprint: Blueprint, slopes: Floats, columns: Mapping[str, Sql]) -> Iterator[Sql]:
    padded = pad(blueprint, slopes)
    for product in products(blueprint):
        table = product.table(padded)[:-1, 0]
        # A transform stays even with a zero coefficient, because it can leave the row undefined.
        if not table.any() and all(isinstance(each, Value | Absent) for each in product.numbers):
            continue
        share = _coefficient(blueprint, product.factors, table, columns)
        try:
            for expression in product.numbers:
                share = combine(exp.Mul, share, translate(expression, lambda name: columns[name].copy()))
        except TooLargeError:
            raise OddsmithError(
                f"Term {quoted(blueprint.terms[product.term].label)} cannot be exported: its functions are nested too "
                "deeply for SQL. Compute it as a column of the table."
            ) from None
        yield exp.Paren(this=share)  # which puts it on a line of its own


def _coefficient(blueprint: Blueprint, factors: Sequence[Indicators], table: Floats, columns: Mapping[str, Sql]) -> Sql:
    """The coefficient that a row's levels select: one CASE inside another for each factor."""
    if not factors:
        return number(table[0])
    first, *others = factors
    levels = blueprint.part_levels(first)
    branches = (
        (exp.Literal.string(level), _coefficient(blueprint, others, cells, columns))
        for slot, level in enumerate(levels)
        if (cells := table[slot :: len(levels)]).any()
    )
    return case(branches, number(0), columns[first.label])


def _probabilities(query: _Query, estimate: Estimate, dialect: str) -> list[Sql]:
    log_odds = [query.column(f"log_odds_{index + 1}") for index in range(len(estimate.intercepts))]
    if estimate.family == "multinomial":
        largest = exp.Greatest(
            this=log_odds[0].copy(), expressions=[z.copy() for z in log_odds[1:]], ignore_nulls=False
        )
        odds = {f"odds_{index}": bounded_exp(combine(exp.Sub, z, largest)) for index, z in enumerate(log_odds, 1)}
        query.layer("relative_odds", odds, fence=dialect)
        return [combine(exp.Div, query.column(name), total(list(map(query.column, odds)))) for name in odds]
    (z,) = log_odds
    if estimate.family == "ordinal":
        below = [_one_in(combine(exp.Sub, z, float(cut))) for cut in estimate.cuts]
        between = [combine(exp.Sub, upper, lower) for lower, upper in pairwise(below)]
        return [below[0], *between, _one_in(combine(exp.Sub, float(estimate.cuts[-1]), z))]
    against = combine(exp.Mul, -1.0, z)
    return [_one_in(against if label == estimate.target.positive else z) for label in estimate.target.classes]


def _one_in(log_odds_against: Sql) -> Sql:
    return combine(exp.Div, 1.0, combine(exp.Add, 1.0, bounded_exp(log_odds_against)))
