"""One way of looking at a mission: its opening as a whole, or window by window. Each is also a causal detector."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from keelwatch.diagnosis.catalogue import catalogue
from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.novelty import Distances
from keelwatch.diagnosis.series import Baseline, SeriesMaker
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.diagnosis.severity import SeverityModel
from keelwatch.methods.base import Scores
from keelwatch.signals.frames import Frames, has_data
from keelwatch.support.types import Floats, Ints, State

KIND = "pattern"
"""The kind of the evidence that a view gives as a detector."""


@dataclass(frozen=True, eq=False)
class View:
    """A classifier of windows, with what was learned about it from held-out recordings."""

    settings: DiagnosisSettings
    features: Features
    classifier: Classifier
    offsets: Floats
    """Added to each class's score, since many healthy recordings crowd out a fault that has few."""
    temperature: float
    """Scores divided by this are log probabilities (temperature scaling)."""
    limits: Distances
    """A case beyond any of these is unknown."""
    severities: list[SeverityModel | None]
    """By class."""

    def scorer(self) -> _Scorer:
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def state(self) -> State:
        """For the model file. The baseline and the settings are stored apart, since views share them."""
        return {
            "rows": self.features.rows,
            "timed": self.features.timed,
            "classifier": asdict(self.classifier),
            "offsets": self.offsets,
            "temperature": self.temperature,
            "limits": np.array(self.limits),
            "severities": [model and asdict(model) for model in self.severities],
        }

    @classmethod
    def from_state(cls, state: State, baseline: Baseline, settings: DiagnosisSettings) -> View:
        """The inverse of `state`."""
        return cls(
            settings,
            Features(baseline, state["rows"], state["timed"]),
            Classifier.from_state(state["classifier"]),
            state["offsets"],
            state["temperature"],
            Distances(*state["limits"]),
            [model and SeverityModel.from_state(model) for model in state["severities"]],
        )

    @cached_property
    def columns(self) -> Ints:
        """The column behind each of the classifier's selected features."""
        return self.features.columns[self.classifier.selected]


class AlarmScore:
    """A detector's score of successive windows: 0 for healthy, 0.5 for a tie, 1 for a fault."""

    def __init__(self, features: Features, classifier: Classifier, settings: DiagnosisSettings) -> None:
        self._needed, self._classifier, self._margin = features.needed, classifier, settings.release_margin
        self._before = np.zeros((0 if features.timed else settings.averaged_windows - 1, len(classifier.means) - 1))

    def push(self, windows: Floats) -> tuple[Floats, Ints]:
        """Each window's score, and the class of fault behind it."""
        scores = self._classifier.scores(windows)
        leads, span = scores[:, 1:] - scores[:, :1], len(self._before) + 1
        leads[np.isnan(windows[:, self._needed]).any(axis=1)] = -1
        history = np.vstack([self._before, leads])
        self._before = history[len(leads) :]
        moving_average = sum(history[k : k + len(leads)] for k in range(span)) / span
        leads = np.minimum(moving_average, leads + self._margin)
        return ((1 + leads.max(axis=1)) / 2).clip(0, 1), leads.argmax(axis=1) + 1


class _Scorer:
    """Rows count from the first that has data. A score stands until the next window is complete."""

    def __init__(self, view: View) -> None:
        self._view, self._layout = view, view.features.baseline.layout
        self._series = SeriesMaker(view.features.baseline)
        self._alarm = AlarmScore(view.features, view.classifier, view.settings)
        self._waiting: list[Frames] = []
        self._recent = np.empty((0, len(catalogue(self._layout).kind)))
        self._rows = 0
        self._latest = np.zeros((1, len(self._layout.columns)))

    def push(self, frames: Frames) -> Scores:
        features, before = self._view.features, self._rows
        if features.timed and before >= 2 * features.rows:
            return Scores(np.zeros(len(frames)), {})
        alive = has_data(frames, self._layout)
        self._rows += len(frames) if before else int(np.count_nonzero(np.maximum.accumulate(alive)))
        self._waiting.append(frames)
        evidence, ends = self._latest, features.window_ends(self._rows, before)
        # Series are made only when a window needs them: a live link brings one row at a time.
        if ends.size or len(self._waiting) >= features.rows:
            series = np.vstack([self._recent, self._series.push(Frames.join(self._waiting))])
            self._waiting, self._recent = [], series[-features.rows :].copy()
            if ends.size:
                windows = features.describe(series, ends - self._rows + len(series))
                evidence = np.vstack([evidence, self._evidence(windows)])
                self._latest = evidence[-1:].copy()
        counts = np.arange(self._rows - len(frames), self._rows) + 1
        evidence = evidence[np.searchsorted(ends, counts, side="right")]
        evidence[~alive | (features.timed & (counts > 2 * features.rows))] = 0
        return Scores(evidence.max(axis=1), {KIND: evidence})

    def _evidence(self, windows: Floats) -> Floats:
        """Each window's score, given to the column that supports it most, and in proportion to the others."""
        score, labels = self._alarm.push(windows)
        by_column = np.equal.outer(self._view.columns, range(len(self._layout.columns)))
        support = self._view.classifier.support(windows, labels) @ by_column
        support /= np.maximum(support.max(axis=1, keepdims=True), 1e-30)
        evidence: Floats = support * score[:, None]
        return evidence
