"""Statistics of arrays in which NaN marks what is missing."""

import numpy as np

from keelwatch.support.types import Floats


def filled(values: Floats) -> Floats:
    """With 0 for NaN. It is several times quicker than `np.nan_to_num`."""
    return np.where(missing, 0.0, values) if (missing := np.isnan(values)).any() else values


def moments(values: Floats, axis: int = 0) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of the values that are present; NaN where none is."""
    if not (missing := np.isnan(values)).any() and values.shape[axis]:
        return values.mean(axis=axis), values.std(axis=axis)
    counts = (~missing).sum(axis=axis)
    counts = np.where(counts, counts, np.nan)
    mean = np.where(missing, 0.0, values).sum(axis=axis) / counts
    squares = np.where(missing, 0.0, values - np.expand_dims(mean, axis)) ** 2
    return mean, np.sqrt(squares.sum(axis=axis) / counts)
