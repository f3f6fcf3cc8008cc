"""One stretch of a watch, between two restarts of the source's clock."""

import math
from dataclasses import replace

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.checks.base import LEAST_COVERAGE
from keelwatch.logs.recording import Recording
from keelwatch.model.checker import Checker
from keelwatch.model.model import Model
from keelwatch.model.stream import Status


class Mission:
    """A stream whose events are numbered on from the missions before it."""

    def __init__(self, checker: Checker, last_id: int = 0) -> None:
        self._stream = checker.stream()
        self._silence = _Silence(checker) if isinstance(checker, Model) else None
        self._first_id = self.last_id = last_id
        self.latest = -math.inf
        """The time of the last sample."""

    def push(self, chunk: Recording) -> list[Event]:
        """Judge the next samples."""
        events = self._numbered(self._stream.push(chunk))
        clocks = (channel.time for channel in chunk.channels.values())
        self.latest = max([self.latest, *(float(time[-1]) for time in {id(t): t for t in clocks if len(t)}.values())])
        if self._silence and self._stream.translation:
            self._silence.hear(self._stream.translation.log)
        return events

    def close(self) -> list[Event]:
        """Close every open event."""
        return self._numbered(self._stream.close())

    @property
    def status(self) -> Status:
        """The stream's state at its latest row."""
        status = self._stream.status
        return replace(status, event=self._numbered([status.event])[0]) if status.event else status

    @property
    def silent(self) -> list[str]:
        """The channels that a model needs, and that have stopped while others go on."""
        return self._silence.silent(self.latest) if self._silence else []

    def _numbered(self, events: list[Event]) -> list[Event]:
        events = [replace(event, id=event.id + self._first_id) for event in events]
        self.last_id = max([self.last_id, *(event.id for event in events)])
        return events


class _Silence:
    """When each of a model's channels last spoke."""

    def __init__(self, model: Model) -> None:
        self._layout = layout = model.layout
        self._seen = np.full(len(layout.columns), -np.inf)
        holds = np.array([column.hold for column in layout.columns]) + layout.step
        self._holds = np.minimum(holds, np.finfo(float).max)  # even a state must be heard once
        self._needed = np.array(model.presence) > LEAST_COVERAGE

    def hear(self, chunk: Recording) -> None:
        by_clock: dict[int, dict[str, int]] = {}
        for name, column in self._layout.locate(list(chunk.channels)).items():
            by_clock.setdefault(id(chunk.channels[name].time), {})[name] = column
        for members in by_clock.values():
            channels, columns = [chunk.channels[name] for name in members], list(members.values())
            stamps = np.where(np.isfinite([channel.values for channel in channels]), channels[0].time, -np.inf)
            self._seen[columns] = np.maximum(self._seen[columns], stamps.max(axis=1, initial=-np.inf))

    def silent(self, latest: float) -> list[str]:
        return [self._layout.names[i] for i in np.flatnonzero(self._needed & (self._seen < latest - self._holds))]
