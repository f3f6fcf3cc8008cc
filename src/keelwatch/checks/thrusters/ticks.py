"""Rows gathered into whole ticks, so that any cutting of a mission gives the same estimates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.support.types import Floats, Ints

TICK = 2.0
"""Seconds between estimates."""
MOST_TICKS = 512
"""In one batch."""
_MOTION = ("roll_rate", "pitch_rate", "yaw_rate", "roll", "pitch", "surge", "speed", "heave", "current")


@dataclass(frozen=True, eq=False)
class Ticks:
    """The rows of some whole ticks."""

    values: Floats
    """Shape (rows, columns). Every value but the time is NaN while the vehicle is disarmed."""
    names: dict[str, int]
    actuators: int
    ends: Ints
    """The last row of each tick, among the rows that were pushed last."""

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, quantity: str) -> Floats:
        return self.values[:, self.names[quantity]]

    @property
    def efforts(self) -> Floats:
        """Shape (rows, actuators)."""
        return self.values[:, : self.actuators]

    @property
    def time(self) -> Floats:
        """When each tick ends."""
        return self.values[:, -1].reshape(len(self), -1)[:, -1]

    @property
    def speed(self) -> Floats:
        """Through the water where that is logged, and otherwise over the ground."""
        return np.where(np.isnan(self["surge"]), self["speed"], self["surge"])

    def means(self, rows: Floats) -> Floats:
        """Each tick's mean of one value, or of several, for each row. It is NaN if any is."""
        means: Floats = rows.reshape(len(self), -1, *rows.shape[1:]).mean(axis=1)
        return means


class Ticker:
    """Holds rows back until their tick is whole."""

    def __init__(self, step: float) -> None:
        self._rows = max(1, round(TICK / step))
        self._quantities: tuple[str, ...] = _MOTION
        self._held: list[Floats] = []
        self._count = 0

    def carry(self, quantities: tuple[str, ...]) -> None:
        """Carry these too from now on, beside the efforts and the motion."""
        if new := [name for name in quantities if name not in self._quantities]:
            self._quantities += tuple(new)
            self._held = [np.insert(block, [-1] * len(new), np.nan, axis=1) for block in self._held]

    def push(self, signals: Signals) -> Iterator[Ticks]:
        """The ticks that these rows finish."""
        actuators = signals.vehicle.actuators
        names = {name: column for column, name in enumerate(self._quantities, len(actuators))}
        block = np.full((len(signals), len(actuators) + len(names) + 1), np.nan)
        for column, actuator in enumerate(actuators):
            block[:, column] = actuator.effort(signals[actuator.command])
        for name in names.keys() & signals.columns.keys():
            block[:, names[name]] = signals[name]
        block[~signals.running] = np.nan
        block[:, -1] = signals.time
        before, self._count = self._count, self._count + len(block)
        self._held.append(block)
        if not (whole := self._count - self._count % self._rows):
            return
        rows = np.concatenate(self._held)
        self._held, self._count = [rows[whole:].copy()], self._count - whole
        for first in range(0, whole, MOST_TICKS * self._rows):
            last = min(whole, first + MOST_TICKS * self._rows)
            ends = np.arange(first + self._rows, last + 1, self._rows) - 1 - before
            yield Ticks(rows[first:last], names, len(actuators), ends)
