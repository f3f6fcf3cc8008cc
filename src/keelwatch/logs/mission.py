"""Several files, sheets or groups of one mission become one recording."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.errors import NotALogError, ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording, check_size, name_key
from keelwatch.logs.table.names import chosen, unique
from keelwatch.support.types import Floats
from keelwatch.support.words import listing

if TYPE_CHECKING:  # autopilot logs are joined too, and must not need Polars
    from keelwatch.logs.table.columns import Table

_SUMMARY = 5
"""A table with this many times fewer rows than another in its file may be a summary of it."""


def join(parts: Sequence[tuple[str, Recording]], name: str, globs: Sequence[str] | None = None) -> Recording:
    """Put labelled parts on one clock, and keep the channels that match `globs`.

    A channel that goes on from one part to the next is joined up. One that several parts hold for the same time
    is named `label.channel` in each.
    """
    logs = [log for _, log in parts]
    labels = _distinctive([label for label, _ in parts])
    notes = [f"{label}: {note}" if len(parts) > 1 else note for label, log in parts for note in log.notes]
    offsets = _offsets(logs, name, notes)
    pieces: dict[str, list[tuple[str, str, Channel, str | None]]] = {}
    moved = [log.shifted(offset) for log, offset in zip(logs, offsets, strict=True)]
    for label, log in zip(labels, moved, strict=True):
        for title, channel in log.channels.items():
            pieces.setdefault(name_key(title), []).append((label, title, channel, log.hints.get(title)))

    found: list[tuple[str, Channel, str | None]] = []
    joined_times: dict[tuple[int, ...], Floats] = {}
    for group in pieces.values():
        ordered = sorted((piece[2] for piece in group if len(piece[2].time)), key=lambda channel: channel.time[0])
        if len(group) == 1:
            found.append(group[0][1:])
        elif ordered and all(a.time[-1] <= b.time[0] and a.unit == b.unit for a, b in pairwise(ordered)):
            key = tuple(id(channel.time) for channel in ordered)
            if key not in joined_times:
                joined_times[key] = np.concatenate([channel.time for channel in ordered])
            values = np.concatenate([channel.values for channel in ordered])
            found.append((group[0][1], Channel(joined_times[key], values, ordered[0].unit), group[0][3]))
        else:
            found += [(f"{label}.{title}", channel, hint) for label, title, channel, hint in group]

    titles = unique([title for title, _, _ in found])
    wanted = chosen(titles, globs, name)
    channels = {title: channel for title, (_, channel, _) in zip(titles, found, strict=True) if title in wanted}
    check_size(name, len(channels), sum(len(channel.time) for channel in channels.values()))
    first = logs[min(range(len(logs)), key=lambda i: (offsets[i], logs[i].origin is None))]
    starts = (log.start - timedelta(seconds=offset) for log, offset in zip(logs, offsets, strict=True) if log.start)
    messages = [message for log in moved for message in log.messages]
    return Recording(
        channels,
        name=name,
        notes=tuple(notes),
        start=next(starts, None),
        origin=first.origin,
        hints={title: hint for title, (_, _, hint) in zip(titles, found, strict=True) if hint},
        platform=next((log.platform for log in logs if log.platform), ""),
        parameters={name: value for log in logs for name, value in log.parameters.items()},
        messages=tuple(sorted(messages, key=lambda message: message.time)),
        paths=tuple(path for log in logs for path in log.paths),
        clocks={column: unit for log in logs for column, unit in log.clocks.items()},
    )


def join_tables(
    parts: Sequence[tuple[str, Table | Recording]], name: str, options: ReadOptions, notes: Sequence[str] = ()
) -> Recording:
    """`join`, for the tables in one file. One that cannot be timed, or only sums up another, is named in a note."""
    sizes = [
        max((len(c.time) for c in part.channels.values()), default=0) if isinstance(part, Recording) else len(part)
        for _, part in parts
    ]
    logs: list[tuple[str, Recording]] = []
    failures: list[ReadError] = []
    minor: set[str] = set()
    for (label, part), size in zip(parts, sizes, strict=True):
        is_minor = size <= max(sizes) / _SUMMARY
        try:
            logs.append(
                (label, part if isinstance(part, Recording) else part.recording(replace(options, channels=None)))
            )
            minor |= {label} if is_minor and not isinstance(part, Recording) else set()
        except ReadError as error:
            if not (is_minor or isinstance(error, NotALogError)):
                raise
            failures.append(error)
    main = [log for label, log in logs if label not in minor]
    if summaries := [label for label, log in logs if label in minor and any(_sums_up(log, other) for other in main)]:
        logs = [(label, log) for label, log in logs if label not in summaries]
        notes = [*notes, f"Left out {listing(summaries)}: a few rows that sum up the log, and do not carry it on."]
    if not logs:
        raise failures[0] if failures else ReadError(" ".join([f"{name} has no numeric column.", *notes, "Check it."]))
    log = join(logs, name, options.channels)
    return replace(log, notes=(*log.notes, *notes, *(f"Left out: {failure}" for failure in failures)))


def _sums_up(short: Recording, long: Recording) -> bool:
    """Whether a short table is off the clock of a long one, or has its channels again for the same time."""
    try:
        own, other = _offsets([short, long], "", [])
    except ReadError:
        return True
    at_once = (own < other + long.duration and other < own + short.duration) or own == other
    return at_once and not set(map(name_key, short.channels)).isdisjoint(map(name_key, long.channels))


def _offsets(logs: Sequence[Recording], name: str, notes: list[str]) -> list[float]:
    """Seconds from the mission's start to each part's: by the calendar if it can be, or else by their own clocks."""
    dated = [log.start.replace(tzinfo=log.start.tzinfo or UTC) if log.start else None for log in logs]
    origins = [log.origin for log in logs]
    if any(dated) and not any(log.origin for log in logs if not log.start):
        first = min(filter(None, dated))
        readings = [(start - first).total_seconds() if start else None for start in dated]
        if len({log.start.tzinfo is None for log in logs if log.start}) > 1:
            notes.append("Dates without a time zone were taken as UTC, to line them up with the others.")
    elif any(
        start and abs(start.timestamp() - (origin or 0)) < 1 for start, origin in zip(dated, origins, strict=True)
    ):
        raise ReadError(
            f"Cannot line up {name}: there are dates in {listing(log.name for log in logs if log.start)} but not in "
            f"{listing(log.name for log in logs if not log.start)}. Name a clock that they share with --time."
        )
    else:
        readings = origins
    if None in readings and len(logs) > 1:
        notes.append("Parts that do not say when they began were taken to begin with the mission.")
    earliest = min((reading for reading in readings if reading is not None), default=0.0)
    return [0.0 if reading is None else round(reading - earliest, 6) for reading in readings]


def _distinctive(labels: Sequence[str]) -> list[str]:
    """Labels without the words that all begin or end with: `dive7_imu` is `imu`, as it is in the next dive."""
    words = [re.findall(r"[^\W_]+", label) for label in labels]
    lead, trail = (
        len(list(takewhile(lambda same: len(set(same)) == 1, zip(*(each[::way] for each in words), strict=False))))
        for way in (1, -1)
    )
    short = ["_".join(each[lead : len(each) - trail]) for each in words]
    return short if all(short) and max(Counter(short).values()) == 1 else list(labels)
