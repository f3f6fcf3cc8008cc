"""Messages, from whichever kind of bag, become a table per topic."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from keelwatch.logs.recording import Channel
from keelwatch.logs.timing.strays import strays
from keelwatch.logs.vehicle.assembly import LONGEST_ARRAY, Selection
from keelwatch.logs.vehicle.binary import groups
from keelwatch.logs.vehicle.ros_batch import Batch
from keelwatch.logs.vehicle.ros_inflate import inflate
from keelwatch.logs.vehicle.ros_layout import EncodingError, Layout, layout_of
from keelwatch.logs.vehicle.ros_table import TopicTable
from keelwatch.logs.vehicle.ros_types import members_of
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import count, listing

_KEPT_LAYOUTS = 4
"""For each size of a topic's messages."""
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
    layouts: dict[int, list[Layout]] = field(default_factory=dict)
    """Those that were met last, by the size of the message."""

    def learn(self, data: bytes) -> Layout | None:
        """By the bag's own definition, and then by ROS 2's standard one: some bags hold stubs, and old ones none."""
        defined = False
        for definition in (self.definition, "") if self.encoding == "cdr" and self.definition else (self.definition,):
            if (members := members_of(self.kind, definition, self.encoding)) is not None:
                defined = True
                if layout := layout_of(members, data, self.encoding):
                    self.layouts[len(data)] = [layout, *self.layouts.get(len(data), ())][:_KEPT_LAYOUTS]
                    return layout
        if not defined:
            raise _UndefinedError
        return None


class _UndefinedError(Exception):
    """Neither the bag nor ROS says what a topic's messages hold."""


class Topics:
    """Takes in topics' definitions and messages, in any order."""

    def __init__(self, selection: Selection) -> None:
        self.unsteady: set[str] = set()
        """Channels of topics whose lists change in length or are bulk data: detections, paths, images, scans."""
        self.began: float | None = None
        """The time of the first message, chosen or not, once `channels` has been called."""
        self._selection = selection
        self.messages = 0
        """How many have been added."""
        self._times: list[Floats] = [np.empty(0)]
        self._connections: dict[int, _Connection | None] = {}
        self._orphans: dict[int, list[tuple[Batch, Ints]]] = {}
        self._tables: dict[str, TopicTable] = {}
        self._failed: Counter[str] = Counter()
        self._undefined: set[str] = set()
        self._foreign: dict[str, set[str]] = {}
        """The topics that are in each encoding that is not read."""

    def next_file(self) -> None:
        """Forget the keys of connections, which hold within one file."""
        if lost := sum(len(numbers) for batches in self._orphans.values() for _, numbers in batches):
            self._failed["a topic whose name was lost"] += lost
        self._connections, self._orphans = {}, {}

    def define(self, key: int, topic: str, kind: str, definition: str, encoding: str) -> None:
        """Say what the messages with this key are. Bags repeat this at their end, which makes up for a damaged one."""
        wanted = self._selection.may_want(topic) and not kind.endswith(_TRANSFORMS)
        self._connections.setdefault(key, _Connection(topic, kind, encoding, definition) if wanted else None)
        for batch, numbers in self._orphans.pop(key, ()):
            self._decode(self._connections[key], batch, numbers)

    def add_many(self, batch: Batch) -> None:
        """Take in some messages."""
        for key, rows in groups(batch.keys):
            if key in self._connections:
                self._decode(self._connections[key], batch.take(rows), rows + self.messages)
            else:
                self._orphans.setdefault(key, []).append(
                    (Batch.of(list(batch.take(rows).each())), rows + self.messages)
                )
        self._times.append(batch.times)
        self.messages += len(batch.times)

    def _decode(self, connection: _Connection | None, batch: Batch, numbers: Ints) -> None:
        """Decode some messages of one topic. `numbers` are their places in the bag."""
        if connection is None:
            return
        topic = connection.topic
        if batch.data.startswith(_ZSTD, int(batch.starts[0])):  # ROS 2 can compress each message
            batch = Batch.of([(key, time, inflate(data, "zstd", topic) or data) for key, time, data in batch.each()])
        buffer = np.frombuffer(batch.data, np.uint8)
        try:
            for layout, rows in self._by_layout(connection, batch):
                table = self._tables.setdefault(topic, TopicTable(topic))
                table.add(layout, numbers[rows], layout.numbers(buffer, batch.starts[rows]))
        except _UndefinedError:
            encoded = connection.encoding not in ("ros1", "cdr")
            (self._foreign.setdefault(connection.encoding, set()) if encoded else self._undefined).add(
                f"{topic} ({connection.kind})" if connection.kind else topic
            )

    def _by_layout(self, connection: _Connection, batch: Batch) -> Iterator[tuple[Layout, Ints]]:
        buffer = np.frombuffer(batch.data, np.uint8)
        for size, rows in groups(batch.ends - batch.starts):
            known = list(connection.layouts.get(size, ()))
            while len(rows):
                first = int(batch.starts[rows[0]])
                try:
                    layout = known.pop(0) if known else connection.learn(batch.data[first : first + size])
                    self._failed[connection.topic] += layout is None
                except EncodingError as error:
                    layout = None
                    self._foreign.setdefault(str(error), set()).add(connection.topic)
                if layout is None:
                    rows = rows[1:]
                elif (fits := layout.fits(buffer, batch.starts[rows])).any():
                    yield layout, rows[fits]
                    rows = rows[~fits]

    def channels(self, notes: list[str]) -> dict[str, Channel]:
        """Every chosen channel. What was left out is added to `notes`."""
        self.next_file()
        times, self._failed = np.concatenate(self._times), +self._failed
        believed = _believed(times, notes)
        self.began = float(times.min(where=believed, initial=np.inf))
        channels: dict[str, Channel] = {}
        for table in self._tables.values():
            channels |= (found := table.channels(times, believed, self._selection))
            self.unsteady.update(found if table.unsteady else ())
        if bulky := [topic for topic, table in self._tables.items() if table.bulky]:
            notes.append(f"Left out lists of more than {LONGEST_ARRAY} values, in {listing(sorted(bulky), 4)}.")
        if self._undefined:
            notes.append(
                f"Left out topics whose ROS types the bag does not define: {listing(sorted(self._undefined), 4)}. "
                "Record them in MCAP, which holds the definitions."
            )
        for encoding, topics in self._foreign.items():
            notes.append(
                f"Left out topics in the encoding {encoding}, which is not read: {listing(sorted(topics), 4)}. "
                "Record them in plain CDR, or export them as CSV."
            )
        if self._failed:
            notes.append(f"Could not decode {count(self._failed.total(), 'message')}, of {listing(self._failed, 4)}.")
        return channels


def _believed(times: Floats, notes: list[str]) -> Bools:
    believed = np.ones(len(times), dtype=bool)
    if len(suspects := strays(times, _DISORDER)):
        rest = np.delete(times, suspects)
        believed[suspects] = (times[suspects] > rest.min() - _DISORDER) & (times[suspects] < rest.max() + _DISORDER)
    if not believed.all():
        notes.append(f"Left out {count(int(np.count_nonzero(~believed)), 'message')} with a damaged time stamp.")
    return believed
