"""Order analysis: a vibration spectrum read in multiples of the shaft's speed.

Order 1 is once a revolution, where unbalance shows. The blades pass at a whole multiple of it, and a bearing's
defects ring at orders that are not whole. Every amplitude is an RMS value in the channel's unit.

>>> time = np.arange(2000) / 1000
>>> spectra = Spectra.welch(np.sqrt(2) * np.sin(2 * np.pi * 105 * time)[None], rate=1000, segment=1000)
>>> OrderSpectra(spectra, speed=np.array([35.0]), variation=np.zeros(1)).amplitudes[0, :4].round(2)
array([0., 0., 1., 0.])
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.signals.layout import Column
from keelwatch.signals.spectra import periodogram
from keelwatch.support.types import Bools, Floats

HARMONICS = 8
"""Orders 1 to this are measured one by one. That covers the blade rate of any usual propeller."""
FEWEST_SAMPLES = 64
"""A shorter segment has too few bins to tell a tone from the noise floor."""
MAIN_LOBE = 2
"""A Hann window spreads a tone over this many bins on each side."""
_PROMINENCE = 3.0
"""A tone stands this many times above the noise floor. Peaks of noise, averaged over three segments, reach about 2."""
_FLOOR_BINS = 24
"""The noise floor is the median of this many bins: several times the width of a tone."""
_TACHOMETER_ERROR, _GROSS_ERROR = 0.03, 0.3
"""The shaft's tone is sought this near its reading and, if it is not there, this far: a tachometer may miss pulses."""


@dataclass(frozen=True, eq=False)
class Spectra:
    """Power spectra of windows. Arrays have shape (windows, bins) unless they say otherwise."""

    power: Floats
    """A window's bins sum to its variance."""
    resolution: float
    """Hz from one bin to the next."""

    @classmethod
    def welch(cls, windows: Floats, rate: float, segment: int) -> Spectra:
        """Welch's method on shape (windows, samples): the mean periodogram of half-overlapping segments."""
        segments = sliding_window_view(windows, segment, axis=1)[:, :: segment // 2]
        return cls(periodogram(segments - segments.mean(axis=2, keepdims=True)).mean(axis=1), rate / segment)

    @cached_property
    def frequencies(self) -> Floats:
        """Shape (bins,), in Hz."""
        return np.arange(self.power.shape[1]) * self.resolution

    @cached_property
    def levels(self) -> Floats:
        """The amplitude in each bin with its two neighbours, which hold at least 98% of a steady tone's power."""
        power = self.power.copy()
        power[:, 1:] += self.power[:, :-1]
        power[:, :-1] += self.power[:, 1:]
        return np.sqrt(power)

    @cached_property
    def floor(self) -> Floats:
        """The noise floor under `levels`: their medians in blocks, joined by straight lines."""
        bins = self.power.shape[1]
        starts = np.linspace(0, bins - _FLOOR_BINS, max(2, bins // _FLOOR_BINS)).astype(int)
        medians = np.sort(self.levels[:, starts[:, None] + np.arange(_FLOOR_BINS)])[:, :, _FLOOR_BINS // 2]
        place = np.interp(np.arange(bins), starts + _FLOOR_BINS / 2, np.arange(len(starts)))
        left = np.minimum(place.astype(int), len(starts) - 2)
        floor: Floats = medians[:, left] + np.diff(medians)[:, left] * (place - left)
        return floor

    @cached_property
    def peaks(self) -> Bools:
        """The bins that are the top of a tone."""
        return self.peaks_over(_PROMINENCE)

    def peaks_over(self, prominence: float) -> Bools:
        """The local maxima that stand this many times above the floor. What is left of the mean is none."""
        peaks = self.levels > prominence * self.floor
        peaks[:, 1:] &= self.levels[:, 1:] > self.levels[:, :-1]
        peaks[:, :-1] &= self.levels[:, :-1] >= self.levels[:, 1:]
        peaks[:, : MAIN_LOBE + 1] = False
        return peaks

    def centroid(self, window: int, bin_: int) -> float:
        """The frequency of the tone at this bin, to a fraction of a bin."""
        lobe = slice(max(bin_ - MAIN_LOBE, 0), bin_ + MAIN_LOBE + 1)
        return float(np.average(self.frequencies[lobe], weights=self.power[window, lobe] + 1e-300))


@dataclass(frozen=True)
class Shaft:
    """Turns a reading that is proportional to the shaft's speed into Hz, and corrects it by the vibration."""

    factor: float
    """Hz for each unit of the reading."""
    order: int
    """The harmonic that corrects the reading; 0 if none stands out."""

    @classmethod
    def fit(cls, spectra: Spectra, readings: Floats, nominal: float | None) -> Shaft | None:
        """Find the shaft among the windows' tones. None if neither they nor a tachometer show it.

        `nominal` is the factor that a tachometer's unit implies. The tones overrule it only if they cannot be
        that shaft's, as with a gearbox, or with a drive that reports electrical RPM.
        """
        reference = float(np.median(readings))
        tones = _common_tones(spectra, readings / reference)
        stated = (nominal or 0.0) * reference
        for tone in tones:
            if order := _harmonic(tone, stated):
                return cls(tone / order / reference, order)
        resolved = MAIN_LOBE * spectra.resolution < stated < spectra.frequencies[-1]
        if tones:
            fundamental = min(tone for tone in tones if _harmonic(tones[0], tone))
            if not resolved or fundamental < stated:
                order = _harmonic(tones[0], fundamental)
                return cls(tones[0] / order / reference, order)
        return cls(stated / reference, 0) if resolved else None

    def speed(self, spectra: Spectra, readings: Floats) -> Floats:
        """Each window's speed in Hz."""
        speed = self.factor * readings
        if self.order:
            expected = self.order * speed[:, None]
            error, peaks = (np.abs(spectra.frequencies - expected) - spectra.resolution / 2) / expected, spectra.peaks
            near = peaks & (error <= _TACHOMETER_ERROR)
            # The search stops short of the neighbouring harmonics.
            far = peaks & (error <= min(_GROSS_ERROR, 0.45 / self.order))
            candidates = spectra.levels * np.where(near.any(axis=1, keepdims=True), near, far)
            for window in np.flatnonzero(candidates.any(axis=1)).tolist():
                speed[window] = spectra.centroid(window, int(candidates[window].argmax())) / self.order
        return speed


@dataclass(frozen=True, eq=False)
class Spectrum:
    """One channel's mean spectrum, for a plot. Arrays have shape (bins,)."""

    channel: str
    unit: str
    speed: float
    """The shaft's, in Hz; NaN if it is unknown."""
    frequencies: Floats
    levels: Floats
    limit: Floats
    """For tones other than the harmonics; NaN where there is none."""


@dataclass(frozen=True, eq=False)
class OrderSpectra:
    """Spectra, split into the shaft's harmonics and the rest."""

    spectra: Spectra
    speed: Floats
    """Shape (windows,), in Hz; NaN where it is unknown, and then there are no harmonics."""
    variation: Floats
    """Shape (windows,): the speed's standard deviation within the window, as a share of it."""

    @cached_property
    def harmonic(self) -> Floats:
        """Shape (windows, bins): the order, from 1 to `HARMONICS`, whose band holds each bin; else 0."""
        frequencies, speed = self.spectra.frequencies, self.speed[:, None]
        nearest = np.rint(frequencies / speed)
        half_width = (MAIN_LOBE + 0.5) * self.spectra.resolution + 2 * self.variation[:, None] * frequencies
        return np.where((np.abs(frequencies - nearest * speed) <= half_width) & (nearest <= HARMONICS), nearest, 0.0)

    @cached_property
    def amplitudes(self) -> Floats:
        """Shape (windows, `HARMONICS`): of orders 1 and up, with the noise in their bands; NaN if out of range."""
        windows = len(self.speed)
        cells = self.harmonic.astype(np.intp) + (HARMONICS + 1) * np.arange(windows)[:, None]
        power = np.bincount(cells.ravel(), self.spectra.power.ravel(), windows * (HARMONICS + 1))
        centres = self.speed[:, None] * np.arange(1, HARMONICS + 1)
        return np.where(
            centres < self.spectra.frequencies[-1], np.sqrt(power.reshape(windows, HARMONICS + 1)[:, 1:]), np.nan
        )

    @cached_property
    def remainder(self) -> Floats:
        """Shape (windows, bins): the spectra's levels, with the noise floor in place of the harmonics and the mean."""
        taken = self.harmonic > 0
        # A level includes the neighbouring bins.
        taken[:, 1:] |= self.harmonic[:, :-1] > 0
        taken[:, :-1] |= self.harmonic[:, 1:] > 0
        taken[:, : MAIN_LOBE + 1] = True
        return np.where(taken, self.spectra.floor, self.spectra.levels)

    @cached_property
    def other_peaks(self) -> Bools:
        """Shape (windows, bins): the tops of the tones that are not among the harmonics."""
        peaks: Bools = self.spectra.peaks & (self.remainder == self.spectra.levels)
        return peaks

    def mean_spectrum(self, column: Column, limit: Floats | float = np.nan) -> Spectrum:
        """Over all the windows."""
        mean = Spectra(self.spectra.power.mean(axis=0, keepdims=True), self.spectra.resolution)
        limits, speed = np.broadcast_to(limit, mean.frequencies.shape), float(np.median(self.speed))
        return Spectrum(column.name, column.unit, speed, mean.frequencies, mean.levels[0], limits)

    def is_synchronous(self, window: int, frequency: float) -> bool:
        """Whether a tone is a whole multiple of the shaft's speed, as nearly as both are known."""
        speed = self.speed[window]
        return bool(abs(frequency - np.rint(frequency / speed) * speed) <= self.spectra.resolution + 0.004 * frequency)


def _common_tones(spectra: Spectra, relative_speed: Floats) -> list[float]:
    """The tones of the mean spectrum, strongest first, once every window is stretched to the same speed."""
    frequencies = spectra.frequencies
    stretched = [
        np.interp(frequencies * speed, frequencies, power)
        for speed, power in zip(relative_speed, spectra.power, strict=True)
    ]
    mean = Spectra(np.mean(stretched, axis=0, keepdims=True), spectra.resolution)
    # Averaging smooths the noise, so that a smaller tone stands out.
    bins = np.flatnonzero(mean.peaks_over(_PROMINENCE / 2 * (1 + len(stretched) ** -0.5))[0])
    return [mean.centroid(0, int(bin_)) for bin_ in bins[np.argsort(-mean.levels[0, bins])][:HARMONICS]]


def _harmonic(tone: float, speed: float) -> int:
    """Which of the measured orders of this speed the tone is; 0 if none."""
    order = round(tone / speed) if speed else 0
    return order if 1 <= order <= HARMONICS and abs(tone / speed - order) <= min(_TACHOMETER_ERROR * order, 0.1) else 0
