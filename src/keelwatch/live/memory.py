"""The events that a watch keeps in mind. They outlast a reboot, and go only when someone clears them."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from keelwatch.alarms.events import Event, worst_first

_LATEST = 8
"""Closed events that are kept for being recent, beside the worst with each advice."""


@dataclass(frozen=True)
class Remembered:
    """An event, and how long ago it began."""

    event: Event
    age: float | None = None
    """In seconds. None if the computer's clock cannot tell."""
    earlier: bool = False
    """It comes from a watch before this one, so its times are not on the present clock."""


class Memory:
    """Holds a bounded number of events, and never lets go of one that sets the advice."""

    def __init__(self, earlier: Iterable[Remembered] = ()) -> None:
        self._kept: dict[int, Remembered] = {}
        """By the event's number, which is negative for one from an earlier watch."""
        self._began: dict[int, float] = {}
        """When each began, on `time.monotonic`."""
        for place, each in enumerate(earlier, 1):
            self._kept[-place] = Remembered(replace(each.event, id=-place, state="closed"), earlier=True)
            self._began[-place] = math.nan if each.age is None else time.monotonic() - each.age
        self._prune()

    def add(self, events: Iterable[Event], latest: float) -> None:
        """Take events that are new or have changed, when the stream's clock reads `latest`."""
        for event in events:
            self._kept[event.id] = Remembered(event)
            self._began.setdefault(event.id, time.monotonic() - max(latest - event.start, 0))
        self._prune()

    def clear(self) -> tuple[Event, ...]:
        """Put aside the events that have closed, and give them."""
        closed = tuple(each.event for each in self._kept.values() if each.event.state == "closed")
        self._forget(event.id for event in closed)
        return closed

    def recall(self, latest: float) -> tuple[Remembered, ...]:
        """What is kept, worst first."""
        events = worst_first(each.event for each in self._kept.values())
        return tuple(self._aged(self._kept[event.id], latest) for event in events)

    def _aged(self, kept: Remembered, latest: float) -> Remembered:
        """A replay runs ahead of the computer's clock, and a silent link falls behind it, so the longer age counts."""
        age = time.monotonic() - self._began[kept.event.id]
        if not kept.earlier:
            age = max(age, latest - kept.event.start)
        return replace(kept, age=None if math.isnan(age) else age)

    def _prune(self) -> None:
        closed = [each.event for each in self._kept.values() if each.event.state == "closed"]
        if len(closed) > _LATEST:
            worst = {event.advice: event.id for event in reversed(worst_first(closed))}
            self._forget(event.id for event in closed[:-_LATEST] if worst[event.advice] != event.id)

    def _forget(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            del self._kept[number], self._began[number]
