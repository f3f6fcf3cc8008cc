"""What each channel's mean and deviation should be at a row's drive, and how far the row is from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keelwatch.errors import FitError
from keelwatch.methods.pca_entropy.channels import Channels
from keelwatch.methods.pca_entropy.drive import LEVEL_POWERS, SPREAD_POWERS, Drive, curve, law_terms, regress
from keelwatch.methods.pca_entropy.throttle import Throttle
from keelwatch.signals.frames import Frames
from keelwatch.support.types import Bools, Floats, State

_MOST_EXTRAPOLATION = 0.2
"""A drive further outside the healthy range than this share is not judged."""
_JAM = 1.0
"""A mean this share above what is expected is judged at any drive."""
_LAW_ERROR = 0.3
"""Outside the healthy range, a mean may be off by this share of the distance."""
_STEADY_STEP = 0.005
"""The drive counts as moving once it changes by this share from row to row."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """Rows set against the baseline. Arrays have shape (channels, rows) unless they say otherwise."""

    samples: Floats
    """Shape (channels, rows, width): centred on the trailing window's mean, in healthy deviations."""
    known: Bools
    """Shape (rows,): the row has all its data, at a drive and a throttle that healthy runs cover."""
    valid: Bools
    """Shape (rows,): known, and the motor is running and not catching up with a jump. Other rows' samples are 0."""
    steadiness: Floats
    """Shape (rows,): 1 under a steady drive, falling to 0 as it moves."""
    shift: Floats
    """The mean's departure: a share of what is expected for current and RPM, and otherwise in deviations."""
    tolerance: Floats
    """How much of that shift a moving or unfamiliar drive could explain."""
    variance_share: Floats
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
    throttles: list[Throttle]
    """Rows at other settings than these are not judged."""

    @classmethod
    def fit(
        cls, healthy: Sequence[Frames], channels: Channels, drive: Drive, window: int, commands: Sequence[int]
    ) -> Baseline:
        """Fit the means, and then the deviations around them."""
        throttles = [Throttle.fit(healthy, c, drive.neutral if c == drive.throttle else 0.0) for c in commands]
        values = np.vstack([frames.values for frames in healthy])
        complete = ~np.isnan(values[:, channels.chain].sum(axis=1) + drive.of(values))
        values = values[most_of(complete, ~_settling(values, throttles, window))]
        reference = float(np.sqrt(np.mean(drive.of(values) ** 2))) or 1.0
        ratio, means = drive.of(values) / reference, values[:, channels.chain].T
        within = np.sqrt(np.nanmean(np.hstack([waves_of(f, channels).var(axis=2) for f in healthy]), axis=1))
        usual = np.abs(means).mean(axis=1)
        relative = np.isin(channels.chain_parts, ["current", "rpm"]) & (usual > within)
        size = np.where(relative, usual, np.hypot(within, means.std(axis=1)))
        size = np.where(size > 1e-9 * usual, size, np.where(usual > 0, usual, 1.0))
        levels = regress(law_terms(ratio, channels, LEVEL_POWERS), means)
        span = np.array([ratio.min(), ratio.max()])
        draft = cls(channels, drive, window, reference, span, relative, size, levels, 0 * levels, size, throttles)

        passes = [draft.apply(frames, allow_for_motion=False) for frames in healthy]
        valid, steadiness = (np.concatenate([getattr(one, name) for one in passes]) for name in ("valid", "steadiness"))
        if throttles and 10 * np.count_nonzero(valid) < np.count_nonzero(complete):
            raise FitError(
                "The throttle never rests in the healthy logs, so pca-entropy has no steady running to learn from. "
                "Hold each setting for a few seconds, or use the default method."
            )
        steady = valid & (steadiness >= min(0.5, np.median(steadiness[valid])))
        spread = np.sqrt(np.hstack([power(one.samples) for one in passes])[:, steady]) * size[:, None]
        ratio = np.concatenate([drive.of(frames.values) for frames in healthy])[steady] / reference
        terms = law_terms(ratio, channels, SPREAD_POWERS)
        spreads = regress(terms, spread)
        least = np.maximum(0.1 * spread.mean(axis=1), 1e-4 * size)
        # The curve follows each row's mean deviation, and this brings it to the root mean square.
        gain = np.sqrt(power(spread / np.maximum(curve(terms, spreads), least[:, None])))
        return replace(draft, spreads=spreads * gain[:, None], least_spread=least)

    @classmethod
    def from_state(cls, state: State) -> Baseline:
        """The inverse of `dataclasses.asdict`."""
        built: State = {
            "channels": Channels(**state["channels"]),
            "drive": Drive(**state["drive"]),
            "throttles": [Throttle(**throttle) for throttle in state["throttles"]],
        }
        return cls(**state | built)

    def apply(self, frames: Frames, *, allow_for_motion: bool = True) -> Residuals:
        """Centre and scale some rows. With a drive, a row's result also depends on the row after it."""
        waves, ratio = waves_of(frames, self.channels), self.drive.of(frames.values) / self.reference
        means = frames.values[:, self.channels.chain].T
        edge = ratio.clip(*self.span)
        beyond = np.abs(ratio - edge) / np.maximum(np.abs(edge), 0.1)
        expected = curve(law_terms(ratio, self.channels, LEVEL_POWERS), self.levels)
        deviation = curve(law_terms(ratio, self.channels, SPREAD_POWERS), self.spreads)
        deviation = np.maximum(deviation, self.least_spread[:, None])
        unit = np.copysign(np.maximum(np.abs(expected), 0.25 * self.size[:, None]), expected)
        unit = np.where(self.relative[:, None], unit, self.size[:, None])
        shift = (means - expected) / unit
        # A jammed propeller pulls the voltage out of range, and must not hide by doing so.
        jammed = (shift[self.relative] > _JAM + _LAW_ERROR * beyond).any(axis=0)
        known = ((beyond <= _MOST_EXTRAPOLATION) | jammed) & ~np.isnan(waves[:, :, 0] + shift).any(axis=0)
        # The rotor takes a moment to come back from an unseen setting, as it does after a jump.
        known &= ~_lately([t.is_unseen(frames.values) for t in self.throttles], len(frames), 1 + self.window // 4)
        settled = known & ~_settling(frames.values, self.throttles, self.window)
        valid = settled & ~_lately([t.is_stopped(frames.values) for t in self.throttles], len(frames), 1)
        # A throttle that jumps for a whole window leaves nothing to judge by.
        known &= _lately([settled], len(frames), self.window)
        shift[:, ~settled] = 0.0

        steadiness = valid / (1 + (_motion(ratio[None])[0] / _STEADY_STEP) ** 4)
        weight = trailing_sum(steadiness[None], self.window)
        middle = expected + unit * trailing_sum(steadiness * shift, self.window) / np.where(weight > 0, weight, 1.0)
        motion = _motion(expected) * (1 - steadiness)
        widened = np.hypot(deviation, 1.5 * motion) if allow_for_motion else deviation
        waves -= middle[:, :, None]
        waves /= widened[:, :, None]
        waves[:, ~valid] = 0.0
        tolerance = np.where(settled, motion / np.abs(unit) + _LAW_ERROR * beyond, 0.0)
        variance_share = np.where(valid, (deviation / widened) ** 2, 0.0)
        return Residuals(waves, known, valid, steadiness, shift, tolerance, variance_share, expected, deviation)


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


def _motion(series: Floats) -> Floats:
    """The largest step into a row, out of it, or into the row before, which the rotor may still be following."""
    steps = np.zeros((len(series), series.shape[1] + 2))
    np.fmax(np.abs(np.diff(series)), 0.0, out=steps[:, 2:-1])
    largest: Floats = np.maximum(np.maximum(steps[:, :-2], steps[:, 1:-1]), steps[:, 2:])
    return largest


def most_of(chosen: Bools, wanted: Bools) -> Bools:
    """The chosen rows that are also wanted, unless that leaves under a quarter of them."""
    both = chosen & wanted
    return both if 4 * np.count_nonzero(both) >= np.count_nonzero(chosen) else chosen


def _settling(values: Floats, throttles: Sequence[Throttle], window: int) -> Bools:
    """The rows within a quarter of a window after a throttle's jump."""
    return _lately([throttle.jumps(values) for throttle in throttles], len(values), 1 + window // 4)


def _lately(flags: Sequence[Bools], length: int, rows: int) -> Bools:
    """The rows in which any flag is up, or was among the last `rows`."""
    if not any(flag.any() for flag in flags):
        return np.zeros(length, dtype=bool)
    lately: Bools = trailing_sum(np.array(flags), rows).sum(axis=0) > 0
    return lately
