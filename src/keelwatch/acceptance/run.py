"""One unit's run, and the steady stretch of it that a sheet measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.acceptance.limits import Limit
from keelwatch.methods.pca_entropy.throttle import is_held
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats

SHORTEST = 1.0
"""Seconds of steady running that a measurement needs."""
_SPIN_UP = 0.5
"""Seconds after a change of throttle that are left out. A small thruster settles in a fraction of that."""
_SAME_SETTING = 0.005
"""A measured pulse width may jitter by this share."""
_NEAR = 0.1
"""With no throttle logged, the run is from the first to the last row within this share of its running load."""


@dataclass(frozen=True, eq=False)
class Run:
    """A log on the grid, and the column of each part that it has."""

    frames: Frames
    layout: Layout
    parts: Mapping[str, int]
    wanted_throttle: Limit | None = None

    @cached_property
    def rows(self) -> slice:
        """The steady stretch: at the wanted throttle if that was held, or else at the one with the highest load."""
        if "throttle" not in self.parts:
            return self._running()
        settings = self.frames.values[:, self.parts["throttle"]]
        edges = np.flatnonzero(np.diff(is_held(settings, _SAME_SETTING), prepend=False, append=False)).reshape(-1, 2)
        spin_up = round(_SPIN_UP / self.layout.step)
        holds = [slice(start + spin_up, stop) for start, stop in edges.tolist()]
        # A slow ramp is held from row to row, and is no operating point.
        holds = [h for h in holds if self._lasts(h) and np.ptp(settings[h]) <= 4 * _SAME_SETTING * abs(settings[h][0])]
        wanted = [hold for hold in holds if self.wanted_throttle and settings[hold].mean() in self.wanted_throttle]
        if not (holds := wanted or holds):
            return slice(0, 0)
        heaviest = settings[max(holds, key=lambda hold: self._load[hold].mean())].mean()
        same = [hold for hold in holds if abs(settings[hold].mean() - heaviest) <= _SAME_SETTING * abs(heaviest)]
        return max(same, key=lambda hold: hold.stop - hold.start)

    @cached_property
    def steady(self) -> Frames:
        """The rows of the steady stretch. There are none if it is too short."""
        return self.frames[self.rows if self._lasts(self.rows) else slice(0, 0)]

    def mean(self, column: int) -> float:
        """Over the steady stretch; NaN if the channel has data for under three quarters of it."""
        return _mean(self.steady.values[:, column])

    def rms(self, column: int) -> float:
        """A fast channel's RMS about its mean, over the steady stretch; NaN if it lacks data or never moves."""
        wave = self.steady.waves[column]
        return _mean(np.square(wave - self.mean(column)).mean(axis=1)) ** 0.5 or np.nan

    @cached_property
    def _load(self) -> Floats:
        """Each row's current or else its speed, without the sign; 0 where it is missing."""
        column = self.parts.get("current", self.parts.get("rpm"))
        return np.ones(len(self.frames)) if column is None else np.abs(np.nan_to_num(self.frames.values[:, column]))

    def _running(self) -> slice:
        if not len(self._load):
            return slice(0, 0)
        level = np.quantile(self._load[self._load >= np.quantile(self._load, 0.9) / 2], 0.5, method="lower")
        near = np.flatnonzero(np.abs(self._load - level) <= _NEAR * level)
        return slice(int(near[0]) + round(_SPIN_UP / self.layout.step) * bool(near[0] > 1), int(near[-1]) + 1)

    def _lasts(self, rows: slice) -> bool:
        return bool((rows.stop - rows.start) * self.layout.step >= SHORTEST)


def _mean(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) and 4 * len(present) >= 3 * len(values) else np.nan
