"""The figure of a whole mission: its score, over depth and speed."""

from dataclasses import replace

import numpy as np

from keelwatch.model.result import Result
from keelwatch.report.panels import POINTS, Panel, Shade, event_shade, line, sampled, score_axis, stack
from keelwatch.report.quantities import has_data, quantity_panel
from keelwatch.report.style import GREY, INK, MUTED, VERMILION, Spec
from keelwatch.report.thinning import thin
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.names import name_words

_CONTEXT = (("depth",), ("speed", "surge"))
"""For each panel under the score, the quantities that will do, best first."""


def timeline_figure(result: Result) -> Spec | None:
    """The score and its threshold, with events and unjudged time shaded. None if there is nothing to draw."""
    time = result.timeline.time
    if len(time) < 2:
        return None
    span = float(time[0]), float(time[-1])
    panels = [_score(result), *(panel for quantities in _CONTEXT for panel in _context(result, quantities))]
    unjudged = Shade("Not judged", _spans(time, np.isnan(result.timeline.score)), GREY)
    return stack(panels, span, [event_shade(result.events, span), unjudged])


def _score(result: Result) -> Panel:
    time, score = result.timeline.time, result.timeline.score
    kept, (axis, lowest) = thin(POINTS, score), score_axis(result.peak or 0.0)
    score = np.maximum(score, lowest)
    traces = [
        line("Score", time[kept], score[kept], INK, showlegend=True),
        line("Threshold", time[[0, -1]], np.ones(2), VERMILION, line={"dash": "5px,4px"}, showlegend=True),
    ]
    return Panel("Score", "", traces, 170, axis | {"hoverformat": ".2f"})


def _context(result: Result, quantities: tuple[str, ...]) -> list[Panel]:
    """The first of the quantities that the log has. In a plain table, a column that is named after one will do."""
    if known := [name for name in quantities if has_data(result, name)]:
        return [replace(quantity_panel(result, known[0], POINTS // 2, MUTED), height=80)]
    named = [] if result.log.platform else [name for name in result.log.channels if name_words(name) & set(quantities)]
    if not named:
        return []
    name = min(named, key=len)
    channel = result.log.channels[name]
    downwards = "depth" in quantities and np.nansum(channel.values) > 0
    axis = {"autorange": "reversed" if downwards else True, "nticks": 4}
    return [Panel(name, channel.unit, [line(name, *sampled(channel, POINTS // 2), MUTED)], 80, axis)]


def _spans(time: Floats, chosen: Bools) -> Floats:
    """The spans, shape (runs, 2), that end at chosen rows. Those too close to tell apart on a page are joined."""
    rows = np.flatnonzero(chosen[1:]) + 1
    if not len(rows):
        return np.empty((0, 2))
    breaks = np.flatnonzero(np.diff(rows) > max(1, len(time) // 1000))
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]]
    return np.column_stack([time[firsts - 1], time[lasts]])
