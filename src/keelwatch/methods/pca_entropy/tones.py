"""Vibration by shaft order, against healthy runs: each harmonic has a limit, and a spectral mask covers the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.methods.pca_entropy.windows import Vibration, Windows
from keelwatch.signals.layout import Column
from keelwatch.signals.orders import FEWEST_SAMPLES, HARMONICS, MAIN_LOBE, OrderSpectra, Shaft, Spectrum
from keelwatch.support.types import Floats, Ints, State
from keelwatch.support.words import quantity

UNBALANCE, HARMONIC, NON_SYNCHRONOUS, BROADBAND = "unbalance", "harmonic", "non-synchronous", "broadband"
TONE, NOISE = HARMONICS, HARMONICS + 1
"""A window's scores are those of its harmonics, and then these two: its worst other tone, and its worst noise."""
LEAST_DEVIATION = 0.25
"""Of any amplitude, as a share of it. Four of these are a doubling, the usual 6 dB margin of a spectral mask."""
_LEAST_AMPLITUDE = 0.02
"""Of the overall RMS. A Hann window's side lobes reach about this far, so nothing smaller counts as the usual size."""
_NOISE_PEAKS = 1.5
"""The mask is at least this many times the healthy noise floor, however few windows made it."""


@dataclass(frozen=True)
class Tone:
    """A part of the spectrum, against its healthy size. Amplitudes are RMS values in the channel's unit."""

    kind: str
    frequency: float
    order: float
    """NaN if the shaft's speed is unknown."""
    amplitude: float
    usual: float
    """A harmonic's healthy mean, or else the mask."""
    score: float
    """In healthy deviations."""

    def describe(self, column: Column) -> str:
        """The frequency, the order and the size, as a clause."""
        channel = column.name
        size, usual = (quantity(float(f"{value:.2g}"), column.unit) for value in (self.amplitude, self.usual))
        hertz = f"{self.frequency:.{int(self.frequency < 100)}f} Hz"
        if self.kind == BROADBAND:
            growth = self.amplitude / self.usual
            return f"{channel} had broadband noise near {hertz}, at {growth:.1f} times its healthy level"
        whole = self.kind in (UNBALANCE, HARMONIC)
        place = hertz if np.isnan(self.order) else f"{hertz} (order {self.order:.{0 if whole else 2}f})"
        healthy = "have" if whole and self.order < HARMONICS + 0.5 else "stay under"
        return f"{channel} had a tone of {size} RMS at {place}, where healthy runs {healthy} {usual}"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Windows against the healthy spectrum. Arrays have shape (windows, `HARMONICS` + 2)."""

    ends: Ints
    """Shape (windows,): each window's last row."""
    orders: OrderSpectra
    amplitude: Floats
    usual: Floats
    deviation: Floats
    bins: Ints
    """Shape (windows, 2): where the worst other tone and the worst noise are."""
    mask: Floats
    """Shape (windows, bins): the most that healthy runs show, apart from the harmonics."""

    @cached_property
    def score(self) -> Floats:
        """In healthy deviations; negative where a harmonic has shrunk."""
        return np.nan_to_num((self.amplitude - self.usual) / self.deviation)

    def limits(self, threshold: float) -> Floats:
        """The amplitudes at which the scores reach `threshold`."""
        return self.usual + threshold * self.deviation

    def median_windows(self, among: Ints) -> list[int]:
        """For each score, the window in which it is the median."""
        ranks = np.argsort(self.score[among], axis=0, kind="stable")
        return [int(among[rank]) for rank in ranks[len(among) // 2]]

    def mean_spectrum(self, column: Column, threshold: float) -> Spectrum:
        """With the level at which another tone scores `threshold`."""
        return self.orders.mean_spectrum(column, np.median(self.mask, axis=0) * (1 + threshold * LEAST_DEVIATION))

    def latest(self, rows: Ints, window: int) -> Ints:
        """For each row, the window that stands for it: the last to end within half a window's rows. Else -1."""
        latest = self.ends.searchsorted(rows, side="right") - 1
        return np.where(rows - np.r_[self.ends, -window][latest] < window // 2, latest, -1)

    def row_scores(self, rows: Ints, window: int) -> Floats:
        """For each row, the highest score of the window that stands for it, or 0."""
        scores: Floats = np.r_[self.score.max(axis=1, initial=0.0), 0.0][self.latest(rows, window)]
        return scores

    def worst_tone(self, window: int, limit: float) -> Tone:
        """A window's highest score. A tone that is over `limit` comes before noise, since it says more."""
        parts = np.argsort(-self.score[window], kind="stable").tolist()
        over = (self.tone(window, part) for part in parts if self.score[window, part] > limit)
        return next((tone for tone in over if tone.kind != BROADBAND), None) or self.tone(window, parts[0])

    def tone(self, window: int, part: int) -> Tone:
        """One of a window's scores, with its frequency and its kind."""
        spectra = self.orders.spectra
        if part < HARMONICS:
            bin_ = np.argmax(spectra.power[window] * (self.orders.harmonic[window] == part + 1))
        else:
            bin_ = self.bins[window, part - HARMONICS]
        frequency = spectra.centroid(window, int(bin_))
        kind = BROADBAND
        if spectra.peaks[window, max(bin_ - 1, 0) : bin_ + 2].any() and part != NOISE:
            synchronous = self.orders.is_synchronous(window, frequency)
            kind = NON_SYNCHRONOUS if not synchronous else HARMONIC if part else UNBALANCE
        sizes = (float(array[window, part]) for array in (self.amplitude, self.usual, self.score))
        return Tone(kind, frequency, float(frequency / self.orders.speed[window]), *sizes)


@dataclass(frozen=True, eq=False)
class HealthySpectrum:
    """What healthy runs show on one vibration channel. Amplitudes are multiples of `Vibration.scale`."""

    column: int
    shaft: Shaft | None
    means: Floats
    deviations: Floats
    """Like `means`, shape (`HARMONICS`,); vast for an order that healthy runs did not measure."""
    blade_order: int
    """The strongest healthy tone among orders 2 and up, which is likely the blade rate; 0 if there is none."""
    reference: float
    """The usual speed reading."""
    frequency_mask: Floats
    """The highest healthy level in each bin, for tones that stay put: resonances and mains hum."""
    order_mask: Floats
    """The same with each window stretched to the usual speed, for tones that follow the shaft.

    It runs on past the Nyquist frequency, since a logger without a filter folds such tones back.
    """

    @classmethod
    def fit(cls, column: int, healthy: Sequence[Vibration], rows: int, nominal: float | None) -> HealthySpectrum | None:
        """None if the windows are too short for a spectrum, or the speed is never steady."""
        if rows * healthy[0].wave.shape[1] < 2 * FEWEST_SAMPLES:
            return None
        windows = Windows.join([vibration.windows(rows) for vibration in healthy])
        if not len(windows.ends):
            return None
        shaft = Shaft.fit(windows.spectra, windows.reading, nominal)
        orders, scale = windows.by_order(shaft), windows.scale[:, None]
        amplitudes = np.ma.masked_invalid(orders.amplitudes / scale)
        overall = np.mean(np.sqrt(windows.spectra.power.sum(axis=1)) / windows.scale)
        means = amplitudes.mean(axis=0).filled(0.0)
        least = LEAST_DEVIATION * np.maximum(means, _LEAST_AMPLITUDE * overall)
        deviations = np.maximum(amplitudes.std(axis=0).filled(1e30), least) + 1e-12

        peaks = windows.spectra.peaks
        tonal = [np.mean((peaks & (orders.harmonic == order)).any(axis=1)) > 0.5 for order in range(2, HARMONICS + 1)]
        blade_order = 2 + int(np.argmax(means[1:] * tonal)) if any(tonal) else 0

        levels = np.maximum(orders.remainder, _NOISE_PEAKS * windows.spectra.floor) / scale
        draft = cls(column, shaft, means, deviations, blade_order, float(np.median(windows.reading)), means, means)
        order_mask = np.zeros(4 * levels.shape[1])
        for places in draft._order_bins(windows, orders):
            np.maximum.at(order_mask, places.ravel(), levels.ravel())
        return replace(draft, frequency_mask=_widened(levels.max(axis=0)), order_mask=_widened(order_mask))

    @classmethod
    def from_state(cls, state: State) -> HealthySpectrum:
        """The inverse of `dataclasses.asdict`."""
        built: State = {"shaft": state["shaft"] and Shaft(**state["shaft"])}
        return cls(**state | built)

    def compare(self, windows: Windows) -> Comparison:
        """Score each window's harmonics, its worst other tone and its worst noise."""
        orders, scale, spectra = windows.by_order(self.shaft), windows.scale[:, None], windows.spectra
        direct, folded = (self.order_mask[places] for places in self._order_bins(windows, orders))
        mask = scale * np.maximum(np.maximum(direct, folded), self.frequency_mask)
        mask = np.maximum(mask, _LEAST_AMPLITUDE * np.sqrt(spectra.power.sum(axis=1, keepdims=True)) + 1e-300)
        ratio = orders.remainder / mask
        # Noise is judged by the floor, so that a tone's flanks do not count as noise.
        noise = _NOISE_PEAKS * spectra.floor
        bins = np.column_stack(
            [np.where(orders.other_peaks, ratio, 1e-9 * ratio).argmax(axis=1), (noise / mask).argmax(axis=1)]
        )
        each = np.arange(len(bins))
        others = np.column_stack([orders.remainder[each, bins[:, 0]], noise[each, bins[:, 1]]])
        limits = np.take_along_axis(mask, bins, axis=1)
        # At another speed, a harmonic's band may take in a healthy tone that stays put.
        centres = np.nan_to_num(orders.speed[:, None] * np.arange(1, HARMONICS + 1) / spectra.resolution)
        passing = self.frequency_mask[np.minimum(np.rint(centres).astype(np.intp), len(self.frequency_mask) - 1)]
        usual = np.hstack([np.maximum(self.means, passing / _NOISE_PEAKS) * scale, limits])
        deviation = LEAST_DEVIATION * usual
        deviation[:, :HARMONICS] = np.maximum(deviation[:, :HARMONICS], self.deviations * scale)
        return Comparison(windows.ends, orders, np.hstack([orders.amplitudes, others]), usual, deviation, bins, mask)

    def lost_shaft(self, tones: Sequence[Tone]) -> bool:
        """Whether the harmonic that healthy runs show best is missing from its place among a window's tones."""
        if not (self.shaft and self.shaft.order):
            return False
        tone = tones[self.shaft.order - 1]
        return tone.kind == BROADBAND and 3 * tone.amplitude < tone.usual

    def _order_bins(self, windows: Windows, orders: OrderSpectra) -> list[Ints]:
        """Each bin's place in `order_mask`: as it stands, and as the alias of a tone above the Nyquist frequency."""
        readings = orders.speed / self.shaft.factor if self.shaft else windows.reading
        bins = np.arange(windows.spectra.power.shape[1])
        stretch = self.reference / readings[:, None]
        return [
            np.rint(np.minimum(at * stretch, 4 * len(bins) - 1)).astype(np.intp) for at in (bins, 2 * bins[-1] - bins)
        ]


def _widened(mask: Floats) -> Floats:
    """The highest value within a tone's width of each bin."""
    widened: Floats = sliding_window_view(np.pad(mask, MAIN_LOBE), 2 * MAIN_LOBE + 1).max(axis=1)
    return widened
