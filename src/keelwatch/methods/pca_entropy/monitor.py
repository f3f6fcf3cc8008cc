"""Detection: entropy, and beside it each channel's spread and mean, over a sliding window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.methods.pca_entropy import steps
from keelwatch.methods.pca_entropy.baseline import Baseline, Departures, power, trailing_sum
from keelwatch.methods.pca_entropy.rules import DETECTION
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import Role

FLOOR = 5.0
"""The default preset never alarms within this many healthy deviations."""

# However alike the healthy runs are, these are the least deviations. The paper's two normal cases differ by
# 11% in vibration and 2% in load, which must stay well short of an alarm.
_LEAST_BITS, _LEAST_SPREAD, _LEAST_SHARE, _LEAST_SHIFT = 0.02, 0.05, 0.0125, 0.1


@dataclass(frozen=True, eq=False)
class Monitor:
    """Scores windows against the healthy ones. A window's measures are its entropy, spreads and shifts."""

    baseline: Baseline
    widths: Floats
    """The middle cell, in healthy deviations."""
    shares: Floats
    """Of healthy samples in each cell."""
    usual: Floats
    """Each measure's healthy mean."""
    sensitivity: Floats
    """One over each measure's healthy deviation, or 0 for one that is not judged."""

    @classmethod
    def fit(cls, healthy: Sequence[Frames], baseline: Baseline, layout: Layout, *, paper: bool) -> "Monitor":
        """Learn the cells, and how much each measure varies in health."""
        channels = baseline.channels
        passes = [baseline.apply(frames) for frames in healthy]
        plane = np.hstack([one.samples[:2, one.valid].reshape(2, -1) for one in passes])
        widths = steps.cell_widths(plane, steps.THRUSTER_SHARES if channels.is_thruster else steps.EVEN_SHARES)
        draft = cls(baseline, widths, steps.cell_shares(plane, widths), np.empty(0), np.empty(0))
        measures = np.hstack([draft.measure(one)[:, one.valid] for one in passes])
        usual, count = measures.mean(axis=1), len(channels.chain)
        if paper:
            # The score runs from the healthy entropy to the threshold, so that an alarm ends when a fault does.
            usual[0] = min(usual[0], 0.95 * DETECTION)
            return replace(draft, usual=usual, sensitivity=np.r_[1 / (DETECTION - usual[0]), np.zeros(2 * count)])
        least_shift = np.where(baseline.relative, _LEAST_SHARE, _LEAST_SHIFT)
        # Entropy may rise by as much as the least spread that alarms would raise it.
        bits = (steps.plane_entropy(plane, widths * np.exp(-FLOOR * _LEAST_SPREAD)) - usual[0]) / FLOOR
        least = np.r_[max(bits, _LEAST_BITS), [_LEAST_SPREAD] * count, least_shift]
        settles = [
            part in ("current", "rpm") or (not part and layout.columns[column].role is Role.RESPONSE)
            for part, column in zip(channels.chain_parts, channels.chain, strict=True)
        ]
        judged = np.r_[np.ones(1 + count), settles]
        return replace(draft, usual=usual, sensitivity=judged / np.maximum(measures.std(axis=1), least))

    def measure(self, rows: Departures) -> Floats:
        """Shape (1 + 2 * channels, rows): each trailing window's entropy, log spreads and shifts.

        Whatever a window lacks, at the start, in a gap or under a moving drive, is filled in as healthy.
        """
        count = len(rows.shift)
        cells = (steps.cell_shares(rows.samples, self.widths) - self.shares).T * rows.valid
        shift = np.sign(rows.shift) * np.maximum(np.abs(rows.shift) - rows.leeway, 0.0)
        window = self.baseline.window
        excess = trailing_sum(np.vstack([cells, power(rows.samples) - rows.kept, shift]), window) / window
        cells, variance, shift = np.split(excess, [len(cells), len(cells) + count])
        return np.vstack([steps.entropy(self.shares + cells.T), 0.5 * np.log(np.maximum(1 + variance, 1e-4)), shift])

    def departures(self, rows: Departures) -> Floats:
        """The measures in healthy deviations, from 0 up. Low entropy is no fault."""
        signed = (self.measure(rows) - self.usual[:, None]) * self.sensitivity[:, None]
        return np.vstack([np.maximum(signed[0], 0.0), np.abs(signed[1:])])

    def scorer(self) -> "_Scorer":
        """A fresh scorer for a new mission."""
        return _Scorer(self)


class _Scorer:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._tail: list[Frames] = []

    def push(self, frames: Frames) -> Scores:
        baseline, chain = self._monitor.baseline, self._monitor.baseline.channels.chain
        both = Frames.join([*self._tail, frames])
        # A window's first row is centred on the window before it, whose first rows look back at the drive.
        self._tail = [both[-(2 * baseline.window + 3) :]]
        rows = baseline.apply(both)
        new = np.arange(len(both) - len(frames), len(both))
        # Only the next row shows whether the drive had begun to move, so the window ends a row earlier.
        ends = new - bool(baseline.drive)
        judged = rows.valid[new] & (ends >= 0)
        departures = self._monitor.departures(rows)[:, ends] * judged
        spread, level, expected, deviation = np.zeros((4, *frames.values.shape))
        spread[:, chain], level[:, chain] = np.split(departures[1:].T, 2, axis=1)
        # Entropy is laid at the door of whichever of its two channels has grown more.
        grown = 1e-9 + trailing_sum(power(rows.samples[:2]), baseline.window)[:, ends]
        spread[:, chain[:2]] = np.maximum(spread[:, chain[:2]], (departures[0] * grown / grown.max(axis=0)).T)
        # A jump in a mean also swells the spread around it, but the jump is the news.
        jumped = level > FLOOR
        level[jumped], spread[jumped] = np.maximum(level, spread)[jumped], 0.0
        expected[:], deviation[:] = np.nan, np.nan
        expected[:, chain], deviation[:, chain] = rows.expected[:, new].T, rows.deviation[:, new].T
        score = np.where(judged, departures.max(axis=0), np.nan)
        return Scores(score, {"spread": spread, "level": level}, expected, deviation)
