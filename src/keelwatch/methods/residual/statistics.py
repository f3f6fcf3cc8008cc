"""Running statistics of one mission's standardised residuals."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from keelwatch.expectation.model import Errors
from keelwatch.methods.residual.settings import Settings
from keelwatch.signals.filters import Smoother, Smoothers
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats

_LEAST_MOVEMENT = 0.1
"""A sensor's gain is judged once it should have moved by this share of its healthy standard deviation."""


class Family(Enum):
    """Statistics whose healthy peaks are distributed alike, and which therefore share a limit."""

    BRIEF = "brief"
    LASTING = "lasting"
    SPREAD = "spread"
    ONE_STEP = "one-step"
    GAIN = "gain"
    EFFECT = "effect"


@dataclass(frozen=True)
class Statistic:
    """One plane of what `Statistics.push` gives."""

    kind: str
    """As evidence names it."""
    family: Family
    noise: float
    """Its standard deviation on white noise."""


@dataclass(frozen=True, eq=False)
class Scales:
    """How large the healthy errors are, and how they move together."""

    band: Floats
    """Shape (2, targets): the healthy deviation at rest, and its growth with load."""
    precision: Floats
    """The inverse covariance of the standardised residuals, shape (targets, targets)."""
    roughness: Floats
    """The usual size of each target's unexplained movement from row to row."""
    slow_precision: Floats
    """The inverse covariance of the smoothed residuals, which weighs the evidence of a lost effect."""
    one_step: Floats | None
    """The standard deviation of each judged channel's one-step error."""
    movement: Floats | None
    """The standard deviation of each target whose gain is judged, and infinity for the others."""


def describe(settings: Settings, scales: Scales) -> list[Statistic]:
    """The statistics, in order."""
    spans = (1.0, *settings.spans)
    statistics = [
        Statistic(kind, Family.BRIEF if index < 2 else Family.LASTING, _noise(span))
        for kind in ("level", "relation")
        for index, span in enumerate(spans)
    ]
    statistics.append(Statistic("spread", Family.SPREAD, _noise(3)))
    if scales.one_step is not None:
        statistics += [Statistic("dynamics", Family.ONE_STEP, _noise(span)) for span in settings.one_step_spans]
    if scales.movement is not None:
        statistics.append(Statistic("gain", Family.GAIN, 1.0))
    return statistics


def _noise(span: float) -> float:
    return float((2 * span - 1) ** -0.5)


def unmixing(precision: Floats) -> Floats:
    """The matrix that turns residuals into each one's part that the others do not explain, in deviations."""
    matrix: Floats = precision / np.sqrt(np.diag(precision))
    return matrix


class Statistics:
    """Follows one mission."""

    def __init__(self, settings: Settings, scales: Scales) -> None:
        self._settings, self._scales, self._count = settings, scales, len(describe(settings, scales))
        self._unmixing, self._per_roughness = unmixing(scales.precision), 1 / scales.roughness
        self._averages = Smoothers(settings.spans)
        self._spreads = Smoothers((settings.spread_span, settings.spread_span / 4))
        self._one_step = Smoothers(settings.one_step_spans)
        self._gains = None if scales.movement is None else _Gains(settings, scales.movement)
        self._rough = Smoother(3) if settings.spans[0] < 2 else None
        self.lasting: Floats = np.empty(0)
        """The last rows' residuals, averaged over the second span."""

    def push(self, residuals: Floats, errors: Errors) -> Floats:
        """Shape (statistics, rows, targets), in the precision of `residuals`. All are 0 where a target is missing."""
        missing = np.isnan(residuals)
        if has_gaps := missing.any():
            residuals = impute(residuals, missing, self._scales.precision).astype(residuals.dtype)
        out = np.empty((self._count, *residuals.shape), dtype=residuals.dtype)
        spans = 1 + len(self._settings.spans)
        levels, relations, spread, rest = out[:spans], out[spans : 2 * spans], out[2 * spans], out[2 * spans + 1 :]

        levels[0] = residuals
        self._averages(residuals, out=levels[1:])
        self.lasting = levels[2].copy()
        width, unmixed = residuals.shape[1], self._unmixing.astype(out.dtype, copy=False)
        np.matmul(levels.reshape(-1, width), unmixed, out=relations.reshape(-1, width))
        np.subtract(relations[0], self._rough(relations[0]) if self._rough else relations[1], out=spread)
        np.abs(out[: 2 * spans + 1], out=out[: 2 * spans + 1])
        for sizes in levels, relations:
            np.minimum(sizes[2:], self._settings.release * sizes[1], out=sizes[2:])
        self._grow_spread(spread, missing if errors.unlike is None else missing | errors.unlike)

        if errors.one_step is not None and self._scales.one_step is not None:
            planes = rest[: len(self._settings.one_step_spans)]
            planes[:] = 0
            planes[:, :, : errors.one_step.shape[1]] = self._average_one_step(errors, self._scales.one_step)
        if self._gains:
            rest[-1] = self._gains.push(errors)
        if has_gaps:
            out[:, missing] = 0
        return out

    def _grow_spread(self, movement: Floats, unjudged: Bools) -> None:
        """In place: from the movement in each row to its lasting growth, as a multiple of the usual."""
        movement *= self._per_roughness.astype(movement.dtype, copy=False)
        movement -= 1
        if unjudged.any():
            movement[unjudged] = 0
        lasting, recent = self._spreads(movement)
        recent *= self._settings.release
        np.maximum(np.minimum(lasting, recent, out=recent), 0, out=movement)

    def _average_one_step(self, errors: Errors, deviation: Floats) -> Floats:
        assert errors.one_step is not None
        clip = self._settings.one_step_clip
        standardised = (filled(errors.one_step) / deviation).clip(-clip, clip)
        # The model's weights are for the sampling on which it was fitted, and for no other.
        if errors.unlike is not None:
            standardised[errors.unlike.any(axis=1)] = 0
        return np.abs(self._one_step(standardised))


class _Gains:
    """How many times less than its prediction each sensor moves."""

    def __init__(self, settings: Settings, movement: Floats) -> None:
        self._judged = np.flatnonzero(np.isfinite(movement))
        self._least = _LEAST_MOVEMENT * movement[self._judged]
        self._last = np.full((1, 2 * len(self._judged)), np.nan)
        self._span = settings.spans[1]
        self._recent, self._sizes = Smoother(self._span), Smoother(2 * settings.spans[-1])

    def push(self, errors: Errors) -> Floats:
        predicted = errors.predicted[:, self._judged]
        measured = predicted + errors.free_run[:, self._judged]
        both = np.hstack([np.where(np.isnan(measured), np.nan, predicted), measured])
        steps, self._last = filled(np.diff(both, axis=0, prepend=self._last)), both[-1:]
        # The distance from the recent mean, built from steps so that neither an offset nor a gap counts.
        movement = np.abs(self._span * self._recent(steps))
        # One brief excursion of the prediction is not enough to go on.
        sustained = np.minimum(movement[:, : len(self._judged)] / self._least, 3)
        expected, seen, sustained = np.split(self._sizes(np.hstack([movement, sustained])), 3, axis=1)
        ratios = np.zeros(errors.free_run.shape)
        ratios[:, self._judged] = expected / (seen + self._least / 30) * np.minimum(sustained, 1) ** 2
        return ratios


def third_highest(sizes: Floats) -> Floats:
    """Each row's third highest size, from shape (rows, targets)."""
    return np.partition(sizes, -3, axis=1)[:, -3] if sizes.shape[1] >= 3 else np.zeros(len(sizes))


def impute(residuals: Floats, missing: Bools, precision: Floats) -> Floats:
    """Give missing residuals their conditional mean given the others, so that they add no evidence."""
    residuals = np.where(missing, 0.0, residuals)
    patterns: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)).tolist():
        patterns.setdefault(missing[row].tobytes(), []).append(row)
    for group in map(np.array, patterns.values()):
        lost = np.flatnonzero(missing[group[0]])
        pull = residuals[group] @ precision[:, lost]
        residuals[group[:, None], lost] = -np.linalg.solve(precision[lost[:, None], lost], pull.T).T
    return residuals
