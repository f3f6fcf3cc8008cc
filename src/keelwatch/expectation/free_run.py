"""The free-run model's terms: commands with memory. No response is among them, so a lasting fault stays visible."""

from dataclasses import dataclass

import numpy as np

from keelwatch.expectation.commands import Commands, read_commands
from keelwatch.expectation.regression import Terms
from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.signals.filters import Holder, Smoother, Smoothers
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.roles import Role

WEAKENING = 0.4
"""The share of an actuator's effort that is taken away to learn how its loss would look."""
FAR = 0.5
"""A command this far outside its trained range, as a share of that range, cannot be judged."""
_SETTLING_ROWS, _SETTLED = 30, 0.15
_IDLE_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class CommandTerms(Terms):
    """The terms of some rows, and what else is known of their commands."""

    efforts: Floats
    """Shape (rows, commands): the distance from neutral, as a share of the trained range."""
    lost: Floats
    """Shape (rows, actuators, terms - 1): what each actuator's weakening would take from the terms."""
    load: Floats
    """Shape (rows, 1): the recent mean effort."""
    excess: Floats
    """Shape (rows, 1): how far the commands are outside their trained range, as a share of it, summed over the lags."""


class FreeRun:
    """A Hammerstein model's terms for one mission: static curves of the efforts, through first-order lags.

    Thrust goes with u|u|, forward and reverse differ, and drag saturates.
    """

    def __init__(self, layout: Layout, commands: Commands, settings: ExpectationSettings, *, weakened: bool) -> None:
        self._layout, self._commands, self._gap_weight = layout, commands, settings.gap_weight
        self._needed = np.array([not layout.columns[i].optional for i in layout.having(Role.COMMAND)], dtype=bool)
        span = commands.high - commands.low
        self._span = np.where(span > 0, span, np.inf)
        # A command that never moved in training may still jitter about its value.
        slack = np.where(span > 0, FAR * span, 0.01 * np.abs(commands.neutral))
        self._lowest, self._highest = commands.low - slack, commands.high + slack
        self._variants = np.vstack([np.ones(len(span)), 1 - WEAKENING * commands.actuators[: None if weakened else 0]])
        self._held = Holder(commands.neutral)
        self._lags = Smoothers(settings.lags, start_at_first=True)
        self._unsettled, self._excess = Smoother(_SETTLING_ROWS), Smoothers(settings.lags)

    def push(self, frames: Frames) -> CommandTerms:
        """The terms of the next rows."""
        rows, count, commands = len(frames), len(self._span), self._commands
        if not count:
            ones, zeros = np.ones((rows, 1)), np.zeros((rows, 1))
            return CommandTerms(ones, ones[:, 0] > 0, np.empty((rows, 0)), np.empty((rows, 0, 0)), zeros, zeros)
        values = read_commands(self._layout, commands.steers, frames)
        held = self._held(values).clip(self._lowest, self._highest)
        efforts = (held - commands.neutral) / self._span
        excess = (np.abs(held - held.clip(commands.low, commands.high)) / self._span).max(axis=1, keepdims=True)
        efforts[frames.idle] = excess[frames.idle] = 0

        varied = (efforts[:, None] * self._variants).reshape(-1, count)
        curves = static_curves(varied, commands.mixing).reshape(rows, -1)
        lagged = self._lags(curves).reshape(-1, rows, len(self._variants), curves.shape[1] // len(self._variants))
        terms = lagged.transpose(1, 2, 0, 3).reshape(rows, len(self._variants), -1)
        load = lagged[-2:, :, 0, :count].sum(axis=(0, 2))[:, None] / count

        absent = (np.isnan(values) & self._needed).any(axis=1)
        strange = ((values < self._lowest) | (values > self._highest)).any(axis=1)
        # After strange commands the lags take a while to be right again. In a gap they were at least plausible.
        unsettling = np.where(frames.idle, _IDLE_WEIGHT, np.maximum(self._gap_weight * absent, strange))
        known: Bools = ~(absent | strange) & (self._unsettled(unsettling[:, None])[:, 0] < _SETTLED)
        design = np.hstack([terms[:, 0], np.ones((rows, 1))])
        # Whatever went into a lag is still in the prediction, for as long as that lag holds it.
        return CommandTerms(design, known, efforts, terms[:, :1] - terms[:, 1:], load, self._excess(excess).sum(axis=0))


def static_curves(efforts: Floats, mixing: Floats) -> Floats:
    """From shape (rows, commands) to (rows, curves): |u|, u and u|u| of each effort, then the saturated mixtures."""
    sizes, mixtures = np.abs(efforts), np.tanh(efforts @ mixing[:-1] + mixing[-1]) / 4
    return np.concatenate([sizes, efforts, efforts * sizes, mixtures], axis=1)
