"""A vibration channel, cut into the windows whose spectra are judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.signals.orders import OrderSpectra, Shaft, Spectra
from keelwatch.support.types import Bools, Floats, Ints

STEADY = 0.02
"""Speed may vary by this share within a window. More would smear order 8 into its neighbours."""


@dataclass(frozen=True, eq=False)
class Vibration:
    """One vibration channel on the grid. Arrays have shape (rows,) unless they say otherwise."""

    wave: Floats
    """Shape (rows, samples)."""
    time: Floats
    step: float
    valid: Bools
    reading: Floats
    """Proportional to the shaft's speed: its RPM, or else what the drive should give."""
    scale: Floats
    """Proportional to the healthy vibration at the row's drive."""

    def windows(self, rows: int, since: int = 0) -> Windows:
        """The half-overlapping windows at steady speed that end at row `since` or later.

        One ends as soon as the speed has been steady for long enough, and then one every half window.
        """
        usable = self.valid & ~np.isnan(self.wave[:, 0]) & (self.reading > 0)
        readings = np.r_[np.full(rows - 1, np.nan), np.where(usable, self.reading, np.nan)]
        readings = sliding_window_view(readings, rows)
        reading = readings.mean(axis=1)
        variation = readings.std(axis=1) / reading
        steady = variation <= STEADY
        # The grid's own row numbers place the windows, so any cutting of a log gives the same ones.
        due = np.rint(self.time / self.step) % (rows // 2) == 0
        ends = np.flatnonzero(steady & (due | ~np.r_[False, steady[:-1]]))
        ends = ends[ends >= since]
        taken = ends[:, None] + np.arange(1 - rows, 1)
        samples, rate = rows * self.wave.shape[1], self.wave.shape[1] / self.step
        spectra = Spectra.welch(self.wave[taken].reshape(len(ends), samples), rate, samples // 2)
        return Windows(ends, spectra, reading[ends], variation[ends], self.scale[taken].mean(axis=1))


@dataclass(frozen=True, eq=False)
class Windows:
    """The spectra of some windows. The other arrays have shape (windows,)."""

    ends: Ints
    spectra: Spectra
    reading: Floats
    variation: Floats
    scale: Floats

    @classmethod
    def join(cls, parts: Sequence[Windows]) -> Windows:
        """The windows of several runs as one set."""
        spectra = Spectra(np.vstack([part.spectra.power for part in parts]), parts[0].spectra.resolution)
        arrays = ("ends", "reading", "variation", "scale")
        return cls(spectra=spectra, **{name: np.concatenate([getattr(p, name) for p in parts]) for name in arrays})

    def by_order(self, shaft: Shaft | None) -> OrderSpectra:
        """Split at the shaft's harmonics."""
        speed = shaft.speed(self.spectra, self.reading) if shaft else np.full(len(self.ends), np.nan)
        return OrderSpectra(self.spectra, speed, self.variation)
