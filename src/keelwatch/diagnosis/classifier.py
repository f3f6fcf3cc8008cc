"""A few-shot classifier: an ensemble of kernel ridge regressions, one per family of features. Class 0 is healthy.

It is written here, and not taken from scikit-learn, because it measures better: see docs/benchmarks/diagnosis.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.diagnosis.selection import Scaler, select
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats, Ints, State

_CELLS = 100_000
"""Differences held at once while measuring distances: few enough to stay in the cache."""
_LEAST_PRESENT = 0.1
"""A member abstains when no more than this share of its features' weight is present."""


class _Classes:
    """Statistics by class of the training windows. All classes count equally, however many windows they have."""

    def __init__(self, labels: Ints, examples: Ints, comparable: Bools, settings: DiagnosisSettings) -> None:
        self.labels, self._comparable, self._settings = labels, comparable, settings
        one_hot = np.eye(len(examples))[labels]
        sizes = one_hot.sum(axis=0)
        self.seen = sizes > 0
        self.averaging = (one_hot / np.maximum(sizes, 1)).T
        self.targets = one_hot - self.seen / self.seen.sum()
        self.penalties = settings.kernel_ridge * (sizes / sizes[self.seen].mean())[labels]

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """Each class's means and variances, with shape (classes, features)."""
        means = self.averaging @ values
        return means, self.averaging @ (values - means[self.labels]) ** 2

    def relevance(self, values: Floats) -> Floats:
        """The share of each feature's variance that lies between the classes: eta squared, as in an ANOVA."""
        means, variances = self.moments(values)
        between = means[self.seen].var(axis=0)
        eta_squared: Floats = between / (between + variances[self.seen].mean(axis=0) + 1e-12)
        return eta_squared

    def nuisance(self, values: Floats) -> Floats:
        """The principal components of the scatter within classes, such as load or temperature, as unit rows."""
        freedom = int(self._comparable.sum()) - len(set(self.labels[self._comparable]))
        if not (count := freedom // self._settings.examples_per_direction):
            return np.empty((0, values.shape[1]))
        means = self.averaging @ values
        scatter, effects = (values - means[self.labels])[self._comparable], (means - means[0])[self.seen]
        sizes, mixes = np.linalg.eigh(scatter @ scatter.T)
        directions: Floats = mixes[:, -count:].T @ scatter / np.sqrt(sizes[-count:, None].clip(0) + 1e-9)
        # Examples of a fault also differ in its severity. A direction that holds most of a fault is that fault.
        harmless = (effects @ directions.T) ** 2 <= self._settings.fault_share * (effects**2).sum(axis=1, keepdims=True)
        return directions[np.flatnonzero(harmless.all(axis=0))]


@dataclass(frozen=True, eq=False)
class _Member:
    """Kernel ridge regression with a Laplacian kernel, on one family of features less its nuisance directions."""

    family: Ints
    nuisance: Floats
    """Shape (directions, family)."""
    selected: Ints
    """Indices into the family."""
    weights: Floats
    scaler: Scaler
    points: Floats
    """Shape (training windows, selected), weighted."""
    coefficients: Floats
    """The dual coefficients, shape (training windows, classes)."""
    relevance: float
    """How well its features tell the classes apart, from 0 to 1. It is the member's weight in the ensemble."""

    @classmethod
    def fit(
        cls, family: Ints, standardised: Floats, logged: Floats, classes: _Classes, settings: DiagnosisSettings
    ) -> _Member:
        values = standardised[:, family]
        nuisance = classes.nuisance(values)
        if len(nuisance):
            values = values - values @ nuisance.T @ nuisance
        relevance = logged[family] * classes.relevance(values)
        selected, weights = select(values, relevance, settings)
        scaler = Scaler.fit(values[:, selected])
        points = (scaler.standardised(values[:, selected]) * weights).astype(np.float32)
        kernel = np.exp(-_distances(points, points, same=True))
        coefficients = np.linalg.solve(kernel + np.diag(classes.penalties), classes.targets)
        mean_relevance = float(weights @ relevance[selected]) + 1e-9
        return cls(family, nuisance, selected, weights, scaler, points, coefficients, mean_relevance)

    def scores(self, standardised: Floats) -> Floats:
        values = standardised[:, self.family]
        cleared = values[:, self.selected] - filled(values) @ self.nuisance.T @ self.nuisance[:, self.selected]
        points = (self.scaler.clipped(cleared) * self.weights).astype(np.float32)
        present = np.maximum(~np.isnan(points) @ self.weights, 1e-9)[:, None]
        kernel = np.exp(-_distances(points, self.points) / present)
        scores: Floats = kernel @ self.coefficients * (present > _LEAST_PRESENT)
        return scores


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores windows by their likeness to the training windows, and knows each class's usual features."""

    scaler: Scaler
    members: list[_Member]
    means: Floats
    deviations: Floats
    """Both have shape (classes, features), standardised. A deviation is infinite where the class lacks the feature."""

    @classmethod
    def fit(
        cls,
        features: Floats,
        labels: Ints,
        *,
        examples: Ints,
        families: Sequence[Ints],
        comparable: Bools,
        settings: DiagnosisSettings,
    ) -> Classifier:
        """Learn from labelled windows.

        Args:
            features: Shape (windows, features); NaN where missing.
            labels: Each window's class.
            examples: The number of recordings of each class, which may be 0.
            families: The features of each member.
            comparable: The windows that differ from the rest of their class only in the operating conditions.
            settings: The settings.
        """
        classes, scaler = _Classes(labels, examples, comparable, settings), Scaler.fit(features)
        standardised = scaler.standardised(features)
        presence = classes.averaging @ ~np.isnan(standardised)
        # That a channel was not logged on the day of some fault says nothing about the fault.
        logged, standardised = presence[classes.seen].min(axis=0), filled(standardised)
        members = [_Member.fit(family, standardised, logged, classes, settings) for family in families]

        # A class's variance is shrunk half way to the pooled one, and widened for sizes that few examples miss.
        means, variances = classes.moments(standardised)
        squares = variances[classes.seen].mean(axis=0) * len(labels) + settings.prior_variance
        pooled = squares / (len(labels) - classes.seen.sum() + 1)
        other_sizes = settings.size_variation * (means - means[0]) / np.maximum(examples, 1)[:, None]
        deviations = np.sqrt((pooled + variances) / 2 + other_sizes**2 + 1e-18)
        return cls(scaler, members, means, np.where(presence > 0, deviations, np.inf))

    @classmethod
    def from_state(cls, state: State) -> Classifier:
        """The inverse of `dataclasses.asdict`."""
        members = [_Member(**part | {"scaler": Scaler(**part["scaler"])}) for part in state["members"]]
        return cls(Scaler(**state["scaler"]), members, state["means"], state["deviations"])

    @cached_property
    def selected(self) -> Ints:
        """The features that any member uses."""
        return np.concatenate([member.family[member.selected] for member in self.members])

    @cached_property
    def weights(self) -> Floats:
        """The weight of each selected feature. They sum to 1."""
        weights = np.concatenate([member.relevance * member.weights for member in self.members])
        return weights / float(weights.sum())

    def scores(self, features: Floats) -> Floats:
        """Shape (windows, classes): about 1 for a window's own class and 0 for the others."""
        values, weights = self.scaler.clipped(features), [member.relevance for member in self.members]
        scores: Floats = np.average([member.scores(values) for member in self.members], axis=0, weights=weights)
        return scores + 1 / len(self.means)

    def z_scores(self, features: Floats, label: int) -> Floats:
        """Shape (windows, features): how far each lies from a class's mean, in its deviations; NaN where missing."""
        z_scores: Floats = (self.scaler.standardised(features) - self.means[label]) / self.deviations[label]
        return z_scores

    def support(self, features: Floats, labels: Ints | int) -> Floats:
        """Shape (windows, selected): how much each feature says that a window is of this class and not healthy."""
        values, means = self.scaler.clipped(features)[:, self.selected], self.means[:, self.selected]
        support: Floats = filled(np.abs(values - means[0]) - np.abs(values - means[labels])).clip(0) * self.weights
        return support


def _distances(points: Floats, others: Floats, *, same: bool = False) -> Floats:
    """City-block distances, shape (points, others), over the coordinates that are present."""
    # In one memory order, so that single-precision sums round alike for any batch and after loading.
    points, others = np.ascontiguousarray(points), np.ascontiguousarray(others)
    distances = np.zeros((len(points), len(others)))
    batch, gappy = max(1, _CELLS // others.size), np.isnan(points).any()
    for first in range(0, len(points), batch):
        rows, columns = slice(first, first + batch), slice(first if same else 0, None)
        gaps = points[rows, None] - others[columns]
        np.abs(gaps, out=gaps)
        distances[rows, columns] = np.einsum("ijk->ij", np.fmax(gaps, 0, out=gaps) if gappy else gaps)
    return np.maximum(distances, distances.T) if same else distances
