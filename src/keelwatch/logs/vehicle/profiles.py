"""Which of an autopilot's hundreds of channels matter, and the part that each plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from keelwatch.logs.recording import Channel, matching

ARMED, LEAK = "armed", "leak"
"""The channels that readers work out from events and status bits."""
NO_LEAK_DETECTOR = "Leak detection is off (LEAKn_PIN, LEAKn_TYPE, FS_LEAK_ENABLE), so a leak would not be reported."

# Globs by role. In each, DataFlash names come first, then MAVLink's, then ULog's.
_EVERY_VEHICLE = {
    "armed": ARMED,
    "flag": f"{LEAK} NAMED_VALUE_*[*leak*]*.value NVF[*leak*].Value",
    "response": """
        ATT.Roll ATT.Pitch IMU[0].Gyr? IMU[0].Acc? IMU.Gyr? IMU.Acc? VIBE[0].Vibe? VIBE.Vibe?
        BAT[?].Curr BAT.Curr ESC[*].RPM ESC[*].Curr RPM.rpm? RPM[?].RPM
        ATTITUDE.roll ATTITUDE.pitch ATTITUDE.*speed RAW_IMU[0].?acc HIGHRES_IMU[0].?acc VIBRATION.vibration_?
        BATTERY_STATUS[?].current_battery ESC_TELEMETRY*.rpm[?] ESC_TELEMETRY*.current[?]
        ESC_STATUS[*].rpm[?] ESC_STATUS[*].current[?]
        vehicle_attitude.roll vehicle_attitude.pitch sensor_combined.gyro_rad[?] sensor_combined.accelerometer_m_s2[?]
        vehicle_imu_status.accel_vibration_metric battery_status.current_a battery_status[?].current_a
        esc_status.esc[*].esc_rpm esc_status.esc[*].esc_current
    """,
    "wanderer": """
        BAT[?].Volt BAT.Volt ESC[*].Temp
        BATTERY_STATUS[?].voltages[0] ESC_TELEMETRY*.temperature[?]
        battery_status.voltage_v battery_status[?].voltage_v esc_status.esc[*].esc_temperature
    """,
}


@dataclass(frozen=True)
class Profile:
    """What a kind of vehicle adds to the channels that matter on every vehicle."""

    name: str
    outputs: Sequence[int]
    """The servo outputs that drive it, where the log's parameters do not say."""
    roles: Mapping[str, str] = field(default_factory=dict)


# The first barometer is inside the hull, where a change means a leak or heat, and another gives the depth.
ARDUSUB = Profile(
    "ArduSub",
    range(1, 9),
    {
        "response": "CTUN.CRt VFR_HUD.climb",
        "wanderer": """
            BARO[?].Press BAR?.Press BARO[0].Temp BARO.Temp
            SCALED_PRESSURE.press_abs SCALED_PRESSURE?.press_abs SCALED_PRESSURE.temperature
        """,
        "position": "CTUN.Alt VFR_HUD.alt",
    },
)
ARDUROVER = Profile("ArduRover", range(1, 5), {"response": "GPS[0].Spd GPS.Spd VFR_HUD.groundspeed"})
PX4 = Profile(
    "PX4",
    range(1, 9),
    {
        "command": "actuator_motors.control[*] actuator_servos.control[*] actuator_outputs.output[*]"
        " actuator_outputs[?].output[*]",
        "response": "VFR_HUD.groundspeed VFR_HUD.climb vehicle_gps_position.vel_m_s vehicle_local_position.vz",
    },
)
OTHER = Profile("general", range(1, 9))

_ROS = {
    "command": "*thruster.data *thrust.data *thrusters.data[*] *control_input* */rc/out.channels[*]",
    "position": "*.position.x *.position.y *pose.x *pose.y *target.x *target.y *target.theta"
    " *desired_heading* *desired_yaw*",
    "angle": "*pose.theta",
    "armed": "*/mavros/state.armed",
    "ignored": """
        *covariance[*] *.layout.* *orientation.w *orientation.x *orientation.y *orientation.z
        /rosout* /parameter_events* /diagnostics* /clock* /statistics* *camera_info* *waypoint* *obstacle* *goal*
        *gain.data *sigma.data
    """,
}
"""A later role overrules an earlier one."""

_SERVO_OUTPUTS = ("RCOU.C{}", "RCO2.C{}", "SERVO_OUTPUT_RAW.servo{}_raw")
_DRIVES = frozenset([26, *range(33, 41), 70, 73, 74, *range(82, 86)])
"""Values of ArduPilot's SERVOn_FUNCTION: steering, motors 1 to 8, throttle, left and right, motors 9 to 12."""
_STAND_INS = {
    "BATTERY_STATUS[0].current_battery": "SYS_STATUS.current_battery",
    "BATTERY_STATUS[0].voltages[0]": "SYS_STATUS.voltage_battery",
}
"""Channels that take another's role where it is not logged."""


def hints(profile: Profile, channels: Mapping[str, Channel], parameters: Mapping[str, float]) -> dict[str, str]:
    """A role for each channel: "ignored" for most."""
    roles = dict.fromkeys(channels, "ignored")
    names = [*channels, *_STAND_INS]
    for role, globs in (*_EVERY_VEHICLE.items(), *profile.roles.items()):
        roles |= dict.fromkeys(matching(names, globs.split()), role)
    for name, stand_in in _STAND_INS.items():
        if name not in channels:
            roles[stand_in] = roles[name]
    for output in range(1, 33):
        function = parameters.get(f"SERVO{output}_FUNCTION")
        if output in profile.outputs if function is None else function in _DRIVES:
            roles |= {pattern.format(output): "command" for pattern in _SERVO_OUTPUTS}
    if "actuator_motors.control[0]" in channels:  # the outputs are then the same commands again, as pulse widths
        roles |= dict.fromkeys(matching(channels, ["actuator_outputs*"]), "ignored")
    if not any(roles[name] == "response" for name in channels):  # a choice of channels that the table does not know
        return {name: roles[name] for name in channels if roles[name] != "ignored"}
    # A sensor that is not fitted reads zero. Whether it is, all the healthy logs together can tell, and one cannot.
    return {
        name: roles[name]
        for name, channel in channels.items()
        if roles[name] not in ("response", "wanderer") or channel.values.any()
    }


def ros_hints(channels: Mapping[str, Channel]) -> dict[str, str]:
    """Roles for the channels that ROS's conventions name. The rest are inferred, as a table's are."""
    return {name: role for role, globs in _ROS.items() for name in matching(channels, globs.split())}


def tells_of_leak(message: str) -> bool:
    """Whether an autopilot's text is its warning of a leak."""
    return message.casefold().startswith("leak detected")


def remarks(profile: Profile, channels: Mapping[str, Channel], parameters: Mapping[str, float]) -> list[str]:
    """What the user should know about the vehicle's state and set-up."""
    notes = []
    if ARMED in channels and not channels[ARMED].values.any():
        notes.append("The vehicle is never armed in this log.")
    if profile is ARDUSUB:
        # A detector needs a pin and a type. Firmware that knows a pin's type fills it in before the log is written.
        off = [-1 in (parameters.get(f"LEAK{n}_PIN"), parameters.get(f"LEAK{n}_TYPE")) for n in (1, 2, 3)]
        if parameters.get("FS_LEAK_ENABLE") == 0 or all(off):
            notes.append(NO_LEAK_DETECTOR)
    return notes
