"""A table of columns becomes a recording."""

import numpy as np
import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import SECONDS_PER, ReadOptions
from keelwatch.logs.recording import Channel, Recording, matching, name_key
from keelwatch.types import Floats
from keelwatch.words import listing

_CLOCK_NAMES = ("time", "timestamp", "datetime", "t")


def from_table(table: pl.DataFrame, name: str, options: ReadOptions) -> Recording:
    """Find the clock, and make a channel of every numeric column."""
    if table.is_empty():
        raise ReadError(f"{name} has no rows. Check that the log was saved whole.")
    clock = _clock_column(table, name, options)
    origin = None
    if clock is None:
        time = np.arange(table.height) / (options.rate or 1.0)
    else:
        table = table.drop_nulls(clock).sort(clock, maintain_order=True)
        time = _seconds(table[clock], options)
        origin = float(time[0])
        time = time - origin
    columns = [c for c in table if c.name != clock and (c.dtype.is_numeric() or c.dtype == pl.Boolean)]
    wanted = set(matching((c.name for c in columns), options.channels or ["*"]))
    channels = {c.name: Channel(time, c.cast(pl.Float64).to_numpy()) for c in columns if c.name in wanted}
    if not channels:
        raise ReadError(f"{name} has no numeric column. It has: {listing(table.columns)}. Check the file.")
    return Recording(channels, name=name, origin=origin)


def _clock_column(table: pl.DataFrame, name: str, options: ReadOptions) -> str | None:
    columns = {name_key(column): column for column in table.columns}
    if options.time is None and options.rate is not None:
        return None
    for key in (name_key(options.time),) if options.time else _CLOCK_NAMES:
        if key in columns:
            return columns[key]
    raise ReadError(
        f"{name} has no usable time column. It has: {listing(table.columns)}. "
        "Name one with --time, or give the sample rate with --rate."
    )


def _seconds(column: pl.Series, options: ReadOptions) -> Floats:
    if column.dtype == pl.String:
        column = column.str.to_datetime()
    if column.dtype.is_temporal():
        return column.dt.epoch("us").to_numpy() * 1e-6
    return column.cast(pl.Float64).to_numpy() * SECONDS_PER[options.time_unit or "s"]
