"""How a log's sampling falls short of the healthy logs': samples that come late, and values with fewer digits."""

from dataclasses import dataclass

import numpy as np

from keelwatch.signals.filters import RunCounter, Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats

_RECENT_ROWS = 16
_TELLING_ROWS = 6
"""Fewer values than this may all be round by chance."""
_MOST_OVERDUE = 0.9
"""The share of rows without a sample is counted up to this: a tenth of the trained rate."""


def overdue(frames: Frames, layout: Layout) -> Bools | None:
    """The cells that hold an old sample, where the healthy logs would have had a new one. None if there is none."""
    if frames.empty is None:
        return None
    late: Bools = frames.empty & (
        frames.time[:, None] - frames.stamps_of(slice(None)) > layout.periods - 0.1 * layout.step
    )
    late &= ~np.isnan(frames.values)
    return late if late.any() else None


@dataclass(frozen=True, eq=False)
class Lateness:
    """Both arrays have shape (rows, columns)."""

    overdue: Bools
    missed: Floats
    """The rows that have lately gone without a sample, for each row that had one."""


class LatenessTracker:
    """Follows the overdue samples of one mission."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._share = layout, Smoother(_RECENT_ROWS)
        self._runs = RunCounter(len(layout.columns))
        self._last_run = np.zeros((1, len(layout.columns)))
        self._ever = False

    def push(self, frames: Frames) -> Lateness | None:
        """None until a sample has been overdue."""
        late = overdue(frames, self._layout)
        self._ever |= late is not None
        if not self._ever:
            return None
        late = np.zeros(frames.values.shape, dtype=bool) if late is None else late
        share = np.minimum(self._share(late.astype(float)), _MOST_OVERDUE)
        runs = np.zeros(late.shape)
        columns, lengths = self._runs(late, late)
        runs[:, columns] = lengths
        just_ended, self._last_run = np.vstack([self._last_run, runs[:-1]]), runs[-1:]
        return Lateness(late, np.maximum(share / (1 - share), just_ended))


class RoundingTracker:
    """Notices channels that were saved with fewer digits than in the healthy logs.

    A channel is taken to be rounded to a power of ten for as long as all its values are multiples of it.
    """

    def __init__(self, layout: Layout, spans: Floats, *, once_moved: bool) -> None:
        """`spans` holds each column's healthy range. Steps from a thousandth to half of that are looked for.

        With `once_moved`, a channel does not count as rounded until it has taken a step, since it may merely have
        begun on a round value. Otherwise it does not while it reads 0, as a dead sensor would.
        """
        finest = np.array(
            [column.resolution if column.period and not column.wave else 0.0 for column in layout.columns]
        )
        usable = (finest > 0) & (spans > 0)
        self._lowest = np.ceil(np.log10(np.where(usable, np.maximum(2 * finest, spans / 1000), 1.0)))
        self._power = np.where(usable, np.floor(np.log10(np.where(usable, spans / 2, 1.0))), -np.inf)
        self._first = np.full(len(finest), np.nan if once_moved else 0.0)
        self._shown, self._rows = np.zeros(len(finest), dtype=bool), 0

    def push(self, frames: Frames) -> Floats | None:
        """Shape (rows, columns): the step to which each value may have been rounded, or 0. None if all are 0."""
        if not (self._power >= self._lowest).any():
            return None
        # A few rows settle nearly every channel, which the rest then need not look at.
        steps = np.vstack([self._steps(rows) for rows in np.split(frames.values, [_TELLING_ROWS]) if len(rows)])
        return steps if steps.any() else None

    def _steps(self, rows: Floats) -> Floats:
        steps, seen = np.zeros(rows.shape), self._rows + np.arange(1, len(rows) + 1)[:, None]
        self._rows += len(rows)
        if not (open_ := np.flatnonzero(self._power >= self._lowest)).size:
            return steps
        values, powers = rows[:, open_], np.tile(self._power[open_], (len(rows), 1))
        for _ in range(int((self._power - self._lowest)[open_].max()) + 1):
            counts = values / 10.0**powers
            powers -= np.maximum.accumulate(np.abs(counts - np.round(counts)) > 1e-4)
            powers = np.minimum.accumulate(powers)
        firsts = values[np.isfinite(values).argmax(axis=0), np.arange(len(open_))]
        self._first[open_] = np.where(np.isnan(self._first[open_]), firsts, self._first[open_])
        shown = np.maximum.accumulate(np.abs(values - self._first[open_]) > 0) | self._shown[open_]
        self._power[open_], self._shown[open_] = powers[-1], shown[-1]
        steps[:, open_] = np.where(shown & (seen >= _TELLING_ROWS) & (powers >= self._lowest[open_]), 10.0**powers, 0.0)
        return steps
