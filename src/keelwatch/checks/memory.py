"""What a check remembers of one signal from block to block. All take and give arrays of shape (rows,)."""

import numpy as np

from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Bools, Floats

_SLACK = 1e-6
"""Seconds that make up for rounding when steps are added up."""


class Streak:
    """Adds up an amount for as long as a condition holds. It also takes arrays of shape (rows, columns)."""

    def __init__(self) -> None:
        self._sum: Floats | float = 0.0

    def __call__(self, holds: Bools, amount: Floats | float) -> Floats:
        """The sum since the condition last failed. No amount may be negative."""
        if not holds.any():
            self._sum = 0.0
            return np.zeros(holds.shape)
        total = self._sum + (holds * amount).cumsum(axis=0, dtype=float)
        streak: Floats = total - np.maximum.accumulate(total * ~holds)
        self._sum = streak[-1]
        return streak


class Timer:
    """An on-delay timer: it confirms a condition that has held for some seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._streak = seconds, Streak()

    def __call__(self, holds: Bools, step: float, paused: Bools | None = None) -> Bools:
        """Rows that are `paused` neither add to the time nor end it. One row alone confirms nothing."""
        held = self._streak(holds, step) if paused is None else self._streak(holds | paused, step * ~paused)
        return held >= max(self.seconds, 2 * step) - _SLACK

    def began(self, confirmed: float) -> float:
        """The latest time at which a condition that was confirmed at this time can have begun."""
        return max(confirmed - self.seconds, 0.0)


class Total:
    """A running sum, in which NaN counts as 0. It also takes arrays of shape (rows, columns)."""

    def __init__(self) -> None:
        self._sum: Floats | float = 0.0

    def __call__(self, values: Floats | Bools) -> Floats:
        """The sum up to each row."""
        total: Floats = self._sum + np.where(np.isnan(values), 0.0, values).cumsum(axis=0)
        self._sum = total[-1]
        return total


class Latest:
    """A sample and hold."""

    def __init__(self) -> None:
        self._value = np.nan

    def __call__(self, values: Floats, taken: Bools) -> Floats:
        """The value of the latest row that was `taken`; NaN before the first."""
        source = np.maximum.accumulate(np.arange(1, len(values) + 1) * taken)
        held: Floats = np.concatenate([[self._value], values])[source]
        self._value = held[-1]
        return held


class Peak:
    """A running maximum, which passes over NaN."""

    def __init__(self) -> None:
        self.value = np.nan

    def __call__(self, values: Floats) -> Floats:
        """The highest value up to each row."""
        highest: Floats = np.fmax(np.fmax.accumulate(values), self.value)
        self.value = highest[-1]
        return highest


class Delay:
    """A delay line of some seconds, and of at least one row. It also takes arrays of shape (rows, columns)."""

    def __init__(self, seconds: float = 0.0) -> None:
        self.seconds = seconds
        self._past: Floats | None = None

    def __call__(self, values: Floats, step: float) -> Floats:
        """The values as they were that long before; NaN at first."""
        if self._past is None:
            self._past = np.full((max(1, round(self.seconds / step)), *values.shape[1:]), np.nan)
        joined = np.concatenate([self._past, values])
        self._past = joined[len(values) :].copy()
        return joined[: len(values)]


class LowPass:
    """An exponential moving average over some seconds. It also takes arrays of shape (rows, columns)."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._smoother: Smoother | None = None

    def __call__(self, values: Floats, step: float) -> Floats:
        """The average up to each row. A missing value counts as 0, and stays missing."""
        self._smoother = self._smoother or Smoother(max(1.0, self._seconds / step))
        known = np.isfinite(values)
        smooth = self._smoother(np.where(known, values, 0.0).reshape(len(values), -1))
        return np.where(known, smooth.reshape(values.shape), np.nan)
