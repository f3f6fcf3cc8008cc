"""The members of a type of ROS message. rosbags parses its definition."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from keelwatch.support.extras import require

_UNITS = {
    "Imu": {"angular_velocity": "rad/s", "linear_acceleration": "m/s/s"},
    "Twist": {"linear": "m/s", "angular": "rad/s"},
    "Accel": {"linear": "m/s/s", "angular": "rad/s/s"},
    "Wrench": {"force": "N", "torque": "N.m"},
    "Pose": {"position": "m"},
    "BatteryState": {"voltage": "V", "cell_voltage": "V", "current": "A", "charge": "Ah", "temperature": "degC"},
    "FluidPressure": {"fluid_pressure": "Pa"},
    "Temperature": {"temperature": "degC"},
    "MagneticField": {"magnetic_field": "T"},
    "NavSatFix": {"latitude": "deg", "longitude": "deg", "altitude": "m"},
    "Range": {"range": "m"},
}
"""What the standard types' documentation prescribes."""
_STANDARD = ("sensor_msgs/", "geometry_msgs/")
_IDL_PART = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)
_NUMBERS = {"bool": "u1", "char": "u1", "octet": "u1", "byte": "i1"}
_STRINGS = {"string": 1, "wstring": 4}
_PLACEHOLDER = "structure_needs_at_least_one_member"


class Member(NamedTuple):
    """One field of a message."""

    name: str
    kind: Any
    """A NumPy type; or the bytes to a character of a string; or a tuple of the members of a nested message."""
    length: int | None
    """None unless it is a list, and 0 if each message gives the list's length."""
    unit: str
    wanted: bool


def _members(definitions: Any, kind: str, inherited: str, encoding: str) -> tuple[Member, ...]:
    units = _UNITS.get(kind.rpartition("/")[2], {}) if kind.startswith(_STANDARD) else {}
    members = []
    for field, (node, detail) in definitions[kind][1]:
        unit, length = units.get(field, inherited), None
        if node.name in ("ARRAY", "SEQUENCE"):
            length, (node, detail) = detail[1] if node.name == "ARRAY" else 0, detail[0]
        if node.name == "NAME":
            nested = _members(definitions, detail, unit, encoding)
            members.append(Member(field, nested, length, unit, detail != "std_msgs/msg/Header"))
        elif detail[0] in _STRINGS:
            members.append(Member(field, _STRINGS[detail[0]], length, unit, False))
        elif field != _PLACEHOLDER or encoding == "cdr":
            number = np.dtype(_NUMBERS.get(detail[0], detail[0]))
            members.append(Member(field, number, length, unit, field != _PLACEHOLDER))
    return tuple(members)


@lru_cache(maxsize=1024)
def members_of(kind: str, definition: str, encoding: str) -> tuple[Member, ...] | None:
    """A type's members, or None if they are not known. With no definition, the type must be a standard one."""
    typesys = require("rosbags.typesys", extra="ros", purpose="Reading ROS bags")
    # rosbags writes the name into code that it generates.
    if encoding not in ("ros1", "cdr") or not re.fullmatch(r"\w+(/\w+){1,2}", kind, re.ASCII):
        return None
    kind = kind if kind.count("/") == 2 else kind.replace("/", "/msg/")
    try:
        store = typesys.get_typestore(typesys.Stores.EMPTY) if definition else _standard_types(typesys)
        if _IDL_PART.match(definition) or definition.lstrip().startswith(("module ", "//")):
            parts = [typesys.get_types_from_idl(part) for part in _IDL_PART.split(definition) if part.strip()]
            store.register({name: fields for part in parts for name, fields in part.items()})
        elif definition:
            store.register(typesys.get_types_from_msg(definition, kind))
        return _members(store.fielddefs, kind, "", encoding)
    except Exception:  # a damaged definition can make the parser fail in any way
        return None


@cache
def _standard_types(typesys: Any) -> Any:
    """Humble is the last release whose bags hold no definitions."""
    return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
