"""Panels of what the checks saw, under the vocabulary's names and in everyday units."""

from dataclasses import replace

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.logs.recording import Channel
from keelwatch.methods.evidence import Evidence
from keelwatch.model.result import Result
from keelwatch.report.panels import Panel, event_shade, line, run_up, sampled, stack, with_legend
from keelwatch.report.style import BLUE, INK, Spec
from keelwatch.support.types import Floats
from keelwatch.vehicle.quantities import Quantity, quantity_named
from keelwatch.vehicle.roles import Role
from keelwatch.vehicle.units import conversion

Span = tuple[float, float]

_MOST_PANELS = 4
_WHOLE = (-np.inf, np.inf)


def title_of(result: Result, channel: str) -> str:
    """A channel as users know it: by what it measures, if an autopilot's log was renamed, and else by its name."""
    if label := next((column.label for column in result.layout.columns if column.name == channel), ""):
        return _capitalised(label.removeprefix("the "))
    quantity = quantity_named(channel) if result.log.platform and result.sources.get(channel) == channel else None
    return _title(quantity) if quantity else channel


def has_data(result: Result, name: str) -> bool:
    """Whether the log holds any value of a quantity."""
    return name in result.quantities and bool(np.isfinite(result.quantities[name].values).any())


def quantity_panel(result: Result, name: str, points: int, colour: str = INK, span: Span = _WHOLE) -> Panel:
    """One of the log's quantities. Depth runs down the page."""
    quantity = quantity_named(name)
    assert quantity is not None
    shape = {"shape": "hv" if quantity.lasts else "linear"}
    trace = line(_title(quantity), *_shown(result, quantity, points, span), colour, line=shape)
    axis = {"autorange": "reversed" if name == "depth" else True, "nticks": 4}
    return Panel(_title(quantity), quantity.shown_unit, [trace], axis=axis)


def check_figure(result: Result, event: Event, points: int) -> Spec | None:
    """What a check's event cites, with the autopilot's demand for it; None if it cites no channel of the log."""
    start, end = run_up(event, result.layout.step)
    span = max(start, 0.0), min(end, max(result.log.duration, event.end))
    cited = {item.channel: item for item in reversed(event.evidence)}
    panels = [panel for item in reversed(cited.values()) if (panel := _evidence_panel(result, item, points, span))]
    if not panels:
        return None
    return stack(with_legend(panels[:_MOST_PANELS]), span, [event_shade([event], span)])


def _evidence_panel(result: Result, item: Evidence, points: int, span: Span) -> Panel | None:
    name = next((name for name, channel in result.sources.items() if channel == item.channel), item.channel)
    if name in result.quantities:
        panel = quantity_panel(result, name, points, span=span)
    elif channel := result.log.channels.get(item.channel):
        panel = Panel(item.channel, channel.unit, [line("", *sampled(_within(channel, span), points), INK)])
    else:
        return None
    traces = [panel.traces[0] | {"name": "Logged"}]
    if (demand := quantity_named(f"desired_{name}")) and has_data(result, demand.name):
        traces.insert(0, line("Demand", *_shown(result, demand, points, span), BLUE))
    return replace(panel, traces=traces, marker=item.onset)


def _shown(result: Result, quantity: Quantity, points: int, span: Span) -> tuple[Floats, Floats]:
    channel = _within(result.quantities[quantity.name], span)
    factor, offset = conversion(quantity.unit, quantity.shown_unit) or (1.0, 0.0)
    time, values = sampled(channel, points, lasts=quantity.lasts)
    if quantity.lasts and len(time):
        time, values = np.r_[time, max(time[-1], result.log.duration)], np.r_[values, values[-1]]
    if quantity.role is Role.ANGLE or quantity.name == "desired_heading":
        values = values % (2 * np.pi)
    return time, values * factor + offset


def _within(channel: Channel, span: Span) -> Channel:
    """The samples in a span, and one either side, so that a line reaches its edges."""
    first, last = np.searchsorted(channel.time, span)
    rows = slice(max(first - 1, 0), last + 1)
    return Channel(channel.time[rows], channel.values[rows], channel.unit)


def _title(quantity: Quantity) -> str:
    return _capitalised(quantity.label)


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]
