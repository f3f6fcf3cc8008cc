"""The one-step model's terms: the last rows of everything, and the present commands (an ARX model).

Under an autopilot the commands follow the motion, so the free run has little to go on. This model still shows a
force that should not be there, as an error that keeps its sign.
"""

import numpy as np

from keelwatch.expectation.free_run import CommandTerms
from keelwatch.expectation.regression import Terms
from keelwatch.signals.filters import Holder, RunCounter
from keelwatch.support.types import Bools, Floats

MOST_CHANNELS = 64
"""With more channels and commands than this, a mission has too few rows for the model's terms."""
_LINEAR = 0.2
"""The model is linear, so it holds only this little way outside the trained commands."""


class OneStep:
    """Makes the terms for one mission."""

    def __init__(self, needed: Bools, order: int) -> None:
        """`needed` marks the channels without which the others cannot be predicted."""
        self._needed, self._order, self._held = needed, order, Holder(np.zeros(len(needed)))
        self._past: Floats | None = None
        self._unbroken = RunCounter(1)

    def push(self, standardised: Floats, commands: CommandTerms) -> Terms:
        """From the next rows of the channels, in their own standard deviations; NaN where missing."""
        now, order = np.hstack([self._held(standardised), commands.efforts]), self._order
        history = np.vstack([np.zeros((order, now.shape[1])) if self._past is None else self._past, now])
        self._past = history[-order:]
        past = [history[order - lag : len(history) - lag] for lag in range(1, order + 1)]
        present = (
            commands.known & (commands.excess[:, 0] < _LINEAR) & ~np.isnan(standardised[:, self._needed]).any(axis=1)
        )[:, None]
        _, runs = self._unbroken(present, present)
        return Terms(np.hstack([*past, commands.efforts, np.ones((len(now), 1))]), runs.sum(axis=1) > order)
