"""The quantities that are judged."""

from itertools import groupby

import numpy as np

from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import shortest_turn
from keelwatch.signals.spectra import band_count, band_levels
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.roles import JUDGED, Role

WANDER_ROWS = 16
"""A wanderer's change is taken against its own mean over about this many rows."""


class Targets:
    """Turns frames into targets, in three runs of columns.

    First comes one per judged channel: a response's value, an angle's turn or a wanderer's change.
    Then come the wanderers' levels, and last the log of each fast channel's spread and band amplitudes.
    """

    def __init__(self, layout: Layout) -> None:
        self.judged = layout.having(*JUDGED)
        self.commands = layout.having(Role.COMMAND)
        columns = [layout.columns[i] for i in self.judged]
        self.angles = np.flatnonzero([column.role is Role.ANGLE for column in columns])
        self.wanderers = np.flatnonzero([column.role is Role.WANDERER for column in columns])
        self.levels = len(columns) + np.arange(len(self.wanderers))
        self._turn = np.array([columns[i].turn for i in self.angles])
        self._stepped = np.r_[self.angles, self.wanderers]
        self._previous = np.full(len(self._stepped), np.nan)
        self._recent = Smoother(WANDER_ROWS)
        fast = sorted((int(i) for i in self.judged if layout.columns[i].wave), key=lambda i: layout.columns[i].wave)
        bands = [band_count(layout.columns[i].wave) for i in fast]
        # Channels with the same rate are transformed together. Half a sensor step keeps the logs finite.
        groups = [list(group) for _, group in groupby(fast, key=lambda i: layout.columns[i].wave)]
        self._fast = [(g, np.array([[layout.columns[i].resolution / 2 + 1e-30] for i in g])) for g in groups]
        self.owner = np.r_[self.judged, self.judged[self.wanderers], np.repeat(fast, bands)].astype(np.intp)
        """Each target's column in the layout."""
        steps = np.array([column.resolution / max(column.wave, 1) ** 0.5 for column in columns])
        self.resolution = np.r_[steps, steps[self.wanderers], np.full(sum(bands), 0.02)]
        """The smallest change of each target that means anything."""

    def push(self, frames: Frames) -> Floats:
        """The targets of the next rows, shape (rows, targets); NaN where missing."""
        targets = frames.values.take(self.judged, axis=1)
        extras = [targets[:, self.wanderers]] if self.wanderers.size else []
        if self._stepped.size:
            now = targets[:, self._stepped]
            steps = now - np.concatenate([self._previous[None], now[:-1]])
            self._previous = now[-1]
            turned, moved = steps[:, : len(self.angles)], steps[:, len(self.angles) :]
            targets[:, self.angles] = shortest_turn(turned, self._turn)
            # The distance from the recent mean, built from steps so that a jump across a gap does not count.
            change = (WANDER_ROWS - 1) * self._recent(np.where(np.isnan(moved), 0.0, moved))
            targets[:, self.wanderers] = np.where(np.isnan(now[:, len(self.angles) :]), np.nan, change)
        for group, least in self._fast:
            waves = np.concatenate([frames.waves[index] for index in group], axis=1)
            levels = band_levels(waves.reshape(len(frames) * len(group), -1)).reshape(len(frames), len(group), -1)
            extras.append(np.log(levels + least).reshape(len(frames), -1))
        return np.concatenate([targets, *extras], axis=1) if extras else targets

    def enough(self, residuals: Floats) -> Bools:
        """The rows in which at least half of the channels can be judged."""
        missing = np.isnan(residuals[:, : len(self.judged)])
        return 2 * missing.sum(axis=1) <= len(self.judged) if missing.any() else np.ones(len(missing), dtype=bool)
