"""What each channel's mean and deviation should be, at the voltage that drives the motor.

A DC motor's speed nearly follows its voltage, and current and vibration follow the square of speed (eq. 1 and 6).
These laws carry a model from one battery voltage to another. Healthy data bends them wherever it has the range to.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.methods.pca_entropy.channels import Channels
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats

_SPEED = 0.9
"""Speed grows as this power of voltage: under 1, since the winding takes its share."""
_LEVEL_POWERS = {"current": 2 * _SPEED, "rpm": _SPEED, "input_voltage": 1.0}
_SPREAD_POWERS = {"vibration": 2 * _SPEED}
_TELLING_RANGE = 0.02
"""The laws give way to the data once its drive varies by about this share."""
_REACH = 0.2
"""A drive further outside the healthy range than this share is not judged."""
_JAM = 1.0
"""A mean this share above what is expected is judged at any drive."""
_LAW_ERROR = 0.3
"""Outside the healthy range, a mean may be off by this share of the distance."""
_CALM = 0.005
"""The drive is on the move once it changes by this share from row to row."""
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


@dataclass(frozen=True, eq=False)
class Departures:
    """Rows set against the baseline. Arrays have shape (channels, rows) unless they say otherwise."""

    samples: Floats
    """Shape (channels, rows, width): centred on the trailing window's mean, in healthy deviations."""
    valid: Bools
    """Shape (rows,). The other rows hold zeros."""
    calm: Floats
    """Shape (rows,): 1 under a steady drive, falling to 0 as it moves."""
    shift: Floats
    """The mean's departure: a share of what is expected for current and RPM, and otherwise in deviations."""
    leeway: Floats
    """How much of that shift a moving or unfamiliar drive could explain."""
    kept: Floats
    """The share of the healthy variance that `samples` keeps. The rest went to allow for a moving drive."""
    expected: Floats
    deviation: Floats


@dataclass(frozen=True, eq=False)
class Baseline:
    """Healthy means and deviations of the chain's channels, as curves over the drive."""

    channels: Channels
    drive: Drive
    window: int
    """In rows."""
    reference: float
    """The usual healthy drive. The curves and `span` are in multiples of it."""
    span: Floats
    relative: Bools
    """Shape (channels,): whether a shift is a share of the mean."""
    size: Floats
    """Shape (channels,): the usual mean where `relative`, and otherwise the overall deviation."""
    levels: Floats
    spreads: Floats
    """Like `levels`, shape (channels, terms)."""
    least_spread: Floats

    @classmethod
    def fit(cls, healthy: Sequence[Frames], channels: Channels, drive: Drive, window: int) -> "Baseline":
        """Fit the means, and then the deviations around them."""
        values = _complete_rows(healthy, channels, drive)
        reference = float(np.sqrt(np.mean(drive.of(values) ** 2))) or 1.0
        ratio, means = drive.of(values) / reference, values[:, channels.chain].T
        within = np.sqrt(np.nanmean(np.hstack([waves_of(f, channels).var(axis=2) for f in healthy]), axis=1))
        usual = np.abs(means).mean(axis=1)
        relative = np.isin(channels.chain_parts, ["current", "rpm"]) & (usual > within)
        size = np.where(relative, usual, np.hypot(within, means.std(axis=1)))
        size = np.where(size > 1e-9 * usual, size, np.where(usual > 0, usual, 1.0))
        levels = _regress(_terms(ratio, channels, _LEVEL_POWERS), means)
        span = np.array([ratio.min(), ratio.max()])
        draft = cls(channels, drive, window, reference, span, relative, size, levels, 0 * levels, size)

        passes = [draft.apply(frames, allow_for_motion=False) for frames in healthy]
        valid, calm = (np.concatenate([getattr(one, name) for one in passes]) for name in ("valid", "calm"))
        steady = valid & (calm >= min(0.5, np.median(calm[valid])))
        spread = np.sqrt(np.hstack([power(one.samples) for one in passes])[:, steady]) * size[:, None]
        ratio = np.concatenate([drive.of(frames.values) for frames in healthy])[steady] / reference
        terms = _terms(ratio, channels, _SPREAD_POWERS)
        spreads = _regress(terms, spread)
        least = np.maximum(0.1 * spread.mean(axis=1), 1e-4 * size)
        # The curve follows each row's mean deviation, and this brings it to the root mean square.
        gain = np.sqrt(power(spread / np.maximum(_curve(terms, spreads), least[:, None])))
        return replace(draft, spreads=spreads * gain[:, None], least_spread=least)

    def apply(self, frames: Frames, *, allow_for_motion: bool = True) -> Departures:
        """Centre and scale some rows. With a drive, a row's result also depends on the row after it."""
        waves, ratio = waves_of(frames, self.channels), self.drive.of(frames.values) / self.reference
        means = frames.values[:, self.channels.chain].T
        edge = ratio.clip(*self.span)
        beyond = np.abs(ratio - edge) / np.maximum(np.abs(edge), 0.1)
        expected = _curve(_terms(ratio, self.channels, _LEVEL_POWERS), self.levels)
        deviation = _curve(_terms(ratio, self.channels, _SPREAD_POWERS), self.spreads)
        deviation = np.maximum(deviation, self.least_spread[:, None])
        unit = np.copysign(np.maximum(np.abs(expected), 0.25 * self.size[:, None]), expected)
        unit = np.where(self.relative[:, None], unit, self.size[:, None])
        shift = (means - expected) / unit
        # A jammed propeller pulls the voltage out of reach, and must not hide by doing so.
        jammed = (shift[self.relative] > _JAM + _LAW_ERROR * beyond).any(axis=0)
        valid = ((beyond <= _REACH) | jammed) & ~np.isnan(waves[:, :, 0] + shift).any(axis=0)
        shift[:, ~valid] = 0.0

        calm = valid / (1 + (_motion(ratio[None])[0] / _CALM) ** 4)
        weight = trailing_sum(calm[None], self.window)
        middle = expected + unit * trailing_sum(calm * shift, self.window) / np.where(weight > 0, weight, 1.0)
        motion = _motion(expected) * (1 - calm)
        widened = np.hypot(deviation, 1.5 * motion) if allow_for_motion else deviation
        waves -= middle[:, :, None]
        waves /= widened[:, :, None]
        waves[:, ~valid] = 0.0
        leeway = np.where(valid, motion / np.abs(unit) + _LAW_ERROR * beyond, 0.0)
        kept = np.where(valid, (deviation / widened) ** 2, 0.0)
        return Departures(waves, valid, calm, shift, leeway, kept, expected, deviation)


def choose_drive(healthy: Sequence[Frames], channels: Channels) -> Drive:
    """The product of voltage and throttle that best explains healthy speed, or else current."""
    parts = channels.parts
    part = next((part for part in ("rpm", "current") if part in channels.chain_parts), None)
    voltages = [parts[name] for name in ("input_voltage", "battery_voltage") if name in parts]
    drives = [Drive(voltage) for voltage in voltages]
    if "throttle" in parts:
        supplies: list[int | None] = [*voltages[::-1]] or [None]
        at = int("input_voltage" in parts)
        drives[at:at] = [Drive(supply, parts["throttle"], neutral) for supply in supplies for neutral in _NEUTRALS]
    if part is None or not drives:
        return Drive()
    values = np.vstack([frames.values for frames in healthy])
    values = values[~np.isnan(values[:, list(parts.values())]).any(axis=1)]
    axis, means = channels.chain_parts.index(part), values[:, channels.chain].T

    def error(drive: Drive) -> float:
        ratio = drive.of(values) / (np.sqrt(np.mean(drive.of(values) ** 2)) or 1.0)
        terms = _terms(ratio, channels, _LEVEL_POWERS)[[axis]]
        return float(np.std(means[axis] - _curve(terms, _regress(terms, means[[axis]]))))

    errors = np.array([error(drive) for drive in drives])
    # Under a fixed throttle they all do about as well, and the first is then the safest.
    return drives[int(np.argmax(errors <= 2 * errors.min()))]


def waves_of(frames: Frames, channels: Channels) -> Floats:
    """A copy of the chain's samples, shape (channels, rows, width). Slower channels repeat theirs."""
    waves = [frames.waves.get(column, frames.values[:, [column]]) for column in channels.chain]
    width = max(wave.shape[1] for wave in waves[:2])
    return np.stack([w if w.shape[1] == width else w[:, np.arange(width) * w.shape[1] // width] for w in waves])


def power(samples: Floats) -> Floats:
    """The mean square along the last axis."""
    squares: Floats = np.einsum("...i,...i->...", samples, samples) / samples.shape[-1]
    return squares


def trailing_sum(series: Floats | Bools, rows: int) -> Floats:
    """For shape (series, rows): the sum of each row and those before it in the window."""
    padded = np.hstack([np.zeros((len(series), rows - 1)), series])
    sums: Floats = sliding_window_view(padded, rows, axis=1).sum(axis=2)
    return sums


def _complete_rows(healthy: Sequence[Frames], channels: Channels, drive: Drive) -> Floats:
    values = np.vstack([frames.values for frames in healthy])
    complete: Floats = values[~np.isnan(values[:, channels.chain].sum(axis=1) + drive.of(values))]
    return complete


def _motion(series: Floats) -> Floats:
    """The largest step into a row, out of it, or into the row before, which the rotor may still be following."""
    steps = np.zeros((len(series), series.shape[1] + 2))
    np.fmax(np.abs(np.diff(series)), 0.0, out=steps[:, 2:-1])
    largest: Floats = np.maximum(np.maximum(steps[:, :-2], steps[:, 1:-1]), steps[:, 2:])
    return largest


def _terms(ratio: Floats, channels: Channels, powers: dict[str, float]) -> Floats:
    """Shape (channels, terms, rows): the law ahead and astern, the same with two bends, and a constant."""
    size = np.abs(ratio)
    law = size ** np.array([[powers.get(part, 0.0)] for part in channels.chain_parts])
    sides = law[:, None] * [ratio >= 0, ratio < 0]
    return np.concatenate([sides, sides * (size - 1), sides * (size - 1) ** 2, np.ones_like(law)[:, None]], axis=1)


def _regress(terms: Floats, targets: Floats) -> Floats:
    """Ridge regression that leaves the law's own two terms free."""
    penalty = np.diag(np.where(np.arange(terms.shape[1]) < 2, 1e-9, _TELLING_RANGE**2)) * terms.shape[2]
    return np.linalg.solve(terms @ terms.mT + penalty, terms @ targets[:, :, None])[:, :, 0]


def _curve(terms: Floats, coefficients: Floats) -> Floats:
    curve: Floats = (terms * coefficients[:, :, None]).sum(axis=1)
    return curve
