import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oddsmith import OddsmithError
from oddsmith.tables import Number, Role, decode, open_table
from tests.tables.reading import learn_in_batches, load, read

DATA = {
    "x": [1.5, None, float("nan")],
    "n": [3, 1, None],
    "text": ["NA", "10", None],
    "flag": [True, None, False],
    "day": [date(1970, 1, 2), None, date(1970, 2, 1)],
}
VALUES = {
    "x": [1.5, None, None],
    "n": [3, 1, None],
    "text": ["NA", "10", None],
    "flag": ["true", None, "false"],
    "day": [1, None, 31],
}
KINDS = {
    "dict": dict,
    "rows": lambda data: pl.DataFrame(data).to_dicts(),
    "arrays": lambda data: {name: series.to_numpy() for name, series in pl.DataFrame(data).to_dict().items()},
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "pandas": pd.DataFrame,
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_reads_alike(kind):
    table, schema, values = load(KINDS[kind](DATA))
    assert values == VALUES
    assert schema.columns["flag"].labels == (False, True)
    assert learn_in_batches(table, dict.fromkeys(DATA, Role.PREDICTOR), 1) == schema
    batches = list(table.batches(["text"], 1))
    assert [cell for batch in batches for cell in batch.cells()["text"]] == DATA["text"]
    assert batches[-1].first_row + batches[-1].height == 4


def test_parquet_without_its_saved_index(tmp_path):
    pd.DataFrame(DATA, index=[7, 3, 5]).to_parquet(path := tmp_path / "a[1].PARQUET")
    assert read(path) == VALUES


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table])
def test_categories(convert):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["high", "low", None], ["low", "mid", "high"], ordered=True),
            "plain": pd.Categorical(["b", "a", "b"], ["b", "a"]),
            "number": pd.Categorical([10, 9, 10]),
        }
    )
    _, schema, values = load(convert(frame))
    assert [(c.labels, c.ordered) for c in schema.columns.values()] == [
        (("low", "high"), True),
        (("a", "b"), False),
        ((9, 10), False),
    ]
    assert values["size"] == ["high", "low", None]


def test_an_enum_is_ordered():
    frame = pl.DataFrame({"x": ["a", "z"]}, {"x": pl.Enum(["z", "a"])})
    assert load(frame)[1].columns["x"].levels == ("z", "a")


def test_times_and_decimals():
    noon = pd.to_datetime(["1970-01-02 13:00+01:00"])
    frame = pd.DataFrame({"zoned": noon, "stay": pd.to_timedelta(["36h"]), "price": [Decimal("1.25")], 7: [1]})
    assert read(frame) == {"zoned": [1.5], "stay": [1.5], "price": [1.25], "7": [1]}


def test_floats_are_not_copied():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 100)})
    decoded = decode(open_table(frame).read(["x"]), [Number("x")])
    assert np.shares_memory(decoded["x"].to_numpy(), frame["x"].to_numpy())


def test_the_callers_data_are_not_changed():
    values = np.array([1.0, -999.0, np.nan])
    assert read({"x": values}, na=["-999"]) == {"x": [1, None, None]}
    np.testing.assert_array_equal(values, [1.0, -999.0, np.nan])


def test_only_the_columns_in_use_are_checked():
    assert open_table({"x": [1.0], "junk": [[1, "a"]]}).read(["x"]).height == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2, "forty"]}, 'row 3: "forty"'),
        ({"x": [1.0, np.inf]}, 'row 2: "inf" is infinite'),
        ({"x": [1, 2], "y": [1]}, '"y" has 1 values'),
        ({"x": 3}, "must be a list"),
        ({"x": [[1], [2]]}, "numbers, dates or text"),
        ({"x": np.ones((2, 2))}, "2 dimensions"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), 'two columns named "a"'),
        (pl.LazyFrame({"x": ["a"]}).cast(pl.Int8), "LazyFrame cannot be read"),
        (np.ones((2, 2)), "not a table"),
        ({}, "no named columns"),
    ],
)
def test_faults_are_named(data, message):
    with pytest.raises(OddsmithError, match=message):
        read(data)


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.strip()


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from oddsmith.tables import open_table
frame = pd.DataFrame({"t": ["a", None], "c": pd.Categorical(["u", "v"]), "n": pd.array([1, None])})
print(open_table(frame).read([]).cells().rows())
"""
    assert run(script) == "[('a', 'u', 1), (None, 'v', None)]"


def test_one_value_needs_no_polars():
    script = """
import sys
from oddsmith.tables import Number, decode_value
print(decode_value("5%", Number("x", "percent")), "polars" in sys.modules)
"""
    assert run(script) == "0.05 False"
