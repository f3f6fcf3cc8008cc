"""The quantities that are judged, and the terms of the commands that explain them."""

from dataclasses import dataclass

import numpy as np

from keelwatch.signals.filters import Holder, RunCounter, Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import JUDGED, Role
from keelwatch.signals.spectra import band_count, band_levels
from keelwatch.types import Bools, Floats

WANDER_ROWS = 16
"""A wanderer is compared with its own mean over about this many rows."""
MEMORY_ROWS = (1, 3, 10, 30, 100)
"""Time constants with which commands act on responses: 0.1 to 10 s at 10 Hz."""
_FAR = 0.5
"""A command this far outside its trained range, as a share of that range, cannot be judged."""
_SETTLE_ROWS = 30


class Targets:
    """Turns frames into one target per judged channel, then the spread and bands of each fast one."""

    def __init__(self, layout: Layout) -> None:
        self.judged = layout.having(*JUDGED)
        columns = [layout.columns[i] for i in self.judged]
        self._fast = [int(i) for i in self.judged if layout.columns[i].wave]
        self._layout = layout
        self._angles = np.flatnonzero([column.role is Role.ANGLE for column in columns])
        self._turn = np.array([columns[i].turn for i in self._angles])
        self._heading = np.full(len(self._angles), np.nan)
        self._wanderers = np.flatnonzero([column.role is Role.WANDERER for column in columns])
        self._origin = np.full(len(self._wanderers), np.nan)
        self._filled, self._recent = Holder(np.zeros(len(self._wanderers))), Smoother(WANDER_ROWS)
        bands = [band_count(layout.columns[i].wave) for i in self._fast]
        self.owner = np.concatenate([self.judged, np.repeat(self._fast, bands)]).astype(np.intp)
        """Each target's column in the layout."""
        steps = [column.resolution / max(column.wave, 1) ** 0.5 for column in columns]
        self.resolution = np.concatenate([steps, np.full(sum(bands), 0.01)])

    def push(self, frames: Frames) -> Floats:
        """The targets of the next rows, shape (rows, targets); NaN where missing."""
        targets = frames.values.take(self.judged, axis=1)
        if self._angles.size:
            angles = targets[:, self._angles]
            turned = np.diff(angles, axis=0, prepend=self._heading[None])
            targets[:, self._angles] = (turned + self._turn / 2) % self._turn - self._turn / 2
            self._heading = angles[-1]
        if self._wanderers.size:
            levels = targets[:, self._wanderers]
            if (unseen := np.isnan(self._origin)).any():
                first = levels[np.isnan(levels).argmin(axis=0), np.arange(levels.shape[1])]
                self._origin[unseen] = first[unseen]
            levels -= self._origin
            targets[:, self._wanderers] = levels - self._recent(self._filled(levels))
        if not self._fast:
            return targets
        floors = (self._layout.columns[i].resolution / 2 + 1e-30 for i in self._fast)
        bands = [np.log(band_levels(frames.waves[i]) + floor) for i, floor in zip(self._fast, floors, strict=True)]
        return np.hstack([targets, *bands])


@dataclass(frozen=True, eq=False)
class CommandRange:
    """Per command: its resting value and the range seen in training."""

    neutral: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, commands: Floats) -> "CommandRange":
        """From the healthy commands, shape (rows, commands)."""
        facts = np.zeros((3, commands.shape[1]))
        for index, column in enumerate(commands.T):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            if len(values):
                rests = counts.max() > 0.02 * counts.sum()
                facts[:, index] = (
                    values[counts.argmax()] if rests else np.nanmedian(column),
                    values[0],
                    values[-1],
                )
        return cls(*facts)


class Drive:
    """Turns commands into terms with memory. Thrust goes with u|u|, and forward and reverse differ."""

    def __init__(self, layout: Layout, known: CommandRange) -> None:
        self._columns = layout.having(Role.COMMAND)
        self._needed = np.array([not layout.columns[i].optional for i in self._columns], dtype=bool)
        self._neutral = known.neutral
        span = known.high - known.low
        self._span = np.where(span > 0, span, np.inf)
        # A command that never moved in training may still jitter about its value.
        slack = np.where(span > 0, _FAR * span, 0.01 * np.abs(known.neutral))
        self._lowest, self._highest = known.low - slack, known.high + slack
        self._held = Holder(known.neutral)
        self._memories = [Smoother(rows, start_at_first=True) for rows in MEMORY_ROWS]
        self._since_strange, self._any_strange = RunCounter(1), False

    def push(self, frames: Frames) -> tuple[Floats, Bools]:
        """The terms, shape (rows, terms), and the rows in which the commands are known and familiar."""
        if not self._columns.size:
            return np.empty((len(frames), 0)), np.ones(len(frames), dtype=bool)
        commands = frames.values[:, self._columns]
        effort = (self._held(commands).clip(self._lowest, self._highest) - self._neutral) / self._span
        effort[frames.idle] = 0
        shapes = np.hstack([effort, effort * np.abs(effort), np.abs(effort)])
        terms = np.hstack([memory(shapes) for memory in self._memories])
        absent = (np.isnan(commands) & self._needed).any(axis=1)
        strange = ((commands < self._lowest) | (commands > self._highest)).any(axis=1)
        familiar = ~absent
        if self._any_strange or strange.any():
            after = np.maximum.accumulate(strange) | self._any_strange
            familiar &= ~after | (self._since_strange(np.ones(1), strange[:, None])[:, 0] > _SETTLE_ROWS)
            self._any_strange = True
        return terms, familiar
