"""The voltage that drives the motor, and the laws by which the other channels follow it.

A DC motor's speed nearly follows its voltage, and current and vibration follow the square of speed (eq. 1 and 6).
These laws carry a model from one battery voltage to another. Healthy data bends them wherever it has the range to.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.pca_entropy.channels import Channels
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Floats

SPEED_EXPONENT = 0.9
"""Speed grows as this power of voltage: under 1, since the winding takes its share."""
LEVEL_POWERS = {"current": 2 * SPEED_EXPONENT, "rpm": SPEED_EXPONENT, "input_voltage": 1.0}
SPREAD_POWERS = {"vibration": 2 * SPEED_EXPONENT}
_RIDGE = 0.02
"""The ridge penalty: the laws give way to the data once its drive varies by about this share."""
_NEUTRALS = (0.0, 1000.0, 1500.0)
"""Where a throttle may mean stop: zero, or the pulse width of a one-way or a reversing drive."""


@dataclass(frozen=True)
class Drive:
    """The voltage at the motor, up to a factor: a voltage, times the throttle if that comes after it."""

    voltage: int | None = None
    throttle: int | None = None
    neutral: float = 0.0

    def __bool__(self) -> bool:
        return self.voltage is not None or self.throttle is not None

    def of(self, values: Floats) -> Floats:
        """Its value in each row; 1 if nothing measures it."""
        drive = np.ones(len(values)) if self.voltage is None else values[:, self.voltage]
        return drive if self.throttle is None else drive * (values[:, self.throttle] - self.neutral)


def choose_drive(healthy: Sequence[Frames], channels: Channels) -> Drive:
    """The product of voltage and throttle that best explains healthy speed, or else current."""
    parts = channels.parts
    if (part := next((part for part in ("rpm", "current") if part in channels.chain_parts), None)) is None:
        return Drive()
    values = np.vstack([frames.values for frames in healthy])
    values = values[~np.isnan(values[:, list(parts.values())]).any(axis=1)]
    axis, means = channels.chain_parts.index(part), values[:, channels.chain].T

    def error(drive: Drive, terms_used: int | None = None) -> float:
        ratio = drive.of(values) / (np.sqrt(np.mean(drive.of(values) ** 2)) or 1.0)
        terms = law_terms(ratio, channels, LEVEL_POWERS)[[axis], :terms_used]
        return float(np.mean(np.abs(means[axis] - curve(terms, regress(terms, means[[axis]])))))

    voltages = [parts[name] for name in ("input_voltage", "battery_voltage") if name in parts]
    drives = [Drive(voltage) for voltage in voltages]
    if "throttle" in parts:
        supplies: list[int | None] = [*voltages[::-1]] or [None]
        # The bare law must find the neutral, since a bent curve fits from any.
        neutral = _NEUTRALS[
            _first_near_best([error(Drive(supplies[0], parts["throttle"], n), 2) for n in _NEUTRALS], 1.1)
        ]
        at = int("input_voltage" in parts)
        drives[at:at] = [Drive(supply, parts["throttle"], neutral) for supply in supplies]
    return drives[_first_near_best([error(drive) for drive in drives], 2.0)] if drives else Drive()


def _first_near_best(errors: Sequence[float], factor: float) -> int:
    """Under a fixed throttle all candidates do about as well, and the first is then the safest."""
    return int(np.argmax(np.array(errors) <= factor * min(errors)))


def law_terms(ratio: Floats, channels: Channels, powers: dict[str, float]) -> Floats:
    """Shape (channels, terms, rows): the law ahead and astern, the same with two bends, and a constant."""
    size = np.abs(ratio)
    law = size ** np.array([[powers.get(part, 0.0)] for part in channels.chain_parts])
    sides = law[:, None] * [ratio >= 0, ratio < 0]
    return np.concatenate([sides, sides * (size - 1), sides * (size - 1) ** 2, np.ones_like(law)[:, None]], axis=1)


def regress(terms: Floats, targets: Floats) -> Floats:
    """Ridge regression that leaves the law's own two terms free. Errors count as shares of the law's value."""
    weights = 1 / np.maximum(terms[:, :2].sum(axis=1), 0.25)
    terms, targets = terms * weights[:, None], targets * weights
    penalty = np.diag(np.where(np.arange(terms.shape[1]) < 2, 1e-9, _RIDGE**2)) * terms.shape[2]
    return np.linalg.solve(terms @ terms.mT + penalty, terms @ targets[:, :, None])[:, :, 0]


def curve(terms: Floats, coefficients: Floats) -> Floats:
    """The fitted values, shape (channels, rows)."""
    values: Floats = (terms * coefficients[:, :, None]).sum(axis=1)
    return values
