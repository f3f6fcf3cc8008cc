"""The monitor's measures as a stream of scores, with the evidence for each channel."""

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.methods.pca_entropy.baseline import power, trailing_sum
from keelwatch.methods.pca_entropy.monitor import FLOOR, Monitor
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Column, Layout
from keelwatch.support.words import quantity


class WindowScorer:
    """A `Scorer`. It keeps only the rows that the next window depends on."""

    def __init__(self, monitor: Monitor, layout: Layout) -> None:
        self._monitor, self._layout = monitor, layout
        self._tail: list[Frames] = []
        self._has_run = False

    def push(self, frames: Frames) -> Scores:
        """Score the next rows."""
        monitor, baseline = self._monitor, self._monitor.baseline
        chain, window = baseline.channels.chain, baseline.window
        both = Frames.join([*self._tail, frames])
        # A window's first row is centred on the window before it, whose first rows look back at the throttle.
        self._tail = [both[-(3 * window + 3) :]]
        rows = baseline.apply(both)
        new = np.arange(len(both) - len(frames), len(both))
        # Only the next row shows whether the drive had begun to move, so the window ends a row earlier.
        ends = new - bool(baseline.drive)
        # A motor that has not yet run has shown nothing of its health.
        has_run = self._has_run | np.maximum.accumulate(rows.valid[new])
        self._has_run = bool(has_run[-1])
        judged = rows.known[new] & has_run & (ends >= 0)
        measures = monitor.measure(rows)[:, ends]
        z_scores = monitor.z_scores(measures) * judged

        spread, level, order, expected, deviation = np.zeros((5, *frames.values.shape))
        spread[:, chain], level[:, chain] = np.split(z_scores[1:].T, 2, axis=1)
        # Entropy is blamed on whichever of its two channels has grown more.
        grown = 1e-9 + trailing_sum(power(rows.samples[:2]), window)[:, ends]
        spread[:, chain[:2]] = np.maximum(spread[:, chain[:2]], (z_scores[0] * grown / grown.max(axis=0)).T)
        comparisons = monitor.compare(both, rows, self._layout.step, since=new[0] - window // 2)
        for spectrum, comparison in zip(monitor.spectra, comparisons, strict=True):
            order[:, spectrum.column] = comparison.row_scores(new, window) * judged
        # A tone, or a jump in a mean, also swells the spread, but says more than the spread does.
        for specific in (level, order):
            clear = specific > FLOOR
            specific[clear], spread[clear] = np.maximum(specific, spread)[clear], 0.0
        expected[:], deviation[:] = np.nan, np.nan
        expected[:, chain], deviation[:, chain] = rows.expected[:, new].T, rows.deviation[:, new].T
        # Vibration is judged by its motion, so no row's mean is quoted against an expected one.
        expected[:, [spectrum.column for spectrum in monitor.spectra]] = np.nan
        score = np.where(judged, np.maximum(z_scores.max(axis=0), order.max(axis=1)), np.nan)

        def wording(row: int, column: int) -> dict[str, str]:
            described, texts = self._layout.columns[column], {}
            if column in chain:
                texts["spread"] = _spread_clause(
                    described, measures[1 + chain.index(column), row], deviation[row, column]
                )
            for spectrum, comparison in zip(monitor.spectra, comparisons, strict=True):
                if spectrum.column == column and (at := int(comparison.latest(new[[row]], window)[0])) >= 0:
                    texts["order"] = comparison.worst_tone(at, FLOOR).describe(described)
            return texts

        return Scores(score, {"spread": spread, "level": level, "order": order}, expected, deviation, wording=wording)


def _spread_clause(column: Column, log_ratio: float, usual: float) -> str:
    measured, healthy = (quantity(float(f"{value:.3g}"), column.unit) for value in (usual * np.exp(log_ratio), usual))
    return f"{column.name} fluctuated by {measured} RMS, where healthy runs have {healthy}"
