"""Raising and releasing an alarm, and joining alarms that are close in time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keelwatch.support.types import Bools, Floats, Ints

RELEASE = 0.7
"""An alarm that a score above 1 has raised stays on until the score falls below this."""
QUIET = 10.0
"""Seconds without alarm after which an event closes."""


@dataclass(frozen=True, eq=False)
class Run:
    """The alarmed rows that one event has in a block."""

    rows: Ints
    """Empty for an event that only closes in this block."""
    opens: bool
    closes: bool


class Latch:
    """A Schmitt trigger on one score. A row that was not judged leaves the alarm as it is."""

    def __init__(self, step: float, fewest_quiet_rows: int = 1) -> None:
        self.quiet_rows = max(fewest_quiet_rows, round(QUIET / step))
        self._quiet, self._step = (self.quiet_rows - 0.5) * step, step
        self._on = False
        self._last = -math.inf
        """The open event's latest time in alarm."""

    @property
    def is_open(self) -> bool:
        """Whether an event has opened and not yet closed."""
        return math.isfinite(self._last)

    def push(self, time: Floats, score: Floats) -> tuple[Bools, list[Run]]:
        """Each row's alarm, and the events that these rows touch, in order."""
        alarm = score > 1
        if self._on or alarm.any():
            decided = np.where(alarm | (score < RELEASE), np.arange(1, len(score) + 1), 0)
            alarm = np.concatenate([[self._on], alarm])[np.maximum.accumulate(decided)]
            self._on = bool(alarm[-1])
        return alarm, list(self._runs(time, np.flatnonzero(alarm)))

    def _runs(self, time: Floats, alarmed: Ints) -> Iterator[Run]:
        groups = np.split(alarmed, np.flatnonzero(np.diff(alarmed) > self.quiet_rows) + 1) if alarmed.size else []
        # For each event, the last row that is known to be quiet after it.
        quiet_until = [*(time[group[0]] - self._step for group in groups), time[-1]]
        if self.is_open and quiet_until[0] - self._last >= self._quiet:
            self._last = -math.inf
            yield Run(alarmed[:0], opens=False, closes=True)
        for group, until in zip(groups, quiet_until[1:], strict=True):
            opens, closes = not self.is_open, bool(until - time[group[-1]] >= self._quiet)
            self._last = -math.inf if closes else float(time[group[-1]])
            yield Run(group, opens, closes)
