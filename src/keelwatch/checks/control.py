"""Lost control of attitude, heading or depth, and a boat that has capsized."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from keelwatch.checks.base import Cause, Scope, Symptom
from keelwatch.checks.memory import Peak, Timer
from keelwatch.checks.motion import SUBMERGED, holds_attitude, holds_depth, tilt_error, wrapped
from keelwatch.checks.periodic import PeriodicCheck, shown
from keelwatch.checks.signals import Signals
from keelwatch.logs.vehicle.profiles import ARDUROVER, ARDUSUB
from keelwatch.support.types import Bools, Floats, State
from keelwatch.support.words import clock, series
from keelwatch.vehicle.description import AXES

_ANGLE_LIMIT, _ANGLE_SECONDS = np.radians(30), 2.0
"""Those of ArduSub's own crash check, which is off by default."""
_MOST_LEAN = np.radians(45)
"""What a pilot may ask for (ANGLE_MAX). It is allowed for where the demand is not logged."""
_DEPTH_LIMIT = 1.0  # m
_SECONDS = 5.0
"""A small vehicle reverses a turn or a dive in a second or two."""
_HARD = 0.5
"""Of the full effort on an axis."""
_TURNING, _SINKING = 0.1, 0.05  # rad/s and m/s, clear of the sensors' noise
_CAPSIZED = np.radians(100)
"""A sailing boat may be knocked down to 90° and come up again."""
_DOWN, _YAW = AXES.index("down"), AXES.index("yaw")


class ControlCheck(PeriodicCheck):
    """Lost control is a consequence, so it never leads over a fault that explains it."""

    name = "control"

    def __init__(self, baseline: State | None = None) -> None:
        super().__init__(baseline)
        self._timers = {"attitude": Timer(_ANGLE_SECONDS), "heading": Timer(_SECONDS), "depth": Timer(_SECONDS)}
        self._was_upright = Peak()
        self._judged: set[str] = set()
        self._is_submarine = False

    def judge(self, signals: Signals) -> Iterator[Symptom]:
        """One symptom for each thing that is not held."""
        self._is_submarine = signals.log.platform == ARDUSUB
        if self._is_submarine:
            yield from self._submarine(signals)
        elif "roll" in signals and _is_boat(signals):
            tilt = tilt_error(signals)
            upright = self._was_upright(1.0 * (tilt < _ANGLE_LIMIT)) > 0  # or else its sensor is mounted upside down
            words = partial(_tilted, tilt)
            yield from self._lost(
                signals, "attitude", signals.running & upright, tilt > _CAPSIZED, tilt / _CAPSIZED, words
            )

    def scope(self) -> Scope:
        """Only what the autopilot was holding can have been lost."""
        if not self._is_submarine:
            return Scope(checked=("capsizing",) if self._judged else ())
        if held := [name for name in self._timers if name in self._judged]:
            return Scope(checked=(f"control of {series(held)}",))
        return Scope(unchecked=("control (the autopilot held nothing under water)",))

    def _submarine(self, signals: Signals) -> Iterator[Symptom]:
        depth, demands = signals["depth"], signals.demands
        holding = holds_attitude(signals) & ~(depth < SUBMERGED / 2)  # it may be lifted out while it is armed
        tilt = tilt_error(signals)
        limit = _ANGLE_LIMIT + _MOST_LEAN * np.isnan(signals["desired_roll"])
        known = holding & ~np.isnan(tilt)
        yield from self._lost(signals, "attitude", known, tilt > limit, tilt / limit, partial(_tilted, tilt))

        error, rate = wrapped(signals["desired_heading"] - signals["heading"]), signals["yaw_rate"]
        # In a fast turn the target runs ahead of a sound vehicle, which is then still turning towards it.
        lost = (np.abs(error) > _ANGLE_LIMIT) & (rate * np.sign(error) < _TURNING / 2)
        lost |= (np.abs(demands[:, _YAW]) > _HARD) & (rate * np.sign(demands[:, _YAW]) < -_TURNING)
        known = holding & ~np.isnan(rate + np.fmax(error, demands[:, _YAW]))
        yield from self._lost(signals, "heading", known, lost, np.abs(error) / _ANGLE_LIMIT, partial(_turned, rate))

        error, rate = signals["desired_depth"] - depth, signals["heave"]
        # It must be moving away, since the bottom or a hull overhead may rightly stop it.
        lost = (np.abs(error) > _DEPTH_LIMIT) & (rate * np.sign(error) < -_SINKING)
        lost |= (np.abs(demands[:, _DOWN]) > _HARD) & (rate * np.sign(demands[:, _DOWN]) < -_SINKING)
        known = holds_depth(signals) & (depth > SUBMERGED) & ~np.isnan(rate + np.fmax(error, demands[:, _DOWN]))
        yield from self._lost(signals, "depth", known, lost, np.abs(error) / _DEPTH_LIMIT, partial(_sank, rate))

    def _lost(
        self, signals: Signals, held: str, known: Bools, lost: Bools, ratio: Floats, words: Callable[[int], str]
    ) -> Iterator[Symptom]:
        if held not in self._judged and known.any():
            self._judged.add(held)
        timer = self._timers[held]
        cause = partial(_cause, signals, held, timer, ratio, words)
        return shown(held, timer(known & lost, signals.step), ratio, cause)


def _is_boat(signals: Signals) -> bool:
    return signals.log.platform == ARDUROVER or (bool(signals.vehicle.thrusters) and not signals.vehicle.dives)


def _tilted(tilt: Floats, row: int) -> str:
    if tilt[row] > 3 * np.pi / 4:
        return "the vehicle was upside down"
    return f"the vehicle tilted {np.degrees(tilt[row]):.0f}° from where it should be"


def _turned(rate: Floats, row: int) -> str:
    if abs(rate[row]) < _TURNING:
        return "the vehicle did not turn to the heading that was asked for"
    return f"the vehicle turned at {np.degrees(abs(rate[row])):.0f}°/s against the autopilot"


def _sank(rate: Floats, row: int) -> str:
    return f"the vehicle {'sank' if rate[row] > 0 else 'rose'} at {abs(rate[row]):.2f} m/s against the autopilot"


def _cause(
    signals: Signals, held: str, timer: Timer, ratio: Floats, words: Callable[[int], str], row: int, start: float
) -> Cause:
    began, text, name = timer.began(start), words(row), "roll" if held == "attitude" else held
    action = "Switch to manual and surface. Check the thrusters' directions, the trim and the tether."
    return Cause(
        kind="lost control",
        part=held,
        summary=f"Control of {held} was lost at {clock(began)}: {text}.",
        brief=f"Lost control of {held}",
        action="Stop the motors and recover the boat." if _is_boat(signals) else action,
        advice="return",
        evidence=(signals.evidence(name, "level", row, score=np.fmax(ratio[row], 1), onset=began, text=text),),
    )
