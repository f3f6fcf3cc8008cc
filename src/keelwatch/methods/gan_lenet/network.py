"""A trained LeNet-5, run with NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.methods.gan_lenet.images import LIMIT, centred
from keelwatch.methods.gan_lenet.windows import SIDE
from keelwatch.support.types import Floats, Ints

_BATCH = 64
"""Images at a time, so that their patches stay in the processor's cache."""
_STRIP = np.arange(6)
"""One row of a pooled map depends on six rows of the layer before: a 5 x 5 kernel at two positions."""


@dataclass(frozen=True, eq=False)
class Network:
    """Two convolutions and three dense layers, in PyTorch's shapes."""

    weights: Sequence[Floats]
    biases: Sequence[Floats]

    def logits(self, images: Ints) -> Floats:
        """Shape (n, 32, 32) to (n, classes)."""
        return self.sliding_logits(images.reshape(-1, SIDE), SIDE * np.arange(len(images)))

    def sliding_logits(self, rows: Ints, starts: Ints) -> Floats:
        """The logits of the images that begin at `starts` in one tall image of shape (rows, 32).

        Overlapping images share their convolutions, which at a stride of four rows saves four fifths of the work.
        """
        logits = np.empty((len(starts), len(self.biases[-1])))
        *hidden, (last_weight, last_bias) = self._dense
        for first in range(0, len(starts), _BATCH):
            values = self._features(rows, starts[first : first + _BATCH])
            for weight, bias in hidden:
                values = np.maximum(values @ weight + bias, 0)
            logits[first : first + _BATCH] = values @ last_weight + last_bias
        return logits

    @cached_property
    def _dense(self) -> list[tuple[Floats, Floats]]:
        """In double precision, since the rounding of one product over many images depends on their number."""
        layers = zip(self.weights[2:], self.biases[2:], strict=True)
        return [(np.ascontiguousarray(weight.T, dtype=float), bias) for weight, bias in layers]

    def _features(self, rows: Ints, starts: Ints) -> Floats:
        """The flattened second pooling layer. A row of a map is known by the first image row that it depends on."""
        second_rows, second_of_image = _distinct(starts[:, None] + 4 * np.arange(5))
        first_rows, first_of_second = _distinct(second_rows[:, None] + 2 * _STRIP)
        pixels = LIMIT * centred(rows[first_rows[:, None] + _STRIP, :, None])
        first = _convolve_and_pool(pixels, self.weights[0], self.biases[0])
        second = _convolve_and_pool(first[first_of_second], self.weights[1], self.biases[1])
        return second[second_of_image].transpose(0, 3, 1, 2).reshape(len(starts), -1)


def log_odds(logits: Floats) -> Floats:
    """Of any fault against health, which is class 0. Unlike a probability, this does not saturate."""
    odds: Floats = np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]
    return odds


def _distinct(positions: Ints) -> tuple[Ints, Ints]:
    """The distinct positions, and the index of each given position among them."""
    distinct, index = np.unique(positions, return_inverse=True)
    return distinct, index.reshape(positions.shape)


def _convolve_and_pool(strips: Floats, weight: Floats, bias: Floats) -> Floats:
    """Strips of shape (n, 6, width, channels) to one pooled row each, of shape (n, pooled width, filters)."""
    patches = np.lib.stride_tricks.sliding_window_view(strips, weight.shape[2:], axis=(1, 2))
    count, _, width = patches.shape[:3]
    # One product a strip, so that single-precision rounding cannot depend on how a stream is cut.
    flat = patches.transpose(0, 1, 2, 4, 5, 3).reshape(count, 2 * width, -1)
    out = flat @ weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))
    out = np.maximum(out[:, :width], out[:, width:])
    pooled: Floats = np.maximum(np.maximum(out[:, ::2], out[:, 1::2]) + bias, 0)
    return pooled
