"""Steps and trends in a series, by segmented regression."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from keelwatch.logbook.knots import Knot, Search
from keelwatch.support.types import Bools, Floats

RECENT = 150
"""Missions. A longer series with many changes is searched only this far back, which bounds the time that it takes."""
_FEW_KNOTS = 3
_SPIKE = 4.0
"""Deviations from both neighbours that make a mission a one-off, which neither starts nor bends anything."""


@dataclass(frozen=True, eq=False)
class Segments:
    """The line that was fitted. Its terms are a constant, each step, and each stretch that slopes."""

    steps: list[int]
    slopes: list[tuple[int, int]]
    """The first mission of each, and the one after its last."""
    terms: Floats
    """Shape (missions, terms); NaN for missions that were not searched."""
    coefficients: Floats
    covariance: Floats
    errors: Floats
    """Each mission's standard deviation about the line."""

    @property
    def fitted(self) -> Floats:
        """The line at each mission."""
        return self.terms @ self.coefficients


class Segmenter:
    """Fits one series.

    Args:
        values: One for each mission, with NaN for those that have none.
        errors: What each mission knows of its own error. The scatter between missions is added.
        least: The smallest change that matters. The scatter is never taken for less than a fifth of it.
        marked: Missions at which the level is free to step.
    """

    def __init__(self, values: Floats, errors: Floats, least: float, marked: Collection[int] = ()) -> None:
        self._known, self._least, self._marked = np.isfinite(values), least, marked
        self._values, errors = np.where(self._known, values, 0.0), np.nan_to_num(errors)
        self._excess = np.maximum(errors**2 - np.median(errors[self._known]) ** 2, 0)
        # The median difference ignores steps and trends. With few missions it is a guess, and `least` weighs in.
        sizes = np.abs(np.diff(values[self._known]))
        scatter = float(np.median(sizes)) / 0.954 if len(sizes) else 0.0
        self._weigh(math.sqrt((len(sizes) * scatter**2 + least**2) / (len(sizes) + 1)))
        self._first, places = 0, np.flatnonzero(self._known)
        if len(places) > RECENT and (len(marked) > 4 * _FEW_KNOTS or self._search().needs_more_than(_FEW_KNOTS)):
            self._first = int(places[-RECENT])
        self._knots = self._search().knots()
        self.line = self._line(self._knots)
        """The fit to this series alone."""
        # Weather that lasts for several missions scatters them more than their differences show.
        residuals = ((self._values - self.line.fitted) * self._weights)[self._first :]
        freedom = max(int(np.count_nonzero(self._weights[self._first :])) - len(self.line.coefficients), 0)
        if (growth := math.sqrt((np.sum(residuals**2) + 3) / (freedom + 3))) > 1.1:
            self._weigh(growth * self._scatter)
            self._knots = self._search().knots()
            self.line = self._line(self._knots)

    def given(self, expected: Collection[int]) -> Segments:
        """The fit in which a step needs less evidence at some missions, since other series step there."""
        if not set(expected) - set(self.line.steps):
            return self.line
        return self._line(self._search(expected).knots(self._knots))

    def _weigh(self, scatter: float) -> None:
        self._scatter = max(scatter, self._least / 5)
        self._errors = np.sqrt(self._scatter**2 + self._excess)
        usable = self._known & ~_spikes(self._values, self._errors, self._known, self._marked)
        self._weights = np.where(usable, 1 / self._errors, 0)

    def _search(self, expected: Collection[int] = ()) -> Search:
        first = self._first
        marked, expected = ([at - first for at in places if at >= first] for places in (self._marked, expected))
        return Search(self._values[first:], self._weights[first:], marked, expected)

    def _line(self, knots: list[Knot]) -> Segments:
        """The fit with those knots, in which a stretch is level unless it plainly slopes."""
        search, first = self._search(), self._first
        steps = search.steps(knots)
        slopes = list(pairwise([*sorted(knot.place for knot in knots if knot.bends), len(self._values) - first]))
        terms, coefficients, covariance = self._pruned(search, steps, slopes)
        # A step against a trend is a repair. That ends the trend, unless the missions after it show one of their own.
        rises = dict(zip(steps, coefficients[1:], strict=False))
        pieces = [
            piece
            for (start, end), rate in zip(slopes, coefficients[1 + len(steps) :], strict=True)
            for piece in pairwise([start, *(at for at in steps if start < at < end and rises[at] * rate < 0), end])
        ]
        if pieces != slopes:
            terms, coefficients, covariance = self._pruned(search, steps, slopes := pieces)
        terms = np.pad(terms, ((first, 0), (0, 0)), constant_values=np.nan)
        steps, slopes = [first + at for at in steps], [(first + start, first + end) for start, end in slopes]
        return Segments(steps, slopes, terms, coefficients, covariance, self._errors)

    def _pruned(self, search: Search, steps: list[int], slopes: list[tuple[int, int]]) -> tuple[Floats, Floats, Floats]:
        """The terms, the coefficients and their covariance, once the doubtful slopes have been taken from `slopes`."""
        weights = self._weights[self._first :]
        while True:
            terms = search.terms(steps, slopes)
            weighted = terms * weights[:, None]
            covariance = np.linalg.pinv(weighted.T @ weighted, 1e-13, hermitian=True)
            coefficients = covariance @ (weighted.T @ (self._values[self._first :] * weights))
            evidence = (coefficients**2 / np.maximum(np.diag(covariance), 1e-300))[1 + len(steps) :]
            if not slopes or evidence.min() > 2 * math.log(len(weights)) + 2:
                return terms, coefficients, covariance
            del slopes[int(evidence.argmin())]


def _spikes(values: Floats, deviations: Floats, known: Bools, marked: Collection[int]) -> Bools:
    """At either end, the two missions next to one stand for its neighbours."""
    places, spikes = np.flatnonzero(known), np.zeros(len(values), dtype=bool)
    for part in np.split(places, np.searchsorted(places, sorted(marked))):
        if len(part) >= 3:
            sides = np.array([np.r_[part[2], part[:-1]], np.r_[part[1:], part[-3]]])
            gaps = (values[part] - values[sides]) / deviations[part]
            spikes[part] = (gaps.min(axis=0) > _SPIKE) | (gaps.max(axis=0) < -_SPIKE)
    return spikes
