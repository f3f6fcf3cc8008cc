"""The messages of one ROS topic as channels."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from keelwatch.logs.recording import Channel, deferred
from keelwatch.logs.vehicle.assembly import ANGLES, Selection, euler_angles
from keelwatch.logs.vehicle.binary import Bytes, Field, field_values
from keelwatch.logs.vehicle.ros_layout import Column, Layout
from keelwatch.support.types import Bools, Floats, Ints


class TopicTable:
    """Keeps the bytes of a topic's numbers, apart for each set of columns that its lists' lengths give."""

    def __init__(self, topic: str) -> None:
        self._topic, self.bulky = topic, False
        self._parts: dict[tuple[Column, ...], list[tuple[Ints, Bytes]]] = {}

    @property
    def unsteady(self) -> bool:
        """Whether its lists change in length or are bulk data: detections, paths, images, scans."""
        return self.bulky or len({tuple(name for name, _, _ in columns) for columns in self._parts if columns}) > 1

    def add(self, layout: Layout, numbers: Ints, rows: Bytes) -> None:
        """Take in some messages, with their places in the bag."""
        self.bulky |= layout.bulky
        self._parts.setdefault(layout.columns, []).append((numbers, rows))

    def channels(self, times: Floats, believed: Bools, selection: Selection) -> dict[str, Channel]:
        """The chosen channels, given the time of each message in the bag and whether that is to be believed."""
        fields = {columns: self._fields(columns) for columns in self._parts}
        blocks = [
            (known, rows)
            for known, parts in zip(fields.values(), self._parts.values(), strict=True)
            for _, rows in parts
        ]
        numbers = np.concatenate([numbers for parts in self._parts.values() for numbers, _ in parts])
        order: Ints | slice = slice(None)
        if not believed.all() or (np.diff(times[numbers]) < 0).any() or len(self._parts) > 1:
            kept = np.flatnonzero(believed[numbers])
            order = kept[np.lexsort((numbers[kept], times[numbers[kept]]))]
        time = times[numbers[order]]

        def values(name: str) -> Floats:
            parts = [
                field_values(rows, known[name]) if name in known else np.full(len(rows), np.nan)
                for known, rows in blocks
            ]
            return np.concatenate(parts)[order]

        @cache
        def angles(turn: str) -> dict[str, Floats]:
            return euler_angles(*(values(f"{turn}.{axis}") for axis in "wxyz"))

        def angle(turn: str, name: str) -> Floats:
            return angles(turn)[name]

        units = {self._topic + name: unit for columns in self._parts for name, _, unit in columns}
        decoders: dict[str, Callable[[], Floats]] = {name: partial(values, name) for name in units}
        for turn in [name.removesuffix(".w") for name in units if name.endswith("orientation.w")]:
            if all(f"{turn}.{axis}" in units for axis in "xyz"):
                decoders = {f"{turn}.{name}": partial(angle, turn, name) for name in ANGLES} | decoders
        chosen = selection.choose(list(decoders), len(time)) if len(time) else []
        return {name: deferred(time, decoders[name], units.get(name, "rad")) for name in chosen}

    def _fields(self, columns: tuple[Column, ...]) -> dict[str, Field]:
        fields, offset = {}, 0
        for name, kind, _ in columns:
            fields[self._topic + name] = Field(name, kind, offset)
            offset += np.dtype(kind).itemsize
        return fields
