from datetime import UTC, date, datetime, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith import OddsmithError
from oddsmith.tables import UNSEEN, Column, Factor, Number, ReadOptions, Role, decode, decode_value, open_table
from tests.tables.reading import learn_in_batches, load, read, read_as

JAN_31 = (date(2024, 1, 31) - date(1970, 1, 1)).days


@pytest.fixture
def column(file):
    def write(cells, name="x", beside="1"):
        return file(f"{name};other\n" + "".join(f"{cell};{beside}\n" for cell in cells))

    return write


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,234", "7"], [1234.5, 1234, 7]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1 234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["$5", "-$1,200.50", "($3)"], [5, -1200.5, -3]),
        (["5,5 €", "−2 €", "3-"], [5.5, -2, -3]),
        (["2 EUR", "1,5E3"], [2, 1500]),
        (["12%", "0.5 %"], [0.12, 0.005]),
        (["1", "", "NA", "N/A", "#N/A", "?", ".", "NaN", "null"], [1] + [None] * 8),
        (["01", "5", "10"], [1, 5, 10]),
        (["007", "120", "?"], ["007", "120", None]),
        (["a", "None", "?", "NA"], ["a", "None", "?", None]),
        (["2024-01-31", "2024/2/1", "2024年2月2日"], [JAN_31, JAN_31 + 1, JAN_31 + 2]),
        (["31/01/2024", "01.02.24"], [JAN_31, JAN_31 + 1]),
        (["1/31/2024 6:00 PM", "2/1/2024 12:00 AM"], [JAN_31 + 0.75, JAN_31 + 1]),
        (["31 Jan 2024", "February 1, 2024", "02-Feb-24"], [JAN_31, JAN_31 + 1, JAN_31 + 2]),
        (["2024-01-31T12:00:00Z", "2024-01-31 12:00:00+06:00"], [JAN_31 + 0.5, JAN_31 + 0.25]),
    ],
)
def test_notations(column, cells, values):
    assert read(column(cells))["x"] == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "forty"], 'row 3: "forty" is not a number'),
        (["1.5", "-inf"], 'row 2: "-inf" is infinite'),
        (["1.5"] * 200 + ["1e999"], 'row 201: "1e999" is infinite'),
        (["7", "1,234"], 'row 2: "1,234" could hold.*decimal='),
        (["1.234"], "decimal="),
        (["1.5", "2,5"], "both decimal points and decimal commas"),
        (["5%", "6%", "7"], 'row 3: "7" is a bare number'),
        (["5", "6", "7%"], 'row 3: "7%" is a percentage'),
        (["$5", "€6"], "one currency"),
        (["01/02/2024", "03/04/2024"], 'row 1: "01/02/2024".*date_order='),
        (["13/01/2024", "01/13/2024"], "both orders"),
        (["2024-01-01", "2023-02-30"], 'row 2: "2023-02-30" is no day'),
        (["2024-01-01", "2024-01-02", "soon"], 'row 3: "soon" is not a date'),
    ],
)
def test_nothing_is_guessed(column, cells, message):
    with pytest.raises(OddsmithError, match=message):
        read(column(cells))


def test_what_settles_an_ambiguous_cell(column):
    assert read(column(["1,234"], beside="0,5"))["x"] == read(column(["1,234"]), decimal=",")["x"] == [1.234]
    assert read(column(["1,234"], beside="0.5"))["x"] == read(column(["1.234"], beside="0,5"))["x"] == [1234]
    assert read(column(["01/02/2024"]), date_order="dmy")["x"] == [JAN_31 + 1]
    assert read(column(["02/01/2024"]), date_order="mdy")["x"] == [JAN_31 + 1]


def test_na_replaces_the_marks(column):
    assert read(column(["1.5", "-999", "-999.0", ""]), na=["-999"])["x"] == [1.5, None, None, None]
    assert read(column(["NA", "EU", "-"]), na=["-"])["x"] == ["NA", "EU", None]
    assert read({"x": [1, -999], "g": ["a", "-999"]}, na=["-999"]) == {"x": [1, None], "g": ["a", None]}


def test_types_come_from_the_whole_column(column):
    assert read(column(["1"] * 500 + ["2,5"]))["x"][-1] == 2.5
    assert read(column(["10115"] * 500 + ["01067"]))["x"][-1] == "01067"
    assert read(column(["1"] * 200 + ["a"] * 300))["x"][0] == "1"


@pytest.mark.parametrize("write", ["{:,.2f}".format, "{:.2f}%".format, lambda x: f"{x:.2f} €".replace(".", ",")])
@pytest.mark.parametrize("rows", [3_000, 60_000])
def test_long_columns_agree_with_single_values(column, write, rows):
    cells = [write(x) for x in np.random.default_rng(0).normal(0, 1e4, rows)] + ["N/A", ""]
    _, schema, values = load(column(cells))
    assert values["x"][-2000:] == [decode_value(cell, schema.columns["x"]) for cell in cells[-2000:]]
    with pytest.raises(OddsmithError, match=f'row {rows + 3}: "1-2"'):
        read(column([*cells, "1-2"]))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %H:%M", "%d %b %Y %H:%M"])
def test_long_columns_of_dates(column, form):
    moments = [datetime(2001, 1, 1, tzinfo=UTC) + timedelta(minutes=977 * n) for n in range(1500)]
    values = read(column([moment.strftime(form) for moment in moments]))["x"]
    assert values == pytest.approx([moment.timestamp() / 86400 for moment in moments], abs=1e-10)


def test_labels_are_merged_by_case_blanks_and_form(column):
    _, schema, values = load(column(["Café", "café ", "cafe\u0301", "Tea", "TEA"]))
    assert values["x"] == ["café"] * 3 + ["TEA"] * 2
    assert schema.counts["x"] == (2, 3)
    assert [note.kind for note in schema.notes] == ["labels"]


def test_case_is_kept_where_it_is_meant(column):
    assert load(column(["aa", "AA", "Aa"]))[1].columns["x"].levels == ("AA", "Aa", "aa")
    categories = pl.DataFrame({"x": ["a", "A", "b"]}, {"x": pl.Categorical})
    assert load(categories)[1].columns["x"].levels == ("A", "a", "b")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "9", "09", "9.0", "?"], (9, 10)),
        (["1,5", "-2"], (-2.0, 1.5)),
        (["yes", "no", "N/A", "null"], ("no", "yes")),
        (["12345678901234567891", "12345678901234567892"], (12345678901234567891, 12345678901234567892)),
    ],
)
def test_a_targets_labels(column, cells, labels):
    _, schema, values = load(column(cells), {"x": Role.TARGET})
    assert repr(schema.columns["x"].labels) == repr(labels)
    assert UNSEEN not in values["x"]


def test_a_target_of_measurements():
    with pytest.raises(OddsmithError, match="over 1,000 different values"):
        read({"y": np.linspace(0, 1, 30_000)}, {"y": Role.TARGET})


@pytest.mark.parametrize(
    ("name", "cells", "left_out"),
    [
        ("x", ["a", "b", "c"], True),
        ("x", ["a", "b", "a"], False),
        ("x", [f"p{n % 11}" for n in range(20)], True),
        ("x", [f"p{n % 10}" for n in range(20)], False),
        ("x", [4, 5, 6, 7], True),
        ("x", [4, 6, 5, 7], False),
        ("patient_id", [9, 3, 3], True),
        ("PassengerId", [9, 3, 3], True),
        ("编号", [9, 3, 3], True),
        ("id", ["001", "001", "002"], True),
        ("id", [0.5, 3, 3], False),
        ("paid", [9, 3, 3], False),
        ("COVID", [0, 1, 1], False),
    ],
)
def test_identifiers(column, name, cells, left_out):
    path = column(cells, name)
    _, schema, _ = load(path, {name: Role.CANDIDATE})
    assert (name in schema.identifiers, name not in schema.columns) == (left_out, left_out)
    assert not load(path, {name: Role.CANDIDATE, "other": Role.TARGET})[1].identifiers


def test_many_distinct_values_are_counted_without_being_kept():
    index = pl.int_range(260_000, eager=True)
    frame = pl.DataFrame({"id": index, "most": index % 140_000, "level": index % 60_000}).cast(pl.String)
    roles = dict.fromkeys(frame.columns, Role.CANDIDATE)
    schema = learn_in_batches(open_table(frame), roles, 10 << 20)
    assert schema.identifiers == ("id", "most")
    assert len(schema.columns["level"].levels) == 60_000


def test_few_valued_columns():
    data = {"two": [0, 1, 0, 1], "three": [1.0, 3.0, None, 5.0], "halves": [0.5, 1.0, 2.0, 3.0]}
    assert load(data)[1].few_valued == ("three",)


def test_batches_learn_what_one_read_learns(file):
    rows = [
        f"{n};{'2,5' if n == 2999 else n % 7};{'abc'[n % 3] if n > 1000 else n % 2};{10000 - n:05};"
        f"{'13' if n == 2500 else '01'}/02/2024;{'' if n < 2000 else n % 4};{'YES' if n == 7 else ['no', 'yes'][n % 2]}"
        for n in range(3000)
    ]
    path = file("\n".join(["n;late;mixed;code;day;sparse;y", *rows]))
    roles = dict.fromkeys(open_table(path).names, Role.PREDICTOR) | {"n": Role.CANDIDATE, "y": Role.TARGET}
    table, schema, _ = load(path, roles)
    assert learn_in_batches(table, roles, 1) == schema
    assert schema.identifiers == ("n",)
    assert schema.columns["mixed"].levels == ("0", "1", "a", "b", "c")
    columns = schema.columns.values()
    assert pl.concat(decode(b, columns) for b in table.batches(roles, 1)).equals(decode(table.read(roles), columns))


def test_new_rows_take_the_models_types(file):
    training = file("g;code;x;day;share\n1;007;1.234,5;13/02/2024;5%\n2;012;2;01/02/2024;6%\n")
    _, schema, _ = load(training, {"g": Role.FACTOR})
    new = file("Share\tday\tx\tcode\tG\n5%\t01/02/2024\t1.234\t7\t01\n\t\t\t\t1\n\t\t\t8\t3\n", "new.tsv")
    assert read_as(new, schema) == {
        "g": ["1", "1", UNSEEN],
        "code": ["007", None, UNSEEN],
        "x": [1234, None, None],
        "day": [JAN_31 + 1, None, None],
        "share": [0.05, None, None],
    }
    assert read_as(file("g,code,x,day,share\n1.0,007,1.234,,\n"), schema)["g"] == ["1"]
    with pytest.raises(OddsmithError, match=r'"0\.05" is a bare number'):
        read_as(file("g,code,x,day,share\n1,007,1,,0.05\n"), schema)
    with pytest.raises(OddsmithError, match='"45000" is not a date'):
        read_as(file("g,code,x,day,share\n1,007,1,45000,5%\n"), schema)
    typed = {"g": [1.0], "code": [None], "x": [1], "day": [date(2024, 1, 31)], "share": [0.05]}
    assert read_as(typed, schema) == {"g": ["1"], "code": [None], "x": [1], "day": [JAN_31], "share": [0.05]}


COLUMNS = [
    Number("x"),
    Number("x", "percent", decimal=","),
    Number("x", "date", date_order="mdy"),
    Factor("x", ("1", "2.5"), label_type="float"),
    Factor("x", ("false", "true"), label_type="bool"),
    Factor("x", ("NA", "Red", "é"), variants={"RED": "Red"}),
]
TEXTS = ["", "NA", "1", "01", " 2.50", "1,234", "5%", "red", "e\u0301", "TRUE", "inf", "02/01/2024", "13/01/2024"]
OTHERS = [None, True, 1, 1.0, 2.5, np.nan, np.inf, np.float32(2.5), np.int8(1), date(2024, 1, 31), timedelta(hours=6)]


@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("na", [None, ["1"]])
def test_one_value_decodes_as_its_column_does(column, na):
    def outcome(function, *arguments):
        try:
            return function(*arguments)
        except OddsmithError:
            return "refused"

    def as_column(value):
        return decode(open_table({"x": [value]}, options).read(["x"]), [column]).item()

    options = ReadOptions(na=na)
    for value in [*TEXTS, *OTHERS, datetime(2024, 1, 31, 6), np.datetime64("2024-01-31")]:
        assert outcome(decode_value, value, column, options) == outcome(as_column, value), value


@given(st.sampled_from(COLUMNS))
def test_columns_survive_json(column):
    decode_value("1" if isinstance(column, Factor) else 1, column)
    assert msgspec.json.decode(msgspec.json.encode(column), type=Column) == column
