"""How the vehicle moves, and what its autopilot is holding."""

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.logs.vehicle.profiles import ARDUROVER, ARDUSUB, OTHER, PX4
from keelwatch.support.types import Bools, Floats

AUTOPILOTS = (ARDUSUB, ARDUROVER, PX4, OTHER)
"""Platforms whose signs and units are fixed by the firmware. Those of a table may be wrong."""
WATER_WEIGHT = 1e4
"""Pascals for each metre of depth, to within 2% in fresh water and in the sea."""
SUBMERGED = 0.5
"""Metres. Nearer the surface, waves and the frame's emergence upset the balance of forces."""

_DEPTH_MODES = np.array([2, 3, 4, 7, 16, 21])
"""ArduSub's depth hold, auto, guided, circle, position hold and surftrak."""
_STABILISED_MODES = np.array([0, 9, *_DEPTH_MODES])
"""With stabilise and surface, those in which it holds an attitude and a heading."""


def holds_attitude(signals: Signals) -> Bools:
    """The rows in which ArduSub holds roll, pitch and heading."""
    return _in_mode(signals, _STABILISED_MODES)


def holds_depth(signals: Signals) -> Bools:
    """The rows in which ArduSub holds a depth."""
    return _in_mode(signals, _DEPTH_MODES)


def _in_mode(signals: Signals, modes: Floats) -> Bools:
    if signals.log.platform != ARDUSUB:
        return np.zeros(len(signals), dtype=bool)
    rows: Bools = signals.running & (signals["mode"][:, None] == modes).any(axis=1)
    return rows


def or_zero(signals: Signals, quantity: str) -> Floats:
    """A quantity, with 0 where it is missing."""
    values = signals[quantity]
    return np.where(np.isnan(values), 0.0, values)


def wrapped(angle: Floats) -> Floats:
    """The same angles between -π and π."""
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


def tilt_error(signals: Signals) -> Floats:
    """The angle between where down is and where it should be: as demanded, or else level."""
    roll, pitch = signals["roll"] - or_zero(signals, "desired_roll"), signals["pitch"]
    wanted = or_zero(signals, "desired_pitch")
    cosine = np.sin(pitch) * np.sin(wanted) + np.cos(pitch) * np.cos(wanted) * np.cos(roll)
    angle: Floats = np.arccos(np.minimum(np.maximum(cosine, -1), 1))
    return angle


def descent(signals: Signals) -> Floats:
    """The rate of descent. A velocity log gives speeds on the vehicle's axes, and an autopilot on the earth's."""
    if "surge" not in signals:
        return signals["heave"]
    roll, pitch = or_zero(signals, "roll"), or_zero(signals, "pitch")
    across = signals["heave"] * np.cos(roll) + or_zero(signals, "sway") * np.sin(roll)
    rate: Floats = across * np.cos(pitch) - signals["surge"] * np.sin(pitch)
    return rate
