"""A MAVLink link: its packets become samples on the autopilot's clock, and events may go back as STATUSTEXT."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.alarms.events import ADVICE, Event
from keelwatch.live.feeds import Parser
from keelwatch.live.links import Link, Parcel
from keelwatch.logs.vehicle.binary import PADDING, Bytes
from keelwatch.logs.vehicle.mavlink import Decoder
from keelwatch.logs.vehicle.mavlink_messages import dialect
from keelwatch.logs.vehicle.mavlink_packets import Packets
from keelwatch.logs.vehicle.profiles import LEAK
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats

_OVERTAKEN = 24
"""A packet whose sequence number is behind by less than this came late. Further back, many were lost."""
_MOST_MESSAGES = 1000
"""Texts that may wait for a sample to carry them."""

_COMPONENT = 193
"""MAV_COMP_ID_ONBOARD_COMPUTER3. On BlueOS, 191 is its MAVLink server, and 194 its sonar service."""
_TEXT_BYTES = 50
_SEVERITIES = {"return": 2, "repair": 4, "continue": 5}
"""MAV_SEVERITY: critical, warning and notice."""
_ENDED_SEVERITY = 6
_TEXT_INTERVAL = 5.0
_REMINDER_INTERVAL = 30.0


class MavlinkParser(Parser):
    """Times each packet by the autopilot's uptime, so that a burst after a stall keeps its spacing."""

    remedy = (
        "A MAVLink link carries the channels of a telemetry log (.tlog), such as ATTITUDE.roll, and not those of "
        "DataFlash or ULog: fit the model on tlogs. If it was, turn on the autopilot's streams for this link."
    )

    def __init__(self, layout: Layout, name: str, system: int | None = None) -> None:
        super().__init__(layout)
        dialect()
        self.decoder = Decoder(list(layout.names), name, system)
        self._sequence: int | None = None
        self._leak = math.nan
        self._uptime = self._boot = math.nan
        """The last uptime heard, and the stamp of uptime 0."""
        self._lead = 0.0
        """The autopilot's clock less the time of arrival."""

    @property
    def heard(self) -> bool:
        """Whether an autopilot has spoken, and not just a ground station."""
        return self.decoder.profile is not None or not math.isnan(self._boot)

    def parse(self, parcels: Sequence[Parcel]) -> Floats:
        """One sample per packet that holds a channel of the model."""
        if not parcels:
            return self.blank(0)
        buffer, packets = self.decoder.find(b"".join(parcel.data for parcel in parcels))
        if not len(packets.start):
            return self.blank(0)
        ends = np.cumsum([len(parcel.data) for parcel in parcels])
        parcel_of = np.searchsorted(ends + (len(buffer) - PADDING - ends[-1]), packets.end)
        arrivals = np.array([parcel.arrival for parcel in parcels])[parcel_of]
        rows = self.blank(len(packets.start))
        rows[:, 0] = self._stamps(buffer, packets, arrivals)
        # Decoded with each packet's place as its time, every value says which row it belongs in.
        channels = self.decoder.decode(buffer, packets, np.arange(len(rows), dtype=float))
        self._note(packets, rows[:, 0])
        for name, place in self.hear(channels).items():
            rows[channels[name].time.astype(np.intp), place] = channels[name].values
        rows = rows[~np.isnan(rows[:, 1:]).all(axis=1)]
        if len(rows) and LEAK in self.layout.names:
            # The decoder tells of a leak once, and that must not hang on one packet's stamp being believed.
            flag = rows[:, self.layout.names.index(LEAK) + 1]
            flag[:] = np.fmax(np.fmax.accumulate(flag), self._leak)
            self._leak = flag[-1]
        return rows

    def _note(self, packets: Packets, stamps: Floats) -> None:
        """Keep what the autopilot has told of itself. A text that ended in an earlier batch is timed by this one."""
        for message in self.decoder.texts.take():
            self.messages.append(replace(message, time=float(stamps[min(int(message.time), len(stamps) - 1)])))
        del self.messages[:-_MOST_MESSAGES]
        platform = self.decoder.profile or ""
        if platform != self.platform or (packets.message == dialect().MAVLINK_MSG_ID_PARAM_VALUE).any():
            self.platform, self.parameters = platform, self.decoder.parameters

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


class Announcer:
    """Tells the ground station of events, in STATUSTEXT: the only packet that Keelwatch ever sends.

    It speaks as the vehicle's onboard computer. As a ground station it could mask the lost-link failsafe.
    """

    def __init__(self, link: Link, decoder: Decoder) -> None:
        self._link, self._decoder = link, decoder
        self._encoder = dialect().MAVLink(None, srcComponent=_COMPONENT)
        self._pending: Event | None = None
        self._told: int | None = None
        self._sent_at = -math.inf

    def tell(self, news: Sequence[Event], still_open: Event | None, now: float) -> None:
        """Send the most urgent untold news, unless the last text is too recent."""
        for event in news:
            waiting = self._pending
            if not waiting or waiting.id in (event.id, self._told) or _urgency(event) >= _urgency(waiting):
                self._pending = event
        if not self._pending and now - self._sent_at >= _REMINDER_INTERVAL:
            self._pending = still_open
        due, autopilot = now - self._sent_at >= _TEXT_INTERVAL, self._decoder.senders.autopilot
        if due and autopilot and self._pending and self._link.send(self._packet(self._pending, autopilot // 256)):
            self._encoder.seq = (self._encoder.seq + 1) % 256
            self._told, self._pending, self._sent_at = self._pending.id, None, now

    def _packet(self, event: Event, system: int) -> bytes:
        what = event.fault or ", ".join(event.channels)
        # An event that came and went between two texts is still told as a warning.
        ended = event.state == "closed" and event.id == self._told
        text = f"Keelwatch: ended: {what}" if ended else f"Keelwatch: {event.advice.upper()}: {what}"
        fitting = text.encode()[:_TEXT_BYTES].decode(errors="ignore").encode()
        self._encoder.srcSystem = system
        message = self._encoder.statustext_encode(_ENDED_SEVERITY if ended else _SEVERITIES[event.advice], fitting)
        return bytes(message.pack(self._encoder))


def _urgency(event: Event) -> int:
    return ADVICE.index(event.advice)
