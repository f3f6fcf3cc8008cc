"""Outputs that stay at their limit and do not get the vehicle to move."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import LowPass, Timer
from keelwatch.checks.motion import SUBMERGED, holds_attitude, holds_depth, tilt_error
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.logs.vehicle.profiles import ARDUROVER, ARDUSUB
from keelwatch.support.types import Bools, Floats, State
from keelwatch.support.words import clock

_FULL = 0.95
"""Of full scale. An autopilot at its limit dithers just below it."""
_ASKING = np.array([0.25, 0.25, 0.4])
"""Of the full effort to rise, level and turn. A boat at full speed may need a quarter of its helm against the wind."""
_SECONDS = 10.0
"""Longer than any manoeuvre takes to get going."""
_SMOOTHING = 2.0
_LEANING, _TURNING, _RISING = np.radians(4), 0.05, 0.05  # rad, rad/s and m/s
_AIMS = {"rise": "depth", "level it": "roll", "turn": "yaw_rate"}
"""What the outputs may be trying to do, and the quantity that shows that they fail."""
_MANUAL = {ARDUSUB: 19, ARDUROVER: 0}
_SCORE = 2.0


class SaturationCheck(PeriodicCheck):
    """A pilot at full throttle is no fault: the vehicle then does as it is told."""

    name = "saturation"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._smooth, self._timer = LowPass(_SMOOTHING), Timer(_SECONDS)
        self._judged = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """One symptom, whichever outputs are at their limit."""
        vehicle = signals.vehicle
        if not vehicle.thrusters:
            return
        efforts, demands = np.abs(signals.efforts), signals.demands
        # For each of rising, levelling and turning: the largest effort of any output that serves it, and the demand.
        serves = (
            np.column_stack([vehicle.factors[:, 2], np.abs(vehicle.factors[:, 3:5]).sum(axis=1), vehicle.factors[:, 5]])
            != 0
        )
        largest = np.column_stack([efforts[:, own].max(axis=1, initial=0.0) for own in serves.T])
        asked = np.column_stack([-demands[:, 2], np.hypot(demands[:, 3], demands[:, 4]), np.abs(demands[:, 5])])
        if vehicle.rudder:
            largest[:, 2] = np.abs(vehicle.rudder.effort(signals[vehicle.rudder.command]))
            asked[:, 2] = demands[:, 0]  # a rudder needs a flow over it
        motion = np.column_stack([signals["heave"], tilt_error(signals), np.abs(signals["yaw_rate"])])
        sinking, tilt, turning = self._smooth(motion, signals.step).T
        automatic = signals.running & (signals["mode"] != _MANUAL.get(signals.log.platform, np.inf))
        stays_down = holds_depth(signals) & (signals["depth"] > SUBMERGED) & (sinking > -_RISING)
        fails = [stays_down, holds_attitude(signals) & (tilt > _LEANING), automatic & (turning < _TURNING)]
        futile = (largest >= _FULL) & (asked >= _ASKING) & np.column_stack(fails)
        self._judged = self._judged or bool((automatic & ~np.isnan(turning + largest[:, 2])).any())
        confirmed = self._timer(futile.any(axis=1), signals.step)
        yield from shown("outputs", confirmed, _SCORE, partial(_cause, signals, futile, efforts, serves))

    def scope(self) -> Scope:
        """Where the frame is not known, the check of the thrusters says so."""
        return Scope(checked=("saturated outputs",) if self._judged else ())


def _cause(signals: Signals, futile: Bools, efforts: Floats, serves: Bools, row: int, start: float) -> Cause:
    vehicle, began, axis = signals.vehicle, max(start - _SECONDS, 0), int(futile[row].argmax())
    aim, name = list(_AIMS.items())[axis]
    who = "the rudder"
    if not (vehicle.rudder and aim == "turn"):
        who = f"thruster {vehicle.thrusters[int(np.nanargmax(efforts[row] * serves[:, axis]))].number}"
    text = f"{who} was held at its limit to {aim}, with too little effect"
    return Cause(
        kind="saturation",
        part="steering" if vehicle.rudder else "thrusters",
        summary=f"The outputs have been saturated since {clock(began)}: {text}.",
        brief="Outputs saturated",
        action="Surface or return, since no control is left in reserve. Look for a snag, bad trim or a failed drive.",
        advice="return",
        evidence=(signals.evidence(name, "effect", row, score=_SCORE, onset=began, text=text),),
    )
