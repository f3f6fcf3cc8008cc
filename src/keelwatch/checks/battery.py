"""A battery that is low, or that sags too far. The charge used is no fault, and the capacity is seldom set."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Peak, Timer, Total
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.ranges import LEAST_CURRENT
from keelwatch.checks.signals import Signals
from keelwatch.logs.vehicle.profiles import ARDUSUB
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock

_NOT_FITTED = 3.0
"""Volts. An open input reads less."""
_FULLEST_CELL, _EMPTY_CELL = 4.4, 3.2
"""Volts of a lithium cell: high-voltage LiPo with a sensor that reads 1% high, and where a few percent are left."""
_SURELY_LITHIUM = 3.5
"""Volts a cell. With less, it could be lead-acid or LiFePO4, which a boat may well carry."""
_EMPTY_SHARE = 0.75
"""Of its highest voltage. No common chemistry has any charge left below this."""
_LOW_SECONDS = 10.0
"""ArduPilot's default for BATT_LOW_TIMER."""
_SAG, _SAG_PER_AMPERE, _MOST_SAG = 0.1, 0.003, 0.25
"""Shares of the resting voltage. 0.3% for each ampere is 12 mΩ a cell, twice that of a sound, wired pack."""
_DISCHARGE = 0.015 / 60
"""The share of its voltage that a battery loses each second, if it is emptied in under 20 minutes."""
_SAG_SECONDS = 2.0
_NEW_ARMING = 100.0
"""Added to the logarithm of the voltage at each arming, so that a running maximum starts afresh."""
_VOLTAGE = re.compile(r"voltage(_\d+)?")


class _Battery:
    """One battery. Each arming starts afresh, since it may have been changed in between."""

    def __init__(self) -> None:
        self._was_armed, self._armings, self._before = Delay(), Total(), Delay()
        self._highest, self._resting, self._most_current = Peak(), Peak(), Peak()
        self._low, self._sag = Timer(_LOW_SECONDS), Timer(_SAG_SECONDS)
        self.judged = False

    def judge(self, signals: Signals, name: str) -> Iterator[Symptom]:
        step, volts = signals.step, signals[name]
        volts = np.where(signals.armed & (volts > _NOT_FITTED), volts, np.nan)
        self.judged = self.judged or not np.isnan(volts).all()
        offset = _NEW_ARMING * self._armings(signals.armed & (self._was_armed(signals.armed * 1.0, step) != 1))
        # The lower of two readings in a row, so that one spike sets no record.
        level = np.log(np.minimum(volts, self._before(volts, step))) + offset
        highest = np.exp(self._highest(level) - offset)
        limit = _low_limit(signals, name, highest)
        low = self._low(volts < limit, step)
        yield from shown(f"low {name}", low, limit / volts, partial(_low_cause, signals, name, limit))

        drained = _DISCHARGE * signals.time
        peak = self._resting(level + drained)
        resting, amps = np.exp(peak - drained - offset), signals[name.replace("voltage", "current")]
        measured = (self._most_current(amps) > 0) & (amps > LEAST_CURRENT)
        allowed = np.minimum(_SAG + _SAG_PER_AMPERE * np.where(measured, np.maximum(amps, 0), np.inf), _MOST_SAG)
        ratio = (1 - volts / np.maximum(resting, _NOT_FITTED)) / allowed
        cause = partial(_sag_cause, signals, name, resting, np.where(measured, amps, np.nan), ratio)
        yield from shown(f"sag {name}", self._sag(ratio > 1, step), ratio, cause)


class BatteryCheck(PeriodicCheck):
    """It needs only the voltage. The current tells a sag from the ordinary effect of a heavy load."""

    name = "battery"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._batteries: dict[str, _Battery] = defaultdict(_Battery)

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """Up to two symptoms for each battery."""
        for name in filter(_VOLTAGE.fullmatch, signals.columns):
            yield from self._batteries[name].judge(signals, name)

    def scope(self) -> Scope:
        """A voltage near 0 throughout has no sensor."""
        if any(battery.judged for battery in self._batteries.values()):
            return Scope(checked=("the battery",))
        return Scope(unchecked=("the battery (no voltage was recognised)",))


def _low_limit(signals: Signals, name: str, highest: Floats) -> Floats:
    """The owner's own limit, or else the lowest that the pack's voltage allows: it has at least so many cells."""
    if own := _own_limit(signals.log.parameters, name.partition("_")[2]):
        return np.full(len(highest), own)
    cells = np.ceil(highest / _FULLEST_CELL)
    least = _EMPTY_CELL if signals.log.platform == ARDUSUB else _SURELY_LITHIUM
    return np.maximum(_EMPTY_SHARE * highest, np.where(highest >= least * cells, _EMPTY_CELL * cells, 0))


def _own_limit(parameters: Mapping[str, float], number: str) -> float:
    ardupilot = max(parameters.get(f"BATT{number}_{level}_VOLT", 0) for level in ("LOW", "CRT"))
    return ardupilot or _EMPTY_CELL * max(parameters.get(f"BAT{number or 1}_N_CELLS", 0), 0)


def _called(name: str) -> str:
    return name.replace("voltage", "battery").replace("_", " ")


def _subject(name: str) -> str:
    return "The battery" if name == "voltage" else _called(name).capitalize()


def _low_cause(signals: Signals, name: str, limit: Floats, row: int, start: float) -> Cause:
    began, volts = max(start - _LOW_SECONDS, 0), signals[name][row]
    text = f"the voltage was {volts:.1f} V, under its limit of {limit[row]:.1f} V"
    return Cause(
        kind="low battery",
        part=_called(name),
        summary=f"{_subject(name)} has been low since {clock(began)}: {text}.",
        brief=f"{_called(name).capitalize()} low: {volts:.1f} V",
        action="Surface or return now at low throttle, and charge or change the battery.",
        advice="return",
        evidence=(signals.evidence(name, "level", row, score=limit[row] / volts, onset=began, text=text),),
    )


def _sag_cause(
    signals: Signals, name: str, resting: Floats, amps: Floats, ratio: Floats, row: int, start: float
) -> Cause:
    began, volts = max(start - _SAG_SECONDS, 0), signals[name][row]
    load = "" if np.isnan(amps[row]) else f" with {amps[row]:.0f} A drawn"
    text = f"the voltage fell from about {resting[row]:.1f} V to {volts:.1f} V{load}"
    return Cause(
        kind="battery sag",
        part=_called(name),
        summary=f"{_subject(name)} sagged too far at {clock(began)}: {text}.",
        brief=f"{_called(name).capitalize()} sags to {volts:.1f} V",
        action="Surface or return at low throttle. Check each cell's voltage, and the connectors for signs of heat.",
        advice="return",
        evidence=(
            signals.evidence(name, "level", row, score=ratio[row], onset=began, text=text, expected=resting[row]),
        ),
    )
