"""The quantities that are judged."""

from itertools import groupby

import numpy as np

from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.signals.angles import TurnRates
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.spectra import band_levels, band_starts
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.roles import JUDGED, Role

_FINEST_LOG_STEP = 0.02
"""A change of 2% in a band's amplitude is the least that means anything."""


class Targets:
    """Turns one mission's frames into targets, in three runs of columns.

    First comes one for each judged channel: a response's value, an angle's turn or a slow channel's change.
    Then come the slow channels' levels, and last the logarithms of each fast channel's spread and band amplitudes.
    """

    def __init__(self, layout: Layout, settings: ExpectationSettings) -> None:
        self.judged = layout.having(*JUDGED)
        columns = [layout.columns[i] for i in self.judged]
        self.angles = np.flatnonzero([column.role is Role.ANGLE for column in columns])
        self.slow = np.flatnonzero([column.role is Role.WANDERER for column in columns])
        self.levelled = self.slow[[not columns[i].drains for i in self.slow]]
        """The slow channels whose level is judged too."""
        self.levels = len(columns) + np.arange(len(self.levelled))
        self._settings, self._rates = settings, TurnRates(layout, self.judged[self.angles])
        self._previous, self._recent = np.full((1, len(self.slow)), np.nan), Smoother(settings.drift)

        fast = sorted((int(i) for i in self.judged if layout.columns[i].wave), key=lambda i: layout.columns[i].wave)
        bands = [1 + len(band_starts(layout.columns[i].wave, settings.bands_per_octave)) for i in fast]
        # Channels with the same rate are transformed together. Half a sensor step keeps the logarithms finite.
        groups = [list(group) for _, group in groupby(fast, key=lambda i: layout.columns[i].wave)]
        self._fast = [(g, np.array([[layout.columns[i].resolution / 2 + 1e-30] for i in g])) for g in groups]

        self.owner = np.r_[self.judged, self.judged[self.levelled], np.repeat(fast, bands)].astype(np.intp)
        """Each target's column in the layout."""
        self.first_band = len(columns) + len(self.levels)
        steps = np.array([column.resolution / max(column.wave, 1) ** 0.5 for column in columns])
        self.resolution = np.r_[steps, steps[self.levelled], np.full(sum(bands), _FINEST_LOG_STEP)]
        """The smallest change of each target that means anything."""

    def push(self, frames: Frames) -> Floats:
        """The targets of the next rows, shape (rows, targets); NaN where missing."""
        targets = frames.values.take(self.judged, axis=1)
        extras = [targets[:, self.levelled]] if self.levelled.size else []
        if self.angles.size:
            targets[:, self.angles] = self._rates.push(frames)
        if self.slow.size:
            targets[:, self.slow] = self._changes(targets[:, self.slow])
        for group, least in self._fast:
            waves = np.concatenate([frames.waves[index] for index in group], axis=1)
            levels = band_levels(waves.reshape(len(frames) * len(group), -1), self._settings.bands_per_octave)
            extras.append(np.log(levels.reshape(len(frames), len(group), -1) + least).reshape(len(frames), -1))
        return np.concatenate([targets, *extras], axis=1) if extras else targets

    def enough(self, residuals: Floats) -> Bools:
        """The rows in which at least half of the channels can be judged."""
        missing = np.isnan(residuals[:, : len(self.judged)])
        return 2 * missing.sum(axis=1) <= len(self.judged) if missing.any() else np.ones(len(missing), dtype=bool)

    def _changes(self, levels: Floats) -> Floats:
        """The distance from the recent mean, built from steps so that a jump across a gap does not count."""
        steps, self._previous = np.diff(levels, axis=0, prepend=self._previous), levels[-1:]
        changes = (self._settings.drift - 1) * self._recent(np.where(np.isnan(steps), 0.0, steps))
        return np.where(np.isnan(levels), np.nan, changes)
