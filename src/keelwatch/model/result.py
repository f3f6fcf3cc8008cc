"""The outcome of checking one log."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from keelwatch.alarms.blame import rank_channels
from keelwatch.alarms.events import Event, rounded
from keelwatch.alarms.readings import Readings
from keelwatch.diagnosis.advice import ADVICE
from keelwatch.logs.recording import Recording
from keelwatch.model.summary import Summary
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats, State


@dataclass(frozen=True, eq=False)
class Timeline:
    """One entry per row of the model's grid."""

    time: Floats
    score: Floats
    """Higher is worse and 1 is the threshold; NaN where the row could not be judged."""
    alarm: Bools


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


@dataclass(frozen=True, eq=False)
class Result:
    """A verdict, with its events and its timeline."""

    verdict: str
    """"healthy", "fault" or "inconclusive"."""
    reason: str
    events: tuple[Event, ...]
    timeline: Timeline = field(repr=False)
    coverage: float
    """The share of the armed time that was judged."""
    missing: tuple[str, ...]
    """Channels that the model needs, and that were absent or had too little data."""
    log: Recording = field(repr=False)
    layout: Layout = field(repr=False)
    summary: Summary = field(repr=False)
    """The model's summary."""
    replay: Callable[[], Iterator[Readings]] = field(repr=False)
    """Runs the engine over the log again, so that `check` need not keep per-channel detail."""
    detector: Any = field(repr=False)
    """The method's fitted detector, for its pictures."""
    sensitivity: State | None = field(repr=False)
    """What the model would have missed, if that was measured."""

    @property
    def peak(self) -> float | None:
        """The highest score, or None if nothing was judged."""
        scores = self.timeline.score[~np.isnan(self.timeline.score)]
        return rounded(scores.max()) if len(scores) else None

    @property
    def advice(self) -> str | None:
        """The most urgent of the events' advice; "continue" if healthy, and None if inconclusive."""
        if self.verdict == "inconclusive":
            return None
        return max((event.advice for event in self.events), key=ADVICE.index, default="continue")

    @cached_property
    def traces(self) -> Traces:
        """Measured and expected values, and the evidence against each channel. Computed on first use."""
        return self.excerpts([(slice(None), self.layout.names)])[0]

    def excerpts(self, wanted: Sequence[tuple[slice, Sequence[str]]]) -> list[Traces]:
        """`traces` for some runs of rows and some channels, in one pass that ends with the last row wanted."""
        spans = [range(len(self.timeline.time))[rows] for rows, _ in wanted]
        columns = [[self.layout.names.index(name) for name in names] for _, names in wanted]
        arrays = [np.empty((4, len(s), len(c)), dtype=np.float32) for s, c in zip(spans, columns, strict=True)]
        blocks, stop = self.replay(), 0
        while any(stop < span.stop for span in spans):
            block = next(blocks)
            start, stop = stop, stop + len(block.frames)
            for span, chosen, array in zip(spans, columns, arrays, strict=True):
                if (first := max(start, span.start)) < (last := min(stop, span.stop)):
                    parts = block.frames.values, block.expected, block.deviation, block.evidence
                    for target, part in zip(array, parts, strict=True):
                        target[first - span.start : last - span.start] = part[first - start : last - start, chosen]
        return [Traces(tuple(names), *array) for (_, names), array in zip(wanted, arrays, strict=True)]

    def blame(self, start: float, end: float) -> list[str]:
        """Every channel, most responsible first, for the span from `start` to `end` seconds (both included)."""
        traces = self.traces
        ranked = rank_channels(self.timeline.time, traces.measured, traces.expected, traces.evidence, start, end)
        names = [traces.channels[column] for column in ranked]
        return names + [name for name in self.summary.roles if name not in traces.channels]

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the mission's report: one HTML file that needs no network."""
        from keelwatch.report import write_report

        return write_report(self, path)

    def figures(self) -> dict[str, Any]:
        """The report's figures as Plotly objects, by title: "Timeline", "Event 1", and the method's own."""
        from keelwatch.report.notebook import figures

        return figures(self)

    def _repr_html_(self) -> str:
        from keelwatch.report.notebook import result_html

        return result_html(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what `keelwatch check --json` prints."""
        return {
            "log": self.log.name,
            "verdict": self.verdict,
            "reason": self.reason,
            "advice": self.advice,
            "start": self.log.start and self.log.start.isoformat(),
            "duration": rounded(self.log.duration),
            "coverage": rounded(self.coverage),
            "peak": self.peak,
            "missing": list(self.missing),
            "events": [event.to_dict() for event in self.events],
            "notes": list(self.log.notes),
        }
