"""The fitted default method, and how it scores a mission."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.methods.residual.drive import Commands, Drive
from keelwatch.methods.residual.evidence import Observation, by_channel
from keelwatch.methods.residual.regression import errors
from keelwatch.methods.residual.statistics import SPANS, Effects, Links, Statistics, lost_effect, together
from keelwatch.methods.residual.targets import Targets
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State


@dataclass(frozen=True, eq=False)
class Limits:
    """The value of each statistic that scores 1."""

    statistics: Floats
    """Shape (2 * spans + 1, targets), in the order of `Statistics.push`."""
    together: float
    """For the third highest target, as a share of its own limit."""
    effect: float
    usual_energy: Floats
    """Per actuator, the mean energy of its signature in healthy missions."""


@dataclass(frozen=True, eq=False)
class ResidualDetector:
    """Everything that the default method learns."""

    layout: Layout
    commands: Commands
    weights: Floats
    """Shape (terms, targets): the regression on the commands."""
    band: Floats
    """Shape (2, targets): the healthy deviation at rest, and its growth with load."""
    links: Links
    limits: Limits

    def scorer(self) -> "_Scorer":
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def state(self) -> State:
        """For the model file."""
        return {name: vars(getattr(self, name)) for name in _PARTS} | {"weights": self.weights, "band": self.band}


_PARTS = {"commands": Commands, "links": Links, "limits": Limits}


def restore(state: State, layout: Layout) -> ResidualDetector:
    """The inverse of `ResidualDetector.state`."""
    return ResidualDetector(layout, **state | {name: part(**state[name]) for name, part in _PARTS.items()})


class _Scorer:
    def __init__(self, detector: ResidualDetector) -> None:
        self._detector = detector
        self._targets, self._drive = Targets(detector.layout), Drive(detector.layout, detector.commands)
        self._statistics = Statistics(detector.links, SPANS[: len(detector.limits.statistics) // 2])
        self._per_limit = 1 / detector.limits.statistics[:, None]
        self._effects = Effects(detector.links, detector.weights)

    def push(self, frames: Frames) -> Scores:
        detector, targets = self._detector, self._targets
        terms = self._drive.push(frames)
        deviation = detector.band[:1]
        if len(detector.commands.neutral):
            deviation = deviation + detector.band[1] * terms.load
        residuals = errors(targets.push(frames), terms, detector.weights)
        residuals /= deviation
        sizes = self._statistics.push(residuals)
        sizes *= self._per_limit
        worst = sizes.max(axis=0)
        score = departure = np.maximum(worst.max(axis=1), together(worst) / detector.limits.together)
        lost = match = energy = np.empty((len(frames), 0))
        if len(detector.commands.actuators):
            match, energy = self._effects.push(residuals, deviation, terms)
            lost = lost_effect(match, energy, detector.limits.usual_energy) / detector.limits.effect
            score = np.maximum(score, lost.max(axis=1))
        score[~targets.enough(residuals)] = np.nan
        lasting, limits = self._statistics.lasting, detector.limits.statistics
        seen = Observation(frames, residuals, lasting, deviation, sizes, limits, departure, lost, match, energy)
        return Scores(score, {}, details=lambda: by_channel(score, seen, targets, detector.commands, detector.links))
