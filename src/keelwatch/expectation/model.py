"""The fitted expectation, and its errors on one mission."""

from dataclasses import asdict, dataclass

import numpy as np

from keelwatch.expectation.commands import Commands
from keelwatch.expectation.free_run import CommandTerms, FreeRun
from keelwatch.expectation.one_step import OneStep
from keelwatch.expectation.regression import Terms
from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.expectation.targets import Targets
from keelwatch.signals.filters import Holder, Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.sampling import Lateness, LatenessTracker, RoundingTracker
from keelwatch.support.types import Bools, Floats, State
from keelwatch.vehicle.roles import Role

_MOVEMENT_ROWS = 4
_OFTEN = 0.1
"""Missed rows for each sample, from which a channel counts as sampled unlike the healthy logs."""


@dataclass(frozen=True, eq=False)
class Design:
    """All that is needed to make a mission's targets and terms."""

    layout: Layout
    settings: ExpectationSettings
    commands: Commands
    centre: Floats
    scale: Floats
    """Each target's mean and standard deviation in the healthy missions."""
    spans: Floats
    """Each column's range in them."""

    def state(self) -> State:
        """For the model file."""
        arrays = {"centre": self.centre, "scale": self.scale, "spans": self.spans}
        return {"settings": asdict(self.settings), "commands": vars(self.commands), **arrays}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Design:
        """The inverse of `state`."""
        settings = ExpectationSettings(**state["settings"] | {"lags": tuple(state["settings"]["lags"])})
        built: State = {"settings": settings, "commands": Commands(**state["commands"])}
        return cls(layout, **state | built)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some rows, ready for regression."""

    targets: Floats
    free_run: CommandTerms
    one_step: Terms | None
    standardised: Floats | None
    """The one-step model's targets: one for each judged channel, in its own standard deviations."""


class InputMaker:
    """Makes `Inputs` for one mission."""

    def __init__(self, design: Design, *, weakened: bool = True) -> None:
        self._design, self.targets = design, Targets(design.layout, design.settings)
        self._free_run = FreeRun(design.layout, design.commands, design.settings, weakened=weakened)
        order = design.settings.past_rows
        needed = np.array([not design.layout.columns[column].optional for column in self.targets.judged])
        self._one_step = OneStep(needed, order) if order else None

    def push(self, frames: Frames) -> Inputs:
        """The inputs of the next rows."""
        targets, terms = self.targets.push(frames), self._free_run.push(frames)
        if not self._one_step:
            return Inputs(targets, terms, None, None)
        own = len(self.targets.judged)
        standardised = (targets[:, :own] - self._design.centre[:own]) / self._design.scale[:own]
        return Inputs(targets, terms, self._one_step.push(standardised, terms), standardised)


@dataclass(frozen=True, eq=False)
class Weights:
    """Both regressions, each with shape (terms, targets)."""

    free_run: Floats
    one_step: Floats | None


@dataclass(frozen=True, eq=False)
class Errors:
    """What was measured less what was predicted, for some rows. Arrays have shape (rows, targets) unless stated."""

    free_run: Floats
    """NaN where the target is missing or the commands are not known."""
    predicted: Floats
    """With a single row if there are no commands."""
    one_step: Floats | None
    """Shape (rows, judged channels)."""
    signatures: Floats
    """Shape (rows, actuators, targets): how much of the prediction each actuator's weakening would take away."""
    load: Floats
    """Shape (rows, 1)."""
    uncertainty: Floats | None
    """A standard deviation that comes on top of the healthy band, from extrapolation, late samples and rounding."""
    dilution: Floats | None
    """From 1 up: how many rows share each sample, beyond those that did in training."""
    unlike: Bools | None
    """Sampled or rounded unlike the healthy logs, so that its movement from row to row cannot be compared."""

    def deviation(self, band: Floats) -> Floats:
        """The standard deviation to expect of `free_run`, with a single row if it never changes."""
        deviation = band[0] + band[1] * self.load if band[1].any() else band[:1]
        if self.uncertainty is not None:
            deviation = np.hypot(deviation, self.uncertainty)
        # An average over fewer independent samples varies more.
        return deviation if self.dilution is None else deviation * np.sqrt(self.dilution)


class Predictor:
    """Gives one mission's errors. A row whose samples are overdue repeats the errors of the row before."""

    def __init__(self, design: Design, weights: Weights) -> None:
        self._design, self._weights, self._inputs = design, weights, InputMaker(design)
        self.targets = self._inputs.targets
        self._lateness, self._rounding = (
            LatenessTracker(design.layout),
            RoundingTracker(design.layout, design.spans, once_moved=True),
        )
        self._commands = design.layout.having(Role.COMMAND)
        self._slopes = np.nan_to_num(weights.free_run[:-1])
        width = len(self.targets.owner)
        self._last_prediction, self._pace = np.full((1, width), np.nan), Smoother(_MOVEMENT_ROWS)
        self._last_error, self._last_blur = Holder(np.full(width, np.nan)), Holder(np.zeros(width))

    def push(self, frames: Frames) -> Errors:
        """The errors of the next rows."""
        inputs, owner = self._inputs.push(frames), self.targets.owner
        terms = inputs.free_run
        predicted = terms.predict(self._weights.free_run)
        errors, one_step = inputs.targets - predicted, None
        if inputs.one_step and inputs.standardised is not None and self._weights.one_step is not None:
            one_step = inputs.standardised - inputs.one_step.predict(self._weights.one_step)

        variances, dilution, unlike = [], None, None
        if self._design.settings.extrapolation and terms.excess.any():
            variances.append((self._design.settings.extrapolation * terms.excess * self._design.scale) ** 2)
        pace = self._pace_of(predicted)
        if lateness := self._lateness.push(frames):
            stale, missed = self._by_target(lateness)
            errors = np.where(np.isnan(errors), np.nan, self._last_error(np.where(stale, np.nan, errors)))
            # The prediction may be out by as far as it moved while nothing was heard.
            variances.append(self._last_blur(np.where(stale, np.nan, missed * pace)) ** 2)
            dilution, unlike = 1 + missed, stale | (missed > _OFTEN)
        else:
            self._last_error(errors[-1:])
        if (rounding := self._rounding.push(frames)) is not None:
            variances.append(rounding[:, owner] ** 2)
            unlike = (rounding[:, owner] > 0) | (False if unlike is None else unlike)

        rows, actuators, width = terms.lost.shape
        signatures = (terms.lost.reshape(rows * actuators, width) @ self._slopes).reshape(rows, actuators, len(owner))
        uncertainty = np.sqrt(np.sum(variances, axis=0)) if variances else None
        return Errors(errors, predicted, one_step, signatures, terms.load, uncertainty, dilution, unlike)

    def _pace_of(self, predicted: Floats) -> Floats:
        """How far the prediction moves in a row: now, or lately if that is more."""
        if not self._commands.size:
            return np.zeros(1)
        moved = np.abs(np.diff(predicted, axis=0, prepend=self._last_prediction))
        moved[np.isnan(moved)], self._last_prediction = 0.0, predicted[-1:]
        pace: Floats = np.maximum(moved, self._pace(moved))
        return pace

    def _by_target(self, lateness: Lateness) -> tuple[Bools, Floats]:
        """A target is as late as its own channel, or as the latest command."""
        owner, commands = self.targets.owner, self._commands
        stale = lateness.overdue[:, owner] | lateness.overdue[:, commands].any(axis=1, keepdims=True)
        missed = lateness.missed[:, commands].max(axis=1, keepdims=True, initial=0.0)
        return stale, np.maximum(lateness.missed[:, owner], missed)
