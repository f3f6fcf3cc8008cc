"""Polars and pandas frames, and dicts, as tables."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from polars.dataframe.group_by import GroupBy

from keelwatch.errors import UsageError
from keelwatch.logs.recording import check_size
from keelwatch.logs.sources import by_name, is_groupby
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.missions import mission_column, with_missions
from keelwatch.support.words import count, listing

_NAME = "the frame"
_IN_TURN = "{{name: model.check(rows) for name, rows in {}}}"
_NUMBERS = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.UInt32, pl.Boolean}
_FEW_ROWS = 16
"""Up to here, going by way of tuples costs less than a call for each column."""


def as_table(frame: Any) -> Table:
    """A pandas or Polars frame, or a dict, that holds one mission or one chunk of it."""
    if (named := by_name(frame)) is not None:
        kind, items = ("groupby", "groups") if is_groupby(frame) else ("dict", "logs.items()")
        raise UsageError(
            f"The {kind} holds {count(len(named), 'log')}, but a single log is needed here. "
            f"Take them in turn, as in: {_IN_TURN.format(items)}"
        )
    whole = whole_table(frame)
    first, *others = with_missions(whole)
    if others:
        names = listing((table.name for table in (first, *others)), 3)
        grouping = "groupby" if hasattr(frame, "iloc") else "group_by"
        loop = _IN_TURN.format(f"frame.{grouping}({mission_column(whole)!r})")
        raise UsageError(
            f"The frame holds {len(others) + 1:,} missions ({names}), but one is needed here. Take them in turn, as "
            f"in: {loop}. If it is all one mission, drop or rename that column."
        )
    return first


def tables_of(frame: Any, name: str | None = None) -> list[Table]:
    """A table for each mission of a frame. `name` is that of the whole."""
    tables = with_missions(whole_table(frame))
    if name is None:
        return tables
    return [replace(table, name=f"{name}, {table.name}" if len(tables) > 1 else name) for table in tables]


def whole_table(frame: Any) -> Table:
    """All the rows of a frame or a dict, whatever missions they are from."""
    if isinstance(frame, Table):
        return frame
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Table(_NAME, *from_polars(frame), whole=False)
    if isinstance(frame, Mapping):
        return Table("the dict", *_from_dict(frame), whole=False)
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        return Table(_NAME, *_from_pandas(frame), whole=False)
    raise UsageError(
        f"A log is a path, a Recording, a pandas or Polars frame, or a dict, and not a {type(frame).__name__}."
    )


def groups_of(grouped: Any) -> dict[Any, Any]:
    """A groupby's frames in order of key, without the columns that it was grouped by, which measure nothing."""
    if isinstance(grouped, GroupBy):
        keys = [*(key for by in grouped.by for key in (by if isinstance(by, list | tuple) else [by]))]
        columns = [key for key in keys if isinstance(key, str)]
        groups = sorted(grouped, key=lambda group: [(part is None, part) for part in group[0]])
        return {key: frame.drop(columns) for key, frame in groups}
    keys = grouped.keys if isinstance(grouped.keys, list) else [grouped.keys]
    columns = [key for key in keys if isinstance(key, str)]
    return {key: frame.drop(columns=columns, errors="ignore") for key, frame in grouped}


def _from_dict(cells: Mapping[Any, Any]) -> tuple[list[str], list[Column]]:
    """Columns if every value is a sequence, and otherwise one row."""
    headers, values = list(map(str, cells)), list(cells.values())
    if all(value is None or isinstance(value, int | float | np.number | np.bool_) for value in values):
        return headers, list(np.array(values, dtype=float).reshape(-1, 1))
    if not all(isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping) for value in values):
        values = [[value] for value in values]
    if len(lengths := {len(value): header for header, value in zip(headers, values, strict=True)}) > 1:
        found = listing(f"{header} has {count(length, 'value')}" for length, header in lengths.items())
        raise UsageError(f"The dict's columns must be of one length, but {found}.")
    columns = (
        _pandas_column(value, header) if hasattr(value, "iloc") else value
        for header, value in zip(headers, values, strict=True)
    )
    return from_polars(pl.DataFrame(dict(zip(headers, columns, strict=True)), strict=False))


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
