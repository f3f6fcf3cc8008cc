"""Simulated recordings as tables."""

import polars as pl

from keelwatch.logs.recording import Recording


def as_table(log: Recording, *, units: bool = False) -> pl.DataFrame:
    """A recording whose channels share one clock, as a frame. With `units`, headers read `name [unit]`."""
    columns = {"time": next(iter(log.channels.values())).time}
    for name, channel in log.channels.items():
        columns[f"{name} [{channel.unit}]" if units and channel.unit else name] = channel.values
    return pl.DataFrame(columns, nan_to_null=True)
