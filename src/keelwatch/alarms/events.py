"""Alarms as labelled intervals."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from keelwatch.alarms.readings import Readings
from keelwatch.methods.finding import RESERVED, Finding
from keelwatch.methods.sensors import KINDS as SENSOR_KINDS
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import quantity

RELEASE = 0.7
"""An alarm that a score above 1 has raised stays on until the score falls below this."""
_MOST_CHANNELS = 10


@dataclass(frozen=True)
class Evidence:
    """How one channel departed during an event. The values are those of its worst moment."""

    channel: str
    kind: str
    """"level", "relation", "spread", "spectrum", "effect", "stuck", "dropout" or "flag", or a method's own."""
    score: float
    onset: float
    """When it first departed, in seconds."""
    time: float
    """Its worst moment, in seconds."""
    measured: float | None
    expected: float | None
    unit: str

    def __str__(self) -> str:
        measured, expected = quantity(self.measured, self.unit), quantity(self.expected, self.unit)
        if self.kind == "dropout":
            return f"{self.channel} stopped reporting"
        if self.kind == "stuck":
            return f"{self.channel} was stuck at {measured}"
        if self.kind == "effect":
            return f"{self.channel} had too little effect: {measured} acted like {expected}"
        if self.kind == "pattern":
            return f"{self.channel} behaved as in the examples of a known fault"
        if self.kind == "spread":
            return f"{self.channel} fluctuated unlike in healthy missions"
        if self.kind == "spectrum":
            return f"{self.channel} changed its spectrum"
        against = "" if self.expected is None else f" where {expected} was expected"
        return f"{self.channel} read {measured}{against}"


@dataclass(frozen=True)
class Event:
    """A stretch of alarm. Times are seconds from the log's start."""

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

    @property
    def fault(self) -> str | None:
        """The known fault that it was diagnosed as."""
        return self.diagnosis.label if self.diagnosis and self.diagnosis.label not in RESERVED else None

    @property
    def weight(self) -> float:
        """Its peak times its length, by which the main event of a mission is chosen."""
        return self.peak * (self.end - self.start + 1e-9)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values."""
        return vars(self) | {
            "channels": list(self.channels),
            "evidence": [asdict(item) for item in self.evidence],
            "diagnosis": self.diagnosis and self.diagnosis.to_dict(),
        }


class EventTracker:
    """Raises and releases the alarm, and joins alarms that are close in time into one event."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.quiet_rows = max(30, round(10 / layout.step))
        """An event closes after this many rows without alarm."""
        self._on = False
        self._count = 0
        self._open: _Growing | None = None

    def push(self, readings: Readings) -> tuple[Bools, list[Event]]:
        """Each row's alarm, and the events that these rows touched or closed."""
        time = readings.frames.time
        alarm = self._alarm(readings.score)
        events = []
        if (rows := np.flatnonzero(alarm)).size:
            for group in np.split(rows, np.flatnonzero(np.diff(rows) > self.quiet_rows) + 1):
                events += self._close_before(time[group[0]] - self._layout.step)
                if self._open is None:
                    self._count += 1
                    self._open = _Growing(self._count, self._layout, float(time[group[0]]))
                self._open.add(readings, group)
        events += self._close_before(time[-1])
        if self._open and rows.size:
            events.append(self._open.freeze("open"))
        return alarm, events

    def close(self) -> list[Event]:
        """Close the open event, if there is one."""
        return self._close_before(math.inf)

    def _close_before(self, now: float) -> list[Event]:
        if self._open is None or now - self._open.end < (self.quiet_rows - 0.5) * self._layout.step:
            return []
        event, self._open = self._open.freeze("closed"), None
        return [event]

    def _alarm(self, score: Floats) -> Bools:
        raised = score > 1
        if not self._on and not raised.any():
            return raised
        decided = np.where(raised | ~(score >= RELEASE), np.arange(1, len(score) + 1), 0)
        alarm: Bools = np.concatenate([[self._on], raised])[np.maximum.accumulate(decided)]
        self._on = bool(alarm[-1])
        return alarm


class _Growing:
    """An open event's running totals, whose size does not depend on its length."""

    def __init__(self, number: int, layout: Layout, start: float) -> None:
        width = len(layout.columns)
        self._number, self._layout = number, layout
        self.start = self.end = start
        self._peak = 0.0
        self._total, self._worst = np.zeros(width), np.zeros(width)
        self._onset, self._when = np.full(width, np.inf), np.zeros(width)
        self._measured, self._expected = np.full(width, np.nan), np.full(width, np.nan)
        self._kinds: dict[str, Floats] = {}

    def add(self, readings: Readings, rows: Any) -> None:
        time, evidence = readings.frames.time[rows], readings.evidence[rows]
        self.end, self._peak = float(time[-1]), max(self._peak, float(readings.score[rows].max()))
        self._total += (evidence**2).sum(axis=0)
        for kind, part in readings.kinds.items():
            self._kinds[kind] = np.maximum(self._kinds.get(kind, 0.0), part[rows].max(axis=0))
        departed = evidence >= np.minimum(1.0, evidence.max(axis=1, keepdims=True))
        self._onset = np.minimum(self._onset, np.where(departed.any(axis=0), time[departed.argmax(axis=0)], np.inf))
        # Single precision makes ties of scores that differ only by rounding, so chunking cannot move the peak.
        coarse = evidence.astype(np.float32)
        worse = np.flatnonzero(coarse.max(axis=0) > self._worst)
        at = coarse.argmax(axis=0)[worse]
        self._worst[worse], self._when[worse] = coarse[at, worse], time[at]
        self._measured[worse] = readings.frames.values[rows[at], worse]
        self._expected[worse] = readings.expected[rows[at], worse]

    def freeze(self, state: str) -> Event:
        # A failed sensor comes first, since it explains what the other channels seem to show.
        failed = np.max([self._kinds.get(kind, 0 * self._total) for kind in SENSOR_KINDS], axis=0) > 1
        order = np.lexsort((-np.sqrt(self._total).astype(np.float32), ~failed))
        notable = self._worst[order] >= 0.7 * min(1.0, self._worst.max())
        evidence = tuple(self._evidence(column) for column in order[notable][:_MOST_CHANNELS])
        channels = tuple(item.channel for item in evidence)
        return Event(self._number, state, self.start, self.end, rounded(self._peak), channels, evidence)

    def _evidence(self, column: int) -> Evidence:
        peaks = {kind: float(peak[column]) for kind, peak in sorted(self._kinds.items())}
        # A failed sensor explains whatever else its channel shows.
        failed = [kind for kind in SENSOR_KINDS if peaks.get(kind, 0.0) > 1]
        # That a channel fits a known pattern says less than how it departed.
        if any(peak > 1 for kind, peak in peaks.items() if kind != "pattern"):
            peaks.pop("pattern", None)
        measured, expected = self._measured[column], self._expected[column]
        return Evidence(
            channel=self._layout.names[column],
            kind=failed[0] if failed else max(peaks, key=peaks.__getitem__, default="level"),
            score=rounded(self._worst[column]),
            onset=float(min(self._onset[column], self._when[column])),
            time=float(self._when[column]),
            measured=None if np.isnan(measured) else rounded(measured),
            expected=None if np.isnan(expected) else rounded(expected),
            unit=self._layout.columns[column].unit,
        )


def rounded(value: float) -> float:
    """To six figures, which hides the rounding error that differs from one chunking to another."""
    return float(f"{value:.6g}")
