"""A few-shot classifier: kernel ridge regression on the features that tell the classes apart. Class 0 is healthy."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.series import moments
from keelwatch.types import Floats, Ints

_RIDGE = 0.1
_POWER = 3
_CELLS = 300_000
"""Differences held at once while measuring distances: few enough to stay in the cache."""
_MOST_WEIGHED = 1000
_OTHER_SIZES = 0.6
"""With one example, a fault's effect may differ from it by this share. More examples show the spread themselves."""


@dataclass(frozen=True, eq=False)
class Weighing:
    """Some of the features, each with its weight, in units of its spread over the training windows."""

    chosen: Ints
    weight: Floats
    """Sums to 1."""
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, features: Floats, explained: Floats, power: float) -> "Weighing":
        """Weigh by the share of each feature's variance that the label explains.

        Features that say the same thing share one weight, or four identical thruster outputs would outvote the rest.
        """
        most = min(_MOST_WEIGHED, max(200, 60_000 // len(features)))
        # Single precision makes ties of shares that differ only by rounding.
        chosen = np.argsort(-explained.astype(np.float32), kind="stable")[:most]
        centre, scale = centre_and_scale(features[:, chosen])
        units = np.nan_to_num((features[:, chosen] - centre) / scale)
        alike = (units.T / len(units)).astype(np.float32) @ units.astype(np.float32)
        for _ in range(3):
            alike *= alike
        weight = explained[chosen] ** power / np.maximum(alike.sum(axis=1), 1) + 1e-30
        return cls(chosen, weight / weight.sum(), centre, scale, units.min(axis=0) - 0.5, units.max(axis=0) + 0.5)

    def units(self, features: Floats) -> Floats:
        """The chosen features, kept near the trained range so that one wild value cannot decide."""
        units: Floats = ((features[:, self.chosen] - self.centre) / self.scale).clip(self.low, self.high)
        return units


def centre_and_scale(features: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and deviation. The deviation is infinite for one that is constant or always missing."""
    centre, scale = moments(features)
    return np.nan_to_num(centre), np.where(scale > 1e-9 * (1 + np.abs(centre)), scale, np.inf)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores a window by its likeness to the training windows, and says how unlike its best class it still is."""

    weighing: Weighing
    points: Floats
    """Shape (training windows, chosen features), weighted."""
    votes: Floats
    """Shape (training windows, classes)."""
    means: Floats
    """Shape (classes, all features)."""
    deviations: Floats
    """Around those means."""

    @classmethod
    def fit(cls, features: Floats, labels: Ints, examples: Ints) -> "Classifier":
        """`examples` has the number of recordings of each class, which may be 0. All classes count equally."""
        member = np.eye(len(examples))[labels]
        sizes = member.sum(axis=0)
        seen, shares = sizes > 0, member / np.maximum(sizes, 1)
        centre, scale = centre_and_scale(features)
        units = (features - centre) / scale
        present = ~np.isnan(units)
        units = np.where(present, units, 0.0)
        means = shares.T @ units
        variances = shares.T @ (units - means[labels]) ** 2
        between, within = means[seen].var(axis=0), variances[seen].mean(axis=0)
        # That a channel was not logged on the day of some fault says nothing about the fault.
        logged = (shares.T @ present)[seen].min(axis=0)
        weighing = Weighing.of(features, logged * between / (between + within + 1e-12), _POWER)

        points = (np.nan_to_num(weighing.units(features)) * weighing.weight).astype(np.float32)
        noise = _RIDGE * (sizes / sizes[seen].mean())[labels]
        votes = np.linalg.solve(np.exp(-_distances(points, points)) + np.diag(noise), member - seen / seen.sum())

        spare = len(labels) - seen.sum()
        pooled = (within * len(labels) + 0.3) / (spare + 1)
        effects = _OTHER_SIZES * (means - means[0]) / np.maximum(examples, 1)[:, None]
        deviations = np.sqrt((pooled + variances) / 2 + effects**2) * scale
        deviations[(shares.T @ present) == 0] = np.inf
        return cls(weighing, points, votes, centre + means * np.where(np.isinf(scale), 0.0, scale), deviations)

    def scores(self, features: Floats) -> Floats:
        """Shape (windows, classes): about 1 for a window's own class and 0 for the others."""
        weight = self.weighing.weight
        points = (self.weighing.units(features) * weight).astype(np.float32)
        known = np.maximum(~np.isnan(points) @ weight, 1e-9)
        distances = _distances(points, self.points) / known[:, None]
        scores: Floats = (np.exp(-distances) @ self.votes) * (known > 0.1)[:, None] + 1 / len(self.means)
        return scores

    def strangeness(self, features: Floats, label: int, score: float) -> Floats:
        """How unlike a class these windows are: in the features that name it, and in the few that fit it worst."""
        misfit = np.nan_to_num(np.abs(features - self.means[label]) / self.deviations[label])
        telling = np.sqrt(np.minimum(misfit[:, self.weighing.chosen], 6) ** 2 @ self.weighing.weight)
        worst = np.sort(misfit, axis=1)[:, -min(5, misfit.shape[1])]
        return np.array([np.median(telling) / max(score, 0.05), np.median(worst)])

    def support(self, features: Floats, label: int) -> Floats:
        """Shape (windows, chosen features): how much each says that a window is of this class and not healthy."""
        weighing = self.weighing
        healthy, own = weighing.units(self.means[[0, label]])
        units = weighing.units(features)
        support: Floats = np.nan_to_num(np.abs(units - healthy) - np.abs(units - own)).clip(0) * weighing.weight
        return support


def _distances(points: Floats, others: Floats) -> Floats:
    """City-block distances, shape (points, others), over the coordinates that are present."""
    distances = np.empty((len(points), len(others)))
    batch, gappy = max(1, _CELLS // others.size), np.isnan(points).any()
    for first in range(0, len(points), batch):
        gaps = points[first : first + batch, None] - others
        np.abs(gaps, out=gaps)
        distances[first : first + batch] = (np.fmax(gaps, 0, out=gaps) if gappy else gaps).sum(axis=2)
    return distances
