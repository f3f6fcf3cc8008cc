"""ArduPilot's DataFlash logs (.BIN): records of fixed layouts, which the log itself declares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import INFO, Channel, Message, Recording
from keelwatch.logs.timing.jumps import Clock
from keelwatch.logs.timing.strays import last_before
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import Selection, assemble, steps
from keelwatch.logs.vehicle.binary import (
    PADDING,
    WINDOW,
    Bytes,
    at_every_byte,
    damage_notes,
    disjoint,
    groups,
    instances,
    load,
    records,
    text,
    unpacked,
)
from keelwatch.logs.vehicle.dataflash_errors import LEAK_SUBSYSTEM, error_message
from keelwatch.logs.vehicle.dataflash_formats import FMT, FMT_SIZE, HEADER, Format, Units, declared_formats
from keelwatch.logs.vehicle.profiles import ARMED, LEAK
from keelwatch.logs.vehicle.texts import Texts
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count, listing

_MARKER = (0xA3, 0x95)
_ABOUT_THE_LOG = ("FMT", "FMTU", "UNIT", "MULT", "PARM", "MSG", "FILE")
_DISORDER = 5.0
"""Seconds by which a record's stamp may be out of step with its place in the file."""
_FIRMWARE = {"ArduSub": profiles.ARDUSUB, "ArduRover": profiles.ARDUROVER, "APM:Rover": profiles.ARDUROVER}
_ARMING_EVENTS = {10: 1, 11: 0}
_LOGGED_REFUSAL = 16.0
"""Seconds. ArduPilot logs for 15 after it refuses to arm (HAL_LOGGER_ARM_PERSIST)."""
_STAMP = 8
_GPS_EPOCH = 315_964_800 - 18
"""6 January 1980 in seconds since 1970, less the leap seconds that GPS time has gained."""


@dataclass(frozen=True)
class _Series:
    """All the records of one type."""

    kind: int
    layout: Format
    rows: Ints
    """Their places among all the records."""


@dataclass(frozen=True)
class _Log:
    buffer: Bytes
    starts: Ints
    time: Floats
    """Of every record."""
    series: dict[str, _Series]

    def table(self, name: str, **columns: type) -> list[tuple[Any, ...]]:
        """Each record's time and these columns. Empty unless the log has them all, of the given types."""
        series = self.series.get(name)
        if series is None or not set(columns) <= set(series.layout.columns):
            return []
        rows = series.layout.rows(self.buffer, self.starts[series.rows])
        if not all(np.issubdtype(rows[column].dtype, kind) for column, kind in columns.items()):
            return []
        return list(zip(self.time[series.rows].tolist(), *(rows[column].tolist() for column in columns), strict=True))


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a DataFlash log."""
    return decode(path, load(path), options, [])


def decode(path: Path, buffer: Bytes, options: ReadOptions, notes: list[str]) -> Recording:
    """A recording of the records in a padded buffer."""
    log = _parse(path, buffer, notes)
    selection = Selection(path.name, options.channels)
    channels = dict(_channels(log, selection))
    parameters = {text(name): value for _, name, value in log.table("PARM", Name=np.bytes_, Value=np.number)}
    messages = _messages(log)
    profile = _profile(messages, parameters)
    began = float(log.time.min()) if len(log.time) else 0.0
    states = {ARMED: _armed(log, began, parameters, messages), LEAK: _leak(log, began, messages, profile)}
    for name in selection.choose(list(states)) if log.series else ():
        if state := states[name]:
            channels[name] = state
    return assemble(
        path,
        channels,
        selection,
        notes + profiles.remarks(profile, channels, parameters),
        platform=profile,
        parameters=parameters,
        messages=messages,
        epoch=_epoch(log),
        origin=began,
    )


def _parse(path: Path, buffer: Bytes, notes: list[str]) -> _Log:
    starts = _markers(buffer)
    kinds = buffer[2:][starts]
    formats = declared_formats(dict.fromkeys(map(bytes, records(buffer, starts[kinds == FMT], FMT_SIZE))))
    sizes, timed = np.zeros(256, dtype=np.uint8), np.zeros(256, dtype=bool)
    for kind, layout in formats.items():
        sizes[kind], timed[kind] = layout.size, layout.timed
    sizes[FMT] = FMT_SIZE
    if not timed.any():
        raise ReadError(
            f"{path.name} declares no DataFlash records with a TimeUS field. "
            "Check that it is an ArduPilot .BIN log from 2015 or later, and that its start is not missing."
        )
    starts = _whole(buffer, starts, starts + sizes.take(kinds))
    kinds = buffer[2:][starts]
    cause = "damage, or records of a type that the log does not declare"
    notes += damage_notes(starts, starts + sizes.take(kinds), len(buffer) - PADDING, cause)
    is_timed = timed.take(kinds)
    untimed = {formats[kind].name for kind in np.unique(kinds[~is_timed]).tolist() if kind in formats}
    if untimed := untimed - set(_ABOUT_THE_LOG):
        notes.append(f"Left out records that have no time: {listing(sorted(untimed))}.")
    starts, time = _clock(buffer, starts[is_timed], notes)
    series = (_Series(kind, formats[kind], rows) for kind, rows in groups(buffer[2:][starts]))
    return _Log(buffer, starts, time, {each.layout.name: each for each in series})


def _markers(buffer: Bytes) -> Ints:
    found = []
    for first in range(0, len(buffer), WINDOW):
        at = np.flatnonzero(buffer[first : first + WINDOW] == _MARKER[0]) + first
        found.append(at[buffer[1:].take(at) == _MARKER[1]])
    return np.concatenate(found)


def _whole(buffer: Bytes, starts: Ints, ends: Ints) -> Ints:
    """The markers that start a whole record. With no checksum, the evidence is another marker right after it."""
    size = len(buffer) - PADDING
    whole = np.append(ends[:-1] == starts[1:], False)
    doubtful = np.flatnonzero(~whole)
    after = ends[doubtful]
    followed = (buffer[after] == _MARKER[0]) & ((buffer[after + 1] == _MARKER[1]) | (after + 1 == size))
    whole[doubtful] = (after > starts[doubtful]) & (followed | (after == size))
    # Space that was set aside and never written holds one byte throughout. A record that ends in it may be cut.
    if len(rest := buffer[ends[-1] : size]) and ends[-1] > starts[-1]:
        whole[-1] |= rest.min() == rest.max() != buffer[ends[-1] - 1]
    starts, ends = starts[whole], ends[whole]
    return np.extract(disjoint(starts, ends), starts)


def _clock(buffer: Bytes, starts: Ints, notes: list[str]) -> tuple[Ints, Floats]:
    """The records whose stamps can be believed, and their times in seconds."""
    time = at_every_byte(buffer[HEADER:], "<u8")[starts] / 1e6
    # The firmware writes RATE with a stamp of 0 until its controller first runs. Such a record is timed by its place.
    if len(unset := np.flatnonzero(time == 0)):
        time[unset] = time[last_before(unset).clip(0)]
    clock = Clock(_DISORDER)
    if len(wrong := clock.sift(time, last=True)[1]):
        starts, time = np.delete(starts, wrong), np.delete(time, wrong)
        notes.append(f"Left out {count(len(wrong), 'record')} with a damaged time stamp.")
    # This clock counts from the boot, and is never set: it goes back only where another boot's log was joined on.
    time, _ = clock.follow(time, passed=lambda leaps: np.full(len(leaps), -1.0))
    notes += clock.notes()
    return starts, time


def _channels(log: _Log, selection: Selection) -> Iterator[tuple[str, Channel]]:
    units = Units(
        {chr(key % 256): text(label) for _, key, label in log.table("UNIT", Id=np.integer, Label=np.bytes_)},
        {chr(key % 256): factor for _, key, factor in log.table("MULT", Id=np.integer, Mult=np.number)},
        {
            kind: (text(labels), text(factors))
            for _, kind, labels, factors in log.table("FMTU", FmtType=np.integer, UnitIds=np.bytes_, MultIds=np.bytes_)
        },
    )
    for name, series in log.series.items():
        if name in _ABOUT_THE_LOG or not selection.may_want(name):
            continue
        parts = {"": series.rows}
        if column := units.instance(series.kind, series.layout):
            dtype, offset = series.layout.place(column)
            found = instances(at_every_byte(log.buffer[offset:], dtype)[log.starts[series.rows]])
            parts = {label: series.rows[own] if len(found) > 1 else series.rows for label, own in found.items()}
        fields = units.fields(series.kind, series.layout)
        for instance, rows in parts.items():
            named = {f"{name}{instance}.{field.name}": field for field in fields}
            chosen = [replace(named[each], name=each) for each in selection.choose(list(named), len(rows))]
            if chosen:
                yield from unpacked(chosen, log.buffer, log.starts[rows], log.time[rows]).items()


def _messages(log: _Log) -> list[Message]:
    texts = Texts()
    for time, words, *identifier in log.table("MSG", Message=np.bytes_, ID=np.integer) or log.table(
        "MSG", Message=np.bytes_
    ):
        texts.add(time, words, INFO, *identifier)
    errors = [error_message(*row) for row in log.table("ERR", Subsys=np.integer, ECode=np.integer)]
    return [*texts.take(last=True), *errors]


def _profile(messages: list[Message], parameters: dict[str, float]) -> str:
    for message in messages:
        if profile := _FIRMWARE.get(message.text.partition(" ")[0]):
            return profile
    return profiles.ARDUSUB if "FS_LEAK_ENABLE" in parameters else profiles.OTHER


def _armed(log: _Log, began: float, parameters: dict[str, float], messages: list[Message]) -> Channel:
    events = [(time, _ARMING_EVENTS[key]) for time, key in log.table("EV", Id=np.integer) if key in _ARMING_EVENTS]
    events = sorted(events + [(time, state > 0) for time, state in log.table("ARM", ArmState=np.integer)])
    # Disarmed twice over: damage took the arming in between, and that time must not go unjudged.
    events += [(a + 1e-6, True) for (a, was), (b, now) in pairwise(events) if not (was or now) and b - a > _DISORDER]
    # Unless told otherwise, ArduPilot starts a log when it is armed, or when it refuses to be.
    at_first = not events[0][1] if events else not (parameters.get("LOG_DISARMED") or _refused(log, began, messages))
    return steps([(began, at_first), *sorted(events)])


def _refused(log: _Log, began: float, messages: list[Message]) -> bool:
    """Whether a log with no arming event is that of a refused arming. The refusal may come before the log opens."""
    if any(message.text.startswith(("Arm: ", "PreArm: ")) for message in messages):
        return True
    outputs = log.series.get("RCOU")
    if outputs is None or log.time[outputs.rows[-1]] - began > _LOGGED_REFUSAL:
        return False
    pulses = records(log.buffer, log.starts[outputs.rows], outputs.layout.size)[:, HEADER + _STAMP :]
    return bool((pulses == pulses[0]).all())


def _leak(log: _Log, began: float, messages: list[Message], profile: str) -> Channel | None:
    errors = log.table("ERR", Subsys=np.integer, ECode=np.integer)
    reports = [time for time, subsystem, code in errors if subsystem == LEAK_SUBSYSTEM and code]
    reports += [message.time for message in messages if profiles.tells_of_leak(message.text)]
    if reports:
        return steps([(began, False), (min(reports), True)])
    return steps([(began, False)]) if profile == profiles.ARDUSUB else None


def _epoch(log: _Log) -> float | None:
    """When the autopilot booted, from the last GPS fix."""
    fixes = log.table("GPS", Status=np.integer, GWk=np.integer, GMS=np.integer)
    boots = (
        _GPS_EPOCH + week * 604_800 + ms / 1e3 - time for time, status, week, ms in fixes[::-1] if status > 2 and week
    )
    return next(boots, None)
