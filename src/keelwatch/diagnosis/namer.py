"""Naming the fault in a log or an event, from the views that were learned from examples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.diagnosis.calibration import softmax
from keelwatch.diagnosis.changes import contradiction, shared_changes
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.novelty import contrary_features, distances
from keelwatch.diagnosis.series import Baseline
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.diagnosis.view import View
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, RESERVED, UNKNOWN, Finding
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, Ints, State
from keelwatch.support.words import rounded
from keelwatch.vehicle.names import names_a_leak

_MOST_WINDOWS = 256
"""Windows that are spread over a long case. More would not change the answer."""
_PROCEDURE_LENGTHS = (0.75, 2)
"""A mission whose length lies between these multiples of the opening's is taken for one run of the procedure."""


@dataclass(frozen=True, eq=False)
class Namer:
    """The known faults, and how to recognise them."""

    faults: list[str]
    views: dict[str, View]
    """"windows", and "opening" if the recordings repeat one procedure."""

    @property
    def procedure_rows(self) -> int:
        """The most rows that one run of the procedure has; 0 if there is none."""
        return _PROCEDURE_LENGTHS[1] * self._opening_rows

    @property
    def _opening_rows(self) -> int:
        return self.views["opening"].features.rows if "opening" in self.views else 0

    def name(self, frames: Frames, events: Sequence[Event] = (), *, from_start: bool = True) -> Finding:
        """Judge these rows as one case. Where there are `events`, the rest is only their background."""
        baseline = self.views["windows"].features.baseline
        alive = np.flatnonzero(has_data(frames, baseline.layout))
        if not alive.size:
            return Finding(INCONCLUSIVE, "It has no data to compare with the examples.")
        frames = frames[alive[0] : alive[-1] + 1]
        is_procedure = from_start and _PROCEDURE_LENGTHS[0] * self._opening_rows <= len(frames) <= self.procedure_rows
        view = self.views["opening" if is_procedure else "windows"]
        if events and not is_procedure:
            ends = np.concatenate([_event_ends(view.features, frames.time, event) for event in events])
        else:
            ends = view.features.covering(len(frames))
        windows = view.features.describe(baseline.series(frames), ends[:: len(ends) // _MOST_WINDOWS + 1])
        if not len(windows := windows[~np.isnan(windows).all(axis=1)]):
            return Finding(INCONCLUSIVE, "It has too little data to compare with the examples.")
        finding = classify(view, windows, self.faults)
        is_water = bool(events) and all(event.evidence[0].shows_water for event in events)
        if is_water and finding.label not in RESERVED and not names_a_leak(finding.label):
            return Finding(UNKNOWN, f"No example of {finding.label} accounts for water.", finding.probabilities)
        is_silence = bool(events) and all(item.kind == "dropout" for event in events for item in event.evidence)
        if is_silence and finding.label not in RESERVED:
            return Finding(UNKNOWN, f"Missing data is no sign of {finding.label}.", finding.probabilities)
        return finding

    def state(self) -> State:
        """For the model file."""
        first = self.views["windows"]
        return {
            "faults": self.faults,
            "settings": asdict(first.settings),
            "baseline": first.features.baseline.state(),
            "views": {name: view.state() for name, view in self.views.items()},
        }

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> Namer:
        """The inverse of `state`."""
        shared = Baseline.from_state(state["baseline"], layout), DiagnosisSettings(**state["settings"])
        return cls(state["faults"], {name: View.from_state(view, *shared) for name, view in state["views"].items()})


def classify(view: View, windows: Floats, faults: Sequence[str]) -> Finding:
    """The finding for one case, from its windows' features."""
    names, classifier = [HEALTHY, *faults], view.classifier
    scores = classifier.scores(windows).mean(axis=0) + view.offsets
    probabilities = dict(zip(names, softmax(scores / view.temperature).tolist(), strict=True))
    best = int(scores.argmax())
    nearest = f"the examples of {names[best]}" if best else "the healthy missions"

    graded = np.array(view.severities, dtype=bool)
    found = distances(classifier, view.features, windows, scores=scores, graded=graded, settings=view.settings)
    if (
        found.angle > view.limits.angle
        and (contrary := contrary_features(classifier, view.features, windows, best)).size
    ):
        how = contradiction(view, windows, contrary)
        return Finding(UNKNOWN, f"It is nearest to {nearest}, but {how}, which they do not show.", probabilities)
    if np.greater(found, view.limits).any():
        return Finding(UNKNOWN, f"It is unlike any example, and unlike even the nearest, {nearest}.", probabilities)
    if not best:
        return Finding(HEALTHY, "It is more like the healthy missions than any known fault.", probabilities)

    finding = Finding(names[best], f"It is like {nearest}: {shared_changes(view, windows, best)}.", probabilities)
    if (model := view.severities[best]) is None:
        return finding
    severity, low, high = map(rounded, model.estimate(windows))
    return replace(
        finding,
        severity=severity,
        severity_interval=(low, high),
        severity_scale=(model.mildest, model.worst),
        severe=model.is_severe(severity),
    )


def _event_ends(features: Features, time: Floats, event: Event) -> Ints:
    """An event that is shorter than a window is judged with the rows that led up to it."""
    first, stop = int(time.searchsorted(event.start)), int(time.searchsorted(event.end, side="right"))
    first = max(0, min(first, stop - features.rows))
    return first + features.covering(stop - first)
