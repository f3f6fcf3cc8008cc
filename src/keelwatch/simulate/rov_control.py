"""A simulated ROV's pilot, and an autopilot that holds attitude, heading and depth as ArduSub's depth hold does."""

import math

import numpy as np

from keelwatch.signals.filters import Smoother
from keelwatch.simulate.rov_body import FULL_THRUST, INERTIA, allocation
from keelwatch.support.types import Floats

_MANOEUVRES = {
    "ahead": (1, 0, 0, 0),
    "sideways": (0, 1, 0, 0),
    "dive": (0, 0, 1, 0),
    "turn": (0, 0, 0, 1),
    "slope": (1, 0, 1, 0),
    "orbit": (0, 1, 0, 1),
    "hover": (0, 0, 0, 0),
}
"""The sticks that each one moves: forward, right, down and yaw."""
_GAIN = 0.5
"""ArduSub's default for the joystick, JS_GAIN_DEFAULT."""
_FASTEST_DESCENT, _FASTEST_TURN = 0.7, 1.2  # m/s and rad/s, at full stick and full gain
_ANGLE_GAIN, _DEPTH_GAIN = 2.0, 1.0  # 1/s
_RATE_GAIN = np.array([4.0, 9.0, 9.0, 9.0])
"""Acceleration asked for each unit of error in the rate of descent, roll, pitch and yaw, in 1/s."""
_INTEGRAL_TIME = 2.0  # s
_MOST_INTEGRAL = 0.6
_LEASH, _YAW_LEASH = 1.0, math.radians(45)
"""The furthest that a target may run ahead of the vehicle, in metres and radians."""


def pilot(rng: np.random.Generator, rows: int, step: float) -> Floats:
    """The sticks from -1 to 1, shape (rows, 4). Each round of manoeuvres uses every axis, in a new order."""
    legs, total, descended = [np.zeros((round(4 / step), 4))], 0, 0.0
    while total < rows:
        for name in rng.permutation(list(_MANOEUVRES)):
            sticks = np.array(_MANOEUVRES[name]) * rng.uniform(0.5, 1, 4) * rng.choice([-1, 1], 4)
            sticks[2] = math.copysign(sticks[2], 0.1 - descended)  # the pilot keeps clear of the surface
            seconds = rng.uniform(3, 7)
            descended += sticks[2] * seconds
            legs += [np.tile(sticks, (round(seconds / step), 1)), np.zeros((round(rng.uniform(0.5, 2) / step), 4))]
            total += len(legs[-2]) + len(legs[-1])
    return _GAIN * Smoother(0.3 / step)(np.vstack(legs)[:rows])


def wrapped(angle: float) -> float:
    """The same angle between -π and π."""
    return math.remainder(angle, math.tau)


class Autopilot:
    """Errors in angle and depth ask for rates, and errors in rate for thrust, by a PI law."""

    def __init__(self, factors: Floats, heading: float, depth: float, step: float) -> None:
        self.heading, self.depth = heading, depth
        """The targets."""
        self._factors, self._step = factors, step
        authority = FULL_THRUST * np.diag(allocation(factors) @ factors)[2:]
        self._gains = np.divide(_RATE_GAIN * INERTIA[2:], authority, out=np.zeros(4), where=authority > 1e-9)
        self._integral = np.zeros(4)

    def push(self, sticks: Floats, angles: tuple[float, float, float], depth: float, rates: Floats) -> Floats:
        """Each motor's output from -1 to 1. `rates` are those of descent, roll, pitch and yaw."""
        (forward, right, down, yaw), (roll, pitch, heading) = sticks.tolist(), angles
        descent, turn = down * _FASTEST_DESCENT, yaw * _FASTEST_TURN
        behind = min(max(self.depth + descent * self._step - depth, -_LEASH), _LEASH)
        astray = min(max(wrapped(self.heading + turn * self._step - heading), -_YAW_LEASH), _YAW_LEASH)
        self.depth, self.heading = depth + behind, heading + astray
        wanted = (
            descent + _DEPTH_GAIN * behind,
            -_ANGLE_GAIN * roll,
            -_ANGLE_GAIN * pitch,
            turn + _ANGLE_GAIN * astray,
        )
        proportional = self._gains * (wanted - rates)
        grown = self._integral + proportional * self._step / _INTEGRAL_TIME
        self._integral = np.minimum(np.maximum(grown, -_MOST_INTEGRAL), _MOST_INTEGRAL)
        demands = np.concatenate([(forward, right), proportional + self._integral])
        outputs: Floats = np.minimum(np.maximum(self._factors @ demands, -1), 1)
        return outputs
