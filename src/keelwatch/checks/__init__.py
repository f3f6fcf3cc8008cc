"""Checks that need no history: physics, and what is known of the vehicle. A model only sharpens them."""

from collections.abc import Sequence

from keelwatch.checks.actuators import ActuatorCheck
from keelwatch.checks.autopilot import AutopilotCheck
from keelwatch.checks.base import Check
from keelwatch.checks.battery import BatteryCheck
from keelwatch.checks.buoyancy import BuoyancyCheck
from keelwatch.checks.compass import CompassCheck
from keelwatch.checks.control import ControlCheck
from keelwatch.checks.depth import DepthCheck
from keelwatch.checks.heat import HeatCheck
from keelwatch.checks.hull import HullCheck
from keelwatch.checks.leak import LeakCheck
from keelwatch.checks.own_alarm import OwnAlarmCheck
from keelwatch.checks.ranges import RangeCheck
from keelwatch.checks.saturation import SaturationCheck
from keelwatch.checks.sensors import SensorCheck
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import ThrusterCheck
from keelwatch.support.types import State

CHECKS: tuple[type[Check], ...] = (
    LeakCheck,
    ThrusterCheck,
    BuoyancyCheck,
    HullCheck,
    SensorCheck,
    RangeCheck,
    DepthCheck,
    CompassCheck,
    ControlCheck,
    SaturationCheck,
    BatteryCheck,
    HeatCheck,
    AutopilotCheck,
    OwnAlarmCheck,
    ActuatorCheck,
)

KINDS = (
    "leak", "weak thruster", "dead thruster", "reversed thruster", "lost propulsion", "lost steering", "stuck actuator",
    "flooding", "hull pressure", "frozen sensor", "silent sensor", "impossible reading", "depth error", "compass error",
    "lost control", "saturation", "low battery", "battery sag", "overheating", "autopilot error", "own alarm",
)  # fmt: skip
"""What the checks can find. The user may give advice of their own for each."""


def learn_baselines(missions: Sequence[Signals]) -> State:
    """What each check learns from a vehicle's healthy missions."""
    return {check.name: check.learn(missions) for check in CHECKS} if missions else {}
