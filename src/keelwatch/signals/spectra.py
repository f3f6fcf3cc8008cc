"""Window features of fast channels."""

from functools import lru_cache

import numpy as np

from keelwatch.support.types import Floats, Ints

_MOST_OCTAVES = 8
_FEWEST_OCTAVE_SAMPLES = 32


def band_levels(wave: Floats, per_octave: int = 1) -> Floats:
    """Each window's deviation, then its amplitude in each of `band_starts`' bands, in the channel's unit.

    `wave` has shape (windows, samples).
    """
    centred = wave - wave.sum(axis=1, keepdims=True) / wave.shape[1]
    power = np.einsum("ij,ij->i", centred, centred)[:, None] / wave.shape[1]
    if len(starts := band_starts(wave.shape[1], per_octave)):
        power = np.hstack([power, np.add.reduceat(periodogram(centred), starts, axis=1)])
    levels: Floats = np.sqrt(power)
    return levels


@lru_cache(maxsize=64)
def band_starts(samples: int, per_octave: int = 1) -> Ints:
    """Each band's first frequency bin, lowest first. A window that is too short for two bands has none.

    Octaves are counted down from the Nyquist frequency. Finer bands are counted up, and are at least 2 bins wide.
    """
    if per_octave == 1:
        octaves = [start for k in range(_MOST_OCTAVES - 1, 0, -1) if (start := samples // 2 >> k) >= 4]
        return np.array([1, *octaves] if samples >= _FEWEST_OCTAVE_SAMPLES else [], dtype=np.intp)
    starts, ratio = [1], round(2 ** (1 / per_octave), 2)
    while (following := max(starts[-1] + 2, round(starts[-1] * ratio))) < samples // 2:
        starts.append(following)
    return np.array(starts if len(starts) > 1 else [], dtype=np.intp)


def periodogram(centred: Floats) -> Floats:
    """The Hann-windowed power spectrum along the last axis, scaled so that its bins sum to the variance."""
    spectrum = np.fft.rfft(centred * _taper(centred.shape[-1]))
    power: Floats = spectrum.real**2 + spectrum.imag**2
    return power


@lru_cache(maxsize=64)
def _taper(samples: int) -> Floats:
    taper = np.hanning(samples + 2)[1:-1]
    scaled: Floats = taper * np.sqrt(2 / (samples * (taper**2).sum()))
    return scaled
