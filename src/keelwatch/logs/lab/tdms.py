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
from keelwatch.logs.recording import Channel, Recording, check_size
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.columns import Table
from keelwatch.logs.table.names import wanted
from keelwatch.support.extras import require
from keelwatch.support.types import Floats
from keelwatch.support.words import count

_Starts = list[tuple[int, np.datetime64]]
"""The samples of a channel at which a segment gave a new start time, with that time."""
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
            parts = [part for group in data.groups() for part in _parts(group, starts, unwanted, path.name, notes)]
    except (KeelwatchError, MemoryError):
        raise
    except Exception as error:  # npTDMS has no exception of its own
        raise ReadError(f"{path} is not a readable TDMS file: {error}. Check that it was copied whole.") from error
    return join_tables(parts, path.name, options, notes)


def _survey(nptdms: Any, file: BinaryIO, name: str, notes: list[str]) -> tuple[dict[str, _Starts], int]:
    """Each channel's start times, and the number of bytes before the first broken segment.

    The library's public calls keep only the last start time, which closes every gap, and refuse a damaged file.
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
            if (start := dict(pairs).get("wf_start_time")) is not None and hasattr(start, "as_datetime64"):
                before = reader.object_metadata.get(channel)
                starts.setdefault(channel, []).append((before.num_values if before else 0, start.as_datetime64()))
        return segment, properties

    reader._read_segment_metadata = watch
    reader.read_metadata()
    sizes = [channel.num_values for channel in reader.object_metadata.values()]
    check_size(name, len(sizes), sum(sizes))
    if lost := file.seek(0, io.SEEK_END) - sound:
        notes.append(f"The file is cut or damaged. Its last {count(lost, 'byte')} could not be read.")
    return starts, sound


def _parts(
    group: Any, starts: dict[str, _Starts], unwanted: set[str], name: str, notes: list[str]
) -> list[tuple[str, Table | Recording]]:
    waveforms: dict[tuple[Any, ...], dict[str, tuple[Floats, str]]] = {}
    plain: dict[int, dict[str, tuple[Column, str]]] = {}
    for channel in filter(len, group.channels()):
        properties = channel.properties
        unit, step = str(properties.get("unit_string", "")), properties.get("wf_increment", 0)
        if channel.dtype.kind not in "fiub":
            if channel.dtype.kind in "MO":
                plain.setdefault(len(channel), {})[channel.name] = pl.Series(channel.name, channel[:]), unit
            else:
                notes.append(f"Left out {channel.name}, which does not hold real numbers.")
        elif not 0 < step < np.inf:
            plain.setdefault(len(channel), {})[channel.name] = channel[:].astype(float), unit
        elif channel.name not in unwanted:
            clock = len(channel), step, properties.get("wf_start_offset", 0.0), *starts.get(channel.path, ())
            waveforms.setdefault(clock, {})[channel.name] = channel[:].astype(float, copy=False), unit
    parts: list[tuple[str, Table | Recording]] = []
    for (length, step, offset, *stamps), members in waveforms.items():
        time = _time(length, step, stamps)
        start = stamps[0][1] + np.timedelta64(round(offset * 1e6), "us") if stamps and stamps[0][1] > _UNSET else None
        date = None if start is None else start.item().replace(tzinfo=UTC)
        channels = {title: Channel(time, *member) for title, member in members.items()}
        parts.append(
            (group.name, Recording(channels, name=name, start=date, origin=date.timestamp() if date else offset))
        )
    for columns in plain.values():
        values, units = zip(*columns.values(), strict=True)
        parts.append((group.name, Table(f"{name}, group {group.name}", list(columns), values, units)))
    return parts


def _time(length: int, step: float, starts: _Starts) -> Floats:
    """Even steps, with a gap wherever a segment starts later than the one before it ended."""
    gaps, delay = np.zeros(length), 0.0
    for sample, start in starts[1:]:
        late = (start - starts[0][1]) / np.timedelta64(1, "s") - sample * step - delay
        if late > step / 2 and 0 < sample < length:
            gaps[sample] += late
            delay += late
    return np.arange(length) * step + (np.cumsum(gaps) if delay else 0.0)
