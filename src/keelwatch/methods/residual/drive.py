"""Commands as terms with memory, from which responses are predicted."""

from dataclasses import dataclass

import numpy as np

from keelwatch.signals.filters import Holder, Smoother, Smoothers
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.roles import Role

MEMORY_ROWS = (1, 4, 16, 64)
"""Time constants with which commands act on responses: 0.1 to 6.4 s at 10 Hz."""
WEAKENING = 0.4
"""The share of an actuator's effort that is taken away to learn how its loss would look."""
_MIXTURES = 32
_MOST_ACTUATORS = 12
_FAR = 0.5
"""A command this far outside its trained range, as a share of that range, cannot be judged."""
_SETTLE_ROWS = 30


@dataclass(frozen=True, eq=False)
class Commands:
    """What the healthy commands looked like. The first three arrays have one entry per command."""

    neutral: Floats
    low: Floats
    high: Floats
    mixing: Floats
    """Shape (commands + 1, mixtures): random sums of efforts and an offset, which pass through a saturation."""
    actuators: Bools
    """Shape (actuators, commands). Commands that always move together, such as a PWM and its force, are one."""

    @classmethod
    def of(cls, values: Floats, seed: int) -> "Commands":
        """From the healthy commands, shape (rows, commands)."""
        count = values.shape[1]
        neutral, low, high = np.zeros((3, count))
        for index, column in enumerate(values.T):
            levels, times = np.unique(column[~np.isnan(column)], return_counts=True)
            if len(levels):
                rests = times.max() > 0.02 * times.sum()
                neutral[index] = levels[times.argmax()] if rests else np.nanmedian(column)
                low[index], high[index] = levels[0], levels[-1]
        rng, mixtures = np.random.default_rng(seed), _MIXTURES if count else 0
        mixing = np.vstack([rng.normal(0, 4 / max(count, 1) ** 0.5, (count, mixtures)), rng.normal(0, 0.5, mixtures)])
        effort = np.nan_to_num(values - neutral)[:, high > low]
        effort -= effort.mean(axis=0)
        effort /= np.linalg.norm(effort, axis=0)
        together = np.unique(np.abs(effort.T @ effort) > 0.95, axis=0)[::-1]
        actuators = np.zeros((len(together), count), dtype=bool)
        actuators[:, high > low] = together
        return cls(neutral, low, high, mixing, actuators if len(actuators) <= _MOST_ACTUATORS else (high > low)[None])


@dataclass(frozen=True, eq=False)
class Terms:
    """The commands of some rows, ready for regression."""

    values: Floats
    """Shape (rows, terms). The last term is the constant 1."""
    lost: Floats
    """Shape (rows, actuators, terms - 1): what each actuator's weakening would take from the terms."""
    load: Floats
    """Shape (rows, 1): the recent mean effort."""
    known: Bools
    """Shape (rows,): the commands are present, and not far from those seen in training."""


class Drive:
    """Makes `Terms` for one mission. Thrust goes with u|u|, forward and reverse differ, and drag saturates."""

    def __init__(self, layout: Layout, commands: Commands, *, weakened: bool = True) -> None:
        self._columns, self._commands = layout.having(Role.COMMAND), commands
        self._needed = np.array([not layout.columns[i].optional for i in self._columns], dtype=bool)
        span = commands.high - commands.low
        self._span = np.where(span > 0, span, np.inf)
        # A command that never moved in training may still jitter about its value.
        slack = np.where(span > 0, _FAR * span, 0.01 * np.abs(commands.neutral))
        self._lowest, self._highest = commands.low - slack, commands.high + slack
        self._variants = np.vstack([np.ones(len(span)), 1 - WEAKENING * commands.actuators[: None if weakened else 0]])
        self._held = Holder(commands.neutral)
        self._memories = Smoothers(MEMORY_ROWS, start_at_first=True)
        self._unsettled = Smoother(_SETTLE_ROWS)

    def push(self, frames: Frames) -> Terms:
        """The terms of the next rows."""
        rows, count = len(frames), len(self._columns)
        if not count:
            return Terms(np.ones((rows, 1)), np.empty((rows, 0, 0)), np.zeros((rows, 1)), np.ones(rows, dtype=bool))
        values, mixing = frames.values[:, self._columns], self._commands.mixing
        effort = (self._held(values).clip(self._lowest, self._highest) - self._commands.neutral) / self._span
        effort[frames.idle] = 0
        effort = (effort[:, None] * self._variants).reshape(-1, count)
        size = np.abs(effort)
        shapes = np.concatenate([size, effort, effort * size, np.tanh(effort @ mixing[:-1] + mixing[-1]) / 4], 1)
        lagged = self._memories(shapes.reshape(rows, -1)).reshape(len(MEMORY_ROWS), rows, len(self._variants), -1)
        terms = lagged.transpose(1, 2, 0, 3).reshape(rows, len(self._variants), -1)
        load = (lagged[-2, :, 0, :count] + lagged[-1, :, 0, :count]).sum(axis=1, keepdims=True) / count
        return Terms(
            np.hstack([terms[:, 0], np.ones((rows, 1))]),
            terms[:, :1] - terms[:, 1:],
            load,
            self._known(values, frames.idle),
        )

    def _known(self, values: Floats, idle: Bools) -> Bools:
        """After commands that were missing or strange, the memories take a while to be right again."""
        absent = np.isnan(values) & self._needed
        unknown = (absent | (values < self._lowest) | (values > self._highest)).any(axis=1)
        # Idle time is known to have had no effort, so it settles sooner.
        known: Bools = ~unknown & (self._unsettled(np.where(idle, 0.3, unknown)[:, None])[:, 0] < 0.15)
        return known
