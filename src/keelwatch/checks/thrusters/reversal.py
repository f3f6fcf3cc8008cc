"""A reversed thruster that has much of an axis to itself.

It takes the axis away from the autopilot: the demand for a moment no longer gives one, and the vehicle spins or
tumbles. The balance, which explains that demand, has then nothing to go on, so here the motion is explained instead.
"""

import numpy as np

from keelwatch.checks.thrusters.axes import ACCELERATION, RATE, RIGHTING, Axis
from keelwatch.checks.thrusters.moments import samples
from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Floats

_LARGE_LEVER = 1 / 3
_MEMORY = 100
"""Ticks of work."""
_SPINNING = 0.15
"""The root mean square rate, in rad/s, that shows the thrusters to move the vehicle, and not only to hold it."""
_LIKE_ITS_PARTNER = (-3.0, -1 / 3)
_FEWEST_SAMPLES = 2.0


class Reversal:
    """Regresses the rate of turn on one thruster's moment and on that of the rest."""

    def __init__(self, axis: Axis) -> None:
        self._axis = axis
        self._sum = Smoother(_MEMORY)

    def push(self, grams: Floats) -> tuple[Floats, Floats]:
        """Shape (ticks, the axis's thrusters): each one's share, and by how many deviations it is reversed."""
        axis, share = self._axis, np.zeros((len(grams), len(self._axis.thrusters)))
        sureness, candidates = share.copy(), np.flatnonzero(np.abs(axis.levers) > _LARGE_LEVER)
        if not candidates.size:
            return share, sureness
        sums = _MEMORY * self._sum(grams.reshape(len(grams), -1)).reshape(grams.shape)
        spins = sums[:, RATE, RATE] > _SPINNING**2 * sums[:, axis.constant, axis.constant]
        if not (ticks := np.flatnonzero(spins & (samples(sums) > 2 * _FEWEST_SAMPLES))).size:
            return share, sureness
        for place in candidates.tolist():
            share[ticks, place], sureness[ticks, place] = self._test(sums[ticks], place)
        return share, sureness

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
