"""Adjusting a fitted detector on a few missions. The shape of each response stays as it was learned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from keelwatch.expectation.model import Errors, Predictor, Weights
from keelwatch.expectation.targets import Targets
from keelwatch.methods.residual.detector import ResidualDetector
from keelwatch.methods.residual.effects import MatchedFilter
from keelwatch.methods.residual.limits import Limits
from keelwatch.methods.residual.procedure import ProcedureScorer
from keelwatch.methods.residual.statistics import Statistics, third_highest
from keelwatch.signals.frames import Frames
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats

_PIECE_ROWS = 4096
_GAINS = 0.5, 2.0
"""A response that is outside these multiples of what was learned is broken, and not merely another vehicle's."""


def _errors(detector: ResidualDetector, mission: Frames) -> Iterator[Errors]:
    return map(Predictor(detector.design, detector.weights).push, mission.pieces(_PIECE_ROWS))


def targets_of(detector: ResidualDetector, columns: Bools) -> Bools:
    """The targets that belong to some of the layout's columns."""
    touched: Bools = columns[Targets(detector.design.layout, detector.design.settings).owner]
    return touched


def regression_sums(detector: ResidualDetector, mission: Frames) -> Floats:
    """Shape (5, targets): the rows, and the sums of p, e, p p and p e, for the centred prediction p and its error e."""
    sums = np.zeros((5, len(detector.design.centre)))
    for errors in _errors(detector, mission):
        known = ~np.isnan(errors.free_run)
        error, predicted = filled(errors.free_run), np.where(known, errors.predicted - detector.design.centre, 0)
        sums += np.sum([known, predicted, error, predicted**2, predicted * error], axis=1)
    return sums


def rescaled(detector: ResidualDetector, sums: Floats, touched: Bools) -> ResidualDetector:
    """With a new gain and offset for each touched target, by least squares from `regression_sums`."""
    design, weights = detector.design, detector.weights
    predicted, error, square, product = sums[1:] / np.maximum(sums[0], 1)
    # A prediction that moves by less than its band says little of the gain, which then stays near 1.
    slope = (product - predicted * error) / (square - predicted**2 + detector.scales.band[0] ** 2)
    gain = np.where(touched, 1 + slope, 1).clip(*_GAINS)
    centre = design.centre + np.where(touched, error - (gain - 1) * predicted, 0)
    free_run = weights.free_run * gain
    free_run[-1] += centre - gain * design.centre
    # The one-step model works in standardised units, so moving the centre and the scale carries it along.
    design = replace(design, centre=centre, scale=design.scale * gain)
    return replace(detector, design=design, weights=Weights(free_run, weights.one_step))


def widened(
    detector: ResidualDetector,
    trials: Sequence[tuple[ResidualDetector, Frames]],
    touched: Bools,
    highest: float,
    *,
    effect: bool,
) -> ResidualDetector:
    """With limits under which the touched targets score at most `highest` in each trial. No limit is ever narrowed.

    Args:
        detector: The one whose limits are widened.
        trials: Missions, each with the detector that scores it: one that was adapted without it, if there is one.
        touched: Shape (targets,).
        highest: A raw score.
        effect: Whether the limit on an actuator's lost effect may be widened too.
    """
    old, procedure = detector.limits, detector.procedure
    pieces = [piece for own, mission in trials for piece in _statistics(own, mission)]
    peaks = np.max([sizes.max(axis=1) for sizes, _ in pieces], axis=0) * touched
    limits = np.maximum(old.statistics, peaks / highest)
    # Targets that are each within their limits can still alarm together.
    third = max(float(third_highest((sizes / limits[:, None]).max(axis=0)).max()) for sizes, _ in pieces)
    lost = max(lost for _, lost in pieces) if effect else 0.0
    new = Limits(limits, max(old.effect, lost / highest), max(old.agreement, min(third / highest, 1.0)))
    if procedure:
        found = [ProcedureScorer(detector.design.layout, procedure).push(mission) for _, mission in trials]
        distance = max((float(evidence.max()) for evidence in found if evidence is not None), default=0.0)
        procedure = replace(procedure, limit=procedure.limit * max(distance / highest, 1.0))
    return replace(detector, limits=new, procedure=procedure)


def _statistics(detector: ResidualDetector, mission: Frames) -> Iterator[tuple[Floats, float]]:
    """A piece at a time, every statistic and the strongest evidence of a lost effect."""
    settings, scales = detector.settings, detector.scales
    statistics, matched = Statistics(settings, scales), MatchedFilter(settings, scales.slow_precision)
    for errors in _errors(detector, mission):
        deviation = errors.deviation(scales.band)
        residuals, lost = errors.free_run / deviation, 0.0
        if errors.signatures.size:
            match = matched.push(residuals, deviation, errors.signatures)
            lost = float(match.evidence(detector.usual_energy).max())
        yield statistics.push(residuals.astype(np.float32), errors), lost
