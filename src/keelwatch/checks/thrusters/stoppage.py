"""Current that the commands should draw and do not. If all is missing, the thrusters' power or signal has failed."""

import math
from dataclasses import dataclass

import numpy as np

from keelwatch.checks.thrusters.ticks import Ticks
from keelwatch.support.types import Bools
from keelwatch.vehicle.description import AXES, Vehicle, thrust

_LEAST_CURRENT = 2.0
"""Amperes that must be missing. Lights and a gripper draw about this much."""
_COLLAPSED, _RECOVERED = 0.2, 0.5
"""Shares of the current that the commands should draw."""
_LARGE_PART, _ABOUT = 0.35, 0.4
"""A thruster's current is missing if it should be a large part of the battery's, which falls short by about as much.

It must also be more than switching off the lights would explain.
"""
_ASKED = 0.25
"""The demand on an axis to which any vehicle responds."""
_MOVING = {"down": 0.03, "yaw": 0.05}
"""In m/s and rad/s: more than waves and noise give in one tick."""
_COASTING = 0.4
"""A boat that has kept less than this share of its speed for the throttle is not being driven."""
_VOTES, _MOST_VOTES = 3, 10


@dataclass(frozen=True)
class Stop:
    """The thrusters have stopped."""

    since: float
    expected: float
    """The current that the commands should draw."""


class Stoppage:
    """The battery's current shows it first. The motion then tells it from a current sensor that has failed."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._sums = [0.0] * 5
        """For the line from load to current: the count, and the sums of load, current, load² and their product."""
        self._speed = [0.0, 0.0]
        self._since: float | None = None
        self._votes = 0
        self.stop: Stop | None = None

    def push(self, ticks: Ticks) -> tuple[list[Stop | None], Bools, Bools]:
        """For each tick: the stop, whether it may be part of one, and which thrusters' current is missing."""
        efforts = ticks.efforts[:, : len(self._vehicle.thrusters)]
        loads = ticks.means(np.abs(thrust(efforts)) ** 1.5)
        total = loads.sum(axis=1)
        # The autopilot drives one dead thruster hardest of all, so the others' current must be missing too.
        others = total - loads.max(axis=1) if loads.shape[1] > 1 else total
        demands = self._vehicle.demands(ticks.means(efforts))[:, [AXES.index(a) for a in ("forward", "down", "yaw")]]
        measured = ticks.means(
            np.column_stack([ticks["current"], np.abs(ticks.speed), ticks["heave"], ticks["yaw_rate"]])
        )
        stops, doubtful, lines = [], [], []
        for time, load, rest, demand, (current, *motion) in zip(
            ticks.time.tolist(), total.tolist(), others.tolist(), demands.tolist(), measured.tolist(), strict=True
        ):
            lines.append(self._line())
            if not math.isnan(load + current):
                self._judge(time, lines[-1], load, rest, current, demand, motion)
            stops.append(self.stop)
            doubtful.append(self._since is not None and self._votes > -_MOST_VOTES // 2)
        idle, slope = np.array(lines).T
        draws, missing = slope[:, None] * loads, (idle + slope * total - measured[:, 0])[:, None]
        is_large = draws > np.maximum(_LARGE_PART * slope * total, 2 * _LEAST_CURRENT)[:, None]
        starved = is_large & (np.abs(missing - draws) < _ABOUT * draws)
        return stops, np.array(doubtful), starved

    def _judge(
        self,
        time: float,
        line: tuple[float, float],
        load: float,
        rest: float,
        current: float,
        demand: list[float],
        motion: list[float],
    ) -> None:
        idle, slope = line
        if slope * rest > _LEAST_CURRENT and current - idle < _COLLAPSED * slope * rest:
            self._since = time if self._since is None else self._since
        elif current - idle > max(_RECOVERED * slope * rest, _LEAST_CURRENT / 2):
            self._since, self._votes, self.stop = None, 0, None
        if self._since is None:
            terms = 1, load, current, load * load, load * current
            self._sums = [total + term for total, term in zip(self._sums, terms, strict=True)]
            if demand[0] > _ASKED and motion[0] >= 0:
                self._speed = [self._speed[0] + motion[0], self._speed[1] + demand[0]]
            return
        self._votes = max(-_MOST_VOTES, min(_MOST_VOTES, self._votes + self._vote(demand, motion)))
        if self._votes >= _VOTES or (self.stop and self._votes > 0):
            self.stop = Stop(self._since, idle + slope * load)
        else:
            self.stop = None

    def _line(self) -> tuple[float, float]:
        """The idle current and its slope with load, which is 0 until the load has varied."""
        count, load, current, squares, products = self._sums
        if count < 5 or (scatter := squares - load * load / count) < 0.05 * squares + 1e-9:
            return 0.0, 0.0
        slope = (products - load * current / count) / scatter
        return (current - slope * load) / count, slope

    def _vote(self, demand: list[float], motion: list[float]) -> int:
        """1 for each axis that is asked to move and does not, and -1 for each that does."""
        follows = [
            math.copysign(1, asked) * moved > least
            for asked, moved, least in zip(demand[1:], motion[1:], _MOVING.values(), strict=True)
            if abs(asked) > _ASKED and not math.isnan(moved)
        ]
        if demand[1] < -_ASKED and motion[1] < -_MOVING["down"]:
            del follows[0]  # buoyancy lifts it anyway
        if demand[0] > _ASKED and self._speed[1] and motion[0] >= 0:
            follows.append(motion[0] > _COASTING * demand[0] * self._speed[0] / self._speed[1])
        return len(follows) - 2 * sum(follows)
