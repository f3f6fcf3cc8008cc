"""Turning the peaks of held-out statistics into limits, so that no noisy channel deafens the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.residual.statistics import together
from keelwatch.support.types import Floats

STRETCH = 32
"""Rows of held-out statistics that are kept as one peak."""
_OUTLIER = 1.25
"""The worst block may raise the common limit this far above the next. Past that it raises only its own channels'."""
_LEAST, _MOST = 3.0, 12.0
"""The common limit's range, in healthy deviations. A wilder channel gets room of its own."""
_POOL = 2.3
"""A block's usual peak, in deviations. A statistic whose peaks are higher is taken to deviate more."""
_TOGETHER_MARGIN, _LEAST_TOGETHER = 1.2, 0.3
"""Three targets at once alarm this far above their healthy peak, but not below this share of their own limits."""


@dataclass(frozen=True, eq=False)
class Peaks:
    """The statistics of one held-out block."""

    stretches: Floats
    """Shape (stretches, statistics, targets): the highest value in each stretch."""
    squares: Floats
    """Shape (statistics, targets): the sum of squares."""
    rows: Floats
    """Shape (targets,): the rows with data."""


def common_limit(peaks: Floats) -> float:
    """The highest of the blocks' peaks, unless it stands far above the next."""
    ordered = np.sort(peaks)
    return float(min(ordered[-1], _OUTLIER * ordered[-2]) if len(ordered) > 2 else ordered[-1])


def set_limits(
    blocks: Sequence[Peaks], floor: Floats, families: Floats, slack: Floats, own: float
) -> tuple[Floats, float, list[Floats]]:
    """Each statistic's limit, the limit on `together`, and each block's held-out score per stretch.

    `floor`, shape (statistics, 1), is the least healthy deviation. Statistics with the same entry in `families`
    share one limit in deviations. `slack`, shape (targets,), widens a target's limits. No limit is
    less than `own` times its statistic's highest healthy value.
    """
    squares, rows = np.array([b.squares for b in blocks]), np.array([b.rows for b in blocks])[:, None]
    tops = np.array([b.stretches.max(axis=0) for b in blocks], dtype=float)
    seen = (rows > 0).astype(float)

    def deviation(squares: Floats, rows: Floats, tops: Floats, seen: Floats) -> Floats:
        # Heavy tails show in the peaks long before they show in the mean square.
        variance = np.maximum(squares / np.maximum(rows, 1), tops / np.maximum(seen, 1) / _POOL**2)
        return np.where(seen > 0, np.maximum(np.sqrt(variance), floor) * slack, np.inf)

    parts = squares, rows, tops**2, seen
    others = deviation(*(np.maximum(part.sum(axis=0) - part, 0) for part in parts))
    ratios = (tops / others).max(axis=2)
    common = np.array([[np.clip(common_limit(ratios[:, families == f].max(axis=1)), _LEAST, _MOST)] for f in families])
    limits = np.maximum(deviation(*(part.sum(axis=0) for part in parts)) * common, own * tops.max(axis=0))
    alone = [(b.stretches / (scale * common)).max(axis=(1, 2)) for b, scale in zip(blocks, others, strict=True)]
    joint = [together((block.stretches / limits).max(axis=1)) for block in blocks]
    shared = max(_TOGETHER_MARGIN * max(part.max() for part in joint), _LEAST_TOGETHER)
    return limits, float(shared), [np.maximum(one, part / shared) for one, part in zip(alone, joint, strict=True)]
