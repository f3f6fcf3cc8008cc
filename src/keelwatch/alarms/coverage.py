"""How much of a mission could be judged. Silence is not health."""

import numpy as np

from keelwatch.alarms.readings import Readings
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import Role
from keelwatch.support.words import count, duration, listing

ENOUGH = 0.75
"""The share of a mission, and of each channel, that must be judged before it is called healthy."""
FEWEST_ROWS = 20
_START_UP = 15.0
"""Seconds at a log's start in which channels may still be coming up, and which do not count against it."""


class Coverage:
    """Counts judged rows and present values, and says why a mission cannot be called healthy."""

    def __init__(self, layout: Layout, shortest_healthy: int, usual_presence: list[float], blind: str | None) -> None:
        self._layout, self._blind = layout, blind
        self._fewest = min(FEWEST_ROWS, shortest_healthy // 2)
        self._usual = np.array(usual_presence)
        self._watched = np.array([column.role is not Role.ARMED for column in layout.columns])
        self._active = self._judged = self._alive = 0
        self._present = np.zeros(len(layout.columns))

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
        lacking = self._watched & (self._present < ENOUGH * self._usual * max(self._alive, self._judged, 1))
        return [name for name, lacks in zip(self._layout.names, lacking, strict=True) if lacks]

    def doubt(self) -> str | None:
        """Why the mission cannot be called healthy, or None if it can."""
        step = self._layout.step
        if self._active < self._fewest:
            return (
                f"It has {duration(self._active * step)} of armed running, "
                f"and the model needs at least {duration(self._fewest * step)}."
            )
        if missing := self.missing:
            return f"It has too little data in {count(len(missing), 'needed channel')}: {listing(missing)}."
        if self.share < ENOUGH or self._judged < self._fewest:
            gaps = self._active - self._alive > (self._active - self._judged) / 2
            cause = (
                "has gaps in its data"
                if gaps
                else "is too short to settle, or far outside the commands seen in training"
            )
            return f"Only {self.share:.0%} of it could be judged: the rest {cause}."
        return self._blind

    def doubt_now(self, latest: Readings) -> str | None:
        """Why the last row of `latest` cannot be called healthy, or None if it can."""
        if latest.frames.idle[-1]:
            return "The vehicle is disarmed."
        lacking = self._watched & (self._usual > ENOUGH) & np.isnan(latest.frames.values[-1])
        if lacking.any():
            return f"No recent data from {listing(self._layout.names[i] for i in np.flatnonzero(lacking))}."
        if self._judged < self._fewest:
            return "Too little data has been judged yet."
        if not latest.judged[-1]:
            return "The commands are far outside those seen in training, or data is missing."
        return self._blind
