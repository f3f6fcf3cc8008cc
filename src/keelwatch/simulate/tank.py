"""A simulated thruster in a water tank, from equations 1 to 6 of the thruster paper.

The motor, the battery, the loads and the unbalances are fitted to the paper's Table 2. It gives no
variances, so every run-to-run spread is assumed, and so is every fluctuation, with an eye on its Table 3.
"""

from typing import NamedTuple

import numpy as np

from keelwatch.errors import UsageError
from keelwatch.logs.recording import Channel, Recording
from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Floats

RATE = 1000.0

# Fitted.
_OPEN_CIRCUIT = {1: 28.5, 2: 29.0}  # V, in the paper's Case 1 and Case 2
_THROTTLE = 0.684  # the drive's duty cycle under the paper's constant control input
_BATTERY, _DRIVE, _WINDING = 0.02, 0.0376, 0.209  # ohm
_KT = 0.1755  # N m / A, and so also V s / rad
_KQ = 0.01557
_FLOW = 0.032  # g, the deviation of flow noise at the reference speed

# Assumed.
_DENSITY, _DIAMETER = 1000.0, 0.25  # kg / m^3 and m
_REFERENCE_SPEED = 830 / 60  # rev / s
_STIFFNESS = 250.0  # N / g, the mount's dynamic stiffness K_DS
_DRAIN = 0.0004  # V / s, as the battery runs down
_SPIN_UP = 0.03  # s, the time constant that the inertia J of eq. 4 gives
_ROUGHNESS = 0.9  # broadband vibration from an unbalanced rotor's wake, as a share of its tone's amplitude
_BEARING_ORDER, _BEARING = 5.415, 0.025  # the inner race of a 6205 bearing, and its tone in g at the reference speed
_WAVES = 0.012  # the swing of the load in waves, as a share of it


class _Propeller(NamedTuple):
    """What a condition does to the propeller. The swings are shares of the load, and are assumed."""

    load: float
    """K_Q D^5 of eq. 3, as a multiple of the intact propeller's."""
    unbalance: float
    """e m of eq. 1, in kg m."""
    ripple: float = 0.0
    """The swing once a revolution, from unequal blades."""
    snatch: float = 0.0
    """The swing as a rope grips and slips."""
    flutter: float = 0.0
    """The random swing as loose material trails in the flow."""
    pulses: float = 1.0
    """The share of its pulses that the optical tachometer sees."""


_INTACT = _Propeller(1.0, 0.0003)
_BROKEN = {
    "breakage-1cm": _Propeller(1.038, 0.0013, ripple=0.045),
    "breakage-2cm": _Propeller(0.971, 0.002, ripple=0.045),
    "breakage-3cm": _Propeller(0.848, 0.0017, ripple=0.09),
}
# An entanglement differs from one trial to the next, so each case has its own. Table 2's thin rope in Case 1
# turns a fifth slower than its voltage and current allow in any DC motor, which is put down to the tachometer.
_ENTANGLED = {
    "thin-rope": (
        _Propeller(1.267, 0.0012, snatch=0.055, pulses=0.811),
        _Propeller(1.641, 0.0017, snatch=0.048),
    ),
    "thick-rope": (_Propeller(2.353, 0.0063, flutter=0.045), _Propeller(2.98, 0.0059, flutter=0.045)),
    "net": (_Propeller(2.521, 0.0022, flutter=0.06), _Propeller(7.18, 0.0085, flutter=0.06)),
}
PAPER_FAULTS = (*_BROKEN, *_ENTANGLED)
FAULTS = (*PAPER_FAULTS, "bearing")


def thruster(
    *,
    seed: int = 0,
    duration: float = 20.0,
    fault: str | None = None,
    onset: float | None = None,
    case: int = 1,
    battery: float | None = None,
    vary_throttle: bool = False,
) -> Recording:
    """Simulate one run at 1 kHz. The seed sets the waves, the noise and the run's own small differences.

    Args:
        seed: Runs with the same seed are the same until a fault begins.
        duration: In seconds.
        fault: One of `FAULTS`, or None for a healthy run.
        onset: When the fault begins, in seconds. By default it is there throughout, as in the paper.
        case: The paper's Case 1 or 2, which sets the battery's voltage and an entanglement's load.
        battery: An open-circuit voltage in place of the case's.
        vary_throttle: Move the throttle every few seconds, and log it as `throttle`.

    >>> sorted(thruster(fault="net", onset=8).channels)
    ['battery_voltage', 'current', 'input_voltage', 'rpm', 'vibration']
    """
    _check(duration, fault, onset, case, battery)
    rng = np.random.default_rng(seed)
    time = np.arange(round(duration * RATE)) / RATE
    faulty = _ENTANGLED[fault][case - 1] if fault in _ENTANGLED else _BROKEN.get(fault or "", _INTACT)
    # A blade breaks at once, but a rope takes some turns to wind on.
    winding = 0.3 if fault in _ENTANGLED else 1 / RATE
    grown = ((time - onset) / winding).clip(0, 1) if onset else np.ones(len(time))
    size = rng.normal(1, (0.06 if fault in _ENTANGLED else 0.03, 0.04))
    change = np.subtract(faulty, _INTACT) * (*size, 1, 1, 1, 1)
    load, unbalance, ripple, snatch, flutter, pulses = (a + b * grown for a, b in zip(_INTACT, change, strict=True))

    emf = (battery or _OPEN_CIRCUIT[case]) + rng.normal(0, 0.08) - _DRAIN * time
    duty = _throttle(rng, time) if vary_throttle else np.full(len(time), _THROTTLE)
    sea = sum(np.sin(2 * np.pi * (time / rng.uniform(0.8, 2.5) + rng.random())) for _ in range(3)) / np.sqrt(3)
    load = load * rng.normal(1, 0.006) * (1 + _WAVES * rng.uniform(0.7, 1.3) * sea)
    angle = 2 * np.pi * (np.cumsum(_motor(emf, duty, load)[0]) / RATE + rng.random())
    grip = np.tanh(4 * np.sin(2 * np.pi * rng.uniform(2.5, 3.5) * time + 0.5 * _noise(rng, len(time), 1.0)))
    swing = ripple * np.sin(angle) + snatch * grip + flutter * _noise(rng, len(time), 0.04)
    speed, current = _motor(emf, duty, load * np.exp(swing))

    tone = unbalance * (2 * np.pi * speed) ** 2 / _STIFFNESS  # eq. 1 and 2
    broadband = np.hypot(_FLOW * rng.normal(1, 0.02) * (speed / _REFERENCE_SPEED) ** 2, _ROUGHNESS * tone)
    shaking = tone * np.cos(angle)
    if fault == "bearing":  # not one of the paper's: a tone that the shaft modulates
        ringing = _BEARING * size[1] * grown * (speed / _REFERENCE_SPEED) ** 2
        shaking += ringing * (1 + 0.4 * np.cos(angle)) * np.cos(_BEARING_ORDER * angle)
    terminal = emf - _BATTERY * duty * current

    def sensed(values: Floats, noise: float, decimals: int, unit: str) -> Channel:
        return Channel(time, np.round(values + rng.normal(0, noise, len(time)), decimals), unit)

    channels = {
        "vibration": sensed(shaking + broadband * rng.normal(0, 1, len(time)), 0.002, 5, "g"),
        "current": sensed(current, 0.25, 3, "A"),
        "rpm": sensed(60 * speed * pulses, 10.0, 1, "rpm"),
        "input_voltage": sensed(duty * terminal - _DRIVE * current, 0.15, 3, "V"),
        "battery_voltage": sensed(terminal, 0.02, 3, "V"),
    }
    if vary_throttle:
        channels["throttle"] = Channel(time, np.round(duty, 4))
    return Recording(channels, name=f"thruster-{seed}", notes=("This log is simulated.",))


def _check(duration: float, fault: str | None, onset: float | None, case: int, battery: float | None) -> None:
    if fault is not None and fault not in FAULTS:
        raise UsageError(f"The thruster has no fault {fault!r}. Choose from: {', '.join(FAULTS)}.")
    if not 1 <= duration <= 7200:
        raise UsageError(f"The duration must lie between 1 s and 7200 s, not {duration}.")
    if onset is not None and fault is None:
        raise UsageError(f"An onset needs a fault. Choose from: {', '.join(FAULTS)}.")
    if onset is not None and not 0 <= onset < duration:
        raise UsageError(f"The onset ({onset} s) must lie within the run ({duration} s).")
    if case not in _OPEN_CIRCUIT:
        raise UsageError(f"The case must be 1 or 2, not {case}.")
    if battery is not None and not 10 <= battery <= 60:
        raise UsageError(f"The battery's voltage must lie between 10 V and 60 V, not {battery}.")


def _motor(emf: Floats, duty: Floats, load: Floats) -> tuple[Floats, Floats]:
    """Speed in rev/s and current in A, where the propeller's torque (eq. 3) meets the motor's (eq. 4)."""
    resistance = _WINDING + _DRIVE + duty**2 * _BATTERY
    drop = resistance * _DENSITY * _KQ * _DIAMETER**5 * load / _KT  # V per (rev/s)^2, by eq. 6
    back = 2 * np.pi * _KT
    settled = (np.sqrt(back**2 + 4 * drop * duty * emf) - back) / (2 * drop)
    speed = Smoother(_SPIN_UP * RATE, start_at_first=True)(settled[:, None])[:, 0]
    return speed, (duty * emf - back * speed) / resistance


def _throttle(rng: np.random.Generator, time: Floats) -> Floats:
    """Steady legs of 3 to 7 s, joined by ramps of half a second."""
    legs = int(time[-1] / 3) + 1
    ends = np.cumsum(rng.uniform(3, 7, legs))
    corners = np.column_stack([ends - 0.5, ends]).ravel()
    return np.interp(time, corners, np.repeat(rng.uniform(0.5, 0.85, legs + 1), 2)[1:-1])


def _noise(rng: np.random.Generator, samples: int, seconds: float) -> Floats:
    """Noise of unit deviation with this correlation time."""
    rows = seconds * RATE
    return Smoother(rows)(rng.normal(0, np.sqrt(2 * rows - 1), (samples, 1)))[:, 0]
