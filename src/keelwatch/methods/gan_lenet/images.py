"""Stage 3: windows as 32 x 32 grey images. Time runs down, and column j holds signal j mod k."""

from dataclasses import dataclass

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.methods.gan_lenet.windows import SIDE
from keelwatch.support.types import Floats, Ints

LIMIT = 6.0
"""The z-score that is white on the fixed scale; its negative is black."""


def to_images(windows: Floats, low: Floats | float = -LIMIT, high: Floats | float = LIMIT) -> Ints:
    """Grey levels from 0 at `low` to 255 at `high`: shape (n, 32, k) to (n, 32, 32).

    >>> to_images(np.full((1, 32, 2), [-6.0, 3.0]))[0, 0, :4].tolist()
    [0, 191, 0, 191]
    """
    if windows.shape[2] > SIDE:
        raise UsageError(f"An image holds at most {SIDE} signals, not {windows.shape[2]}. Select some first.")
    shares = (windows - low) / np.where(high > low, high - low, 1)
    grey: Ints = (255 * shares.clip(0, 1)).astype(np.uint8)
    return grey[:, :, np.arange(SIDE) % windows.shape[2]]


def from_images(images: Ints, signals: int, low: Floats | float = -LIMIT, high: Floats | float = LIMIT) -> Floats:
    """The inverse of `to_images`, to within a grey level. A signal is the mean of its columns."""
    grey = np.stack([images[:, :, signal::signals].mean(axis=2) for signal in range(signals)], axis=2)
    windows: Floats = low + (grey + 0.5) / 255 * (high - low)
    return windows


def extremes(windows: Floats) -> tuple[Floats, Floats]:
    """Eq. 11's black and white: each window's own lowest and highest value."""
    return windows.min(axis=(1, 2), keepdims=True), windows.max(axis=(1, 2), keepdims=True)


def centred(images: Ints) -> Floats:
    """Grey levels as the networks take them, from -1 to 1."""
    return images.astype(np.float32) / np.float32(127.5) - 1


@dataclass(frozen=True, eq=False)
class Painter:
    """Turns windows of z-scores into images. `scale` is the option of that name."""

    scale: str
    mean: Floats
    deviation: Floats

    def paint(self, windows: Floats) -> Ints:
        """Shape (n, 32, k) to (n, 32, 32)."""
        if self.scale == "fixed":
            return to_images(windows)
        unit, zero = self._units
        values = windows * unit + zero
        return to_images(values, *extremes(values))

    def read(self, images: Ints, like: Floats) -> Floats:
        """Back to z-scores. Eq. 11 forgets an image's extremes, so each borrows those of its window in `like`."""
        if self.scale == "fixed":
            return from_images(images, len(self.mean))
        unit, zero = self._units
        return (from_images(images, len(self.mean), *extremes(like * unit + zero)) - zero) / unit

    @property
    def _units(self) -> tuple[Floats | float, Floats | float]:
        """The factor and the offset from z-scores to the values that eq. 11 takes."""
        return (self.deviation, self.mean) if self.scale == "image" else (1.0, 0.0)
