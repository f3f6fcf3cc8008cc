"""Each thruster's health, from the vehicle's geometry."""

from keelwatch.checks.thrusters.check import ThrusterCheck
from keelwatch.checks.thrusters.health import ThrusterHealth, ThrusterHistory

__all__ = ["ThrusterCheck", "ThrusterHealth", "ThrusterHistory"]
