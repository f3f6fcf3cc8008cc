"""Messages, from whichever kind of bag, become a table per topic."""

from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keelwatch.logs.recording import Channel
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle.assembly import ANGLES, LONGEST_ARRAY, Selection, euler_angles
from keelwatch.logs.vehicle.ros_inflate import inflate
from keelwatch.logs.vehicle.ros_types import Shape, decoder
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import count, listing

_ZSTD = b"\x28\xb5\x2f\xfd"
_TRANSFORMS = ("/TFMessage", "/tfMessage")
"""Each such message speaks of other frames, so its fields are not signals."""
_DISORDER = 60.0
"""Seconds by which a stamp must lie outside the rest of the bag to count as damaged."""


@dataclass
class Losses:
    """What could not be read of one file."""

    skipped: int = 0
    unfinished: bool = False

    def notes(self) -> list[str]:
        """The losses in words."""
        notes = [f"Skipped {count(self.skipped, 'byte')} of damaged or cut records."] if self.skipped else []
        if self.unfinished:
            notes.append(
                "The file is cut short or was never closed, as after a power cut. It was read as far as it goes."
            )
        return notes


@dataclass
class _Connection:
    topic: str
    kind: str
    encoding: str
    definition: str

    def decoders(self) -> Iterator[tuple[Callable[[bytes], Any], Shape]]:
        """By the bag's own definition, and then by ROS 2's standard one: some bags hold stubs, and old ones none."""
        for definition in (self.definition, "") if self.encoding == "cdr" and self.definition else (self.definition,):
            if found := decoder(self.kind, definition, self.encoding):
                yield found


@dataclass
class _Block:
    """A topic's messages whose lists have the same lengths."""

    columns: list[tuple[str, str]]
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    """Each message's place in the bag."""
    values: "array[float]" = field(default_factory=lambda: array("d"))


class Topics:
    """Takes in topics' definitions and messages, in any order."""

    def __init__(self, selection: Selection) -> None:
        self.unsteady: set[str] = set()
        """Channels of topics whose lists change in length or are bulk data: detections, paths, images, scans."""
        self.began: float | None = None
        """The time of the first message, chosen or not, once `channels` has been called."""
        self._selection = selection
        self._times = array("d")
        self._connections: dict[Hashable, _Connection | None] = {}
        self._orphans: dict[Hashable, list[tuple[int, bytes]]] = {}
        self._blocks: dict[str, dict[tuple[Any, ...], _Block]] = {}
        self._failed: Counter[str] = Counter()
        self._undefined: set[str] = set()

    @property
    def messages(self) -> int:
        """How many have been added."""
        return len(self._times)

    def next_file(self) -> None:
        """Forget the keys of connections, which hold within one file."""
        if lost := sum(map(len, self._orphans.values())):
            self._failed["a topic whose name was lost"] += lost
        self._connections, self._orphans = {}, {}

    def define(self, key: Hashable, topic: str, kind: str, definition: str, encoding: str) -> None:
        """Say what the messages with this key are. Bags repeat this at their end, which makes up for a damaged one."""
        wanted = self._selection.may_want(topic) and not kind.endswith(_TRANSFORMS)
        self._connections.setdefault(key, _Connection(topic, kind, encoding, definition) if wanted else None)
        for number, data in self._orphans.pop(key, ()):
            self._decode(key, number, data)

    def add(self, key: Hashable, time: float, data: bytes) -> None:
        """Take in one message."""
        self._times.append(time)
        if key in self._connections:
            self._decode(key, len(self._times) - 1, data)
        else:
            self._orphans.setdefault(key, []).append((len(self._times) - 1, data))

    def _decode(self, key: Hashable, number: int, data: bytes) -> None:
        if (connection := self._connections[key]) is None:
            return
        if data.startswith(_ZSTD):  # ROS 2 can compress each message
            data = inflate(data, "zstd", connection.topic) or data
        for parse, shape in connection.decoders():
            values: list[float] = []
            lengths: list[int] = []
            try:
                shape.flatten(parse(data), values, lengths)
            except Exception:  # damaged bytes can make rosbags fail in any way
                continue
            blocks, form = self._blocks.setdefault(connection.topic, {}), (shape, *lengths)
            if (block := blocks.get(form)) is None:
                block = blocks[form] = _Block(list(shape.columns(iter(lengths), connection.topic)))
            block.numbers.append(number)
            block.values.extend(values)
            return
        if any(connection.decoders()):
            self._failed[connection.topic] += 1
        else:
            self._undefined.add(f"{connection.topic} ({connection.kind})")

    def channels(self, notes: list[str]) -> dict[str, Channel]:
        """Every chosen channel. What was left out is added to `notes`."""
        self.next_file()
        times = np.frombuffer(self._times)
        believed = _believed(times, notes)
        self.began = float(times.min(where=believed, initial=np.inf))
        channels: dict[str, Channel] = {}
        bulky = []
        while self._blocks:
            topic, blocks = self._blocks.popitem()
            found = self._table(list(blocks.values()), times, believed)
            channels |= found
            if is_bulky := any(-1 in form for form in blocks):
                bulky.append(topic)
            if is_bulky or len({tuple(block.columns) for block in blocks.values() if block.columns}) > 1:
                self.unsteady |= found.keys()
        if bulky:
            notes.append(f"Left out lists of more than {LONGEST_ARRAY} values, in {listing(sorted(bulky), 4)}.")
        if self._undefined:
            notes.append(
                f"Left out topics whose ROS types the bag does not define: {listing(sorted(self._undefined), 4)}. "
                "Record them in MCAP, which holds the definitions."
            )
        if self._failed:
            notes.append(f"Could not decode {count(self._failed.total(), 'message')}, of {listing(self._failed, 4)}.")
        return channels

    def _table(self, blocks: list[_Block], times: Floats, believed: Bools) -> dict[str, Channel]:
        numbers = np.concatenate([block.numbers for block in blocks])
        rows = np.flatnonzero(believed[numbers])
        rows = rows[np.argsort(times[numbers[rows]], kind="stable")]
        time = times[numbers[rows]]
        units = {name: unit for block in blocks for name, unit in block.columns}
        tables = [
            dict(zip(dict(block.columns), np.reshape(block.values, (len(block.numbers), -1)).T, strict=True))
            for block in blocks
        ]

        def column(name: str) -> Floats:
            parts = (
                table[name] if name in table else np.full(len(block.numbers), np.nan)
                for table, block in zip(tables, blocks, strict=True)
            )
            return np.concatenate(list(parts))[rows]

        turns = [
            name[:-2] for name in units if name.endswith(".w") and all(name[:-1] + axis in units for axis in "xyz")
        ]
        angles = {
            f"{turn}.{angle}": (turn, angle) for turn in turns if turn.endswith("orientation") for angle in ANGLES
        }
        channels = {}
        for name in self._selection.choose(list(units | angles), len(rows)) if len(rows) else ():
            if name in units:
                channels[name] = Channel(time, column(name), units[name])
            else:
                turn, angle = angles[name]
                channels[name] = Channel(
                    time, euler_angles(*(column(f"{turn}.{axis}") for axis in "wxyz"))[angle], "rad"
                )
        return channels


def _believed(times: Floats, notes: list[str]) -> Bools:
    believed = np.ones(len(times), dtype=bool)
    if len(suspects := strays(times, _DISORDER)):
        rest = np.delete(times, suspects)
        believed[suspects] = (times[suspects] > rest.min() - _DISORDER) & (times[suspects] < rest.max() + _DISORDER)
    if not believed.all():
        notes.append(f"Left out {count(int(np.count_nonzero(~believed)), 'message')} with a damaged time stamp.")
    return believed
