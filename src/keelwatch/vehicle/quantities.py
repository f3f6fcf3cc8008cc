"""The vocabulary: everything that Keelwatch knows a vehicle to measure. Axes are forward, right and down."""

import re
from dataclasses import dataclass, replace
from functools import cache

from keelwatch.vehicle.roles import Role


@dataclass(frozen=True)
class Quantity:
    """One thing that is measured or commanded. Where a vehicle has several, `{n}` stands for the number."""

    name: str
    label: str
    """As it is named in a sentence."""
    unit: str
    """The unit in which the checks get it."""
    part: str
    role: Role
    """The part that it plays in a model."""
    everyday_unit: str = ""
    """The unit in which users see it, if that is another."""
    lasts: bool = False
    """It is a state, which stands until it is logged again."""
    secondary: bool = False
    """Some formats of one vehicle leave it out, and a mission can be cleared without it."""

    @property
    def phrase(self) -> str:
        """The label with its article: "the roll rate", but "output 5"."""
        return self.label if re.fullmatch(r"(output|leak detector) \d+", self.label) else f"the {self.label}"

    @property
    def shown_unit(self) -> str:
        """The unit in which users see it."""
        return self.everyday_unit or self.unit


_RESPONSE, _SLOW, _COMMAND = Role.RESPONSE, Role.WANDERER, Role.COMMAND
_CONTEXT, _UNUSED = Role.POSITION, Role.IGNORED
_AXES = {"x": "forward", "y": "sideways", "z": "vertical"}

QUANTITIES = (
    Quantity("armed", "arming state", "", "autopilot", Role.ARMED, lasts=True),
    Quantity("mode", "flight mode", "", "autopilot", Role.SETTING, lasts=True),
    Quantity("leak", "leak detector", "", "hull", Role.FLAG, lasts=True),
    Quantity("leak_{n}", "leak detector {n}", "", "hull", Role.FLAG, lasts=True),
    Quantity("alarm", "vehicle's own alarm code", "", "autopilot", Role.FLAG, lasts=True),
    # Commands
    Quantity("output_{n}", "output {n}", "µs", "thrusters", _COMMAND),
    Quantity("motor_{n}", "effort of motor {n}", "", "thrusters", _UNUSED),
    Quantity("desired_roll", "roll demand", "rad", "autopilot", _UNUSED, "deg"),
    Quantity("desired_pitch", "pitch demand", "rad", "autopilot", _UNUSED, "deg"),
    Quantity("desired_heading", "heading demand", "rad", "autopilot", _UNUSED, "deg"),
    Quantity("desired_depth", "depth demand", "m", "autopilot", _UNUSED),
    # Actuators that report their position: each `x_demand` is the command, and `x` its feedback.
    Quantity("ballast_demand", "ballast demand", "ml", "buoyancy engine", _COMMAND),
    Quantity("ballast", "ballast", "ml", "buoyancy engine", _RESPONSE),
    Quantity("pitch_mass_demand", "pitch mass demand", "", "pitch actuator", _COMMAND),
    Quantity("pitch_mass", "position of the pitch mass", "", "pitch actuator", _RESPONSE),
    Quantity("roll_mass_demand", "roll mass demand", "deg", "roll actuator", _COMMAND),
    Quantity("roll_mass", "angle of the roll mass", "deg", "roll actuator", _RESPONSE),
    Quantity("rudder_demand", "rudder demand", "deg", "rudder", _COMMAND),
    Quantity("rudder", "rudder angle", "deg", "rudder", _RESPONSE),
    # Motion
    Quantity("roll", "roll", "rad", "motion", _RESPONSE, "deg"),
    Quantity("pitch", "pitch", "rad", "motion", _RESPONSE, "deg"),
    Quantity("heading", "heading", "rad", "compass", Role.ANGLE, "deg"),
    Quantity("roll_rate", "roll rate", "rad/s", "gyro", _RESPONSE, "deg/s"),
    Quantity("pitch_rate", "pitch rate", "rad/s", "gyro", _RESPONSE, "deg/s"),
    Quantity("yaw_rate", "rate of turn", "rad/s", "gyro", _RESPONSE, "deg/s"),
    Quantity("surge", "forward speed", "m/s", "motion", _RESPONSE),
    Quantity("sway", "sideways speed", "m/s", "motion", _RESPONSE),
    Quantity("heave", "rate of descent", "m/s", "motion", _RESPONSE),
    Quantity("speed", "speed over ground", "m/s", "GPS", _RESPONSE),
    Quantity("course", "course over ground", "rad", "GPS", _CONTEXT, "deg"),
    Quantity("depth", "depth", "m", "depth sensor", _CONTEXT),
    Quantity("water_pressure", "water pressure", "Pa", "depth sensor", _CONTEXT, "hPa"),
    Quantity("water_temperature", "water temperature", "°C", "depth sensor", _CONTEXT),
    *(Quantity(f"acceleration_{a}", f"{way} acceleration", "m/s²", "IMU", _UNUSED) for a, way in _AXES.items()),
    *(Quantity(f"field_{a}", f"{way} magnetic field", "mG", "compass", _CONTEXT) for a, way in _AXES.items()),
    *(
        Quantity(f"vibration_{a}", f"{way} vibration", "m/s²", "thrusters", _RESPONSE, secondary=True)
        for a, way in _AXES.items()
    ),
    # Power
    Quantity("voltage", "battery voltage", "V", "battery", _SLOW),
    Quantity("current", "battery current", "A", "battery", _RESPONSE),
    Quantity("voltage_{n}", "voltage of battery {n}", "V", "battery", _SLOW),
    Quantity("current_{n}", "current of battery {n}", "A", "battery", _RESPONSE),
    Quantity("charge_used", "charge used", "Ah", "battery", Role.CLOCK),
    Quantity("charge_left", "charge left", "%", "battery", Role.CLOCK),
    Quantity("battery_temperature", "battery temperature", "°C", "battery", _SLOW, secondary=True),
    Quantity("esc_current_{n}", "current of ESC {n}", "A", "thrusters", _RESPONSE),
    Quantity("esc_rpm_{n}", "speed of motor {n}", "rpm", "thrusters", _RESPONSE),
    Quantity("esc_temperature", "temperature of the ESC", "°C", "thrusters", _SLOW),
    Quantity("esc_temperature_{n}", "temperature of ESC {n}", "°C", "thrusters", _SLOW),
    Quantity("shaft_rpm_{n}", "speed of shaft {n}", "rpm", "thrusters", _RESPONSE),
    # Hull
    Quantity("hull_pressure", "pressure in the hull", "Pa", "hull", _SLOW, "hPa"),
    Quantity("hull_temperature", "temperature in the hull", "°C", "hull", _SLOW),
)

_BY_NAME = {quantity.name: quantity for quantity in QUANTITIES}


@cache
def quantity_named(name: str) -> Quantity | None:
    """The quantity with this name, such as "depth" or "esc_rpm_3"."""
    if not (numbered := re.fullmatch(r"(\w+)_([1-9]\d?)", name)):
        return None if "{" in name else _BY_NAME.get(name)
    family = _BY_NAME.get(f"{numbered[1]}_{{n}}")
    return family and replace(family, name=name, label=family.label.format(n=numbered[2]))
