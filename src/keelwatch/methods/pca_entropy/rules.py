"""The paper's decision rules, and the scaling under which they hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.finding import HEALTHY, UNKNOWN, Finding
from keelwatch.methods.pca_entropy.steps import dominant_channels
from keelwatch.support.types import Floats

DETECTION, LARGE = 1.0, 1.6
"""The entropies that part normal from faulty, and a small change from a large one (section 5.2)."""
ROUND, FADED, RECTANGULAR = 0.025, 0.045, 0.12
"""Squareness: plainly circular below the first, a fading circle above the second, and rectangular above the last."""
HEAVY, LIGHT = 0.12, -0.09
"""Loads that mean an entanglement, and 3 cm lost. Table 2 has over +50% for ropes, -3% for 2 cm and -15% for 3 cm."""

TABLE_4 = {
    HEALTHY: ("rpm", "current", "input_voltage"),
    "breakage-1cm": ("rpm", "current", "vibration"),
    "breakage-2cm": ("rpm", "vibration", "current"),
    "breakage-3cm": ("rpm", "current", "vibration"),
    "thin-rope": ("current", "rpm", "vibration"),
    "thick-rope": ("vibration", "current", "input_voltage or rpm"),
    "net": ("current", "vibration", "input_voltage or rpm"),
}
WEIGHTS = {"vibration": 1.0, "current": 1.75, "rpm": 2.7, "input_voltage": 1.2}
"""The scaling parameters until labelled runs find better. They come from the search below, on the simulator."""
_TRIALS = {"current": 31, "rpm": 15, "input_voltage": 5}


@dataclass(frozen=True)
class Symptoms:
    """What the paper reads from a record."""

    entropy: float
    leaders: tuple[str, ...]
    """The dominant channel of each of the first three components."""
    squareness: float
    load: float | None = None
    """Not the paper's: the share by which current over speed squared (eq. 6) is above healthy."""

    @property
    def shape(self) -> str:
        """The plane's shape, in words."""
        shape = "rectangular" if self.squareness > RECTANGULAR else "circular"
        return f"the plane is {shape} (squareness {self.squareness:.2f})"


def decide(symptoms: Symptoms, detection: float = DETECTION, large: float = LARGE) -> Finding:
    """One of the seven conditions, by sections 5.2 and 5.3. A known load settles what they leave in doubt.

    >>> decide(Symptoms(1.95, ("current", "vibration", "rpm"), 0.03)).reason
    'Entropy 1.95 is above 1.6 and current leads PC1, so a net.'
    """
    bits, load = symptoms.entropy, symptoms.load
    heavy = None if load is None else load > HEAVY
    loaded = "" if load is None else f"the load is {load:+.0%} from healthy, "
    opening = f"Entropy {bits:.2f} is"
    if bits <= detection:
        if heavy:
            return Finding(UNKNOWN, f"{opening} below {detection:.3g}, but {loaded}unlike any of the paper's faults.")
        return _found(f"{opening} below {detection:.3g}, so normal.", HEALTHY)
    rectangular = symptoms.squareness > RECTANGULAR
    if bits > large and (heavy is None or (heavy and not rectangular)):
        # RPM should not lead a large change. Where it does, the next component decides.
        place, leader = _first_on_plane(symptoms.leaders)
        label, words = ("net", "a net") if leader == "current" else ("thick-rope", "a thick rope")
        return _found(f"{opening} above {large:.3g} and {leader} leads PC{place}, so {words}.", label)
    opening += f" above {large:.3g}, " if bits > large else f" between {detection:.3g} and {large:.3g}, "
    opening += loaded
    if heavy or rectangular or symptoms.leaders[0] == "current":
        facts = f"{opening}{symptoms.leaders[0]} leads PC1 and {symptoms.shape}"
        if heavy is False:
            return Finding(UNKNOWN, f"{facts}: too light for a rope, and unlike a breakage.")
        return _found(f"{facts}, so a thin rope.", "thin-rope")
    if load is not None and load < LIGHT:
        return _found(f"{opening}and {symptoms.shape}, so a breakage of 3 cm.", "breakage-3cm", cm=(3, 3))
    return _breakage(symptoms, opening + symptoms.shape)


def _breakage(symptoms: Symptoms, opening: str) -> Finding:
    place, leader = _first_on_plane(symptoms.leaders)
    opening += f" and {leader} leads PC{place}"
    if leader == "vibration":
        return _found(f"{opening}, so a breakage of 2 cm.", "breakage-2cm", cm=(2, 2))
    if symptoms.load is not None:
        return _found(f"{opening}, so a breakage of 1 cm.", "breakage-1cm", cm=(1, 1))
    if symptoms.squareness < ROUND:
        return _found(f"{opening}. The circle is whole, so a breakage of 1 cm.", "breakage-1cm", cm=(1, 1))
    if symptoms.squareness > FADED:
        return _found(f"{opening}. The circle is fading, so a breakage of 3 cm.", "breakage-3cm", cm=(3, 3))
    reason = f"{opening}, so a breakage. The paper's rules cannot separate 1 cm from 3 cm at this squareness."
    return _found(reason, "breakage-1cm", "breakage-3cm", cm=(1, 3))


def _first_on_plane(leaders: Sequence[str]) -> tuple[int, str]:
    """The first component that vibration or current leads, counting from 1, and which of them does."""
    on_plane = ((place, name) for place, name in enumerate(leaders, 1) if name in ("vibration", "current"))
    return next(on_plane, (1, leaders[0]))


def _found(reason: str, *labels: str, cm: tuple[float, float] | None = None) -> Finding:
    chances = {name: (name in labels) / len(labels) for name in TABLE_4}
    sure = len(labels) == 1
    return Finding(labels[0] if sure else "breakage", reason, chances, cm[0] if cm and sure else None, cm)


def condition_named(fault: str) -> str | None:
    """The paper's condition that a user's name spells, such as `Thin rope` or `1 cm breakage`."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"[a-z]+|[\d.]+", name.lower())) - {"breakage", "broken", "blade", "entanglement"}

    return next((condition for condition in TABLE_4 if words(condition) == words(fault)), None)


def learn_weights(covariances: Mapping[str, Floats], parts: Sequence[str]) -> Floats:
    """The paper's trial and error, done by search: the weights under which most of Table 4 holds.

    `covariances` are by condition, of records in healthy deviations whose channels are `parts`. `WEIGHTS` stand
    unless others do better. Of those that do best it takes the middle, which leaves most room for unseen runs.
    """
    prior = np.array([WEIGHTS[part] for part in parts])
    axes = np.meshgrid(*(np.linspace(-0.6, 0.6, _TRIALS[part]) for part in parts[1:]))
    steps = np.column_stack([np.zeros(axes[0].size), *(axis.ravel() for axis in axes)])
    trials = prior * np.exp(steps)
    matches = np.zeros(len(trials))
    for condition, covariance in covariances.items():
        vectors = np.linalg.eigh(covariance * trials[:, :, None] * trials[:, None, :]).eigenvectors
        leaders = dominant_channels(vectors.mT[:, ::-1])
        for place, found in enumerate(leaders.T):
            matches += np.array([part in TABLE_4[condition][place].split() for part in parts])[found]
    best = np.flatnonzero(matches == matches.max())
    middle = 0.0 if len(trials) // 2 in best else steps[best].mean(axis=0)
    weights: Floats = trials[best[np.square(steps[best] - middle).sum(axis=1).argmin()]]
    return weights
