"""Events from a model's scores, with the channels that are responsible."""

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.alarms.latch import RELEASE, Latch
from keelwatch.alarms.readings import Readings
from keelwatch.methods.evidence import Evidence
from keelwatch.methods.sensors import KINDS as SENSOR_KINDS
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import rounded

_MOST_CHANNELS = 10
_VAGUE = ("pattern", "dynamics", "overall")
"""Kinds of evidence that say less than how far a channel departed, and so give way to any other."""
_FEWEST_QUIET_ROWS = 30
"""Ten seconds are a single row of a slow log, and one quiet row does not end a fault."""


class AnomalyTracker:
    """Follows the alarm of one model. Its events are numbered from 1."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._latch = Latch(layout.step, _FEWEST_QUIET_ROWS)
        self.quiet_rows = self._latch.quiet_rows
        self._count = 0
        self._open: _Growing | None = None

    def push(self, readings: Readings) -> tuple[Bools, list[Event]]:
        """Each row's alarm, and the events that these rows touched or closed."""
        time, score = readings.frames.time, readings.score
        # Judging that stops does not end an alarm, but disarming does.
        alarm, runs = self._latch.push(time, np.where(readings.frames.idle & np.isnan(score), 0.0, score))
        events = []
        for run in runs:
            if self._open is None:
                self._count += 1
                self._open = _Growing(self._count, self._layout, float(time[run.rows[0]]))
            if run.rows.size:
                self._open.add(readings, run.rows)
            events += self.close() if run.closes else [self._open.freeze("open")]
        return alarm, events

    def close(self) -> list[Event]:
        """Close the open event, if there is one."""
        growing, self._open = self._open, None
        return [growing.freeze("closed")] if growing else []


class _Growing:
    """An open event's running totals, whose size does not depend on its length."""

    def __init__(self, number: int, layout: Layout, start: float) -> None:
        width = len(layout.columns)
        self._number, self._layout = number, layout
        self._start = self._end = start
        self._peak = 0.0
        self._total, self._worst, self._plainest = np.zeros((3, width))
        self._onset, self._when = np.full(width, np.inf), np.zeros(width)
        self._measured, self._expected = np.full((2, width), np.nan)
        self._kinds: dict[str, Floats] = {}
        self._texts: dict[int, dict[str, str]] = {}

    def add(self, readings: Readings, rows: Ints) -> None:
        self._end = float(readings.frames.time[rows[-1]])
        if not (rows := rows[~np.isnan(readings.score[rows])]).size:
            return
        time, evidence = readings.frames.time[rows], readings.evidence[rows]
        self._peak = max(self._peak, float(readings.score[rows].max()))
        self._total += (evidence**2).sum(axis=0)
        self._worst = np.maximum(self._worst, evidence.max(axis=0))
        for kind, part in readings.kinds.items():
            self._kinds[kind] = np.maximum(self._kinds.get(kind, 0.0), part[rows].max(axis=0))
        departed = evidence >= np.minimum(1.0, evidence.max(axis=1, keepdims=True))
        self._onset = np.minimum(self._onset, np.where(departed.any(axis=0), time[departed.argmax(axis=0)], np.inf))
        self._keep_plainest_moment(readings, rows, evidence)

    def _keep_plainest_moment(self, readings: Readings, rows: Ints, evidence: Floats) -> None:
        """Evidence builds up over time, so at its peak the channel may be just where it was expected."""
        measured, expected = readings.frames.values[rows], readings.expected[rows]
        gap = np.abs(measured - expected)
        # Single precision makes ties of scores that differ only by rounding, so chunking cannot move the moment.
        plainness = (evidence * np.where(gap > 0, gap, 1e-20)).clip(max=1e30).astype(np.float32)
        plainer = np.flatnonzero(plainness.max(axis=0) > self._plainest)
        at = plainness.argmax(axis=0)[plainer]
        self._plainest[plainer], self._when[plainer] = plainness[at, plainer], readings.frames.time[rows[at]]
        self._measured[plainer], self._expected[plainer] = measured[at, plainer], expected[at, plainer]
        for column, row in zip(plainer.tolist(), rows[at].tolist(), strict=True) if readings.is_worded else ():
            self._texts[column] = readings.wordings(row, column)

    def freeze(self, state: str) -> Event:
        # A failed sensor comes first, since it explains what the other channels seem to show.
        failed = np.max([self._kinds.get(kind, 0 * self._total) for kind in SENSOR_KINDS], axis=0) > 1
        order = np.lexsort((-np.sqrt(self._total).astype(np.float32), ~failed))
        notable = self._worst[order] >= RELEASE * min(1.0, self._worst.max())
        evidence = tuple(self._evidence(column) for column in order[notable][:_MOST_CHANNELS].tolist())
        channels = tuple(item.channel for item in evidence)
        return Event(self._number, state, self._start, self._end, rounded(self._peak), channels, evidence)

    def _evidence(self, column: int) -> Evidence:
        peaks = {kind: float(peak[column]) for kind, peak in sorted(self._kinds.items())}
        # A failed sensor explains whatever else its channel shows.
        failed = [kind for kind in SENSOR_KINDS if peaks.get(kind, 0.0) > 1]
        if any(peak > 1 for kind, peak in peaks.items() if kind not in _VAGUE):
            peaks = {kind: peak for kind, peak in peaks.items() if kind not in _VAGUE}
        kind = failed[0] if failed else max(peaks, key=peaks.__getitem__, default="level")
        measured, expected = self._measured[column], self._expected[column]
        return Evidence(
            channel=self._layout.names[column],
            kind=kind,
            score=rounded(self._worst[column]),
            onset=float(min(self._onset[column], self._when[column])),
            time=float(self._when[column]),
            measured=None if np.isnan(measured) else rounded(measured),
            expected=None if np.isnan(expected) else rounded(expected),
            unit=self._layout.columns[column].unit,
            text=self._texts.get(column, {}).get(kind, ""),
            label=self._layout.columns[column].label,
        )
