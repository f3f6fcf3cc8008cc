"""Making the series by which a fault is recognised. All are causal, and free of the channels' units."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from keelwatch.diagnosis.catalogue import BANDS_PER_OCTAVE, CROSS_RESIDUAL, catalogue
from keelwatch.expectation.commands import Commands
from keelwatch.expectation.free_run import FreeRun
from keelwatch.expectation.regression import Sums, Terms, shrunk_precision, solve
from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.expectation.training import FREE_RUN_RIDGE
from keelwatch.methods.base import Training
from keelwatch.methods.residual.settings import Settings
from keelwatch.signals.angles import TurnRates
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import filled, moments
from keelwatch.signals.spectra import band_levels
from keelwatch.support.types import Bools, Floats, State
from keelwatch.vehicle.roles import Role

_BLOCK_ROWS = 4096
"""Rows whose terms are held at once."""


@dataclass(frozen=True, eq=False)
class Baseline:
    """What is learned from the healthy missions to make the series."""

    layout: Layout
    mean: Floats
    deviation: Floats
    """Per column: one unit of its series, in the channel's own unit."""
    relative: Bools
    """Per column: its level belongs to the day, as a battery's charge does, so only its changes may count."""
    least_amplitudes: Floats
    """Added to each amplitude of the fast channels, so that the logarithm of silence is finite."""
    commands: Commands
    lags: tuple[float, ...]
    """The time constants through which commands act, in rows."""
    weights: Floats
    """Shape (terms, predicted series): the free-run regression on the commands."""
    cross_weights: Floats
    """Turns the responses' residuals into their cross-residuals."""

    @cached_property
    def noise_floor(self) -> Floats:
        """Per series: a spread too small to mean anything, which is a quarter of the sensor's step."""
        steps = np.array([column.resolution / max(column.wave, 1) for column in self.layout.columns])
        series = catalogue(self.layout)
        return np.where(series.kind <= CROSS_RESIDUAL, (steps / self.deviation / 4)[series.column], 0.0) + 1e-4

    def series(self, frames: Frames) -> Floats:
        """The series of a whole mission, shape (rows, series)."""
        maker = SeriesMaker(self)
        return np.vstack([maker.push(block) for block in frames.pieces(_BLOCK_ROWS)])

    def state(self) -> State:
        """For the model file."""
        arrays = ("mean", "deviation", "relative", "least_amplitudes", "weights", "cross_weights")
        return {"commands": asdict(self.commands), "lags": self.lags} | {name: getattr(self, name) for name in arrays}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Baseline:
        """The inverse of `state`."""
        built: State = {"commands": Commands(**state["commands"]), "lags": tuple(state["lags"])}
        return cls(layout, **state | built)


class SeriesMaker:
    """Turns one mission's frames into series."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._levels = baseline, _Levels(baseline.layout)
        self._free_run = _free_run(baseline.layout, baseline.commands, baseline.lags)

    def push(self, frames: Frames) -> Floats:
        """The next rows, shape (rows, series); NaN where missing."""
        baseline, layout = self._baseline, self._baseline.layout
        levels = (self._levels.push(frames) - baseline.mean) / baseline.deviation
        measured = _measured(layout, levels, frames, baseline.deviation, baseline.least_amplitudes)
        residuals = measured[:, catalogue(layout).predicted] - self._free_run.push(frames).predict(baseline.weights)
        return _joined(layout, measured, residuals, baseline.cross_weights)


def fit_baseline(training: Training, folds: int) -> tuple[Baseline, list[Floats]]:
    """The baseline, and each healthy mission's series from a regression that has not seen its rows."""
    layout, healthy, series = training.layout, training.healthy, catalogue(training.layout)
    levels = [_Levels(layout).push(mission) for mission in healthy]
    mean, deviation, relative = _scales(layout, levels, [_Levels(layout).push(case.faulty) for case in training.cases])
    least, levels = least_amplitudes(layout, deviation), [(own - mean) / deviation for own in levels]
    measured = [_measured(layout, *pair, deviation, least) for pair in zip(levels, healthy, strict=True)]

    # The default method's random mixtures of commands would name faults no better.
    commands = Commands.of(layout, healthy, neutrals=training.neutrals, mixtures=0, seed=training.seed)
    lags = ExpectationSettings().on_grid(layout.step).lags
    terms = [_free_run(layout, commands, lags).push(mission) for mission in healthy]
    weights, residuals = _regress(training, terms, [x[:, series.predicted] for x in measured], folds)
    cross_weights = _cross_weights(np.vstack(residuals)[:, : series.crossed])

    baseline = Baseline(layout, mean, deviation, relative, least, commands, lags, weights, cross_weights)
    return baseline, [_joined(layout, *pair, cross_weights) for pair in zip(measured, residuals, strict=True)]


def least_amplitudes(layout: Layout, deviation: Floats) -> Floats:
    """An eighth of the sensor's step, for each amplitude."""
    steps, series = np.array([column.resolution for column in layout.columns]), catalogue(layout)
    least: Floats = (steps / deviation / 8 + 1e-9)[series.column[series.amplitudes]]
    return least


class _Levels:
    """The channels' values, with angles as their turn per row."""

    def __init__(self, layout: Layout) -> None:
        self._angles = layout.having(Role.ANGLE)
        self._rates = TurnRates(layout, self._angles)

    def push(self, frames: Frames) -> Floats:
        levels = frames.values.copy()
        levels[:, self._angles] = self._rates.push(frames)
        return levels


def _free_run(layout: Layout, commands: Commands, lags: tuple[float, ...]) -> FreeRun:
    return FreeRun(layout, commands, ExpectationSettings(lags=lags), weakened=False)


def _scales(layout: Layout, healthy: list[Floats], faulty: list[Floats]) -> tuple[Floats, Floats, Bools]:
    """Each column's mean and deviation, and whether it is a slow channel that differs more between logs than within."""
    mean, deviation = moments(np.vstack(healthy))
    least = 1e-9 * np.abs(mean)
    # A channel that is constant when healthy, such as a leak flag, takes its scale from the examples.
    deviation = np.where(deviation > least, deviation, moments(np.vstack([*healthy, *faulty]))[1])
    deviation = np.where(deviation > least, deviation, 1.0)
    means, spreads = np.array([moments(log) for log in (*healthy, *faulty)]).transpose(1, 0, 2)
    is_slow = np.array([column.role is Role.WANDERER for column in layout.columns])
    return filled(mean), deviation, is_slow & (moments(means)[1] >= moments(spreads)[0])


def _regress(
    training: Training, terms: Sequence[Terms], targets: list[Floats], most: int
) -> tuple[Floats, list[Floats]]:
    """The weights for all the healthy rows, and each mission's cross-validated residuals."""
    folds = training.folds(most)
    sums = [Sums() for _ in folds]
    for fold, total in zip(folds, sums, strict=True):
        for block in fold:
            total.add(terms[block.mission].part(block.rows), targets[block.mission][block.rows])
    residuals = [own.copy() for own in targets]
    for fold, left_out in zip(folds, sums, strict=True):
        weights = solve([total for total in sums if total is not left_out], FREE_RUN_RIDGE)
        for block in fold:
            residuals[block.mission][block.rows] -= terms[block.mission].part(block.rows).predict(weights)
    return solve(sums, FREE_RUN_RIDGE), residuals


def _cross_weights(residuals: Floats) -> Floats:
    """Each column takes from one residual what the others predict of it, as a precision matrix does."""
    residuals = filled(residuals)
    precision = shrunk_precision(residuals.T @ residuals / len(residuals), Settings().shrinkage)
    weights: Floats = precision / np.diag(precision)
    return weights


def _measured(layout: Layout, levels: Floats, frames: Frames, deviation: Floats, least: Floats) -> Floats:
    """The series that need no regression."""
    parts = [levels]
    waves = {i: (wave - wave.mean(axis=1, keepdims=True)) / deviation[i] for i, wave in frames.waves.items()}
    if waves:
        parts.append(np.log(np.hstack([band_levels(waves[i], BANDS_PER_OCTAVE) for i in sorted(waves)]) + least))
    for i, j in catalogue(layout).pairs:
        lead = _correlation(np.diff(waves[i]), waves[j][:, 1:] + waves[j][:, :-1])
        parts.append(np.column_stack([_correlation(waves[i], waves[j]), lead]))
    return np.hstack(parts)


def _joined(layout: Layout, measured: Floats, residuals: Floats, cross_weights: Floats) -> Floats:
    """All the series. Without commands, a residual says no more than its level, and is left out."""
    responses = residuals[:, : catalogue(layout).crossed]
    crossed = np.where(np.isnan(responses), np.nan, filled(responses) @ cross_weights)
    return np.hstack([measured, residuals, crossed] if layout.having(Role.COMMAND).size else [measured, crossed])


def _correlation(one: Floats, other: Floats) -> Floats:
    """Of two centred waves, row by row."""
    sizes = np.sqrt((one * one).sum(axis=1) * (other * other).sum(axis=1) + 1e-30)
    correlation: Floats = (one * other).sum(axis=1) / sizes
    return correlation
