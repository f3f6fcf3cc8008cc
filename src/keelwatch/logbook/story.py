"""One indicator's season: its values against the baseline, its changes, and the missions left."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from keelwatch.checks.thrusters.balance import Z90
from keelwatch.logbook.indicators import (
    BASELINE,
    Series,
    centre,
)
from keelwatch.logbook.marks import PAYLOAD
from keelwatch.logbook.records import Change, Forecast, Indicator, Mark, Mission
from keelwatch.logbook.segments import Segments
from keelwatch.support.types import Floats, Ints

_PLAIN = 2.6
"""Deviations from which a step at a mark is told."""
_HORIZON = 5000
"""Missions. A limit that is further off is not reached."""


class Story:
    """One indicator's season. The line is fitted to what was measured, and marks then move the baseline."""

    def __init__(self, series: Series, line: Segments, marks: Mapping[int, Mark], missions: Sequence[Mission]) -> None:
        self._series, self._line, self._missions, self._definition = series, line, missions, series.definition
        self._known, self._fitted = np.flatnonzero(np.isfinite(series.values)), line.fitted
        self._marks = {
            int(later[0]): mark for at, mark in sorted(marks.items()) if (later := self._known[self._known >= at]).size
        }
        self._scale, self._shift = np.ones(len(missions)), np.zeros(len(missions))
        edges = [0, *self._marks, len(missions)]
        for before, place, after in zip(edges, edges[1:], edges[2:], strict=False):
            self._rebase(before, place, after)

    def _rebase(self, before: int, place: int, after: int) -> None:
        """A repair starts again from the baseline. A payload takes out its own step, and leaves the wear so far."""
        values, known = self._series.values, self._known
        earlier, later = known[(known >= before) & (known < place)], known[(known >= place) & (known < after)]
        if not np.any(known < place):
            return
        if self._marks[place].kind == PAYLOAD and earlier.size:
            was, now = _either_side(values, earlier[-BASELINE:], later[:BASELINE], place)
            was = was * self._scale[place - 1] + self._shift[place - 1]
        else:
            was, now = self._definition.baseline, centre(values[later[: BASELINE // 2]])
        if self._definition.unit or self._series.relative or min(was, now) <= 0:
            self._scale[place:], self._shift[place:] = 1.0, was - now
        else:
            self._scale[place:], self._shift[place:] = was / now, 0.0

    def _shown(self, values: Floats) -> list[float | None]:
        shown = values * self._scale + self._shift
        return listed(np.minimum(shown, 1) if self._series.relative else shown)

    def indicator(self, limit: float | None) -> Indicator:
        """The values against the baseline that the marks leave."""
        each, values = self._definition, self._series.values
        # The baseline is a mean of a few missions, and has its own error.
        reach = Z90 * self._line.errors * math.sqrt(1 + 1 / min(BASELINE, len(self._known)))
        if self._series.relative:
            values = np.minimum(values, 1 - self._shift)
        shown, low, high, fitted = map(self._shown, (values, values - reach, values + reach, self._fitted))
        forecast = None if limit is None else self._forecast(limit)
        about = each.name, each.label, each.unit, each.part, each.baseline
        return Indicator(*about, shown, low, high, fitted, limit, forecast)

    def _forecast(self, limit: float) -> Forecast | None:
        """Where the line's own 90% band meets the limit (Fieller's interval). There is none without a trend."""
        line, side = self._line, math.copysign(1, limit - self._definition.baseline)
        if not line.slopes or line.slopes[-1][1] < len(self._missions) or not self._told(len(line.coefficients) - 1):
            return None
        if side * line.coefficients[-1] <= 0:
            return None
        terms = np.tile(line.terms[-1], (_HORIZON, 1))
        terms[:, -1] += np.arange(_HORIZON)
        beyond = side * (terms @ line.coefficients * self._scale[-1] + self._shift[-1] - limit)
        # The distance to the limit is counted from the baseline, whose error is in it too.
        variance = np.einsum("ij,ij->i", terms @ line.covariance, terms) + np.median(line.errors) ** 2 / BASELINE
        reach = Z90 * np.sqrt(variance) * self._scale[-1]
        low, middle, high = (
            int(np.argmax(at >= 0)) if (at >= 0).any() else None for at in beyond + [[1], [0], [-1]] * reach
        )
        return None if middle is None else Forecast(limit, middle, low or 0, high)

    def _span(self, term: int) -> tuple[int, int, float]:
        """The missions before and after a term, and how many times its coefficient it adds between them."""
        line = self._line
        if term <= len(line.steps):
            return line.steps[term - 1] - 1, line.steps[term - 1], 1.0
        start, end = line.slopes[term - 1 - len(line.steps)]
        return start - 1, end - 1, end - start

    def _level(self, place: int) -> float:
        """The line at a mission, or at the first that it covers."""
        return float(self._fitted[max(place, int(np.isfinite(self._fitted).argmax()))])

    def _told(self, term: int) -> bool:
        """Whether a term is large enough to matter. Of a thruster and its partner, the weaker is the one that moved."""
        before, after, times = self._span(term)
        coefficient, error = self._line.coefficients[term], math.sqrt(self._line.covariance[term, term])
        is_partners = self._series.relative and self._level(before) + self._fitted[after] > 2
        return (
            abs(coefficient * times) >= self._definition.least and abs(coefficient) > _PLAIN * error and not is_partners
        )

    def changes(self, forecast: Forecast | None) -> list[Change]:
        """Without their summaries, which need the other indicators."""
        line, each, found = self._line, self._definition, []
        for term in filter(self._told, range(1, len(line.coefficients))):
            before, after, times = self._span(term)
            first, is_step = self._missions[before + 1], term <= len(line.steps)
            scale = float(self._scale[before if is_step else after])
            rate, reach = scale * float(line.coefficients[term]), scale * Z90 * math.sqrt(line.covariance[term, term])
            size, low, high = (round(times * value, 4) for value in (rate, rate - reach, rate + reach))
            away = abs(self._fitted[after] - each.baseline) > abs(self._level(before) - each.baseline)
            worse = size * each.worse > 0 if each.worse else bool(away)
            cause = each.up if size > 0 else each.down
            change = Change(each.name, "step", first.log, size, (low, high), first.id, each.part, cause, worse)
            if is_step:
                found.append(replace(change, mark=self._marks[after].id if after in self._marks else None))
            elif after == len(self._missions) - 1:
                found.append(replace(change, kind="trend", rate=rate, forecast=forecast))
            else:  # a trend that a step ends had its last mission before that step
                last = self._missions[after - (after in line.steps)]
                found.append(replace(change, kind="trend", rate=rate, until=last.log))
        return found


def _either_side(values: Floats, earlier: Ints, later: Ints, place: int) -> tuple[float, float]:
    """The level just before a mission and just after, from nearby missions and their slope (Theil and Sen's)."""
    pairs = [pair for side in (earlier, later) for pair in combinations(side.tolist(), 2)]
    slopes = [(values[b] - values[a]) / (b - a) for a, b in pairs]
    slope = float(np.median(slopes)) if len(earlier) >= BASELINE // 2 else 0.0
    was, now = (centre(values[side] - slope * (side - place)) for side in (earlier, later))
    return was, now


def listed(values: Floats) -> list[float | None]:
    """Plain numbers, with None for NaN."""
    return [None if value != value else value for value in np.round(values, 4).tolist()]
