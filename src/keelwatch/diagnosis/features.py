"""Describing a window of series by a few hundred numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keelwatch.diagnosis.catalogue import CROSS_RESIDUAL, LEVEL, RESIDUAL, VIBRATION, catalogue
from keelwatch.diagnosis.series import Baseline
from keelwatch.signals.moments import filled, moments
from keelwatch.signals.spectra import periodogram
from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.roles import JUDGED, Role

MEAN = 0
QUANTILE = 1
"""The 10th, 50th and 90th percentiles."""
SPREAD = 2
"""The logarithm of how much a series moves: in all, from row to row, and in each octave."""
RELATION = 3
"""How one series moves with another."""
SEGMENT = 4
"""The mean at a set time from the start. It and the next two kinds describe only the opening of a procedure."""
STEP = 5
"""The change from one segment to the next."""
ROUGHNESS = 6
"""The logarithm of the mean change from row to row, within a segment."""

FEWEST_VALUES = 3
"""In a window, for a series to be described."""
_MOST_PAIRED = 32
"""Channels. Pairs grow with the square, and beyond this they drown the other features."""
_BATCH_CELLS = 200_000
"""Values that are described at once: few enough to stay in the cache."""


class _Block(NamedTuple):
    """Features of one kind. The arrays of labels broadcast to the values."""

    kind: int
    values: Floats
    """Shape (windows, ..., n)."""
    series: Ints
    other: Ints | None = None
    row: Ints | int = 0


@dataclass(frozen=True, eq=False)
class Features:
    """The features of windows of `rows` rows.

    `timed` is for the opening of a procedure that is the same in every mission. There it matters when things
    happen, and a command that differs is the controller's answer to a fault. Elsewhere commands are the pilot's
    choice, and describe nothing but the day.
    """

    baseline: Baseline
    rows: int
    timed: bool

    def describe(self, series: Floats, ends: Ints) -> Floats:
        """Shape (ends, features), for the windows that end before these rows; all NaN for one that falls in a gap."""
        if (lacking := int(ends.max(initial=0)) - len(series)) > 0:
            series = np.pad(series, ((0, lacking), (0, 0)), constant_values=np.nan)
        described = np.empty((len(ends), self.meaning.shape[1]))
        size = max(1, _BATCH_CELLS // (self.rows * series.shape[1]))
        for first in range(0, len(ends), size):
            windows = series[ends[first : first + size, None] + np.arange(-self.rows, 0)]
            values = np.hstack([block.values.reshape(len(windows), -1) for block in self._blocks(windows)])
            has_data = ~np.isnan(windows[..., self.baseline.layout.having(*JUDGED)]).all(axis=2)
            values[has_data.sum(axis=1) < FEWEST_VALUES] = np.nan
            described[first : first + size] = values
        return described

    def window_ends(self, rows: int, after: int = 0) -> Ints:
        """How many rows a mission has had when each half-overlapping window is complete, from `after` to `rows`."""
        hop = self.rows // 2
        first = self.rows + max(0, (after - self.rows) // hop + 1) * hop
        return np.arange(first, (min(rows, self.rows) if self.timed else rows) + 1, hop)

    def covering(self, rows: int) -> Ints:
        """The ends of windows that cover this many rows. Fewer rows than a window holds make one short window."""
        if self.timed or rows <= self.rows:
            return np.array([self.rows])
        return np.union1d(self.window_ends(rows), [rows])

    @cached_property
    def meaning(self) -> Ints:
        """Shape (4, features): the kind, the series, the other series of a relation, and the row if it has one."""
        blank = np.zeros((1, self.rows, len(catalogue(self.baseline.layout).kind)))
        parts = [
            [
                np.broadcast_to(label, values.shape).ravel()
                for label in (kind, one, one if other is None else other, row)
            ]
            for kind, values, one, other, row in self._blocks(blank)
        ]
        return np.hstack(parts)

    @cached_property
    def columns(self) -> Ints:
        """The layout's column behind each feature."""
        columns: Ints = catalogue(self.baseline.layout).column[self.meaning[1]]
        return columns

    @cached_property
    def families(self) -> list[Ints]:
        """Groups of features that are judged apart, so that a chance likeness in one cannot outvote the others."""
        kinds = [(MEAN, QUANTILE), (SPREAD, RELATION), (SEGMENT,), (STEP,), (ROUGHNESS,)]
        return [np.flatnonzero(np.isin(self.meaning[0], group)) for group in (kinds if self.timed else kinds[:2])]

    @cached_property
    def summaries(self) -> Ints:
        """The features that describe the whole window. One odd moment, such as an early start, barely moves them."""
        return np.flatnonzero(self.meaning[0] < SEGMENT)

    @cached_property
    def needed(self) -> Ints:
        """Features that every healthy mission has: without one, a channel is missing or the commands are strange."""
        layout = self.baseline.layout
        optional = np.array([column.optional for column in layout.columns])
        return np.flatnonzero((self.meaning[0] == MEAN) & ~optional[self.columns])

    @cached_property
    def _chosen(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The series that are used; those that are described in full; those that are paired; and the commands."""
        layout, series = self.baseline.layout, catalogue(self.baseline.layout)
        commands = layout.having(Role.COMMAND)
        used = ~np.isin(series.column, layout.having(Role.ARMED))
        used &= ~np.isin(series.kind, (RESIDUAL, CROSS_RESIDUAL)) if self.timed else ~np.isin(series.column, commands)
        levels = np.flatnonzero(used & (series.kind == LEVEL))
        paired = levels if len(levels) <= _MOST_PAIRED else levels[:0]
        return np.flatnonzero(used), np.flatnonzero(used & (series.kind <= VIBRATION)), paired, commands

    def _blocks(self, windows: Floats) -> Iterator[_Block]:
        used, full, paired, commands = self._chosen
        floor = self.baseline.noise_floor[full]
        scarce = (~np.isnan(windows)).sum(axis=1, keepdims=True) < FEWEST_VALUES
        windows = np.where(scarce, np.nan, windows)
        if (relative := np.flatnonzero(self.baseline.relative)).size:
            windows[..., relative] -= _quantiles(windows[..., relative], 0.5)
        mean, deviation = moments(windows, axis=1)
        yield _Block(MEAN, mean[:, used], used)
        yield _Block(QUANTILE, _quantiles(windows[..., used], 0.1, 0.5, 0.9), used)

        traces = windows[..., full]
        steps = np.abs(np.diff(traces, axis=1, prepend=np.nan))
        roughness, unevenness = moments(steps, axis=1)
        spreads = [deviation[:, full], np.ptp(_quantiles(traces, 0.25, 0.75), axis=1), roughness, unevenness]
        yield _Block(SPREAD, np.log(np.stack(spreads, axis=1) + floor), full)
        centred = filled(windows - mean[:, None])
        present = np.where(scarce[:, 0], np.nan, (~np.isnan(windows)).sum(axis=1))
        yield _Block(SPREAD, np.log(_octaves(centred[..., full]) / np.sqrt(present[:, None, full]) + floor), full)

        one, other = np.triu_indices(len(paired), 1)
        sizes = (deviation + self.baseline.noise_floor) * np.sqrt(present)
        units = centred[..., paired] / sizes[:, None, paired]
        moves = filled(np.diff(windows[..., paired], axis=1))
        moves /= np.sqrt((moves**2).sum(axis=1, keepdims=True)) + self.baseline.noise_floor[paired]
        together, leads = units.mT @ units, moves.mT @ units[:, 1:]
        # Fisher's transformation, drawn in a little so that a perfect correlation stays finite.
        relations = np.stack([np.arctanh(0.98 * together), leads - leads.mT], axis=1)
        yield _Block(RELATION, relations[..., one, other], paired[one], paired[other])

        if self.timed:
            yield from self._course(traces, steps, full)
        elif commands.size:
            # The error per unit of each command: lost thrust shows only while that thruster is driven.
            errors = np.flatnonzero(catalogue(self.baseline.layout).kind == RESIDUAL)[:_MOST_PAIRED]
            effort = filled(windows[..., commands])
            gains = filled(windows[..., errors]).mT @ effort / present[:, errors, None]
            # The constant keeps a command that is at rest from giving a huge gain.
            gains /= (effort**2).mean(axis=1)[:, None] + 0.25
            yield _Block(
                RELATION, gains.reshape(len(gains), -1), errors.repeat(len(commands)), np.tile(commands, len(errors))
            )

    def _course(self, traces: Floats, steps: Floats, full: Ints) -> Iterator[_Block]:
        def even(parts: int) -> Ints:
            return np.unique(np.arange(parts) * self.rows // parts)

        def middles(starts: Ints) -> Ints:
            rows: Ints = (starts + np.append(starts[1:], self.rows))[:, None] // 2
            return rows

        # A start is a step response, so it is cut finely at first and coarsely later.
        doubling = np.append(0, 2 ** np.arange(1, (self.rows - 1).bit_length()))
        yield _Block(SEGMENT, _segments(traces, doubling), full, row=middles(doubling))
        yield _Block(SEGMENT, _segments(traces, even(8)) - _quantiles(traces, 0.5), full, row=middles(even(8)))
        yield _Block(STEP, np.diff(_segments(traces, even(16)), axis=1), full, row=even(16)[1:, None])
        floor = self.baseline.noise_floor[full]
        for starts in doubling, even(4):
            yield _Block(ROUGHNESS, np.log(_segments(steps, starts) + floor), full, row=middles(starts))


def _quantiles(windows: Floats, *shares: float) -> Floats:
    """Shape (windows, shares, series), over the values that are present."""
    last = np.maximum((~np.isnan(windows)).sum(axis=1, keepdims=True) - 1, 0)
    places = last * np.array(shares)[:, None]
    ordered, below = np.sort(windows, axis=1), places.astype(np.intp)
    low, high = (np.take_along_axis(ordered, at, axis=1) for at in (below, np.minimum(below + 1, last)))
    quantiles: Floats = low + (places - below) * (high - low)
    return quantiles


def _segments(windows: Floats, starts: Ints) -> Floats:
    """The mean of each segment of the rows, with shape (windows, starts, series)."""
    counts = np.add.reduceat(~np.isnan(windows), starts, axis=1, dtype=np.intp)
    means: Floats = np.add.reduceat(filled(windows), starts, axis=1) / np.where(counts, counts, np.nan)
    return means


def _octaves(centred: Floats) -> Floats:
    """The root of the tapered window's energy in each octave, with shape (windows, octaves, series)."""
    # A Hann taper keeps 3/8 of the energy, and half of that lies at positive frequencies.
    energy = periodogram(centred.mT).mT * (centred.shape[1] + 1) * 3 / 16
    starts = sorted({1, *(start for k in range(1, 8) if (start := energy.shape[1] >> k) >= 2)})
    amplitudes: Floats = np.sqrt(np.add.reduceat(energy, starts, axis=1))
    return amplitudes
