"""The figure of a whole mission: its score, over depth and speed."""

import re

import numpy as np

from keelwatch.model.result import Result
from keelwatch.report.panels import POINTS, Panel, Shade, event_shade, line, stack
from keelwatch.report.style import GREY, INK, MUTED, VERMILION, Spec
from keelwatch.report.thinning import thin
from keelwatch.support.types import Bools, Floats

_LOWEST_SCORE = 0.1
"""Where a logarithmic score axis ends."""
_CONTEXT = (r"depth|^(vfr_hud|ctun)\.alt$", r"speed|surge|spd|\bsog\b|velocity")
"""Depth, which ArduSub logs as a negative altitude, and speed."""
_NOT_CONTEXT = re.compile(
    r"err|rate|target|desired|setp|cmd|acc|_dot|var|wind|air|motor|pump|shaft|yaw|roll|pitch|angular", re.IGNORECASE
)


def timeline_figure(result: Result) -> Spec | None:
    """The score and its threshold, with events and unjudged time shaded. None if there is nothing to draw."""
    time = result.timeline.time
    if len(time) < 2:
        return None
    span = float(time[0]), float(time[-1])
    panels = [_score(result), *(_context(result, name) for name in _context_channels(result))]
    unjudged = Shade("Not judged", _spans(time, np.isnan(result.timeline.score)), GREY)
    return stack(panels, span, [event_shade(result.events, span), unjudged])


def _score(result: Result) -> Panel:
    time, score = result.timeline.time, result.timeline.score
    kept, peak = thin(POINTS, score), result.peak or 0.0
    # A linear axis would flatten the threshold and everything under it beside a strong fault.
    if peak > 10:
        decades = 10.0 ** np.arange(-1, np.log10(peak) + 1, np.ceil(np.log10(peak) / 4))
        ticks = {"tickvals": decades.tolist(), "ticktext": [f"{decade:g}" for decade in decades]}
        axis = {"type": "log", "range": np.log10([_LOWEST_SCORE, 1.5 * peak]).tolist(), **ticks}
        score = np.maximum(score, _LOWEST_SCORE)
    else:
        axis = {"range": [0, max(1.2, 1.08 * peak)]}
    traces = [
        line("Score", time[kept], score[kept], INK, showlegend=True),
        line("Threshold", time[[0, -1]], np.ones(2), VERMILION, line={"dash": "5px,4px"}, showlegend=True),
    ]
    return Panel("Score", "", traces, 170, axis | {"hoverformat": ".2f"})


def _context_channels(result: Result) -> list[str]:
    """A depth and a speed, where the log has them. The shortest name is taken to be the vehicle's own."""
    names = sorted((name for name in result.log.channels if not _NOT_CONTEXT.search(name)), key=len)
    found = []
    for pattern in _CONTEXT:
        matches = (name for name in names if re.search(pattern, name, re.IGNORECASE))
        found += [name for name in matches if np.isfinite(result.log.channels[name].values).any()][:1]
    return found


def _context(result: Result, name: str) -> Panel:
    channel = result.log.channels[name]
    kept = thin(POINTS // 2, channel.values)
    values = channel.values[kept]
    downwards = "depth" in name.casefold() and np.nansum(values) > 0
    trace = line(name, channel.time[kept], values, MUTED)
    return Panel(name, channel.unit, [trace], 80, {"autorange": "reversed" if downwards else True, "nticks": 4})


def _spans(time: Floats, chosen: Bools) -> Floats:
    """The spans, shape (runs, 2), that end at chosen rows. Those too close to tell apart on a page are joined."""
    rows = np.flatnonzero(chosen[1:]) + 1
    if not len(rows):
        return np.empty((0, 2))
    breaks = np.flatnonzero(np.diff(rows) > max(1, len(time) // 1000))
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]]
    return np.column_stack([time[firsts - 1], time[lasts]])
