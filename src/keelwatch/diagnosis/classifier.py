"""A few-shot classifier: a committee of kernel ridge regressions, one per family of features. Class 0 is healthy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.diagnosis.weighing import Scaling, standing_out, weigh
from keelwatch.signals.moments import filled
from keelwatch.support.types import Bools, Floats, Ints, State

_RIDGE = 0.1
_POWER = 4
_CELLS = 100_000
"""Differences held at once while measuring distances: few enough to stay in the cache."""
_OTHER_SIZES = 0.6
"""With one example, a fault's effect may differ from it by this share. More examples show the spread themselves."""
_FEW = 5
_ENOUGH = 4
"""Examples of each fault, from which on chance seldom separates the classes."""
_MOST_CONDITIONS = 4
_EXAMPLES_PER_CONDITION = 8


class _Classes:
    """Statistics by class of the training windows. All classes count equally, however many windows they have."""

    def __init__(self, labels: Ints, examples: Ints) -> None:
        self.labels = labels
        self._doubt = float(_ENOUGH - examples[examples > 0][1:].min(initial=_ENOUGH)) / (_ENOUGH - 1)
        member = np.eye(len(examples))[labels]
        sizes = member.sum(axis=0)
        self.seen = sizes > 0
        self.averaging = (member / np.maximum(sizes, 1)).T
        self.targets = member - self.seen / self.seen.sum()
        self.noise = _RIDGE * (sizes / sizes[self.seen].mean())[labels]

    def spread(self, units: Floats) -> tuple[Floats, Floats]:
        """Each class's means and variances, with shape (classes, features)."""
        means = self.averaging @ units
        return means, self.averaging @ (units - means[self.labels]) ** 2

    def explained(self, units: Floats) -> Floats:
        """The share of each feature's variance that lies between the classes."""
        means, variances = self.spread(units)
        between = means[self.seen].var(axis=0)
        shares: Floats = between / (between + variances[self.seen].mean(axis=0) + 1e-12)
        return shares * standing_out(((means - means[0]) ** 2)[self.seen].max(axis=0), variances[0]) ** self._doubt

    def conditions(self, units: Floats, alike: Bools) -> Floats:
        """The directions in which recordings of one class differ most, such as load or temperature, as unit rows."""
        count = min(_MOST_CONDITIONS, (int(alike.sum()) - len(set(self.labels[alike]))) // _EXAMPLES_PER_CONDITION)
        if not count:
            return np.empty((0, units.shape[1]))
        means = self.averaging @ units
        scatter, effects = (units - means[self.labels])[alike], (means - means[0])[self.seen]
        sizes, mixes = np.linalg.eigh(scatter @ scatter.T)
        directions: Floats = mixes[:, -count:].T @ scatter / np.sqrt(sizes[-count:, None].clip(0) + 1e-9)
        # Examples of a fault also differ in its severity, and that direction is the fault itself.
        harmless = (effects @ directions.T) ** 2 <= 0.5 * (effects**2).sum(axis=1, keepdims=True)
        return directions[np.flatnonzero(harmless.all(axis=0))]


@dataclass(frozen=True, eq=False)
class _Member:
    """Judges by one family of features, cleared of the operating conditions."""

    family: Ints
    conditions: Floats
    chosen: Ints
    """Indices into the family."""
    weight: Floats
    scaling: Scaling
    points: Floats
    """Shape (training windows, chosen), weighted."""
    votes: Floats
    """Shape (training windows, classes)."""
    say: float
    """How well its features tell the classes apart, from 0 to 1."""

    @classmethod
    def fit(cls, family: Ints, units: Floats, logged: Floats, classes: _Classes, alike: Bools) -> "_Member":
        own = units[:, family]
        conditions = classes.conditions(own, alike)
        if len(conditions):
            own = own - own @ conditions.T @ conditions
        explained = logged[family] * classes.explained(own)
        chosen, weight = weigh(own, explained, _POWER)
        scaling = Scaling.of(own[:, chosen])
        best = scaling.units(own[:, chosen], clip=False)
        points = (best * weight).astype(np.float32)
        votes = np.linalg.solve(
            np.exp(-_distances(points, points, same=True)) + np.diag(classes.noise), classes.targets
        )
        say = float(weight @ explained[chosen]) + 1e-9
        return cls(family, conditions, chosen, weight, scaling, points, votes, say)

    def scores(self, units: Floats) -> Floats:
        own = units[:, self.family]
        cleared = own[:, self.chosen] - filled(own) @ self.conditions.T @ self.conditions[:, self.chosen]
        points = (self.scaling.units(cleared) * self.weight).astype(np.float32)
        known = np.maximum(~np.isnan(points) @ self.weight, 1e-9)[:, None]
        scores: Floats = (np.exp(-_distances(points, self.points) / known) @ self.votes) * (known > 0.1)
        return scores


@dataclass(frozen=True, eq=False)
class Classifier:
    """Scores windows by their likeness to the training windows, and says how unlike a class they still are."""

    scaling: Scaling
    members: list[_Member]
    means: Floats
    deviations: Floats
    """Both have shape (classes, features), in the scaling's units."""

    @classmethod
    def fit(
        cls, features: Floats, labels: Ints, examples: Ints, families: Sequence[Ints], alike: Bools
    ) -> "Classifier":
        """`examples` has the number of recordings of each class, which may be 0.

        `alike` marks the windows that differ from the rest of their class only in the operating conditions.
        """
        classes, scaling = _Classes(labels, examples), Scaling.of(features)
        units = scaling.units(features, clip=False)
        presence = classes.averaging @ ~np.isnan(units)
        # That a channel was not logged on the day of some fault says nothing about the fault.
        logged, units = presence[classes.seen].min(axis=0), filled(units)
        members = [_Member.fit(family, units, logged, classes, alike) for family in families]
        means, variances = classes.spread(units)
        pooled = (variances[classes.seen].mean(axis=0) * len(units) + 0.3) / (len(units) - classes.seen.sum() + 1)
        effects = _OTHER_SIZES * (means - means[0]) / np.maximum(examples, 1)[:, None]
        deviations = np.sqrt((pooled + variances) / 2 + effects**2)
        return cls(scaling, members, means, np.where(presence > 0, deviations, np.inf))

    @classmethod
    def from_state(cls, state: State) -> "Classifier":
        """The inverse of `dataclasses.asdict`."""
        members = [_Member(**part | {"scaling": Scaling(**part["scaling"])}) for part in state["members"]]
        return cls(Scaling(**state["scaling"]), members, state["means"], state["deviations"])

    @cached_property
    def chosen(self) -> Ints:
        """The features that any member uses."""
        return np.concatenate([member.family[member.chosen] for member in self.members])

    @cached_property
    def weight(self) -> Floats:
        """Of each chosen feature. They sum to 1."""
        weight = np.concatenate([member.say * member.weight for member in self.members])
        return weight / float(weight.sum())

    def scores(self, features: Floats) -> Floats:
        """Shape (windows, classes): about 1 for a window's own class and 0 for the others."""
        units, says = self.scaling.units(features), [member.say for member in self.members]
        scores: Floats = np.average([member.scores(units) for member in self.members], axis=0, weights=says)
        return scores + 1 / len(self.means)

    def misfits(self, features: Floats, label: int, lasting: Ints) -> Floats:
        """Shape (windows, 2): deviations from a class in its telling features, and in the worst few of `lasting`."""
        units = self.scaling.units(features, clip=False)
        misfit = filled(np.abs(units - self.means[label]) / self.deviations[label])
        telling = np.sqrt(np.minimum(misfit[:, self.chosen], 6) ** 2 @ self.weight)
        return np.column_stack([telling, np.sort(misfit[:, lasting])[:, -_FEW:][:, 0]])

    def support(self, features: Floats, labels: Ints | int) -> Floats:
        """Shape (windows, chosen): how much each says that a window is of this class and not healthy."""
        units, means = self.scaling.units(features)[:, self.chosen], self.means[:, self.chosen]
        support: Floats = filled(np.abs(units - means[0]) - np.abs(units - means[labels])).clip(0) * self.weight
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
