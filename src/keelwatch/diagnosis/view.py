"""One way of looking at a mission: its opening as a whole, or window by window. Each is also a causal detector."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from keelwatch.diagnosis.classifier import Classifier
from keelwatch.diagnosis.features import FEWEST_VALUES, Features
from keelwatch.diagnosis.series import Recipe, Series, catalogue
from keelwatch.diagnosis.severity import Gauge
from keelwatch.methods.base import Scores
from keelwatch.signals.frames import Frames, has_data
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.vehicle.roles import JUDGED

KIND = "pattern"
"""The kind of the evidence that a view gives as a detector."""

_AVERAGED = 3
"""Windows. One that looks like a fault is not enough to alarm."""
_BATCH_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class View:
    """A classifier of windows, with what was learned about it from held-out recordings."""

    features: Features
    classifier: Classifier
    boost: Floats
    """Added to each class's score, since many healthy recordings crowd out a fault that has few."""
    sharpness: float
    """Turns scores into log probabilities."""
    strangest: Floats
    """The limits of `strangeness` for a known class."""
    gauges: list[Gauge | None]
    """By class."""

    def scorer(self) -> "_Scorer":
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def state(self) -> State:
        """For the model file. The recipe is stored apart, since views share it."""
        return {
            "rows": self.features.rows,
            "timed": self.features.timed,
            "classifier": asdict(self.classifier),
            "boost": self.boost,
            "sharpness": self.sharpness,
            "strangest": self.strangest,
            "gauges": [gauge and asdict(gauge) for gauge in self.gauges],
        }

    @classmethod
    def from_state(cls, state: State, recipe: Recipe) -> "View":
        """The inverse of `state`."""
        return cls(
            Features(recipe, state["rows"], state["timed"]),
            Classifier.from_state(state["classifier"]),
            state["boost"],
            state["sharpness"],
            state["strangest"],
            [gauge and Gauge.from_state(gauge) for gauge in state["gauges"]],
        )

    @cached_property
    def columns(self) -> Ints:
        """The column behind each of the classifier's chosen features."""
        series = self.features.meaning[1, self.classifier.chosen]
        columns: Ints = catalogue(self.features.recipe.layout).column[series]
        return columns


def window_ends(features: Features, rows: int, after: int = 0) -> Ints:
    """How many rows a mission has had when each window is complete, for those from `after` to `rows`."""
    hop = features.rows // 2
    first = features.rows + max(0, (after - features.rows) // hop + 1) * hop
    return np.arange(first, (min(rows, features.rows) if features.timed else rows) + 1, hop)


def describe(features: Features, series: Floats, ends: Ints) -> Floats:
    """The features of the windows that end before these rows; all NaN for one that falls in a gap."""
    described = np.full((len(ends), features.meaning.shape[1]), np.nan)
    for batch, windows in _windows(series, ends, features.rows):
        described[batch] = features.of(windows)
        alive = ~np.isnan(windows[..., features.recipe.layout.having(*JUDGED)]).all(axis=2)
        described[batch][alive.sum(axis=1) < FEWEST_VALUES] = np.nan
    return described


def _windows(series: Floats, ends: Ints, rows: int) -> Iterator[tuple[slice, Floats]]:
    if (lacking := int(ends.max(initial=0)) - len(series)) > 0:
        series = np.pad(series, ((0, lacking), (0, 0)), constant_values=np.nan)
    size = max(1, _BATCH_CELLS // (rows * series.shape[1]))
    for first in range(0, len(ends), size):
        batch = slice(first, first + size)
        yield batch, series[ends[batch, None] + np.arange(-rows, 0)]


def strangeness(misfits: Floats, scores: Floats, graded: Bools) -> Floats:
    """How unlike its best class a case is, from its windows' two misfits. Doubt between classes adds to the first."""
    best = scores.argmax()
    # Where a fault comes in severities, a case between it and health is a mild one, not a new one.
    sureness = scores[best] + graded[best] * max(scores[0], 0)
    strange: Floats = np.median(misfits, axis=0) / [min(max(sureness, 0.05), 1), 1]
    return strange


class Alarm:
    """A detector's score of successive windows: 0 for healthy, 0.5 for a tie, 1 for a fault."""

    def __init__(self, features: Features, classes: int) -> None:
        self._needed = features.needed
        self._before = np.zeros((0 if features.timed else _AVERAGED - 1, classes - 1))

    def push(self, classifier: Classifier, described: Floats) -> tuple[Floats, Ints]:
        """Each window's score, and the class of fault behind it."""
        scores = classifier.scores(described)
        leads, span = scores[:, 1:] - scores[:, :1], len(self._before) + 1
        leads[np.isnan(described[:, self._needed]).any(axis=1)] = -1
        history = np.vstack([self._before, leads])
        self._before = history[len(leads) :]
        lasting = sum(history[k : k + len(leads)] for k in range(span)) / span
        # The latest window has a veto, so that an alarm ends with its fault.
        leads = np.minimum(lasting, leads + 0.25)
        return ((1 + leads.max(axis=1)) / 2).clip(0, 1), leads.argmax(axis=1) + 1


class _Scorer:
    """Rows count from the first that has data. A score stands until the next window is complete."""

    def __init__(self, view: View) -> None:
        self._view, self._layout = view, view.features.recipe.layout
        self._series, self._alarm = Series(view.features.recipe), Alarm(view.features, len(view.gauges))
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
        evidence, ends = self._latest, window_ends(features, self._rows, before)
        # Series are made only when a window needs them: a live link brings one row at a time.
        if ends.size or len(self._waiting) >= features.rows:
            series = np.vstack([self._recent, self._series.push(Frames.join(self._waiting))])
            self._waiting, self._recent = [], series[-features.rows :].copy()
            if ends.size:
                evidence = np.vstack(
                    [evidence, self._judge(describe(features, series, ends - self._rows + len(series)))]
                )
                self._latest = evidence[-1:].copy()
        counts = np.arange(self._rows - len(frames), self._rows) + 1
        evidence = evidence[np.searchsorted(ends, counts, side="right")]
        evidence[~alive | (features.timed & (counts > 2 * features.rows))] = 0
        return Scores(evidence.max(axis=1), {KIND: evidence})

    def _judge(self, described: Floats) -> Floats:
        """Each window's score, given to its most telling column and in proportion to the others."""
        classifier = self._view.classifier
        score, labels = self._alarm.push(classifier, described)
        support = classifier.support(described, labels) @ np.equal.outer(
            self._view.columns, range(len(self._layout.columns))
        )
        support /= np.maximum(support.max(axis=1, keepdims=True), 1e-30)
        return support * score[:, None]
