"""What a watch says of the vehicle."""

from dataclasses import dataclass

from keelwatch.alarms.events import Event
from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.live.memory import Remembered
from keelwatch.live.wording import sentence
from keelwatch.support.types import State


@dataclass(frozen=True)
class Update:
    """The vehicle's state now, and what has happened since the last update."""

    state: str
    """"healthy", "fault", "inconclusive", or "stale" when the source or a channel is silent."""
    reason: str
    time: float | None = None
    """Of the latest row, in seconds of the source's clock from its first sample."""
    score: float | None = None
    advice: str | None = None
    """The most urgent since the advice was last cleared. It is "continue" only while the vehicle is being judged."""
    event: Event | None = None
    """The worst of the events that are open."""
    events: tuple[Event, ...] = ()
    """Those that opened, changed or closed."""
    notes: tuple[str, ...] = ()
    last: bool = False
    """The watch has ended."""
    action: str = ""
    """The advice as a sentence."""
    history: tuple[Remembered, ...] = ()
    """The open events, the worst and the latest, worst first."""
    thrusters: tuple[ThrusterHealth, ...] = ()
    cleared: tuple[Event, ...] = ()
    """The events that `Watcher.clear` has just put aside."""

    @property
    def worst(self) -> Event | None:
        """The worst event since the advice was last cleared, open or closed."""
        return self.history[0].event if self.history else None

    @property
    def cause(self) -> Remembered | None:
        """The worst event with its age, if there is advice to repair or return."""
        return self.history[0] if self.history and self.advice not in (None, "continue") else None

    def to_dict(self) -> State:
        """The status line, as plain JSON values."""
        cause = self.cause
        return {
            "type": "status",
            **{name: getattr(self, name) for name in ("state", "reason", "time", "score", "advice", "action")},
            "cause": cause and _cause(cause),
            "thrusters": [thruster.to_dict() for thruster in self.thrusters],
            "ended": self.last,
        }


def _cause(cause: Remembered) -> State:
    event, age = cause.event, None if cause.age is None else round(cause.age, 1)
    named = {name: getattr(event, name) for name in ("id", "state", "kind", "part", "start", "brief")}
    return named | {"summary": sentence(event), "age": age, "earlier": cause.earlier}
