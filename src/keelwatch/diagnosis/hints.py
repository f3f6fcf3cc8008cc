"""What an event suggests when no example backs it: a sensor or the vehicle, and the thruster's known signatures."""

import re
from dataclasses import dataclass

import numpy as np

from keelwatch.alarms.events import Event
from keelwatch.methods.base import Training
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Column, Layout
from keelwatch.signals.moments import moments
from keelwatch.signals.orders import MAIN_LOBE, OrderSpectra, Spectra
from keelwatch.support.types import Floats, State
from keelwatch.support.words import listing
from keelwatch.vehicle.names import SHAKING, VIBRATION, drive_quantity, name_words
from keelwatch.vehicle.quantities import quantity_named
from keelwatch.vehicle.roles import JUDGED
from keelwatch.vehicle.units import conversion

UP, STEADY, DOWN = 1, 0, -1

_LEAST_CHANGE = {"current": 0.05, "rpm": 0.01, "vibration": 0.05}
"""A smaller relative change counts as steady. A motor's speed gives way far less to load than its current does."""
_BY_KIND = {
    "flag": "The vehicle itself reports a change, on {}.",
    "stuck": "A sensor fault: no change at all in {}.",
    "dropout": "A sensor or link fault: no data from {}.",
}
_BY_LOAD = {
    (UP, DOWN): "Current is up and RPM is down, which suggests entanglement.",
    (DOWN, UP): "RPM is up and current is down, which suggests a broken, loose or lost propeller.",
}
"""By the directions of one motor's current and its speed."""


@dataclass(frozen=True, eq=False)
class Hints:
    """The healthy size of each current, RPM and vibration channel, for methods that predict no value for it."""

    layout: Layout
    usual: Floats
    """Shape (2, columns): the mean and the standard deviation of `_sizes`; NaN for other channels."""
    unbalance: Floats
    """Per column: a vibration's healthy amplitude at the shaft's own rate; NaN where that cannot be measured."""

    @classmethod
    def fit(cls, training: Training) -> Hints:
        """From the healthy missions."""
        layout, healthy = training.layout, training.healthy
        usual, unbalance = np.full((2, len(layout.columns)), np.nan), np.full(len(layout.columns), np.nan)
        for index, column in enumerate(layout.columns):
            if _quantity(column):
                usual[:, index] = moments(np.concatenate([_sizes(layout, frames, index) for frames in healthy]))
                unbalance[index], _ = moments(np.concatenate([_unbalance(layout, frames, index) for frames in healthy]))
        return cls(layout, usual, unbalance)

    def state(self) -> State:
        """For the model file."""
        return {"usual": self.usual, "unbalance": self.unbalance}

    def hint(self, event: Event, frames: Frames) -> str:
        """One sentence on an event, from its evidence and its rows."""
        first = event.evidence[0]
        if text := _BY_KIND.get(first.kind):
            return text.format(listing(item.subject for item in event.evidence if item.kind == first.kind))
        if text := self._of_the_drive(event, frames):
            return text
        if first.kind == "effect":
            return f"A weak, damaged or fouled actuator would explain why {first.subject} has lost effect."
        if len(event.channels) > 1:
            names = listing((item.subject for item in event.evidence), 4)
            return f"Several channels departed together, which suggests a change in the vehicle: {names}."
        if len(self.layout.having(*JUDGED)) == 1:
            return f"With only {first.subject} to go by, a sensor fault cannot be told from a change in the vehicle."
        return f"Only {first.subject} departed, which suggests a sensor fault, or a change that nothing else measures."

    def _of_the_drive(self, event: Event, frames: Frames) -> str | None:
        """It speaks of the motor that is blamed most. Its partner, which makes up for it, often goes the other way."""
        layout = self.layout
        blamed = [layout.names.index(name) for name in event.channels if name in layout.names]
        current = STEADY
        if lead := [index for index in blamed if _quantity(layout.columns[index]) in ("current", "rpm")][:1]:
            motor = (_of_same_motor(layout, lead[0], quantity) for quantity in ("current", "rpm"))
            current, rpm = (STEADY if index is None else self._direction(event, frames, index) for index in motor)
            if text := _BY_LOAD.get((current, rpm)):
                return text
        shaken = next((index for index in blamed if _quantity(layout.columns[index]) == "vibration"), None)
        if shaken is None:
            return None
        if self._direction(event, frames, shaken) != UP:
            if event.channels == (layout.names[shaken],) and event.evidence[0].kind == "spectrum":
                return "The vibration has changed its spectrum, which suggests something worn, rubbing or loose."
            return None
        if current == UP:
            return "Vibration and current are up, which suggests something caught or rubbing."
        return self._of_vibration(frames, shaken)

    def _of_vibration(self, frames: Frames, index: int) -> str:
        """A damaged blade unbalances the shaft, so that most of the added power comes once a revolution."""
        added_power = moments(_sizes(self.layout, frames, index))[0] ** 2 - self.usual[0, index] ** 2
        from_unbalance = moments(_unbalance(self.layout, frames, index))[0] ** 2 - self.unbalance[index] ** 2
        if np.isnan(from_unbalance):
            return "Vibration is up, which suggests a change in the vehicle: something damaged, worn or loose."
        if from_unbalance > added_power / 2:
            return "Vibration is up once a revolution, which suggests blade damage."
        return "Vibration is up, but not once a revolution, which suggests something worn or loose, such as a bearing."

    def _direction(self, event: Event, frames: Frames, index: int) -> int:
        """Whether a channel's size is up, steady or down. Sizes are compared, since a reversed motor reads negative."""
        column = self.layout.columns[index]
        least_change = _LEAST_CHANGE[_quantity(column)]
        item = next((item for item in event.evidence if item.channel == column.name), None)
        # An acceleration that is off its expected value is not shaking.
        if item and item.expected is not None and item.measured is not None and not _shakes(column):
            measured, expected = abs(item.measured), abs(item.expected)
            least = least_change * expected
        else:
            # The healthy mean knows nothing of the commands, so the change must stand out from the healthy spread.
            measured = float(moments(_sizes(self.layout, frames, index))[0])
            expected, spread = self.usual[:, index]
            least = max(least_change * expected, spread if item else 2 * spread)
        return int(measured > expected + least) - int(measured < expected - least)


def _quantity(column: Column) -> str:
    """Which of "current", "rpm" and "vibration" a column measures; empty for any other."""
    known = quantity_named(column.name)
    if column.role not in JUDGED or (known and known.part not in ("thrusters", "battery")):
        return ""
    quantity = drive_quantity(known.label, known.unit) if known else drive_quantity(column.name, column.unit)
    if name_words(column.name) & SHAKING:
        return "vibration"
    return quantity if quantity in _LEAST_CHANGE else ""


def _of_same_motor(layout: Layout, index: int, quantity: str) -> int | None:
    """The column of this quantity whose name is most like this one's, by its numbers and then its words."""
    if _quantity(layout.columns[index]) == quantity:
        return index
    candidates = [other for other, column in enumerate(layout.columns) if _quantity(column) == quantity]
    numbers, words = re.findall(r"\d+", layout.names[index]), name_words(layout.names[index])
    likeness = [
        (re.findall(r"\d+", layout.names[other]) == numbers, len(name_words(layout.names[other]) & words))
        for other in candidates
    ]
    return candidates[likeness.index(max(likeness))] if likeness and likeness.count(max(likeness)) == 1 else None


def _shakes(column: Column) -> bool:
    """Whether a column is a raw vibration signal, whose size is its motion and not its value."""
    return _quantity(column) == "vibration" and bool(column.wave or not name_words(column.name) & VIBRATION)


def _sizes(layout: Layout, frames: Frames, index: int) -> Floats:
    if not _shakes(layout.columns[index]):
        return np.abs(frames.values[:, index])
    sizes: Floats = frames.waves[index].std(axis=1) if index in frames.waves else np.diff(frames.values[:, index])
    return np.abs(sizes)


def _unbalance(layout: Layout, frames: Frames, index: int) -> Floats:
    """A raw vibration's amplitude at the shaft's rate, in the rows that are long enough to resolve that rate."""
    column = layout.columns[index]
    if not (column.wave and _shakes(column)) or (tachometer := _of_same_motor(layout, index, "rpm")) is None:
        return np.empty(0)
    if (to_rpm := conversion(layout.columns[tachometer].unit or "rpm", "rpm")) is None:
        return np.empty(0)
    speed = np.abs(frames.values[:, tachometer]) * to_rpm[0] / 60
    if not (resolved := speed * layout.step > MAIN_LOBE).any():
        return np.empty(0)
    spectra = Spectra.welch(frames.waves[index][resolved], column.wave / layout.step, column.wave)
    return OrderSpectra(spectra, speed[resolved], np.zeros(resolved.sum())).amplitudes[:, 0]
