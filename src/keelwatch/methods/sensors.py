"""Checks of the sensors themselves, which run beside every method. A score of 1 is their threshold."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Scores, Training
from keelwatch.signals.filters import Holder, RunCounter
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.vehicle.names import names_a_leak
from keelwatch.vehicle.roles import JUDGED, Role

KINDS = ("stuck", "dropout", "flag")

_MARGIN = 3.0
"""A sensor may stay still, or silent, this many times longer than it ever did in training."""
_COARSE_STEPS, _COARSE_MARGIN = 32, 10.0
"""A sensor whose healthy range has fewer steps than this stands still whenever things are calm, and gets longer."""
_FEWEST_ROWS = 12
_SHORTEST_DROPOUT = 2.0
"""Seconds."""
_RUN_SCORE = 1.5
"""A run's score stops growing here: a sensor that is stuck for longer is no more stuck."""
_FLAG_SCORE = 4.0
_RESTING = 0.05
"""A channel rests at zero, or at an end of its range, if it spent this share of the healthy rows there."""


@dataclass(frozen=True, eq=False)
class SensorChecks:
    """Per column: the rows for which it may be stuck or silent, its healthy range, and where it may rest."""

    layout: Layout
    stuck_rows: Floats
    silent_rows: Floats
    low: Floats
    high: Floats
    rest: Floats
    """A value that the channel may hold for any time, such as a stopped motor's 0 RPM; or NaN."""

    @classmethod
    def fit(cls, training: Training) -> "SensorChecks":
        """Take the limits from the longest healthy runs."""
        layout, missions = training.layout, training.healthy
        low = np.fmin.reduce([np.fmin.reduce(mission.values) for mission in missions])
        high = np.fmax.reduce([np.fmax.reduce(mission.values) for mission in missions])
        sample = np.vstack([mission.values[:: 1 + len(mission) // 2000] for mission in missions])
        rest = np.full(len(low), np.nan)
        for value in high, low, np.zeros(len(low)):
            rest = np.where((low < high) & ((sample == value).mean(axis=0) > _RESTING), value, rest)
        longest = np.zeros((2, len(low)))
        for mission in missions:
            runs = _Runs(layout, low, high, rest)
            for frames in mission.pieces(1024):
                for record, (columns, run) in zip(longest, runs.push(frames), strict=True):
                    record[columns] = np.maximum(record[columns], run.max(axis=0))
        floor = np.array([max(_FEWEST_ROWS, 3 * column.hold / layout.step) for column in layout.columns])
        coarse = high - low < _COARSE_STEPS * np.array([column.resolution for column in layout.columns])
        stuck = np.maximum(np.where(coarse, _COARSE_MARGIN, _MARGIN) * longest[0], floor)
        silent = np.maximum(_MARGIN * longest[1], np.maximum(floor, _SHORTEST_DROPOUT / layout.step))
        silent[layout.having(Role.ARMED)] = np.inf
        return cls(layout, stuck, silent, low, high, rest)

    def scorer(self) -> "_SensorScorer":
        """A fresh scorer for a new mission."""
        return _SensorScorer(self)

    def state(self) -> State:
        """For the model file."""
        return {name: value for name, value in vars(self).items() if name != "layout"}


class _Runs:
    """Counts, per column, the rows for which it has not changed and for which it has been missing."""

    def __init__(self, layout: Layout, low: Floats, high: Floats, rest: Floats) -> None:
        width = len(layout.columns)
        self._judged = np.array([column.role in JUDGED for column in layout.columns])
        self._rest = rest
        # Means of equal samples differ in their last bits. Only a judged channel can be stuck.
        self._unmoved = np.where(self._judged, 1e-13 * np.maximum(np.abs(low), np.abs(high)), -1.0)
        self._previous = Holder(np.full(width, np.nan))
        self._still, self._silent = RunCounter(width), RunCounter(width)

    def push(self, frames: Frames) -> tuple[tuple[Ints, Ints], tuple[Ints, Ints]]:
        """The still runs and the silent runs, each as `RunCounter` gives them."""
        before = self._previous.last
        held = self._previous(frames.values)
        steps = np.concatenate([before[None], held[:-1]])
        steps -= held
        same: Bools = np.abs(steps, out=steps) <= self._unmoved
        if same.any():
            same &= held != self._rest
            for column, wave in frames.waves.items():
                same[:, column] &= ~(np.ptp(wave, axis=1) > 0)
        silent = missing = np.isnan(frames.values)
        # A gap in the whole log is lost coverage, not one sensor's fault; so is a channel that never began.
        if missing.any():
            silent = missing & ~np.isnan(held) & np.any(~missing & self._judged, axis=1)[:, None]
        return self._still(same, ~missing), self._silent(silent, silent)


class _SensorScorer:
    def __init__(self, checks: SensorChecks) -> None:
        self._checks = checks
        self._runs = _Runs(checks.layout, checks.low, checks.high, checks.rest)
        flags = checks.layout.having(Role.FLAG)
        # A leak has a check of its own, which needs no model.
        self._flags = flags = flags[[not names_a_leak(checks.layout.names[column]) for column in flags]]
        self._low, self._high = checks.low[flags], checks.high[flags]
        # A constant that was saved with fewer digits is the same constant.
        self._lowest, self._highest = self._low - 1e-6 * np.abs(self._low), self._high + 1e-6 * np.abs(self._high)

    def push(self, frames: Frames) -> Scores:
        checks, flags, shape = self._checks, self._flags, frames.values.shape
        still, silent = self._runs.push(frames)
        evidence = {}
        for kind, (columns, run), limit in (
            ("stuck", still, checks.stuck_rows),
            ("dropout", silent, checks.silent_rows),
        ):
            # Short runs are ordinary, and say nothing about the sensor.
            if columns.size and (long := run > 0.5 * limit[columns]).any():
                evidence[kind] = np.zeros(shape)
                evidence[kind][:, columns] = np.where(long, np.minimum(run / limit[columns], _RUN_SCORE), 0.0)
        values, expected = frames.values[:, flags], None
        if (new := (values < self._lowest) | (values > self._highest)).any():
            evidence["flag"], expected = np.zeros(shape), np.full(shape, np.nan)
            evidence["flag"][:, flags] = _FLAG_SCORE * new
            expected[:, flags] = np.where(new, values.clip(self._low, self._high), np.nan)
        score = np.zeros(len(frames))
        for part in evidence.values():
            score = np.maximum(score, part.max(axis=1))
        return Scores(score, evidence, expected)
