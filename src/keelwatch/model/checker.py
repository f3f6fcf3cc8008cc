"""Checking with no model. A `Model` does the same, and adds what it has learned."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.alarms.monitor import Monitor
from keelwatch.alarms.verdict import Verdict, conclude, near_miss
from keelwatch.checks.verification import verify
from keelwatch.logs import Source, read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.recording import Recording
from keelwatch.model.result import Result
from keelwatch.model.stream import Judge, Stream
from keelwatch.model.tables import Events, Thrusters
from keelwatch.model.timeline import Timeline, TimelineRecorder
from keelwatch.support.types import State
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.file import load_vehicle
from keelwatch.vehicle.translation import Translation

VehicleSource = Vehicle | str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Checker:
    """Runs the checks that need no history. It is never changed by use."""

    options: ReadOptions = field(default_factory=ReadOptions)
    """The reading options that it applies to every path and frame."""
    vehicle: Vehicle | None = None
    """From a vehicle file. Without one, each log says what it can."""
    advice: dict[str, str] = field(default_factory=dict)
    baselines: State = field(default_factory=dict)
    """What each check has learned from healthy missions."""

    def check(self, log: Source) -> Result:
        """Judge one mission: the stream, fed the whole log."""
        stream, scored, checked = self.stream(), TimelineRecorder(), TimelineRecorder()
        stream.monitor.thrusters.keeps_history = True
        stream.on_readings = lambda readings, alarm: scored.add(readings.frames.time, readings.score, alarm)
        stream.on_checked = lambda signals, found: checked.add(signals.time, found.score, found.alarm)
        recording = read_with(log, self.options)
        if not stream.judge:  # a model's vehicle file was held against its healthy missions
            verify(recording, self.vehicle)
        events = tuple(stream.close(recording))
        assert stream.translation is not None
        timeline = scored.timeline().raised_by(checked.timeline())
        return self._result(stream, stream.translation, events, timeline)

    def stream(self) -> Stream:
        """Start checking a mission that arrives in chunks."""
        return Stream(Monitor(self.baselines, self.advice), self._judge(), self.options, self.vehicle)

    def _judge(self) -> Judge | None:
        return None

    def _conclude(self, stream: Stream, log: Recording, events: tuple[Event, ...], close_call: str | None) -> Verdict:
        scope, doubt = stream.monitor.scope(), stream.monitor.drive.doubt()
        sound = f"Nothing is wrong in what could be checked: {scope.in_brief}."
        thrusters = stream.monitor.thrusters
        remarks = [thrusters.sight.unjudged() if thrusters.coverage else None, close_call]
        if doubt and scope.checked and not events:
            remarks.append(f"The other checks found nothing: {scope.in_brief}.")
        remarks += thrusters.remarks()
        return conclude(events, doubt=doubt, cleared=sound, remarks=remarks)

    def _result(self, stream: Stream, seen: Translation, events: tuple[Event, ...], timeline: Timeline) -> Result:
        monitor, highest = stream.monitor, np.argmax(np.nan_to_num(timeline.score)) if len(timeline.time) else None
        close_call = None if events or highest is None else near_miss(timeline.score[highest], timeline.time[highest])
        verdict, scope = self._conclude(stream, seen.log, events, close_call), monitor.scope()
        return Result(
            **vars(verdict),
            events=Events(events),
            timeline=timeline,
            coverage=monitor.drive.coverage,
            thrusters=Thrusters(monitor.thrusters.health()),
            checked=scope.checked,
            unchecked=scope.unchecked,
            log=seen.noted,
            vehicle=monitor.thrusters.vehicle or seen.vehicle,
            quantities=seen.quantities,
            sources=seen.channels,
            thruster_history=monitor.thrusters.history(),
        )


def check(log: Source, *, vehicle: VehicleSource = None, **reading: Any) -> Result:
    """Judge one log with no model, from physics and the vehicle's geometry.

    Args:
        log: A path, a `Recording`, or a pandas or Polars frame.
        vehicle: A vehicle file, for a log that does not come from an autopilot.
        reading: The options of `read`.
    """
    return Checker(options=ReadOptions(**reading), vehicle=load_vehicle(vehicle)).check(log)


def stream(*, vehicle: VehicleSource = None, **reading: Any) -> Stream:
    """Start checking, with no model, a mission that arrives in chunks. The arguments are as for `check`."""
    return Checker(options=ReadOptions(**reading), vehicle=load_vehicle(vehicle)).stream()
