"""What each ESC's own current and speed say of its thruster."""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from keelwatch.checks.thrusters.ticks import Ticks
from keelwatch.signals.filters import Holder, Smoother
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.description import Vehicle, thrust

_DRIVEN = 0.25
"""The effort at which any motor turns, and draws a current that its ESC can measure."""
_NOTHING = np.array([0.05, 50.0])[:, None]
"""Amperes and revolutions a minute that count as none."""
_MEMORY = 10
"""Ticks."""
_LOW, _HIGH = 0.7, 1.3
"""Shares of its peers' reading between which an ESC's is usual."""
_DRIVEN_TICKS = 5
"""An ESC that has reported nothing in so many ticks of work does not report."""


def esc_numbers(vehicle: Vehicle, heard: Collection[str]) -> tuple[int, ...]:
    """Each thruster's ESC. They are numbered as the outputs are, or else in order; none if no ESC is logged."""
    logged = sorted({int(name.rpartition("_")[2]) for name in heard if name.startswith(("esc_current", "esc_rpm"))})
    outputs = tuple(int(thruster.command.rpartition("_")[2]) for thruster in vehicle.thrusters)
    if not logged:
        return ()
    in_order = len(logged) == len(outputs) and not set(outputs) <= set(logged)
    return tuple(logged[sorted(outputs).index(output)] for output in outputs) if in_order else outputs


def esc_quantities(numbers: tuple[int, ...]) -> tuple[str, ...]:
    """Their currents, and then their speeds."""
    return tuple(f"esc_{what}_{number}" for what in ("current", "rpm") for number in numbers)


class Escs:
    """Compares each ESC's readings, for its command, with those of its peers."""

    def __init__(self, size: int) -> None:
        self.numbers: tuple[int, ...] = ()
        self._heard = np.zeros((2, size), dtype=bool)
        self._driven = np.zeros(size)
        self._silence = Holder(np.zeros(size))
        self._sums = Smoother(_MEMORY)
        self._usage: Floats | None = None
        self.twice_measured = np.zeros((0, size), dtype=bool)
        """After each tick of the latest push: it reports both current and speed, so one sensor cannot silence it."""

    def push(self, ticks: Ticks) -> Bools:
        """Shape (ticks, thrusters): the ESC used to report, and reported nothing when it was last driven."""
        size = len(self._driven)
        if not self.numbers:
            return np.zeros((len(ticks), size), dtype=bool)
        efforts = ticks.efforts[:, :size]
        rows = np.column_stack([ticks[name] for name in esc_quantities(self.numbers)])
        readings = ticks.means(np.abs(np.nan_to_num(rows))).reshape(len(ticks), 2, size)
        driven, alive = np.abs(ticks.means(efforts)) > _DRIVEN, readings > _NOTHING
        heard = np.logical_or.accumulate(alive) | self._heard
        self._heard, self._driven = heard[-1], self._driven + driven.sum(axis=0)
        self.twice_measured = heard[:, 0] & heard[:, 1]
        # Power goes as thrust to the power 1.5, and speed as its square root.
        usual = np.stack([ticks.means(np.abs(thrust(efforts)) ** power) for power in (1.5, 0.5)], axis=1)
        both = np.where(driven[:, None], np.concatenate([readings, usual], axis=1), 0)
        sums = self._sums(both.reshape(len(ticks), -1)).reshape(len(ticks), 2, 2, size)
        self._usage = np.where(heard & (sums[:, 1] > 1e-9), sums[:, 0] / np.maximum(sums[:, 1], 1e-9), np.nan)
        return self._silence(np.where(driven, heard.any(axis=1) & ~alive.any(axis=1), np.nan)) > 0

    def unreported(self) -> list[int]:
        """The ESCs that report no current, though they have been driven and others do."""
        mute = ~self._heard[0] & (self._driven >= _DRIVEN_TICKS) & self._heard[0].any()
        return [self.numbers[place] for place in np.flatnonzero(mute)]

    def readings(self) -> Callable[[int, int], str]:
        """`_reading` for a tick of the latest push, and a thruster's place."""
        return partial(_reading, self._usage)


def _reading(usages: Floats | None, tick: int, place: int) -> str:
    """One of "loaded", "unloaded", "slow" and "usual", or nothing where the ESC reports nothing."""
    if usages is None:
        return ""
    current, speed = (_against_peers(usage, place) for usage in usages[tick])
    if np.isnan(current) and np.isnan(speed):
        return ""
    if current > _HIGH or (speed < _LOW and current > _LOW):
        return "loaded"
    if speed < _LOW:
        return "slow"
    return "unloaded" if current < _LOW or speed > _HIGH else "usual"


def _against_peers(usage: Floats, place: int) -> float:
    peers = np.delete(usage, place)
    peers = peers[peers > 0]
    return float(usage[place] / np.median(peers)) if len(peers) else np.nan
