"""The layout, units and sentinels of each MAVLink message, from pymavlink's definitions."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY
from keelwatch.logs.vehicle.binary import Field
from keelwatch.support.extras import require

_SPELLED = {"INT8_MAX": 2**7 - 1, "UINT8_MAX": 2**8 - 1, "INT16_MAX": 2**15 - 1, "UINT16_MAX": 2**16 - 1}
_SPELLED |= {"0xFFFF": 2**16 - 1, "INT32_MAX": 2**31 - 1, "UINT32_MAX": 2**32 - 1}
_SENTINELS = {
    "SERVO_OUTPUT_RAW.servo*": (0, 65535),
    "RC_CHANNELS*.chan*_raw": (0, 65535),
    "RC_CHANNELS*.rssi": (255,),
    "GLOBAL_POSITION_INT.hdg": (65535,),
    "MANUAL_CONTROL.[xyzr]": (32767,),
    "BATTERY_STATUS.voltages_ext": (0, 65535),
    "BATTERY_STATUS.time_remaining": (0,),
    "BATTERY2.current_battery": (-1,),
    "ESC_INFO.temperature": (32767,),
    "RAW_IMU.temperature": (0,),
    "GPS_INPUT.[hv]dop": (65535,),
}
"""Those that the definitions give only in prose."""
_INSTANCES = {"SERVO_OUTPUT_RAW": "port", "ESC_STATUS": "index", "ESC_INFO": "index"}
"""Instance fields that not every release of the definitions marks."""
_MISSING = {
    (290, "ESC_INFO", 251): "time_usec uint64_t 0 us, error_count uint32_t 4, counter uint16_t 0, failure_flags"
    " uint16_t 4, temperature int16_t 4 cdegC, index uint8_t 0, count uint8_t 0, connection_type uint8_t 0,"
    " info uint8_t 0",
    (291, "ESC_STATUS", 10): "time_usec uint64_t 0 us, rpm int32_t 4 rpm, voltage float 4 V, current float 4 A,"
    " index uint8_t 0",
}
"""PX4's messages that pymavlink leaves out, by ID, name and CRC extra: each field's type, array length and unit."""
_FLOATS = {"float": "<f4", "double": "<f8"}


@dataclass(frozen=True, eq=False)
class Message:
    """One type of message."""

    name: str
    size: int
    """Bytes of payload, with every extension."""
    numbers: tuple[Field, ...]
    """The fields that become channels, with one for each item of an array."""
    dtype: np.dtype[np.void]
    """The whole payload, text included."""
    instance: str | None
    """The field that says which of several batteries, sensors or named values this is."""


def dialect() -> Any:
    """pymavlink's module for MAVLink 2 with ArduPilot's additions. It covers MAVLink 1 and PX4's common set."""
    return require("pymavlink.dialects.v20.ardupilotmega", extra="mavlink", purpose="Reading MAVLink")


@cache
def definitions() -> dict[int, Any]:
    """Every known message by its ID: pymavlink's classes, and the like of them for those that it lacks."""
    found = dict(dialect().mavlink_map)
    for (identifier, name, crc_extra), layout in _MISSING.items():
        labels, types, lengths, units = zip(*([*field.split(), ""][:4] for field in layout.split(",")), strict=True)
        size = sum(_item(kind).itemsize * (int(length) or 1) for kind, length in zip(types, lengths, strict=True))
        definition = SimpleNamespace(
            msgname=name,
            crc_extra=crc_extra,
            fieldnames=labels,
            ordered_fieldnames=labels,
            fieldtypes=types,
            array_lengths=[int(length) for length in lengths],
            fieldunits_by_name=dict(zip(labels, units, strict=True)),
            instance_field=None,
            unpacker=SimpleNamespace(size=size),
        )
        found.setdefault(identifier, definition)
    return found


@cache
def identifiers() -> dict[str, int]:
    """Each known message's ID, by its name."""
    return {definition.msgname: identifier for identifier, definition in definitions().items()}


@cache
def message(identifier: int) -> Message:
    """The message with this ID."""
    definition = definitions()[identifier]
    name = definition.msgname
    types = dict(zip(definition.fieldnames, definition.fieldtypes, strict=True))
    instance = _INSTANCES.get(name, definition.instance_field)
    layout: list[Any] = []
    numbers: list[Field] = []
    offset = 0
    for label, length in zip(definition.ordered_fieldnames, definition.array_lengths, strict=True):
        if types[label] == "char":
            layout.append((label, f"S{length or 1}"))
            offset += length or 1
            continue
        item = _item(types[label])
        layout.append((label, item, (length,) if length else ()))
        if label != instance and length <= LONGEST_ARRAY:
            unit, sentinels = definition.fieldunits_by_name.get(label, ""), _sentinels(f"{name}.{label}")
            items = [f"{label}[{index}]" for index in range(length)] or [label]
            numbers += [
                Field(each, item.str, offset + index * item.itemsize, unit, sentinels=sentinels)
                for index, each in enumerate(items)
            ]
        offset += item.itemsize * (length or 1)
    if name == "BATTERY_STATUS":
        # The first cell holds the whole pack's voltage only where cells are not measured, and only up to 65.5 V.
        cells = tuple(field for field in numbers if field.name.startswith("voltages"))
        numbers.append(Field("voltage", cells[0].dtype, cells[0].offset, "mV", terms=cells))
    return Message(name, offset, tuple(numbers), np.dtype(layout), instance)


def _item(kind: str) -> np.dtype[Any]:
    return np.dtype(_FLOATS.get(kind) or kind.partition("_")[0]).newbyteorder("<")


def _sentinels(field: str) -> tuple[float, ...]:
    for glob, values in _SENTINELS.items():
        if fnmatchcase(field, glob):
            return values
    return _declared_sentinels().get(field, ())


@cache
def _declared_sentinels() -> dict[str, tuple[float, ...]]:
    """The `invalid` attributes, which pymavlink ships as XML and leaves out of its classes."""
    found: dict[str, tuple[float, ...]] = {}
    for element in ElementTree.parse(Path(dialect().__file__).with_name("common.xml")).iter("message"):
        for field in element.iter("field"):
            invalid = field.get("invalid", "")
            # "[0]" marks an array that is zero throughout. One zero in a quaternion is a measurement.
            value = _SPELLED.get(invalid.strip("[]"), invalid)
            if str(value).lstrip("-").replace(".", "", 1).isdigit():
                found[f"{element.get('name')}.{field.get('name')}"] = (float(value),)
    return found
