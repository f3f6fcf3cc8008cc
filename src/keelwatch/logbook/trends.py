"""From the missions' measures to indicators, changes and forecasts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.checks.thrusters.balance import Z90
from keelwatch.logbook import wording
from keelwatch.logbook.indicators import (
    BASELINE,
    HOURS,
    Definition,
    all_series,
    column,
    numbered,
    thrusters_of,
)
from keelwatch.logbook.marks import OVERHAUL, PAYLOAD, touches
from keelwatch.logbook.records import Change, Forecast, Indicator, Mark, Mission
from keelwatch.logbook.segments import Segmenter, Segments
from keelwatch.logbook.story import Story, listed
from keelwatch.support.types import Floats, State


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

    alone = [
        (each, Segmenter(each.values, each.errors, each.definition.least, marks_on(each.definition)))
        for each in all_series(measures, sound)
    ]
    # One cause shows in several indicators, and the one that shows it best dates it for the others.
    dated = _agreed([segmenter.line for _, segmenter in alone])
    indicators, changes = [], []
    for series, segmenter in alone:
        definition = series.definition
        story = Story(series, segmenter.given(dated), marks_on(definition), missions)
        indicators.append(story.indicator(limits.get(definition.name, definition.limit)))
        changes += story.changes(indicators[-1].forecast)
    for number, thruster in thrusters_of(measures).items():
        definition = numbered(HOURS, number, thruster)
        resets = [place for place, mark in marks_on(definition).items() if mark.kind != OVERHAUL]
        indicators.append(_hours(definition, column(measures, number, "hours"), resets, limits.get(definition.name)))
    changes.sort(key=lambda change: places[change.mission])
    return Trends(missions, indicators, wording.explained(changes, indicators), marks)


def _agreed(lines: Sequence[Segments]) -> list[int]:
    """The places of the steps. A weaker one that is close to a stronger is the same step."""
    found = [
        (abs(line.coefficients[term]) / math.sqrt(line.covariance[term, term] + 1e-300), place)
        for line in lines
        for term, place in enumerate(line.steps, 1)
    ]
    dated: list[int] = []
    for _, place in sorted(found, reverse=True):
        if all(abs(place - other) > 2 for other in dated):
            dated.append(place)
    return dated


def _hours(definition: Definition, hours: Floats, resets: Sequence[int], limit: float | None) -> Indicator:
    """A running total, which a repair of the thruster starts again."""
    totals = np.concatenate([np.cumsum(part) for part in np.split(np.nan_to_num(hours), sorted(resets))])
    forecast, recent = None, np.nan_to_num(hours[-4 * BASELINE :])
    if limit is not None and recent.any():
        left = max(limit - totals[-1], 0) / recent.mean()
        reach = Z90 * recent.std() / recent.mean() * math.sqrt(left + left**2 / len(recent))
        forecast = Forecast(limit, math.ceil(left), max(math.floor(left - reach), 0), math.ceil(left + reach))
    values, blank = listed(totals), list[float | None]([None] * len(totals))
    each = definition
    return Indicator(each.name, each.label, each.unit, each.part, None, values, values, values, blank, limit, forecast)
