"""A MAVLink link: its packets become samples on the autopilot's clock."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from keelwatch.live.columns import Columns
from keelwatch.live.links import Parcel
from keelwatch.live.parser import GRACE, Parser
from keelwatch.logs.recording import Channel
from keelwatch.logs.vehicle.assembly import Selection
from keelwatch.logs.vehicle.binary import PADDING, Bytes
from keelwatch.logs.vehicle.mavlink import Decoder
from keelwatch.logs.vehicle.mavlink_messages import dialect
from keelwatch.logs.vehicle.mavlink_packets import Packets
from keelwatch.logs.vehicle.profiles import LEAK, OTHER, remarks
from keelwatch.model.checker import Checker
from keelwatch.support.types import Floats

_OVERTAKEN = 24
"""A packet whose sequence number is behind by less than this came late. Further back, many were lost."""
_MOST_MESSAGES = 1000
"""Texts that may wait for a sample to carry them."""
_MOST_EARLY = 10_000


class MavlinkParser(Parser):
    """Times each packet by the autopilot's uptime, so that a burst after a stall keeps its spacing."""

    remedy = (
        "Turn on the autopilot's streams for this link. A model that Keelwatch 0.1 fitted on DataFlash or ULog knows "
        "only that format's names, so fit it again."
    )

    def __init__(self, checker: Checker, name: str) -> None:
        super().__init__(checker, name)
        dialect()
        self.decoder = Decoder(None, name, checker.options.system)
        self.decoder.selection = _Wanted(name, self.columns)
        self._early = self.columns.blank(0)
        """Samples that wait for a heartbeat, which says what their channels mean."""
        self._first_arrival = math.inf
        self._sequence: int | None = None
        self._leak = math.nan
        self._uptime = self._boot = math.nan
        """The last uptime heard, and the stamp of uptime 0."""
        self._lead = 0.0
        """The autopilot's clock less the time of arrival."""

    @property
    def heard(self) -> bool:
        """Whether an autopilot has spoken, and not just a ground station."""
        return bool(self.platform)

    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """One sample per packet that holds a channel of use."""
        if not parcels:
            return self.columns.blank(0)
        buffer, packets = self.decoder.find(b"".join(parcel.data for parcel in parcels))
        if not len(packets.start):
            return self.columns.blank(0)
        ends = np.cumsum([len(parcel.data) for parcel in parcels])
        parcel_of = np.searchsorted(ends + (len(buffer) - PADDING - ends[-1]), packets.end)
        stamps = self._stamps(buffer, packets, np.array([parcel.arrival for parcel in parcels])[parcel_of])
        # Decoded with each packet's place as its time, every value says which row it belongs in.
        channels = self.decoder.decode(buffer, packets, np.arange(len(stamps), dtype=float))
        self._note(packets, stamps, parcels[-1].arrival)
        rows = self._samples(channels, stamps)
        if self.platform and not len(self._early):
            return rows
        rows = self.columns.joined(self._early, rows)
        rows, self._early = (rows, rows[:0]) if self.platform else (rows[:0], rows[-_MOST_EARLY:])
        return rows

    def forget(self) -> None:
        """ArduSub tells of a leak again every 20 s for as long as the detector is wet."""
        self.decoder.forget_leak()
        self._leak = 0.0

    def _samples(self, channels: Mapping[str, Channel], stamps: Sequence[float]) -> Floats:
        places = self.columns.hear(channels)
        rows = self.columns.blank(len(stamps))
        rows[:, 0] = stamps
        for name, place in places.items():
            rows[channels[name].time.astype(np.intp), place] = channels[name].values
        rows = rows[~np.isnan(rows[:, 1:]).all(axis=1)]
        if len(rows) and LEAK in self.columns.places:
            # The decoder tells of a leak once, and that must not hang on one packet's stamp being believed.
            flag = rows[:, self.columns.places[LEAK]]
            flag[:] = np.fmax(np.fmax.accumulate(flag), self._leak)
            self._leak = flag[-1]
        return rows

    def _note(self, packets: Packets, stamps: Sequence[float], now: float) -> None:
        """Keep what the autopilot has told of itself. A text that ended in an earlier batch is timed by this one."""
        for message in self.decoder.texts.take():
            self.messages.append(replace(message, time=stamps[min(int(message.time), len(stamps) - 1)]))
        del self.messages[:-_MOST_MESSAGES]
        if not math.isnan(self._boot):
            self._first_arrival = min(self._first_arrival, now)
        platform = self.decoder.profile or (OTHER if now - self._first_arrival > GRACE else "")
        if platform != self.platform or (packets.message == dialect().MAVLINK_MSG_ID_PARAM_VALUE).any():
            self.platform, self.parameters = platform, self.decoder.parameters
            self.notes = tuple(remarks(platform, {}, self.parameters))

    def _stamps(self, buffer: Bytes, packets: Packets, arrivals: Floats) -> list[float]:
        """A packet that tells no time is stamped by how long after the last one that did it arrived."""
        uptimes = self.decoder.uptimes(buffer, packets).tolist()
        own = (packets.sender == self.decoder.vehicle(buffer, packets)).tolist()
        numbers = buffer[np.where(buffer[packets.start] == 0xFD, packets.start + 4, packets.start + 2)].tolist()
        stamps: list[float] = []
        untimed = 0
        for arrival, uptime, is_own, number in zip(arrivals.tolist(), uptimes, own, numbers, strict=True):
            late = is_own and self._sequence is not None and 0 < (self._sequence - number) % 256 < _OVERTAKEN
            if is_own and not late:
                self._sequence = number
            if math.isnan(uptime):
                stamps.append(-math.inf if late else arrival + self._lead)
                continue
            if math.isnan(self._boot):
                self._boot = arrival - uptime
            stamp = self._boot + uptime
            if uptime >= self._uptime and not late:
                # Those that a stall held up with this packet were sent before it.
                stamps[untimed:] = (min(earlier, stamp) for earlier in stamps[untimed:])
                self._lead = stamp - arrival
            stamps.append(stamp)
            self._uptime, untimed = uptime, len(stamps)
        return stamps


class _Wanted(Selection):
    """Decodes only the channels that would be kept."""

    def __init__(self, name: str, columns: Columns) -> None:
        super().__init__(name, None)
        self._columns = columns

    def could_choose(self, prefix: str) -> bool:
        """A named value may be a leak detector's, under any name."""
        return prefix.startswith("NAMED_VALUE") or self._columns.knows_any(prefix)

    def choose(self, names: Sequence[str], rows: int = 0) -> list[str]:
        return list(filter(self._columns.wants, names))
