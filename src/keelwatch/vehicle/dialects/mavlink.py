"""The names in MAVLink telemetry."""

from keelwatch.vehicle.dialects.base import Sources

_ESC = {"current": "current[{}] [cA]", "rpm": "rpm[{}] [rpm]", "temperature": "temperature[{}] [degC]"}


def _esc(what: str, number: int) -> list[str]:
    """ArduPilot's message and then PX4's. Each carries four ESCs."""
    first, place = (number - 1) // 4 * 4, (number - 1) % 4
    telemetry = f"ESC_TELEMETRY_{first + 1}_TO_{first + 4}.{_ESC[what].format(place)}"
    return [telemetry, f"ESC_{'INFO' if what == 'temperature' else 'STATUS'}[{first}].{what}[{place}]"]


def _imu(field: str, unit: str) -> list[str]:
    return [f"RAW_IMU[0].{field} [{unit}]", f"RAW_IMU.{field} [{unit}]", f"HIGHRES_IMU[0].{field}"]


EVERY_VEHICLE: Sources = {
    "mode": ["HEARTBEAT.custom_mode"],
    **{f"output_{n}": [f"SERVO_OUTPUT_RAW.servo{n}_raw"] for n in range(1, 17)},
    **{f"output_{n + 16}": [f"SERVO_OUTPUT_RAW[1].servo{n}_raw"] for n in range(1, 17)},
    "desired_roll": ["NAV_CONTROLLER_OUTPUT.nav_roll [deg]"],
    "desired_pitch": ["NAV_CONTROLLER_OUTPUT.nav_pitch [deg]"],
    "desired_heading": ["NAV_CONTROLLER_OUTPUT.nav_bearing [deg]"],
    "roll": ["ATTITUDE.roll [rad]"],
    "pitch": ["ATTITUDE.pitch [rad]"],
    "heading": ["ATTITUDE.yaw [rad]"],
    **{f"{axis}_rate": [f"ATTITUDE.{axis}speed [rad/s]"] for axis in ("roll", "pitch", "yaw")},
    **{f"acceleration_{axis}": _imu(f"{axis}acc", "mg") for axis in "xyz"},
    **{f"field_{axis}": _imu(f"{axis}mag", "mgauss") for axis in "xyz"},
    **{f"vibration_{axis}": [f"VIBRATION.vibration_{axis} [m/s/s]"] for axis in "xyz"},
    "voltage": ["BATTERY_STATUS[0].voltage", "BATTERY_STATUS[0].voltages[0]", "SYS_STATUS.voltage_battery"],
    "current": ["BATTERY_STATUS[0].current_battery", "SYS_STATUS.current_battery"],
    "charge_used": ["BATTERY_STATUS[0].current_consumed"],
    "charge_left": ["BATTERY_STATUS[0].battery_remaining", "SYS_STATUS.battery_remaining"],
    "battery_temperature": ["BATTERY_STATUS[0].temperature"],
    **{f"voltage_{n + 1}": [f"BATTERY_STATUS[{n}].voltage", f"BATTERY_STATUS[{n}].voltages[0]"] for n in range(1, 9)},
    **{f"current_{n + 1}": [f"BATTERY_STATUS[{n}].current_battery"] for n in range(1, 9)},
    **{f"esc_{what}_{n}": _esc(what, n) for what in _ESC for n in range(1, 33)},
    **{f"shaft_rpm_{n}": [f"RPM.rpm{n}"] for n in (1, 2)},
}

SUBMARINE: Sources = {
    "depth": ["-VFR_HUD.alt [m]", "-GLOBAL_POSITION_INT.relative_alt [mm]"],
    "heave": ["-VFR_HUD.climb [m/s]", "GLOBAL_POSITION_INT.vz [cm/s]"],
    "hull_pressure": ["SCALED_PRESSURE.press_abs [hPa]"],
    "hull_temperature": ["SCALED_PRESSURE.temperature [cdegC]"],
    "water_pressure": ["SCALED_PRESSURE2.press_abs [hPa]"],
    "water_temperature": ["SCALED_PRESSURE2.temperature [cdegC]"],
}

BOAT: Sources = {
    "speed": ["VFR_HUD.groundspeed [m/s]", "GPS_RAW_INT.vel [cm/s]"],
    "course": ["GPS_RAW_INT.cog [cdeg]"],
}

PX4: Sources = {"heave": ["-VFR_HUD.climb [m/s]"], **BOAT}
