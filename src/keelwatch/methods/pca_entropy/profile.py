"""A whole log, or an event, summed up for diagnosis."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.pca_entropy import steps
from keelwatch.methods.pca_entropy.baseline import power, trailing_sum
from keelwatch.methods.pca_entropy.monitor import Monitor
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats

_MOST_SAMPLES = 200_000
"""Per channel. A longer record is thinned by whole rows."""
_OUTLIER = 6.0
"""A row whose mean is this many times further from the centre than is usual lies just after a jump."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A record in healthy deviations, and what is measured on it."""

    record: Floats
    """Shape (channels, samples)."""
    alarmed: bool
    """Whether any window was unlike the healthy ones."""
    entropy: float
    squareness: float
    covariance: Floats
    shift: Floats
    """Shape (channels,): as in `Departures`."""

    @property
    def spread(self) -> Floats:
        """Each channel's deviation, as a multiple of the healthy one."""
        return np.sqrt(np.maximum(np.diag(self.covariance), 1e-4))


def profile_of(frames: Frames, monitor: Monitor, limit: float) -> Profile | None:
    """Sum up the rows that score over `limit`, or all if few do. None if there is under half a window of data."""
    window = monitor.baseline.window
    if not len(frames):
        return None
    rows = monitor.baseline.apply(frames)
    if 2 * np.count_nonzero(rows.valid) < window:
        return None
    over = rows.valid & (monitor.departures(rows).max(axis=0) > limit)
    chosen = over if np.count_nonzero(over) >= window else rows.valid
    moving = rows.valid & (rows.calm < 0.5)
    # The centre takes a window to catch up with a change of throttle.
    chosen = _narrowed(_narrowed(chosen, ~moving), trailing_sum(moving[None], window)[0] == 0)
    offsets = np.abs(rows.samples.mean(axis=2))
    usual = np.maximum(np.median(offsets[:, chosen], axis=1), 0.1 * np.sqrt(np.median(power(rows.samples), axis=1)))
    chosen = _narrowed(chosen, (offsets <= _OUTLIER * usual[:, None]).all(axis=0))
    taken = np.flatnonzero(chosen)
    taken = taken[:: 1 + len(taken) * rows.samples.shape[2] // _MOST_SAMPLES]
    record = steps.centre(rows.samples[:, taken].reshape(len(offsets), -1))
    return Profile(
        record,
        alarmed=bool(over.any()),
        entropy=steps.plane_entropy(record, monitor.widths),
        squareness=steps.squareness(record),
        covariance=record @ record.T / record.shape[1],
        shift=rows.shift[:, taken].mean(axis=1),
    )


def _narrowed(chosen: Bools, wanted: Bools) -> Bools:
    """The chosen rows that are also wanted, unless that leaves too few of them."""
    both = chosen & wanted
    return both if 4 * np.count_nonzero(both) >= np.count_nonzero(chosen) else chosen
