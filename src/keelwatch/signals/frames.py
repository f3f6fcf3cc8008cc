"""Rows on the grid: what every method takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.vehicle.roles import JUDGED


@dataclass(frozen=True, eq=False)
class Frames:
    """Consecutive rows of a `Layout`'s grid. Nothing in a row is later than its time."""

    time: Floats
    """Shape (rows,), in seconds."""
    values: Floats
    """Shape (rows, columns): the mean of the row's samples, or the last one held; NaN where missing."""
    waves: Mapping[int, Floats]
    """For each fast column, shape (rows, column.wave): its raw samples, evenly spaced; NaN where missing."""
    idle: Bools
    """Shape (rows,): the vehicle is disarmed, and only flags have values. For the checks, the recorder has stalled."""
    empty: Bools | None = None
    """Shape (rows, columns): no sample came in the row, so any value is an earlier one. None stands for all False."""
    stamps: Floats | None = None
    """Shape (rows, columns), or (rows, 1) if they agree: the time of the latest sample. None stands for `time`."""

    def stamps_of(self, columns: Ints | slice) -> Floats:
        """The time of the latest sample in each row of these columns."""
        stamps = self.time[:, None] if self.stamps is None else self.stamps
        return np.broadcast_to(stamps, self.values.shape)[:, columns]

    @cached_property
    def fresh(self) -> Bools:
        """Shape (rows, columns): the value comes from samples of this row."""
        present = ~np.isnan(self.values)
        return present if self.empty is None else present & ~self.empty

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> Frames:
        waves = {column: wave[rows] for column, wave in self.waves.items()}
        empty = None if self.empty is None else self.empty[rows]
        stamps = None if self.stamps is None else self.stamps[rows]
        return Frames(self.time[rows], self.values[rows], waves, self.idle[rows], empty, stamps)

    def between(self, start: float | None, end: float | None) -> Frames:
        """The rows from `start` to `end` seconds, both included. None leaves that side open."""
        first = None if start is None else np.searchsorted(self.time, start)
        return self[first : None if end is None else np.searchsorted(self.time, end, side="right")]

    def pieces(self, rows: int) -> Iterator[Frames]:
        """The same rows, at most `rows` at a time."""
        return (self[first : first + rows] for first in range(0, len(self), rows))

    @staticmethod
    def join(parts: Sequence[Frames]) -> Frames:
        """One or more consecutive parts as a whole."""
        if len(parts) == 1:
            return parts[0]
        width = max(1 if part.stamps is None else part.stamps.shape[1] for part in parts)
        return Frames(
            np.concatenate([part.time for part in parts]),
            np.concatenate([part.values for part in parts]),
            {column: np.concatenate([part.waves[column] for part in parts]) for column in parts[0].waves},
            np.concatenate([part.idle for part in parts]),
            None if all(part.empty is None for part in parts) else ~np.concatenate([part.fresh for part in parts]),
            np.concatenate([part.stamps_of(slice(width)) for part in parts]),
        )


def has_data(frames: Frames, layout: Layout) -> Bools:
    """The rows in which any judged channel has a value."""
    judged = layout.having(*JUDGED)
    # One channel settles most rows.
    alive: Bools = ~np.isnan(frames.values[:, judged[0]])
    if not alive.all():
        alive[~alive] = ~np.isnan(frames.values[~alive][:, judged]).all(axis=1)
    return alive
