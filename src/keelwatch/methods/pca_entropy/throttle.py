"""The throttle settings at which a model can judge.

A drive's dead band and curve are its own, so healthy runs at one setting say nothing of another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats
from keelwatch.support.words import quantity

SAME_SETTING = 0.001
"""Settings that differ by less than this share are the same: under 2 µs of a pulse width."""
_OF_RANGE, _OF_SETTING = 0.1, 0.05
"""The fitted curves are trusted this near a held setting: the lesser of these shares, of the range and of itself."""
_STOPPED = 0.1
"""The dead band, as a share of the highest healthy setting. A step of that size in one row is a jump."""


@dataclass(frozen=True, eq=False)
class Throttle:
    """The settings of one command that the healthy runs cover."""

    column: int
    spans: Floats
    """Shape (spans, 2): the lowest and highest setting of each stretch that is covered, in rising order."""
    neutral: float
    dead_band: float

    @classmethod
    def fit(cls, healthy: Sequence[Frames], column: int, neutral: float) -> Throttle:
        """From the settings that healthy runs held, or from all if the command never rests."""
        settings = np.concatenate([frames.values[:, column] for frames in healthy])
        held = is_held(settings)
        settings = np.unique(settings[held if 2 * held.sum() > len(held) else ~np.isnan(settings)])
        sizes = np.abs(settings - neutral)
        dead_band = _STOPPED * float(sizes.max())
        margins = np.minimum(_OF_RANGE * np.ptp(sizes[sizes >= dead_band]), _OF_SETTING * sizes)
        margins += SAME_SETTING * np.abs(settings)
        lows, highs = settings - margins, settings + margins
        gaps = np.flatnonzero(lows[1:] > highs[:-1])
        return cls(column, np.column_stack([lows[np.r_[0, gaps + 1]], highs[np.r_[gaps, -1]]]), neutral, dead_band)

    def is_stopped(self, values: Floats) -> Bools:
        """The rows in which the motor is told to stand still."""
        return np.abs(values[:, self.column] - self.neutral) < self.dead_band

    def jumps(self, values: Floats) -> Bools:
        """The rows in which the setting moves faster than a rotor follows."""
        return np.abs(np.diff(values[:, self.column], prepend=np.nan)) > self.dead_band

    def is_unseen(self, values: Floats) -> Bools:
        """The rows outside the healthy range, and those that rest in a gap of it."""
        settings = values[:, self.column]
        outside = (settings < self.spans[0, 0]) | (settings > self.spans[-1, 1])
        in_gap = ((self.spans[:-1, 1] < settings[:, None]) & (settings[:, None] < self.spans[1:, 0])).any(axis=1)
        unseen: Bools = outside | (in_gap & is_held(settings))
        return unseen

    def describe(self, layout: Layout) -> str:
        """The covered settings, as a clause."""
        column = layout.columns[self.column]
        spans = (f"{quantity(low)} to {quantity(high, column.unit)}" for low, high in self.spans)
        return f"{column.name} is {' or '.join(spans)}"


def is_held(settings: Floats, tolerance: float = SAME_SETTING) -> Bools:
    """The rows whose setting is that of the row before, within this share of it."""
    held: Bools = np.abs(np.diff(settings, prepend=np.nan)) <= tolerance * np.abs(settings)
    return held
