"""A whole log, or an event, summed up for diagnosis."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.pca_entropy import steps
from keelwatch.methods.pca_entropy.baseline import most_of, power, trailing_sum
from keelwatch.methods.pca_entropy.monitor import Monitor
from keelwatch.methods.pca_entropy.tones import Comparison, Tone
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats, Ints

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
    """Shape (channels,): as in `Residuals`."""
    tones: list[list[Tone]]
    """For each of the monitor's spectra: its harmonics, worst other tone and worst noise, each in its median window.

    Empty where the speed was never steady.
    """

    @property
    def spread(self) -> Floats:
        """Each channel's deviation, as a multiple of the healthy one."""
        return np.sqrt(np.maximum(np.diag(self.covariance), 1e-4))


def profile_of(frames: Frames, monitor: Monitor, limit: float, step: float) -> Profile | None:
    """Sum up the rows that score over `limit`, or all if few do. None if there is under half a window of data."""
    window = monitor.baseline.window
    if not len(frames):
        return None
    rows = monitor.baseline.apply(frames)
    if 2 * np.count_nonzero(rows.valid) < window:
        return None
    comparisons, each = monitor.compare(frames, rows, step), np.arange(len(frames))
    scores = [*monitor.z_scores(monitor.measure(rows)), *(one.row_scores(each, window) for one in comparisons)]
    over = rows.valid & (np.max(scores, axis=0) > limit)
    chosen = over if np.count_nonzero(over) >= window else rows.valid
    tones = [_median_tones(one, one.latest(each[chosen], window)) for one in comparisons]
    moving = rows.valid & (rows.steadiness < 0.5)
    # The centre takes a window to catch up with a change of throttle.
    chosen = most_of(most_of(chosen, ~moving), trailing_sum(moving[None], window)[0] == 0)
    offsets = np.abs(rows.samples.mean(axis=2))
    usual = np.maximum(np.median(offsets[:, chosen], axis=1), 0.1 * np.sqrt(np.median(power(rows.samples), axis=1)))
    chosen = most_of(chosen, (offsets <= _OUTLIER * usual[:, None]).all(axis=0))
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
        tones=tones,
    )


def _median_tones(comparison: Comparison, windows: Ints) -> list[Tone]:
    if not len(windows := np.unique(windows[windows >= 0])):
        return []
    return [comparison.tone(window, part) for part, window in enumerate(comparison.median_windows(windows))]
