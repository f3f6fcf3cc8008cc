"""Panels stacked on one zoomable time axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.logs.recording import Channel
from keelwatch.report.style import INK, MUTED, RULE, VERMILION, Spec, label, tint
from keelwatch.report.thinning import thin
from keelwatch.support.types import Floats

POINTS = 4000
"""The most points in one line."""

_LOWEST_SCORE = 0.1
"""Where a logarithmic score axis ends."""
_GAP = 5
"""A silence of this many of a channel's usual steps is a gap, and no line is drawn across it."""
_TITLE = 30
"""Pixels above each panel."""
_MARGIN = {"l": 48, "r": 4, "t": 54, "b": 28}


@dataclass(frozen=True)
class Panel:
    """Traces that share a y axis."""

    title: str
    unit: str
    traces: list[Spec]
    height: int = 110
    axis: Spec = field(default_factory=dict)
    marker: float | None = None
    """A time to mark with an upright line."""


@dataclass(frozen=True, eq=False)
class Shade:
    """Spans of time to colour behind every panel."""

    name: str
    spans: Floats
    """Shape (spans, 2)."""
    colour: str


def event_shade(events: Sequence[Event], span: tuple[float, float]) -> Shade:
    """The events that fall in a span of time. Those that overlap are joined, or their fills would cancel."""
    spans: list[list[float]] = []
    for start, end in sorted((e.start, e.end) for e in events if e.end >= span[0] and e.start <= span[1]):
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    return Shade("Event", np.array(spans), VERMILION)


def line(name: str, time: Floats, values: Floats, colour: str, **options: Any) -> Spec:
    """A line. Its values go in single precision, unless that would blur their variation."""
    trace = {"type": "scatter", "mode": "lines", "name": label(name), "showlegend": False}
    style = {"color": colour, "width": 1.3} | options.pop("line", {})
    return trace | {"x": _compact(time), "y": _compact(values), "line": style} | options


def band(name: str, time: Floats, low: Floats, high: Floats, colour: str, **options: Any) -> Spec:
    """The area from `low` to `high`: one closed outline for each unbroken run, with NaN between them."""
    known = np.flatnonzero(np.isfinite(low) & np.isfinite(high))
    x, y = [], []
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        x += [time[run], time[run][::-1], np.full(1, np.nan)]
        y += [high[run], low[run][::-1], np.full(1, np.nan)]
    fill: Spec = {"line": {"width": 0}, "fill": "toself", "fillcolor": tint(colour, 0.3), "hoverinfo": "skip"}
    return line(name, np.concatenate(x), np.concatenate(y), colour, **fill, **options)


def sampled(channel: Channel, points: int, *, lasts: bool = False) -> tuple[Floats, Floats]:
    """About `points` of a channel's times and values, with NaN in each gap. A state that `lasts` has no gaps."""
    time, values = channel.time, channel.values.astype(float, copy=False)
    if len(time) > 2 and not lasts:
        steps = np.diff(time)
        after = np.flatnonzero(steps > max(_GAP * np.quantile(steps, 0.9, method="lower"), 1e-9)) + 1
        time, values = np.insert(time, after, time[after - 1]), np.insert(values, after, np.nan)
    kept = thin(points, values)
    return time[kept], values[kept]


def score_axis(peak: float) -> tuple[Spec, float]:
    """An axis for scores up to `peak`, and the lowest that it can show."""
    if peak <= 10:
        return {"range": [0, max(1.2, 1.08 * peak)]}, 0.0
    # A linear axis would flatten the threshold and everything under it beside a strong fault.
    decades = 10.0 ** np.arange(-1, np.log10(peak) + 1, np.ceil(np.log10(peak) / 4))
    ticks = {"tickvals": decades.tolist(), "ticktext": [f"{decade:g}" for decade in decades]}
    return {"type": "log", "range": np.log10([_LOWEST_SCORE, 1.5 * peak]).tolist(), **ticks}, _LOWEST_SCORE


def run_up(event: Event, step: float) -> tuple[float, float]:
    """The seconds to show around an event, with enough before it to see what was normal."""
    start = min([event.start, *(item.onset for item in event.evidence)])
    margin = max(0.3 * (event.end - start), 100 * step)
    return start - margin, event.end + margin / 2


def with_legend(panels: list[Panel]) -> list[Panel]:
    """The same panels, with one entry in the legend for each name of a trace."""
    for trace in {trace["name"]: trace for panel in panels for trace in panel.traces}.values():
        trace["showlegend"] = True
    return panels


def stack(panels: Sequence[Panel], span: tuple[float, float], shades: Sequence[Shade] = ()) -> Spec:
    """One figure of `panels`, top to bottom, that shows the seconds in `span`."""
    shades = [shade for shade in shades if len(shade.spans)]
    total = sum(panel.height + _TITLE for panel in panels) - _TITLE
    layout: Spec = {
        "height": total + _MARGIN["t"] + _MARGIN["b"],
        "margin": _MARGIN,
        "meta": {"clock": True},
        "hovermode": "x",
        "hoverlabel": {"namelength": -1},
        "hoversubplots": "axis",
        "legend": {"y": 1 + (_TITLE - 4) / total, "itemclick": False, "itemdoubleclick": False, "traceorder": "normal"},
        "legend2": {"orientation": "h", "x": 0, "y": -_TITLE / total, "yanchor": "top"},
        "xaxis": {
            "range": list(span),
            "anchor": f"y{len(panels)}" if len(panels) > 1 else "y",
            "title": {"text": "Time from the log's start"},
            "ticksuffix": " s",
            "hoverformat": ".1f",
            "ticks": "outside",
            "tickcolor": RULE,
            "showgrid": False,
            "showline": True,
        },
        "annotations": [],
        "shapes": [],
    }
    data, top = [], total
    for number, panel in enumerate(panels, 1):
        suffix = str(number) if number > 1 else ""
        domain = (top - panel.height) / total, top / total
        top -= panel.height + _TITLE
        data += [trace | {"yaxis": f"y{suffix}"} for trace in panel.traces]
        layout[f"yaxis{suffix}"] = {
            "domain": domain,
            "nticks": 5,
            "ticklabelstandoff": 4,
            "hoverformat": ".5~g",
        } | panel.axis
        layout["annotations"].append(_title(panel, domain[1]))
        layout["shapes"] += [_shape(shade, *domain, solid=False) for shade in shades]
        if panel.marker is not None:
            place = {"x0": panel.marker, "x1": panel.marker, "yref": "paper", "y0": domain[0], "y1": domain[1]}
            layout["shapes"].append({"type": "line", "line": {"color": INK, "width": 1, "dash": "dot"}} | place)
    layout["shapes"] += [_shape(shade, 1 - 2 / total, 1, solid=True) for shade in shades]
    data += [_key(shade) for shade in shades]
    return {"data": data, "layout": layout}


def _compact(values: Floats) -> Floats:
    finite = values[np.isfinite(values)]
    size = np.abs(finite).max(initial=0)
    coarse = not len(finite) or (size < 1e30 and not 0 < np.ptp(finite) < 1e-3 * size)
    return values.astype(np.float32) if coarse else values


def _title(panel: Panel, top: float) -> Spec:
    unit = f'  <span style="color:{MUTED}">{label(panel.unit)}</span>' if panel.unit else ""
    place = {"xref": "paper", "x": 0, "xanchor": "left", "yref": "paper", "y": top, "yanchor": "bottom", "yshift": 2}
    return place | {"text": f"<b>{label(panel.title)}</b>{unit}", "showarrow": False, "font": {"color": INK}}


def _shape(shade: Shade, low: float, high: float, *, solid: bool) -> Spec:
    """All the spans as one path, since Plotly is slow with many shapes. An outline keeps a brief span visible."""
    path = "".join(f"M{start:.2f},{low:.4f}V{high:.4f}H{end:.2f}V{low:.4f}Z" for start, end in shade.spans)
    style = {"fillcolor": tint(shade.colour, 1 if solid else 0.12), "line": {"color": shade.colour, "width": 2 * solid}}
    return {"type": "path", "path": path, "yref": "paper", "layer": "below"} | style


def _key(shade: Shade) -> Spec:
    marker = {"symbol": "square", "size": 12, "color": tint(shade.colour, 0.3)}
    return {"type": "scatter", "mode": "markers", "name": shade.name, "x": [None], "y": [None], "marker": marker}
