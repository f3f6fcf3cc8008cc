"""Time stamps that no checksum protects."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.support.types import Floats, Ints

_NEIGHBOURS = 3
_LONGEST_PAUSE = 3600.0
"""Seconds that may pass between the first or last few records of a log and the rest."""


def last_before(rows: Ints) -> Ints:
    """For each of some ascending indices, the nearest earlier one that is not among them, or else 0."""
    runs = np.maximum.accumulate(np.where(np.diff(rows, prepend=-2) > 1, rows, 0))
    before: Ints = np.maximum(runs - 1, 0)
    return before


def strays(time: Floats, tolerance: float) -> Ints:
    """Indices of the stamps that are out of line with their neighbours by more than `tolerance` seconds.

    A rising series equals its running median, so a gap or a lasting jump has no strays.
    """
    step = np.diff(time)
    leaps = np.flatnonzero((step > tolerance) | (step < -tolerance))
    if not len(leaps) or len(time) <= 2 * _NEIGHBOURS:
        return np.empty(0, dtype=np.intp)
    near = np.unique((leaps[:, None] + np.arange(1 - _NEIGHBOURS, _NEIGHBOURS + 1)).clip(0, len(time) - 1))
    first = (near - _NEIGHBOURS).clip(0, len(time) - 2 * _NEIGHBOURS - 1)
    windows = np.sort(sliding_window_view(time, 2 * _NEIGHBOURS + 1)[first], axis=1)
    # At either end of the log the median lies to one side, and a stamp can only be judged by how far off it is.
    usual = np.median(np.diff(windows, axis=1), axis=1)
    allowed = tolerance + np.where(near == first + _NEIGHBOURS, 0, _LONGEST_PAUSE + 10 * usual)
    return np.extract(np.abs(time[near] - windows[:, _NEIGHBOURS]) > allowed, near)
