"""A second simulated test tank, which shares nothing with `keelwatch.simulate.tank`.

Its drive has a dead band, its units differ from each other, and its vibration is a sum of known tones.
"""

from dataclasses import dataclass

import numpy as np

from keelwatch import Channel, Recording

FAULTS = ("unbalance", "bent-blade", "bearing", "drag", "weak", "no-propeller")
_LOADS = {"drag": (1.16, 0.96), "weak": (0.78, 0.89), "no-propeller": (0.15, 1.35)}
"""Current and speed, as multiples of a good unit's."""


@dataclass(frozen=True)
class Rig:
    """Amplitudes are RMS values in g, at a throttle of 1700."""

    rate: int = 2000
    seconds: float = 6.0
    rpm: float = 1800.0
    blades: int = 4
    bearing_order: float = 5.43
    unbalance: float = 0.04
    hum: float = 0.0
    """At 50 Hz, whatever the speed."""
    motor_order: int = 0
    """A strong healthy tone at this order, which may lie past the Nyquist frequency."""
    tachometer: float | None = 1.0
    """What the logged RPM is multiplied by; None if there is none."""

    def run(self, seed, fault=None, throttle=1700):
        """One unit. Several throttles are held in turn, for equal times."""
        rng, time = np.random.default_rng(seed), np.arange(round(self.seconds * self.rate)) / self.rate
        pwm = np.atleast_1d(throttle)[(time / self.seconds * np.size(throttle)).astype(int)].astype(float)
        lag = np.exp(-np.arange(self.rate // 2) / (0.05 * self.rate))
        demand = np.sign(pwm - 1500) * np.maximum(np.abs(pwm - 1500) - 25, 0) / 175
        demand = np.convolve(np.r_[np.full(len(lag) - 1, demand[0]), demand], lag / lag.sum(), "valid")
        load, turning = _LOADS.get(fault, (1, 1))
        relative = demand * turning * rng.normal(1, 0.012) * (1 + 0.002 * np.sin(4 * time + seed))
        angle = 2 * np.pi * np.cumsum(relative) * self.rpm / 60 / self.rate
        tones = {
            1: self.unbalance * rng.lognormal(0, 0.2) + 0.12 * (fault == "unbalance"),
            self.blades: 0.06 * rng.lognormal(0, 0.1) * {"bent-blade": 2.8, "no-propeller": 0}.get(fault, 1),
            self.bearing_order: 0.015 * (fault == "bearing"),
            self.motor_order: 0.03 * bool(self.motor_order),
        }
        shaking = sum(size * np.sqrt(2) * np.sin(order * angle + rng.uniform(0, 6)) for order, size in tones.items())
        shaking = (shaking + rng.normal(0, 0.03, len(time))) * relative**2 + rng.normal(0, 0.002, len(time))
        signals = {
            "pwm": (pwm, ""),
            "vibration": (shaking + self.hum * np.sqrt(2) * np.sin(100 * np.pi * time), "g"),
            "current": (
                0.2 + 5 * load * rng.normal(1, 0.02) * np.abs(demand) ** 2.3 + rng.normal(0, 0.05, len(time)),
                "A",
            ),
            "voltage": (rng.normal(16, 0.005, len(time)), "V"),
        }
        if self.tachometer:
            signals["rpm"] = (self.tachometer * (self.rpm * relative + rng.normal(0, 4, len(time))), "rpm")
        channels = {name: Channel(time, values, unit) for name, (values, unit) in signals.items()}
        return Recording(channels, name=f"{fault or 'good'}-{seed}")
