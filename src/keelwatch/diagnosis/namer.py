"""Naming the fault in a log or an event, from the views that were learned from examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.diagnosis.changes import changes
from keelwatch.diagnosis.features import Features
from keelwatch.diagnosis.series import Recipe, Series
from keelwatch.diagnosis.view import View, describe, strangeness, window_ends
from keelwatch.methods.finding import HEALTHY, INCONCLUSIVE, UNKNOWN, Finding
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, Ints, State
from keelwatch.support.words import rounded

_MOST_WINDOWS = 256
"""Spread over a long case. More would not change the answer."""


@dataclass(frozen=True, eq=False)
class Namer:
    """The known faults, and how to recognise them."""

    faults: list[str]
    recipe: Recipe
    views: dict[str, View]
    """"windows", and "opening" if the recordings repeat one procedure."""

    @property
    def procedure_rows(self) -> int:
        """A mission of up to this many rows is taken for one run of the procedure; 0 if there is none."""
        return 2 * self.views["opening"].features.rows if "opening" in self.views else 0

    def name(self, frames: Frames, events: Sequence[Event] = (), *, from_start: bool = True) -> Finding:
        """Judge these rows as one case. Where there are `events`, the rest is only their background."""
        alive = np.flatnonzero(has_data(frames, self.recipe.layout))
        if not alive.size:
            return Finding(INCONCLUSIVE, "It has no data to compare with the examples.")
        frames = frames[alive[0] : alive[-1] + 1]
        is_procedure = from_start and 0.375 * self.procedure_rows <= len(frames) <= self.procedure_rows
        view = self.views["opening" if is_procedure else "windows"]
        if events and not is_procedure:
            ends = np.concatenate([_event_ends(view.features, frames.time, event) for event in events])
        else:
            ends = case_ends(view.features, len(frames))
        maker = Series(self.recipe)
        series = np.vstack([maker.push(piece) for piece in frames.pieces(4096)])
        described = describe(view.features, series, ends[:: len(ends) // _MOST_WINDOWS + 1])
        if not len(described := described[~np.isnan(described).all(axis=1)]):
            return Finding(INCONCLUSIVE, "It has too little data to compare with the examples.")
        return self._finding(view, described)

    def _finding(self, view: View, described: Floats) -> Finding:
        names = [HEALTHY, *self.faults]
        scores = view.classifier.scores(described).mean(axis=0) + view.boost
        probabilities = dict(zip(names, softmax(view.sharpness * scores).tolist(), strict=True))
        best = int(scores.argmax())
        misfits = view.classifier.misfits(described, best, view.features.lasting)
        if (strangeness(misfits, scores, np.array(view.gauges, dtype=bool)) > view.strangest).any():
            nearest = f"the examples of {names[best]}" if best else "the healthy missions"
            return Finding(UNKNOWN, f"It is unlike any example, and unlike even the nearest, {nearest}.", probabilities)
        if not best:
            return Finding(HEALTHY, "It is more like the healthy missions than any known fault.", probabilities)
        reason = f"It is like the examples of {names[best]}: {changes(view, described, best)}."
        if (gauge := view.gauges[best]) is None:
            return Finding(names[best], reason, probabilities)
        severity, low, high = map(rounded, gauge.read(described))
        return Finding(names[best], reason, probabilities, severity, (low, high), severe=gauge.is_severe(severity))

    def state(self) -> State:
        """For the model file."""
        recipe = {
            name: getattr(self.recipe, name) for name in ("centre", "scale", "offset", "reach", "weights", "unmix")
        }
        return {"faults": self.faults, "recipe": recipe, "views": {n: view.state() for n, view in self.views.items()}}

    @classmethod
    def from_state(cls, state: State, layout: Layout) -> "Namer":
        """The inverse of `state`."""
        recipe = Recipe(layout, **state["recipe"])
        return cls(state["faults"], recipe, {n: View.from_state(view, recipe) for n, view in state["views"].items()})


def case_ends(features: Features, rows: int) -> Ints:
    """The ends of windows that cover this many rows. A case that is shorter than a window makes one short one."""
    if features.timed or rows <= features.rows:
        return np.array([features.rows])
    return np.union1d(window_ends(features, rows), [rows])


def softmax(logs: Floats) -> Floats:
    """Probabilities along the last axis, from their logarithms up to a constant."""
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def _event_ends(features: Features, time: Floats, event: Event) -> Ints:
    """An event that is shorter than a window is judged with the rows that led up to it."""
    first, stop = int(time.searchsorted(event.start)), int(time.searchsorted(event.end, side="right"))
    first = max(0, min(first, stop - features.rows))
    return first + case_ends(features, stop - first)
