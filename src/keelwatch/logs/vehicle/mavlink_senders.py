"""Which of the senders on a MAVLink link is the vehicle."""

from collections import Counter

from keelwatch.logs.vehicle import profiles
from keelwatch.logs.vehicle.binary import groups
from keelwatch.support.types import Ints

_NO_AUTOPILOT, _PX4_AUTOPILOT, _GROUND_STATION = 8, 12, 6
_AUTOPILOT_COMPONENT = 1
_PROFILES = {10: profiles.ARDUROVER, 11: profiles.ARDUROVER, 12: profiles.ARDUSUB}
"""By MAV_TYPE: ground rover, surface boat, submarine."""


class Senders:
    """Learns from heartbeats. A sender is 256 times its system's ID, plus its component's.

    The vehicle is the autopilot of `system`, or else of the first system that is heard.
    """

    def __init__(self, system: int | None = None) -> None:
        self.system = system
        self.autopilots: dict[int, str] = {}
        """Every autopilot that was heard, in order."""
        self.autopilot: int | None = None
        """The vehicle's, once it has sent a heartbeat."""
        self._bystanders: set[int] = set()

    @property
    def systems(self) -> list[int]:
        """The IDs of the systems that have an autopilot."""
        return list(dict.fromkeys(sender // 256 for sender in self.autopilots))

    def hear(self, sender: int, kind: int, autopilot: int) -> None:
        """Take in a heartbeat's MAV_TYPE and MAV_AUTOPILOT."""
        if autopilot == _NO_AUTOPILOT or kind == _GROUND_STATION:
            self._bystanders.add(sender)
            return
        profile = profiles.PX4 if autopilot == _PX4_AUTOPILOT else _PROFILES.get(kind, profiles.OTHER)
        self.autopilots.setdefault(sender, profile)
        # Some companion computers and gimbals call themselves autopilots, so the autopilot's component goes first.
        candidates = [each for each in self.autopilots if self.system in (None, each // 256)]
        self.autopilot = min(candidates, key=lambda each: each % 256 != _AUTOPILOT_COMPONENT, default=None)

    def vehicle(self, senders: Ints) -> int | None:
        """The autopilot. Until a heartbeat says which it is, the likeliest among the senders of some packets."""
        if self.autopilot is not None:
            return self.autopilot
        sent = Counter({sender: len(rows) for sender, rows in groups(senders) if sender not in self._bystanders})
        candidates = (sender for sender in sent if self.system in (None, sender // 256))
        return max(candidates, key=lambda sender: (sender % 256 == _AUTOPILOT_COMPONENT, sent[sender]), default=None)
