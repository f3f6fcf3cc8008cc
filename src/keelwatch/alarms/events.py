"""Alarms as labelled intervals, and the one order in which every surface shows them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from keelwatch.checks.leak import LEAK
from keelwatch.methods.evidence import Evidence
from keelwatch.methods.finding import RESERVED, Finding

ADVICE = ("continue", "repair", "return")
"""In rising order of urgency."""
ACTIONS = {
    "continue": "There is no need to surface for this alone. Look into it if it comes back.",
    "repair": "You can finish the mission with care, but have it looked at before the next one.",
    "return": "Surface or return now, and find the cause before the next mission.",
}
"""What each means, where no check has more to say."""
ANOMALY = "anomaly"
"""The kind of an event that a model raised."""


@dataclass(frozen=True)
class Event:
    """A stretch of alarm with one cause. Times are seconds from the log's start. Events may overlap."""

    id: int
    state: str
    """"open" or "closed"."""
    start: float
    end: float
    """The last time in alarm so far."""
    peak: float
    channels: tuple[str, ...]
    """Most responsible first."""
    evidence: tuple[Evidence, ...]
    """In the order of `channels`."""
    diagnosis: Finding | None = None
    advice: str = ""
    """"continue", "repair" or "return"."""
    kind: str = ANOMALY
    """"anomaly" if a model raised it, and otherwise what a check found, such as "leak" or "weak thruster"."""
    part: str = ""
    """The part of the vehicle, where that is known."""
    summary: str = ""
    """A sentence that says what happened, and when."""
    action: str = ""
    """A sentence that says what to do."""
    brief: str = ""
    """A few words for a status line."""
    explains: bool = False
    """It disturbs the whole vehicle, and so accounts for anomalies that come with it."""

    @property
    def fault(self) -> str | None:
        """The known fault that it was diagnosed as."""
        return self.diagnosis.label if self.diagnosis and self.diagnosis.label not in RESERVED else None

    @property
    def title(self) -> str | None:
        """What to head it with: the fault's name, unless that is unknown or only a guess."""
        if self.kind != ANOMALY:
            return self.kind
        return self.fault if self.diagnosis and self.diagnosis.sure else None

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return vars(self) | {
            "channels": list(self.channels),
            "evidence": [asdict(item) for item in self.evidence],
            "diagnosis": self.diagnosis and self.diagnosis.to_dict(),
        }

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Event:
        """The inverse of `to_dict`."""
        parts: dict[str, Any] = {
            "channels": tuple(values["channels"]),
            "evidence": tuple(Evidence(**item) for item in values["evidence"]),
            "diagnosis": values["diagnosis"] and Finding(**values["diagnosis"]),
        }
        return cls(**{**values, **parts})


def urgency(event: Event) -> tuple[int, ...]:
    """How bad its news is: a leak, then what is grave, then a known cause before an unexplained departure."""
    level = ADVICE.index(event.advice) if event.advice else 0
    is_grave = event.advice == "return" or (event.explains and level > 0)
    return event.kind == LEAK, is_grave, is_grave and event.explains, level, event.kind != ANOMALY


def worst_first(events: Iterable[Event]) -> list[Event]:
    """The events by urgency, and those of equal urgency by time. The first is a mission's main event."""
    return sorted(sorted(events, key=lambda event: (event.start, event.id)), key=urgency, reverse=True)


def most_urgent(advice: Iterable[str]) -> str | None:
    """The most urgent of some advice, or None if there is none."""
    return max(advice, key=ADVICE.index, default=None)
