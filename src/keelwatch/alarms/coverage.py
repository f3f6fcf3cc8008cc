"""How much of a mission could be judged. Silence is not health."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from keelwatch.alarms.readings import Readings
from keelwatch.checks.base import LEAST_COVERAGE, not_judged
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import count, duration, listing
from keelwatch.vehicle.roles import Role

FEWEST_ROWS = 20
_START_UP = 15.0
"""Seconds at a log's start in which channels may still be coming up, and which do not count against it."""
_LONG_LEAST_COVERAGE = 30.0
"""Seconds. A log needs a quarter of the shortest healthy mission's length, but never more than this."""


@dataclass(frozen=True, eq=False)
class Usual:
    """What the healthy missions held, against which a new one is found wanting."""

    rows: int
    """In the shortest of them."""
    presence: Floats
    """Per column, the share of rows with data."""
    low: Floats
    high: Floats
    blind: str | None = None
    """Why the model cannot call any log healthy, if it cannot."""


class Coverage:
    """Counts judged rows and present values, and says why a mission cannot be called healthy."""

    def __init__(self, layout: Layout, usual: Usual) -> None:
        self._layout, self._usual = layout, usual
        self._fewest = min(FEWEST_ROWS, usual.rows // 2)
        self._shortest = max(self._fewest, min(usual.rows // 4, round(_LONG_LEAST_COVERAGE / layout.step)))
        self._watched = np.array([column.role is not Role.ARMED for column in layout.columns])
        self._is_command = np.array([column.role is Role.COMMAND for column in layout.columns])
        self._active = self._judged = self._alive = 0
        self._present = np.zeros(len(layout.columns))
        self._absent_unjudged, self._strange_unjudged = np.zeros((2, len(layout.columns)))

    def add(self, readings: Readings) -> None:
        """Count the next rows."""
        active = ~readings.frames.idle
        present = ~np.isnan(readings.frames.values)
        if not self._active:
            begun = readings.judged | (present.mean(axis=1) > 0.5) | (readings.frames.time > _START_UP)
            active = active & np.maximum.accumulate(begun)
        self._active += int(np.count_nonzero(active))
        self._judged += int(np.count_nonzero(readings.judged & active))
        if present.all() and active.all():
            self._alive += len(active)
            self._present += len(active)
        else:
            self._alive += int(np.count_nonzero((present[active].mean(axis=1)) > 0.5))
            self._present += present[active].sum(axis=0)
        if (unjudged := active & ~readings.judged).any():
            self._absent_unjudged += (~present[unjudged] & self._needed).sum(axis=0)
            self._strange_unjudged += self._strange(readings.frames.values[unjudged]).sum(axis=0)

    @property
    def share(self) -> float:
        """The share of the armed time that was judged."""
        return self._judged / self._active if self._active else 0.0

    @property
    def seconds(self) -> float:
        """The time that was judged."""
        return self._judged * self._layout.step

    @property
    def missing(self) -> list[str]:
        """Channels with far less data than in healthy missions."""
        expected = self._usual.presence * max(self._alive, self._judged, 1)
        return self._names(self._watched & (self._present < LEAST_COVERAGE * expected))

    @property
    def unseen(self) -> list[str]:
        """Channels that the model would have judged, and of which the mission had nothing."""
        return self._names(self._watched & (self._present == 0))

    def unjudged(self) -> str | None:
        """How much went unjudged and why, unless that is under a hundredth."""
        rows = self._active - self._judged
        if not rows:
            return None
        if self._active - self._alive > rows / 2:
            cause = "the log has gaps"
        elif absent := self._names(self._absent_unjudged > rows / 4):
            cause = f"there was no data from {listing(absent, 4)}"
        elif strange := self._subjects(self._strange_unjudged > rows / 10):
            cause = f"{listing(strange, 4)} went far outside the range seen in training"
        else:
            cause = "the model needs some steady data before it can judge"
        return not_judged(rows * self._layout.step, rows / self._active, cause)

    def doubt(self) -> str | None:
        """Why the mission cannot be called healthy, or None if it can."""
        step = self._layout.step
        if self._active < self._shortest:
            return (
                f"It has {duration(self._active * step)} of armed running, "
                f"and the model needs at least {duration(self._shortest * step)}."
            )
        if missing := self.missing:
            return f"It has too little data in {count(len(missing), 'needed channel')}: {listing(missing)}."
        if self.share < LEAST_COVERAGE or self._judged < self._fewest:
            return self.unjudged() or "Too little of it could be judged."
        return self._usual.blind

    def doubt_now(self, latest: Readings) -> str | None:
        """Why the last row of `latest` cannot be called healthy, or None if it can."""
        values = latest.frames.values[-1]
        if latest.frames.idle[-1]:
            return "The vehicle is disarmed."
        if lacking := self._names(self._needed & np.isnan(values)):
            return f"No recent data from {listing(lacking)}."
        if self._judged < self._fewest:
            return "Too little data has been judged yet."
        if not latest.judged[-1]:
            if strange := self._subjects(self._strange(values)):
                return f"It cannot be judged, because {listing(strange)} went far outside the range seen in training."
            return "It is settling."
        return self._usual.blind

    @property
    def _needed(self) -> Bools:
        needed: Bools = self._watched & (self._usual.presence > LEAST_COVERAGE)
        return needed

    def _strange(self, values: Floats) -> Bools:
        strange: Bools = self._is_command & ((values < self._usual.low) | (values > self._usual.high))
        return strange

    def _subjects(self, chosen: Bools) -> list[str]:
        return [column.label or column.name for column in compress(self._layout.columns, chosen)]

    def _names(self, chosen: Bools) -> list[str]:
        return [self._layout.names[column] for column in np.flatnonzero(chosen)]
