"""Describing a window of series by a few hundred numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from keelwatch.diagnosis.series import LEVEL, LINK, RESIDUAL, VIBRATION, Recipe, catalogue
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.roles import Role

MEAN, QUANTILE, SPREAD, RELATION, STRETCH, STEP, JITTER = range(7)
"""A series' mean; its low, middle or high values; the log of how much it moves; how it moves with another;
and at a set time from the start: its value, its change, and the log of its roughness."""

FEWEST_VALUES = 3
"""In a window, for a series to be described."""
_MOST_PAIRED = 32
"""Channels. Pairs grow with the square, and beyond this they drown the other features."""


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

    recipe: Recipe
    rows: int
    timed: bool

    def of(self, windows: Floats) -> Floats:
        """From shape (windows, rows, series) to (windows, features); NaN where the data is missing."""
        return np.hstack([block.values.reshape(len(windows), -1) for block in self._blocks(windows)])

    @cached_property
    def meaning(self) -> Ints:
        """Shape (4, features): the kind, the series, the other series of a relation, and the row if it has one."""
        blank = np.zeros((1, self.rows, len(catalogue(self.recipe.layout).kind)))
        parts = [
            [
                np.broadcast_to(label, values.shape).ravel()
                for label in (kind, one, one if other is None else other, row)
            ]
            for kind, values, one, other, row in self._blocks(blank)
        ]
        return np.hstack(parts)

    @cached_property
    def families(self) -> list[Ints]:
        """Groups of features that are judged apart, so that a chance likeness in one cannot outvote the others."""
        kinds = [(MEAN, QUANTILE), (SPREAD, RELATION), (STRETCH,), (STEP,), (JITTER,)]
        return [np.flatnonzero(np.isin(self.meaning[0], group)) for group in (kinds if self.timed else kinds[:2])]

    @cached_property
    def lasting(self) -> Ints:
        """The features that describe the whole window. One odd moment, such as an early start, barely moves them."""
        return np.flatnonzero(self.meaning[0] < STRETCH)

    @cached_property
    def needed(self) -> Ints:
        """Features that every healthy mission has: without one, a channel is missing or the commands are strange."""
        layout = self.recipe.layout
        optional = np.array([column.optional for column in layout.columns])[catalogue(layout).column]
        return np.flatnonzero((self.meaning[0] == MEAN) & ~optional[self.meaning[1]])

    @cached_property
    def _chosen(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The series that are used; those that are described in full; those that are paired; and the commands."""
        layout, series = self.recipe.layout, catalogue(self.recipe.layout)
        commands = layout.having(Role.COMMAND)
        used = ~np.isin(series.column, layout.having(Role.ARMED))
        used &= ~np.isin(series.kind, (RESIDUAL, LINK)) if self.timed else ~np.isin(series.column, commands)
        levels = np.flatnonzero(used & (series.kind == LEVEL))
        paired = levels if len(levels) <= _MOST_PAIRED else levels[:0]
        return np.flatnonzero(used), np.flatnonzero(used & (series.kind <= VIBRATION)), paired, commands

    def _blocks(self, windows: Floats) -> Iterator[_Block]:
        used, full, paired, commands = self._chosen
        grain = self.recipe.grain[full]
        scarce = (~np.isnan(windows)).sum(axis=1, keepdims=True) < FEWEST_VALUES
        windows = np.where(scarce, np.nan, windows)
        if (offset := np.flatnonzero(self.recipe.offset)).size:
            windows[..., offset] -= _quantiles(windows[..., offset], 0.5)
        mean, deviation = moments(windows, axis=1)
        yield _Block(MEAN, mean[:, used], used)
        yield _Block(QUANTILE, _quantiles(windows[..., used], 0.1, 0.5, 0.9), used)

        traces = windows[..., full]
        steps = np.abs(np.diff(traces, axis=1, prepend=np.nan))
        roughness, unevenness = moments(steps, axis=1)
        spreads = [deviation[:, full], np.ptp(_quantiles(traces, 0.25, 0.75), axis=1), roughness, unevenness]
        yield _Block(SPREAD, np.log(np.stack(spreads, axis=1) + grain), full)
        centred = filled(windows - mean[:, None])
        present = np.where(scarce[:, 0], np.nan, (~np.isnan(windows)).sum(axis=1))
        yield _Block(SPREAD, np.log(_octaves(centred[..., full]) / np.sqrt(present[:, None, full]) + grain), full)

        one, other = np.triu_indices(len(paired), 1)
        sizes = (deviation + self.recipe.grain) * np.sqrt(present)
        units = centred[..., paired] / sizes[:, None, paired]
        moves = filled(np.diff(windows[..., paired], axis=1))
        moves /= np.sqrt((moves**2).sum(axis=1, keepdims=True)) + self.recipe.grain[paired]
        together, leads = units.mT @ units, moves.mT @ units[:, 1:]
        relations = np.stack([np.arctanh(0.98 * together), leads - leads.mT], axis=1)
        yield _Block(RELATION, relations[..., one, other], paired[one], paired[other])

        if self.timed:
            yield from self._course(traces, steps, full)
        elif commands.size:
            # The error per unit of each command: lost thrust shows only while that thruster is driven.
            errors = np.flatnonzero(catalogue(self.recipe.layout).kind == RESIDUAL)[:_MOST_PAIRED]
            effort = filled(windows[..., commands])
            gains = filled(windows[..., errors]).mT @ effort / present[:, errors, None]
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
        yield _Block(STRETCH, _segments(traces, doubling), full, row=middles(doubling))
        yield _Block(STRETCH, _segments(traces, even(8)) - _quantiles(traces, 0.5), full, row=middles(even(8)))
        yield _Block(STEP, np.diff(_segments(traces, even(16)), axis=1), full, row=even(16)[1:, None])
        for starts in doubling, even(4):
            yield _Block(JITTER, np.log(_segments(steps, starts) + self.recipe.grain[full]), full, row=middles(starts))


def _quantiles(windows: Floats, *shares: float) -> Floats:
    """Shape (windows, shares, series), over the values that are present."""
    last = np.maximum((~np.isnan(windows)).sum(axis=1, keepdims=True) - 1, 0)
    places = last * np.array(shares)[:, None]
    ordered, below = np.sort(windows, axis=1), places.astype(np.intp)
    low, high = (np.take_along_axis(ordered, at, axis=1) for at in (below, np.minimum(below + 1, last)))
    quantiles: Floats = low + (places - below) * (high - low)
    return quantiles


def _segments(windows: Floats, starts: Ints) -> Floats:
    """The mean of each stretch of rows, with shape (windows, starts, series)."""
    counts = np.add.reduceat(~np.isnan(windows), starts, axis=1, dtype=np.intp)
    means: Floats = np.add.reduceat(filled(windows), starts, axis=1) / np.where(counts, counts, np.nan)
    return means


def _octaves(centred: Floats) -> Floats:
    """The amplitude in each octave, up to a constant, with shape (windows, octaves, series)."""
    rows = centred.shape[1]
    spectrum = np.fft.rfft(centred * np.hanning(rows + 2)[1:-1, None], axis=1)
    starts = sorted({1, *(start for k in range(1, 8) if (start := spectrum.shape[1] >> k) >= 2)})
    amplitudes: Floats = np.sqrt(np.add.reduceat(spectrum.real**2 + spectrum.imag**2, starts, axis=1) / rows)
    return amplitudes
