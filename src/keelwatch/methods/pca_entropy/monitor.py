"""Detection over a sliding window: entropy, each channel's spread and mean, and vibration by shaft order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.methods.pca_entropy import steps
from keelwatch.methods.pca_entropy.baseline import Baseline, Residuals, power, trailing_sum
from keelwatch.methods.pca_entropy.channels import tachometer_factor
from keelwatch.methods.pca_entropy.drive import SPEED_EXPONENT
from keelwatch.methods.pca_entropy.rules import DETECTION
from keelwatch.methods.pca_entropy.tones import Comparison, HealthySpectrum
from keelwatch.methods.pca_entropy.windows import Vibration
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State
from keelwatch.vehicle.roles import Role

FLOOR = 4.0
"""The default preset never alarms within this many healthy deviations.

With a dozen healthy units, Student's t puts about 1% of new ones past it in one measure or another.
"""

# However alike the healthy runs are, these are the least deviations. The paper's two normal cases differ by
# 11% in vibration and 2% in load, which must stay well short of an alarm.
_LEAST_BITS, _LEAST_SPREAD, _LEAST_SHARE, _LEAST_SHIFT = 0.025, 0.0625, 0.015, 0.125
_QUIETER = 0.5
"""A fall in vibration counts this share of a rise. A well balanced unit is quiet, and only a lost load is silent."""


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
    fall_sensitivity: Floats
    """The same, for a measure that is below its healthy mean."""
    spectra: list[HealthySpectrum]
    """Of the vibration channels that are judged by order."""

    @classmethod
    def fit(
        cls, healthy: Sequence[Frames], baseline: Baseline, layout: Layout, axes: Sequence[int], *, paper: bool
    ) -> Monitor:
        """Learn the cells, how much each measure varies in health, and the spectra of the vibration `axes`."""
        channels, nothing = baseline.channels, np.empty(0)
        passes = [baseline.apply(frames) for frames in healthy]
        plane = np.hstack([one.samples[:2, one.valid].reshape(2, -1) for one in passes])
        widths = steps.cell_widths(plane, steps.THRUSTER_SHARES if channels.is_thruster else steps.EVEN_SHARES)
        draft = cls(baseline, widths, steps.cell_shares(plane, widths), nothing, nothing, nothing, [])
        measures = np.hstack([draft.measure(one)[:, one.valid] for one in passes])
        usual, count = measures.mean(axis=1), len(channels.chain)
        if paper:
            # The score runs from the healthy entropy to the threshold, so that an alarm ends when a fault does.
            usual[0] = min(usual[0], 0.95 * DETECTION)
            sensitivity = np.r_[1 / (DETECTION - usual[0]), np.zeros(2 * count)]
            return replace(draft, usual=usual, sensitivity=sensitivity, fall_sensitivity=sensitivity)
        least_shift = np.where(baseline.relative, _LEAST_SHARE, _LEAST_SHIFT)
        # Entropy may rise by as much as the least spread that alarms would raise it.
        bits = (steps.plane_entropy(plane, widths * np.exp(-FLOOR * _LEAST_SPREAD)) - usual[0]) / FLOOR
        least = np.r_[max(bits, _LEAST_BITS), [_LEAST_SPREAD] * count, least_shift]
        has_level = [
            part in ("current", "rpm") or (not part and layout.columns[column].role is Role.RESPONSE)
            for part, column in zip(channels.chain_parts, channels.chain, strict=True)
        ]
        sensitivity = np.r_[np.ones(1 + count), has_level] / np.maximum(measures.std(axis=1), least)
        falls = np.r_[1.0, [_QUIETER if part else 1.0 for part in channels.chain_parts], np.ones(count)]
        nominal = tachometer_factor(layout, channels.parts)
        spectra = [
            HealthySpectrum.fit(
                axis,
                [draft.vibration(*run, axis, layout.step) for run in zip(healthy, passes, strict=True)],
                baseline.window,
                nominal,
            )
            for axis in axes
        ]
        fitted = [spectrum for spectrum in spectra if spectrum]
        return replace(
            draft, usual=usual, sensitivity=sensitivity, fall_sensitivity=sensitivity * falls, spectra=fitted
        )

    @classmethod
    def from_state(cls, state: State) -> Monitor:
        """The inverse of `dataclasses.asdict`."""
        spectra = [HealthySpectrum.from_state(spectrum) for spectrum in state["spectra"]]
        built: State = {"baseline": Baseline.from_state(state["baseline"]), "spectra": spectra}
        return cls(**state | built)

    def measure(self, rows: Residuals) -> Floats:
        """Shape (1 + 2 * channels, rows): each trailing window's entropy, log spreads and shifts.

        Whatever a window lacks, at the start, in a gap or under a moving drive, is filled in as healthy.
        """
        count = len(rows.shift)
        cells = (steps.cell_shares(rows.samples, self.widths) - self.shares).T * rows.valid
        shift = np.sign(rows.shift) * np.maximum(np.abs(rows.shift) - rows.tolerance, 0.0)
        window = self.baseline.window
        excess = trailing_sum(np.vstack([cells, power(rows.samples) - rows.variance_share, shift]), window) / window
        cells, variance, shift = np.split(excess, [len(cells), len(cells) + count])
        return np.vstack([steps.entropy(self.shares + cells.T), 0.5 * np.log(np.maximum(1 + variance, 1e-4)), shift])

    def z_scores(self, measures: Floats) -> Floats:
        """The measures in healthy deviations, from 0 up. Low entropy is no fault."""
        change = measures - self.usual[:, None]
        change[0] = np.maximum(change[0], 0.0)
        scores: Floats = np.maximum(change * self.sensitivity[:, None], -change * self.fall_sensitivity[:, None])
        return scores

    def vibration(self, frames: Frames, rows: Residuals, column: int, step: float) -> Vibration:
        """One vibration channel, with the speed and the healthy size that order analysis needs."""
        baseline = self.baseline
        if "rpm" in baseline.channels.parts:
            reading = np.abs(frames.values[:, baseline.channels.parts["rpm"]])
        elif baseline.channels.is_thruster:  # by eq. 6, and the fitted curve knows the drive's dead band
            reading = np.sqrt(np.abs(rows.expected[1]))
        else:
            reading = np.abs(baseline.drive.of(frames.values) / baseline.reference) ** SPEED_EXPONENT
        return Vibration(frames.waves[column], frames.time, step, rows.valid, reading, rows.deviation[0])

    def compare(self, frames: Frames, rows: Residuals, step: float, since: int = 0) -> list[Comparison]:
        """For each of `spectra`: the windows that end at row `since` or later, against it."""
        return [
            spectrum.compare(self.vibration(frames, rows, spectrum.column, step).windows(self.baseline.window, since))
            for spectrum in self.spectra
        ]
