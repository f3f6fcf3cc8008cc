"""A reversed thruster that has much of an axis to itself.

It takes the axis away from the autopilot: the demand for a moment no longer gives one, and the vehicle spins or
tumbles. The balance, which explains that demand, has then nothing to go on, so here the motion is explained instead.
"""

import numpy as np

from keelwatch.checks.thrusters.axes import ACCELERATION, RATE, RIGHTING, Axis
from keelwatch.checks.thrusters.moments import samples
from keelwatch.signals.filters import Smoothers
from keelwatch.support.types import Floats

_LARGE_LEVER = 1 / 3
_MEMORIES = np.array([10, 100])
"""Ticks of work. The short one soon forgets how the thruster was, and the long one gathers scarce manoeuvres."""
_SPINNING = 0.15
"""The root mean square rate, in rad/s, that shows the thrusters to move the vehicle, and not only to hold it."""
_LIKE_ITS_PARTNER = (-3.0, -1 / 3)
_FEWEST_SAMPLES = 2.0


class Reversal:
    """Regresses the rate of turn on one thruster's moment and on that of the rest."""

    def __init__(self, axis: Axis) -> None:
        self._axis = axis
        self._sum = Smoothers(_MEMORIES.tolist())

    def push(self, grams: Floats) -> tuple[Floats, Floats]:
        """Shape (ticks, the axis's thrusters): each one's share, and by how many deviations it is reversed."""
        axis, candidates = self._axis, np.flatnonzero(np.abs(self._axis.levers) > _LARGE_LEVER).tolist()
        share, sureness = np.zeros((2, len(_MEMORIES), len(grams), len(axis.thrusters)))
        if not candidates:
            return share[0], sureness[0]
        sums = (_MEMORIES[:, None, None] * self._sum(grams.reshape(len(grams), -1))).reshape(-1, *grams.shape)
        spins = sums[..., RATE, RATE] > _SPINNING**2 * sums[..., axis.constant, axis.constant]
        tested = spins & (samples(sums) > 2 * _FEWEST_SAMPLES)
        for place in candidates if tested.any() else ():
            share[tested, place], sureness[tested, place] = self._test(sums[tested], place)
        return np.choose(sureness.argmax(axis=0), share), sureness.max(axis=0)

    def _test(self, sums: Floats, place: int) -> tuple[Floats, Floats]:
        axis, unit = self._axis, np.eye(self._axis.columns)
        own = unit[axis.terms + 1 + place]
        rest = unit[axis.terms + 1 : -2].sum(axis=0) - own
        picked = np.column_stack([own, rest, *unit[[ACCELERATION, RIGHTING, axis.constant, RATE]]])
        products = picked.T @ sums @ picked
        inverse = np.linalg.inv(products[:, :-1, :-1] + 1e-4 * np.eye(len(picked.T) - 1))
        fitted = (inverse @ products[:, :-1, -1:])[:, :, 0]
        left = np.maximum(products[:, -1, -1] - (fitted * products[:, :-1, -1]).sum(axis=1), 1e-12)
        errors = np.sqrt(
            inverse[:, [0, 1], [0, 1]] * (left / np.maximum(samples(sums) - _FEWEST_SAMPLES, 0.1))[:, None]
        )
        sureness = np.minimum(-fitted[:, 0] / errors[:, 0], fitted[:, 1] / errors[:, 1])
        share = fitted[:, 0] / np.maximum(fitted[:, 1], 1e-12)
        plausible = (_LIKE_ITS_PARTNER[0] < share) & (share < _LIKE_ITS_PARTNER[1])
        return share, np.where(plausible, sureness, 0)
