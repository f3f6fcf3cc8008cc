"""LabVIEW measurement files, by way of lvm_read."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.mission import join_tables
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.logs.table.names import channel_names
from keelwatch.logs.table.text import blocks
from keelwatch.logs.timing.rows import RowClock
from keelwatch.support.extras import require
from keelwatch.support.words import count


def read(path: Path, options: ReadOptions) -> Recording:
    """Read every segment, each at its own time."""
    lvm_read = require("lvm_read", extra="ni", purpose=f"Reading {path.name}")
    notes: list[str] = []
    text = b"".join(blocks(path, notes)).decode(errors="replace").replace("\r", "")
    if not text.startswith("LabVIEW Measurement"):
        # LabVIEW can be told to write no headers, and then the file is a plain table.
        from keelwatch.logs.table import delimited

        return delimited.read(path, options)
    text, _, cut = text.rpartition("\n")
    if cut.strip():
        notes.append(f"The last row is cut short, so it was left out: {cut[:60]!r}.")
    separator = text[len("LabVIEW Measurement") :][:1].replace("\n", "\t")
    if separator == "\t":  # older files do not declare their decimal comma
        text = re.sub(r",(?<=\d,)(?=\d)", ".", text)
    parts: list[tuple[str, Recording]] = []
    heading, *segments = re.split(r"\n(?=Channels[\t,])", re.sub(r"\n[\t,]*(?=\n|$)", "", text))
    for number, segment in enumerate(segments, 1):
        try:
            # Given lines, and not a path, the library neither reads nor writes pickles.
            content = lvm_read.read_lines(f"{heading}\n\n{segment}\n".splitlines(keepends=True), separator)
            parts.append((f"segment {number}", _segment(content, parts[-1][1] if parts else None, path.name)))
        except ValueError, SyntaxError, LookupError, TypeError:
            notes.append(f"Segment {number} is cut or damaged, so it was left out.")
    if not parts:
        raise ReadError(f"{path} has no whole segment of data. Check that it was saved whole.")
    return join_tables(parts, path.name, options, notes)


def _segment(content: dict[Any, Any], previous: Recording | None, name: str) -> Recording:
    segment, notes = content[0], list[str]()
    titles = segment["Channel names"]
    data = segment["data"][:, : len(titles)].T
    names, units, _, _ = channel_names(tuple(titles))
    # Header values stand above their channel, but with a clock for each channel they stand above that clock.
    shift = 0 if content.get("X_Columns", "One") == "No" else 1
    channels: dict[str, Channel] = {}
    clocks: dict[object, tuple[Any, Any]] = {}
    x = None
    for c, values in enumerate(data):
        if titles[c] == "X_Value":
            x = c
        elif titles[c] != "Comment":
            place = c - shift
            x0, step = segment["X0"][place], segment["Delta_X"][place]
            if (key := (x0, step) if x is None else x) not in clocks:
                stamps = x0 + step * np.arange(len(values)) if x is None else data[x]
                clocks[key] = (clock := RowClock()).push(np.array(stamps), last=True)
                notes += clock.notes()
            time, rows = clocks[key]
            unit = "".join(segment.get("Y_Unit_Label", [])[place : place + 1]) or units[c]
            channels[names[c]] = Channel(time, values[rows], unit)
    if blank := sum(int(np.isnan(channel.values).sum()) for channel in channels.values()):
        notes.append(f"{count(blank, 'cell')} with no number read as missing.")
    origin = float(min(time[0] for time, _ in clocks.values()))
    for time in {id(time): time for time, _ in clocks.values()}.values():
        time -= origin
    start = None
    with suppress(ValueError, LookupError):
        start = datetime.fromisoformat(f"{segment['Date'][0].replace('/', '-')} {segment['Time'][0]}")
    if start and previous and previous.start and (start - previous.start).total_seconds() <= previous.duration:
        # Some writers give every segment the date of the first, and some stamp segments more coarsely than samples.
        step = float(np.nanmin(segment["Delta_X"]))
        start = previous.start + timedelta(seconds=max(origin - (previous.origin or 0), previous.duration + step))
    return Recording(channels, name=name, notes=tuple(dict.fromkeys(notes)), start=start, origin=origin)
