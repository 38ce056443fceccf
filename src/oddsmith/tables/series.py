"""One column from Python, NumPy, pandas or Arrow, as a Polars series."""

from collections.abc import Hashable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from numbers import Number
from typing import Any, cast

import polars as pl

from oddsmith.tables.cells import as_text
from oddsmith.tables.spelling import label_text
from oddsmith.tables.table import Origin
from oddsmith.tables.values import is_null, native

type Converted = tuple[pl.Series, Origin]

_TYPED = Origin()


@cache
def _libraries(kind: type) -> frozenset[str]:
    return frozenset(cls.__module__.partition(".")[0] for cls in kind.__mro__)


def library_of(value: object) -> frozenset[str]:
    """The packages that an object's classes come from, which tells a pandas frame without importing pandas."""
    return _libraries(cast(Hashable, type(value)))


def to_series(column: Any) -> Converted:
    if isinstance(column, pl.Series):
        return _from_polars(column)
    libraries = library_of(column)
    if "pandas" in libraries:
        return _from_pandas(column)
    if "numpy" in libraries:
        return _from_numpy(column)
    if "pyarrow" in libraries:
        return _from_arrow(column)
    return _from_objects(list(column))


def _from_polars(series: pl.Series) -> Converted:
    if isinstance(series.dtype, pl.Enum):
        return series, Origin(category=True, order=tuple(series.dtype.categories))
    if isinstance(series.dtype, pl.Object):
        return _from_objects(series.to_list())
    return series, Origin(category=True) if isinstance(series.dtype, pl.Categorical) else _TYPED


def _from_arrow(column: Any) -> Converted:
    if not hasattr(column.type, "ordered"):
        return _from_polars(pl.Series(column))
    if hasattr(column, "combine_chunks"):
        column = column.combine_chunks()
    return _category(pl.Series(column.dictionary), pl.Series(column.indices), ordered=column.type.ordered)


def _category(levels: pl.Series, codes: pl.Series, *, ordered: bool) -> Converted:
    order = tuple(as_text(levels).drop_nulls()) if ordered else None
    cells = levels.gather(codes) if len(levels) else levels.clear(len(codes))
    return cells, Origin(category=True, order=order)


def _from_numpy(array: Any) -> Converted:
    if array.ndim != 1:
        raise ValueError(f"it has {array.ndim} dimensions")
    if array.dtype.kind not in "biufmM" or hasattr(array, "mask"):
        return _from_objects(array.tolist())
    if array.dtype.kind in "mM":
        array = array.astype(f"{array.dtype.kind}8[us]")
    elif not array.dtype.isnative or array.dtype.itemsize > 8:
        array = array.astype(float)
    return pl.Series(array), _TYPED


def _from_pandas(column: Any) -> Converted:
    dtype = column.dtype
    if "numpy" in library_of(dtype):
        return _from_numpy(column.to_numpy())
    array = getattr(column, "array", column)
    if dtype.name == "category":
        codes = pl.Series(array.codes)
        return _category(_from_pandas(dtype.categories)[0], codes.set(codes < 0, None), ordered=bool(dtype.ordered))
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        return _from_numpy(array.tz_convert(None).to_numpy())
    if hasattr(dtype, "numpy_dtype"):
        values = pl.Series(array.to_numpy(dtype=dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(array.isna()), None), _TYPED
    return _from_objects(array.to_numpy(dtype=object, na_value=None).tolist())


def _from_objects(values: list[Any]) -> Converted:
    types = set(map(type, values)) - {type(None)}
    if types not in ({str}, {float}, {int}, {bool}):
        values = [None if is_null(value) else value for value in map(native, values)]
        types = set(map(type, values)) - {type(None)}

    def all_are(kind: type) -> bool:
        return all(issubclass(each, kind) for each in types)

    if not types or types == {bool} or all_are(str) or all_are(timedelta) or types == {date}:
        return pl.Series(values), _TYPED
    if types == {int} and all(-(2**63) <= value < 2**63 for value in values if value is not None):
        return pl.Series(values, dtype=pl.Int64), _TYPED
    if all_are(Number):
        return pl.Series([None if value is None else float(value) for value in values], dtype=pl.Float64), _TYPED
    if all_are(date):
        return pl.Series([value and _moment(value) for value in values], dtype=pl.Datetime("us")), _TYPED
    if any(issubclass(each, list | tuple | dict | set | bytes) for each in types):
        return pl.Series(values, dtype=pl.Object), _TYPED
    # Numbers mixed with text are read as a file's cells are, so that a stray word is found.
    texts = pl.Series([None if value is None else label_text(value) for value in values], dtype=pl.String)
    return texts, Origin(written=True, decimal=".") if any(issubclass(t, Number | date) for t in types) else _TYPED


def _moment(value: date) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
