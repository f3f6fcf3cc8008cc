"""The names in ArduPilot's own logs. Firmware up to 4.0 writes no instance numbers."""

from keelwatch.vehicle.dialects.base import Sources

_RATES = {"roll_rate": ("X", "R"), "pitch_rate": ("Y", "P"), "yaw_rate": ("Z", "Y")}
_ESC = {"current": "Curr [A]", "rpm": "RPM [rpm]", "temperature": "Temp [degC]"}


def _first(message: str, field: str) -> list[str]:
    return [f"{message}[0].{field}", f"{message}.{field}"]


def _esc(number: int, field: str) -> list[str]:
    return [f"ESC[{number - 1}].{field}", f"ESC{number}.{field}", f"CESC[{number - 1}].{field}"]


EVERY_VEHICLE: Sources = {
    "mode": ["MODE.ModeNum", "MODE.Mode"],
    **{f"output_{n}": [f"{message}.C{n}" for message in ("RCOU", "RCO2", "RCO3")] for n in range(1, 33)},
    "desired_roll": ["ATT.DesRoll [deg]"],
    "desired_pitch": ["ATT.DesPitch [deg]"],
    "desired_heading": ["ATT.DesYaw [deg]"],
    "roll": ["ATT.Roll [deg]"],
    "pitch": ["ATT.Pitch [deg]"],
    "heading": ["ATT.Yaw [deg]"],
    **{rate: [*_first("IMU", f"Gyr{axis} [rad/s]"), f"RATE.{own} [deg/s]"] for rate, (axis, own) in _RATES.items()},
    **{f"acceleration_{axis}": _first("IMU", f"Acc{axis.upper()} [m/s/s]") for axis in "xyz"},
    **{f"field_{axis}": _first("MAG", f"Mag{axis.upper()} [mgauss]") for axis in "xyz"},
    **{f"vibration_{axis}": _first("VIBE", f"Vibe{axis.upper()} [m/s/s]") for axis in "xyz"},
    "voltage": _first("BAT", "Volt [V]"),
    "current": _first("BAT", "Curr [A]"),
    "charge_used": _first("BAT", "CurrTot [mAh]"),
    "charge_left": _first("BAT", "RemPct [%]"),
    "battery_temperature": _first("BAT", "Temp [degC]"),
    **{f"voltage_{n}": [f"BAT[{n - 1}].Volt [V]", f"BAT{n}.Volt [V]"] for n in range(2, 10)},
    **{f"current_{n}": [f"BAT[{n - 1}].Curr [A]", f"BAT{n}.Curr [A]"] for n in range(2, 10)},
    **{f"esc_{what}_{n}": _esc(n, field) for what, field in _ESC.items() for n in range(1, 33)},
    **{f"shaft_rpm_{n}": [f"RPM[{n - 1}].RPM", f"RPM.rpm{n}"] for n in (1, 2)},
}

# The first barometer is inside the hull, where a change means a leak or heat, and the second gives the depth.
SUBMARINE: Sources = {
    "depth": ["-CTUN.Alt [m]"],
    "desired_depth": ["-CTUN.DAlt [m]"],
    "heave": ["-CTUN.CRt [cm/s]"],
    "hull_pressure": _first("BARO", "Press [Pa]"),
    "hull_temperature": _first("BARO", "Temp [degC]"),
    "water_pressure": ["BARO[1].Press [Pa]", "BAR2.Press [Pa]"],
    "water_temperature": ["BARO[1].Temp [degC]", "BAR2.Temp [degC]"],
}

BOAT: Sources = {
    "speed": _first("GPS", "Spd [m/s]"),
    "course": _first("GPS", "GCrs [deg]"),
}
