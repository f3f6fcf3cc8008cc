"""A trained LeNet-5, run with NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.gan_lenet.images import LIMIT, centred
from keelwatch.support.types import Floats, Ints

_BATCH = 16
"""Images at a time, so that their patches stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Network:
    """Two convolutions and three dense layers, in PyTorch's shapes."""

    weights: Sequence[Floats]
    biases: Sequence[Floats]

    def logits(self, images: Ints) -> Floats:
        """Shape (n, 32, 32) to (n, classes)."""
        values = np.empty((len(images), self.weights[2].shape[1]))
        for first in range(0, len(images), _BATCH):
            maps = LIMIT * centred(images[first : first + _BATCH, :, :, None])
            for weight, bias in zip(self.weights[:2], self.biases[:2], strict=True):
                maps = _convolve_and_pool(maps, weight, bias)
            values[first : first + _BATCH] = maps.transpose(0, 3, 1, 2).reshape(len(maps), -1)
        for weight, bias in zip(self.weights[2:], self.biases[2:], strict=True):
            values = np.maximum(values, 0) @ weight.T + bias
        return values


def log_odds(logits: Floats) -> Floats:
    """Of any fault against health, which is class 0. Unlike a probability, this does not saturate."""
    odds: Floats = np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]
    return odds


def _convolve_and_pool(maps: Floats, weight: Floats, bias: Floats) -> Floats:
    """`maps` has shape (n, height, width, channels)."""
    patches = np.lib.stride_tricks.sliding_window_view(maps, weight.shape[2:], axis=(1, 2))
    count, side = patches.shape[:2]
    # One product an image, so that single-precision rounding cannot depend on how a stream is cut.
    flat = patches.transpose(0, 1, 2, 4, 5, 3).reshape(count, side * side, -1)
    out = (flat @ weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))).reshape(count, side, side, -1)
    out = np.maximum(out[:, ::2], out[:, 1::2])
    pooled: Floats = np.maximum(np.maximum(out[:, :, ::2], out[:, :, 1::2]) + bias, 0)
    return pooled
