"""The terms of the balance of moments about each axis, as a Gram matrix for each tick."""

import numpy as np

from keelwatch.checks.thrusters.axes import Axis
from keelwatch.checks.thrusters.ticks import Ticks
from keelwatch.signals.filters import RunCounter, Smoother
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.description import Vehicle, thrust

_SMOOTHING = 0.5
"""Seconds, for each of two poles. It hides a thruster's lag, and the steps of outputs that are logged at 2 Hz."""
_CORRELATION = 4.0
"""Seconds that make one independent sample: the residual's integrated autocorrelation on a real ROV."""
_LIGHT_LOAD = 0.1
"""The residual grows with the thrust, but hardly falls below what this share of full thrust gives."""
_IN_USE = 0.05
"""The share of full thrust from which a thruster counts as put to work."""
_IDLE = 1e-5
"""The mean square of the thrusts below which the vehicle only drifts, or is being carried."""
_LASTS = 2.0
"""Seconds after which a rate that repeats itself exactly is a stuck gyro, and an axis with no demand is left free."""
_NO_DEMAND = 0.003
"""A little over one microsecond of pulse."""
_RIGHTING = 0.35
"""Buoyancy's moment for each radian of heel, in one thruster's full moment. On a BlueROV2 it is 0.2 to 0.5."""


class Moments:
    """Turns ticks of efforts and motion into weighted sums of products."""

    def __init__(self, vehicle: Vehicle, axes: list[Axis], step: float) -> None:
        self._axes, self._step = axes, step
        turning = vehicle.factors[:, 3:]
        self._straight = np.eye(len(turning)) - turning @ np.linalg.pinv(turning)
        self._levers = vehicle.demands(np.eye(len(turning)))
        self._stride = max(1, round(_SMOOTHING / step))  # rows that are closer than the smoothing add nothing
        self._poles = [Smoother(1 + _SMOOTHING / step) for _ in range(2)]
        self._rates = np.full((1, len(axes)), np.nan)
        self._repeats, self._stills = RunCounter(len(axes)), RunCounter(len(axes))

    def push(self, ticks: Ticks, skipped: Bools | None = None) -> tuple[Bools, list[Floats]]:
        """The ticks in which the thrusters worked, and their Gram matrices for each axis. Some may be `skipped`."""
        known = ~np.isnan(ticks.efforts.sum(axis=1))
        if skipped is not None:
            known &= np.repeat(~skipped, len(known) // len(ticks))
        efforts = np.where(known[:, None], ticks.efforts, 0)
        # Feedback moves the thrusts with every disturbance, so what the linear demands alone ask is the instrument.
        thrusts, asked = thrust(efforts), thrust(efforts @ self._straight)
        linear, uneven = asked @ self._levers[:, :3], np.abs(asked) @ self._levers
        speed = np.nan_to_num(ticks.speed)
        rates, accelerations = self._rotation(ticks)
        blocks = [np.mean(thrusts**2, axis=1, keepdims=True)]
        free = self._lasts(self._stills, np.abs(efforts @ self._levers[:, [a.index for a in self._axes]]) < _NO_DEMAND)
        for axis, rate, acceleration, is_free in zip(self._axes, rates.T, accelerations.T, free.T, strict=True):
            heel = np.zeros(len(rate)) if axis.name == "yaw" else np.sin(np.nan_to_num(ticks[axis.name]))
            own = thrusts[:, axis.thrusters] * axis.levers
            dynamics = [
                acceleration,
                rate,
                rate * np.abs(rate),
                heel * ~is_free,
                rate * speed,  # a hull that makes way resists turning
                rate * np.abs(speed),
                uneven[:, axis.index],  # a propeller is weaker astern
                linear[:, (axis.index + 1) % 3] * linear[:, (axis.index + 2) % 3],  # the Munk moment of oblique motion
            ]
            # Flown by hand, nothing corrects the heel, so a regression could not find its worth in moment.
            moment = own.sum(axis=1) - _RIGHTING * np.abs(axis.levers).max() * heel * is_free
            block = np.column_stack([*dynamics, linear[:, axis.others], known, linear[:, axis.pushes], moment, own])
            # Both sides of the balance lose the same rows, so it still holds after smoothing.
            block[~known | np.isnan(acceleration)] = 0
            blocks.append(block)
        smooth = self._poles[1](self._poles[0](np.hstack(blocks)))
        smooth = smooth.reshape(len(ticks), -1, smooth.shape[1])[:, self._stride - 1 :: self._stride]
        worked: Bools = smooth[:, :, 0].max(axis=1) > _IDLE
        load, *parts = np.split(smooth[worked], np.cumsum([block.shape[1] for block in blocks[:-1]]), axis=2)
        return worked, [self._grams(axis, part, load) for axis, part in zip(self._axes, parts, strict=True)]

    def _rotation(self, ticks: Ticks) -> tuple[Floats, Floats]:
        """Rates and accelerations about the axes. The acceleration is NaN where the gyro is silent or stuck."""
        rates = np.column_stack([ticks[f"{axis.name}_rate"] for axis in self._axes])
        accelerations = np.diff(rates, axis=0, prepend=self._rates) / self._step
        self._rates = rates[-1:].copy()
        return rates, np.where(self._lasts(self._repeats, accelerations == 0), np.nan, accelerations)

    def _lasts(self, counter: RunCounter, holds: Bools) -> Bools:
        """Where a condition has held for longer than chance would have it."""
        columns, runs = counter(holds, np.ones(holds.shape, dtype=bool))
        lasts = np.zeros(holds.shape, dtype=bool)
        lasts[:, columns] = runs * self._step > _LASTS
        return lasts

    def _grams(self, axis: Axis, terms: Floats, load: Floats) -> Floats:
        counted = np.sqrt((load > _IDLE) * (self._stride * self._step / _CORRELATION))
        present = counted * terms[:, :, axis.constant, None]
        push = (terms[:, :, axis.constant + 1 : axis.terms] ** 2).sum(axis=2, keepdims=True)
        weighted = terms * (counted / np.sqrt(load + _LIGHT_LOAD**2))
        columns = np.concatenate([weighted, present * push / (push + _IN_USE**2), present], axis=2)
        grams: Floats = columns.swapaxes(1, 2) @ columns
        return grams


def samples(grams: Floats) -> Floats:
    """How many independent samples each Gram matrix sums."""
    return grams[..., -1, -1]


def samples_of_use(grams: Floats) -> Floats:
    """The same, counting only the time in which the axis's thrusters were pushing the vehicle along."""
    return grams[..., -1, -2]
