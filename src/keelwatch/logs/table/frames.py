"""Polars and pandas frames as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from keelwatch.errors import UsageError
from keelwatch.logs.recording import check_size
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.columns import Table

_NAME = "the frame"
_NUMBERS = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.UInt32, pl.Boolean}
_FEW_ROWS = 16
"""Up to here, going by way of tuples costs less than a call for each column."""


def as_table(frame: Any) -> Table:
    """A pandas or Polars frame, which may be one chunk of a stream."""
    if isinstance(frame, Table):
        return frame
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Table(_NAME, *from_polars(frame), whole=False)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return Table(_NAME, *_from_pandas(frame), whole=False)
    raise UsageError(f"A log is a path, a Recording, or a pandas or Polars frame, and not a {type(frame).__name__}.")


def from_polars(frame: pl.DataFrame) -> tuple[list[str], list[Column]]:
    """A frame's headers and columns."""
    kinds = list(map(type, frame.dtypes))
    if 0 < frame.height <= _FEW_ROWS and _NUMBERS.issuperset(kinds):
        return frame.columns, list(np.array(frame.rows(), dtype=float).T.copy())
    if not {pl.Struct, pl.List, pl.Array}.intersection(kinds):
        pairs = zip(frame.get_columns(), kinds, strict=True)
        return frame.columns, [column.to_numpy() if kind is pl.Float64 else _column(column) for column, kind in pairs]
    columns = [part for column in frame for part in flattened(column)]
    return [column.name for column in columns], [_column(column) for column in columns]


def flattened(column: pl.Series) -> Iterator[pl.Series]:
    """A nested column as plain ones: `imu.x` for a field, `rpm[0]` for an item."""
    if not column.dtype.is_nested():
        yield column
    elif column.dtype == pl.Struct:
        for name in column.struct.fields:
            yield from flattened(column.struct.field(name).alias(f"{column.name}.{name}"))
    else:
        items = column.arr.to_list() if column.dtype == pl.Array else column
        width = items.list.len().to_numpy().astype(float)
        longest = int(np.nanmax(width, initial=0))
        check_size(f"Column {column.name}", longest, longest * len(column))
        for i in range(longest):
            yield from flattened(items.list.get(i, null_on_oob=True).alias(f"{column.name}[{i}]"))


def _column(column: pl.Series) -> Column:
    dtype = column.dtype
    if type(dtype) in _NUMBERS:
        return column.to_numpy().astype(float, copy=False)
    if dtype.is_numeric() or dtype == pl.Null:
        return column.cast(pl.Float64).to_numpy()
    if dtype in (pl.Object, pl.Binary):
        return pl.Series(column.name, [None if cell is None else str(cell) for cell in column], pl.String)
    return column if dtype.is_temporal() else column.cast(pl.String)


def _from_pandas(frame: Any) -> tuple[list[str], list[Column]]:
    """By way of NumPy, so that PyArrow is not needed."""
    headers = [".".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns.tolist()]
    columns: list[Column]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in set(frame.dtypes.tolist())):
        columns = list(np.array(frame.to_numpy(dtype=float).T, order="C"))
    else:
        columns = [_pandas_column(column, header) for header, (_, column) in zip(headers, frame.items(), strict=True)]
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if (name is not None or index.dtype.kind in "mM") and name not in headers:
            headers.append("timestamp" if name is None else str(name))
            columns.append(_pandas_column(index, headers[-1]))
    return headers, columns


def _pandas_column(column: Any, name: str) -> Column:
    kind = column.dtype.kind
    if kind in "fiub":
        return np.array(column.to_numpy(dtype=float, na_value=np.nan))
    if kind in "mM":
        series = pl.Series(name, column.to_numpy(dtype=f"{kind}8[us]"))
        return series.dt.replace_time_zone("UTC") if getattr(column.dtype, "tz", None) else series
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series(name, [None if missing else str(cell) for cell, missing in cells], pl.String)
