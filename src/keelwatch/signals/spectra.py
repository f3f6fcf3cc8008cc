"""Window features of fast channels."""

from functools import lru_cache

import numpy as np

from keelwatch.support.types import Floats, Ints

_MOST_BANDS = 8


def band_count(samples: int) -> int:
    """How many features `band_levels` gives for windows of this many samples."""
    return 1 + len(_bands(samples)[1])


def band_levels(wave: Floats) -> Floats:
    """Each window's deviation, then its amplitude in octave bands, lowest first, in the channel's unit.

    `wave` has shape (windows, samples). Windows under 32 samples have no bands.
    """
    centred = wave - wave.sum(axis=1, keepdims=True) / wave.shape[1]
    power = np.einsum("ij,ij->i", centred, centred)[:, None] / wave.shape[1]
    if len(starts := _bands(wave.shape[1])[1]):
        power = np.hstack([power, np.add.reduceat(periodogram(centred), starts, axis=1)])
    levels: Floats = np.sqrt(power)
    return levels


def periodogram(centred: Floats) -> Floats:
    """The Hann-windowed power spectrum along the last axis, scaled so that its bins sum to the variance."""
    spectrum = np.fft.rfft(centred * _bands(centred.shape[-1])[0])
    power: Floats = spectrum.real**2 + spectrum.imag**2
    return power


@lru_cache(maxsize=64)
def _bands(samples: int) -> tuple[Floats, Ints]:
    """A taper scaled so that band powers sum to the variance, and each band's first frequency bin."""
    taper = np.hanning(samples + 2)[1:-1]
    octaves = [start for k in range(_MOST_BANDS - 1, 0, -1) if (start := samples // 2 >> k) >= 4]
    starts = np.array([1, *octaves] if samples >= 32 else [], dtype=np.intp)
    return taper * np.sqrt(2 / (samples * (taper**2).sum())), starts
