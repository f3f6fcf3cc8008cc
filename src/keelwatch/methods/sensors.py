"""Checks of the sensors themselves, which run beside every method. A score of 1 is their threshold."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Scores, Training
from keelwatch.signals.filters import Holder, RunCounter
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import JUDGED, Role
from keelwatch.types import Bools, Floats, State

KINDS = ("stuck", "dropout", "flag")

_MARGIN = 3.0
"""A sensor may stay still, or silent, this many times longer than it ever did in training."""
_FEWEST_ROWS = 12
_SHORTEST_DROPOUT = 2.0
"""Seconds."""
_HIGHEST = 4.0
"""A run's score stops growing here: a sensor that is stuck for longer is no more stuck."""


@dataclass(frozen=True, eq=False)
class SensorChecks:
    """Per column: the rows for which it may be stuck or silent, and a flag's healthy range."""

    layout: Layout
    stuck_rows: Floats
    silent_rows: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, training: Training) -> "SensorChecks":
        """Take the limits from the longest healthy runs."""
        layout = training.layout
        width = len(layout.columns)
        longest = np.zeros((2, width))
        low, high = np.full(width, np.inf), np.full(width, -np.inf)
        for mission in training.healthy:
            runs = _Runs(layout)
            for frames in mission.pieces(1024):
                longest = np.maximum(longest, [run.max(axis=0) for run in runs.push(frames)])
                low, high = (
                    np.fmin(low, np.fmin.reduce(frames.values)),
                    np.fmax(high, np.fmax.reduce(frames.values)),
                )
        floor = np.array([max(_FEWEST_ROWS, 3 * column.hold / layout.step) for column in layout.columns])
        stuck = np.maximum(_MARGIN * longest[0], floor)
        silent = np.maximum(_MARGIN * longest[1], np.maximum(floor, _SHORTEST_DROPOUT / layout.step))
        stuck[[column.role not in JUDGED for column in layout.columns]] = np.inf
        silent[layout.having(Role.ARMED)] = np.inf
        return cls(layout, stuck, silent, low, high)

    def scorer(self) -> "_SensorScorer":
        """A fresh scorer for a new mission."""
        return _SensorScorer(self)

    def state(self) -> State:
        """For the model file."""
        return {
            "stuck_rows": self.stuck_rows,
            "silent_rows": self.silent_rows,
            "low": self.low,
            "high": self.high,
        }


class _Runs:
    """Counts, per column, the rows for which it has not changed and for which it has been missing."""

    def __init__(self, layout: Layout) -> None:
        width = len(layout.columns)
        self._judged = layout.having(*JUDGED)
        self._previous = Holder(np.full(width, np.nan))
        self._still, self._silent = RunCounter(width), RunCounter(width)

    def push(self, frames: Frames) -> tuple[Floats, Floats]:
        before = self._previous.last
        held = self._previous(frames.values)
        # Means of equal samples differ in their last bits.
        same: Bools = np.abs(held - np.vstack([before, held[:-1]])) <= 1e-13 * np.abs(held)
        for column, wave in frames.waves.items():
            same[:, column] &= ~(np.ptp(wave, axis=1) > 0)
        missing = np.isnan(frames.values)
        # A gap in the whole log is lost coverage, not one sensor's fault; so is a channel that never began.
        alive = ~np.all(missing[:, self._judged], axis=1)[:, None]
        return self._still(~missing, ~same), self._silent(alive, ~missing | np.isnan(held) | ~alive)


class _SensorScorer:
    def __init__(self, checks: SensorChecks) -> None:
        self._checks = checks
        self._runs = _Runs(checks.layout)
        self._flags = checks.layout.having(Role.FLAG)

    def push(self, frames: Frames) -> Scores:
        checks, flags = self._checks, self._flags
        still, silent = self._runs.push(frames)
        evidence = {}
        for kind, run, limit in (
            ("stuck", still, checks.stuck_rows),
            ("dropout", silent, checks.silent_rows),
        ):
            # Short runs are ordinary, and say nothing about the sensor.
            if (run.max(axis=0) > 0.5 * limit).any():
                evidence[kind] = np.where(run > 0.5 * limit, np.minimum(run / limit, _HIGHEST), 0.0)
        low, high, values = checks.low[flags], checks.high[flags], frames.values[:, flags]
        expected = None
        if (new := (values < low - 1e-6 * np.abs(low)) | (values > high + 1e-6 * np.abs(high))).any():
            evidence["flag"], expected = np.zeros(still.shape), np.full(still.shape, np.nan)
            evidence["flag"][:, flags] = _HIGHEST * new
            expected[:, flags] = np.where(new, values.clip(low, high), np.nan)
        score = np.zeros(len(frames))
        for part in evidence.values():
            score = np.maximum(score, part.max(axis=1))
        return Scores(score, evidence, expected)
