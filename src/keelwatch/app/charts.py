"""An indicator's chart. The server lays it out, so that a page of twenty is there at once, even on a phone."""

import math
from dataclasses import dataclass

import numpy as np

from keelwatch.logbook import Change, Indicator, Mark
from keelwatch.logbook.marks import ACCEPT, CONFIRM
from keelwatch.logbook.trends import Trends
from keelwatch.support.types import Floats

SIZE = 10_000
"""The drawing's width and height in its own units. It is stretched to fit its box."""
_MOST_BARS = 120
"""More points than this run together, and are drawn finer."""
_MOST_COLUMNS = 200
"""One for each two pixels or so. Beyond that missions share a column, which shows their whole range."""


@dataclass(frozen=True)
class Chart:
    """What the template draws. A place is in per cent from the left or the top, and a path is in `SIZE` units."""

    indicator: Indicator
    scale: int
    """What the indicator's values are multiplied by, for the reader."""
    unit: str
    latest: int | None
    """The last mission that gave a value, from 0."""
    changes: list[Change]
    points: str
    bars: str
    line: str
    is_dense: bool
    ticks: list[tuple[float, str]]
    numbers: list[tuple[float, int]]
    """Missions' numbers, along the bottom."""
    baseline: float | None
    limit: float | None
    marks: list[tuple[float, Mark]]
    readings: list[str]
    """Each shown mission's value, in words."""


def reading(indicator: Indicator, place: int) -> str:
    """One mission's value with its interval, such as "88% (85 to 91)"; empty if its log gave none."""
    value, low, high = indicator.values[place], indicator.low[place], indicator.high[place]
    if value is None or low is None or high is None:
        return ""
    if indicator.baseline is None:
        return f"{value:,.1f} {indicator.unit}"
    if not indicator.unit:
        return f"{100 * value:.0f}% ({100 * low:.0f} to {100 * high:.0f})"
    return f"{value:+z.1f}{'' if indicator.unit[0] == '%' else ' '}{indicator.unit} ({low:+z.1f} to {high:+z.1f})"


def chart(indicator: Indicator, trends: Trends, first: int) -> Chart:
    """The chart of the missions from `first` on, which counts from 0."""
    scale, total = 1 if indicator.unit else 100, len(indicator.values)
    curves = indicator.values, indicator.low, indicator.high, indicator.fitted
    values, low, high, fitted = scale * np.array([each[first:] for each in curves], dtype=float)
    baseline, limit = (None if each is None else scale * each for each in (indicator.baseline, indicator.limit))
    # The limit stays in view, since it shows how much a wobble matters.
    levels = np.concatenate([values, low, high, [baseline or 0.0, np.nan if limit is None else limit]])
    bottom, top = float(np.nanmin(levels)), float(np.nanmax(levels))
    margin = 0.08 * (top - bottom) or 1.0
    bottom, top = bottom - margin, top + margin

    def down(level: float) -> float:
        return round(100 * (top - level) / (top - bottom), 2)

    def across(place: float) -> float:
        return round(100 * (place - first + 0.5) / len(values), 2)

    def path(form: str, lower: Floats, upper: Floats) -> list[str]:
        """For each column of the drawing, `form` filled with its place and the extremes of the missions in it."""
        starts = np.arange(0, len(values), math.ceil(len(values) / _MOST_COLUMNS))
        middles = (starts + np.append(starts[1:], len(values))) / 2 / len(values)
        ends = (top - np.array([np.fmin.reduceat(lower, starts), np.fmax.reduceat(upper, starts)])) / (top - bottom)
        rows = np.column_stack([middles, *ends])
        return [form.format(*row) for row in (SIZE * rows[np.isfinite(rows).all(axis=1)]).astype(int).tolist()]

    places, corners = (
        {mission.id: place for place, mission in enumerate(trends.missions)},
        path("{} {}", fitted, fitted),
    )
    changes = [change for change in trends.changes[::-1] if change.indicator == indicator.name]
    return Chart(
        indicator=indicator,
        scale=scale,
        unit=indicator.unit or "%",
        latest=next((place for place in reversed(range(total)) if indicator.values[place] is not None), None),
        changes=changes,
        points="".join(path("M{} {}V{}", values, values)),
        bars="".join(path("M{} {}V{}", low, high)),
        line=f"M{' '.join(corners)}" if corners else "",
        is_dense=len(values) > _MOST_BARS,
        ticks=[(down(level), f"{level:zg}") for level in _round_numbers(bottom, top)],
        numbers=[(across(n - 1), int(n)) for n in _round_numbers(first + 1, total, least=1)],
        baseline=None if baseline is None else down(baseline),
        limit=None if limit is None else down(limit),
        marks=[
            (across(places[mark.mission] - 0.5), mark)
            for mark in trends.marks
            if mark.kind not in (ACCEPT, CONFIRM) and places[mark.mission] >= first
        ],
        readings=[reading(indicator, place) for place in range(first, total)],
    )


def _round_numbers(low: float, high: float, least: float = 1e-6) -> list[float]:
    """At most six multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / 5, least)
    step = min(size for each in (1, 2, 5, 10) if (size := each * 10.0 ** math.floor(math.log10(rough))) >= rough)
    return [round(n * step, 9) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
