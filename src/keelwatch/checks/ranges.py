"""Readings that no sound sensor gives."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Timer
from keelwatch.checks.motion import AUTOPILOTS
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.signals import Signals, known_quantity
from keelwatch.support.types import State
from keelwatch.support.words import clock

COLDEST, HOTTEST = -60.0, 200.0
"""°C. No electronics that still report are outside these."""
LEAST_CURRENT = -3.0
"""Amperes. A sensor's zero is seldom out by more than 1 A, and a small solar panel charges with less than this."""
_RANGES = {
    "current": (LEAST_CURRENT, 2000.0),
    "voltage": (-1.0, 1500.0),
    **dict.fromkeys(("hull_temperature", "battery_temperature", "water_temperature"), (COLDEST, HOTTEST)),
}
_AUTOPILOT_RANGES = _RANGES | {
    "depth": (-2.0, 11_000.0),  # the weather moves the zero by less than 1 m
    "water_pressure": (45e3, 115e6),  # from the air over the highest lakes to the deepest trench
    **{f"{axis}_rate": (-20.0, 20.0) for axis in ("roll", "pitch", "yaw")},  # three turns a second, in water
    **{f"acceleration_{axis}": (-30.0, 30.0) for axis in "xyz"},  # 3 g, for seconds on end
}
"""A table may count depth upwards or pressure from the surface, so these are only for autopilots' logs."""
_SECONDS = 5.0
_SCORE = 2.0


class RangeCheck(PeriodicCheck):
    """It runs while the vehicle is disarmed too. Zero is in every range, since a sensor that is not fitted reads it."""

    name = "ranges"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._timers: dict[str, Timer] = defaultdict(partial(Timer, _SECONDS))
        self._heard = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """One symptom for each quantity that stays out of its range."""
        ranges = _AUTOPILOT_RANGES if signals.log.platform in AUTOPILOTS else _RANGES
        if not (names := [name for name in ranges if name in signals]):
            return
        values, (low, high) = signals.table(names), np.array([ranges[name] for name in names]).T
        self._heard = self._heard or bool((np.abs(values) > 0).any())
        outside = ((values < low) | (values > high)) & (values != 0)
        for name, rows, at_all in zip(names, outside.T, outside.any(axis=0), strict=True):
            if at_all:
                confirmed = self._timers[name](rows, signals.step)
                yield from shown(name, confirmed, _SCORE, partial(_cause, signals, name))
            else:
                self._timers.pop(name, None)

    def scope(self) -> Scope:
        """Nothing is said where no such quantity is logged."""
        return Scope(checked=("impossible readings",) if self._heard else ())


def _cause(signals: Signals, name: str, row: int, start: float) -> Cause:
    quantity, began = known_quantity(name), max(start - _SECONDS, 0)
    text = f"the {quantity.label} read {signals.reading(name, row)}"
    is_charging = name == "current" and signals[name][row] < 0
    steers = quantity.part in ("depth sensor", "gyro", "IMU") and name != "water_temperature"
    first = "Surface or return in manual mode, then check" if steers else "Before the next mission, check"
    return Cause(
        kind="impossible reading",
        part=quantity.part,
        summary=f"From {clock(began)} {text}, which cannot be right{' unless it is charging' * bool(is_charging)}.",
        brief=f"Impossible {quantity.label}"[:40],
        action=f"{first} that sensor's wiring and calibration.",
        advice="return" if steers else "repair",
        evidence=(signals.evidence(name, "level", row, score=_SCORE, onset=began, text=text),),
        explains=steers,
    )
