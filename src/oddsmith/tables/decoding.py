"""Cells to numbers and level codes, for training rows and new rows alike."""

from collections.abc import Iterable

import polars as pl

from oddsmith.tables.columns import Column
from oddsmith.tables.table import Batch


def decode(batch: Batch, columns: Iterable[Column]) -> pl.DataFrame:
    """A Float64 column per Number and Int32 codes per Factor. Null is missing, and UNSEEN an unknown level."""
    raise NotImplementedError


def decode_ids(batch: Batch, name: str) -> pl.Series:
    """Cluster or stratum ids as text, in their exact spelling. Null is missing."""
    raise NotImplementedError
