"""Putting samples on the grid, causally, however they are cut into chunks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keelwatch.errors import LimitError
from keelwatch.limits import MAX_GRID_ROWS
from keelwatch.logs.recording import Recording
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.survey import LARGEST
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import duration
from keelwatch.vehicle.roles import Role

_SLACK = 1e-4
"""In steps: a stamp this close after a row's time is rounding error, and belongs to that row."""
_CELLS = 40_000
"""Values per block of rows: enough to pay for NumPy's calls, few enough to stay in the cache."""

type _Summary = tuple[Floats, Floats, Floats]
"""Each row's mean, last value and last stamp, with shape (columns, rows); NaN where it has no sample.
Where no row is empty, the stamps may have shape (1, rows)."""


@dataclass
class _Samples:
    """Waiting samples of some columns that share a clock."""

    time: Floats
    values: list[Floats] | Floats


class Aligner:
    """Turns chunks of a recording into `Frames`. A row is given out once a later sample has arrived."""

    def __init__(self, layout: Layout, *, block_rows: int | None = None) -> None:
        # A command becomes many terms. Arrays of several megabytes cost a page fault for each page, every time.
        waves = sum(column.wave for column in layout.columns)
        width = len(layout.columns) + waves // 8 + 12 * len(layout.having(Role.COMMAND))
        self._block = block_rows or max(16, _CELLS // width)
        self._waiting: dict[tuple[int, ...], _Samples] = {}
        self._next_row: int | None = None
        self._latest = -math.inf
        self._held, self._held_at = np.empty(0), np.empty(0)
        self.widen(layout)

    def widen(self, layout: Layout) -> None:
        """Go on with a layout that has the same step, and more columns after the present ones."""
        self.layout, columns = layout, layout.columns
        self._hold = np.array([column.hold for column in columns])
        self._wave = {index: column.wave for index, column in enumerate(columns) if column.wave}
        self._takes_last = np.array([column.role in (Role.ANGLE, Role.SETTING) for column in columns])
        self._is_state = np.array([column.role in (Role.FLAG, Role.ARMED) for column in columns])
        self._armed = layout.having(Role.ARMED)
        self._must_arm = np.array([not columns[i].optional for i in self._armed], dtype=bool)[:, None]
        added = len(columns) - len(self._held)
        self._held = np.r_[self._held, np.full(added, np.nan)]
        self._held_at = np.r_[self._held_at, np.full(added, -np.inf)]

    def push(self, chunk: Recording, until: float = -math.inf) -> Iterator[Frames]:
        """Take in a chunk whose times are on the grid's clock. Yields blocks of finished rows.

        `until` is a time on that clock which the mission is known to have reached, from channels of its own.
        """
        clocks: dict[int, list[tuple[int, str]]] = {}
        for name, column in self.layout.locate(list(chunk.channels)).items():
            if len(time := chunk.channels[name].time):
                clocks.setdefault(id(time), []).append((column, name))
        for members in clocks.values():
            members.sort()
            time = chunk.channels[members[0][1]].time
            samples = _Samples(time, [chunk.channels[n].values for _, n in members])
            self._admit(tuple(column for column, _ in members), samples, chunk.name)
        if self._begun:
            self._reach(until, self._latest, chunk.name)
            yield from self._rows_before(math.ceil(self._latest / self.layout.step - _SLACK))

    def close(self) -> Iterator[Frames]:
        """Yield the last row, if the samples reach its time or a flag changed in it."""
        if self._begun:
            yield from self._rows_before(math.floor(self._latest / self.layout.step + _SLACK) + 1)
        # A leak may be the last thing that a vehicle logs.
        if any(
            self._is_state[column] and (np.abs(values - self._held[column]) > 0).any()
            for columns, samples in self._waiting.items()
            for column, values in zip(columns, samples.values, strict=True)
        ):
            yield from self._rows_before(math.ceil(self._latest / self.layout.step) + 1)

    @property
    def _begun(self) -> bool:
        return math.isfinite(self._latest)

    def _reach(self, time: float, first: float, name: str) -> None:
        """Note that the mission has come as far as `time`, from samples that begin at `first`."""
        if time == -math.inf:
            return
        step = self.layout.step
        before = self._latest if self._next_row is None else self._next_row * step
        span = time - (before if math.isfinite(before) else first)
        if not abs(span) <= MAX_GRID_ROWS * step:
            raise LimitError(
                f"{name} spans {duration(abs(span))}, which is more than the limit of {MAX_GRID_ROWS:,} rows "
                f"of {duration(step)}. Look for a wrong time stamp or time unit, or split the log."
            )
        self._latest = max(self._latest, time)

    def _admit(self, columns: tuple[int, ...], samples: _Samples, name: str) -> None:
        self._reach(float(samples.time[-1]), float(samples.time[0]), name)
        if (earlier := self._waiting.get(columns)) is not None and len(earlier.time):
            time = np.concatenate([earlier.time, samples.time])
            values = np.concatenate([earlier.values, samples.values], axis=1)
            order = np.argsort(time, kind="stable") if samples.time[0] < earlier.time[-1] else slice(None)
            samples = _Samples(time[order], values[:, order])
        self._waiting[columns] = samples

    def _rows_before(self, stop: int) -> Iterator[Frames]:
        step = self.layout.step
        first = self._next_row
        if first is None:
            first = math.ceil(min(samples.time[0] for samples in self._waiting.values()) / step - _SLACK)
        taken = dict.fromkeys(self._waiting, 0)
        for start in range(first, stop, self._block):
            self._next_row = min(start + self._block, stop)
            yield self._rows(start, self._next_row, taken)
        # Copies, so that a caller may reuse its buffers and a whole log is not kept alive by its last sample.
        self._waiting = {
            columns: _Samples(s.time[taken[columns] :].copy(), _window(s, taken[columns], len(s.time)))
            for columns, s in self._waiting.items()
            if taken[columns] < len(s.time)
        }

    def _rows(self, start: int, stop: int, taken: dict[tuple[int, ...], int]) -> Frames:
        step = self.layout.step
        time = (np.arange(start, stop) * step).round(9)
        edges = (np.arange(start - 1, stop) + _SLACK) * step
        parts: list[tuple[tuple[int, ...], _Summary]] = []
        waves: dict[int, Floats] = {}
        for columns, samples in self._waiting.items():
            # Samples before the first edge came too late for their row, and are dropped.
            bounds = samples.time.searchsorted(edges, side="right")
            taken[columns] = int(bounds[-1])
            if bounds[0] == bounds[-1]:
                continue
            stamps, values = samples.time[bounds[0] : bounds[-1]], _window(samples, bounds[0], bounds[-1])
            if not (whole := -LARGEST < values.min() <= values.max() < LARGEST):
                values[np.abs(values) >= LARGEST] = np.nan
            parts.append((columns, _summarise(stamps, values, bounds - bounds[0])))
            sizes = set((bounds[1:] - bounds[:-1]).tolist()) if self._wave else ()
            for position, column in enumerate(columns) if self._wave else ():
                if width := self._wave.get(column):
                    even = whole and sizes == {width}
                    wave = (
                        values[position].reshape(-1, width)
                        if even
                        else _resample(stamps, values[position], edges, width)
                    )
                    waves[column] = np.where(np.isnan(wave), waves[column], wave) if column in waves else wave
        for column in self._wave.keys() - waves.keys():
            waves[column] = np.full((len(time), self._wave[column]), np.nan)
        return self._finish(time, *_combine(parts, len(self._hold), len(time)), waves)

    def _finish(self, time: Floats, mean: Floats, last: Floats, seen_at: Floats, waves: dict[int, Floats]) -> Frames:
        """Fill empty rows from the last sample while it still stands, and blank idle time."""
        values = mean
        values[self._takes_last] = last[self._takes_last]
        empty = np.isnan(mean)
        if has_gaps := empty.any():
            gappy = np.flatnonzero(empty.any(axis=1))
            source = np.maximum.accumulate(np.where(empty[gappy], 0, np.arange(1, len(time) + 1)), axis=1)
            for recent, carried in ((last, self._held), (seen_at, self._held_at)):
                recent[gappy] = np.take_along_axis(np.column_stack([carried[gappy], recent[gappy]]), source, 1)
            stands = time - seen_at[gappy] <= self._hold[gappy, None]
            values[gappy] = np.where(empty[gappy], np.where(stands, last[gappy], np.nan), values[gappy])
        self._held[:], self._held_at[:] = last[:, -1], seen_at[:, -1]
        for column, wave in waves.items():
            values[column, np.isnan(wave[:, 0])] = np.nan
        idle = np.zeros(len(time), dtype=bool)
        if self._armed.size:
            armed = values[self._armed]
            idle[:] = ((armed == 0) | (np.isnan(armed) & self._must_arm)).any(axis=0)
            values[np.ix_(~self._is_state, idle)] = np.nan
            for wave in waves.values():
                wave[idle] = np.nan
        return Frames(time, np.ascontiguousarray(values.T), waves, idle, empty.T if has_gaps else None, seen_at.T)


def align(log: Recording, layout: Layout) -> Frames:
    """A whole log on the grid. It has no rows if the log has none of the layout's channels."""
    aligner = Aligner(layout)
    return Frames.join([*aligner.push(log), *aligner.close()] or [no_frames(layout)])


def no_frames(layout: Layout) -> Frames:
    """Frames with no rows."""
    waves = {i: np.empty((0, column.wave)) for i, column in enumerate(layout.columns) if column.wave}
    return Frames(np.empty(0), np.empty((0, len(layout.columns))), waves, np.empty(0, dtype=bool))


def _window(samples: _Samples, start: int, stop: int) -> Floats:
    """A copy of some of the samples, with shape (columns, stop - start)."""
    if isinstance(samples.values, list):
        return np.array([values[start:stop] for values in samples.values], dtype=float)
    return samples.values[:, start:stop].astype(float)


def _combine(parts: list[tuple[tuple[int, ...], _Summary]], width: int, rows: int) -> _Summary:
    """The summaries of groups of columns as one. A live link may deliver a channel in several groups."""
    if len(parts) == 1 and len(parts[0][0]) == width:
        return parts[0][1]
    whole = np.full((3, width, rows), np.nan)
    done: set[int] = set()
    for columns, summary in parts:
        index = np.array(columns)
        newer = None if done.isdisjoint(columns) else summary[2] >= np.nan_to_num(whole[2, index], nan=-np.inf)
        for old, new in zip(whole, summary, strict=True):
            old[index] = new if newer is None else np.where(newer, new, old[index])
        done.update(columns)
    return whole[0], whole[1], whole[2]


def _summarise(stamps: Floats, values: Floats, bounds: Ints) -> _Summary:
    sizes = bounds[1:] - bounds[:-1]
    valid = ~np.isnan(values)
    if valid.all() and sizes.all():
        if len(sizes) == len(stamps):
            return values, values, stamps[None]
        ends = bounds[1:] - 1
        return np.add.reduceat(values, bounds[:-1], axis=1) / sizes, values[:, ends], stamps[None, ends]
    filled = sizes > 0
    starts = bounds[:-1][filled]
    mean, last, seen_at = np.full((3, len(values), len(sizes)), np.nan)
    if valid.all():
        ends = bounds[1:][filled] - 1
        mean[:, filled] = np.add.reduceat(values, starts, axis=1) / sizes[filled]
        last[:, filled], seen_at[:, filled] = values[:, ends], stamps[ends]
        return mean, last, seen_at
    counts = np.add.reduceat(valid, starts, axis=1, dtype=np.intp)
    newest = np.maximum.reduceat(np.where(valid, np.arange(len(stamps)), 0), starts, axis=1)
    sums = np.add.reduceat(np.where(valid, values, 0.0), starts, axis=1)
    mean[:, filled] = sums / np.where(counts, counts, np.nan)
    last[:, filled] = np.where(counts, np.take_along_axis(values, newest, 1), np.nan)
    seen_at[:, filled] = np.where(counts, stamps[newest], np.nan)
    return mean, last, seen_at


def _resample(stamps: Floats, values: Floats, edges: Floats, width: int) -> Floats:
    """Each row's samples, spread evenly over `width` places; NaN where most of them are missing."""
    if (missing := np.isnan(values)).any():
        stamps, values = stamps[~missing], values[~missing]
    bounds = stamps.searchsorted(edges, side="right")
    sizes = bounds[1:] - bounds[:-1]
    wave = np.full((len(sizes), width), np.nan)
    full = np.flatnonzero(2 * sizes >= width)
    wave[full] = values[bounds[full, None] + np.arange(width) * sizes[full, None] // width]
    return wave
