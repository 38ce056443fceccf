"""One door for every kind of data."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.errors import OddsmithError
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table
from oddsmith.tables.terminal import quoted
lazy from oddsmith.tables.dask_frames import DaskTable
lazy from oddsmith.tables.delimited import DelimitedTable
lazy from oddsmith.tables.frames import FrameTable, LazyTable, from_mapping, from_pandas
lazy from oddsmith.tables.joined import JoinedTable
lazy from oddsmith.tables.series import library_of
lazy from oddsmith.tables.sheets import sheet_as_csv
lazy from oddsmith.tables.sources import Source

type Data = object

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(data: Data, options: ReadOptions | None = None) -> Table:
    """Open a path, a glob, "-" for standard input, a Polars, pandas or Arrow table, a dict of columns or a Table."""
    options = options or ReadOptions()
    if isinstance(data, Table):
        return data
    if isinstance(data, str) and data == "-":
        return _open_source(Source.from_stdin(), options)
    if isinstance(data, str | os.PathLike):
        return _open_files(_matches(data), options)
    if isinstance(data, list | tuple) and data and all(isinstance(item, str | os.PathLike) for item in data):
        return _open_files([path for item in data for path in _matches(item)], options)
    return _open_frame(data, options)


def is_dask_frame(data: Data) -> bool:
    return hasattr(type(data), "map_partitions") and hasattr(type(data), "columns") and getattr(data, "ndim", 0) == 2


def _open_frame(data: Any, options: ReadOptions) -> Table:
    if isinstance(data, pl.DataFrame):
        return FrameTable(data.columns, data.to_series, data.height, options)
    if isinstance(data, pl.LazyFrame):
        return LazyTable(data, options, "The LazyFrame")
    if isinstance(data, Mapping):
        return from_mapping(data, options)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return from_mapping({name: [row.get(name) for row in data] for name in names}, options)
    libraries = library_of(data)
    if "pandas" in libraries and hasattr(data, "columns"):
        return from_pandas(data, options)
    if is_dask_frame(data):
        return DaskTable(data, options)
    if "pyarrow" in libraries and hasattr(data, "column_names"):
        return FrameTable(data.column_names, data.column, data.num_rows, options)
    if hasattr(data, "__arrow_c_stream__") and not libraries & {"pandas", "polars"}:
        return _open_frame(pl.DataFrame(data), options)
    raise OddsmithError(
        f"A value of type {type(data).__name__} is not a table. "
        "Give a file's path, a Polars, pandas or Arrow table, or a dict of columns."
    )


def _matches(pattern: str | os.PathLike[str]) -> list[Path]:
    """The file of this very name, or else those that it matches, with part-2 before part-10."""
    name = os.path.expanduser(pattern)  # noqa: PTH111, which raises for a name such as "~$book.xlsx"
    if "\0" in name or "\n" in name or not name:
        raise OddsmithError(f"{quoted(name)} is not a file's name. Give the path of a file, not its contents.")
    if os.path.lexists(name) or not re.search(r"[*?\[]", name):
        return [Path(name)]
    found = [Path(match) for match in glob.glob(name, recursive=True)]  # noqa: PTH207, which lists hidden files
    if files := [path for path in found if path.is_file() and not path.name.startswith("~$")]:
        return sorted(files, key=lambda path: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), str(path)))
    raise OddsmithError(f"No file matches {quoted(name)}. Check the pattern and its folder.")


def _open_files(paths: list[Path], options: ReadOptions) -> Table:
    parts = {str(path): _open_source(Source.from_path(path), options) for path in paths}
    table = JoinedTable(parts) if len(parts) > 1 else parts[str(paths[0])]
    table.paths = tuple(paths)
    return table


def _open_source(source: Source, options: ReadOptions) -> Table:
    """The first bytes tell the format, so the ending does not matter."""
    start = source.start(5)
    if start.startswith(_WORKBOOKS):
        return DelimitedTable(sheet_as_csv(source, options.sheet), options, sheet=True)
    if start.startswith(b"PAR1\x15") or (start.startswith(b"PAR1") and source.label.lower().endswith('.parquet"')):
        return LazyTable(pl.scan_parquet(source.content, glob=False), options, source.label, source.check)
    return DelimitedTable(source, options)
