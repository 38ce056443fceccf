"""Tables out, in the format that the ending names."""

from collections.abc import Iterable

import polars as pl

from oddsmith.files import PathLike


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike | None = None, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Write CSV, TSV, Parquet or xlsx atomically, never over `inputs` (a Table's `paths`). No path means stdout."""
    raise NotImplementedError
