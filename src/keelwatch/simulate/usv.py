"""A simulated twin-thruster USV of about 1.2 m and 20 kg, in three degrees of freedom."""

import math
from collections.abc import Callable

import numpy as np

from keelwatch.logs.recording import Channel, Recording
from keelwatch.signals.filters import Smoother
from keelwatch.simulate.injection import inject
from keelwatch.simulate.mission import checked_onset
from keelwatch.support.types import Floats

FAULTS = ("thrust-loss", "entanglement", "fouling", "frozen-gyro", "speed-bias", "leak")
RATE = 10.0

_THRUST = 45.0  # N, each thruster at full throttle
_REVERSE = 0.6  # share of that thrust astern
_ARM = 0.28  # m, from the centre line to a thruster
_MASS = (28.0, 40.0, 7.0)  # surge and sway in kg, and yaw in kg m^2, with added mass
_DRAG = ((9.0, 8.0), (35.0, 50.0), (9.0, 10.0))  # linear and quadratic, on the same axes
_FULL_CURRENT = 18.0  # A, each motor at full throttle
_SPIN_UP = 3  # rows
_TURN_PER_HELM = 1.6  # rad/s for each unit of helm, as at cruising speed
_STEERING_GAIN = 0.5  # units of helm for each rad/s of error, and as much again each second
_CAPACITY = 36 * 3600.0  # A s


def boat(
    *,
    seed: int = 0,
    duration: float = 300.0,
    fault: str | None = None,
    onset: float | None = None,
    severity: float = 0.4,
    autopilot: bool = False,
    drag: float = 1.0,
    shares: tuple[float, float] = (1.0, 1.0),
    payload_current: float = 0.0,
) -> Recording:
    """Simulate one mission at 10 Hz. The seed sets the manoeuvres, wind, current and state of charge.

    A `fault` from `FAULTS` begins at `onset` seconds (by default, half way). `severity` is the share of
    thrust lost, the added load, the added hull drag at the end, or the speed bias in m/s. With `autopilot` the
    throttles hold the heading that the pilot steers, so that a loss of thrust shows in them and not in the motion.

    The last three set its condition throughout, as in one mission of a season: the hull's `drag` as a multiple of
    a clean one's, the left and right propellers' `shares` of their thrust, and the amperes that a payload draws.
    """
    onset = checked_onset("boat", FAULTS, fault, duration, onset)
    rng = np.random.default_rng(seed)
    time = np.arange(round(duration * RATE)) / RATE
    after = (time >= onset).astype(float)
    throttle = _manoeuvres(rng, len(time))
    gains, share = rng.normal(1, 0.015, 2) * shares, np.ones((len(time), 2))
    load = np.ones((len(time), 2))
    if fault in ("thrust-loss", "entanglement"):
        share[:, 0] = 1 - severity * after
        load[:, 0] = 1 + severity * after * (1.5 if fault == "entanglement" else -0.5)
    growth = after * (time - onset) / (duration - onset) if fault == "fouling" else 0 * time
    if autopilot:
        helm = _HeadingHold(throttle, gains * share, frozen=after * (fault == "frozen-gyro"))
        track, throttle = _sail(rng, helm.thrust, drag + severity * growth), helm.throttle
    else:
        thrust = (_thrust(Smoother(_SPIN_UP)(throttle)) * gains * share).tolist()
        track = _sail(rng, lambda row, *_: thrust[row], drag + severity * growth)
    surge, sway, turn, heading, north, east = track
    amps = _FULL_CURRENT * np.abs(Smoother(_SPIN_UP)(throttle)) ** 2.6 * load
    current = 0.8 + payload_current + amps.sum(axis=1)
    charge = np.maximum(rng.uniform(0.6, 1) - np.cumsum(current) / RATE / _CAPACITY, 0)
    warmth = Smoother(200 * RATE)(current[:, None])[:, 0]

    def sensed(values: Floats, noise: float, decimals: int, unit: str) -> Channel:
        return Channel(time, np.round(values + rng.normal(0, noise, len(time)), decimals), unit)

    channels = {
        "throttle_left": sensed(throttle[:, 0], 0, 3, ""),
        "throttle_right": sensed(throttle[:, 1], 0, 3, ""),
        "surge": sensed(surge, 0.02, 3, "m/s"),
        "sway": sensed(sway, 0.02, 3, "m/s"),
        "yaw_rate": sensed(np.degrees(turn), 0.4, 2, "deg/s"),
        "heading": Channel(time, np.round(np.degrees(heading) + rng.normal(0, 0.1, len(time)), 1) % 360, "deg"),
        "north": sensed(north, 0.1, 2, "m"),
        "east": sensed(east, 0.1, 2, "m"),
        "current": sensed(current, 0.15, 2, "A"),
        "battery_voltage": sensed(13.4 + 3.2 * charge - 0.025 * current, 0.01, 2, "V"),
        "esc_temperature": sensed(rng.uniform(8, 22) + 1.2 * warmth, 0.05, 1, "°C"),
        "leak": Channel(time, after * (fault == "leak")),
    }
    log = Recording(channels, name=f"boat-{seed}", notes=("This log is simulated.",))
    if fault == "frozen-gyro":
        return inject(log, "yaw_rate", "stuck", start=onset)
    return inject(log, "surge", "bias", size=severity, start=onset) if fault == "speed-bias" else log


def _thrust(spin: Floats) -> Floats:
    return _THRUST * spin * np.abs(spin) * np.where(spin < 0, _REVERSE, 1.0)


class _HeadingHold:
    """An autopilot that takes the pilot's helm as a rate of turn, and steers by a PI law on that rate."""

    def __init__(self, sticks: Floats, share: Floats, frozen: Floats) -> None:
        self.throttle = np.empty_like(sticks)
        self._sticks, self._share, self._frozen = sticks, share, frozen
        self._spin, self._integral, self._sensed = np.zeros(2), 0.0, 0.0

    def thrust(self, row: int, turn: float) -> list[float]:
        """The left and right thrust in this row, for a boat that turns at this rate."""
        left, right = self._sticks[row]
        self._sensed = self._sensed if self._frozen[row] else turn
        error = _TURN_PER_HELM * (left - right) / 2 - self._sensed
        self._integral = min(max(self._integral + _STEERING_GAIN * error / RATE, -0.5), 0.5)
        ahead, helm = (left + right) / 2, (left - right) / 2 + _STEERING_GAIN * error + self._integral
        self.throttle[row] = np.clip([ahead + helm, ahead - helm], -1, 1)
        self._spin += (self.throttle[row] - self._spin) / _SPIN_UP
        return list(_thrust(self._spin) * self._share[row])


def _manoeuvres(rng: np.random.Generator, rows: int) -> Floats:
    """Left and right throttle, from -1 to 1: legs of cruising, turning, weaving, drifting and backing."""
    legs = [np.zeros((round(rng.uniform(2, 6) * RATE), 2))]
    total = len(legs[0])
    while total < rows:
        time = np.arange(round(rng.uniform(6, 25) * RATE)) / RATE
        kind = rng.choice(["cruise", "turn", "weave", "drift", "back"], p=[0.35, 0.25, 0.2, 0.1, 0.1])
        ahead = {"drift": 0.0, "back": -rng.uniform(0.2, 0.6)}.get(kind, rng.uniform(0.3, 0.9))
        helm = np.full(len(time), rng.uniform(-0.35, 0.35) if kind == "turn" else 0.0)
        if kind == "weave":
            helm = rng.uniform(0.1, 0.3) * np.sin(2 * np.pi * time / rng.uniform(5, 14))
        legs.append(np.column_stack([ahead + helm, ahead - helm]))
        total += len(time)
    return Smoother(4)(np.vstack(legs)[:rows].clip(-1, 1))


def _sail(rng: np.random.Generator, thrust: Callable[[int, float], list[float]], fouling: Floats) -> Floats:
    """Surge and sway over ground, rate of turn, heading, north and east, with shape (6, rows).

    `thrust` takes the row and the rate of turn.
    """
    wind, wind_to = rng.uniform(0, 2.5), rng.uniform(0, 2 * np.pi)  # N on the hull
    stream, stream_to = rng.uniform(0, 0.1), rng.uniform(0, 2 * np.pi)  # m/s
    gusts = Smoother(2 * RATE)(rng.normal(0, 1, (len(fouling), 3))) * (2 + 2 * wind) * (1, 1, 0.15)
    u = v = r = north = east = 0.0
    heading = rng.uniform(0, 2 * np.pi)
    track = []
    for row, (gust, foul) in enumerate(zip(gusts.tolist(), fouling.tolist(), strict=True)):
        left, right = thrust(row, r)
        drag = [(linear + square * abs(x)) * x for (linear, square), x in zip(_DRAG, (u, v, r), strict=True)]
        ahead, abeam = wind * math.cos(wind_to - heading), wind * math.sin(wind_to - heading)
        u, v, r = (
            u + (left + right + ahead + gust[0] + _MASS[1] * v * r - foul * drag[0]) / _MASS[0] / RATE,
            v + (abeam + gust[1] - _MASS[0] * u * r - drag[1]) / _MASS[1] / RATE,
            r + (_ARM * (left - right) + 0.05 * abeam + gust[2] - drag[2]) / _MASS[2] / RATE,
        )
        heading += r / RATE
        surge, sway = u + stream * math.cos(stream_to - heading), v + stream * math.sin(stream_to - heading)
        north += (surge * math.cos(heading) - sway * math.sin(heading)) / RATE
        east += (surge * math.sin(heading) + sway * math.cos(heading)) / RATE
        track.append((surge, sway, r, heading, north, east))
    return np.array(track).T
