"""Checks of the sensors against their healthy history, which run beside every method. Their threshold is 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.expectation.free_run import FAR
from keelwatch.methods.base import Scores, Training
from keelwatch.signals.filters import Holder, RunCounter
from keelwatch.signals.folds import FEWEST_MISSIONS
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Column, Layout
from keelwatch.signals.sampling import RoundingTracker, overdue
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.vehicle.guesses import names_a_code, names_a_temperature
from keelwatch.vehicle.names import names_a_leak
from keelwatch.vehicle.roles import JUDGED, Role

KINDS = ("stuck", "dropout", "flag")

_MARGIN = 3.0
"""A sensor may stay still, or silent, this many times longer than it did in training."""
_COARSE_STEPS, _COARSE_MARGIN = 32, 10.0
"""A sensor whose healthy range has fewer steps than this stands still whenever things are calm, and gets longer."""
_FEWEST_SAMPLES = 12
_SHORTEST_DROPOUT = 2.0
"""Seconds."""
_RUN_SCORE = 1.5
"""A run's score stops growing here: a sensor that is stuck for longer is no more stuck."""
_FLAG_SCORE, _RANGE_SCORE = 4.0, 5.0
_RESTING = 0.05
"""A channel rests at zero, or at an end of its range, if it spent this share of the healthy rows there."""
_REGULATION = 0.02
"""A constant that is a measurement, such as a supply rail, is held to about this share of its value."""
_SPANS_BEYOND = 3.0
"""Where the commands give no expectation, a channel may go this many healthy ranges beyond its range."""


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
    tolerance: Floats
    """How far a flag may lie outside its range."""

    def __post_init__(self) -> None:
        if not ((self.stuck_rows > 0).all() and (self.silent_rows > 0).all()):
            raise ValueError("a limit that is not above 0 would silence its alarms")

    @classmethod
    def fit(cls, training: Training) -> SensorChecks:
        """Take the limits from the longest healthy runs."""
        layout, missions = training.layout, training.healthy
        low = np.fmin.reduce([np.fmin.reduce(mission.values) for mission in missions])
        high = np.fmax.reduce([np.fmax.reduce(mission.values) for mission in missions])
        sample = np.vstack([mission.values[:: 1 + len(mission) // 2000] for mission in missions])
        rest = np.full(len(low), np.nan)
        for value in high, low, np.zeros(len(low)):
            rest = np.where((low < high) & ((sample == value).mean(axis=0) > _RESTING), value, rest)
        still, silent = _longest_runs(layout, missions, low, high, rest)
        periods = np.where(np.isfinite(layout.periods), layout.periods / layout.step, np.inf)
        floor = _FEWEST_SAMPLES * np.maximum(periods, 1)
        coarse = high - low < _COARSE_STEPS * np.array([column.resolution for column in layout.columns])
        stuck_rows = np.maximum(np.where(coarse, _COARSE_MARGIN, _MARGIN) * still, floor)
        silent_rows = np.maximum(_MARGIN * silent, np.maximum(floor, _SHORTEST_DROPOUT / layout.step))
        tolerance = np.array(list(map(_tolerance, layout.columns, low.tolist(), high.tolist(), strict=False)))
        return cls(layout, stuck_rows, silent_rows, low, high, rest, tolerance)

    def scorer(self) -> _SensorScorer:
        """A fresh scorer for a new mission."""
        return _SensorScorer(self)

    def state(self) -> State:
        """For the model file."""
        return {name: value for name, value in vars(self).items() if name != "layout"}


def _longest_runs(layout: Layout, missions: Sequence[Frames], low: Floats, high: Floats, rest: Floats) -> Floats:
    """Shape (2, columns): the longest still and silent runs. One mission with a failed sensor does not set them."""
    longest = np.zeros((len(missions), 2, len(low)))
    for records, mission in zip(longest, missions, strict=True):
        runs = _Runs(layout, low, high, rest)
        for frames in mission.pieces(1024):
            for record, (columns, run) in zip(records, runs.push(frames), strict=True):
                record[columns] = np.maximum(record[columns], run.max(axis=0))
    longest.sort(axis=0)
    usual: Floats = longest[-1]
    if len(missions) >= FEWEST_MISSIONS:
        usual = np.minimum(usual, _MARGIN * np.maximum(longest[-2], _FEWEST_SAMPLES))
    return usual


def _tolerance(column: Column, low: float, high: float) -> float:
    """A code must stay as it is. A measurement may move by its regulation, or by one count of its last digit."""
    size = max(abs(low), abs(high))
    if column.role is not Role.FLAG or low != high or names_a_code(column.name):
        return 1e-6 * size  # a constant that was saved with fewer digits is the same constant
    decimals = len(f"{size:.6f}".rstrip("0").partition(".")[2])
    return max(_REGULATION * size, 1.5 * 10.0**-decimals if decimals else 0.0)


class _Runs:
    """Counts, per column, the rows for which it has not changed and for which it has been missing."""

    def __init__(self, layout: Layout, low: Floats, high: Floats, rest: Floats) -> None:
        width = len(layout.columns)
        self._layout, self._rest = layout, rest
        self._judged = np.array([column.role in JUDGED for column in layout.columns])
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
        late = overdue(frames, self._layout)
        return self._still(same, ~missing if late is None else ~(missing | late)), self._silent(silent, silent)


class _SensorScorer:
    def __init__(self, checks: SensorChecks) -> None:
        self._checks, layout = checks, checks.layout
        self._runs = _Runs(layout, checks.low, checks.high, checks.rest)
        self._span = np.nan_to_num(checks.high - checks.low)
        self._rounding = RoundingTracker(layout, self._span, once_moved=False)
        flags = layout.having(Role.FLAG)
        # A leak has a check of its own, which needs no model.
        self._flags = flags[[not names_a_leak(layout.names[column]) for column in flags]]
        self._commands = layout.having(Role.COMMAND)
        self._needed = np.array([not layout.columns[column].optional for column in self._commands], dtype=bool)
        self._responses, self._slow = layout.having(Role.RESPONSE), layout.having(Role.WANDERER)
        self._slow = self._slow[[not layout.columns[column].drains for column in self._slow]]
        self._may_answer = np.array([not names_a_temperature(layout.names[column]) for column in self._slow])

    def push(self, frames: Frames) -> Scores:
        checks, shape = self._checks, frames.values.shape
        (still_columns, still), (silent_columns, silent) = self._runs.push(frames)
        if (rounding := self._rounding.push(frames)) is not None:
            # With fewer digits its noise no longer shows, and a sound sensor may stand still for any time.
            still = still * (rounding[:, still_columns] == 0)
        evidence: dict[str, Floats] = {}
        expected = None
        for kind, columns, share in (
            ("stuck", still_columns, still / checks.stuck_rows[still_columns]),
            ("dropout", silent_columns, silent / checks.silent_rows[silent_columns]),
        ):
            # Short runs are ordinary, and say nothing about the sensor.
            if (long := share > 0.5).any():
                evidence[kind] = np.zeros(shape)
                evidence[kind][:, columns] = np.where(long, np.minimum(share, _RUN_SCORE), 0.0)
        for kind, score, outside in (
            ("flag", _FLAG_SCORE, self._raised(frames)),
            ("range", _RANGE_SCORE, self._wild(frames)),
        ):
            if outside is not None:
                evidence[kind] = score * outside
                nearest = frames.values.clip(checks.low, checks.high)
                expected = np.where(outside, nearest, np.nan if expected is None else expected)
        highest = np.max([np.zeros(len(frames)), *(part.max(axis=1) for part in evidence.values())], axis=0)
        return Scores(highest, evidence, expected)

    def _beyond(self, frames: Frames, columns: Ints) -> Floats:
        """How far these columns lie outside their healthy range."""
        values, checks = frames.values[:, columns], self._checks
        distance: Floats = np.maximum(checks.low[columns] - values, values - checks.high[columns]).clip(0)
        return distance

    def _raised(self, frames: Frames) -> Bools | None:
        if not self._flags.size:
            return None
        return _placed(frames, self._flags, self._beyond(frames, self._flags) > self._checks.tolerance[self._flags])

    def _wild(self, frames: Frames) -> Bools | None:
        """Limits that need no command, for the rows whose commands are missing or unlike any in training."""
        if not self._commands.size:
            return None
        beyond, span = self._beyond(frames, self._commands), self._span[self._commands]
        strange = ((beyond > FAR * span) | (np.isnan(beyond) & self._needed)).any(axis=1, keepdims=True)
        if not strange.any():
            return None
        # A propeller's power goes with the cube of its speed, so a larger command allows for that much more.
        excess = np.nan_to_num(beyond / np.maximum(span, 1e-12)).max(axis=1, keepdims=True)
        spans = (1 + excess) ** 3 + _SPANS_BEYOND - 1
        driven = spans * self._span[self._responses]
        sizes = np.maximum(np.abs(self._checks.low), np.abs(self._checks.high))[self._slow]
        settled = _SPANS_BEYOND * np.maximum(self._span[self._slow], sizes / 4)
        # A current or a speed looks slow if the training held one throttle, and still answers to another.
        settled = np.maximum(settled, spans * self._span[self._slow] * self._may_answer)
        wild = np.hstack([self._beyond(frames, self._responses) > driven, self._beyond(frames, self._slow) > settled])
        return _placed(frames, np.r_[self._responses, self._slow], wild & strange)


def _placed(frames: Frames, columns: Ints, marks: Bools) -> Bools | None:
    """The marks in their columns of the layout, or None if there is none."""
    if not marks.any():
        return None
    placed = np.zeros(frames.values.shape, dtype=bool)
    placed[:, columns] = marks
    return placed
