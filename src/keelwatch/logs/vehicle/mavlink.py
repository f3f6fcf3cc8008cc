"""MAVLink packets become channels, in the same way from a telemetry log and from a live link."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keelwatch.logs.recording import Channel
from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.assembly import Selection, steps
from keelwatch.logs.vehicle.binary import PADDING, Bytes, Unpacker, groups, instances, records, text
from keelwatch.logs.vehicle.mavlink_messages import Message, message
from keelwatch.logs.vehicle.mavlink_packets import LONGEST_PACKET, Packets, find_packets
from keelwatch.logs.vehicle.profiles import ARMED, LEAK, Profile
from keelwatch.logs.vehicle.texts import Texts
from keelwatch.support.types import Floats, Ints

_HEARTBEAT, _SYS_STATUS, _PARAM_VALUE, _STATUSTEXT = 0, 1, 22, 253
_NO_AUTOPILOT, _PX4_AUTOPILOT, _GROUND_STATION = 8, 12, 6
_AUTOPILOT_COMPONENT = 1
_PROFILES = {10: profiles.ARDUROVER, 11: profiles.ARDUROVER, 12: profiles.ARDUSUB}
"""By MAV_TYPE: ground rover, surface boat, submarine."""
_ARMED_BIT, _LEAK_BIT = 128, 2
_INTEGER_PARAMETERS = {1: "<B", 2: "<b", 3: "<H", 4: "<h", 5: "<I", 6: "<i"}
"""By MAV_PARAM_TYPE. PX4 puts an integer's bytes into the float field, where ArduPilot converts its value."""
_TIMED = ("ATTITUDE", "ATTITUDE_QUATERNION", "SYSTEM_TIME", "GLOBAL_POSITION_INT", "RC_CHANNELS", "SCALED_PRESSURE")
"""Streamed messages whose `time_boot_ms` is current. In others it may be the time of an old measurement."""


class Decoder:
    """Decodes one link's or one log's packets, in as many batches as they come.

    The autopilot's channels are named `MESSAGE.field` or `MESSAGE[instance].field`. Those of any other
    sender carry its system and component, as in `DISTANCE_SENSOR[1]@1:194.current_distance`.
    """

    def __init__(self, channels: Sequence[str] | None = None, name: str = "the link") -> None:
        self.selection = Selection(name, channels)
        self.profile: Profile | None = None
        """The kind of vehicle, once its autopilot has sent a heartbeat."""
        self.texts = Texts()
        """The autopilot's STATUSTEXT."""
        self._parameters: dict[str, tuple[bytes, int]] = {}
        self.autopilots: list[tuple[int, int]] = []
        """The system and component of each autopilot that was heard. The first is the vehicle."""
        self._bystanders: set[int] = set()
        self._unpackers: dict[str, Unpacker] = {}
        self._derived = self.selection.choose([ARMED, LEAK])
        self._leak_given: bool | None = None
        self._unfinished = b""

    @property
    def parameters(self) -> dict[str, float]:
        """The latest value of each parameter that the autopilot has sent."""
        codes = _INTEGER_PARAMETERS if self.profile is profiles.PX4 else {}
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
        for identifier, sender, rows in _by_type_and_sender(packets):
            kind = message(identifier)
            if sender == vehicle and identifier in (_HEARTBEAT, _SYS_STATUS, _PARAM_VALUE, _STATUSTEXT):
                content = _payloads(buffer, packets, rows, kind)
                if identifier == _HEARTBEAT and ARMED in self._derived:
                    channels[ARMED] = Channel(time[rows], (content["base_mode"] & _ARMED_BIT > 0).astype(float))
                elif identifier == _PARAM_VALUE:
                    values = zip(
                        content["param_value"].view("V4").tolist(), content["param_type"].tolist(), strict=True
                    )
                    self._parameters |= zip(map(text, content["param_id"].tolist()), values, strict=True)
                elif identifier == _STATUSTEXT:
                    for at, piece in zip(
                        time[rows].tolist(), content[["text", "severity", "id"]].tolist(), strict=True
                    ):
                        self.texts.add(at, *piece)
                leaks += time[rows[_leak_reports(content)][:1]].tolist()
            if identifier in (_PARAM_VALUE, _STATUSTEXT):
                continue
            source = "" if sender == vehicle else "@{}:{}".format(*divmod(sender, 256))
            for instance, own in _instances(buffer, packets, rows, kind):
                unpacker = self._unpacker(f"{kind.name}{instance}{source}", kind, len(own))
                channels |= unpacker.channels(buffer, packets.payload[own], time[own], packets.length[own])
        return channels | self._leak(float(time[0]), min(leaks, default=None))

    def vehicle(self, buffer: Bytes, packets: Packets) -> int | None:
        """The sender that is the autopilot. Until a heartbeat says so, it is the likeliest one in these packets."""
        rows = np.flatnonzero(packets.message == _HEARTBEAT)
        if len(rows):
            rows = np.sort(rows[np.unique(packets.sender[rows], return_index=True)[1]])
            beats = _payloads(buffer, packets, rows, message(_HEARTBEAT))
            # Some companion computers and gimbals call themselves autopilots, so the autopilot's component goes first.
            heard = zip(packets.sender[rows].tolist(), beats["type"].tolist(), beats["autopilot"].tolist(), strict=True)
            for sender, kind, autopilot in sorted(heard, key=lambda beat: beat[0] % 256 != _AUTOPILOT_COMPONENT):
                if autopilot == _NO_AUTOPILOT or kind == _GROUND_STATION:
                    self._bystanders.add(sender)
                elif (address := divmod(sender, 256)) not in self.autopilots:
                    first = not self.autopilots or (
                        self.autopilots[0][0] == address[0] and address[1] == _AUTOPILOT_COMPONENT
                    )
                    self.autopilots.insert(0 if first else len(self.autopilots), address)
                    if first:
                        known = profiles.PX4 if autopilot == _PX4_AUTOPILOT else _PROFILES.get(kind)
                        self.profile = known or profiles.OTHER
        if self.autopilots:
            return self.autopilots[0][0] * 256 + self.autopilots[0][1]
        sent = Counter({sender: len(own) for sender, own in groups(packets.sender) if sender not in self._bystanders})
        return max(sent, key=lambda sender: (sender % 256 == _AUTOPILOT_COMPONENT, sent[sender]), default=None)

    def _unpacker(self, prefix: str, kind: Message, rows: int) -> Unpacker:
        if prefix not in self._unpackers:
            fields = {f"{prefix}.{field.name}": field for field in kind.numbers}
            chosen = self.selection.choose(list(fields), rows)
            self._unpackers[prefix] = Unpacker([replace(fields[name], name=name) for name in chosen])
        return self._unpackers[prefix]

    def _leak(self, now: float, leak_at: float | None) -> dict[str, Channel]:
        """The flag is 0 from the start and 1 from the first report on: water that has got in stays in."""
        samples = []
        if self._leak_given is None and (self.profile is profiles.ARDUSUB or leak_at is not None):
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


def _by_type_and_sender(packets: Packets) -> Iterator[tuple[int, int, Ints]]:
    for identifier, rows in groups(packets.message):
        for sender, own in groups(packets.sender[rows]):
            yield identifier, sender, rows[own]


def _instances(buffer: Bytes, packets: Packets, rows: Ints, kind: Message) -> Iterator[tuple[str, Ints]]:
    if kind.instance is None:
        yield "", rows
        return
    for label, own in instances(_payloads(buffer, packets, rows, kind)[kind.instance]).items():
        yield "" if (kind.instance, label) == ("port", "[0]") else label, rows[own]  # few vehicles have a second port


def _leak_reports(content: NDArray[Any]) -> Ints:
    """ArduSub reports a leak in words, and its newer releases in a status bit as well."""
    fields = content.dtype.names or ()
    if "text" in fields:
        return np.flatnonzero([profiles.tells_of_leak(text(line)) for line in content["text"].tolist()])
    if "onboard_control_sensors_health_extended" in fields:
        enabled, sound = (content[f"onboard_control_sensors_{part}_extended"] for part in ("enabled", "health"))
        return np.flatnonzero(enabled & ~sound & _LEAK_BIT)
    return np.empty(0, dtype=np.intp)
