"""A compass that disagrees with the gyro."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Delay, Peak, Timer, Total
from keelwatch.checks.motion import AUTOPILOTS, or_zero, wrapped
from keelwatch.checks.periodic import SLOWEST_STEP, PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.support.types import Floats, State
from keelwatch.support.words import clock

_WINDOW = 8.0
"""Seconds over which the two are compared. A calibrated gyro drifts by a few degrees at most in that time."""
_SECONDS = 2.0
_HEADING_LIMIT = np.radians(30)
_FIELD_LIMIT = 0.25
"""Of the field's strength. ArduPilot's advice is that motors which add less than 30% are acceptable."""
_CALIBRATION = 0.25
"""The share of a turn by which a passable calibration, or the gyro's scale, may be out."""
_LATENCY = 0.25
"""Seconds by which a compass lags the gyro, on average, in telemetry at 2 Hz."""
_STEEPEST = np.cos(np.radians(45))
_FIELD = ("field_x", "field_y", "field_z")


class CompassCheck(PeriodicCheck):
    """Seen from axes that only the gyro turns, north and the earth's field stand still."""

    name = "compass"
    voided_by = "sensors frozen gyro"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._sums, self._delay = Total(), Delay(_WINDOW)
        self._agreed = Peak()
        self._timer = Timer(_SECONDS)
        self._present = self._judged = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """The field is compared where it is logged, since an estimator hides a bad compass for a while."""
        self._present = "heading" in signals or "field_x" in signals
        if not self._present or "yaw_rate" not in signals or signals.step > SLOWEST_STEP:
            return
        roll, pitch = or_zero(signals, "roll"), or_zero(signals, "pitch")
        cos_roll, sin_roll, cos_pitch, sin_pitch = np.cos(roll), np.sin(roll), np.cos(pitch), np.sin(pitch)
        usable = signals.running & (cos_roll * cos_pitch > _STEEPEST)
        rate = (or_zero(signals, "pitch_rate") * sin_roll + signals["yaw_rate"] * cos_roll) / cos_pitch
        rate = np.where(usable, rate, np.nan)
        steps = np.column_stack([rate * signals.step, np.abs(rate) * signals.step, np.isnan(rate)])
        yaw, swept, gaps = self._sums(steps).T
        yaw = yaw - steps[:, 0] / 2  # the trapezoidal rule

        x, y, z = signals.table(_FIELD).T
        under = y * sin_roll + z * cos_roll
        ahead, right, down = (
            x * cos_pitch + under * sin_pitch,
            y * cos_roll - z * sin_roll,
            under * cos_pitch - x * sin_pitch,
        )
        field = (ahead + 1j * right) * np.exp(1j * yaw)
        heading = np.where(signals["heading"] == 0, np.nan, signals["heading"])  # one that is not fitted reads zero
        now = np.column_stack([field.real, field.imag, down, heading - yaw, swept, gaps, np.abs(rate)])
        before = self._delay(now, signals.step)
        change = np.where((gaps == before[:, 5])[:, None], now - before, np.nan)
        slack = _CALIBRATION * change[:, 4] + _LATENCY * (now[:, 6] + before[:, 6])  # radians

        slip = np.abs(wrapped(change[:, 3]))
        by_heading = slip / (_HEADING_LIMIT + slack)
        if signals.log.platform not in AUTOPILOTS:
            # A table's signs and units are trusted once the two have agreed through a turn.
            agreed = self._agreed(1.0 * ((change[:, 4] > _HEADING_LIMIT) & (slip < _CALIBRATION * change[:, 4])))
            by_heading = np.where(agreed > 0, by_heading, np.nan)
        stray, level = np.sqrt((change[:, :3] ** 2).sum(axis=1)), np.hypot(before[:, 0], before[:, 1])
        limit = _FIELD_LIMIT * np.hypot(level, before[:, 2]) + level * slack
        by_field = stray / np.where((limit > 0) & (signals.log.platform in AUTOPILOTS), limit, np.nan)

        ratio = np.fmax(by_heading, by_field)
        self._judged = self._judged or not np.isnan(ratio).all()
        cause = partial(_cause, signals, ratio, np.where(by_field > 1, stray, np.nan), slip)
        yield from shown("gyro", self._timer(ratio > 1, signals.step), ratio, cause)

    def scope(self) -> Scope:
        """It needs both sensors, and in a table a turn on which they agree."""
        if self._judged:
            return Scope(checked=("the compass",))
        return Scope(unchecked=("the compass (it could not be compared with a gyro)",) if self._present else ())


def _cause(signals: Signals, ratio: Floats, stray: Floats, slip: Floats, row: int, start: float) -> Cause:
    began = max(start - _SECONDS, 0)
    if np.isnan(stray[row]):
        name, text = "heading", f"the heading and the gyro parted by {np.degrees(slip[row]):.0f}° in {_WINDOW:g} s"
    else:
        name, text = "field_x", f"the magnetic field changed by {stray[row]:.0f} mG more than turning explains"
    return Cause(
        kind="compass error",
        part="compass",
        summary=f"The compass disagreed with the gyro at {clock(began)}: {text}.",
        brief="Compass disagrees with gyro",
        action="Do not trust the heading. Move away from steel and cables, and calibrate the compass if it goes on.",
        advice="repair",
        evidence=(signals.evidence(name, "relation", row, score=ratio[row], onset=began, text=text),),
    )
