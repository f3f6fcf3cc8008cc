"""What BlueOS's recorder writes: an MCAP file of everything on the vehicle's bus, MAVLink among it."""

import re
from array import array
from contextlib import suppress
from pathlib import Path

import numpy as np

from keelwatch.errors import ReadError
from keelwatch.logs.marine.mavlink_json import Packer
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.vehicle import tlog
from keelwatch.logs.vehicle.binary import PADDING
from keelwatch.logs.vehicle.mavlink_packets import find_packets
from keelwatch.logs.vehicle.ros_batch import Batch
from keelwatch.logs.vehicle.ros_mcap import read_mcap
from keelwatch.support.types import Ints
from keelwatch.support.words import count, listing

_RAW, _JSON, _BY_TYPE = range(3)
_TOPICS = re.compile(r"(mavlink_raw/out)|(mavlink/out)|(mavlink/\d+/\d+/\w+)")
"""The same messages come as packets (in newer releases), as JSON, and as JSON again by sender and type."""
_ON_THE_BUS = "mavlink/", "mavlink_raw/"
_SURVEYED = 5000
"""Messages within which MAVLink must show. The recorder starts on a heartbeat, so it is among the first."""


def is_recording(path: Path) -> bool:
    """Whether an MCAP file holds MAVLink from BlueOS."""
    survey = _Survey()
    with suppress(StopIteration):
        read_mcap(path, survey)
    return survey.found


def read(path: Path, options: ReadOptions) -> Recording:
    """Read the MAVLink in a recording, to the channels that a telemetry log of it would give."""
    bus = _Bus()
    notes = read_mcap(path, bus)
    if bus.others:
        notes.append(f"Only MAVLink was read, and not {listing(sorted(bus.others), 4)}.")
    source = bus.fullest()
    if source == _RAW:
        buffer = np.frombuffer(b"".join([*bus.raw, bytes(PADDING)]), dtype=np.uint8)
        packets = find_packets(buffer)
        numbers: Ints = np.searchsorted(np.cumsum(list(map(len, bus.raw))), packets.start, side="right")
        if (lost := len(bus.raw) - len(numbers)) > 0:
            notes.append(f"Skipped {count(lost, 'packet')} with a bad checksum or an unknown type.")
    else:
        packer = bus.packers[source]
        buffer, packets, numbers = packer.packets()
        if packer.failed:
            notes.append(f"Could not decode {count(packer.failed.total(), 'message')}: {listing(packer.failed, 4)}.")
    if not len(numbers):
        problem = f"{path.name} is a BlueOS recording with no MAVLink message that can be read."
        raise ReadError(" ".join([problem, *notes, "Check the autopilot's .BIN log of the same dive."]))
    return tlog.decode(path, buffer, packets, np.frombuffer(bus.times[source])[numbers], options, notes)


class _Survey:
    def __init__(self) -> None:
        self.found = False
        self._messages = 0

    def define(self, key: int, topic: str, kind: str, definition: str, encoding: str) -> None:
        self.found = _TOPICS.fullmatch(topic) is not None
        if self.found:
            raise StopIteration

    def add_many(self, batch: Batch) -> None:
        self._messages += len(batch.keys)
        if self._messages > _SURVEYED:
            raise StopIteration


class _Bus:
    """Keeps the messages of the best source that the recording has had so far."""

    def __init__(self) -> None:
        self.raw: list[bytes] = []
        self.packers = {_JSON: Packer(), _BY_TYPE: Packer()}
        self.times = {source: array("d") for source in (_RAW, _JSON, _BY_TYPE)}
        self.others: set[str] = set()
        self._takers = {_RAW: self.raw.append} | {source: packer.add for source, packer in self.packers.items()}
        self._sources: dict[int, int] = {}

    def define(self, key: int, topic: str, kind: str, definition: str, encoding: str) -> None:
        if match := _TOPICS.fullmatch(topic):
            sources = self._sources | {key: (match.lastindex or 1) - 1}
            best = min(sources.values())
            self._sources = {key: source for key, source in sources.items() if source == best}
        elif not topic.startswith(_ON_THE_BUS):
            self.others.add(topic)

    def add_many(self, batch: Batch) -> None:
        for key, time, data in batch.take(np.flatnonzero(np.isin(batch.keys, list(self._sources)))).each():
            source = self._sources[key]
            self.times[source].append(time)
            self._takers[source](data)

    def fullest(self) -> int:
        return max(self.times, key=lambda source: len(self.times[source]))
