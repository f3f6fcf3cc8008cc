"""From the missions' measures to indicators, changes and forecasts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.logbook import wording
from keelwatch.logbook.indicators import (
    BASELINE,
    HOURS,
    Definition,
    Series,
    all_series,
    centre,
    column,
    numbered,
    thrusters_of,
)
from keelwatch.logbook.marks import OVERHAUL, PAYLOAD, touches
from keelwatch.logbook.records import Change, Forecast, Indicator, Mark, Mission
from keelwatch.logbook.segments import Segments, segment
from keelwatch.support.types import Floats, State

_Z90 = 1.645
_PLAIN = 2.6
"""Deviations from which a step at a mark is told."""
_HORIZON = 5000
"""Missions. A limit that is further off is not reached."""


@dataclass(frozen=True)
class Trends:
    """All that the book says of a season."""

    missions: list[Mission]
    indicators: list[Indicator]
    changes: list[Change]
    marks: list[Mark]


def analyse(
    missions: list[Mission], held: Sequence[tuple[bool, State]], marks: list[Mark], limits: Mapping[str, float]
) -> Trends:
    """`held` has, for each mission, whether physics found it sound and what was measured in it."""
    measures, places = [each for _, each in held], {mission.id: place for place, mission in enumerate(missions)}
    sound = np.array(
        [m.accepted or (ok and not m.fault) for m, (ok, _) in zip(missions, held, strict=True)], dtype=bool
    )

    def marks_on(definition: Definition) -> dict[int, Mark]:
        """Where several fall on one mission, a repair outranks a payload."""
        ordered = sorted(marks, key=lambda mark: mark.kind != PAYLOAD)
        return {places[mark.mission]: mark for mark in ordered if touches(mark, definition)}

    def fit(series: Series, expected: Sequence[int] = ()) -> Segments:
        marked = marks_on(series.definition)
        return segment(series.values, series.errors, series.definition.least, marked=marked, expected=expected)

    # One cause shows in several indicators, and the one that shows it best dates it for the others.
    alone = [(series, fit(series)) for series in all_series(measures, sound)]
    dated = _agreed([line for _, line in alone])
    indicators, changes = [], []
    for series, line in alone:
        others = [place for place, source in dated.items() if source is not line]
        definition = series.definition
        story = _Story(series, fit(series, others) if others else line, marks_on(definition), missions)
        indicators.append(story.indicator(limits.get(definition.name, definition.limit)))
        changes += story.changes(indicators[-1].forecast)
    for number, thruster in thrusters_of(measures).items():
        definition = numbered(HOURS, number, thruster)
        resets = [place for place, mark in marks_on(definition).items() if mark.kind != OVERHAUL]
        indicators.append(_hours(definition, column(measures, number, "hours"), resets, limits.get(definition.name)))
    changes.sort(key=lambda change: places[change.mission])
    return Trends(missions, indicators, wording.explained(changes, indicators), marks)


def _agreed(lines: Sequence[Segments]) -> dict[int, Segments]:
    """The places of the steps, each with the line that shows it best. A weaker one close by is the same step."""
    found = [
        (abs(line.coefficients[term]) / math.sqrt(line.covariance[term, term] + 1e-300), place, line)
        for line in lines
        for term, place in enumerate(line.steps, 1)
    ]
    dated: dict[int, Segments] = {}
    for _, place, line in sorted(found, key=lambda each: -each[0]):
        if all(abs(place - other) > 2 for other in dated):
            dated[place] = line
    return dated


class _Story:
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
        return _listed(np.minimum(shown, 1) if self._series.relative else shown)

    def indicator(self, limit: float | None) -> Indicator:
        """The values against the baseline that the marks leave."""
        each, values = self._definition, self._series.values
        # The baseline is a mean of a few missions, and has its own error.
        reach = _Z90 * self._line.errors * math.sqrt(1 + 1 / min(BASELINE, len(self._known)))
        if self._series.relative:
            values = np.minimum(values, 1 - self._shift)
        curves = values, values - reach, values + reach, self._fitted
        forecast = None if limit is None else self._forecast(limit)
        return Indicator(each.name, each.label, each.unit, each.part, each.baseline, *map(self._shown, curves), limit,
                         forecast)  # fmt: skip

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
        reach = _Z90 * np.sqrt(variance) * self._scale[-1]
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

    def _told(self, term: int) -> bool:
        """Whether a term is large enough to matter. Of a thruster and its partner, the weaker is the one that moved."""
        before, after, times = self._span(term)
        coefficient, error = self._line.coefficients[term], math.sqrt(self._line.covariance[term, term])
        is_partners = self._series.relative and self._fitted[max(before, 0)] + self._fitted[after] > 2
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
            rate, reach = scale * float(line.coefficients[term]), scale * _Z90 * math.sqrt(line.covariance[term, term])
            size, low, high = (round(times * value, 4) for value in (rate, rate - reach, rate + reach))
            away = abs(self._fitted[after] - each.baseline) > abs(self._fitted[max(before, 0)] - each.baseline)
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


def _either_side(values: Floats, earlier: Floats, later: Floats, place: int) -> tuple[float, float]:
    """The level just before a mission and just after, from nearby missions and the slope that they share."""
    rises = [(values[side][:, None] - values[side]) / np.where(side[:, None] > side, side[:, None] - side, np.nan)
             for side in (earlier, later)]  # fmt: skip
    slopes = np.concatenate([rise[np.isfinite(rise)] for rise in rises])
    slope = np.median(slopes) if len(earlier) >= BASELINE // 2 else 0.0  # Theil and Sen's estimate
    was, now = (centre(values[side] - slope * (side - place)) for side in (earlier, later))
    return was, now


def _hours(definition: Definition, hours: Floats, resets: Sequence[int], limit: float | None) -> Indicator:
    """A running total, which a repair of the thruster starts again. It is forecast only to a limit that the user set."""
    totals = np.concatenate([np.cumsum(part) for part in np.split(np.nan_to_num(hours), sorted(resets))])
    forecast, recent = None, np.nan_to_num(hours[-4 * BASELINE :])
    if limit is not None and recent.any():
        left = max(limit - totals[-1], 0) / recent.mean()
        reach = _Z90 * recent.std() / recent.mean() * math.sqrt(left + left**2 / len(recent))
        forecast = Forecast(limit, math.ceil(left), max(math.floor(left - reach), 0), math.ceil(left + reach))
    values, blank = _listed(totals), list[float | None]([None] * len(totals))
    each = definition
    return Indicator(each.name, each.label, each.unit, each.part, None, values, values, values, blank, limit, forecast)


def _listed(values: Floats) -> list[float | None]:
    return [None if value != value else value for value in np.round(values, 4).tolist()]
