"""The row-by-row quantities by which a fault is recognised. All are causal, and free of the channels' units."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from keelwatch.methods.base import Training
from keelwatch.signals.filters import Holder, Smoother
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import filled, moments
from keelwatch.signals.roles import shortest_turn
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.vehicle.roles import Role

LEVEL, RESIDUAL, LINK, VIBRATION, BAND, PHASE = range(6)
"""A channel's value; what the commands leave unexplained; what the other channels leave unexplained too;
a fast channel's log amplitude, in all and in one band; and how two fast channels move together."""

MEMORY_ROWS = (1, 3, 10, 30)
_FEWEST_PHASE_SAMPLES = 32
_MOST_PHASE_CHANNELS = 12
_MOST_FITTED_ROWS = 4000
"""Per mission. A few thousand rows fix a regression with a few dozen terms."""


@dataclass(frozen=True, eq=False)
class Catalogue:
    """What each series is. The first are the layout's columns, in order."""

    kind: Ints
    column: Ints
    partner: Ints
    """The second column of a phase, and otherwise the first again."""
    band: Floats
    """Shape (series, 2): a band's edges in Hz; NaN for the other kinds."""
    explained: Ints
    """The series that have a residual."""
    linked: int
    """How many of those, from the first, have a link too."""
    pairs: list[tuple[int, int]]


@lru_cache(maxsize=8)
def catalogue(layout: Layout) -> Catalogue:
    """The series that a layout gives."""
    entries: list[tuple[Any, ...]] = [(LEVEL, i, i, np.nan, np.nan) for i in range(len(layout.columns))]
    fast = [i for i, column in enumerate(layout.columns) if column.wave]
    for i in fast:
        entries.append((VIBRATION, i, i, np.nan, np.nan))
        edges = np.append(_band_starts(layout.columns[i].wave), layout.columns[i].wave // 2) / layout.step
        entries += [(BAND, i, i, *edges[k : k + 2]) for k in range(len(edges) - 1)]
    responses = layout.having(Role.RESPONSE, Role.ANGLE).tolist()
    explained = [*responses, *range(len(layout.columns), len(entries))]
    resolved = [i for i in fast if layout.columns[i].wave >= _FEWEST_PHASE_SAMPLES][:_MOST_PHASE_CHANNELS]
    pairs = [(i, j) for i, j in combinations(resolved, 2) if layout.columns[i].wave == layout.columns[j].wave]
    entries += [(PHASE, i, j, np.nan, np.nan) for i, j in pairs for _ in ("together", "lead")]
    if layout.having(Role.COMMAND).size:
        entries += [(RESIDUAL if entries[s][0] == LEVEL else entries[s][0], *entries[s][1:]) for s in explained]
    linked = len(responses) if len(responses) > 1 else 0
    entries += [(LINK, *entries[s][1:]) for s in responses[:linked]]
    table = np.array(entries)
    kind, column, partner = table[:, :3].T.astype(np.intp)
    return Catalogue(kind, column, partner, table[:, 3:], np.array(explained, dtype=np.intp), linked, pairs)


@dataclass(frozen=True, eq=False)
class Recipe:
    """What is learned from the healthy missions to make the series."""

    layout: Layout
    centre: Floats
    scale: Floats
    """Per column: one unit of its series, in the channel's own unit."""
    offset: Bools
    """Per column: its level belongs to the day, as a battery's charge does, so only its changes may count."""
    reach: Floats
    """Shape (2, commands): the lowest and highest values, as series, at which the regression can be trusted."""
    weights: Floats
    """Shape (terms, explained series): how they follow the commands."""
    unmix: Floats
    """From the responses' residuals to their links."""

    @cached_property
    def grain(self) -> Floats:
        """Per series: a spread too small to mean anything."""
        steps = np.array([column.resolution / max(column.wave, 1) for column in self.layout.columns])
        series = catalogue(self.layout)
        return np.where(series.kind <= LINK, (steps / self.scale / 4)[series.column], 0.0) + 1e-4


class Series:
    """Turns one mission's frames into series."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._levels = recipe, _Levels(recipe.layout)
        self._inputs = _Inputs(recipe.layout, recipe.scale, recipe.reach)

    def push(self, frames: Frames) -> Floats:
        """The next rows, shape (rows, series); NaN where missing."""
        recipe = self._recipe
        plain, terms = self._inputs.push((self._levels.push(frames) - recipe.centre) / recipe.scale, frames)
        return _completed(recipe.layout, plain, terms, recipe.weights, recipe.unmix)


def learn_recipe(training: Training) -> tuple[Recipe, list[Floats]]:
    """The recipe, and each healthy mission's series, from a regression that has not seen that mission."""
    layout, series = training.layout, catalogue(training.layout)
    levels = [_Levels(layout).push(mission) for mission in training.healthy]
    faulty = [_Levels(layout).push(case.faulty) for case in training.cases]
    centre, scale = moments(np.vstack(levels))
    # A channel that is constant when healthy, such as a leak flag, takes its scale from the examples.
    scale = np.where(scale > 1e-9 * np.abs(centre), scale, moments(np.vstack([*levels, *faulty]))[1])
    scale[~(scale > 1e-9 * np.abs(centre))] = 1.0
    means, spreads = np.array([moments(log) for log in (*levels, *faulty)]).transpose(1, 0, 2)
    wanders = np.array([column.role is Role.WANDERER for column in layout.columns])
    offset = wanders & (moments(means)[1] >= moments(spreads)[0])
    centre = filled(centre)
    commands = filled((np.vstack(levels) - centre) / scale)[:, layout.having(Role.COMMAND)]
    slack = 0.25 * np.ptp(commands, axis=0) + 0.01
    reach = np.array([commands.min(axis=0) - slack, commands.max(axis=0) + slack])

    inputs = [
        _Inputs(layout, scale, reach).push((x - centre) / scale, m)
        for x, m in zip(levels, training.healthy, strict=True)
    ]
    samples = []
    for (plain, terms), mission in zip(inputs, training.healthy, strict=True):
        rows = np.flatnonzero(has_data(mission, layout))
        rows = rows[:: len(rows) // _MOST_FITTED_ROWS + 1]
        samples.append((plain[rows][:, series.explained], terms[rows]))
    usual = filled(moments(np.vstack([targets for targets, _ in samples]))[0])
    grams = np.array([terms.T @ terms for _, terms in samples])
    sums = np.array([terms.T @ np.where(np.isnan(targets), usual, targets) for targets, terms in samples])
    gram, total = grams.sum(axis=0), sums.sum(axis=0)
    weights = _ridge(gram, total)
    unmix = _unmix(np.vstack([(targets - terms @ weights)[:, : series.linked] for targets, terms in samples]))
    unseen = [_ridge(gram - g, total - s) for g, s in zip(grams, sums, strict=True)] if len(grams) > 2 else None
    healthy = [_completed(layout, *pair, unseen[i] if unseen else weights, unmix) for i, pair in enumerate(inputs)]
    return Recipe(layout, centre, scale, offset, reach, weights, unmix), healthy


class _Levels:
    """The channels' values, with angles as their turn per row."""

    def __init__(self, layout: Layout) -> None:
        self._angles = layout.having(Role.ANGLE)
        self._turn = np.array([layout.columns[i].turn for i in self._angles])
        self._last = np.full((1, len(self._angles)), np.nan)

    def push(self, frames: Frames) -> Floats:
        levels = frames.values.copy()
        if self._angles.size and len(frames):
            turned = np.diff(levels[:, self._angles], axis=0, prepend=self._last)
            self._last = levels[-1:, self._angles]
            levels[:, self._angles] = shortest_turn(turned, self._turn)
        return levels


class _Inputs:
    """The series that need no regression, and the terms of the commands, with NaN where those are strange."""

    def __init__(self, layout: Layout, scale: Floats, reach: Floats) -> None:
        self._layout, self._scale, self._reach = layout, scale, reach
        self._commands = layout.having(Role.COMMAND)
        self._held = Holder(np.zeros(len(self._commands)))
        self._memories = [Smoother(rows, start_at_first=True) for rows in MEMORY_ROWS if self._commands.size]

    def push(self, levels: Floats, frames: Frames) -> tuple[Floats, Floats]:
        waves = {i: (wave - wave.mean(axis=1, keepdims=True)) / self._scale[i] for i, wave in frames.waves.items()}
        parts = [levels]
        for i in sorted(waves):
            grain = self._layout.columns[i].resolution / self._scale[i] / 8 + 1e-9
            parts.append(np.log(_amplitudes(waves[i]) + grain))
        parts += [_phase(waves[i], waves[j]) for i, j in catalogue(self._layout).pairs]
        # A cubic is enough for thrust that goes with u|u| and differs astern, wherever neutral lies.
        commands = self._held(levels[:, self._commands])
        trusted = commands.clip(*self._reach)
        effort = trusted / np.abs(self._reach).max(axis=0)
        shapes = np.hstack([effort, effort**2, effort**2 * effort])
        constant = np.where((trusted == commands).all(axis=1, keepdims=True), 1.0, np.nan)
        return np.hstack(parts), np.hstack([constant, *(memory(shapes) for memory in self._memories)])


def _completed(layout: Layout, plain: Floats, terms: Floats, weights: Floats, unmix: Floats) -> Floats:
    series = catalogue(layout)
    residuals = plain[:, series.explained] - terms @ weights
    responses = residuals[:, : series.linked]
    links = np.where(np.isnan(responses), np.nan, filled(responses) @ unmix)
    return np.hstack([plain, residuals, links] if len(weights) > 1 else [plain, links])


def _ridge(gram: Floats, sums: Floats) -> Floats:
    """The first term is the constant, which is not shrunk."""
    penalty = 1e-5 * gram[0, 0] * (np.arange(len(gram)) > 0)
    return np.linalg.solve(gram + np.diag(penalty), sums)


def _unmix(residuals: Floats) -> Floats:
    """Each column takes from a residual what the other residuals predict of it."""
    residuals = filled(residuals)
    covariance = residuals.T @ residuals / len(residuals)
    precision = np.linalg.inv(covariance + np.diag(0.05 * np.diag(covariance) + 1e-9))
    unmix: Floats = precision / np.diag(precision)
    return unmix


@lru_cache(maxsize=64)
def _band_starts(samples: int) -> Ints:
    """Each band's first frequency bin: a third of an octave wide, and at least 2 bins."""
    starts = [1]
    while (following := max(starts[-1] + 2, round(starts[-1] * 1.26))) < samples // 2:
        starts.append(following)
    return np.array(starts if len(starts) > 1 else [], dtype=np.intp)


def _amplitudes(wave: Floats) -> Floats:
    """Each row's deviation, then its amplitude in each band."""
    samples = wave.shape[1]
    power = (wave**2).mean(axis=1, keepdims=True)
    if (starts := _band_starts(samples)).size:
        spectrum = np.fft.rfft(wave * np.hanning(samples + 2)[1:-1]) / samples
        power = np.hstack([power, np.add.reduceat(spectrum.real**2 + spectrum.imag**2, starts, axis=1) * 16 / 3])
    amplitudes: Floats = np.sqrt(power)
    return amplitudes


def _phase(one: Floats, other: Floats) -> Floats:
    """Per row: the two waves' correlation, and how far the first leads the second."""

    def correlation(a: Floats, b: Floats) -> Floats:
        products: Floats = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1e-30)
        return products

    return np.column_stack([correlation(one, other), correlation(np.diff(one), other[:, 1:] + other[:, :-1])])
