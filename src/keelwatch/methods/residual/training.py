"""Fitting the default method. A healthy mission is scored by regressions and limits that its fold had no part in."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.expectation.settings import ExpectationSettings
from keelwatch.expectation.targets import Targets
from keelwatch.expectation.training import HeldOut, cross_fit, plan_design
from keelwatch.methods.base import Fitted, Training
from keelwatch.methods.residual.detector import ResidualDetector
from keelwatch.methods.residual.effects import Match, MatchedFilter
from keelwatch.methods.residual.limits import HealthyPeaks, Limits, agreement_limit, combine
from keelwatch.methods.residual.procedure import learn_procedure
from keelwatch.methods.residual.scales import learn_scales
from keelwatch.methods.residual.settings import Settings
from keelwatch.methods.residual.statistics import Family, Scales, Statistics, describe, third_highest
from keelwatch.signals.folds import FEWEST_MISSIONS
from keelwatch.support.types import Bools, Floats

_FOLDS = 8
_KEPT_CELLS = 4_000_000
"""Past this many values, the held-out statistics are kept as the peaks of short stretches."""
_LONGEST_STRETCH = 64
_SPAN_SUPPORT = 20
"""The longest span is used only if the healthy rows hold this many of it."""
_EFFECT_NOISE = 0.1


@dataclass(frozen=True, eq=False)
class _Statistics:
    """One block's held-out statistics."""

    peaks: Floats
    """Shape (statistics, stretches, targets)."""
    rows: Floats
    """Shape (targets,): those with data."""
    judged: Bools
    """Shape (rows,)."""
    match: Match | None


def fit(training: Training) -> Fitted:
    """Learn from the healthy missions."""
    training.only_options("residual")
    return fit_with(training, Settings(), ExpectationSettings())


def fit_with(training: Training, settings: Settings, expectation: ExpectationSettings) -> Fitted:
    """`fit`, with other settings than the defaults."""
    fitted = _fit(training, settings, expectation)
    if len(training.healthy) != 2:
        return fitted
    # Blocks cannot show how missions differ, so each of two missions is scored by a whole fit to the other.
    others = [_fit(replace(training, healthy=[other]), settings, expectation) for other in training.healthy[::-1]]
    scores = [other.detector.scorer().push(own).score for other, own in zip(others, training.healthy, strict=True)]
    return replace(fitted, held_out=list(map(np.fmax, scores, fitted.held_out, strict=False)))


def _fit(training: Training, settings: Settings, expectation: ExpectationSettings) -> Fitted:
    layout, healthy = training.layout, training.healthy
    rows, settings = sum(map(len, healthy)), settings.on_grid(layout.step)
    if rows < _SPAN_SUPPORT * settings.spans[-1]:
        settings = replace(settings, spans=settings.spans[:-1])
    design = plan_design(layout, healthy, expectation.on_grid(layout.step), training.neutrals, training.seed)
    design, weights, held_out = cross_fit(design, healthy, training.folds(_FOLDS))
    held_out = [held for held in held_out if held.pieces]
    training.progress("Learning", 0.4)

    targets = Targets(layout, design.settings)
    # One or two missions show too little of a slow channel's range to say how other channels follow its level.
    linked = np.ones(len(targets.owner), dtype=bool)
    linked[targets.levels] = len(healthy) >= FEWEST_MISSIONS
    scales, fold_scales = learn_scales(design, held_out, settings, linked)
    training.progress("Learning", 0.6)

    cells = rows * len(linked) * len(describe(settings, scales))
    stretch = min(2 ** math.ceil(math.log2(max(cells / _KEPT_CELLS, 1))), _LONGEST_STRETCH)
    # Threads pay only on large arrays, where NumPy seldom needs the interpreter.
    with ThreadPoolExecutor(os.cpu_count() if stretch > 2 else 1) as pool:
        blocks = list(pool.map(lambda h: _run(h, targets, settings, fold_scales[h.fold], stretch), held_out))
    energies = [block.match.energy for block in blocks if block.match]
    usual_energy = np.vstack(energies).mean(axis=0) if energies else np.empty(0)
    effects = [_effect(block, usual_energy) for block in blocks]
    peaks = _healthy_peaks(training, held_out, blocks, effects, targets, settings, scales)

    limits, by_block = _nested_limits(peaks, blocks, effects, stretch)
    scores = [np.full(len(mission), np.nan) for mission in healthy]
    for held, score in zip(held_out, by_block, strict=True):
        scores[held.block.mission][held.block.rows] = score
    procedure = None
    if learned := learn_procedure(layout, healthy, settings):
        procedure, scores = learned[0], list(map(np.maximum, scores, learned[1], strict=False))
    training.progress("Learning", 1.0)
    detector = ResidualDetector(settings, design, weights, scales, limits, usual_energy, procedure)
    # At a threshold below 1, the healthy missions themselves would come near to alarming.
    return Fitted(detector, scores, floor=1.0, absorbs_outliers=True)


def _nested_limits(
    peaks: HealthyPeaks, blocks: list[_Statistics], effects: list[Floats], stretch: int
) -> tuple[Limits, list[Floats]]:
    """The limits from all the blocks, and each block's scores under the limits from the other folds."""

    def shaped(flat: Floats) -> Limits:
        return Limits(flat[:-1].reshape(len(blocks[0].peaks), -1), float(flat[-1]))

    folds = peaks.folds.tolist()
    several = len(set(folds)) > 1
    nested = {fold: shaped(peaks.limits(without=fold if several else None)) for fold in set(folds)}
    worst = [
        (block.peaks / nested[fold].statistics[:, None]).max(axis=0) for block, fold in zip(blocks, folds, strict=True)
    ]
    thirds = np.array([third_highest(each).max() for each in worst])
    scores = []
    for block, effect, fold, sizes in zip(blocks, effects, folds, worst, strict=True):
        agreement = agreement_limit(thirds[peaks.folds != fold] if several else thirds, peaks.settings)
        departure = np.repeat(combine(sizes[None], agreement), stretch)[: len(effect)]
        scores.append(np.where(block.judged, np.maximum(departure, effect / nested[fold].effect), np.nan))
    return replace(shaped(peaks.limits()), agreement=agreement_limit(thirds, peaks.settings)), scores


def _run(held: HeldOut, targets: Targets, settings: Settings, scales: Scales, stretch: int) -> _Statistics:
    """Single precision is ample for peaks, and twice as quick."""
    statistics, matched = Statistics(settings, scales), MatchedFilter(settings, scales.slow_precision)
    peaks, judged, matches, rows = [], [], [], np.zeros(1)
    for errors in held.pieces:
        deviation = errors.deviation(scales.band)
        residuals = errors.free_run / deviation
        sizes = statistics.push(residuals.astype(np.float32), errors)
        rows = rows + np.count_nonzero(~np.isnan(residuals), axis=0)
        if short := -len(residuals) % stretch:
            sizes = np.pad(sizes, ((0, 0), (0, short), (0, 0)))
        peaks.append(sizes.reshape(len(sizes), -1, stretch, sizes.shape[2]).max(axis=2) if stretch > 1 else sizes)
        judged.append(targets.enough(residuals))
        if errors.signatures.size:
            matches.append(matched.push(residuals, deviation, errors.signatures))
    match = (
        Match(np.vstack([m.correlation for m in matches]), np.vstack([m.energy for m in matches])) if matches else None
    )
    return _Statistics(np.concatenate(peaks, axis=1), rows, np.concatenate(judged), match)


def _effect(block: _Statistics, usual_energy: Floats) -> Floats:
    """Shape (rows,): the strongest evidence that any actuator has lost effect."""
    if not block.match:
        return np.zeros(len(block.judged))
    strongest: Floats = block.match.evidence(usual_energy).max(axis=1)
    return strongest


def _healthy_peaks(
    training: Training,
    held_out: list[HeldOut],
    blocks: list[_Statistics],
    effects: list[Floats],
    targets: Targets,
    settings: Settings,
    scales: Scales,
) -> HealthyPeaks:
    statistics, width = describe(settings, scales), len(targets.owner)
    slack = np.ones(width)
    slack[targets.slow] = settings.slow_slack
    slack[targets.levels] = 1 if len(training.healthy) >= FEWEST_MISSIONS else settings.lone_level_slack
    peaks = [
        np.append(np.where(block.rows > 0, block.peaks.max(axis=1), np.nan), effect.max())
        for block, effect in zip(blocks, effects, strict=True)
    ]
    return HealthyPeaks(
        peaks=np.array(peaks),
        folds=np.array([held.fold for held in held_out]),
        families=[*(statistic.family for statistic in statistics for _ in range(width)), Family.EFFECT],
        noise=np.append(np.repeat([statistic.noise for statistic in statistics], width), _EFFECT_NOISE),
        slack=np.append(np.tile(slack, len(statistics)), 1.0),
        missions=len(training.healthy),
        settings=settings,
    )
