"""Whether a case is too unlike its nearest class to be given that name (open-set recognition)."""

from typing import NamedTuple

import numpy as np

from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import MEAN, QUANTILE, Features
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Bools, Floats, Ints

_LEAST_SCORE = 0.05
_OUTLYING = 5
"""This many features must be far out together, since among hundreds a few always are."""


class Distances(NamedTuple):
    """How far a case lies from its nearest class, in that class's standard deviations. Each has its own limit."""

    pattern: float
    """In the channels' levels, or along the line to another class. Most new faults show here."""
    selected: float
    """In the features that the classifier uses."""
    outlying: float
    """In the few features, of any kind, that are furthest out: a new vibration on top of a known fault, say."""
    angle: float
    """Degrees between the case's departure from health and the examples'. A fault has one direction at any size."""


def distances(
    classifier: Classifier,
    features: Features,
    windows: Floats,
    *,
    scores: Floats,
    graded: Bools,
    settings: DiagnosisSettings,
) -> Distances:
    """The distances of one case, from its windows' features and its mean `scores`.

    The first two are divided by the nearest class's score, so that doubt between classes adds to them. `graded`
    marks the faults that come in severities: a case between such a fault and health is a mild one, not a new one.
    """
    nearest = int(scores.argmax())
    confidence = np.clip(scores[nearest] + graded[nearest] * max(scores[0], 0), _LEAST_SCORE, 1)
    z_scores = classifier.z_scores(windows, nearest)
    sizes = np.abs(filled(z_scores))
    selected = np.sqrt(np.minimum(sizes[:, classifier.selected], settings.largest_z) ** 2 @ classifier.weights)
    outlying = np.sort(sizes[:, features.summaries])[:, -_OUTLYING:][:, 0]
    pattern = _pattern(classifier, features, z_scores.clip(-settings.largest_z, settings.largest_z), nearest, settings)
    angle = _angle(classifier, features, windows, nearest, settings.largest_z)
    return Distances(pattern / confidence, np.median(selected) / confidence, np.median(outlying), angle)


def _pattern(
    classifier: Classifier, features: Features, z_scores: Floats, nearest: int, settings: DiagnosisSettings
) -> float:
    usable = np.isfinite(classifier.scaler.deviation + classifier.deviations[nearest]) & ~np.isnan(z_scores).all(axis=0)
    if not (is_level := usable & np.isin(features.meaning[0], (MEAN, QUANTILE))).any():
        return 0.0
    z_scores = filled(z_scores)
    sizes = np.median(np.abs(z_scores), axis=0)
    in_levels = np.sqrt(np.mean(sizes[is_level] ** 2))
    along_contrasts = np.abs(_contrasts(classifier, nearest, settings) @ np.median(z_scores, axis=0)).max()
    # A rough day moves every feature a little, and a new fault moves a few a lot. So the distance is taken against
    # the case's own median, as with an empirical null. A case that is far out in everything is not excused.
    typical = np.clip(np.median(sizes[usable]), 1e-3, 1)
    return float(max(in_levels, along_contrasts) / typical)


def _contrasts(classifier: Classifier, label: int, settings: DiagnosisSettings) -> Floats:
    """Shape (classes, features): signed weights for the features that tell this class from each other one."""
    means, variances = classifier.means, classifier.deviations**2
    effect_sizes = (means[label] - means) / np.sqrt((variances[label] + variances) / 2)
    eta_squared = effect_sizes**2 / (effect_sizes**2 + 4)
    weights = eta_squared**settings.weight_power
    contrasts: Floats = np.sign(effect_sizes) * weights / (weights.sum(axis=1, keepdims=True) + 1e-300)
    return contrasts


def _angle(classifier: Classifier, features: Features, windows: Floats, label: int, largest_z: float) -> float:
    """It is 0 unless the case and the examples both depart clearly: past the soft threshold by a standard error."""
    _, departure, effect = _directions(classifier, features, windows, label)
    if min(np.abs(departure).max(), np.abs(effect).max()) < 1 / np.sqrt(len(windows)):
        return 0.0
    departure, effect = departure.clip(-largest_z, largest_z), effect.clip(-largest_z, largest_z)
    cosine = departure @ effect / (np.linalg.norm(departure) * np.linalg.norm(effect))
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def contrary_features(classifier: Classifier, features: Features, windows: Floats, label: int) -> Ints:
    """The means that left health in a way that this fault's examples did not, the furthest first."""
    means, departure, effect = _directions(classifier, features, windows, label)
    contrary = np.flatnonzero((departure != 0) & (departure * effect <= 0))
    return means[contrary[np.argsort(-np.abs(departure[contrary]), kind="stable")]]


def _directions(classifier: Classifier, features: Features, windows: Floats, label: int) -> tuple[Ints, Floats, Floats]:
    """The features that are means, and how far the case's and the examples' lie from health, in healthy deviations.

    Both are soft-thresholded by one deviation, so that noise has no direction. What the case lacks is left out.
    """
    means = np.flatnonzero(features.meaning[0] == MEAN)
    departure = moments(classifier.z_scores(windows, 0)[:, means])[0]
    effect = ((classifier.means[label] - classifier.means[0]) / classifier.deviations[0])[means]
    both = np.where(np.isnan(departure), 0.0, [departure, effect])
    departure, effect = both - both.clip(-1, 1)
    return means, departure, effect
