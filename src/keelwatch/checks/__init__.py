"""Checks that need no history: physics, and what is known of the vehicle. A model only sharpens them."""

from collections.abc import Sequence

from keelwatch.checks.actuators import ActuatorCheck
from keelwatch.checks.base import Check
from keelwatch.checks.leak import LeakCheck
from keelwatch.checks.own_alarm import OwnAlarmCheck
from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters import ThrusterCheck
from keelwatch.support.types import State

CHECKS: tuple[type[Check], ...] = (
    LeakCheck,
    ThrusterCheck,
    OwnAlarmCheck,
    ActuatorCheck,
)


def learn_baselines(missions: Sequence[Signals]) -> State:
    """What each check learns from a vehicle's healthy missions."""
    return {check.name: check.learn(missions) for check in CHECKS} if missions else {}
