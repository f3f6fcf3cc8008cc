"""Pressure in the hull that its warmth does not explain: water is coming in, or a battery is giving off gas."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Latest, Timer
from keelwatch.checks.motion import WATER_WEIGHT
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock

_LIMIT = 0.04
"""Of the first pressure. ArduSub's default limit, FS_PRESS_MAX, is 3.6% above a standard atmosphere."""
_BALLAST = 0.1
"""More for a glider, whose buoyancy engine takes oil into the hull."""
_WARMING = 1.13
"""The rise that 40 °C of warming gives, allowed for where the temperature is not logged."""
_KELVIN = 273.15
_SECONDS = 3.0


class HullCheck(PeriodicCheck):
    """By the gas law, the pressure in a sealed hull rises no faster than its absolute temperature."""

    name = "hull"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._was_running, self._timer = Delay(), Timer(_SECONDS)
        self._first = {name: Latest() for name in ("hull_pressure", "hull_temperature", "depth")}
        self._dives = self._judged = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """Each arming starts afresh, since the hull may have been opened or pumped down in between."""
        self._dives |= "depth" in signals
        if "hull_pressure" not in signals:
            return
        pressure = signals["hull_pressure"]
        running = signals.armed & (pressure > 0)
        begins = running & (self._was_running(running * 1.0, signals.step) != 1)
        first, first_heat, first_depth = (hold(signals[name], begins) for name, hold in self._first.items())
        warming = (signals["hull_temperature"] + _KELVIN) / np.maximum(first_heat + _KELVIN, 1)
        expected = first * np.where(np.isnan(warming), _WARMING, np.maximum(warming, 1))
        limit = expected + first * (_LIMIT + _BALLAST * ("ballast" in signals))
        if signals.log.parameters.get("FS_PRESS_ENABLE"):
            limit = np.minimum(limit, signals.log.parameters.get("FS_PRESS_MAX", np.inf))
        # Where the first barometer is the one outside, it follows the depth.
        rise = pressure - first
        outside = np.abs(rise - WATER_WEIGHT * (signals["depth"] - first_depth)) < rise / 4
        self._judged = self._judged or bool((running & ~outside).any())
        confirmed = self._timer(running & ~outside & (pressure > limit), signals.step)
        ratio = rise / np.maximum(limit - first, 1)
        yield from shown("pressure", confirmed, ratio, partial(_cause, signals, expected, ratio))

    def scope(self) -> Scope:
        """A boat's hull is not sealed, so nothing is said of it."""
        if self._judged:
            return Scope(checked=("hull pressure",))
        return Scope(unchecked=("hull pressure (not logged while running)",) if self._dives else ())


def _cause(signals: Signals, expected: Floats, ratio: Floats, row: int, start: float) -> Cause:
    began = max(start - _SECONDS, 0)
    pressure, score = signals.reading("hull_pressure", row), max(ratio[row], 1)
    text = f"the pressure in the hull was {pressure}, where its warmth explains {expected[row] / 100:.0f} hPa"
    return Cause(
        kind="hull pressure",
        part="hull",
        summary=f"The hull's pressure has been too high since {clock(began)}: {text}.",
        brief="Hull pressure is rising",
        action="Surface now and cut the power. Vent the hull with care, then look for water or a swollen battery.",
        advice="return",
        evidence=(
            signals.evidence(
                "hull_pressure", "level", row, score=score, onset=began, text=text, expected=expected[row]
            ),
        ),
        explains=True,
    )
