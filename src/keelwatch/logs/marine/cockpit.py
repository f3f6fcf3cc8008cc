"""The CSV that Blue Robotics' Cockpit exports: MAVLink fields by their paths, or values as they were displayed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from keelwatch.logs.marine.mavlink_json import named_number
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.logs.table import delimited
from keelwatch.logs.table.clock import Column
from keelwatch.logs.table.names import chosen
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.mavlink import ARMED_BIT
from keelwatch.logs.vehicle.mavlink_messages import identifiers, message
from keelwatch.logs.vehicle.mavlink_senders import Senders

_PATH = re.compile(
    r"(?:/?mavlink/(?P<system>\d{1,3})/(?P<component>\d{1,3})/)?(?P<message>[A-Z][A-Z\d_]+)"
    r"(?:/\w+=(?P<instance>[^/]*))?/(?P<field>[^/]+)(?:/(?P<item>\d+))?"
)
"""As in `/mavlink/1/1/BATTERY_STATUS/id=0/voltages/0`. Older releases leave out the sender."""
_DISPLAYED = r"^(-?\d+(?:[.]\d+)?) ?(°[CF]?|%|[A-Za-z/]{1,5})$"
_ARDUPILOT = 3


def read(path: Path, options: ReadOptions) -> Recording:
    """Read the table, and give MAVLink's fields the names and units that they have in a telemetry log."""
    table = delimited.parse(path, replace(options, channels=None))
    columns = dict(zip(table.headers, table.columns, strict=False))
    paths = {header: match for header in columns if (match := _PATH.fullmatch(header))}
    paths = {header: match for header, match in paths.items() if match["message"] in identifiers()}
    senders = _senders(paths, columns, options.system)
    vehicle = senders.vehicle(np.array([_sender(match) for match in paths.values() if match["system"]], dtype=int))
    # The text of `timestamp` says again what `epoch` does.
    named = dict(_without_units(header, column) for header, column in columns.items() if header != "timestamp")
    notes = [note for note in table.notes if "no line end" not in note]  # Cockpit never writes one
    table = replace(table, headers=list(named), columns=list(named.values()), units=(), notes=notes)
    own_clock = {} if options.time or options.rate else {"time": "epoch", "time_unit": "ms"}
    log = table.recording(replace(options, channels=None, clocks=None, **own_clock))  # type: ignore[arg-type]

    channels = {name: channel for name, channel in log.channels.items() if name not in paths}
    for name in paths.keys() & log.channels.keys():
        channels |= _as_mavlink(paths[name], log.channels[name], vehicle)
    channels |= dict(_derived(channels))
    wanted = chosen(sorted(channels), options.channels, path.name)
    unnamed = profiles.ARDUSUB if "NAMED_VALUE_FLOAT[TetherTrn].value" in channels else profiles.OTHER
    platform = senders.autopilots.get(vehicle or 0, unnamed) if paths else "Cockpit"
    return replace(log, channels={name: channels[name] for name in sorted(wanted)}, platform=platform)


def _sender(path: re.Match[str]) -> int:
    return 256 * int(path["system"] or 1) + int(path["component"] or 1)


def _senders(paths: dict[str, re.Match[str]], columns: dict[str, Column], system: int | None) -> Senders:
    senders = Senders(system)
    for header, path in paths.items():
        if (path["message"], path["field"]) == ("HEARTBEAT", "mavtype") and (kind := _entry(columns[header])):
            autopilot = _entry(columns.get(header.replace("mavtype", "autopilot")))
            senders.hear(_sender(path), kind, autopilot or _ARDUPILOT)
    return senders


def _entry(column: Column | None) -> int:
    """The last entry of an enumeration that a column names, or 0."""
    names = column.drop_nulls().tail(1) if isinstance(column, pl.Series) else ()
    return next((named_number(name) for name in names if name.startswith("MAV_")), 0)


def _without_units(header: str, column: Column) -> tuple[str, Column]:
    """A column of `12.5 V` becomes one of numbers, with the unit in its header."""
    if isinstance(column, pl.Series):
        numbers, units = column.str.extract_groups(_DISPLAYED).struct.unnest()
        if 2 * numbers.count() > column.count() and units.drop_nulls().n_unique() == 1:
            return f"{header} [{units.drop_nulls()[0]}]", numbers.cast(pl.Float64).to_numpy()
    return header, column


def _as_mavlink(path: re.Match[str], channel: Channel, vehicle: int | None) -> dict[str, Channel]:
    kind = message(identifiers()[path["message"]])
    label, instance = path["field"] + (f"[{path['item']}]" if path["item"] else ""), path["instance"]
    fields = {field.name: field for field in kind.numbers}
    if kind.instance == "name" and label not in fields:  # a named value
        label, instance = "value", label
    prefix = kind.name + (f"[{instance}]" if instance is not None and kind.instance else "")
    if path["system"] and _sender(path) != vehicle:
        prefix += f"@{path['system']}:{path['component']}"
    if field := fields.get(label):
        channel = Channel(
            channel.time, np.where(np.isin(channel.values, field.sentinels), np.nan, channel.values), field.unit
        )
    return {f"{prefix}.{label}": channel}


def _derived(channels: dict[str, Channel]) -> Iterator[tuple[str, Channel]]:
    """Whether the vehicle is armed, and the voltage of each pack whose cells were recorded."""
    if mode := channels.get("HEARTBEAT.base_mode"):
        yield profiles.ARMED, Channel(mode.time, mode.values // ARMED_BIT % 2)
    for name, first in list(channels.items()):
        if name.startswith("BATTERY_STATUS") and name.endswith(".voltages[0]"):
            pack = name.removesuffix("s[0]")
            cells = np.array([channel.values for cell, channel in channels.items() if cell.startswith(f"{pack}s")])
            yield pack, Channel(first.time, np.where(np.isnan(first.values), np.nan, np.nansum(cells, axis=0)), "mV")
