"""Figures of a stretch of a mission: channels against what was expected of them, over the commands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keelwatch.alarms.events import ANOMALY, Event, worst_first
from keelwatch.logs.recording import Channel
from keelwatch.model.result import Result, Traces
from keelwatch.report.panels import POINTS, Panel, band, event_shade, line, run_up, sampled, stack, with_legend
from keelwatch.report.quantities import check_figure, title_of
from keelwatch.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION, Spec
from keelwatch.report.thinning import thin
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import Role

BAND = 3
"""The healthy band reaches this many standard deviations either side of the expected value."""

_MOST_EVENTS = 8
_MOST_CHANNELS = 6
_ALL_POINTS = 12_000
"""Shared among the channels of all the events' figures, which bounds the size of a report."""
_COMMAND_COLOURS = (GREEN, ORANGE, PURPLE, SKY)
_EXPECTED = "Expected", BLUE
_ACTED_LIKE = "Acted like", VERMILION
"""What a method expects of a command is the weaker one that would explain the vehicle's response."""
_THINNEST_BAND = 0.03
"""A band under this share of its panel's height cannot be seen."""


def featured(events: Sequence[Event]) -> list[Event]:
    """The events that are shown in full, worst first: the worst of each sort, the first, and then the next worst."""
    ordered = worst_first(events)
    sorts = {(event.part or event.channels[:1], event.kind, event.fault): event for event in reversed(ordered)}
    ranked = [*ordered[:1], *events[:1], *worst_first(sorts.values()), *ordered]
    return worst_first(list({event.id: event for event in ranked}.values())[:_MOST_EVENTS])


def event_figures(result: Result) -> list[tuple[Event, Spec | None]]:
    """Each featured event, with its evidence and the run-up to it. Some, such as an error message, have no figure."""
    events = featured(result.events)
    points = min(POINTS, _ALL_POINTS // (sum(len(event.channels[:_MOST_CHANNELS]) + 1 for event in events) or 1))
    modelled = _model_figures(result, [event for event in events if _is_modelled(event, result)], points)
    return [(event, modelled.get(event.id) or check_figure(result, event, points)) for event in events]


def _is_modelled(event: Event, result: Result) -> bool:
    return event.kind == ANOMALY and result.detectors is not None and event.channels[0] in result.layout.names


def _model_figures(result: Result, events: Sequence[Event], points: int) -> dict[int, Spec]:
    """By event, its leading channels in the order in which they departed."""
    if not events:
        return {}
    layout = result.layout
    commands = [layout.names[column] for column in layout.having(Role.COMMAND)]
    wanted = [
        (
            slice(*np.searchsorted(result.timeline.time, run_up(event, layout.step))),
            [*(name for name in event.channels[:_MOST_CHANNELS] if name in layout.names), *commands],
        )
        for event in events
    ]
    figures = {}
    for event, (rows, _), traces in zip(events, wanted, result.excerpts(wanted), strict=True):
        leading = sorted(event.evidence[:_MOST_CHANNELS], key=lambda item: item.onset)
        markers = {item.channel: item.onset for item in leading if item.channel in layout.names}
        figures[event.id] = _View(result, result.timeline.time[rows], traces, points).figure(markers, event.channels[0])
    return figures


def closest_call(result: Result) -> tuple[float, Spec] | None:
    """When a healthy mission came nearest to a model's alarm, and the two channels with most evidence against them."""
    if result.verdict != "healthy" or not result.detectors:
        return None
    row = int(np.nanargmax(result.timeline.score))
    rows, when = slice(max(row - 300, 0), row + 150), float(result.timeline.time[row])
    (traces,) = result.excerpts([(rows, result.layout.names)])
    evidence = traces.evidence[row - rows.start]
    names = [traces.channels[column] for column in np.argsort(-evidence)[: 2 if np.count_nonzero(evidence) > 1 else 1]]
    return when, _View(result, result.timeline.time[rows], traces, POINTS).figure(dict.fromkeys(names, when), names[0])


class _View:
    """An excerpt of a result, drawn with at most `points` points in a line."""

    def __init__(self, result: Result, time: Floats, traces: Traces, points: int) -> None:
        self._result, self._time, self._traces, self._points = result, time, traces, points
        self._columns = {column.name: column for column in result.layout.columns}
        self._measured = dict(zip(traces.channels, traces.measured.T, strict=True))

    def figure(self, markers: dict[str, float], leader: str) -> Spec:
        """A panel for each channel in `markers`, marked at its time, and the commands that go with `leader`."""
        height = 150 if len(markers) < 3 else 96
        panels = [
            replace(panel, height=height, marker=marker)
            for name, marker in markers.items()
            for panel in self._channel(name)
        ]
        span = float(self._time[0]), float(self._time[-1])
        return stack(with_legend(panels) + self._commands(leader), span, [event_shade(self._result.events, span)])

    def _channel(self, name: str) -> list[Panel]:
        traces, unit = self._traces, self._columns[name].unit
        column, title = traces.channels.index(name), title_of(self._result, name)
        measured, expected, reach = self._measured[name], traces.expected[:, column], BAND * traces.deviation[:, column]
        samples = [self._samples(name)] if self._columns[name].wave else []
        if self._columns[name].role is Role.COMMAND:
            return [Panel(title, unit, self._against(measured, expected, reach, _ACTED_LIKE))]
        panels = [Panel(title, unit, samples + self._against(measured, expected, reach))]
        known = ~np.isnan(measured + expected + reach)
        # A heading or a temperature may travel so far that both its band and its departure shrink to a hair.
        if known.any():
            widest = max(reach[known].max(), np.abs(measured - expected)[known].max() / 3)
            if widest < _THINNEST_BAND * np.ptp(measured[known]):
                lines = self._against(measured - expected, 0 * expected, reach)
                panels.append(Panel(f"{title} minus expected", unit, lines))
        return panels

    def _against(
        self, measured: Floats, expected: Floats, reach: Floats, key: tuple[str, str] = _EXPECTED
    ) -> list[Spec]:
        """The healthy band, the expected line and the measured one, as far as the method gives them."""
        kept = thin(self._points, measured, measured - expected)
        time, measured, expected, reach = self._time[kept], measured[kept], expected[kept], reach[kept]
        lines = [
            band("Healthy band", time, expected - reach, expected + reach, SKY, legendrank=3),
            line(key[0], time, expected, key[1], legendrank=2),
        ]
        known = [trace for trace in lines if not np.isnan(trace["y"]).all()]
        return [*known, line("Measured", time, measured, INK, legendrank=1)]

    def _samples(self, name: str) -> Spec:
        """A fast channel's own samples, since its mean over a row hides any vibration."""
        layout, log = self._result.layout, self._result.log.between(self._time[0], self._time[-1])
        own = {layout.names[column]: log.channels[n] for n, column in layout.locate(list(log.channels)).items()}
        channel = own.get(name, Channel(np.empty(0), np.empty(0)))
        return line("Samples", *sampled(channel, self._points // 2), GREY, legendrank=0, line={"width": 0.7})

    def _commands(self, leader: str) -> list[Panel]:
        """The commands that move most closely with the leading channel. Those of like unit and size share a panel."""
        follower = _standardised(self._measured[leader])
        closeness = {
            name: abs(_standardised(values) @ follower)
            for name, values in self._measured.items()
            if self._columns[name].role is Role.COMMAND and not np.isnan(values).all()
        }
        closest = sorted(closeness, key=closeness.__getitem__, reverse=True)[: len(_COMMAND_COLOURS)]
        panels: list[tuple[float, Panel]] = []
        for name, colour in zip(sorted(closest), _COMMAND_COLOURS, strict=False):
            values, unit = self._measured[name], self._columns[name].unit
            size = max(float(np.nanmax(np.abs(values))), 1.0)
            panel = next((p for like, p in panels if p.unit == unit and like / 8 <= size <= like * 8), None)
            if panel is None:
                panels.append((size, panel := Panel("Commands", unit, [], 64, {"nticks": 4})))
            kept, title = thin(self._points // 2, values), title_of(self._result, name)
            panel.traces.append(line(title, self._time[kept], values[kept], colour, showlegend=True, legend="legend2"))
        return [panel for _, panel in panels]


def _standardised(values: Floats) -> Floats:
    known = ~np.isnan(values)
    centred = np.where(known, values.astype(float) - values[known].sum(dtype=float) / max(known.sum(), 1), 0.0)
    return centred / (float(np.linalg.norm(centred)) or 1.0)
