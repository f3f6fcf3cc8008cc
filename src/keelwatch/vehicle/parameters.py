"""A vehicle's geometry, from its autopilot's parameters."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from keelwatch.logs.recording import Recording
from keelwatch.vehicle.description import PARAMETERS, Actuator, Vehicle
from keelwatch.vehicle.dialects import dataflash, mavlink
from keelwatch.vehicle.dialects.base import merged
from keelwatch.vehicle.frames import ARDUSUB_FRAMES, CUSTOM, FRAMES, RUDDER, SKID, assembled, placed, wired

Parameters = Mapping[str, float]

# Values of ArduPilot's SERVOn_FUNCTION.
_MOTORS = (*range(33, 41), *range(82, 86))
_STEERING, _THROTTLE, _LEFT, _RIGHT, _MAINSAIL = 26, 70, 73, 74, 89
_DRIVES = frozenset([*_MOTORS, _STEERING, _THROTTLE, _LEFT, _RIGHT, _MAINSAIL])
_USUAL_OUTPUTS = {"ArduRover": range(1, 5)}
_PX4_AIRFRAMES = (7, 9)
"""CA_AIRFRAME for motors in six degrees of freedom, and for a custom frame. The others fly or have wheels."""
_PX4_FIRST_MOTOR = 101


def from_parameters(log: Recording) -> Vehicle:
    """What the parameters say. It has no frame where they are too few, as they are while a link still brings them."""
    functions = {output: log.parameters.get(f"SERVO{output}_FUNCTION") for output in range(1, 33)}
    usual = _usual_outputs(log)
    outputs = tuple(n for n, use in functions.items() if (n in usual if use is None else use in _DRIVES))
    if log.platform == "PX4":
        return _px4(log) or Vehicle(outputs=outputs)
    reader = {"ArduSub": _ardusub, "ArduRover": _ardurover}.get(log.platform)
    vehicle = reader(log.parameters, functions) if reader else None
    if not vehicle:
        return Vehicle(outputs=outputs)
    return replace(vehicle, outputs=tuple(sorted({*vehicle.outputs, *(n for n in outputs if functions[n])})))


def _usual_outputs(log: Recording) -> Collection[int]:
    """The outputs that drive a vehicle whose parameters do not say: the first few, unless only others give pulses."""
    usual, sources = (
        _USUAL_OUTPUTS.get(log.platform, range(1, 9)),
        merged(dataflash.EVERY_VEHICLE, mavlink.EVERY_VEHICLE),
    )

    def pulses(output: int) -> bool:
        return any(
            (log.channels[name].values > 0).any() for name in sources[f"output_{output}"] if name in log.channels
        )

    return usual if any(map(pulses, usual)) else list(filter(pulses, range(1, 33))) or usual


def _ardusub(parameters: Parameters, functions: Mapping[int, float | None]) -> Vehicle | None:
    config = parameters.get("FRAME_CONFIG")
    if config not in range(len(ARDUSUB_FRAMES)):
        return None if config is None else Vehicle(outputs=_driving(functions), frame=CUSTOM, origin=PARAMETERS)
    frame, thrusters = ARDUSUB_FRAMES[int(config or 0)], []
    span = max(parameters.get("MOT_PWM_MAX") or 1900.0, 1501.0) - 1500  # the mixer's neutral is always 1500
    for motor, thruster in enumerate(FRAMES[frame], 1):
        usual = motor if functions[motor] is None else None
        output = next((n for n, use in functions.items() if use == _MOTORS[motor - 1]), usual)
        direction = parameters.get(f"MOT_{motor}_DIRECTION")
        if not output or not direction:
            return None
        thrusters.append(wired(thruster, motor, output, span=span if direction > 0 else -span))
    return assembled(frame, thrusters, PARAMETERS)


def _driving(functions: Mapping[int, float | None]) -> tuple[int, ...]:
    return tuple(n for n, use in functions.items() if use in _DRIVES) or tuple(range(1, 9))


def _ardurover(parameters: Parameters, functions: Mapping[int, float | None]) -> Vehicle | None:
    def servos(uses: Mapping[float, Actuator]) -> list[Actuator]:
        return [_servo(parameters, uses[use], output) for output, use in functions.items() if use and use in uses]

    used = set(functions.values())
    if {_LEFT, _RIGHT} <= used:
        return assembled(SKID, servos(dict(zip((_LEFT, _RIGHT), FRAMES[SKID], strict=True))), PARAMETERS)
    if {_THROTTLE, _STEERING} <= used:
        main, rudder = FRAMES[RUDDER]
        return assembled(RUDDER, [*servos({_THROTTLE: main}), servos({_STEERING: rudder})[0]], PARAMETERS)
    return None


def _servo(parameters: Parameters, actuator: Actuator, output: int) -> Actuator:
    usual = {"MIN": 1100.0, "TRIM": 1500.0, "MAX": 1900.0, "REVERSED": 0.0}
    low, trim, high, is_reversed = (parameters.get(f"SERVO{output}_{name}", value) for name, value in usual.items())
    span = max(high - trim, trim - low, 1.0)
    return wired(actuator, output, output, trim, -span if is_reversed else span)


def _px4(log: Recording) -> Vehicle | None:
    parameters, thrusters = log.parameters, []
    if parameters.get("CA_AIRFRAME") not in _PX4_AIRFRAMES or not 0 < parameters.get("CA_ROTOR_COUNT", 0) <= 12:
        return None
    for index in range(int(parameters["CA_ROTOR_COUNT"])):
        geometry = np.array([[parameters.get(f"CA_ROTOR{index}_{kind}{a}", np.nan) for a in "XYZ"] for kind in "PA"])
        if not np.isfinite(geometry).all() or not geometry[1].any():
            return None
        force = geometry[1] / np.linalg.norm(geometry[1]) * (parameters.get(f"CA_ROTOR{index}_CT") or 1.0)
        thruster = placed(np.round([*force, *np.cross(geometry[0], force)], 6).tolist())
        if not (commanded := _px4_command(log, replace(thruster, position=tuple(geometry[0, :2].tolist())), index)):
            return None
        thrusters.append(commanded)
    reach = max(abs(offset) for each in thrusters for offset in each.position) / 0.9 or 1.0
    thrusters = [replace(each, position=(each.position[0] / reach, each.position[1] / reach)) for each in thrusters]
    return assembled(CUSTOM, thrusters, PARAMETERS)


def _px4_command(log: Recording, thruster: Actuator, index: int) -> Actuator | None:
    """PX4's own log has each motor's effort. Telemetry has only the pulses on the main outputs."""
    parameters, motor = log.parameters, index + 1
    if f"actuator_motors.control[{index}]" in log.channels:
        return replace(thruster, number=motor, command=f"motor_{motor}", neutral=0.0, span=1.0)
    output = next((n for n in range(1, 17) if parameters.get(f"PWM_MAIN_FUNC{n}") == _PX4_FIRST_MOTOR + index), None)
    if output is None:
        return None
    ends = [parameters.get(f"PWM_MAIN_MIN{output}", 1000.0), parameters.get(f"PWM_MAIN_MAX{output}", 2000.0)]
    low, high = ends[::-1] if int(parameters.get("PWM_MAIN_REV", 0)) >> (output - 1) & 1 else ends
    neutral = (low + high) / 2 if int(parameters.get("CA_R_REV", 0)) >> index & 1 else low
    return wired(thruster, motor, output, neutral, high - neutral) if high != low else None
