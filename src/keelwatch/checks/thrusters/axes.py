"""The axes of rotation on which a frame's thrusters balance each other."""

from dataclasses import dataclass

import numpy as np

from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.description import AXES, Vehicle
from keelwatch.vehicle.responses import sharing

ACCELERATION, RATE, RIGHTING = 0, 1, 3
"""The columns of the angular acceleration, the rate, and the angle's sine."""
DYNAMICS = 8
"""How many of the terms describe the hull. They are listed in `moments.py`."""
_NEGLIGIBLE = 0.05
"""A factor below this share of the largest on its axis is taken for none."""


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis of rotation, and the layout of its columns.

    The columns are the hull's dynamics, the `others`, a constant, and the `pushes`: these are the terms. Then come the
    commanded moment, each thruster's part of it, the degree of use, and a count of samples.
    """

    name: str
    thrusters: Ints
    """Those that turn the vehicle about it."""
    levers: Floats
    """Each one's moment at full thrust, as a signed share of what all can give."""
    pushes: Ints
    """The linear axes on which those thrusters push too. A loss couples these to the rotation."""
    others: Ints
    """The other linear axes, which only the shape of the hull couples to it."""
    signatures: Floats
    """Shape (thrusters, pushes): the couplings that each one's loss causes, for each unit of a small loss."""

    @property
    def index(self) -> int:
        """Its place in `AXES`."""
        return AXES.index(self.name)

    @property
    def constant(self) -> int:
        """The constant's column."""
        return DYNAMICS + len(self.others)

    @property
    def terms(self) -> int:
        """How many columns explain the moment, which is the next."""
        return self.constant + 1 + len(self.pushes)

    @property
    def columns(self) -> int:
        """How many columns there are."""
        return self.terms + 1 + len(self.thrusters) + 2


def axes_of(vehicle: Vehicle) -> list[Axis]:
    """The axes on which thrusters cancel each other's moments while the vehicle moves in a straight line."""
    levers, axes = vehicle.demands(np.eye(len(vehicle.thrusters))), []
    acts = np.abs(levers) > _NEGLIGIBLE * np.abs(levers).max(axis=0, initial=0)
    mixer = np.linalg.pinv(levers).T
    for index in range(3, 6):
        turning = np.flatnonzero(acts[:, index])
        shared = acts[turning, :3].any(axis=0)
        if len(turning) > 1 and shared.any():
            pushes, others = np.flatnonzero(shared), np.flatnonzero(acts[:, :3].any(axis=0) & ~shared)
            signatures = levers[turning, index, None] * mixer[np.ix_(turning, pushes)]
            axes.append(Axis(AXES[index], turning, levers[turning, index], pushes, others, signatures))
    return axes


def groups_of(axes: list[Axis], size: int) -> list[list[int]]:
    """The thrusters that share axes, and so can be mistaken for each other. Each group can have its own fault."""
    acting = np.zeros((size, len(axes)))
    for column, axis in enumerate(axes):
        acting[axis.thrusters, column] = 1
    return sharing(acting)
