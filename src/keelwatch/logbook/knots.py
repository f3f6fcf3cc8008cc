"""Choosing where a series steps or bends, by stepwise selection with a penalty for each knot."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from keelwatch.support.types import Bools, Floats

_STEP, _BEND = 11.0, 5.0
"""With 2 ln n, the chi-squared that each must gain. White noise then gives a change in under 1 series in 100."""
_EXPECTED = 9.0
"""The same at a place that something else points to, where nothing is searched for: three deviations."""
_SHORTEST_STEP, _SHORTEST_TREND = 2, 5
"""Missions."""
_MOST_KNOTS = 16


class Knot(NamedTuple):
    """From this mission on, the level jumps, or the slope changes, or both."""

    place: int
    steps: bool
    bends: bool


def _tail(values: Floats) -> Floats:
    """The sum from each place to the end."""
    return np.cumsum(values[::-1], axis=0)[::-1]


class Search:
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
        self._bend = caution * (search + _BEND)
        self._step = np.full(len(values), caution * (search + _STEP))
        self._step[list(expected)] = caution * _EXPECTED
        self._both = np.minimum(self._step + caution * _BEND, self._bend + self._step)
        self._bends = np.full(len(values), self._bend)
        self._bends[self._marked] = caution * _EXPECTED

    def knots(self, earlier: Iterable[Knot] = ()) -> list[Knot]:
        """The best of several searches. One that starts from steps alone can end by taking a trend for a staircase."""
        found = [self._improved([]), *([self._improved(list(earlier))] if earlier else [])]
        if not any(found) and not self._marked:
            return []
        # Wear that a repair ends needs a bend at each end, and neither pays without the other.
        steps = self.steps(found[0])
        sizes = np.abs(np.linalg.lstsq(self._design(found[0]), self._target, rcond=None)[0][1 : 1 + len(steps)])
        largest = {place for place, size in zip(steps, sizes, strict=True) if size > sizes.max() / 2}
        for places in {(), tuple(sorted(largest.union(self._marked)))}:
            start = [Knot(place, place not in self._marked, True) for place in places if self._may_bend(place, places)]
            while len(start) < len(places) + 2 and (knot := self._best(start, 0.5, only_bends=True)):
                start.append(knot)
            found += [self._improved(start)] if start else []
        best = sorted(min(found, key=self._cost))
        # Two knots close together may stand for one, as a short, steep ramp does for a step.
        rests = [[*best[:at], *best[at + 2 :]] for at in range(len(best) - 1)]
        merged = [[*rest, *filter(None, [self._best(rest, 1.0)])] for rest in rests]
        chosen = min([best, *merged], key=self._cost)
        return best if chosen is best else self._improved(chosen)

    def needs_more_than(self, most: int) -> bool:
        """Whether the series asks for more knots than this. It is far quicker than finding the best."""
        knots: list[Knot] = []
        while len(knots) <= most and (knot := self._best(knots, 1.0)):
            knots.append(knot)
        return len(knots) > most

    def _may_bend(self, place: int, places: Iterable[int]) -> bool:
        return bool(self._clear_of([other for other in places if other < place], _SHORTEST_TREND)[place])

    def _improved(self, knots: list[Knot]) -> list[Knot]:
        """Add knots on half the evidence, since two may only pay together. Then move each, or drop it."""
        while len(knots) < _MOST_KNOTS and (knot := self._best(knots, 0.5)):
            knots = [*knots, knot]
        for strictness in 0.5, 1.0, 1.0, 1.0:
            before = set(knots)
            for knot in knots[::-1]:
                others = [other for other in knots if other != knot]
                knots = [*others, *filter(None, [self._best(others, strictness)])]
            if strictness == 1 and before == set(knots):
                break
        return knots

    def _cost(self, knots: list[Knot]) -> float:
        """The chi-squared that is left, and the penalties."""
        basis = np.linalg.qr(self._design(knots))[0]
        left = float(np.sum((self._target - basis @ (basis.T @ self._target)) ** 2))
        penalties = {(True, False): self._step, (False, True): self._bends, (True, True): self._both}
        return left + sum(float(penalties[knot.steps, knot.bends][knot.place]) for knot in knots)

    def _design(self, knots: list[Knot]) -> Floats:
        slopes = [(knot.place, len(self._time)) for knot in knots if knot.bends]
        return self.terms(self.steps(knots), slopes) * self._weights[:, None]

    def steps(self, knots: Iterable[Knot]) -> list[int]:
        """The places of the steps, with the marked ones."""
        return sorted({*self._marked, *(knot.place for knot in knots if knot.steps)})

    def terms(self, steps: Iterable[int], slopes: Iterable[tuple[int, int]]) -> Floats:
        """Shape (missions, terms): a constant, each step, and a ramp over each stretch that slopes."""
        time = self._time
        ramps = [time.clip(start - 1, end - 1) - (start - 1) for start, end in slopes]
        return np.column_stack([np.ones(len(time)), *(time >= place for place in steps), *ramps])

    def _best(self, knots: list[Knot], strictness: float, *, only_bends: bool = False) -> Knot | None:
        """The knot that gains most over its penalty, if any does."""
        steps, bends = self.steps(knots), [knot.place for knot in knots if knot.bends]
        basis = np.linalg.qr(self._design(knots))[0]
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
        may_step = self._clear_of([0, *steps], _SHORTEST_STEP) & (not only_bends)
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
