"""Each autopilot's dialect, over all the formats in which it logs."""

from keelwatch.vehicle.dialects import dataflash, mavlink, ulog
from keelwatch.vehicle.dialects.base import Dialect, Sources, merged
from keelwatch.vehicle.roles import Role

_DERIVED: Sources = {"armed": ["armed"], "leak": ["leak"]}
"""Readers work these out from events and status bits."""


def _autopilot(platform: str, *own: Sources, commands: str = "") -> Dialect:
    return Dialect(
        recognises=lambda log: log.platform == platform,
        sources=merged(_DERIVED, dataflash.EVERY_VEHICLE, mavlink.EVERY_VEHICLE, *own),
        roles={Role.FLAG: "NAMED_VALUE_*[*leak*]*.value NVF[*leak*].Value", Role.COMMAND: commands},
        others=Role.IGNORED,
        renames=True,
    )


DIALECTS = (
    _autopilot("ArduSub", dataflash.SUBMARINE, mavlink.SUBMARINE),
    _autopilot("ArduRover", dataflash.BOAT, mavlink.BOAT),
    _autopilot("PX4", ulog.PX4, mavlink.PX4, commands="actuator_motors.control[*] actuator_servos.control[*]"),
    _autopilot("general"),
)
