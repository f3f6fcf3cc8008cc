"""Ranking channels by their part in any span of a mission."""

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.support.types import Floats, Ints

_PAST_ROWS = 60


def rank_channels(time: Floats, measured: Floats, expected: Floats, evidence: Floats, start: float, end: float) -> Ints:
    """Column indices, most responsible first. The arrays have shape (rows, columns).

    A channel ranks by how far it moved from its own recent past, beyond what was expected of it, plus the
    evidence against it. The first finds what changed at the span's start, and the second what was wrong already.
    """
    if not start <= end:
        raise UsageError(f"The span must start before it ends, not run from {start} to {end}.")
    if not len(time):
        return np.arange(evidence.shape[1])
    # A row sums up the step that ends at its time, so the row at or after `end` belongs to the span.
    first, last = np.searchsorted(time, (start - 1e-9, end - 1e-9)).clip(max=len(time) - 1)
    span, past = slice(first, last + 1), slice(max(first - 2 - _PAST_ROWS, 0), max(first - 2, 0))
    guilt = np.sqrt((evidence[span].astype(float) ** 2).mean(axis=0))
    if past.stop - past.start >= 5:
        during, before, throughout = (
            np.nan_to_num(measured[rows].astype(float) - expected[rows])
            for rows in (span, past, slice(None, None, 1 + len(time) // 5000))
        )
        # A command or a flag has no expected value while all is well, and so no healthy past to move from.
        scale = (before.std(axis=0) + 0.5 * throughout.std(axis=0)) * ~np.isnan(expected[past]).all(axis=0)
        moved = np.sqrt(((during - np.median(before, axis=0)) ** 2).mean(axis=0))
        guilt += moved / np.where(scale > 0, scale, np.inf)
    return np.argsort(-guilt, kind="stable")
