"""The fitted method: it scores windows, and names what it finds."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from keelwatch.methods.base import Scorer
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, RESERVED, UNKNOWN, Finding
from keelwatch.methods.pca_entropy import hints, rules, steps
from keelwatch.methods.pca_entropy.channels import Channels
from keelwatch.methods.pca_entropy.learned import Examples, feature_names, features_of
from keelwatch.methods.pca_entropy.monitor import FLOOR, Monitor
from keelwatch.methods.pca_entropy.profile import Profile, profile_of
from keelwatch.methods.pca_entropy.scorer import WindowScorer
from keelwatch.methods.pca_entropy.tones import BROADBAND, UNBALANCE, HealthySpectrum, Tone
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State


@dataclass(frozen=True, eq=False)
class PcaEntropy:
    """A `Detector` and `Diagnoser`."""

    layout: Layout
    monitor: Monitor
    limit: float
    """The score above which a window is unlike any healthy one."""
    weights: Floats
    """The paper's scaling parameters, for the chain's channels."""
    examples: Examples | None
    """What the learned rules rest on. Without them, the paper's rules decide."""
    aliases: dict[str, str]
    """The user's names for the paper's conditions."""
    gallery: list[State]
    """What the pictures show of each condition in training."""

    @property
    def channels(self) -> Channels:
        """The channels that it reads."""
        return self.monitor.baseline.channels

    @property
    def names(self) -> list[str]:
        """The chain's channels, by the user's names."""
        return [self.layout.names[column] for column in self.channels.chain]

    @property
    def thresholds(self) -> tuple[float, float]:
        """The entropies of a fault and of a large change. The second keeps clear of a first that was learned."""
        detection = float(self.monitor.usual[0] + self.limit / self.monitor.sensitivity[0])
        return detection, max(rules.LARGE, detection + 0.3)

    def scorer(self) -> Scorer:
        """A fresh scorer for a new mission."""
        return WindowScorer(self.monitor, self.layout)

    def profile(self, frames: Frames) -> Profile | None:
        """The rows that a diagnosis rests on, summed up; None if there are too few."""
        return profile_of(frames, self.monitor, self.limit, self.layout.step)

    def normalised(self, profile: Profile) -> Floats:
        """The record as it enters PCA."""
        return steps.normalise(steps.scale(profile.record, weights=self.weights))

    def symptoms(self, profile: Profile) -> rules.Symptoms:
        """Entropy, the components' dominant channels and the plane's shape; by default, also the load."""
        parts = self.channels.chain_parts
        names = parts if self.channels.is_thruster else self.names
        leaders = steps.dominant_channels(steps.principal_components(self.normalised(profile)).loadings)
        shifts = self._shifts(profile)
        load = None
        if "current" in shifts:
            load = (1 + shifts["current"]) / max(1 + shifts.get("rpm", 0.0), 0.01) ** 2 - 1
        return rules.Symptoms(profile.entropy, tuple(names[i] for i in leaders), profile.squareness, load)

    def diagnose(self, frames: Frames) -> Finding:
        """Name the condition, with the reasons in the paper's terms. One that has no name gets a hint."""
        if (profile := self.profile(frames)) is None:
            return Finding(INCONCLUSIVE, "There is under half a window of data to diagnose.")
        symptoms = self.symptoms(profile)
        if self.examples:
            finding = self._by_examples(self.examples, profile, symptoms)
        else:
            finding = self._by_rules(profile, symptoms)
        return replace(finding, hint=self._hint(profile)) if finding.label in RESERVED else finding

    def state(self) -> State:
        """For the model file."""
        return {name: value for name, value in asdict(self).items() if name != "layout"}

    def _shifts(self, profile: Profile) -> dict[str, float]:
        """The shares by which mean current and RPM are off, if the preset judges them."""
        judged = self.monitor.baseline.relative & (self.monitor.sensitivity[-len(profile.shift) :] > 0)
        return {self.channels.chain_parts[i]: float(profile.shift[i]) for i in np.flatnonzero(judged)}

    def _excess(self, profile: Profile) -> list[tuple[HealthySpectrum, list[Tone]]]:
        """The spectra with tones over their limits, and those tones. The worst come first."""
        found = [
            (spectrum, sorted((tone for tone in tones if tone.score > self.limit), key=lambda tone: -tone.score))
            for spectrum, tones in zip(self.monitor.spectra, profile.tones, strict=True)
        ]
        return sorted((pair for pair in found if pair[1]), key=lambda pair: -pair[1][0].score)

    def _hint(self, profile: Profile) -> str | None:
        """What the load and the tones suggest. None leaves it to the general hints."""
        count = len(profile.shift)
        shift_scores = np.abs(profile.shift - self.monitor.usual[-count:]) * self.monitor.sensitivity[-count:]
        departed = (shift_scores > FLOOR)[self.monitor.baseline.relative].any()
        found = hints.load_hints(self._shifts(profile)) if departed else []
        for spectrum, excess in self._excess(profile)[:1]:
            lost = spectrum.lost_shaft(profile.tones[self.monitor.spectra.index(spectrum)])
            found += hints.vibration_hints(excess, spectrum.blade_order, shaft_lost=lost)
        return " ".join(found) or None

    def _by_rules(self, profile: Profile, symptoms: rules.Symptoms) -> Finding:
        if not self.channels.is_thruster:
            label = UNKNOWN if symptoms.entropy > self.thresholds[0] else HEALTHY
            return Finding(label, f"{self._describe(profile, symptoms)}.", {HEALTHY: float(label == HEALTHY)})
        finding = rules.decide(symptoms, *self.thresholds)
        kinds = {tone.kind for _, excess in self._excess(profile) for tone in excess} - {BROADBAND}
        if finding.label.startswith("breakage") and kinds and UNBALANCE not in kinds:
            return Finding(UNKNOWN, "A broken blade would shake once a revolution, and this does not.")
        chances = {self.aliases.get(name, name): chance for name, chance in finding.probabilities.items()}
        return replace(finding, label=self.aliases.get(finding.label, finding.label), probabilities=chances)

    def _describe(self, profile: Profile, symptoms: rules.Symptoms) -> str:
        threshold = self.thresholds[0]
        side = "above" if symptoms.entropy > threshold else "below"
        shifts = [f"mean {part} is {shift:+.0%}" for part, shift in self._shifts(profile).items() if abs(shift) > 0.02]
        *facts, last = [f"{symptoms.leaders[0]} leads PC1", symptoms.shape, *shifts]
        return f"Entropy {symptoms.entropy:.2f} is {side} {threshold:.3g}, {', '.join(facts)} and {last}"

    def _by_examples(self, examples: Examples, profile: Profile, symptoms: rules.Symptoms) -> Finding:
        match = examples.match(features_of(profile, self.monitor.baseline.relative))
        (best, second, *_), facts = match.probabilities, self._describe(profile, symptoms)
        if best == HEALTHY or not (match.familiar or profile.alarmed):
            return Finding(HEALTHY, f"{facts}, so normal.", match.probabilities)
        if not match.familiar:
            return Finding(UNKNOWN, f"{facts}, unlike any example. The nearest is {best}.", match.probabilities)
        reason = f"{facts}, so {best}. What most sets it apart from {second} is "
        finding = Finding(best, f"{reason}{feature_names(self.names)[match.decisive]}.", match.probabilities)
        if not (near := match.severities):
            return finding
        return replace(finding, severity=float(np.mean(near)), severity_interval=(min(near), max(near)))


def restore(state: State, layout: Layout) -> PcaEntropy:
    """Rebuild a detector from its `state()`."""
    built: State = {
        "monitor": Monitor.from_state(state["monitor"]),
        "examples": state["examples"] and Examples(**state["examples"]),
    }
    return PcaEntropy(layout, **state | built)
