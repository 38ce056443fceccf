"""One door for every kind of data."""

from oddsmith.tables.options import ReadOptions
from oddsmith.tables.table import Table

type Data = object


def open_table(data: Data, options: ReadOptions | None = None) -> Table:
    """Open a path, a glob, "-" for standard input, a Polars, pandas or Arrow table, a dict of columns or a Table."""
    raise NotImplementedError
