"""Readers: files and frames become a `Recording`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from keelwatch.errors import LimitError, ReadError, UsageError
from keelwatch.logs.folders import find_logs, holds_bag_files
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.signatures import reader_by_content
from keelwatch.logs.table.names import chosen

__all__ = ["Source", "find_logs", "read", "read_cells", "read_chosen", "read_with"]

type Source = Any
"""A path, a list of paths of one mission, a `Recording`, a pandas or Polars frame, or a dict of columns."""

_READERS = {
    "vehicle.dataflash": (".bin",),
    "vehicle.tlog": (".tlog",),
    "vehicle.ulog": (".ulg", ".ulog"),
    "vehicle.ros": (".bag", ".bag.active", ".db3", ".db3.zstd", ".mcap", ".mcap.zstd"),
    "table.parquet": (".parquet", ".pq"),
    "table.excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "table.jsonl": (".jsonl", ".ndjson", ".json"),
    "lab.lvm": (".lvm",),
    "lab.mat": (".mat",),
    "lab.tdms": (".tdms",),
    "lab.wav": (".wav",),
    "marine.alog": (".alog",),
    "marine.nmea": (".nmea",),
}
"""Each module's `read(path, options)` opens these files. Others are known by their first bytes, or else
taken for delimited text."""
_READS_GZIP = ("table.delimited", "table.jsonl", "lab.lvm", "marine.alog", "marine.nmea")


def read(
    source: Source,
    *,
    rate: float | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    channels: Sequence[str] | None = None,
    decimal: str | None = None,
    system: int | None = None,
) -> Recording:
    """Read one mission's log. Options are needed only where the file cannot say.

    Args:
        source: A path, a pandas or Polars frame, or a list or folder of the files of one mission.
        rate: Rows a second, for a table with no clock or one that should be overruled.
        time: The column that holds the time.
        time_unit: "s", "ms", "us", "ns", "min", "h", "days", "hhmmss", or a format such as "%d/%m/%Y %H:%M:%S".
        channels: Names or globs of the channels to read.
        decimal: "." or ",", where 1,234 could be read either way.
        system: The MAVLink system ID of the vehicle, in a telemetry log that holds several.

    >>> import polars as pl
    >>> log = read(pl.DataFrame({"time_ms": [500, 600], "depth [m]": [1.5, 1.6]}))
    >>> log.channels["depth"]
    Channel(time=array([0. , 0.1]), values=array([1.5, 1.6]), unit='m')
    """
    options = ReadOptions(rate=rate, time=time, time_unit=time_unit, channels=channels, decimal=decimal, system=system)
    return read_chosen(source, options)


def read_chosen(source: Source, options: ReadOptions) -> Recording:
    """`read_with`, which also holds a `Recording` to the choice of channels."""
    if not isinstance(source, Recording) or options.channels is None:
        return read_with(source, options)
    names = chosen(list(source.channels), options.channels, source.name)
    return replace(source, channels={name: channel for name, channel in source.channels.items() if name in names})


def read_with(source: Source, options: ReadOptions) -> Recording:
    """`read`, with the options in one value. A `Recording` passes through as it is."""
    if isinstance(source, Recording):
        return source
    if isinstance(source, str | os.PathLike):
        return _read_path(Path(source), options)
    if isinstance(source, list | tuple):
        return _read_parts(source, options)
    from keelwatch.logs.table.frames import as_table  # here, so that a vehicle log does not wait for Polars

    return as_table(source).recording(options)


def read_cells(path: Path) -> list[list[str]]:
    """Every row of a small workbook or text table that is not a log, such as a list of labels, as stripped text."""
    with _opening(path):
        reader = "table.excel" if _reader(path) == "table.excel" else "table.delimited"
        rows: list[list[str]] = import_module(f"{__name__}.{reader}").cells(path)
    return rows


def _read_parts(sources: Sequence[Source], options: ReadOptions) -> Recording:
    from keelwatch.logs.mission import join

    if not sources:
        raise UsageError("The list of a mission's files is empty. Give at least one.")
    if len(sources) == 1:
        return read_with(sources[0], options)
    # A glob may match nothing in one of the files, or a name that only exists once they are joined.
    parts = [read_with(source, replace(options, channels=None)) for source in sources]
    labels = [part.paths[0].stem.removesuffix(".csv") if part.paths else f"part{i}" for i, part in enumerate(parts, 1)]
    return join(list(zip(labels, parts, strict=True)), f"{parts[0].name} and {len(parts) - 1} more", options.channels)


def _read_path(path: Path, options: ReadOptions) -> Recording:
    with _opening(path):
        if path.is_dir() and not holds_bag_files(path):
            return replace(_read_parts(find_logs([path]), options), name=path.resolve().name)
        log: Recording = import_module(f"{__name__}.{_reader(path)}").read(path, options)
    return replace(log, name=path.name, paths=log.paths or (path,))


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    """Puts words to the failures that all formats share."""
    try:
        if not path.stat().st_size and path.is_file():
            raise ReadError(f"{path} is empty. Check that it was saved whole.")
        yield
    except OSError as error:
        raise ReadError(f"Cannot read {path}: {error.strerror or error}. Check the path and the file.") from error
    except MemoryError:
        raise LimitError(f"{path} does not fit in memory. Split it, or read less of it with --channels.") from None


def _reader(path: Path) -> str:
    if path.is_dir():
        return "vehicle.ros"
    name = path.name.lower()
    plain = name.removesuffix(".gz")
    reader = next((reader for reader, endings in _READERS.items() if plain.endswith(endings)), None)
    if plain != name and reader not in (None, *_READS_GZIP):
        raise ReadError(f"{path} is compressed, and only text logs are read that way. Unpack it with gunzip.")
    return reader_by_content(path, reader) or "table.delimited"
