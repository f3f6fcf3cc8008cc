"""Decision rules learned from labelled runs.

The next net will not be the last one's size. So a run is compared with each fault's mean departure from health,
with a tolerance that grows with the departure, and with all its fluctuations allowed to grow or shrink together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keelwatch.methods.finding import HEALTHY
from keelwatch.methods.pca_entropy.monitor import FLOOR
from keelwatch.methods.pca_entropy.profile import Profile
from keelwatch.methods.pca_entropy.tones import HARMONIC, NON_SYNCHRONOUS
from keelwatch.support.types import Bools, Floats

_SIZES = np.exp(np.linspace(-0.8, 0.8, 33))
_SIZE_SPREAD = 0.2
"""The deviation of the logarithm of the size that a fault's fluctuations share."""
_VARIETY, _LOAD_VARIETY = 0.08, 0.4
"""Each of a fault's effects also varies by this share of itself. Shifts of the mean vary most, as in Table 2."""
_DEGREES_OF_FREEDOM = 4.0
"""Student's degrees of freedom, so that one odd feature does not outvote the rest."""
_LEAST = 0.02
"""No feature's deviation is taken as less than this."""
_SHRINKAGE = 5
"""The pooled variance counts as this many runs of each kind."""
_UNEXPLAINED, _CLOSE = 0.6, 2.0
"""A run is of no known kind if the best leaves this share of its departure, and this many deviations, unexplained."""
_NEIGHBOURS = 3
_TONE_KINDS = (HARMONIC, NON_SYNCHRONOUS)


def features_of(profile: Profile, relative: Bools) -> Floats:
    """Each channel's log spread, then each one's shift, then entropy, squareness and correlations.

    Where vibration is judged by order, two more follow: how far the higher harmonics, and the other tones, have
    outgrown the overall spread, once over their limits.
    Unbalance needs none, since it is what makes the spread grow alone.
    """
    shift = np.where(relative, 2 * np.log(np.maximum(1 + profile.shift, 0.01)), np.arcsinh(profile.shift))
    correlation = profile.covariance / np.outer(profile.spread, profile.spread)
    pairs = correlation[np.triu_indices(len(shift), 1)]
    shape = [profile.entropy / 2, profile.squareness]
    return np.concatenate([np.log(profile.spread), shift, shape, pairs, _order_features(profile)])


def _order_features(profile: Profile) -> Floats:
    if not profile.tones:
        return np.empty(0)
    growth = np.zeros(2)
    for tone in (tone for tones in profile.tones for tone in tones if tone.score > FLOOR):
        if tone.kind in _TONE_KINDS:
            place = _TONE_KINDS.index(tone.kind)
            growth[place] = max(growth[place], np.log(tone.amplitude / tone.usual / max(profile.spread[0], 1)))
    return growth


def feature_names(channels: Sequence[str]) -> list[str]:
    """What each of `features_of` measures."""
    pairs = [f"the correlation of {a} with {b}" for i, a in enumerate(channels) for b in channels[i + 1 :]]
    each = [f"the {measure} of {name}" for measure in ("fluctuation", "mean") for name in channels]
    orders = ["vibration at the higher harmonics", "a tone between the shaft's orders"]
    return [*each, "entropy", "the plane's shape", *pairs, *orders]


@dataclass(frozen=True)
class Match:
    """How a run compares with the examples."""

    probabilities: dict[str, float]
    """Likeliest first."""
    decisive: int
    """The feature that most favours the likeliest over the next."""
    familiar: bool
    severities: list[float]
    """Of the likeliest's nearest examples."""


@dataclass(frozen=True, eq=False)
class _Kinds:
    """What health and each fault look like, as departures from the healthy `origin`."""

    names: list[str]
    origin: Floats
    means: Floats
    variances: Floats
    """Like `means`, shape (kinds, sizes, features)."""
    noise: Floats
    """Each feature's variance within a kind."""


@dataclass(frozen=True, eq=False)
class Examples:
    """The features of the healthy and the labelled runs."""

    labels: list[str]
    severities: list[float | None]
    features: Floats
    channels: int

    def match(self, features: Floats) -> Match:
        """Compare a run with health and with each fault."""
        kinds = self._kinds
        departure = features - kinds.origin
        misfit = (departure - kinds.means) ** 2 / kinds.variances
        each = -0.5 * np.log(kinds.variances) - (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(misfit / _DEGREES_OF_FREEDOM)
        joint = each.sum(axis=2) - 0.5 * (np.log(_SIZES) / _SIZE_SPREAD) ** 2
        # The features overlap, so their evidence is tempered.
        odds = np.exp((np.logaddexp.reduce(joint, axis=1) - joint.max()) / 2)
        order, sizes = np.argsort(-odds, kind="stable"), joint.argmax(axis=1)
        best, second = ((kind, sizes[kind]) for kind in order[:2])
        left, whole = (np.sum(part**2 / kinds.noise) for part in (departure - kinds.means[best], departure))
        # That neither has a tone is no likeness.
        mean_misfit = misfit[best].sum() / max(np.count_nonzero(misfit[best]), 1)
        nearest = np.argsort((np.square(self.features - features) / kinds.noise).sum(axis=1), kind="stable")
        graded = [self.severities[i] for i in nearest if self.labels[i] == kinds.names[best[0]]]
        return Match(
            probabilities={kinds.names[kind]: round(float(odds[kind] / odds.sum()), 6) for kind in order},
            decisive=int(np.argmax(each[best] - each[second])),
            familiar=bool(left < _UNEXPLAINED**2 * whole or mean_misfit < _CLOSE**2),
            severities=[severity for severity in graded if severity is not None][:_NEIGHBOURS],
        )

    @cached_property
    def _kinds(self) -> _Kinds:
        names, labels = list(dict.fromkeys(self.labels)), np.array(self.labels)
        groups = [self.features[labels == name] for name in names]
        origin = groups[names.index(HEALTHY)].mean(axis=0)
        effects = np.array([group.mean(axis=0) - origin for group in groups])
        squares = np.array([group.var(axis=0) * len(group) for group in groups])
        pooled = squares.sum(axis=0) / max(len(labels) - len(names), 1)
        # A few runs say little of a spread, so each kind's is shrunk towards the pooled one.
        own = (squares + _SHRINKAGE * pooled) / np.array([[len(group) - 1 + _SHRINKAGE] for group in groups])
        is_spread, is_shift = np.arange(len(origin)) // self.channels == [[0], [1]]
        means = effects[:, None] * np.where(is_spread, _SIZES[:, None], 1.0)
        variances = own[:, None] + _LEAST**2 + (np.where(is_shift, _LOAD_VARIETY, _VARIETY) * means) ** 2
        return _Kinds(names, origin, means, variances, pooled + _LEAST**2)
