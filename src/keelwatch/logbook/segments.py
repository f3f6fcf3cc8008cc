"""Steps and trends in a series: segmented regression, by stepwise selection with a penalty for each term."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from keelwatch.support.types import Bools, Floats

_STEP, _BEND = 8.0, 5.0
"""With 2 ln n, the chi-squared that each must gain. White noise then gives a change in about 1 series in 100."""
_EXPECTED = 6.6
"""The same for a step at a place that something else points to: the 1% point of a single test."""
_SPIKE = 4.0
"""Deviations from both neighbours that make a mission a one-off, which neither starts nor bends anything."""
_SHORTEST_STEP, _SHORTEST_TREND = 2, 5
"""Missions."""
_MOST_KNOTS = 24


class Knot(NamedTuple):
    """From this mission on, the level jumps, or the slope changes, or both."""

    place: int
    steps: bool
    bends: bool


@dataclass(frozen=True, eq=False)
class Segments:
    """The line that was fitted. Its terms are a constant, each step, and each stretch that slopes."""

    steps: list[int]
    slopes: list[tuple[int, int]]
    """The first mission of each, and the one after its last."""
    terms: Floats
    coefficients: Floats
    covariance: Floats
    errors: Floats
    """Each mission's standard deviation about the line."""

    @property
    def fitted(self) -> Floats:
        """The line at each mission."""
        return self.terms @ self.coefficients


def segment(
    values: Floats, errors: Floats, least: float, *, marked: Collection[int] = (), expected: Collection[int] = ()
) -> Segments:
    """Fit a series that has NaN for missing values.

    Args:
        values: One for each mission.
        errors: What each mission knows of its own error. The scatter between missions is added.
        least: The smallest change that matters. The scatter is never taken for less than a fifth of it.
        marked: Missions at which the level is free to step.
        expected: Missions at which a step needs less evidence.
    """
    known = np.isfinite(values)
    values, errors = np.where(known, values, 0.0), np.nan_to_num(errors)
    differences = np.diff(values[known])
    # The median absolute difference ignores steps and trends. With few missions it is a guess, and `least` weighs in.
    scatter = np.median(np.abs(differences)) / 0.954 if len(differences) else 0.0
    scatter = math.sqrt((len(differences) * scatter**2 + least**2) / (len(differences) + 1))
    excess = np.maximum(errors**2 - np.median(errors[known]) ** 2, 0)
    for _ in range(2):
        deviations = np.sqrt(max(scatter, least / 5) ** 2 + excess)
        usable = known & ~_spikes(values, deviations, known, marked)
        search = _Search(values, np.where(usable, 1 / deviations, 0), marked, expected)
        line = search.line(search.knots(), deviations)
        freedom = np.count_nonzero(usable) - len(line.coefficients)
        squares = np.sum(((values - line.fitted) / deviations)[usable] ** 2)
        before, scatter = scatter, max(scatter, least / 5) * math.sqrt((squares + 3) / (max(freedom, 0) + 3))
        if scatter < 1.1 * max(before, least / 5):
            break
    return line


def _spikes(values: Floats, deviations: Floats, known: Bools, marked: Collection[int]) -> Bools:
    """At either end, the two missions next to one stand for its neighbours."""
    places, spikes = np.flatnonzero(known), np.zeros(len(values), dtype=bool)
    for part in np.split(places, np.searchsorted(places, sorted(marked))):
        if len(part) >= 3:
            sides = np.array([np.r_[part[2], part[:-1]], np.r_[part[1:], part[-3]]])
            gaps = (values[part] - values[sides]) / deviations[part]
            spikes[part] = (gaps.min(axis=0) > _SPIKE) | (gaps.max(axis=0) < -_SPIKE)
    return spikes


def _tail(values: Floats) -> Floats:
    """The sum from each place to the end."""
    return np.cumsum(values[::-1], axis=0)[::-1]


class _Search:
    """Running sums give the gain of a knot at every place at once, so a round costs no more than one fit."""

    def __init__(self, values: Floats, weights: Floats, marked: Collection[int], expected: Collection[int]) -> None:
        self._weights, self._target, self._time = weights, values * weights, np.arange(len(values))
        self._before = np.r_[0, np.cumsum(weights > 0)]
        count = int(self._before[-1])
        # A mark counts from the first mission with a value. Several may come to the same one.
        ranks = {int(self._before[place]) for place in marked} - {0, count}
        self._marked = [int(np.flatnonzero(weights)[rank]) for rank in sorted(ranks)]
        # The scatter is itself estimated, which fattens the tails.
        search, caution = 2 * math.log(max(count, 2)), 1 + 6 / max(count, 1)
        self._search, self._bend = caution * search, caution * (search + _BEND)
        self._step = np.full(len(values), caution * (search + _STEP))
        self._step[list(expected)] = caution * _EXPECTED
        self._both = np.minimum(self._step + caution * _BEND, self._bend + caution * _STEP)
        self._bends = np.full(len(values), self._bend)
        self._bends[self._marked] = caution * _EXPECTED

    def knots(self) -> list[Knot]:
        """Add knots on half the evidence, since two may only pay together. Then move each, or drop it."""
        knots: list[Knot] = []
        while len(knots) < _MOST_KNOTS and (knot := self._best(knots, 0.5)):
            knots = self._revised([*knots, knot], 0.5) if 0 < len(knots) < 6 else [*knots, knot]
            if self._best(knots, 0.5) == knot:
                break
        for _ in range(4):
            before, knots = knots, self._revised(knots, 1.0)
            if sorted(before) == sorted(knots):
                break
        return knots

    def _revised(self, knots: list[Knot], strictness: float) -> list[Knot]:
        for knot in knots[::-1]:
            others = [other for other in knots if other != knot]
            knots = [*others, *filter(None, [self._best(others, strictness)])]
        return knots

    def _steps(self, knots: Iterable[Knot]) -> list[int]:
        return sorted({*self._marked, *(knot.place for knot in knots if knot.steps)})

    def _terms(self, steps: Iterable[int], slopes: Iterable[tuple[int, int]]) -> Floats:
        time = self._time
        ramps = [time.clip(start - 1, end - 1) - (start - 1) for start, end in slopes]
        return np.column_stack([np.ones(len(time)), *(time >= place for place in steps), *ramps])

    def _best(self, knots: list[Knot], strictness: float) -> Knot | None:
        """The knot that gains most over its penalty, if any does."""
        steps, bends = self._steps(knots), [knot.place for knot in knots if knot.bends]
        terms = self._terms(steps, [(place, len(self._time)) for place in bends]) * self._weights[:, None]
        basis = np.linalg.qr(terms)[0]
        residual = self._target - basis @ (basis.T @ self._target)
        step = _tail(np.column_stack([residual, basis]) * self._weights[:, None])
        bend, mass = _tail(step), _tail(self._weights**2)
        moment = _tail(mass)
        inertia = 2 * _tail(moment) - moment
        ss = np.maximum(mass - np.sum(step[:, 1:] ** 2, axis=1), 1e-9 * mass[0])
        bb = np.maximum(inertia - np.sum(bend[:, 1:] ** 2, axis=1), 1e-9 * inertia + 1e-9 * mass[0])
        sb = moment - np.sum(step[:, 1:] * bend[:, 1:], axis=1)
        step_gain = step[:, 0] ** 2 / ss
        further = (bend[:, 0] - sb / ss * step[:, 0]) ** 2 / np.maximum(bb - sb**2 / ss, 1e-6 * bb)
        may_step = self._clear_of([0, *steps], _SHORTEST_STEP)
        may_bend = self._clear_of(bends, _SHORTEST_TREND)
        gains = [
            np.where(may_step, step_gain - strictness * self._step, 0),
            np.where(may_bend, bend[:, 0] ** 2 / bb - strictness * self._bends, 0),
            np.where(may_step & may_bend, step_gain + further - strictness * self._both, 0),
        ]
        kind, place = np.unravel_index(np.argmax(gains), (3, len(self._time)))
        return Knot(int(place), bool(kind != 1), bool(kind != 0)) if gains[kind][place] > 0 else None

    def _clear_of(self, places: Iterable[int], missions: int) -> Bools:
        """The missions with a value that have this many between them and each place, and the end."""
        gaps = np.abs(self._before[:-1, None] - self._before[[*places, -1]])
        clear: Bools = (gaps >= missions).all(axis=1) & (self._weights > 0)
        return clear

    def line(self, knots: list[Knot], deviations: Floats) -> Segments:
        """The fit with those knots, in which a stretch is level unless it plainly slopes."""
        steps = self._steps(knots)
        slopes = list(pairwise([*sorted(knot.place for knot in knots if knot.bends), len(self._time)]))
        while True:
            terms = self._terms(steps, slopes)
            weighted = terms * self._weights[:, None]
            covariance = np.linalg.pinv(weighted.T @ weighted, hermitian=True, rcond=1e-13)
            coefficients = covariance @ (weighted.T @ self._target)
            evidence = (coefficients**2 / np.maximum(np.diag(covariance), 1e-300))[1 + len(steps) :]
            if not slopes or evidence.min() > self._search:
                return Segments(steps, slopes, terms, coefficients, covariance, deviations)
            del slopes[int(evidence.argmin())]
