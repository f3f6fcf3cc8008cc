"""Each thruster's loss of thrust, from the balance of moments on all axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.checks.thrusters.axes import Axis, axes_of, groups_of
from keelwatch.checks.thrusters.moments import Moments, samples_of_use
from keelwatch.checks.thrusters.prior import Prior, learned_prior, usual_prior
from keelwatch.checks.thrusters.regression import AGES, Regression
from keelwatch.checks.thrusters.reversal import Reversal
from keelwatch.checks.thrusters.ticks import Ticker, Ticks
from keelwatch.support.types import Bools, Floats, Ints, State
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.responses import upright

Z90 = 1.645
"""Half the width of a 90% interval, in deviations."""
_CHANGE = 12.0
"""The chi-squared from which a change point is believed. It allows for having tried two dozen."""
_TELLING = 2.0
"""Deviations of loss since a change point that set aside what the whole mission shows."""
_MOST_OF_AN_AXIS = 0.65
"""An estimate that takes more than this from an axis's moment comes from too weak an instrument."""
_SOUND = 0.25
"""A loss below this, at the top of its interval, shows that a fault has cleared."""
_FAINT = 0.4
"""The margin, with endless data, beyond which a thruster cannot be cleared."""
_IN_USE = 0.25
"""Samples of use in one tick: half of it."""


@dataclass(frozen=True, eq=False)
class Losses:
    """For each thruster, its loss if it alone in its group is at fault. Shapes are (ticks, thrusters)."""

    worked: Bools
    """Which of the ticks that were pushed these are."""
    loss: Floats
    error: Floats
    """The standard error, with the uncertainty of the trim; infinite where nothing is known."""
    sureness: Floats
    """By how many deviations the loss exceeds none."""
    since: Floats
    """The time from which the estimate holds."""
    changed: Bools
    """That time is a change point, and not the first use."""
    unpowered: Bools
    """It seemed to draw no current in that tick."""


class Balance:
    """Follows one mission of a vehicle whose frame is known."""

    def __init__(self, vehicle: Vehicle, step: float, baseline: State) -> None:
        self.axes = axes_of(vehicle)
        self.groups = groups_of(self.axes, len(vehicle.thrusters))
        self._size, self._moments = len(vehicle.thrusters), Moments(vehicle, self.axes, step)
        learned: Mapping[str, State] = baseline["axes"] if baseline.get("layout") == _layout(vehicle) else {}
        self.knows_trim = bool(learned)
        priors = [Prior(**learned[axis.name]) if axis.name in learned else usual_prior(axis) for axis in self.axes]
        self._regressions = [Regression(axis, prior) for axis, prior in zip(self.axes, priors, strict=True)]
        self._reversals = [Reversal(axis) for axis in self.axes]
        self._levers = np.zeros(self._size)
        for axis in self.axes:
            self._levers[axis.thrusters] = np.maximum(self._levers[axis.thrusters], np.abs(axis.levers))
        self.faint = _faint(self.axes, self._size)
        self._tumbled = False
        self._ends = np.zeros(AGES[-1])
        self._first_use = np.full(self._size, np.inf)

    def push(self, ticks: Ticks, skipped: Bools, unpowered: Bools) -> Losses | None:
        """The estimates after each tick in which the thrusters worked, if there is one.

        `unpowered` marks, for each tick, the thrusters that seem to draw no current.
        """
        if not self.axes:
            return None
        worked, grams = self._moments.push(ticks, skipped)
        if not worked.any():
            return None
        time, shape = ticks.time[worked], (np.count_nonzero(worked), self._size)
        ends = np.concatenate([self._ends, time])
        self._ends = ends[len(time) :]
        loss, sureness, since = np.zeros((3, *shape))
        losses = Losses(
            worked, loss, np.full(shape, np.inf), sureness, since, np.zeros(shape, dtype=bool), unpowered[worked]
        )
        tumbled = np.logical_or.accumulate(ticks.means(1.0 * upright(ticks)) < 1) | self._tumbled
        self._tumbled = bool(tumbled[-1])
        for group in self.groups:
            places = [place for place, axis in enumerate(self.axes) if axis.thrusters[0] in group]
            self._estimate(losses, group, {place: grams[place] for place in places}, ends)
        # A tumble strains the balance by more than a thruster with little leverage could.
        blurred = tumbled[worked, None] & self.faint
        losses.error[blurred], losses.sureness[blurred] = np.inf, 0
        for axis, reversal, gram in zip(self.axes, self._reversals, grams, strict=True):
            _overrule(losses, axis.thrusters, *reversal.push(gram))
        return losses

    def _estimate(self, losses: Losses, group: list[int], grams: Mapping[int, Floats], ends: Floats) -> None:
        evidence = np.sum([self._regressions[place].push(gram) for place, gram in grams.items()], axis=0)
        # Candidates between which nothing happened tie, and rounding must not choose among them.
        age, ticks = np.round(evidence, 6).argmax(axis=1), np.arange(len(evidence))
        sums = np.zeros((2, 3, len(age), self._size))
        for place in grams:
            regression, thrusters = self._regressions[place], self.axes[place].thrusters
            sums[..., thrusters] += np.stack([regression.overall(), regression.since(age)])
        score, information, first_stage = sums[..., group].swapaxes(0, 1)
        information = np.maximum(information, 1e-12)
        slope = np.maximum(first_stage, information)  # feedback can only drive a weak thruster harder
        loss, error = score / slope, np.sqrt(information) / slope
        credible = loss * self._levers[group] < _MOST_OF_AN_AXIS
        error = np.where(credible, error, np.inf)
        sureness = loss / error

        cleared = (loss[1] + Z90 * error[1] < _SOUND).all(axis=1) & (loss[0] > _SOUND).any(axis=1)
        discount = np.where(losses.unpowered[:, group].any(axis=1), 2, 1)
        shows_more = sureness[1].max(axis=1) > np.maximum(sureness[0].max(axis=1), _TELLING / discount)
        changed = (evidence[ticks, age] > _CHANGE / discount**2) & (cleared | shows_more)
        basis = changed.astype(int), ticks
        losses.loss[:, group], losses.error[:, group] = loss[basis], error[basis]
        losses.sureness[:, group], losses.changed[:, group] = sureness[basis], changed[:, None]

        used = np.max([samples_of_use(gram) for gram in grams.values()], axis=0) > _IN_USE
        starts = np.where(used, ends[AGES[-1] - 1 : -1], np.inf)
        first_use = np.minimum(np.minimum.accumulate(starts), self._first_use[group[0]])
        self._first_use[group] = first_use[-1]
        since = np.where(changed, ends[AGES[-1] + ticks - AGES[age]], np.where(np.isinf(first_use), 0, first_use))
        losses.since[:, group] = since[:, None]


def _faint(axes: list[Axis], size: int) -> Bools:
    """The thrusters with so little leverage that an unknown trim hides the loss of half their thrust."""
    information = np.zeros(size)
    for axis in axes:
        information[axis.thrusters] += ((axis.signatures / usual_prior(axis).spread[axis.constant + 1 :]) ** 2).sum(
            axis=1
        )
    return np.sqrt(information) * _FAINT < Z90


def _overrule(losses: Losses, thrusters: Ints, share: Floats, sureness: Floats) -> None:
    """Where a thruster seems reversed, the balance says nothing of the others on its axis."""
    if not (ticks := np.flatnonzero(sureness.max(axis=1) > Z90)).size:
        return
    place = sureness[ticks].argmax(axis=1)
    culprit, share, sureness = (ticks, thrusters[place]), share[ticks, place], sureness[ticks, place]
    own = [each[culprit] for each in (losses.loss, losses.error, losses.sureness)]
    cells = np.ix_(ticks, thrusters)
    losses.loss[cells], losses.error[cells], losses.sureness[cells] = 0, np.inf, 0
    found = 1 - share, np.sqrt(2) * np.abs(share) / sureness, sureness
    chosen = np.where(sureness > np.minimum(own[2], 2 * Z90), found, own)
    losses.loss[culprit], losses.error[culprit], losses.sureness[culprit] = chosen


def _layout(vehicle: Vehicle) -> list[list[float]]:
    return [[float(factor) for factor in thruster.factors] for thruster in vehicle.thrusters]


def learn_trim(missions: Sequence[Signals], vehicle: Vehicle) -> State:
    """The prior for each axis, from the healthy missions of a vehicle."""
    axes, sums = axes_of(vehicle), []
    for mission in missions if axes else ():
        moments = Moments(vehicle, axes, mission.step)
        if parts := [moments.push(ticks)[1] for ticks in Ticker(mission.step).push(mission)]:
            sums.append([np.concatenate(grams).sum(axis=0) for grams in zip(*parts, strict=True)])
    by_axis = {axis: np.array(grams) for axis, grams in zip(axes, zip(*sums, strict=True), strict=False)}
    priors = {axis.name: vars(learned_prior(axis, grams)) for axis, grams in by_axis.items()}
    return {"layout": _layout(vehicle), "axes": priors}
