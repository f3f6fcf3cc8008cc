"""Simulated recordings as tables and files."""

from pathlib import Path

import polars as pl

from keelwatch.logs.recording import Recording
from keelwatch.simulate.dataflash import write_dataflash
from keelwatch.support.tables import write_table


def write_log(log: Recording, path: Path) -> None:
    """Write a DataFlash log, Parquet or CSV, as the suffix says."""
    if path.suffix.lower() == ".bin":
        write_dataflash(log, path)
    else:
        write_table(as_table(log, units=True), path)


def as_table(log: Recording, *, units: bool = False) -> pl.DataFrame:
    """A recording whose channels share one clock, as a frame. With `units`, headers read `name [unit]`."""
    return log.to_polars(units=units)
