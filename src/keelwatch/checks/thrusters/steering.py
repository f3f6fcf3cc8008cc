"""Lost steering on a boat with a rudder."""

import math
from collections.abc import Sequence

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters.ticks import Ticker, Ticks

_HARD_OVER = 0.7
"""The helm beyond which a boat must turn. Less may only be holding it against the wind."""
_UNDER_WAY, _SAILING = 0.15, 1.0
"""The throttle, or else the speed in m/s, at which water flows past the rudder."""
_LOST, _ANSWERS = 0.25, 0.6
"""Shares of the usual rate of turn."""
_VOTES, _MOST_VOTES = 4, 15
"""Ticks. A boat takes a few seconds to answer its helm."""
_KNOWN = 0.5
"""The sum over ticks of the squared helm, times the flow, that settles how the boat answers."""


class Steering:
    """The rate of turn goes as the helm times the speed (Nomoto's model), with a gain learned while it does."""

    def __init__(self, gain: float | None = None) -> None:
        self._products, self._squares = (gain * _KNOWN, _KNOWN) if gain else (0.0, 0.0)
        self._votes, self._began = 0, 0.0
        self.lost_since: float | None = None

    @property
    def gain(self) -> float | None:
        """The rate of turn for each unit of helm and flow, once it is known."""
        return self._products / self._squares if self._squares >= _KNOWN and self._products else None

    def push(self, ticks: Ticks) -> list[float | None]:
        """After each tick, since when the steering has been lost."""
        throttle, helm = ticks.efforts[:, 0], ticks.efforts[:, -1]
        flow = np.where(np.isnan(ticks.speed), throttle, ticks.speed)
        under_way = (throttle > _UNDER_WAY) | ((throttle > -_UNDER_WAY) & (flow > _SAILING))
        means = ticks.means(np.column_stack([helm, np.where(under_way, helm * flow, np.nan), ticks["yaw_rate"]]))
        since = []
        for time, (over, drive, turn) in zip(ticks.time.tolist(), means.tolist(), strict=True):
            if not math.isnan(drive + turn):
                self._judge(time, over, drive, turn)
            since.append(self.lost_since)
        return since

    def _circles(self, helm: float) -> bool:
        """A jammed rudder turns the boat one way for good, and half the time the helm happens to agree."""
        return self.lost_since is not None and abs(helm) > _HARD_OVER

    def _judge(self, time: float, helm: float, drive: float, turn: float) -> None:
        if (gain := self.gain) and drive and abs(helm) > (_HARD_OVER if not self._votes else _HARD_OVER / 2):
            answer = turn / (gain * drive)
            self._began = self._began if self._votes else time
            self._votes += (answer < _LOST and abs(helm) > _HARD_OVER) - (answer > _ANSWERS and not self._circles(helm))
            self._votes = max(0, min(_MOST_VOTES, self._votes))
        elif self.lost_since is None:
            self._votes = 0
        if self._votes >= _VOTES:
            self.lost_since = self._began
        elif not self._votes:
            self.lost_since = None
            self._products, self._squares = self._products + drive * turn, self._squares + drive * drive


def learn_gain(missions: Sequence[Signals]) -> float | None:
    """The gain of a boat's healthy missions."""
    gains = []
    for mission in missions:
        steering = Steering()
        for ticks in Ticker(mission.step).push(mission):
            steering.push(ticks)
        gains += [steering.gain] if steering.gain else []
    return float(np.median(gains)) if gains else None
