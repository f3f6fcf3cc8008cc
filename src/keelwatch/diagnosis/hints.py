"""What an event suggests when no example backs it: a sensor or the vehicle, and the thruster's known signatures."""

from dataclasses import dataclass

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.methods.base import Training
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.moments import moments
from keelwatch.support.types import Floats, State
from keelwatch.support.words import listing
from keelwatch.vehicle.names import CURRENT, SHAKING, VIBRATION, name_words
from keelwatch.vehicle.roles import JUDGED

_CLEAR = {"current": 0.05, "rpm": 0.01, "vibration": 0.05}
"""A smaller relative change counts as steady."""
_BY_KIND = {
    "flag": "The vehicle itself reports a change, on {}.",
    "stuck": "A sensor fault: no change at all in {}.",
    "gain": "A sensor fault, or a lost drive: {} hardly responds.",
    "dropout": "A sensor or link fault: no data from {}.",
}


@dataclass(frozen=True, eq=False)
class Hints:
    """The healthy size of each current, RPM and vibration channel, for methods that predict no value for it."""

    layout: Layout
    usual: Floats
    """Shape (2, columns): the mean and the standard deviation of `_sizes`; NaN for other channels."""

    @classmethod
    def fit(cls, training: Training) -> "Hints":
        """From the healthy missions."""
        layout = training.layout
        usual = np.full((2, len(layout.columns)), np.nan)
        for column in range(len(layout.columns)):
            if _quantity(layout, column):
                usual[:, column] = moments(np.concatenate([_sizes(layout, m, column) for m in training.healthy]))
        return cls(layout, usual)

    def state(self) -> State:
        """For the model file."""
        return {"usual": self.usual}

    def hint(self, event: Event, frames: Frames) -> str:
        """One sentence on an event, from its evidence and its rows."""
        first = event.evidence[0]
        if text := _BY_KIND.get(first.kind):
            return text.format(listing(item.subject for item in event.evidence if item.kind == first.kind))
        moves = {
            (_quantity(self.layout, column), self._direction(event, frames, column), name in event.channels)
            for column in np.flatnonzero(~np.isnan(self.usual[0])).tolist()
            for name in [self.layout.names[column]]
        }
        seen, blamed = {move[:2] for move in moves}, {move[:2] for move in moves if move[2]}
        if seen >= (load := {("current", 1), ("rpm", -1)}) and blamed & load:
            return "Current is up and RPM is down, which suggests entanglement."
        if ("vibration", 1) in blamed and ("current", 1) not in seen:
            if any(quantity == "current" for quantity, _ in seen):
                return "Vibration is up with steady or lower current, which suggests blade damage."
            return "Vibration is up, which suggests a change in the vehicle: something damaged, loose or caught."
        if first.kind == "effect":
            return f"A weak, damaged or fouled actuator would explain why {first.subject} has lost effect."
        if len(event.channels) > 1:
            names = listing((item.subject for item in event.evidence), 4)
            return f"Several channels departed together, which suggests a change in the vehicle: {names}."
        if len(self.layout.having(*JUDGED)) == 1:
            return f"With only {first.subject} to go by, a sensor fault cannot be told from a change in the vehicle."
        return f"Only {first.subject} departed, which suggests a sensor fault, or a change that nothing else measures."

    def _direction(self, event: Event, frames: Frames, column: int) -> int:
        """1 for up, -1 for down and 0 for steady. Sizes are compared, since a reversed thruster reads negative."""
        quantity = _quantity(self.layout, column)
        item = next((item for item in event.evidence if item.channel == self.layout.names[column]), None)
        expected, spread = self.usual[:, column]
        measured = float(moments(_sizes(self.layout, frames, column))[0])
        if _shakes(self.layout, column):
            # An acceleration that is off its expected value is not shaking.
            item = item if item and item.kind not in ("level", "relation") else None
        elif item and item.expected is not None and item.measured is not None:
            measured, expected = abs(item.measured), abs(item.expected)
        # Where the method has not blamed a channel, its healthy range may be all that it shows.
        least = max(_CLEAR[quantity] * expected, 0.0 if item else 2 * spread)
        return int(measured > expected + least) - int(measured < expected - least)


def _quantity(layout: Layout, index: int) -> str:
    """Which of "current", "rpm" and "vibration" a column measures; empty for any other."""
    column = layout.columns[index]
    words, unit = name_words(column.name), column.unit.casefold()
    if column.role not in JUDGED:
        return ""
    if unit in ("a", "ma", "ca") or (words & CURRENT and not unit and not words & {"tot", "total", "water"}):
        return "current"
    if unit == "rpm" or "rpm" in words:
        return "rpm"
    return "vibration" if words & (VIBRATION | SHAKING) else ""


def _shakes(layout: Layout, index: int) -> bool:
    """Whether a column is a raw vibration signal, whose size is its motion and not its value."""
    column = layout.columns[index]
    return _quantity(layout, index) == "vibration" and bool(column.wave or name_words(column.name) & SHAKING)


def _sizes(layout: Layout, frames: Frames, column: int) -> Floats:
    if not _shakes(layout, column):
        return np.abs(frames.values[:, column])
    sizes: Floats = frames.waves[column].std(axis=1) if column in frames.waves else np.diff(frames.values[:, column])
    return np.abs(sizes)
