"""The role that a channel's name suggests. The channel's values then confirm it, or keep the sensor watched."""

import re

from keelwatch.vehicle.names import CURRENT, RPM, VIBRATION, VOLTAGE, name_words, names_a_leak
from keelwatch.vehicle.roles import Role


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LABEL = _words("label labels anomaly changepoint class")
_CLOCK = _words("time timestamp stamp index idx seq sequence counter uptime unnamed")
_CHARGE = _words("consumed mah wh remaining soc odometer hobbs")
_WARNING = _words("alarm alert leak fault error err warning flag")
_FIXED = _words("bias offset zero param setting mode id")
_OPERATOR = _words("light lights lamp camera cam gimbal gain satellites sats nsats hdop vdop rssi button buttons")
_DEMAND = _words("cmd command commanded setpoint sp demand desired des target")
_CONTROL = _words("throttle thr pwm rcou servo steering steer rudder helm elevator aileron joy joystick stick")
_TEMPERATURE = _words("temp temperature thermocouple")
_MEASURED = CURRENT | RPM | VOLTAGE | VIBRATION | _TEMPERATURE | _words("measured feedback fb actual pressure power")
_PLACE = _words("lat latitude lon lng longitude alt altitude northing easting wind waypoint wp")
_FRAME = _words("ned enu utm north east")
_POSITION, _AXIS = _words("pos position pose"), _words("x y z n e")
_MOTION = _words("rate vel velocity speed dot acc accel vx vy vz v error err gyro w moment torque")
_HEADING = _words("yaw heading hdg course cog psi bearing")
_SLOW = _TEMPERATURE | VOLTAGE | _words("humidity battery batt")


def guess_role(name: str) -> tuple[Role, str] | None:
    """The role that a name suggests, and why. A word for a measurement outranks every other word."""
    words = name_words(name)
    if words & _LABEL:
        return Role.IGNORED, "named like a label"
    if names_a_leak(name):
        return None
    if words & _CHARGE and not words & (_TEMPERATURE | _WARNING):
        return Role.CLOCK, "named like a count of what has been used"
    if words & _MEASURED and not words & _DEMAND:
        is_slow = words & _SLOW and not words & (CURRENT | {"power"})
        return (Role.WANDERER, "named like a temperature or a battery") if is_slow else None
    if words & _CLOCK and not words & _WARNING:
        return Role.CLOCK, "named like a clock or counter"
    if words & _OPERATOR or words >= {"tether", "turns"}:
        return Role.SETTING, "named like an operator's setting"
    if words & (_DEMAND | _CONTROL) or names_a_demand(name):
        return Role.COMMAND, "named like a command"
    is_place = words & (_PLACE | _FRAME) or words in ({"x"}, {"y"}) or (words & _POSITION and words & _AXIS)
    if is_place and ("wind" in words or not words & _MOTION):
        return Role.POSITION, "named like a position or the environment"
    if names_a_heading(name):
        return Role.ANGLE, "named like a heading"
    return (Role.WANDERER, "named like a temperature or a battery") if words & _SLOW else None


def names_a_demand(name: str) -> bool:
    """Whether it is surely what was asked for, where `rudder` may as well be what the rudder did."""
    return bool(name_words(name) & _DEMAND or re.match(r"c_[a-z]{3}", name))  # the prefix is that of gliders


def names_a_heading(name: str) -> bool:
    """Whether it is a direction, and not the rate at which one changes."""
    words = name_words(name)
    return bool(words & _HEADING and not words & (_MOTION | _MEASURED - {"measured", "actual"}))


def names_a_fixed_setting(name: str) -> bool:
    """Whether a channel that never changes within a mission is a parameter, and not an alarm that stayed off."""
    words = name_words(name)
    return bool(words & _FIXED and not words & _WARNING)


def names_a_code(name: str) -> bool:
    """Whether its values are labels or bits, so that the smallest change means something."""
    return bool(name_words(name) & (_WARNING | {"status", "state", "code", "flags", "bits", "mask", "health"}))


def names_a_temperature(name: str) -> bool:
    """Whether it is a temperature, whose level matters however slowly it was reached."""
    return bool(name_words(name) & _TEMPERATURE)


def names_a_battery_level(name: str, unit: str) -> bool:
    """Whether a slow channel shows how much charge is left."""
    words = name_words(name)
    if words & _TEMPERATURE or names_a_leak(name):
        return False
    return unit.casefold() in ("v", "mv") or bool(words & (VOLTAGE | {"battery", "batt"}))
