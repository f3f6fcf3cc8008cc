"""Checking a mission as it arrives."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from keelwatch.alarms.events import Event, worst_first
from keelwatch.alarms.mismatch import other_vehicle
from keelwatch.alarms.monitor import Checked, Monitor
from keelwatch.alarms.verdict import standing_advice
from keelwatch.checks.signals import Sampler, Signals
from keelwatch.errors import UsageError
from keelwatch.logs import Source
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.logs.timing.chunks import ChunkClock
from keelwatch.model.tables import Thrusters
from keelwatch.support.types import Bools
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.translation import Translation, Translator

if TYPE_CHECKING:  # a check with no model does not wait for these to load
    from keelwatch.alarms.coverage import Coverage
    from keelwatch.alarms.readings import Readings
    from keelwatch.diagnosis.episodes import Episodes
    from keelwatch.model.engine import Engine
    from keelwatch.model.sides import Sides


@dataclass(frozen=True)
class Status:
    """A stream's present state."""

    verdict: str
    """"fault" while an event is open, "healthy" while the latest row was judged in full, else "inconclusive"."""
    reason: str
    time: float | None = None
    score: float | None = None
    event: Event | None = None
    """The worst of the events that are open."""
    worst: Event | None = None
    """The worst event of the mission so far, open or closed."""
    advice: str | None = None
    """The most urgent of the mission so far. It is "continue" only while the vehicle is being judged."""
    action: str = ""
    """The advice as a sentence."""
    thrusters: Thrusters = field(default_factory=Thrusters)


@dataclass(frozen=True, eq=False)
class Judge:
    """The parts of a stream that a model brings."""

    engine: Engine
    coverage: Coverage
    episodes: Episodes
    sides: Sides | None = None


class Stream:
    """Feeds chunks of one mission through the checks, and through a model if there is one.

    Any cutting of a mission into chunks gives the same closed events as `check`.
    """

    def __init__(self, monitor: Monitor, judge: Judge | None, options: ReadOptions, vehicle: Vehicle | None) -> None:
        self.monitor, self.judge, self._vehicle = monitor, judge, vehicle
        self.translation: Translation | None = None
        """Of the latest chunk."""
        self.on_readings: Callable[[Readings, Bools], None] | None = None
        self.on_checked: Callable[[Signals, Checked], None] | None = None
        self._clock, self._translator = ChunkClock(options), Translator(vehicle)
        self._sampler = Sampler(judge.engine.layout.step if judge else 0.0)
        self._readings: Readings | None = None
        self._checked: tuple[Signals, Checked] | None = None
        self._numbers: dict[tuple[bool, int], int] = {}
        self._count = 0
        self._open: dict[int, Event] = {}
        self._worst_closed: dict[str, Event] = {}
        """By advice."""
        self._closed = False

    def push(self, chunk: Source) -> list[Event]:
        """Take the next samples: a `Recording`, a frame, or a dict of one row or of columns, on the stream's clock.

        Returns the events that opened, changed (in leading channel, diagnosis or advice) or closed.
        """
        found, anomalies = self._take(chunk)
        return self._news(found, anomalies + (self.judge.episodes.provisional() if self.judge else []))

    def close(self, last: Source | None = None) -> list[Event]:
        """End the mission, after any `last` chunk. Returns the events that this closes."""
        if self._closed:
            return []
        found, anomalies = self._take(last, last=True)
        self._closed = True
        if self.judge:
            anomalies += self._run_model(self.judge, self.judge.engine.close()) + self.judge.episodes.close()
        found += self._run_checks(self._sampler.close()) + self.monitor.close()
        return self._news(found, anomalies)

    @property
    def status(self) -> Status:
        """The state at the latest row."""
        rows = [(self._readings.frames.time, self._readings.score)] if self._readings else []
        rows += [(self._checked[0].time, self._checked[1].score)] if self._checked else []
        if not rows:
            return Status("inconclusive", "No data yet." if self.judge or not self.translation else self._doubt() or "")
        score = max((float(scores[-1]) for _, scores in rows if scores[-1] >= 0), default=None)
        doubt, events = self._doubt(), worst_first([*self._open.values(), *self._worst_closed.values()])
        now = Status("healthy", self._all_well(), max(float(time[-1]) for time, _ in rows), score, advice="continue")
        if self._open:
            event = worst_first(self._open.values())[0]
            now = replace(now, verdict="fault", reason=event.summary, event=event)
        elif doubt:
            now = replace(now, verdict="inconclusive", reason=doubt, score=None)
        advice, action = standing_advice(events, in_doubt=False) if events else ("continue", "")
        if doubt and advice == "continue":
            now = replace(now, advice=None)
        else:
            now = replace(now, advice=advice, action=action)
        return replace(now, worst=events[0] if events else None, thrusters=Thrusters(self.monitor.thrusters.health()))

    @property
    def other_vehicle(self) -> str | None:
        """Why this cannot be the vehicle that the model knows, or None if it can."""
        return other_vehicle(self.monitor.thrusters.vehicle, self._vehicle)

    def _doubt(self) -> str | None:
        if self.judge and self._readings:
            return self.other_vehicle or self.judge.coverage.doubt_now(self._readings)
        if self.judge:
            return "No data yet."
        if self._checked and not self._checked[0].armed[-1]:
            return "The vehicle is disarmed."
        return self.monitor.drive.doubt_now()

    def _all_well(self) -> str:
        if self.judge:
            return "Every channel is within its healthy range."
        return f"Nothing is wrong in what can be checked: {self.monitor.scope().in_brief}."

    def _take(self, chunk: Source | None, *, last: bool = False) -> tuple[list[Event], list[Event]]:
        """The events of the checks, and those that the model closed."""
        if self._closed:
            raise UsageError("This stream is closed. Start another with model.stream().")
        taken = [self._run(log) for log in self._clock.push(chunk, last=last)]
        return [event for found, _ in taken for event in found], [event for _, closed in taken for event in closed]

    def _run(self, log: Recording) -> tuple[list[Event], list[Event]]:
        self.translation = translation = self._translator.push(log)
        # Both grids go as far as either has data, so that events are numbered alike however the log is cut.
        heard = [*translation.quantities.values(), *(self.judge.engine.used(translation.log) if self.judge else ())]
        until = max((float(channel.time[-1]) for channel in heard if len(channel.time)), default=-math.inf)
        # The model goes first, since the thruster check takes up what it finds.
        closed = self._run_model(self.judge, self.judge.engine.push(translation.log, until)) if self.judge else []
        return self._run_checks(self._sampler.push(translation, until)), closed

    def _run_checks(self, blocks: Iterable[Signals]) -> list[Event]:
        events: list[Event] = []
        for signals in blocks:
            self._checked = signals, self.monitor.push(signals)
            events += self._checked[1].events
            if self.on_checked:
                self.on_checked(*self._checked)
        return events

    def _run_model(self, judge: Judge, blocks: Iterable[Readings]) -> list[Event]:
        events: list[Event] = []
        for readings in blocks:
            if judge.sides and self.translation:
                judge.sides.push(readings, self.translation, self.monitor.thrusters.reports)
            self._readings = readings
            judge.coverage.add(readings)
            alarm, closed = judge.episodes.push(readings)
            events += closed
            if self.on_readings:
                self.on_readings(readings, alarm)
        return events

    def _news(self, found: list[Event], anomalies: list[Event]) -> list[Event]:
        """Number the events in order of time, and drop the updates that tell nothing new."""
        latest = {(False, event.id): event for event in found} | {(True, event.id): event for event in anomalies}
        news = []
        for key, event in sorted(latest.items(), key=lambda item: (item[1].start, item[0])):
            if key not in self._numbers:
                self._numbers[key] = self._count = self._count + 1
            event = replace(event, id=self._numbers[key])
            before = self._open.pop(event.id, None)
            if before is None or _gist(event) != _gist(before):
                news.append(event)
            if event.state == "open":
                self._open[event.id] = event
            else:
                del self._numbers[key]
                self._worst_closed[event.advice] = worst_first([event, self._worst_closed.get(event.advice, event)])[0]
        return news


def _gist(event: Event) -> tuple[object, ...]:
    return event.state, event.channels[:1], event.part, event.diagnosis and event.diagnosis.label, event.advice
