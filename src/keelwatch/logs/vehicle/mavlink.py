"""MAVLink packets become channels, in the same way from a telemetry log and from a live link."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.logs.recording import Channel
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import Selection, steps
from keelwatch.logs.vehicle.binary import PADDING, Bytes, Field, groups, instances, records, text, unpacked
from keelwatch.logs.vehicle.mavlink_messages import Message, definitions, message
from keelwatch.logs.vehicle.mavlink_packets import LONGEST_PACKET, Packets, find_packets
from keelwatch.logs.vehicle.mavlink_senders import Senders
from keelwatch.logs.vehicle.profiles import ARMED, LEAK
from keelwatch.logs.vehicle.texts import Texts
from keelwatch.support.types import Bools, Floats, Ints

_HEARTBEAT, _SYS_STATUS, _PARAM_VALUE, _STATUSTEXT = 0, 1, 22, 253
_STATES = {_HEARTBEAT, _SYS_STATUS, _PARAM_VALUE, _STATUSTEXT}
"""These are read whichever channels are chosen."""
ARMED_BIT = 128
_LEAK_BITS = {"_extended": 2, "": 0x20000000}
"""By the ending of SYS_STATUS's fields. The second is what ArduSub listened for before MAVLink had a bit for leaks."""
_INTEGER_PARAMETERS = {1: "<B", 2: "<b", 3: "<H", 4: "<h", 5: "<I", 6: "<i"}
"""By MAV_PARAM_TYPE. PX4 puts an integer's bytes into the float field, where ArduPilot converts its value."""
_TIMED = ("ATTITUDE", "ATTITUDE_QUATERNION", "SYSTEM_TIME", "GLOBAL_POSITION_INT", "RC_CHANNELS", "SCALED_PRESSURE")
"""Streamed messages whose `time_boot_ms` is current. In others it may be the time of an old measurement."""


class Decoder:
    """Decodes one link's or one log's packets, in as many batches as they come.

    The autopilot's channels are named `MESSAGE.field` or `MESSAGE[instance].field`. Those of any other
    sender carry its system and component, as in `DISTANCE_SENSOR[1]@1:194.current_distance`.
    """

    def __init__(
        self, channels: Sequence[str] | None = None, name: str = "the link", system: int | None = None
    ) -> None:
        self.selection = Selection(name, channels)
        self.senders = Senders(system)
        self.leaking: set[int] = set()
        """The systems that have reported a leak, whether they are the vehicle or not."""
        self.texts = Texts()
        """The autopilot's STATUSTEXT."""
        self._parameters: dict[str, tuple[bytes, int]] = {}
        self._used: dict[int, bool] = {}
        self._fields: dict[str, list[Field]] = {}
        self._derived = self.selection.choose([ARMED, LEAK])
        self._leak_given: bool | None = None
        self._unfinished = b""

    @property
    def profile(self) -> str | None:
        """The kind of vehicle, once its autopilot has sent a heartbeat."""
        return None if self.senders.autopilot is None else self.senders.autopilots[self.senders.autopilot]

    @property
    def parameters(self) -> dict[str, float]:
        """The latest value of each parameter that the autopilot has sent."""
        codes = _INTEGER_PARAMETERS if self.profile == profiles.PX4 else {}
        sent = self._parameters.items()
        return {name: float(struct.unpack_from(codes.get(kind, "<f"), raw)[0]) for name, (raw, kind) in sent}

    def find(self, data: bytes) -> tuple[Bytes, Packets]:
        """The packets that the next bytes of a stream complete, in order, and the buffer that they lie in."""
        data = self._unfinished + data
        buffer = np.frombuffer(data + bytes(PADDING), dtype=np.uint8)
        packets = find_packets(buffer)
        self._unfinished = data[max(int(packets.end.max(initial=0)), len(data) - LONGEST_PACKET) :]
        return buffer, packets

    def uptimes(self, buffer: Bytes, packets: Packets) -> Floats:
        """The seconds since boot at which the autopilot sent each packet. NaN for those that do not say."""
        seconds = np.full(len(packets.start), np.nan)
        own = np.flatnonzero(packets.sender == self.vehicle(buffer, packets))
        for identifier, rows in groups(packets.message[own]):
            if (kind := message(identifier)).name in _TIMED:
                seconds[own[rows]] = _payloads(buffer, packets, own[rows], kind)["time_boot_ms"] / 1e3
        return seconds

    def decode(self, buffer: Bytes, packets: Packets, time: Floats) -> dict[str, Channel]:
        """The channels in some packets, whose times never decrease."""
        if not len(time):
            return {}
        vehicle = self.vehicle(buffer, packets)
        channels: dict[str, Channel] = {}
        leaks: list[float] = []
        for identifier, sender, rows in _by_type_and_sender(packets, self._is_used):
            kind = message(identifier)
            if identifier in (_SYS_STATUS, _STATUSTEXT):
                # A detector in another enclosure reports as another component of the system.
                for row in rows[self._leak_reports(_payloads(buffer, packets, rows, kind), sender)][:1]:
                    self.leaking.add(sender // 256)
                    leaks += [float(time[row])] if vehicle and sender // 256 == vehicle // 256 else []
            if sender == vehicle and identifier in (_HEARTBEAT, _PARAM_VALUE, _STATUSTEXT):
                channels |= self._state(identifier, _payloads(buffer, packets, rows, kind), time[rows])
            if identifier in (_PARAM_VALUE, _STATUSTEXT):
                continue
            source = "" if sender == vehicle else "@{}:{}".format(*divmod(sender, 256))
            for instance, own in _instances(buffer, packets, rows, kind):
                if fields := self._chosen(f"{kind.name}{instance}{source}", kind, len(own)):
                    channels |= unpacked(fields, buffer, packets.payload[own], time[own], packets.length[own])
        return channels | self._leak(float(time[0]), min(leaks, default=None))

    def vehicle(self, buffer: Bytes, packets: Packets) -> int | None:
        """The sender that is the autopilot. Until a heartbeat says so, it is the likeliest one in these packets."""
        if len(rows := np.flatnonzero(packets.message == _HEARTBEAT)):
            rows = np.sort(rows[np.unique(packets.sender[rows], return_index=True)[1]])
            beats = _payloads(buffer, packets, rows, message(_HEARTBEAT))[["type", "autopilot"]]
            for sender, beat in zip(packets.sender[rows].tolist(), beats.tolist(), strict=True):
                self.senders.hear(sender, *beat)
        return self.senders.vehicle(packets.sender)

    def _is_used(self, identifier: int) -> bool:
        if identifier not in self._used:
            self._used[identifier] = identifier in _STATES or self.selection.may_want(definitions()[identifier].msgname)
        return self._used[identifier]

    def forget_leak(self) -> None:
        """Take the hull to be dry again, until the next report."""
        self._leak_given = None

    def _state(self, identifier: int, content: NDArray[Any], time: Floats) -> dict[str, Channel]:
        """Take in the autopilot's parameters and texts. Its heartbeats give a channel."""
        if identifier == _PARAM_VALUE:
            # A ground station may fetch the whole list again and again, and only the last of each counts.
            content = content[np.sort(len(content) - 1 - np.unique(content["param_id"][::-1], return_index=True)[1])]
            values = zip(content["param_value"].view("V4").tolist(), content["param_type"].tolist(), strict=True)
            self._parameters |= zip(map(text, content["param_id"].tolist()), values, strict=True)
        elif identifier == _STATUSTEXT:
            for at, piece in zip(time.tolist(), content[["text", "severity", "id"]].tolist(), strict=True):
                self.texts.add(at, *piece)
        elif ARMED in self._derived:
            return {ARMED: Channel(time, (content["base_mode"] & ARMED_BIT > 0).astype(float))}
        return {}

    def _chosen(self, prefix: str, kind: Message, rows: int) -> list[Field]:
        if prefix not in self._fields:
            fields = {f"{prefix}.{field.name}": field for field in kind.numbers}
            chosen = self.selection.choose(list(fields), rows)
            self._fields[prefix] = [replace(fields[name], name=name) for name in chosen]
        return self._fields[prefix]

    def _leak_reports(self, content: NDArray[Any], sender: int) -> Bools:
        """Which of some STATUSTEXT or SYS_STATUS packets tell of a leak."""
        if "text" in (content.dtype.names or ()):
            return np.array([profiles.tells_of_leak(text(line)) for line in content["text"].tolist()])
        # From an autopilot, and on any other vehicle, the old bit means obstacle avoidance.
        endings = (
            _LEAK_BITS if self.profile == profiles.ARDUSUB and sender not in self.senders.autopilots else ["_extended"]
        )
        reports = np.zeros(len(content), dtype=bool)
        for ending in endings:
            enabled, sound = (content[f"onboard_control_sensors_{part}{ending}"] for part in ("enabled", "health"))
            reports |= enabled & ~sound & _LEAK_BITS[ending] > 0
        return reports

    def _leak(self, now: float, leak_at: float | None) -> dict[str, Channel]:
        """The flag is 0 from the start and 1 from the first report on: water that has got in stays in."""
        samples = []
        if self._leak_given is None and (self.profile == profiles.ARDUSUB or leak_at is not None):
            samples.append((now, False))
        if leak_at is not None and not self._leak_given:
            samples.append((leak_at, True))
        if not samples or LEAK not in self._derived:
            return {}
        self._leak_given = samples[-1][1]
        return {LEAK: steps(samples)}


def _payloads(buffer: Bytes, packets: Packets, rows: Ints, kind: Message) -> NDArray[Any]:
    """The payloads of some packets of one type, as a structured array."""
    return records(buffer, packets.payload[rows], kind.size, packets.length[rows]).view(kind.dtype)[:, 0]


def unused_types(selection: Selection) -> set[int]:
    """The IDs of the messages that hold no chosen channel, and tell nothing of the vehicle's state."""
    unchosen = {identifier for identifier, kind in definitions().items() if not selection.could_choose(kind.msgname)}
    return unchosen - _STATES


def _by_type_and_sender(packets: Packets, is_used: Callable[[int], bool]) -> Iterator[tuple[int, int, Ints]]:
    for identifier, rows in groups(packets.message):
        for sender, own in groups(packets.sender[rows]) if is_used(identifier) else ():
            yield identifier, sender, rows[own]


def _instances(buffer: Bytes, packets: Packets, rows: Ints, kind: Message) -> Iterator[tuple[str, Ints]]:
    if kind.instance is None:
        yield "", rows
        return
    for label, own in instances(_payloads(buffer, packets, rows, kind)[kind.instance]).items():
        yield "" if (kind.instance, label) == ("port", "[0]") else label, rows[own]  # few vehicles have a second port
