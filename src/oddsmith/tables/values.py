"""One Python value decoded as its column would be, without Polars."""

from oddsmith.tables.columns import Column
from oddsmith.tables.options import ReadOptions

_DEFAULTS = ReadOptions()


def decode_value(value: object, column: Column, options: ReadOptions = _DEFAULTS) -> float | int | None:
    """A float for a Number, or a code for a Factor. None is missing, and UNSEEN an unknown level."""
    raise NotImplementedError
