"""A simulated dive of a manned submersible's hydraulic system, and the failure of its main valve box.

The channels, their groups and the course of the failure follow the submersible paper's Tables 2 and 3 and its
section 4.3. The paper prints no sensor values, so every level, noise and time constant here is invented.
"""

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import Channel, Recording
from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Floats

RATE = 2.0
DURATION = 83_856 / RATE
FAULT = "valve-box"
FAILURE_DEPTH = 2100.0

# Unit, value with the oil at 10 °C, change per °C, slow wander, noise, decimals; then the failure's shift and flutter.
_VALVE_BOX = {
    "tank_temperature_vp1": ("°C", 10.0, 1.0, 0.5, 0.03, 1, -3.0, 0.6),
    "tank_temperature_vp2": ("°C", 9.2, 0.95, 0.5, 0.03, 1, -3.6, 0.8),
    "current_24v": ("A", 3.1, 0.035, 0.07, 0.05, 2, 0.3, 0.06),
    "tank_pressure": ("bar", 1.25, 0.022, 0.03, 0.012, 3, 0.14, 0.025),
    "compensator_displacement_10lpm": ("mm", 52.0, 0.9, 1.2, 0.25, 1, -4.0, 0.8),
    "compensator_displacement_15lpm": ("mm", 61.0, 1.1, 1.4, 0.25, 1, 5.0, 1.0),
}
AFFECTED = tuple(_VALVE_BOX)
"""The six channels that the failure reaches: the paper's Cluster 2."""

_UNUSED = (
    *("trim_level_alarm", "leak", "microbial_sampler", "main_manipulator_work_b6", "control_signal_1.2lpm"),
    *("floating_load_rejection_a13", "diving_load_rejection_b13", "ballast_inflow_b16"),
    *(f"backup_{port}" for port in ("1", "b1", "a5", "b5", "a12")),
    *(f"sea_valve_{port}" for port in ("a9", "a11", "b11")),
    *(f"trim_angle_valve_{number}" for number in (1, 2)),
    *(
        f"{name}_{side}{port}"
        for name, port in (
            ("drill_work", 2),
            ("trim_pump_power", 3),
            ("main_manipulator_abandonment", 4),
            ("deputy_manipulator_work", 7),
            ("duct_rotation", 8),
            ("deputy_manipulator_abandonment", 14),
            ("ballast_drainage", 15),
        )
        for side in "ab"
    ),
)
_OTHER_SYSTEMS = ("doppler", "sonar", "altimeter", "main_bus", "aux_bus", "thruster", "cabin", "ctd", "gyro", "lamp")


def dive(
    *,
    seed: int = 0,
    duration: float = DURATION,
    channels: int = 52,
    fault: str | None = None,
    onset: float | None = None,
    severity: float = 1.0,
) -> Recording:
    """Simulate one dive at 2 Hz. The seed sets the depth profile, the sea, the work done and the failure's shape.

    There are 52 hydraulic `channels`, or 294 with the vehicle's other systems, and `position_depth` beside them.
    A shorter `duration` squeezes the same profile. With `fault="valve-box"` the box floods at `onset` seconds (by
    default, at `failure_time`), and `severity` scales what that does to the six `AFFECTED` channels.
    """
    if fault not in (None, FAULT):
        raise UsageError(f"The submersible has no fault {fault!r}. Its one fault is {FAULT}.")
    if channels not in (52, 294):
        raise UsageError(f"A dive has 52 or 294 channels, not {channels}.")
    depth = depth_profile(seed=seed, duration=duration)
    onset = failure_time(seed=seed, duration=duration) if onset is None else onset
    time = np.arange(len(depth)) / RATE
    if fault and not 0 <= onset <= time[-1]:
        raise UsageError(f"The onset ({onset} s) must lie within the dive ({duration} s).")
    rng, rows = np.random.default_rng([seed, 1]), len(time)

    def sensed(values: Floats, noise: float = 0.0, decimals: int = 0, unit: str = "") -> Channel:
        return Channel(time, np.round(values + rng.normal(0, noise, rows) if noise else values, decimals), unit)

    arm, ballast = _spells(rng, rows, 0.2, 0.8, count=14), _spells(rng, rows, 0.02, 0.98, count=9)
    main, auxiliary = (Smoother(4)(on[:, None])[:, 0] * (0.7 + 0.12 * _wander(rng, rows, 30)) for on in (arm, ballast))
    signals = {
        "main_manipulator_work_a6": sensed(arm),
        "control_signal_15lpm": sensed(_widened(rng, arm)),
        "current_110v": sensed(9 + 42 * main + 2 * _wander(rng, rows, 200), 0.8, 1, "A"),
        "system_pressure_vp1": sensed(0.6 + 24 * main, 0.12, 2, "MPa"),
        "load_vp1": sensed(3 + 95 * main, 0.9, 1, "%"),
        "sea_water_pump": sensed(ballast),
        "system_pressure_vp2": sensed(0.6 + 21 * auxiliary, 0.12, 2, "MPa"),
        "load_vp2": sensed(3 + 90 * auxiliary, 0.9, 1, "%"),
    }
    for name in ("control_signal_10lpm", "backup_b12", "ballast_inflow_a16"):
        signals[name] = sensed(_widened(rng, ballast))
    signals |= {f"sea_valve_{port}": sensed(_widened(rng, ballast)) for port in ("a10", "b10", "b9")}

    sea = rng.uniform(1.8, 3) + rng.uniform(17, 24) * np.exp(-depth / 550)
    oil = Smoother(rows / 28, start_at_first=True)((sea + 3 + 17 * main + 9 * auxiliary)[:, None])[:, 0]
    failure = severity * _failure(np.random.default_rng([seed, 2]), time - onset) * bool(fault)
    for (name, (unit, level, slope, slow, noise, decimals, *effect)), parts in zip(
        _VALVE_BOX.items(), failure, strict=True
    ):
        healthy = level + slope * (oil - 10) + slow * (_wander(rng, rows, rows / 60) + rng.normal(0, 0.5))
        glitches = effect[1] * rng.normal(0, 3, rows) * (rng.random(rows) < 0.001)
        signals[name] = sensed(healthy + glitches + np.array(effect) @ parts, noise, decimals, unit)
    signals |= {name: sensed(np.zeros(rows)) for name in _UNUSED}
    signals["position_depth"] = sensed(depth, 0.05, 1, "m")

    drivers = np.array([_wander(rng, rows, min(rows / 60, 20.0 * (1 + i))) for i in range(len(_OTHER_SYSTEMS))])
    for index in range(channels - 52):
        number, system = divmod(index, len(_OTHER_SYSTEMS))
        own = (0.2 + 0.05 * number) * _wander(rng, rows, 5 + 3 * number)
        signals[f"{_OTHER_SYSTEMS[system]}_{number + 1:02d}"] = sensed(10 + drivers[system] + own, 0.05, 2)
    return Recording(signals, name=f"dive-{seed}", notes=("This log is simulated.",))


def depth_profile(*, seed: int = 0, duration: float = DURATION) -> Floats:
    """Metres, at 2 Hz: launch, descent to a ridge, work down its slope, and ascent."""
    if not 100 <= duration <= 1e6:
        raise UsageError(f"A dive must last between 100 s and a million, not {duration}.")
    rng = np.random.default_rng([seed, 0])
    shares = np.array([0, 0.03, 0.14, 0.42, 0.6, 0.82, 0.96, 1])
    shares[1:-1] += rng.uniform(-1, 1, 6) * (0.01, 0.02, 0.08, 0.04, 0.03, 0.01)
    ridge, floor = rng.uniform(1800, 1980), rng.uniform(2600, 2900)
    depths = (2, 2, ridge, FAILURE_DEPTH, floor, floor - rng.uniform(0, 150), 2, 2)
    return np.interp(np.linspace(0, 1, round(duration * RATE)), shares, depths)


def failure_time(*, seed: int = 0, duration: float = DURATION) -> float:
    """The second at which this dive first passes 2100 m, where the paper's valve plate burst."""
    return float(np.argmax(depth_profile(seed=seed, duration=duration) >= FAILURE_DEPTH) / RATE)


def _failure(rng: np.random.Generator, since: Floats) -> Floats:
    """How much of its shift and of its flutter each affected channel shows, with shape (6, 2, rows).

    The board burns over 10 to 20 s, with a surge on the 24 V supply. From then on its contacts come and go, so
    that at times the readings are close to healthy ones.
    """
    rows = len(since)
    strength = (since / rng.uniform(10, 20)).clip(0, 1) * np.exp(0.35 * _wander(rng, rows, 240))
    shifts = rng.uniform(0.7, 1.3, (len(AFFECTED), 1)) * strength
    shifts[AFFECTED.index("current_24v")] += 6 * (since >= 0) * np.exp(-np.abs(since) / 4)
    return np.stack([shifts, [strength * _wander(rng, rows, 3) for _ in AFFECTED]], axis=1)


def _wander(rng: np.random.Generator, rows: int, memory: float) -> Floats:
    """Noise of unit deviation that forgets itself over `memory` rows."""
    kicks = rng.normal(0, (2 * memory - 1) ** 0.5, (rows, 1))
    kicks[0] = rng.normal()
    return Smoother(memory, start_at_first=True)(kicks)[:, 0]


def _spells(rng: np.random.Generator, rows: int, first: float, last: float, *, count: int) -> Floats:
    """1 during `count` spells of work that start between two shares of the dive, and otherwise 0."""
    on = np.zeros(rows)
    for start, length in zip(rng.uniform(first, last, count), rng.uniform(0.004, 0.02, count), strict=True):
        on[int(start * rows) : int((start + length) * rows) + 1] = 1
    return on


def _widened(rng: np.random.Generator, on: Floats) -> Floats:
    """A switch that opens a little before `on` does, and closes a little after."""
    return (np.convolve(on, np.ones(2 * rng.integers(1, 3 + len(on) // 4000) + 1), "same") > 0).astype(float)
