"""Events and thrusters as tuples that also give a frame."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.checks.thrusters import ThrusterHealth
from keelwatch.support.tabular import Columns, Tabular

_Fields = Mapping[str, tuple[type, Callable[[Any], Any]]]
"""By column, its type and how to get it. The types are given so that a frame with no rows has them too."""
_TEXT = object

_EVENT: _Fields = {
    "id": (int, lambda event: event.id),
    "start": (float, lambda event: event.start),
    "end": (float, lambda event: event.end),
    "kind": (_TEXT, lambda event: event.kind),
    "part": (_TEXT, lambda event: event.part or None),
    "advice": (_TEXT, lambda event: event.advice),
    "peak": (float, lambda event: event.peak),
    "channel": (_TEXT, lambda event: next(iter(event.channels), None)),
    "channels": (_TEXT, lambda event: ", ".join(event.channels)),
    "diagnosis": (_TEXT, lambda event: event.diagnosis and event.diagnosis.label),
    "severity": (float, lambda event: event.diagnosis and event.diagnosis.severity),
    "summary": (_TEXT, lambda event: event.summary),
    "action": (_TEXT, lambda event: event.action),
}
_THRUSTER: _Fields = {
    "number": (int, lambda thruster: thruster.number),
    "name": (_TEXT, lambda thruster: thruster.name),
    "state": (_TEXT, lambda thruster: thruster.state),
    "share": (float, lambda thruster: thruster.share),
    "low": (float, lambda thruster: thruster.interval and thruster.interval[0]),
    "high": (float, lambda thruster: thruster.interval and thruster.interval[1]),
    "since": (float, lambda thruster: thruster.since),
}


class Events(Tabular, tuple[Event, ...]):
    """A tuple of events, with `to_pandas` and `to_polars`."""

    __slots__ = ()

    def _columns(self) -> Columns:
        return _gathered(self, _EVENT)


class Thrusters(Tabular, tuple[ThrusterHealth, ...]):
    """A tuple of the thrusters' health, with `to_pandas` and `to_polars`."""

    __slots__ = ()

    def _columns(self) -> Columns:
        return _gathered(self, _THRUSTER)


def _gathered(items: Iterable[Any], fields: _Fields) -> Columns:
    return {name: np.array([get(item) for item in items], dtype=kind) for name, (kind, get) in fields.items()}
