"""Sensors that freeze or fall silent while the vehicle runs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Streak, Total
from keelwatch.checks.periodic import SLOWEST_STEP, PeriodicCheck, shown
from keelwatch.checks.signals import Signals, known_quantity
from keelwatch.support.types import Bools, Floats, State
from keelwatch.support.words import clock

_SENSORS = {
    "depth sensor": ("water_pressure", "depth"),
    "gyro": ("yaw_rate", "roll_rate", "pitch_rate"),
    "accelerometer": ("acceleration_x", "acceleration_y", "acceleration_z"),
    "attitude sensor": ("roll", "pitch"),
    "compass": ("field_x", "field_y", "field_z", "heading"),
    "speed sensor": ("speed", "surge"),
    "battery monitor": ("current", "voltage"),
}
_STEERS = ("depth sensor", "gyro", "accelerometer", "attitude sensor")
"""An autopilot cannot hold the vehicle without these."""
_NAMES = [name for names in _SENSORS.values() for name in names]
_SENSOR_OF = np.array([sensor for sensor, names in _SENSORS.items() for _ in names])
_RESTS_AT_ZERO = np.isin(_NAMES, ("depth", "speed", "surge", "current"))
_MAY_PAUSE = np.isin(_NAMES, ("surge",))
"""A velocity log loses the bottom in ordinary use."""
_DEPTH, _HEADING = _NAMES.index("depth"), _NAMES.index("heading")

_LIVELY = 0.7
"""A sensor is watched for freezing once this share of its readings have differed from the one before."""
_REPEATS = 16
"""A lively sensor repeats itself this often in a row with a chance of 0.3^16, or 4 in a billion."""
_TRAVEL = 0.2
"""Of full scale: how far the commands must move meanwhile, since a steady vehicle may give a steady reading."""
_STEADY = 0.9
"""A sensor is watched for silence if it had a value in this share of the rows since its first."""
_SILENT_ROWS = 10
"""On top of the seconds for which its last sample stands."""
_SCORE = 3.0


class SensorCheck(PeriodicCheck):
    """Each sensor is judged by its own record in this mission. One that never changed is taken as not fitted."""

    name = "sensors"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._before, self._efforts_before, self._motors = Delay(), Delay(), 0
        self._readings, self._changes, self._rows = Total(), Total(), Total()
        self._repeats, self._travel, self._same, self._missed = Streak(), Streak(), Streak(), Streak()
        self._watched = self._heard = self._present = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """One symptom for each sensor that is frozen, and one for each that is silent."""
        self._present = not signals.columns.keys().isdisjoint(_NAMES)
        if signals.step > SLOWEST_STEP or not self._present:
            return
        values = signals.table(_NAMES)
        present, change = ~np.isnan(values), np.abs(values - self._before(values, signals.step))
        changed = change > 1e-9 * np.abs(values)
        # If nothing changes, it is the link or the recorder that has stopped.
        counts = (signals.armed & changed.any(axis=1))[:, None]
        readings, changes = self._readings(present & counts), self._changes(changed & counts)

        same = present & ~changed & ~((values == 0) & _RESTS_AT_ZERO)
        repeats = self._repeats(same, counts * 1.0)
        lively = (changes >= _REPEATS) & (changes >= _LIVELY * (readings - repeats))
        # Estimates are logged coarsely, and may well hold still. The sensors behind them are watched where they can be.
        lively[:, _DEPTH] &= ~present[:, 0]
        lively[:, _HEADING] = False
        moved = self._travel(same, self._commands_moved(signals)[:, None]) >= _TRAVEL
        self._watched = self._watched or bool(lively.any())
        frozen = lively & moved & (repeats >= _REPEATS) & signals.armed[:, None]
        yield from _symptoms(signals, "frozen", frozen, self._same(same, signals.step))

        missed = self._missed(~present, counts * 1.0)
        steady = (changes >= _REPEATS) & (readings >= _STEADY * (self._rows(counts & (readings > 0)) - missed))
        self._heard = self._heard or bool(steady.any())
        silent = steady & (missed >= _SILENT_ROWS) & signals.armed[:, None] & ~_MAY_PAUSE
        yield from _symptoms(signals, "silent", silent, missed * signals.step)

    def scope(self) -> Scope:
        """Only sensors that were seen to work can be seen to fail."""
        if self._watched:
            return Scope(checked=("frozen or silent sensors",))
        if self._heard:
            return Scope(("silent sensors",), ("frozen sensors (their readings change too seldom)",))
        return Scope(unchecked=("frozen or silent sensors (too few readings that change)",) if self._present else ())

    def _commands_moved(self, signals: Signals) -> Floats:
        """In each row, the most that any effort changed. With no commands to go by, every row counts as a change."""
        if not (motors := signals.efforts.shape[1]):
            return np.full(len(signals), _TRAVEL / _REPEATS / 2)
        if motors != self._motors:
            self._efforts_before, self._motors = Delay(), motors
        change = np.abs(signals.efforts - self._efforts_before(signals.efforts, signals.step))
        most: Floats = np.fmax.reduce(change, axis=1, initial=0.0)
        return most


def _symptoms(signals: Signals, state: str, failed: Bools, seconds: Floats) -> Iterator[Symptom]:
    for sensor in dict.fromkeys(_SENSOR_OF[failed.any(axis=0)].tolist()):
        own = failed & (sensor == _SENSOR_OF)
        cause = partial(_cause, signals, sensor, state, own, seconds)
        yield from shown(f"{state} {sensor}", own.any(axis=1), _SCORE, cause)


def _cause(signals: Signals, sensor: str, state: str, failed: Bools, seconds: Floats, row: int, start: float) -> Cause:
    column = int(failed[row].argmax())
    name, began = _NAMES[column], min(start, float(signals.time[row] - seconds[row, column]))
    label = known_quantity(name).label
    if state == "frozen":
        kind, text = "stuck", f"the {label} stayed at {signals.reading(name, row)}"
        summary = f"The {sensor} froze at {clock(began)}: {text}."
    else:
        kind, text = "dropout", f"the {label} stopped coming"
        summary = f"The {sensor} fell silent by {clock(began)}, while other sensors went on."
    steers = sensor in _STEERS
    first = "Surface or return in manual mode, then check" if steers else "Do not rely on it. Afterwards, check"
    return Cause(
        kind=f"{state} sensor",
        part=sensor,
        summary=summary,
        brief=f"{sensor.capitalize()} {state}",
        action=f"{first} the {sensor} and its cable.",
        advice="return" if steers else "repair",
        evidence=(signals.evidence(name, kind, row, score=_SCORE, onset=began, text=text),),
        explains=steers,
    )
