"""What is learned about a classifier from the recordings that it judged while they were held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.novelty import Distances
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.support.types import Floats, Ints

_LEAST_GROSS = (4.0, 8.0)
"""The lowest limits on the selected and the outlying features, which healthy chance alone does not reach."""
_UNTRIED_GROSS = (10.0, 16.0)
"""With one recording of each class, nothing shows how much they vary, so only the far-off are called unknown."""


class Trial(NamedTuple):
    """A segment, judged by a classifier that had not seen it."""

    label: int
    classifier: Classifier
    windows: Floats
    scores: Floats
    """The mean over its windows, by class."""


def softmax(logs: Floats) -> Floats:
    """Probabilities along the last axis, from their logarithms up to a constant."""
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def class_offsets(trials: Sequence[Trial], counts: Ints, settings: DiagnosisSettings) -> Floats:
    """Threshold moving: where examples are scarce, the border moves towards health, which is better known."""
    leads = [trial.scores[0] - trial.scores[1:].max() for trial in trials if not trial.label]
    lead = max(0.0, float(np.quantile(leads, settings.healthy_quantile))) if leads else 0.0
    scarcity = max(0, 1 - counts[1:].min() / counts[0])
    offsets: Floats = scarcity * lead * (np.arange(len(counts)) > 0)
    return offsets


def temperature(trials: Sequence[Trial]) -> float:
    """The temperature that gives the trials the least cross-entropy. With no trials it is 1, which claims little.

    As in Platt scaling, the labels are smoothed by 1 / (n + 2), so that a few right answers give no certainty.
    """
    candidates, doubt = 1 / np.geomspace(1, 16, 25), 1 / (len(trials) + 2)
    likelihoods = np.zeros(len(candidates))
    for trial in trials:
        logs = np.log(softmax(trial.scores / candidates[:, None]))
        likelihoods += (1 - doubt) * logs[:, trial.label] + doubt * logs.mean(axis=1)
    return float(candidates[likelihoods.argmax()])


def novelty_limits(held_out: Sequence[Distances], settings: DiagnosisSettings) -> Distances:
    """The limit on the pattern is a quantile of the known cases' distances. The others lie beyond all of them."""
    if not held_out:
        return Distances(np.inf, *_UNTRIED_GROSS, settings.least_angle_limit)
    patterns, worst = [case.pattern for case in held_out], Distances(*np.max(held_out, axis=0))
    are_enough = len(patterns) * (1 - settings.known_share) >= 1
    pattern = max(np.quantile(patterns, settings.known_share), settings.least_pattern_limit) if are_enough else np.inf
    selected, outlying = np.maximum(settings.gross_factor * np.array([worst.selected, worst.outlying]), _LEAST_GROSS)
    return Distances(pattern, selected, outlying, max(worst.angle + settings.angle_margin, settings.least_angle_limit))
