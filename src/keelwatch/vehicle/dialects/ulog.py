"""The names in PX4's own logs."""

from keelwatch.vehicle.dialects.base import Sources

_ESC = {"current": "esc_current [A]", "rpm": "esc_rpm [rpm]", "temperature": "esc_temperature [degC]"}


def _first(topic: str, field: str) -> list[str]:
    return [f"{topic}.{field}", f"{topic}[0].{field}"]


PX4: Sources = {
    **{f"output_{n + 1}": _first("actuator_outputs", f"output[{n}]") for n in range(16)},
    **{f"motor_{n + 1}": [f"actuator_motors.control[{n}]"] for n in range(12)},
    "roll": ["vehicle_attitude.roll [rad]"],
    "pitch": ["vehicle_attitude.pitch [rad]"],
    "heading": ["vehicle_attitude.yaw [rad]"],
    **{f"{axis}_rate": [f"sensor_combined.gyro_rad[{n}] [rad/s]"] for n, axis in enumerate(("roll", "pitch", "yaw"))},
    **{f"acceleration_{axis}": [f"sensor_combined.accelerometer_m_s2[{n}] [m/s/s]"] for n, axis in enumerate("xyz")},
    "vibration_z": _first("vehicle_imu_status", "accel_vibration_metric [m/s/s]"),
    "speed": ["vehicle_gps_position.vel_m_s [m/s]"],
    "heave": ["vehicle_local_position.vz [m/s]"],
    "voltage": _first("battery_status", "voltage_v [V]"),
    "current": _first("battery_status", "current_a [A]"),
    "charge_used": _first("battery_status", "discharged_mah [mAh]"),
    **{f"voltage_{n + 1}": [f"battery_status[{n}].voltage_v [V]"] for n in range(1, 4)},
    **{f"current_{n + 1}": [f"battery_status[{n}].current_a [A]"] for n in range(1, 4)},
    **{f"esc_{what}_{n + 1}": [f"esc_status.esc[{n}].{field}"] for what, field in _ESC.items() for n in range(12)},
}
