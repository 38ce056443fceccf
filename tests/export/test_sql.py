import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import msgspec
import numpy as np
import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings
from numpy.testing import assert_allclose

import oddsmith
from oddsmith import OddsmithError
from oddsmith.export.sql import DIALECTS, to_sql
from tests.export.random_models import EVERY_VARIABLE, ODD, cases, fitted_case, make_case

TABLE = 'new "rows"'
TYPES = {pl.Float64: "double precision", pl.Int64: "integer", pl.String: "text", pl.Boolean: "boolean"}
TYPES |= {pl.Date: "date", pl.Datetime: "timestamp"}


def script(rows):
    """Statements that make the table in any of the three databases."""

    def name(text):
        return '"' + text.replace('"', '""') + '"'

    def cell(value):
        if value is None or isinstance(value, bool):
            return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
        return "'" + str(value).replace("'", "''") + "'"

    columns = ", ".join(f"{name(column)} {TYPES[dtype.base_type()]}" for column, dtype in rows.schema.items())
    values = ", ".join(f"({', '.join(map(cell, row))})" for row in rows.rows())
    return f"CREATE TEMP TABLE {name(TABLE)} ({columns}); INSERT INTO {name(TABLE)} VALUES {values};"


def in_duckdb(rows, query):
    with closing(duckdb.cursor()) as connection:
        return connection.execute(script(rows)).execute(query).fetchall()


def in_sqlite(rows, query):
    with closing(sqlite3.connect(":memory:")) as connection:
        return connection.executescript(script(rows)).execute(query).fetchall()


@pytest.fixture(scope="module")
def in_postgres():
    """A server of the tests' own, which listens only on a socket in a private folder."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No PostgreSQL server: apt-get install postgresql")
    programs = Path(found).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, text=None):
            environment = {"PATH": os.defpath, "PGCLIENTENCODING": "UTF8"}
            command = [programs / program, *arguments]
            done = subprocess.run(
                command, input=text, user=user, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        def select(rows, query):
            text = f"{script(rows)} SELECT row_to_json(result) FROM ({query}) AS result;"
            output = run("psql", "-XAtq", "-h", folder, "-U", "tester", "-vON_ERROR_STOP=1", "postgres", text=text)
            return [tuple(json.loads(line).values()) for line in output.splitlines()]

        run("initdb", "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''")
        try:
            yield select
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def run(request):
    """Scores rows in a real database."""
    execute = {"duckdb": in_duckdb, "sqlite": in_sqlite}.get(request.param) or request.getfixturevalue("in_postgres")
    return lambda estimate, rows, **options: execute(rows, to_sql(estimate, request.param, TABLE, **options))


def check(run, case):
    got = run(case.estimate, case.rows)
    assert [[cell is None for cell in row] for row in got] == np.isnan(case.expected).tolist()
    assert_allclose(np.array(got, dtype=float), case.expected, rtol=0, atol=1e-9)


@settings(max_examples=20)
@given(cases)
def test_random_models_agree_with_the_library(run, case):
    check(run, case)


@pytest.mark.parametrize("right", ["1", EVERY_VARIABLE], ids=["intercept", "everything"])
def test_smallest_and_largest_formulas(run, right):
    check(run, make_case(right, scale=0.05))


@pytest.mark.parametrize("family", ["binary", "multinomial", "ordinal"])
def test_huge_log_odds_neither_overflow_nor_underflow(run, family):
    check(run, make_case("x + exp(x * 100) + exp(-z * 400)", family, scale=1e4))


@pytest.mark.parametrize("options", [{}, {"l2": 1.0}, {"missing": "indicate"}], ids=str)
def test_typed_columns_and_missing_marks_of_a_fitted_model(run, options):
    check(run, fitted_case(**options))


def test_labels_match_after_trimming_and_ascii_lower_casing(run):
    case = make_case("a + b", seed=1)
    rows = pl.DataFrame(
        {"id": range(5), "a": ["Aa", " Aa ", "Aa", "aA", "AA"], "b": ["yes", "yes", " YeS", "no", "yes"]}
    )
    ids, first, _ = zip(*run(case.estimate, rows, keep=["id"]), strict=True)
    assert ids == (0, 1, 2, 3, 4)
    assert first[0] == first[1] == first[2] != first[4]
    assert first[3] is None


def test_sqlite_does_not_take_an_absent_column_for_text():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(pl.DataFrame({"z": [1.0]}), to_sql(make_case("x").estimate, "sqlite", TABLE))


def test_a_long_sum_stays_within_sqlites_depth():
    case = make_case(" + ".join(f"I(x + {step})" for step in range(1100)), scale=1e-4)
    check(lambda estimate, rows: in_sqlite(rows, to_sql(estimate, "sqlite", TABLE)), case)


def test_sql_server_keeps_letters_beyond_ascii():
    assert "N'Été'" in to_sql(make_case(f"`{ODD}`").estimate, "tsql")


def test_sql_server_compares_a_bit_with_numbers():
    estimate = oddsmith.fit({"flag": [True, False] * 3, "y": [0, 0, 1, 1, 1, 0]}).estimate
    (lookup,) = (
        each
        for each in sqlglot.parse_one(to_sql(estimate, "tsql"), dialect="tsql").find_all(sqlglot.exp.Case)
        if each.this and each.this.name == "flag"
    )
    assert sorted(branch.this.sql() for branch in lookup.args["ifs"]) == ["0", "1"]


@pytest.mark.parametrize("dialect", ["teradata", "mysql", "bigquery", "oracle", "spark"])
def test_operators_keep_their_order_in_other_dialects(dialect):
    def run(estimate, rows):
        (query,) = sqlglot.transpile(to_sql(estimate, dialect, "visits"), read=dialect, write="duckdb")
        return in_duckdb(rows, query.replace('"visits"', '"new ""rows"""'))

    check(run, make_case("I((x + 1) ** 2) + I((2 * z) ** (x - 1)) + I(x / (z * z + 1))"))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_reads_back_with_the_class_names(dialect):
    estimate = make_case("log(z) * b + spline(x, df=2)", "multinomial").estimate
    query = sqlglot.parse_one(to_sql(estimate, dialect, "clinic.visits"), dialect=dialect)
    assert tuple(query.named_selects) == estimate.target.classes
    assert [(table.db, table.name) for table in query.find_all(sqlglot.exp.Table)] == [("clinic", "visits")]


def test_what_sql_cannot_express_is_refused():
    estimate = make_case("x:a").estimate
    with pytest.raises(OddsmithError, match=r'Term "x:a" .* only in case'):
        to_sql(estimate, "mysql")
    with pytest.raises(OddsmithError, match=r'Term "day" .* dates'):
        to_sql(fitted_case().estimate, "snowflake")
    with pytest.raises(OddsmithError, match="nested too deeply"):
        to_sql(make_case("log1p(" * 12 + "z" + ")" * 12).estimate)
    with pytest.raises(OddsmithError, match="stratum"):
        to_sql(msgspec.structs.replace(estimate, family="conditional"))
    with pytest.raises(OddsmithError, match="Choose from"):
        to_sql(estimate, "excel")
    with pytest.raises(OddsmithError, match="table's name"):
        to_sql(estimate, "duckdb", "a..b")
