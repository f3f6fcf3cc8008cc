"""The outcome of checking one log."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keelwatch.alarms.blame import rank_channels
from keelwatch.alarms.events import Event, worst_first
from keelwatch.alarms.readings import Readings
from keelwatch.checks.thrusters import ThrusterHistory
from keelwatch.logs.recording import Channel, Recording
from keelwatch.methods.base import Scores
from keelwatch.model.tables import Events, Thrusters
from keelwatch.model.timeline import Timeline
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import WINDOW, Column, Layout
from keelwatch.support.types import Floats, State
from keelwatch.support.words import rounded
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.roles import Role

if TYPE_CHECKING:  # a check with no model does not wait for these to load
    from keelwatch.model.engine import Detectors
    from keelwatch.model.summary import Summary


@dataclass(frozen=True, eq=False)
class Traces:
    """Per-channel detail on the timeline's rows: shape (rows, channels), in the channels' units."""

    channels: tuple[str, ...]
    measured: Floats
    expected: Floats
    deviation: Floats
    """The healthy standard deviation around `expected`."""
    evidence: Floats
    """On the scale of the score."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A verdict, with its events and its timeline. It is plain data, and pickles."""

    verdict: str
    """"healthy", "fault" or "inconclusive"."""
    reason: str
    advice: str | None
    """The most urgent of the events' advice; "continue" if healthy, and None if inconclusive."""
    action: str
    """The advice as a sentence; empty if healthy."""
    events: Events
    """In order of time."""
    timeline: Timeline = field(repr=False)
    coverage: float
    """The share of the armed time that was judged."""
    missing: tuple[str, ...] = ()
    """Channels that the model needs, and that were absent or had too little data."""
    thrusters: Thrusters
    """Empty if the vehicle's frame is not known."""
    checked: tuple[str, ...] = field(repr=False)
    """What was looked for, as short phrases."""
    unchecked: tuple[str, ...] = field(repr=False)
    """What cannot be ruled out, each with its reason."""
    log: Recording = field(repr=False)
    vehicle: Vehicle = field(repr=False)
    quantities: Mapping[str, Channel] = field(repr=False)
    """What the checks saw: the log's channels that the vocabulary knows, under its names and in its units."""
    sources: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By quantity, the channel under which events name it."""
    thruster_history: ThrusterHistory | None = field(repr=False)
    summary: Summary | None = field(default=None, repr=False)
    """The model's summary; None if there was no model."""
    detectors: Detectors | None = field(default=None, repr=False)
    """What the model learned. Per-channel detail is worked out from it on use, so that `check` need not keep any."""
    sensitivity: State | None = field(default=None, repr=False)
    """What the model would have missed in this log's channels, if that was measured."""

    @property
    def main_event(self) -> Event | None:
        """The worst news."""
        return worst_first(self.events)[0] if self.events else None

    @cached_property
    def layout(self) -> Layout:
        """The timeline's grid and the channels on it: the model's, or else those that the events name."""
        if self.detectors:
            return self.detectors.layout
        time, named = self.timeline.time, {name for event in self.events for name in event.channels}
        step = round(float(time[1] - time[0]), 9) if len(time) > 1 else WINDOW
        channels = [(name, channel) for name, channel in self.log.channels.items() if name in named]
        return Layout(step, tuple(Column(name, Role.RESPONSE, channel.unit, math.inf) for name, channel in channels))

    @property
    def detector(self) -> Any:
        """The method's fitted detector, for its pictures."""
        return self.detectors and self.detectors.by_name["method"]

    @property
    def peak(self) -> float | None:
        """The highest score, or None if nothing was judged."""
        scores = self.timeline.score[~np.isnan(self.timeline.score)]
        return rounded(scores.max()) if len(scores) else None

    @cached_property
    def traces(self) -> Traces:
        """Measured and expected values, and the evidence against each channel. Computed on first use."""
        return self.excerpts([(slice(None), self.layout.names)])[0]

    def excerpts(self, wanted: Sequence[tuple[slice, Sequence[str]]]) -> list[Traces]:
        """`traces` for some runs of rows and some channels, in one pass that ends with the last row wanted."""
        spans = [range(len(self.timeline.time))[rows] for rows, _ in wanted]
        columns = [[self.layout.names.index(name) for name in names] for _, names in wanted]
        arrays = [np.full((4, len(s), len(c)), np.nan, dtype=np.float32) for s, c in zip(spans, columns, strict=True)]
        blocks, stop = self._readings(), 0
        while any(stop < span.stop for span in spans) and (block := next(blocks, None)):
            start, stop = stop, stop + len(block.frames)
            for span, chosen, array in zip(spans, columns, arrays, strict=True):
                if (first := max(start, span.start)) < (last := min(stop, span.stop)):
                    parts = block.frames.values, block.expected, block.deviation, block.evidence
                    for target, part in zip(array, parts, strict=True):
                        target[first - span.start : last - span.start] = part[first - start : last - start, chosen]
        return [Traces(tuple(names), *array) for (_, names), array in zip(wanted, arrays, strict=True)]

    def _readings(self) -> Iterator[Readings]:
        if self.detectors:
            return self.detectors.replay(self.log)
        time = self.timeline.time
        values, evidence = np.zeros((2, len(time), len(self.layout.names)))
        for column, name in enumerate(self.layout.names):
            channel = self.log.channels[name]
            values[:, column] = np.r_[np.nan, channel.values][channel.time.searchsorted(time + 1e-9)]
        for event in self.events:
            for item in (item for item in event.evidence if item.channel in self.layout.names):
                evidence[(time >= event.start) & (time <= event.end), self.layout.names.index(item.channel)] = (
                    item.score
                )
        frames = Frames(time, values, {}, np.zeros(len(time), dtype=bool))
        return iter([Readings(frames, [(Scores(self.timeline.score, {"level": evidence}), 1.0)])])

    def blame(self, start: float, end: float) -> list[str]:
        """Every channel, most responsible first, for the span from `start` to `end` seconds (both included)."""
        traces = self.traces
        ranked = rank_channels(self.timeline.time, traces.measured, traces.expected, traces.evidence, start, end)
        names = [traces.channels[column] for column in ranked]
        others = self.summary.roles if self.summary else self.log.channels
        return names + [name for name in others if name not in traces.channels]

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the mission's report: one HTML file that needs no network."""
        from keelwatch.report import write_report

        return write_report(self, path)

    def figures(self) -> dict[str, Any]:
        """The report's figures as Plotly objects, by title: "Timeline", "Event 1", and the method's own."""
        from keelwatch.report import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from keelwatch.report import result_html

        return result_html(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `keelwatch check --json` prints."""
        return {
            "log": self.log.name,
            "verdict": self.verdict,
            "reason": self.reason,
            "advice": self.advice,
            "action": self.action,
            "main_event": self.main_event and self.main_event.id,
            "start": self.log.start and self.log.start.isoformat(),
            "duration": rounded(self.log.duration),
            "coverage": rounded(self.coverage),
            "peak": self.peak,
            "missing": list(self.missing),
            "checked": list(self.checked),
            "unchecked": list(self.unchecked),
            "thrusters": [thruster.to_dict() for thruster in self.thrusters],
            "events": [event.to_dict() for event in self.events],
            "notes": list(self.log.notes),
        }
