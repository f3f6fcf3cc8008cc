"""Ranking channels by their part in any span of a mission."""

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.types import Floats, Ints


def rank_channels(time: Floats, measured: Floats, expected: Floats, evidence: Floats, start: float, end: float) -> Ints:
    """Column indices, most responsible first. The arrays have shape (rows, columns)."""
    if not start <= end:
        raise UsageError(f"The span must start before it ends, not run from {start} to {end}.")
    if not len(time):
        return np.arange(evidence.shape[1])
    # A row sums up the step that ends at its time, so the row at or after `end` belongs to the span.
    first, last = np.searchsorted(time, (start - 1e-9, end - 1e-9)).clip(max=len(time) - 1)
    return np.argsort(-(evidence[first : last + 1] ** 2).mean(axis=0), kind="stable")
