"""From estimates of loss to a fault: whether there is one, whose it is, and whether it still stands."""

import math
from dataclasses import dataclass, replace

import numpy as np

from keelwatch.checks.thrusters.balance import Z90, Losses
from keelwatch.support.types import Bools, Floats

SURE = 3.5
"""Deviations that raise an alarm. Healthy runs of a real ROV and of a real boat reached 3."""
_GRAVE = 0.5
"""A smaller loss must show in two ticks running, since the best of many change points may pass the limit by chance."""
_SUPPORTED = 2.5
"""Deviations at which an estimate may still revise a fault that has been found."""
_RIVAL = 2 * np.log(20)
"""A thruster stays a suspect until the data are twenty times likelier with another at fault."""
LEAST_LOSS, LEAST_LOSS_OF_TRIM = 0.33, 0.15
"""The loss that alarms. A sound ROV can read 0.75 from its tether and trim alone, unless a model knows them."""
_CURVE = 0.15
"""The relative error of a loss that comes of not knowing the thrust curve, whose power lies between 1.2 and 2."""
DEAD, _REVERSED = 0.2, -1 / 3
ASSUMED = 0.2
"""Half the interval of a thruster against which a faulty one was measured."""


@dataclass(frozen=True)
class Fault:
    """One thruster of a group has lost thrust."""

    suspects: tuple[int, ...]
    """Places among the vehicle's thrusters, the likeliest first."""
    share: float
    error: float
    since: float
    changed: bool
    """It was seen to begin at `since`. Otherwise it was there when the thruster was first used."""
    score: float
    is_recent: bool = False
    """The share comes from the time since a change, and the whole mission would understate the loss."""

    @property
    def state(self) -> str:
        """One of "weak", "dead" and "reversed"."""
        return "reversed" if self.share < _REVERSED else "dead" if self.share < DEAD else "weak"

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the true share nine times in ten, if the first suspect is the one."""
        margin = float(margin_of(1 - self.share, self.error))
        return self.share - margin, self.share + margin


class Group:
    """The fault, if any, among thrusters that can be mistaken for each other. It stands until it is seen to clear."""

    def __init__(self, members: list[int], least_loss: float) -> None:
        self.members, self._least = members, least_loss
        self.fault: Fault | None = None
        self._last_score = 0.0

    def scores(self, losses: Losses) -> Floats:
        """Shape (ticks, members), above 1 for a fault. Missing current is half of the evidence for a dead thruster."""
        loss, sureness = losses.loss[:, self.members], losses.sureness[:, self.members]
        sureness = sureness + SURE / 2 * (losses.unpowered[:, self.members] & (loss > _GRAVE))
        return np.maximum(
            np.where(loss > self._least, sureness / SURE, np.minimum(sureness / SURE, loss / self._least)), 0
        )

    def push(self, losses: Losses, silent: Bools) -> list[Fault | None]:
        """The fault as it stands after each tick. An ESC that has fallen `silent` decides between suspects."""
        scores = self.scores(losses)
        best = scores.max(axis=1).tolist()
        before, self._last_score = [self._last_score, *best], best[-1]
        if not self.fault and max(best) <= 1:
            return [None] * len(best)
        sound = (losses.loss + Z90 * losses.error < self._least).tolist()
        faults = []
        for tick, score in enumerate(best):
            is_confirmed = score > 1 and (before[tick] > 1 or losses.loss[tick, self.members].max() > _GRAVE)
            if is_confirmed or (self.fault and score > _SUPPORTED / SURE):
                self.fault = self._revised(losses, tick, scores[tick].tolist(), silent[tick].tolist())
            is_diluted = self.fault and self.fault.is_recent and not losses.changed[tick, self.members[0]]
            if self.fault and not is_diluted and all(sound[tick][each] for each in self.fault.suspects):
                self.fault = None
            faults.append(self.fault)
        return faults

    def _revised(self, losses: Losses, tick: int, scores: list[float], silent: list[bool]) -> Fault | None:
        ranked = sorted(zip(scores, self.members, strict=True), key=lambda pair: (-round(pair[0], 6), pair[1]))
        (score, leader), sureness = ranked[0], losses.sureness[tick].tolist()
        least = math.sqrt(max(sureness[leader] ** 2 - _RIVAL, 0))
        rivals = [each for _, each in ranked if sureness[each] > least or each == leader]
        suspects = tuple([each for each in rivals if silent[each]] or rivals)
        old, leader = self.fault, suspects[0]
        if old and leader not in old.suspects and score <= 1:
            return old
        if old and old.is_recent and not losses.changed[tick, leader] and score < old.score:
            return old
        if old and len(old.suspects) == 1 and old.suspects[0] in suspects:
            suspects, leader = old.suspects, old.suspects[0]  # what earlier manoeuvres decided stays decided
        share, error = 1 - float(losses.loss[tick, leader]), float(losses.error[tick, leader])
        if silent[leader] and share < 0.5:
            share = 0.0
        since, changed = float(losses.since[tick, leader]), bool(losses.changed[tick, leader])
        new = Fault(suspects, share, error, since, changed, max(score, 1.0), changed)
        return replace(new, since=old.since, changed=old.changed) if old and leader in old.suspects else new


def margin_of(loss: Floats | float, error: Floats | float) -> Floats:
    """Half the width of a 90% interval."""
    margin: Floats = Z90 * np.hypot(error, _CURVE * np.maximum(loss, 0))
    return margin


def shares(losses: Losses, groups: list[list[int]]) -> tuple[Floats, Floats, Floats]:
    """Shape (ticks, thrusters): each one's share and its 90% interval, or NaN where nothing is known.

    Only differences within a group can be seen, so a loss counts as far as no other thruster explains it better.
    """
    evidence, weight = np.maximum(losses.sureness, 0) ** 2, np.zeros(losses.loss.shape)
    rivalled = np.zeros(weight.shape, dtype=bool)
    for group in groups:
        behind = evidence[:, group].max(axis=1, keepdims=True) - evidence[:, group]
        weight[:, group] = np.exp(-behind / 2)
        rivalled[:, group] = ((behind < _RIVAL).sum(axis=1) > 1)[:, None]
    loss, margin = np.maximum(losses.loss, 0), margin_of(losses.loss, np.minimum(losses.error, 1))
    share = np.where(margin < 0.5 + loss / 2, 1 - weight * loss, np.nan)
    low = np.where(weight > np.exp(-_RIVAL / 2), 1 - loss, share) - margin
    high = np.where(rivalled & (loss > margin), np.maximum(share + margin, 1), share + margin)
    return share, np.where(np.isnan(share), np.nan, low), high
