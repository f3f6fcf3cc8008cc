"""A ROS message's numbers, by name. rosbags parses the type's definition and the message's bytes."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any

from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY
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


class Shape:
    """Where the numbers are in one type of message. Nested messages are opened out, and lists keep their indices."""

    def __init__(self, definitions: Any, kind: str, unit: str = "") -> None:
        self._scalars: dict[str, str] = {}
        self._lists: list[tuple[str, str, Callable[[Any], Any], Shape | None]] = []
        self._survey(definitions, kind, "", unit)
        self._get: Any = attrgetter(*self._scalars) if self._scalars else None

    def _survey(self, definitions: Any, kind: str, prefix: str, inherited: str) -> None:
        units = _UNITS.get(kind.rpartition("/")[2], {}) if kind.startswith(_STANDARD) else {}
        for field, (node, detail) in definitions[kind][1]:
            path, unit = prefix + field, units.get(field, inherited)
            is_list = node.name in ("ARRAY", "SEQUENCE")
            if is_list:
                node, detail = detail[0]
            if node.name == "BASE" and "string" in detail[0]:
                continue
            if is_list:
                items = Shape(definitions, detail, unit) if node.name == "NAME" else None
                self._lists.append((path, unit, attrgetter(path), items))
            elif node.name == "BASE" and field != "structure_needs_at_least_one_member":
                self._scalars[path] = unit
            elif node.name == "NAME" and detail != "std_msgs/msg/Header":
                self._survey(definitions, detail, f"{path}.", unit)

    def flatten(self, message: Any, values: list[float], lengths: list[int]) -> None:
        """Append the message's numbers to `values`, and the length of each list to `lengths`: -1 if it is too long."""
        if self._get:
            values += self._get(message) if len(self._scalars) > 1 else [self._get(message)]
        for _, _, get, items in self._lists:
            found = get(message)
            lengths.append(len(found) if len(found) <= LONGEST_ARRAY else -1)
            if lengths[-1] > 0 and items is None:
                values += found.tolist()
            elif lengths[-1] > 0 and items is not None:
                for item in found:
                    items.flatten(item, values, lengths)

    def columns(self, lengths: Iterator[int], prefix: str) -> Iterator[tuple[str, str]]:
        """The name and unit of each number that `flatten` gave along with these lengths."""
        for path, unit in self._scalars.items():
            yield f"{prefix}.{path}", unit
        for path, unit, _, items in self._lists:
            for index in range(next(lengths)):
                name = f"{prefix}.{path}[{index}]"
                yield from items.columns(lengths, name) if items else [(name, unit)]


@lru_cache(maxsize=1024)
def decoder(kind: str, definition: str, encoding: str) -> tuple[Callable[[bytes], Any], Shape] | None:
    """How to parse a type's messages, and their shape, or None. With no definition, the type must be a standard one."""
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
        parse = store.deserialize_ros1 if encoding == "ros1" else store.deserialize_cdr
        return partial(parse, typename=kind), Shape(store.fielddefs, kind)
    except Exception:  # a damaged definition can make the parser fail in any way
        return None


@cache
def _standard_types(typesys: Any) -> Any:
    """Humble is the last release whose bags hold no definitions."""
    return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
