"""Putting the chunks that are pushed to a stream on one clock."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from keelwatch.logs import Source, read_with
from keelwatch.logs.options import TIME_OF_DAY, ReadOptions
from keelwatch.logs.recording import Channel, Recording
from keelwatch.logs.sources import is_table
from keelwatch.logs.timing.rows import RowClock
from keelwatch.support.types import Floats, Ints

if TYPE_CHECKING:
    from keelwatch.logs.table.clock import Stamps

_DAY = 86400.0


class ChunkClock:
    """Reads one mission's chunks, and times them in seconds from its start, as `read` would time the whole.

    The stamps of frames are repaired, for which a few rows may be held back until the next chunk. A file or a
    `Recording` has been repaired already, and is only moved to its place.
    """

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._origin: float | None = None
        """What the source's clock read in the first chunk."""
        self._shift = 0.0
        self._counted = 0
        """The rows so far that were timed by a rate."""
        self._frames: _Frames | None = None

    def push(self, chunk: Source, *, last: bool = False) -> list[Recording]:
        """What can be judged now that this chunk, if there is one, has come. After the `last`, that is all."""
        logs = []
        if is_table(chunk):
            logs += self._push_frame(chunk, last)
        elif chunk is not None:
            log = read_with(chunk, self._options)
            logs.append(self._timed(log, counted=not isinstance(chunk, Recording)))
        if last and self._frames:
            logs += self._frames.flush()
        return logs

    def _push_frame(self, frame: Source, last: bool) -> list[Recording]:
        from keelwatch.logs.table.frames import as_table  # here, so that a vehicle's link does not wait for Polars

        if not len(table := as_table(frame)):
            return []
        log, stamps = table.as_sent(self._options)
        if stamps is None:
            return [self._timed(log, counted=True)]
        if not np.isfinite(stamps.time).any():
            return [] if self._frames else [table.recording(self._options)]  # which says what is wrong with the clock
        self._frames = self._frames or _Frames(stamps, self._options, follows=self._origin is not None)
        first = float(stamps.time[np.isfinite(stamps.time).argmax()])
        first = first if abs(first) < _DAY else 0.0  # a stray one would cost precision
        shift = self._since_origin(stamps.zero + first, stamps.unit == TIME_OF_DAY) - first
        # A float holds a date to a fraction of a microsecond. Rounding takes that noise off.
        return self._frames.push(log, (stamps.time + shift).round(6 if stamps.dated else 9), last)

    def _timed(self, log: Recording, *, counted: bool) -> Recording:
        if log.origin is not None:
            return log.shifted(self._since_origin(log.origin, TIME_OF_DAY in log.clocks.values()))
        if not (counted and self._options.rate):
            return log
        shift = self._counted / self._options.rate
        self._counted += round(log.duration * self._options.rate) + 1
        return log.shifted(shift)

    def _since_origin(self, reading: float, daily: bool) -> float:
        self._origin = reading if self._origin is None else self._origin
        shift = reading - self._origin
        if daily:  # such a clock starts again at midnight
            shift += _DAY * round((self._shift - shift) / _DAY)
        self._shift = shift
        return shift


class _Frames:
    """The rows of frames, which wait here for as long as their clock holds them back."""

    def __init__(self, stamps: Stamps, options: ReadOptions, *, follows: bool) -> None:
        self._clock: RowClock = stamps.clock(options)
        self._zero: float | None = 0.0 if follows else None
        self._log = Recording({})
        self._values: dict[str, Floats] = {}
        self._first = self._length = 0
        """The number of the first row that is waiting, and how many there are."""
        self._last_row = np.nan, np.empty(0)

    def push(self, log: Recording, stamps: Floats, last: bool) -> list[Recording]:
        values = {name: channel.values for name, channel in log.channels.items()}
        if repeated := self._overlap(stamps, values):
            stamps, values = stamps[repeated:], {name: column[repeated:] for name, column in values.items()}
        if len(stamps):
            self._last_row = float(stamps[-1]), np.array([column[-1] for column in values.values()])
        if self._length:  # a frame may lack some columns of the one before
            before, after = np.full(self._length, np.nan), np.full(len(stamps), np.nan)
            names = self._values | values
            values = {name: np.concatenate([self._values.get(name, before), values.get(name, after)]) for name in names}
            log = replace(log, channels={**self._log.channels, **log.channels})
        self._log, self._values, self._length = log, values, self._length + len(stamps)
        return self._take(*self._clock.push(stamps, last=last))

    def flush(self) -> list[Recording]:
        return self._take(*self._clock.push(np.empty(0), last=True)) if self._length else []

    def _overlap(self, stamps: Floats, values: dict[str, Floats]) -> int:
        """How many rows of a frame came in the one before, as when the tail of a table is pushed again and again."""
        stamp, row = self._last_row
        for at in np.flatnonzero(stamps == stamp)[::-1] if stamps[0] < stamp else ():
            if np.array_equal(row, [column[at] for column in values.values()], equal_nan=True):
                return int(at) + 1
        return 0

    def _take(self, time: Floats, rows: Ints) -> list[Recording]:
        logs, rows = [], rows - self._first
        if len(time):
            self._zero = float(time[0]) if self._zero is None else self._zero
            time = self._clock.from_start(time, self._zero)
            units = self._log.channels
            channels = {name: Channel(time, column[rows], units[name].unit) for name, column in self._values.items()}
            logs.append(replace(self._log, channels=channels, origin=0.0))
        done = self._clock.settled - self._first
        self._first, self._length = self._first + done, self._length - done
        # The rows that wait are copied, since the caller may fill the same arrays again.
        self._values = {name: column[done:].copy() for name, column in self._values.items()} if self._length else {}
        return logs
