"""A simulated ROV under ArduSub's depth hold, logged under the names that ArduSub uses."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import Channel, Message, Recording
from keelwatch.logs.vehicle.profiles import ARDUSUB, ARMED, LEAK
from keelwatch.signals.filters import Smoother
from keelwatch.simulate.mission import checked_onset
from keelwatch.simulate.rov_body import GRAVITY, THRUST_LAG, Body, allocation, drive, euler_angles, thrust
from keelwatch.simulate.rov_control import Autopilot, pilot, wrapped
from keelwatch.simulate.rov_faults import FAULTS, Faults
from keelwatch.support.types import Floats
from keelwatch.vehicle.frames import ARDUSUB_FRAMES, FRAMES

RATE = 10.0
"""Of the log, in Hz."""
_SUBSTEPS = 3
_STEP = 1 / RATE / _SUBSTEPS
_ARMING = 2.0  # s
_DEPTH_HOLD = 2
_EARTH_FIELD = np.array([210.0, 0.0, 430.0])  # mG, at a middle latitude
_COMPASS_TIME, _DESCENT_TIME = 8.0, 1.0
"""Seconds in which the estimator gives way to the compass and to the depth sensor."""
_FULL_CURRENT, _FULL_RPM = 17.0, 3300.0
_CAPACITY = 18_000.0  # mAh


@dataclass(frozen=True)
class _Track:
    """What happened, with a row for each row of the log."""

    outputs: Floats
    spin: Floats
    attitude: Floats
    """Shape (rows, 3, 3)."""
    rates: Floats
    acceleration: Floats
    estimates: Floats
    """Roll, pitch, heading, depth and rate of descent, then the targets for heading and depth."""


def rov(
    *,
    seed: int = 0,
    duration: float = 180.0,
    fault: str | None = None,
    onset: float | None = None,
    severity: float = 0.5,
    thruster: int = 5,
    frame: str = "vectored",
    esc: bool = False,
    backwards: Collection[int] = (1, 2, 5),
) -> Recording:
    """Simulate one dive at 10 Hz. The seed sets the manoeuvres, trim, tether, lights and state of charge.

    A `fault` from `FAULTS` begins at `onset` seconds (by default, half way). A thruster's fault strikes motor number
    `thruster`, and a weak one loses the share `severity` of its thrust. For other faults a severity of 1 is 30 N of
    water, a drift of 0.2 m/s, a stray field of 400 mG, 0.5 ohms in the battery or 140 °C of heat. With `esc`, each
    ESC logs its current, speed and temperature. The motors in `backwards` are wired the other way round, which their
    parameters make up for. No seed changes that, so all dives are of one vehicle.

    >>> rov(duration=5).platform
    'ArduSub'
    """
    onset = checked_onset("ROV", FAULTS, fault, duration, onset)
    if frame not in ARDUSUB_FRAMES:
        raise UsageError(f"ArduSub has no stock frame {frame!r}. Choose from: {', '.join(ARDUSUB_FRAMES)}.")
    factors = np.array([motor.factors for motor in FRAMES[frame]], dtype=float)
    motors = np.arange(1, len(factors) + 1)
    if fault and fault.endswith("-thruster") and thruster not in motors:
        raise UsageError(f"The frame {frame} has thrusters 1 to {len(motors)}, and no thruster {thruster}.")
    rng = np.random.default_rng(seed)
    time = np.arange(round(duration * RATE)) / RATE
    steps = np.arange(len(time) * _SUBSTEPS) * _STEP
    broken = (motors == thruster).astype(float)
    directions = np.where(np.isin(motors, list(backwards)), -1, 1)
    track = _dive(rng, factors, Faults(fault, steps - onset, severity, broken))
    channels = _logged(rng, time, track, Faults(fault, time - onset, severity, broken), directions, esc=esc)
    parameters = {"FRAME_CONFIG": ARDUSUB_FRAMES.index(frame), "FS_LEAK_ENABLE": 1, "BATT_CAPACITY": _CAPACITY}
    parameters |= {"MOT_PWM_MIN": 1100, "MOT_PWM_MAX": 1900}
    parameters |= {f"SERVO{n}_FUNCTION": 32 + n if n in motors else 0 for n in range(1, 9)}
    parameters |= {f"MOT_{n}_DIRECTION": direction for n, direction in zip(motors, directions, strict=True)}
    return Recording(
        channels,
        name=f"rov-{seed}",
        notes=("This log is simulated.",),
        platform=ARDUSUB,
        parameters={name: float(value) for name, value in parameters.items()},
        messages=(Message(onset, "Leak Detected"),) if fault == "leak" else (),
    )


def _dive(rng: np.random.Generator, factors: Floats, faults: Faults) -> _Track:
    steps, motors = faults.share.shape
    heading, depth, descent = rng.uniform(-math.pi, math.pi), rng.uniform(4, 8), 0.0
    body, autopilot = Body(heading, depth, _STEP), Autopilot(factors, heading, depth, _STEP)
    effect = allocation(factors) * rng.normal(1, 0.02, motors)
    buoyancy = rng.uniform(0.5, 4) - faults.flooded
    # The current streams the tether, whose pull then wanders over some seconds.
    wander = Smoother(5 / _STEP)(rng.normal(0, math.sqrt(10 / _STEP), (steps, 3)))
    tether = (rng.normal(0, 1, 3) + wander * rng.uniform(0.3, 0.8)) * (1, 1, 0.4)
    sticks, noise = pilot(rng, steps, _STEP), rng.normal(0, 0.003, (steps, 4))
    spin, outputs, rows = np.zeros(motors), np.zeros(motors), []
    for step in range(steps):
        roll, pitch, true_heading = euler_angles(body.attitude)
        # The estimator follows the inertial sensors, and slowly gives way to the compass and the depth sensor.
        north, east, _ = _EARTH_FIELD + body.attitude @ faults.stray_field[step]
        heading += (body.attitude[2] @ body.velocity[3:]) * _STEP
        heading += wrapped(true_heading - math.atan2(east, north) - heading) * _STEP / _COMPASS_TIME
        sensed = depth if faults.depth_frozen[step] else body.depth + faults.depth_error[step] + noise[step, 0] / 3
        descent += body.acceleration[2] * _STEP + (sensed - depth - descent * _STEP) / _DESCENT_TIME
        depth, rates = sensed, body.velocity[3:] + noise[step, 1:]
        if step * _STEP >= _ARMING:
            outputs = autopilot.push(sticks[step], (roll, pitch, heading), depth, np.append(descent, rates))
        spin = spin + (drive(outputs) * faults.driven[step] - spin) * _STEP / THRUST_LAG
        if step % _SUBSTEPS == 0:
            estimates = (roll, pitch, heading, depth, descent, autopilot.heading, autopilot.depth)
            rows.append((outputs, spin, body.attitude, rates, body.acceleration, estimates))
        body.push(effect @ (thrust(spin) * faults.share[step]), buoyancy[step], tether[step])
    return _Track(*map(np.array, zip(*rows, strict=True)))


def _logged(
    rng: np.random.Generator, time: Floats, track: _Track, faults: Faults, directions: Floats, *, esc: bool
) -> dict[str, Channel]:
    def sensed(values: Floats | float, noise: float, decimals: int, unit: str) -> Channel:
        return Channel(time, np.round(values + rng.normal(0, noise, len(time)), decimals), unit)

    def on_board(vectors: Floats) -> Floats:
        turned: Floats = (vectors[..., None, :] @ track.attitude)[:, 0].T
        return turned

    roll, pitch, heading, depth, descent, target_heading, target_depth = track.estimates.T
    amps = _FULL_CURRENT * np.abs(track.spin) ** 2.4
    lights = rng.choice([0, 0.25, 0.5, 1], len(time) // 400 + 1).repeat(400)[: len(time)]
    current = rng.uniform(0.6, 1.2) + 2.0 * lights + amps.sum(axis=1)
    used = np.cumsum(current) / RATE / 3.6
    voltage = rng.uniform(15, 16.6) - 3 * used / _CAPACITY - faults.drained - (0.035 + faults.resistance) * current
    water = rng.uniform(6, 22)
    inside = water + 12 + 8 * (1 - np.exp(-time / 900)) + faults.heat
    channels = {ARMED: sensed(1.0 * (time >= _ARMING), 0, 0, ""), LEAK: Channel(time, faults.wet)}
    channels["MODE.ModeNum"] = sensed(_DEPTH_HOLD, 0, 0, "")
    channels |= {
        f"RCOU.C{n}": sensed(1500 + 400 * u, 0, 0, "us") for n, u in enumerate((track.outputs * directions).T, 1)
    }
    channels["RCOU.C9"] = sensed(1100 + 800 * lights, 0, 0, "us")
    angles = {"DesRoll": 0 * roll, "Roll": roll, "DesPitch": 0 * pitch, "Pitch": pitch}
    angles |= {"DesYaw": target_heading % math.tau, "Yaw": heading % math.tau}
    channels |= {f"ATT.{name}": sensed(np.degrees(angle), 0, 2, "deg") for name, angle in angles.items()}
    felt, field = on_board(track.acceleration - (0, 0, GRAVITY)), on_board(_EARTH_FIELD) + faults.stray_field.T
    for axis, name in enumerate("XYZ"):
        channels[f"IMU.Gyr{name}"] = sensed(track.rates[:, axis], 0, 4, "rad/s")
        channels[f"IMU.Acc{name}"] = sensed(felt[axis] + rng.normal(0, 0.03), 0.04, 3, "m/s/s")
        channels[f"MAG.Mag{name}"] = sensed(field[axis], 2, 0, "mgauss")
    channels |= {
        "CTUN.DAlt": sensed(-target_depth, 0, 3, "m"),
        "CTUN.Alt": sensed(-depth, 0, 3, "m"),
        "CTUN.CRt": sensed(-100 * descent, 0, 0, "cm/s"),
        "BARO.Press": sensed(101_325 * (273.15 + inside) / (273.15 + inside[0]), 3, 0, "Pa"),
        "BARO.Temp": sensed(inside, 0.01, 2, "degC"),
        "BAR2.Press": sensed(101_325 + 1025 * GRAVITY * depth, 0, 0, "Pa"),
        "BAR2.Temp": sensed(water, 0.01, 2, "degC"),
        "BAT.Volt": sensed(np.maximum(voltage, 5), 0.01, 2, "V"),
        "BAT.Curr": sensed(current, 0.05, 2, "A"),
        "BAT.CurrTot": sensed(used, 0, 1, "mAh"),
    }
    for n, (spin, drawn) in enumerate(zip(track.spin.T, amps.T, strict=True) if esc else (), 1):
        channels[f"ESC{n}.RPM"] = sensed(_FULL_RPM * np.abs(spin) ** 0.75 * rng.normal(1, 0.01, len(time)), 0, 0, "rpm")
        channels[f"ESC{n}.Curr"] = sensed(drawn * rng.normal(1, 0.03, len(time)), 0, 2, "A")
        channels[f"ESC{n}.Temp"] = sensed(inside + 2 * Smoother(60 * RATE)(drawn[:, None])[:, 0], 0, 0, "degC")
    return channels
