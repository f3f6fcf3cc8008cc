"""What one mission shows of the vehicle's condition, before any comparison. No model has a part in it.

A level is `[value, standard error]`. A curve is `[xs, ys]`, the means of a few bins, so that missions can be compared
at equal speed or load. Drag is read from the thrust, and how thrust follows effort is seldom known. So it is measured
under four common laws (a T200's with its dead band, and powers of 1, 1.5 and 2), each with its misfit.
"""

import math

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import ThrusterCheck
from keelwatch.checks.thrusters.axes import axes_of, groups_of
from keelwatch.checks.thrusters.balance import Z90
from keelwatch.logbook.windows import SECONDS, Curve, Windows, curve, intercept, least_squares
from keelwatch.support.types import Floats, State
from keelwatch.vehicle.description import AXES, thrust

_UNDER_WAY = 0.25
"""m/s. Slower than this, a GPS's noise and the drift outweigh the thrust."""
_TURNING = 0.1
"""rad/s. A turn costs speed that is not the hull's drag."""
_CALM = 0.5
"""A ridge on the weather's terms, in windows. It leaves them at 0 on a run that never changes its heading."""
_SUBMERGED = 0.5
"""Metres. Nearer the surface, the vehicle may be partly out of the water."""
_LIGHT_LOAD = 0.15
"""The effort below which a propeller draws under 1% of its full power."""
_WELL_DRAINED = 0.04
"""The share of its voltage that a battery must lose to show its capacity: about a fifth of a lithium pack's charge."""


def measure(signals: Signals | None) -> State:
    """Each measure that the log can give, as JSON values."""
    if signals is None or (windows := Windows(signals)).count < 3:
        return {}
    found = _thrusters(signals) | _propulsion(windows) | _trim(windows) | _battery(windows) | _hull(windows)
    return {name: value for name, value in found.items() if value is not None}


def _thrusters(signals: Signals) -> State:
    """The shares are taken with no learned trim, so that a new model moves none of them."""
    vehicle, check = signals.vehicle, ThrusterCheck()
    if not vehicle.thrusters:
        return {}
    check.push(signals)
    partners = groups_of(axes_of(vehicle), len(vehicle.thrusters))
    groups = {place: group for group, places in enumerate(partners) for place in places}
    hours = np.count_nonzero(np.abs(thrust(signals.efforts[signals.armed])) > 0, axis=0) * signals.step / 3600
    return {
        "thrusters": {
            str(each.number): {
                "name": each.name,
                "share": each.share,
                "error": each.interval and round((each.interval[1] - each.interval[0]) / (2 * Z90), 4),
                "group": groups.get(place),
                "forward": abs(vehicle.thrusters[place].factors[0]),
                "hours": round(float(hours[place]), 5),
            }
            for place, each in enumerate(check.health())
        }
    }


class _Cruise:
    """The windows in which the vehicle runs straight, and what steady, calm running would have needed in them."""

    def __init__(self, windows: Windows) -> None:
        self.speed = speed = windows["surge" if "surge" in windows.signals else "speed"]
        self._rows = (speed > _UNDER_WAY) & ~(windows.mean(np.abs(windows.signals["yaw_rate"])) > _TURNING)
        # Wind and current push one way, so that their share of the thrust goes with the heading.
        heading = windows.signals["heading"]
        weather = np.nan_to_num(windows.mean(np.column_stack([np.cos(heading), np.sin(heading)])))
        self._terms = np.column_stack([windows.slope(speed), weather, speed, speed**2])

    def steady(self, values: Floats, *, cubic: bool = False) -> tuple[Curve | None, float]:
        """The values against speed, less acceleration and weather, and the share of their variance that is left."""
        terms, values = self._terms[self._rows], values[self._rows]
        if cubic:  # power is a constant load, and then drag times speed
            terms = np.column_stack([terms[:, :3], np.ones(len(terms)), terms[:, 3] * terms[:, 4]])
        fit = least_squares(terms, values, ridge=np.array([0, _CALM, _CALM, 0, 0]))
        if fit and fit[0][3] < 0:  # no hull is pulled along at low speed, so the linear term is held at 0
            fit = least_squares(terms, values, ridge=np.array([0, _CALM, _CALM, 1e12, 0]))
        if not fit:
            return None, 1.0
        left = np.nanvar(values - terms @ fit[0]) / max(float(np.nanvar(values)), 1e-30)
        return curve(self.speed[self._rows], values - terms[:, :3] @ fit[0][:3]), float(f"{left:.4g}")


def _propulsion(windows: Windows) -> State:
    signals, cruise = windows.signals, _Cruise(windows)
    power = windows.mean(signals["current"] * signals["voltage"]) if "voltage" in signals else windows["current"]
    power = power if np.fmax.reduce(power, initial=0) > 0 else power * np.nan  # a sensor that is not fitted reads 0
    found: State = {"power_at_speed": cruise.steady(power, cubic=True)[0]}
    shaking = [windows[name] ** 2 for axis in "xyz" if (name := f"vibration_{axis}") in signals]
    vibration = np.sqrt(np.sum(shaking, axis=0)) if shaking else power * np.nan
    if not signals.vehicle.thrusters:  # a ground station's table has no outputs, and the power stands for the load
        return found | {"vibration": curve(np.cbrt(power), vibration)}
    efforts, sizes = signals.efforts, np.abs(signals.efforts)
    laws = thrust(efforts), efforts, efforts * np.sqrt(sizes), efforts * sizes
    drags = [cruise.steady(signals.vehicle.demands(windows.mean(law))[:, 0]) for law in laws]
    # A propeller's power goes with the cube of its speed.
    squares, cubes = windows.mean((sizes * sizes).mean(axis=1)), windows.mean((sizes * sizes * sizes).mean(axis=1))
    load = np.where(cubes > _LIGHT_LOAD**3, np.cbrt(cubes), np.nan)
    light = cubes < (2.5 * _LIGHT_LOAD) ** 3
    return found | {
        "drags": drags if any(each for each, _ in drags) else None,
        "power_at_effort": curve(load, power),
        "idle_power": intercept(power[light], squares[light], cubes[light]) if "voltage" in signals else None,
        "vibration": curve(load, vibration),
    }


def _trim(windows: Windows) -> State:
    """The attitude, and the steady force and moments, that are left when the vehicle neither moves nor is pushed."""
    vehicle, thrusts, found = windows.signals.vehicle, windows.thrusts, {}
    afloat = windows["depth"] > _SUBMERGED if vehicle.dives else np.ones(windows.count, dtype=bool)
    pushes = [thrusts[afloat, axis] for axis in range(3) if vehicle.factors[:, axis].any()]
    for name in ("roll", "pitch"):
        found[f"{name}_trim"] = intercept(np.degrees(windows[name][afloat]), *pushes)
        if vehicle.factors[:, AXES.index(name)].any():
            found[f"{name}_moment"] = intercept(100 * thrusts[afloat, AXES.index(name)], *pushes)
    if vehicle.dives:
        sinking = windows.slope(windows["depth"])
        motion = sinking, sinking * np.abs(sinking), windows.slope(sinking), thrusts[:, 0]
        found["buoyancy"] = intercept(100 * thrusts[afloat, AXES.index("down")], *(term[afloat] for term in motion))
    return found


def _battery(windows: Windows) -> State:
    """The resistance is the fall in voltage for a rise in current. The capacity is the charge given for each volt."""
    volts, amps = windows["voltage"], windows["current"]
    rises = np.diff(amps)
    fit = least_squares(np.column_stack([rises, amps[1:] + amps[:-1]]), -np.diff(volts))
    if not fit or not fit[0][0] > 4 * fit[1][0]:
        return {}
    resistance, error = float(fit[0][0]), float(fit[1][0])
    found: State = {"battery_resistance": [resistance, error]}
    resting, charge = volts + resistance * amps, np.cumsum(np.nan_to_num(amps)) * windows.seconds / 3600
    if len(known := np.flatnonzero(~np.isnan(resting))) < 60 / SECONDS:
        return found
    parts = np.array_split(known, 7)
    level, used = (np.array([values[part].mean() for part in parts]) for values in (resting, charge))
    drops = -np.diff(level)
    if (drops > 0).all() and drops.sum() > _WELL_DRAINED * level[0]:
        found["battery_capacity"] = [(level[1:] + drops / 2).tolist(), (np.diff(used) / drops).tolist()]
    return found


def _hull(windows: Windows) -> State:
    """The pressure that the air in the hull would have at 20 °C."""
    pressure, temperature = windows["hull_pressure"] / 100, windows["hull_temperature"]
    if not math.isnan(np.fmax.reduce(temperature)):
        pressure = pressure * 293.15 / (273.15 + temperature.clip(-50, 150))
    return {"hull_pressure": intercept(np.where(pressure > 0, pressure, np.nan))}
