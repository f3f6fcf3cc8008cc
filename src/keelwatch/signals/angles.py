"""Angles, which wrap around."""

import numpy as np

from keelwatch.signals.filters import Holder
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import shortest_turn
from keelwatch.support.types import Floats, Ints


class TurnRates:
    """The turn per row of some angle columns, timed by the samples' own stamps so that jitter does not show."""

    def __init__(self, layout: Layout, columns: Ints) -> None:
        self._columns, self._step = columns, layout.step
        self._turn = np.array([layout.columns[column].turn for column in columns])
        self._angle, self._stamp = np.full((2, 1, len(columns)), np.nan)
        self._held = Holder(np.full(len(columns), np.nan))

    def push(self, frames: Frames) -> Floats:
        """Shape (rows, columns). A row with no new sample keeps the last rate; NaN where the angle is missing."""
        angle = frames.values[:, self._columns]
        if not angle.size:
            return angle
        stamp = np.where(np.isnan(angle), np.nan, frames.stamps_of(self._columns))
        turned = shortest_turn(np.diff(angle, axis=0, prepend=self._angle), self._turn)
        rows = np.diff(stamp, axis=0, prepend=self._stamp) / self._step
        self._angle, self._stamp = angle[-1:], stamp[-1:]
        # Samples that a link delivers in a burst were not taken that close together.
        rates = self._held(np.where(rows > 0, turned / np.maximum(rows, 0.5), np.nan))
        return np.where(np.isnan(turned), np.nan, rates)
