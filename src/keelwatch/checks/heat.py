"""Overheating of the electronics, the battery or an ESC."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Peak, Timer
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.ranges import HOTTEST
from keelwatch.checks.signals import Signals, known_quantity
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock

_LIMITS = {
    "hull": (62.0, 80.0),  # ArduSub's default for FS_TEMP_MAX, and where a Raspberry Pi slows itself down
    "battery": (60.0, 60.0),  # the most that makers of lithium cells allow in discharge
    "esc": (100.0, 100.0),  # the usual rating of its capacitors is 105 °C
}
"""In °C: too hot, and hot enough to end the mission."""
_SECONDS = 5.0


class HeatCheck(PeriodicCheck):
    """It runs while the vehicle is disarmed too, since a hull is hottest on deck."""

    name = "heat"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._timers: dict[str, Timer] = defaultdict(partial(Timer, _SECONDS))
        self._peaks: dict[str, Peak] = defaultdict(Peak)
        self._heard = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """One symptom for each part that stays too hot."""
        if not (names := [name for name in signals.columns if "_temperature" in name and name != "water_temperature"]):
            return
        values, limits = signals.table(names), np.array([_limits(signals, name) for name in names])
        self._heard = self._heard or bool((np.abs(values) > 0).any())
        hot = (values > limits[:, 0]) & (values <= HOTTEST)
        at_all = np.flatnonzero(hot.any(axis=0)).tolist()
        for column, name in enumerate(names):
            if column not in at_all:
                self._timers.pop(name, None)
                continue
            confirmed = self._timers[name](hot[:, column], signals.step)
            peak = self._peaks[name](np.where(confirmed, values[:, column], np.nan))
            yield from shown(
                name, confirmed, values[:, column] / limits[column, 0], partial(_cause, signals, name, peak)
            )

    def scope(self) -> Scope:
        """A temperature that reads 0 throughout has no sensor."""
        return (
            Scope(checked=("overheating",))
            if self._heard
            else Scope(unchecked=("overheating (no temperature was recognised)",))
        )


def _limits(signals: Signals, name: str) -> tuple[float, float]:
    hot, too_hot = _LIMITS.get(name.partition("_")[0], (np.inf, np.inf))
    if name == "hull_temperature":
        hot = max(signals.log.parameters.get("FS_TEMP_MAX", 0), 0) or hot
    return hot, max(hot, too_hot)


def _cause(signals: Signals, name: str, peak: Floats, row: int, start: float) -> Cause:
    quantity, began, (hot, too_hot) = known_quantity(name), max(start - _SECONDS, 0), _limits(signals, name)
    text = f"the {quantity.label} reached {peak[row]:.0f} °C"
    is_grave = peak[row] > too_hot
    return Cause(
        kind="overheating",
        part=f"ESC {name.rpartition('_')[2]}" if name.startswith("esc_temperature_") else quantity.part,
        summary=f"The {quantity.label} passed its {hot:g} °C limit at {clock(began)} and reached {peak[row]:.0f} °C.",
        brief=f"Overheating: {peak[row]:.0f} C",
        action="Surface or return at low throttle, and cut the power until it has cooled."
        if is_grave
        else "Dim the lights, ease the throttle and keep the vehicle in the water. Surface if it goes on rising.",
        advice="return" if is_grave else "repair",
        evidence=(signals.evidence(name, "level", row, score=peak[row] / hot, onset=began, text=text),),
    )
