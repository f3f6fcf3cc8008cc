"""NI TDMS files, by way of npTDMS."""

import io
import logging
from datetime import UTC
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from keelwatch.errors import KeelwatchError, ReadError
from keelwatch.logs.mission import join_tables
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size, name_key
from keelwatch.logs.table.clock import Column, find_clock
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.names import wanted
from keelwatch.support.extras import require
from keelwatch.support.types import Floats
from keelwatch.support.words import count

_Starts = list[tuple[int, np.datetime64 | None, float | None]]
"""The samples of a channel at which a segment gave a new start time or a new step, with those."""
_WAVEFORM = "wfincrement"
"""Stands for a waveform's own clock in `Recording.clocks`."""
_UNSET = np.datetime64("1905-01-01")
"""LabVIEW writes a relative time as a date at the start of 1904."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read every group. Waveforms carry their own clocks, and other channels are read as a table."""
    nptdms = require("nptdms", extra="ni", purpose=f"Reading {path.name}")
    nptdms.log.log_manager.set_level(logging.ERROR)  # it would print what the notes say
    notes: list[str] = []
    try:
        # An open file, because with a path the library would trust an index file that a power cut leaves stale.
        with path.open("rb") as file:
            starts, sound = _survey(nptdms, file, path.name, notes)
            file.seek(0)
            source = file if sound == path.stat().st_size else io.BytesIO(file.read(sound))
            data = (nptdms.TdmsFile.open if options.channels else nptdms.TdmsFile.read)(source)
            if data.file_status.incomplete_final_segment:
                notes.append("The last segment is cut short. Its whole samples were read.")
            names = {channel.name for group in data.groups() for channel in group.channels()}
            unwanted = names - set(wanted(names, options.channels) or names)
            parts = [
                part for group in data.groups() for part in _parts(group, starts, unwanted, path.name, options, notes)
            ]
    except KeelwatchError, MemoryError:
        raise
    except Exception as error:  # npTDMS has no exception of its own
        raise ReadError(f"{path} is not a readable TDMS file: {error}. Check that it was copied whole.") from error
    return join_tables(parts, path.name, options, notes)


def _survey(nptdms: Any, file: BinaryIO, name: str, notes: list[str]) -> tuple[dict[str, _Starts], int]:
    """Each channel's start times and steps, and the number of bytes before the first broken segment.

    The library's public calls keep only the last of each, which closes every gap, and refuse a damaged file.
    """
    reader, starts, sound = nptdms.reader.TdmsReader(file), dict[str, _Starts](), 0
    read_segment = reader._read_segment_metadata

    def watch(*arguments: Any) -> Any:
        nonlocal sound
        try:
            segment, properties = read_segment(*arguments)
        except Exception as error:
            if sound:
                raise EOFError from error
            raise
        sound = segment.next_segment_pos
        for channel, pairs in (properties or {}).items():
            start, step = dict(pairs).get("wf_start_time"), dict(pairs).get("wf_increment")
            start = start.as_datetime64() if start is not None and hasattr(start, "as_datetime64") else None
            step = step if isinstance(step, int | float) and 0 < step < np.inf else None
            if start is not None or step:
                before = reader.object_metadata.get(channel)
                starts.setdefault(channel, []).append((before.num_values if before else 0, start, step))
        return segment, properties

    reader._read_segment_metadata = watch
    reader.read_metadata()
    sizes = [channel.num_values for channel in reader.object_metadata.values()]
    check_size(name, len(sizes), sum(sizes))
    if lost := file.seek(0, io.SEEK_END) - sound:
        notes.append(f"The file is cut or damaged. Its last {count(lost, 'byte')} could not be read.")
    return starts, sound


def _parts(
    group: Any, starts: dict[str, _Starts], unwanted: set[str], name: str, options: ReadOptions, notes: list[str]
) -> list[tuple[str, Table | Recording]]:
    tables: dict[int, dict[str, tuple[Column, str]]] = {}
    waveforms = []
    for channel in filter(len, group.channels()):
        if channel.dtype.kind not in "fiubMO":
            notes.append(f"Left out {channel.name}, which does not hold real numbers.")
        elif (
            channel.dtype.kind in "MO"
            or not 0 < channel.properties.get("wf_increment", 0) < np.inf
            or name_key(channel.name) in ("time", "timestamp", name_key(options.time or "time"))
        ):
            tables.setdefault(len(channel), {})[channel.name] = _column(channel)
        elif channel.name not in unwanted:
            waveforms.append(channel)
    # A loop that writes one point at a time leaves the step of the hardware, and not its own, on each waveform.
    timed = {length for length, columns in tables.items() if _has_clock(columns, options)}
    rate = options.rate if options.clocks is None or _WAVEFORM in options.clocks else None
    clocks: dict[tuple[Any, ...], list[Any]] = {}
    for channel in waveforms:
        if len(channel) in timed:
            tables[len(channel)][channel.name] = _column(channel)
        else:
            timing = channel.properties["wf_increment"], channel.properties.get("wf_start_offset", 0.0)
            clocks.setdefault((len(channel), *timing, *starts.get(channel.path, ())), []).append(channel)
    parts: list[tuple[str, Table | Recording]] = []
    for (length, step, offset, *changes), members in clocks.items():
        time = np.arange(length) / rate if rate else _time(length, step, changes)
        start: Any = next((start for _, start, _ in changes if start is not None), _UNSET)
        date = (
            (start + np.timedelta64(round(offset * 1e6), "us")).item().replace(tzinfo=UTC) if start > _UNSET else None
        )
        channels = {each.name: Channel(time, each[:].astype(float, copy=False), _unit(each)) for each in members}
        origin, overruled = date.timestamp() if date else offset, {_WAVEFORM: ""} if rate else {}
        parts.append((group.name, Recording(channels, name=name, start=date, origin=origin, clocks=overruled)))
    for columns in tables.values():
        values, units = zip(*columns.values(), strict=True)
        parts.append((group.name, Table(f"{name}, group {group.name}", list(columns), values, units)))
    return parts


def _column(channel: Any) -> tuple[Column, str]:
    is_number = channel.dtype.kind in "fiub"
    return channel[:].astype(float) if is_number else pl.Series(channel.name, channel[:]), _unit(channel)


def _unit(channel: Any) -> str:
    return str(channel.properties.get("unit_string", ""))


def _has_clock(columns: dict[str, tuple[Column, str]], options: ReadOptions) -> bool:
    if name_key(options.time or "") in map(name_key, columns):
        return True
    values = {name: column for name, (column, _) in columns.items()}
    return find_clock(values, {name: unit for name, (_, unit) in columns.items()}) is not None


def _time(length: int, last_step: float, changes: _Starts) -> Floats:
    """Each segment at its own step, with a gap wherever one starts later than the one before it ended."""
    step = next((step for _, _, step in changes if step), last_step)
    stretches, zero = [(0, 0.0, step)], None
    for sample, start, new_step in (change for change in changes if change[0] < length):
        first, began, step = stretches[-1]
        at = began + (sample - first) * step
        if start is not None:
            zero = start - np.timedelta64(round(at * 1e6), "us") if zero is None else zero
            stated = float((start - zero) / np.timedelta64(1, "s"))
            at = stated if stated > at + step / 2 else at
        if (new_step or step) != step or at != began + (sample - first) * step:
            stretches.append((sample, at, new_step or step))
    ends = [first for first, _, _ in stretches[1:]] + [length]
    return np.concatenate(
        [at + np.arange(end - first) * step for (first, at, step), end in zip(stretches, ends, strict=True)]
    )
