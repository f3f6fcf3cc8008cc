"""The physics of a simulated ROV: a rigid body in six degrees of freedom, about the size of a BlueROV2."""

import math

import numpy as np

from keelwatch.support.types import Floats

GRAVITY = 9.80665
DEAD_BAND = 25 / 400
"""Of full scale. A Basic ESC does not turn within 25 µs of neutral."""
FULL_THRUST = 40.0  # N, a T200 on 14 V
REVERSE = 0.79
"""The share of that thrust astern."""
THRUST_POWER = 1.5
THRUST_LAG = 0.12  # s
INERTIA = np.array([17.0, 24.2, 26.1, 0.35, 0.35, 0.4])
"""Forward, right and down in kg, then roll, pitch and yaw in kg m², with added mass."""

_LINEAR_DRAG = np.array([6.0, 8.0, 12.0, 0.5, 0.6, 0.4])
_QUADRATIC_DRAG = np.array([60.0, 90.0, 110.0, 1.2, 1.2, 1.5])
_ARMS = np.array([0.14, 0.12, 0.18])  # m, for a factor of 1 in roll, pitch and yaw
_RIGHTING = 2.3  # N m: 115 N of buoyancy, 2 cm above the centre of gravity
_THRUST_LINE = -0.004  # m by which the horizontal thrusters lie below the centre of drag
_TETHER_POINT = np.array([-0.2, 0.0, -0.05])  # m


def allocation(factors: Floats) -> Floats:
    """The force and moment of each newton of each thruster, shape (6, thrusters), from the mixer's factors."""
    size = np.linalg.norm(factors[:, :3], axis=1, keepdims=True)
    effect = np.hstack([factors[:, :3] / size, factors[:, 3:] * _ARMS])
    effect[:, 4] += _THRUST_LINE * effect[:, 0]
    return effect.T


def drive(outputs: Floats) -> Floats:
    """Outputs from -1 to 1, less the dead band."""
    beyond: Floats = np.copysign(np.maximum(np.abs(outputs) - DEAD_BAND, 0), outputs) / (1 - DEAD_BAND)
    return beyond


def thrust(spin: Floats) -> Floats:
    """Newtons from sound thrusters that are driven at these shares of full scale."""
    newtons: Floats = np.where(spin < 0, -REVERSE, 1.0) * FULL_THRUST * np.abs(spin) ** THRUST_POWER
    return newtons


class Body:
    """The vehicle in the water. Axes are forward, right and down; the earth's are north, east and down."""

    def __init__(self, heading: float, depth: float, step: float) -> None:
        cos, sin = math.cos(heading), math.sin(heading)
        self.attitude = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        """Turns the vehicle's axes into the earth's."""
        self.velocity = np.zeros(6)
        """Through the water: surge, sway and heave, then the rates of roll, pitch and yaw."""
        self.acceleration = np.zeros(3)
        """On the earth's axes."""
        self.depth = depth
        self._step = step
        self._over_ground = np.zeros(3)

    @property
    def descent(self) -> float:
        """Metres a second."""
        return float(self._over_ground[2])

    def push(self, wrench: Floats, buoyancy: float, tether: Floats) -> None:
        """Move on one step. `buoyancy` is net of weight, and the tether's pull is on the earth's axes."""
        down, velocity = self.attitude[2], self.velocity
        pull = tether @ self.attitude
        (x, _, z), (forward, right, under) = _TETHER_POINT, pull
        emerged = 150 * max(0.15 - self.depth, 0)  # the buoyancy that is lost as the foam leaves the water
        load = wrench - (_LINEAR_DRAG + _QUADRATIC_DRAG * np.abs(velocity)) * velocity
        load[:3] += pull + (emerged - buoyancy) * down
        load[3:] += (-_RIGHTING * down[1] - z * right, _RIGHTING * down[0] + z * forward - x * under, x * right)
        self.velocity = velocity + load / INERTIA * self._step
        turn = _rotation(self.velocity[3:] * self._step)
        self.attitude = self.attitude @ turn
        self.velocity[:3] = self.velocity[:3] @ turn  # momentum keeps its direction while the vehicle turns
        over_ground = self.attitude @ self.velocity[:3]
        self.acceleration, self._over_ground = (over_ground - self._over_ground) / self._step, over_ground
        self.depth += self.descent * self._step


def euler_angles(attitude: Floats) -> tuple[float, float, float]:
    """Roll, pitch and heading."""
    pitch = -math.asin(min(max(attitude[2, 0], -1), 1))
    return math.atan2(attitude[2, 1], attitude[2, 2]), pitch, math.atan2(attitude[1, 0], attitude[0, 0])


def _rotation(turn: Floats) -> Floats:
    """The matrix of a small rotation vector, by Rodrigues' formula."""
    x, y, z = turn.tolist()
    angle = math.hypot(x, y, z) or 1e-12
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / angle
    matrix: Floats = _IDENTITY + math.sin(angle) * cross + (1 - math.cos(angle)) * (cross @ cross)
    return matrix


_IDENTITY = np.eye(3)
