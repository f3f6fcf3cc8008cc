"""Events with their diagnosis and advice, from a bounded history of rows."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from keelwatch.alarms.anomalies import AnomalyTracker
from keelwatch.alarms.events import Event
from keelwatch.alarms.readings import Readings
from keelwatch.diagnosis.advice import advised
from keelwatch.methods.finding import Finding
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools

DIAGNOSIS_ROWS = 512
"""An event is diagnosed from at most this many of its last rows."""
_LEAD_ROWS = 128
"""Kept before those, for filters to settle on."""
_REVIEW_ROWS = (5, 128)
"""An open event is diagnosed again when it has grown by half, but within these limits."""

Explain = Callable[[Event, Frames, bool], Finding]
"""Takes an event, the rows around it, and whether those reach back to the mission's first data."""


class Episodes:
    """Follows one mission. A closed event's diagnosis rests on the same rows however the mission was cut."""

    def __init__(self, layout: Layout, explain: Explain, advice: Mapping[str, str], fewest_rows: int = 0) -> None:
        self._layout, self._explain, self._advice = layout, explain, advice
        self._tracker = AnomalyTracker(layout)
        self._rows = max(DIAGNOSIS_ROWS + _LEAD_ROWS + self._tracker.quiet_rows, fewest_rows)
        self._blocks: deque[Frames] = deque()
        self._held = 0
        self._first_data = np.inf
        self._changed: Event | None = None
        self._reviewed: Event | None = None

    def push(self, readings: Readings) -> tuple[Bools, list[Event]]:
        """Each row's alarm, and the events that these rows closed."""
        frames = readings.frames
        while self._blocks and self._held - len(self._blocks[0]) > self._rows + self._tracker.quiet_rows:
            self._held -= len(self._blocks.popleft())
        self._blocks.append(frames)
        self._held += len(frames)
        if self._first_data == np.inf:
            self._first_data = frames.time[has_data(frames, self._layout)].min(initial=np.inf)
        alarm, touched = self._tracker.push(readings)
        if touched:
            self._changed = touched[-1] if touched[-1].state == "open" else None
        return alarm, [self._diagnosed(event) for event in touched if event.state == "closed"]

    def provisional(self) -> list[Event]:
        """The open event, if it has changed since the last call."""
        event, self._changed, last = self._changed, None, self._reviewed
        if event is None:
            return []
        if last and (last.id, last.channels[0]) == (event.id, event.channels[0]):
            due = np.clip((last.end - last.start) / self._layout.step / 2, *_REVIEW_ROWS)
            if event.end - last.end < due * self._layout.step:
                return [self._advised(event, last.diagnosis)]
        self._reviewed = self._diagnosed(event)
        return [self._reviewed]

    def close(self) -> list[Event]:
        """Close the open event, if there is one."""
        return [self._diagnosed(event) for event in self._tracker.close()]

    def _diagnosed(self, event: Event) -> Event:
        # An event closes only after its quiet rows, so those have always arrived.
        step = self._layout.step
        until = event.end + (self._tracker.quiet_rows - 0.5) * step
        since = min(until, self._blocks[-1].time[-1] + step / 2) - self._rows * step
        near = Frames.join([block for block in self._blocks if block.time[-1] >= since]).between(since, until)
        return self._advised(event, self._explain(event, near, since <= self._first_data))

    def _advised(self, event: Event, finding: Finding | None) -> Event:
        return advised(replace(event, diagnosis=finding), self._advice)
