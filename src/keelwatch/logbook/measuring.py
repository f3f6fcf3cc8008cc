"""What one mission shows of the vehicle's condition, before any comparison. No model has a part in it.

A level is `[value, standard error]`. A curve is `[xs, ys]`, the means of a few bins, so that missions can be compared
at equal speed or load.
"""

import math

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import ThrusterCheck
from keelwatch.checks.thrusters.axes import axes_of, groups_of
from keelwatch.logbook.windows import SECONDS, Windows, curve, intercept, least_squares
from keelwatch.support.types import Floats, State
from keelwatch.vehicle.description import AXES, thrust

_UNDER_WAY = 0.25
"""m/s. Slower than this, a GPS's noise and the drift outweigh the thrust."""
_TURNING = 0.1
"""rad/s. A turn costs speed that is not the hull's drag."""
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
    groups = {place: group for group, places in enumerate(groups_of(axes_of(vehicle))) for place in places}
    hours = np.count_nonzero(np.abs(thrust(signals.efforts[signals.armed])) > 0, axis=0) * signals.step / 3600
    return {
        "thrusters": {
            str(each.number): {
                "name": each.name,
                "share": each.share,
                "group": groups.get(place),
                "forward": abs(vehicle.thrusters[place].factors[0]),
                "hours": round(float(hours[place]), 5),
            }
            for place, each in enumerate(check.health())
        }
    }


def _propulsion(windows: Windows) -> State:
    signals = windows.signals
    speed = windows["surge" if "surge" in signals else "speed"]
    power = windows.mean(signals["current"] * signals["voltage"]) if "voltage" in signals else windows["current"]
    power = power if np.fmax.reduce(power, initial=0) > 0 else power * np.nan  # a sensor that is not fitted reads 0
    rate = windows.mean(np.abs(signals["yaw_rate"]))
    cruising = (speed > _UNDER_WAY) & ~(rate > _TURNING)

    def net_of_acceleration(values: Floats) -> Floats:
        terms = np.column_stack([windows.slope(speed), speed, speed**2, speed**3])
        fit = least_squares(terms[cruising], values[cruising])
        return np.where(cruising, values - fit[0][0] * terms[:, 0], np.nan) if fit else values * np.nan

    found: State = {"power_at_speed": curve(speed, net_of_acceleration(power))}
    if not signals.vehicle.thrusters:
        return found
    sizes = np.abs(signals.efforts)
    # A propeller's power goes with the cube of its speed.
    squares, cubes = windows.mean((sizes * sizes).mean(axis=1)), windows.mean((sizes * sizes * sizes).mean(axis=1))
    load = np.where(cubes > _LIGHT_LOAD**3, np.cbrt(cubes), np.nan)
    shaking = sum(windows[f"vibration_{axis}"] ** 2 for axis in "xyz" if f"vibration_{axis}" in signals)
    light = cubes < (2.5 * _LIGHT_LOAD) ** 3
    return found | {
        "drag": curve(speed, net_of_acceleration(windows.thrusts[:, 0])),
        "power_at_effort": curve(load, power),
        "idle_power": intercept(power[light], squares[light], cubes[light]) if "voltage" in signals else None,
        "vibration": curve(load, np.sqrt(shaking + 0 * load)),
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
