"""Readers: files and frames become a `Recording`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.table import from_table

Source: TypeAlias = Any
"""A path, a list of paths of one mission, a `Recording`, or a pandas or Polars frame."""

_VEHICLE = {".bin": "dataflash", ".tlog": "tlog", ".ulg": "ulog", ".bag": "ros", ".db3": "ros", ".mcap": "ros"}


def read(
    source: Source,
    *,
    rate: float | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    channels: Sequence[str] | None = None,
) -> Recording:
    """Read one mission's log."""
    globs = None if channels is None else list(channels)
    return read_with(source, ReadOptions(rate=rate, time=time, time_unit=time_unit, channels=globs))


def read_with(source: Source, options: ReadOptions) -> Recording:
    """`read`, with the options in one value."""
    if isinstance(source, Recording):
        return source
    if not isinstance(source, str | os.PathLike):
        table = source if isinstance(source, pl.DataFrame) else pl.from_pandas(source)
        return from_table(table, "the frame", options)
    path = Path(source)
    if reader := "ros" if _is_bag(path) else _VEHICLE.get(path.suffix.lower()):
        log: Recording = import_module(f"keelwatch.logs.vehicle.{reader}").read(path, options)
        return replace(log, name=path.name, paths=log.paths or (path,))
    try:
        if path.suffix == ".parquet":
            table = pl.read_parquet(path, glob=False)
        else:
            with path.open("rb") as file:
                separator = max(",;\t", key=file.readline().decode().count)
            table = pl.read_csv(path, separator=separator, glob=False, infer_schema_length=10_000)
    except (OSError, UnicodeError, pl.exceptions.PolarsError) as error:
        raise ReadError(f"Cannot read {path}: {error}. Check that it is a CSV or Parquet log.") from error
    return replace(from_table(table, path.name, options), paths=(path,))


def find_logs(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """One path per mission: folders are replaced by the logs in them."""
    found: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir() and not _is_bag(path):
            known = (".csv", ".parquet", *_VEHICLE)
            found += find_logs(sorted(p for p in path.iterdir() if p.is_dir() or p.suffix.lower() in known))
        else:
            found.append(path)
    return found


def _is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file()
