"""PX4's ULog files, through pyulog."""

import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from io import BytesIO, StringIO
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.errors import ReadError
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Message, Recording
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import ANGLES, LONGEST_ARRAY, Selection, assemble, euler_angles
from keelwatch.logs.vehicle.profiles import ARMED
from keelwatch.logs.vehicle.ulog_framing import sound_bytes
from keelwatch.support.extras import require
from keelwatch.support.types import Floats
from keelwatch.support.words import count, duration, listing

type _Columns = dict[str, NDArray[Any]]

_ARMING = {"actuator_armed": ("armed", 1), "vehicle_status": ("arming_state", 2)}
_KILL_SWITCH = {"manual_lockdown", "kill"}
"""Its old and new names. It stops the motors while PX4 stays armed, and that is the pilot's doing, not a fault."""
_DATED = ("vehicle_gps_position", "sensor_gps")
_UNITS = {
    "gyro_rad": "rad/s", "_m_s2": "m/s/s", "_m_s": "m/s", "_m": "m", "_rad_s": "rad/s", "_rad": "rad", "_deg": "deg",
    "voltage_v": "V", "_voltage": "V", "current_a": "A", "_current": "A", "_mah": "mAh", "_pa": "Pa", "_ga": "Gauss",
    "_rpm": "rpm", "_us": "us", "temperature": "degC", "_celcius": "degC", "_celsius": "degC",
}  # fmt: skip
"""ULog has no units, but PX4's field names end in them."""
_SENTINELS = {
    r"battery_status\.(current_a|current_\w+_a|discharged_mah|remaining)": -1,
    r"battery_status\.voltage_(v|filtered_v|cell_v\[\d+\])": 0,
    r"sensor_combined\.\w+_timestamp_relative": 2**31 - 1,
}
_STREAMED = 10
"""A topic with this many different stamps shows when logging ran."""
_EARLY, _LATE = 2.0, 60.0
"""Seconds by which a sample's stamp may lie before or after that time."""


def read(path: Path, options: ReadOptions) -> Recording:
    """Read a ULog file."""
    selection, notes = Selection(path.name, options.channels), list[str]()
    log = _parse(path, selection, notes)
    topics = {(topic.name, topic.multi_id): topic.data for topic in log.data_list if "timestamp" in topic.data}
    clocks = _clocks(topics, notes)
    channels: dict[str, Channel] = {}
    with np.errstate(invalid="ignore", over="ignore"):
        for (topic, instance), columns in topics.items():
            prefix = f"{topic}[{instance}]" if instance else topic
            channels |= _channels(topic, prefix, columns, clocks[topic, instance], selection)
    for topic, (column, value) in _ARMING.items():
        if column in topics.get((topic, 0), ()) and ARMED not in channels and selection.choose([ARMED]):
            armed = topics[topic, 0][column] == value
            for switch in _KILL_SWITCH & topics[topic, 0].keys():
                armed &= topics[topic, 0][switch] == 0
            channels[ARMED] = Channel(clocks[topic, 0], armed.astype(float))
    notes += profiles.remarks(profiles.PX4, channels, {})
    parameters = log.initial_parameters | {name: value for _, name, value in log.changed_parameters}
    return assemble(
        path,
        channels,
        selection,
        notes,
        platform="PX4",
        parameters={name: float(value) for name, value in parameters.items() if isinstance(value, int | float)},
        messages=_messages(log),
        epoch=_epoch(topics),
    )


def _messages(log: Any) -> list[Message]:
    """The logged strings. Their level is a digit in ASCII, on the scale of MAV_SEVERITY."""
    lines = chain(log.logged_messages, *log.logged_messages_tagged.values())
    return [Message(line.timestamp / 1e6, line.message.strip(), line.log_level & 7) for line in lines]


def _parse(path: Path, selection: Selection, notes: list[str]) -> Any:
    ulog = require("pyulog", extra="px4", purpose="Reading ULog").ULog
    data = sound_bytes(path, notes)
    try:
        with redirect_stdout(StringIO()):  # pyulog prints its complaints
            declared = ulog(BytesIO(data), parse_header_only=True).message_formats
            log = ulog(BytesIO(data), [name for name in declared if selection.may_want(name)] + [*_ARMING, *_DATED])
    except Exception as error:  # damaged definitions can make pyulog fail in any way
        raise ReadError(f"{path.name} has damaged definitions ({error!r}). Copy it from the vehicle again.") from error
    if log.file_corruption:
        notes.append("Some records do not fit their topic's definition, or have lost it, and were skipped.")
    if log.dropouts:
        lost = duration(sum(dropout.duration for dropout in log.dropouts) / 1e3)
        notes.append(f"The logger fell behind {count(len(log.dropouts), 'time')}, and lost {lost} of data.")
    return log


def _clocks(topics: dict[tuple[str, int], _Columns], notes: list[str]) -> dict[tuple[str, int], Floats]:
    """Each topic's times in seconds. Samples with damaged stamps are taken out of `topics`."""
    clocks, damaged = {}, 0
    for key, columns in topics.items():
        clocks[key] = columns["timestamp"] / 1e6
        if len(wrong := strays(clocks[key], _EARLY)):
            topics[key] = {name: np.delete(values, wrong) for name, values in columns.items()}
            clocks[key] = np.delete(clocks[key], wrong)
            damaged += len(wrong)
    if damaged:
        notes.append(f"Left out {count(damaged, 'sample')} with a damaged time stamp.")
    # A topic's first sample is its state when logging began, with the stamp of whenever that was set.
    spans = [fresh[[0, -1]] for time in clocks.values() if len(fresh := time[1:][np.diff(time) > 0]) >= _STREAMED]
    if not spans:
        return clocks
    first, last = np.min(spans) - _EARLY, np.max(spans) + _LATE
    outside = {key: (time < first) | (time > last) for key, time in clocks.items()}
    began = min(time[~outside[key]].min(initial=np.inf) for key, time in clocks.items())
    if moved := [key for key in clocks if outside[key].any()]:
        for key in moved:
            clocks[key][outside[key]] = began
        names = listing(dict.fromkeys(topic for topic, _ in moved), 4)
        notes.append(f"Samples stamped outside the time of logging were put at its start, in {names}.")
    return clocks


def _channels(topic: str, prefix: str, columns: _Columns, time: Floats, selection: Selection) -> dict[str, Channel]:
    bulky = {name.removesuffix(f"[{LONGEST_ARRAY}]") for name in columns if name.endswith(f"[{LONGEST_ARRAY}]")}
    fields = [n for n in columns if n != "timestamp" and "_padding" not in n and n.rpartition("[")[0] not in bulky]
    has_attitude = topic == "vehicle_attitude" and "q[3]" in columns
    angles = [name for name in ANGLES if has_attitude and name not in columns]
    chosen = selection.choose([f"{prefix}.{field}" for field in fields + angles], len(time))
    return dict(_convert(topic, columns, time, {name.removeprefix(f"{prefix}."): name for name in chosen}))


def _convert(topic: str, columns: _Columns, time: Floats, names: dict[str, str]) -> Iterator[tuple[str, Channel]]:
    if not set(names) <= set(columns):
        angles = euler_angles(*(columns[f"q[{index}]"].astype(float) for index in range(4)))
    for field, name in names.items():
        if field not in columns:
            yield name, Channel(time, angles[field], "rad")
            continue
        values = columns[field].astype(float)
        for pattern, sentinel in _SENTINELS.items():
            if re.fullmatch(pattern, f"{topic}.{field}"):
                values[values == sentinel] = np.nan
        if (output := re.fullmatch(r"output\[(\d+)\]", field)) and "noutputs" in columns:
            values[columns["noutputs"] <= int(output[1])] = np.nan
        if topic == "actuator_motors" and not np.isnan(values).all():
            values[np.isnan(values)] = 0.0  # NaN commands a motor to stop. One that is NaN throughout is not fitted.
        stem = re.sub(r"\[\d+\]$", "", field)
        yield name, Channel(time, values, next((unit for end, unit in _UNITS.items() if stem.endswith(end)), ""))


def _epoch(topics: dict[tuple[str, int], _Columns]) -> float | None:
    """When the autopilot booted, from the last GPS time."""
    for topic in _DATED:
        columns = topics.get((topic, 0), {})
        if len(dated := np.flatnonzero(columns.get("time_utc_usec", []))):
            return (float(columns["time_utc_usec"][dated[-1]]) - float(columns["timestamp"][dated[-1]])) / 1e6
    return None
