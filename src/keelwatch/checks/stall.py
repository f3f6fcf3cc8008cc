"""A recorder that has lost its link may go on writing the last values that it heard."""

import numpy as np

from keelwatch.checks.memory import Delay, Streak, Timer
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools

_SECONDS, _READINGS = 1.5, 2
"""Sensors have noise, so no running vehicle repeats every quantity for this long. No check alarms sooner."""


class Stall:
    """Follows one mission."""

    def __init__(self) -> None:
        self._before, self._timer, self._readings = Delay(), Timer(_SECONDS), Streak()

    def __call__(self, frames: Frames, step: float) -> Bools:
        """The rows in which the log only repeats itself. Rows that hold a slow log's last sample are no repeats."""
        total = frames.values.sum(axis=1, where=~np.isnan(frames.values))
        same = np.abs(total - self._before(total, step)) <= 1e-13 * np.abs(total)
        return self._timer(same, step) & (self._readings(same, frames.fresh.any(axis=1) * 1.0) >= _READINGS)
