"""A mission's score over time."""

from dataclasses import dataclass

import numpy as np

from keelwatch.support.tabular import Columns, Tabular
from keelwatch.support.types import Bools, Floats


@dataclass(frozen=True, eq=False)
class Timeline(Tabular):
    """One entry per row of the model's grid, or of the checks' if there is no model."""

    time: Floats
    score: Floats
    """Higher is worse and 1 is the threshold; NaN where the row could not be judged."""
    alarm: Bools

    def _columns(self) -> Columns:
        return {"time": self.time, "score": self.score, "alarm": self.alarm}

    def raised_by(self, other: Timeline) -> Timeline:
        """These rows, each with the highest score and any alarm that `other` had since the row before."""
        if not len(self.time) or not len(other.time):
            return self if len(self.time) else other
        notable = np.flatnonzero(other.alarm | (other.score > 0))
        rows = np.searchsorted(self.time, other.time[notable] - 1e-9).clip(max=len(self.time) - 1)
        highest, alarm = np.full(len(self.time), np.nan), self.alarm.copy()
        np.fmax.at(highest, rows, other.score[notable])
        alarm[rows[other.alarm[notable]]] = True
        return Timeline(self.time, np.where(np.isnan(self.score) & ~alarm, np.nan, np.fmax(self.score, highest)), alarm)


class TimelineRecorder:
    """Gathers a timeline a block at a time. It grows in place, so that a long one is never held twice."""

    def __init__(self) -> None:
        self._time, self._score, self._alarm = bytearray(), bytearray(), bytearray()

    def add(self, time: Floats, score: Floats, alarm: Bools) -> None:
        """Keep the next rows."""
        for kept, rows in (self._time, time), (self._score, score.astype(float, copy=False)), (self._alarm, alarm):
            kept.extend(rows.tobytes())

    def timeline(self) -> Timeline:
        """All the rows. No more can be added."""
        return Timeline(np.frombuffer(self._time), np.frombuffer(self._score), np.frombuffer(self._alarm, dtype=bool))
