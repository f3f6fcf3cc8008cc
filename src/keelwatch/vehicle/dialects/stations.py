"""The tables that ground stations write. Cockpit's MAVLink fields are read to a telemetry log's names instead."""

from keelwatch.vehicle.dialects.base import Dialect
from keelwatch.vehicle.roles import Role

# Distances, speeds and temperatures are in the units of the operator's screen, so they get a role and no quantity.
QGROUNDCONTROL = Dialect(
    recognises=lambda log: log.platform == "QGroundControl",
    sources={
        "roll": ["roll [deg]"],
        "pitch": ["pitch [deg]"],
        "heading": ["heading [deg]"],
        **{f"vibration_{axis}": [f"vibration.{axis}Axis [m/s/s]"] for axis in "xyz"},
        "voltage": ["battery0.voltage [V]", "battery.voltage [V]"],
        "current": ["battery0.current [A]", "battery.current [A]"],
        "voltage_2": ["battery1.voltage [V]", "battery2.voltage [V]"],
        "current_2": ["battery1.current [A]", "battery2.current [A]"],
        "charge_used": ["battery0.mahConsumed [mAh]", "battery.mahConsumed [mAh]"],
        "charge_left": ["battery0.percentRemaining [%]", "battery.percentRemaining [%]"],
    },
    roles={
        Role.COMMAND: "throttlePct",
        Role.RESPONSE: "climbRate rollRate pitchRate yawRate escStatus.rpm? escStatus.current?",
        Role.WANDERER: "temperature.temperature1 hygrometer.humidity",  # inside the hull
        Role.POSITION: "altitude* gps*.lat gps*.lon localPosition.? temperature.temperature2",
        Role.SETTING: "apmSubInfo.*",  # lights, camera tilt, gain, tether turns
    },
    others=Role.IGNORED,
    step=1.0,  # it writes a row a second
    hold=5.0,
)

COCKPIT = Dialect(
    recognises=lambda log: log.platform == "Cockpit",
    sources={
        "roll": ["Roll"],
        "pitch": ["Pitch"],
        "heading": ["Heading"],
        "depth": ["Depth"],
        "voltage": ["Battery voltage"],
        "current": ["Battery current"],
    },
    roles={Role.POSITION: "Latitude Longitude", Role.SETTING: "GPS* *light* *tilt* *gain* *tether*"},
    step=1.0,
    hold=5.0,
)
