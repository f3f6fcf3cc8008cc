"""Telling the ground station, in STATUSTEXT: the only packet that Keelwatch ever sends to a vehicle's link."""

import math

from keelwatch.alarms.events import ADVICE, Event, worst_first
from keelwatch.checks.leak import LEAK
from keelwatch.live.links import Link
from keelwatch.live.update import Update
from keelwatch.live.wording import label, status_text
from keelwatch.logs.recording import CRITICAL, INFO, NOTICE, WARNING
from keelwatch.logs.vehicle.mavlink_messages import dialect
from keelwatch.logs.vehicle.mavlink_senders import Senders

_COMPONENT = 193
"""MAV_COMP_ID_ONBOARD_COMPUTER3. On BlueOS, 191 is its MAVLink server, and 194 its sonar service."""
_SEVERITIES = {"return": CRITICAL, "repair": WARNING, "continue": NOTICE}
_TEXT_INTERVAL = 5.0
_REMINDER_INTERVAL = 30.0


class Announcer:
    """A ground station shows the latest text, so none is ever milder than the advice that stands.

    It speaks as the vehicle's onboard computer. As a ground station it could mask the lost-link failsafe.
    """

    def __init__(self, link: Link, senders: Senders) -> None:
        self._link, self._senders = link, senders
        self._encoder = dialect().MAVLink(None, srcComponent=_COMPONENT)
        self._untold: dict[int, Event] = {}
        self._told: Event | None = None
        self._sent_at = -math.inf

    def tell(self, update: Update, now: float) -> None:
        """Send the worst untold news, or a reminder. Only news that is worse than the last text goes at once."""
        worst, autopilot = update.worst, self._senders.autopilot
        untold = self._untold | {event.id: event for event in update.events}
        self._untold = {key: event for key, event in untold.items() if worst and _rank(event) >= _rank(worst)}
        if not (autopilot and (event := self._next(update, now))):
            return
        if self._link.send(self._packet(event, autopilot // 256)):
            self._encoder.seq = (self._encoder.seq + 1) % 256
            self._untold.pop(event.id, None)
            self._told, self._sent_at = event, now

    def _next(self, update: Update, now: float) -> Event | None:
        if self._untold:
            event = worst_first(self._untold.values())[0]
            is_worse = self._told is None or _rank(event) > _rank(self._told)
            return event if is_worse or now - self._sent_at >= _TEXT_INTERVAL else None
        if update.worst is None or now - self._sent_at < _REMINDER_INTERVAL:
            return None
        if update.advice == "return":
            return update.worst
        return update.event if update.event and _rank(update.event) >= _rank(update.worst) else None

    def _packet(self, event: Event, system: int) -> bytes:
        # An event that came and went between two texts is still a warning, and a reason to return never ends.
        was_told = self._told is not None and self._told.id == event.id
        has_ended = was_told and event.state == "closed" and event.advice != "return"
        severity, lead = (INFO, "ended") if has_ended else (_SEVERITIES[event.advice], label(event))
        self._encoder.srcSystem = system
        return bytes(self._encoder.statustext_encode(severity, status_text(lead, event).encode()).pack(self._encoder))


def _rank(event: Event) -> tuple[bool, int]:
    return event.kind == LEAK, ADVICE.index(event.advice)
