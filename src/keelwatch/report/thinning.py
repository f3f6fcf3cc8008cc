"""Fewer points for a plot, with every spike and every gap kept."""

import numpy as np

from keelwatch.support.types import Floats, Ints


def thin(points: int, *series: Floats) -> Ints:
    """The rows to draw: about `points` of them at most, in order.

    The rows are cut into equal runs. Each run keeps each series' lowest and highest value, and one
    missing value if it has any, so that a line is never drawn across a gap.
    """
    rows = len(series[0])
    if rows <= points:
        return np.arange(rows)
    gappy = [bool(np.isnan(values).any()) for values in series]
    width = -(-rows * (2 * len(series) + sum(gappy)) // points)
    starts = np.arange(0, rows, width)
    kept = [np.array([0, rows - 1])]
    for values, has_gaps in zip(series, gappy, strict=True):
        lows = highs = np.pad(values, (0, -rows % width), mode="edge").reshape(-1, width)
        if has_gaps:
            missing = np.isnan(lows)
            kept.append((starts + missing.argmax(axis=1))[missing.any(axis=1)])
            lows, highs = np.where(missing, np.inf, lows), np.where(missing, -np.inf, highs)
        kept += [starts + lows.argmin(axis=1), starts + highs.argmax(axis=1)]
    return np.unique(np.concatenate(kept))
