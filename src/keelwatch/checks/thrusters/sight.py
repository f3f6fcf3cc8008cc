"""How much of the armed time the thrusters were in sight."""

from collections.abc import Sequence

import numpy as np

from keelwatch.checks.base import not_judged
from keelwatch.checks.signals import Signals


class Sight:
    """Counts the armed rows, and those among them with new commands and rates of turn."""

    def __init__(self) -> None:
        self.armed = self.seen = self._stalled = 0
        self.now = False
        """Whether the latest row was seen."""
        self._step = 0.0

    def push(self, signals: Signals, needs: Sequence[str]) -> None:
        """Count the next rows."""
        self._step = signals.step
        present = signals.armed & ~np.isnan(np.sum([signals[name] for name in needs], axis=0))
        seen = present & signals.running
        self.armed += int(np.count_nonzero(signals.armed))
        self.seen += int(np.count_nonzero(seen))
        self._stalled += int(np.count_nonzero(present & ~seen))
        self.now = bool(seen[-1])

    @property
    def share(self) -> float:
        """Of the armed rows, those that were seen."""
        return self.seen / self.armed if self.armed else 0.0

    def unjudged(self) -> str | None:
        """How much went unseen and why, if that is worth saying."""
        if not self.seen:
            return None
        rows = self.armed - self.seen
        is_stall = self._stalled > rows / 2
        cause = "the log only repeats its last values" if is_stall else "the outputs or the rates of turn are missing"
        return not_judged(rows * self._step, 1 - self.share, cause)
