"""Bayesian regression of one axis's moment on the motion, over the whole mission and since a change point.

What the motion does not account for is a coupling between the linear demands and the moment. A thruster's loss gives
couplings in the proportions of its signature, and the vehicle's own trim gives others, by the prior.
"""

import numpy as np

from keelwatch.checks.thrusters.axes import Axis
from keelwatch.checks.thrusters.moments import samples, samples_of_use
from keelwatch.checks.thrusters.prior import STEADY_MOMENT, Prior, usual_prior
from keelwatch.checks.thrusters.ticks import MOST_TICKS
from keelwatch.signals.filters import Smoother
from keelwatch.support.types import Floats, Ints

AGES = np.unique(np.round(np.geomspace(2, 2000, 24))).astype(int)
"""The ticks of work since each candidate for a change point. The oldest is four times the memory."""
_MEMORY = 450
"""Ticks of work (a quarter of an hour) in which the past fades, as the tether and the current change."""
_KEPT = (1 - 1 / _MEMORY) ** AGES
_ANY_COUPLING = 1.5
"""The size of the coupling that a dead thruster of a pair gives."""
_BURST = 0.15
"""One sample of use can be wrong by this coupling, as when a real ROV meets a wall or the end of its tether."""


class Regression:
    """Takes the ticks in which the thrusters worked. Each method answers for every tick of the latest push."""

    def __init__(self, axis: Axis, prior: Prior) -> None:
        self._axis, self._prior = axis, prior
        self._sum = Smoother(_MEMORY)
        self._past = np.zeros((AGES[-1] + MOST_TICKS + 1, axis.columns, axis.columns))
        self._past_rows = self._past[:, axis.constant : axis.terms, : axis.terms + 1].copy()
        """The part of each past sum that every candidate needs, kept apart because gathering it is most of the work."""
        self._count = 0
        self._centre = np.eye(axis.columns)
        self._centre[: axis.terms, axis.terms] = -prior.mean
        # Healthy missions show how whole missions differ, and a part of one can stray further.
        self._passing = np.maximum(prior.spread, usual_prior(axis).spread)
        self._steps = np.array([STEADY_MOMENT, *[_ANY_COUPLING] * len(axis.pushes)])

    def push(self, grams: Floats) -> Floats:
        """Shape (ticks, ages): the chi-squared of a step in the constant and the couplings at each of `AGES`."""
        first, terms, noise = self._axis.constant, self._axis.terms, self._prior.noise
        centred = self._centre.T @ grams @ self._centre
        self._sums = sums = _MEMORY * self._sum(centred.reshape(len(grams), -1)).reshape(grams.shape)
        self._ticks = self._count + np.arange(len(grams))
        self._count += len(grams)
        self._past[self._ticks % len(self._past)] = sums
        self._past_rows[self._ticks % len(self._past)] = sums[:, first:terms, : terms + 1]

        spread = np.concatenate([self._prior.spread[: first + 1], self._steps[1:]])
        inverse = np.linalg.inv(sums[:, :terms, :terms] + np.diag((noise / spread) ** 2))
        self._fitted = inverse @ sums[:, :terms, terms, None]
        self._squares = sums[:, terms, terms] - (sums[:, None, terms, :terms] @ self._fitted)[:, 0, 0]

        before = self._past_rows.take(self._ticks[:, None] - AGES, axis=0, mode="wrap")
        before *= _KEPT[:, None, None]
        stacked = before.reshape(len(grams), -1, terms + 1)
        score = (stacked[:, :, terms:] - stacked[:, :, :terms] @ self._fitted).reshape(*before.shape[:3], 1)
        shared = (stacked[:, :, :terms] @ inverse).reshape(*before.shape[:3], terms) @ before[..., :terms].swapaxes(
            2, 3
        )
        information = before[..., first:terms] - shared + np.diag((noise / self._steps) ** 2)
        self._gains = (score * np.linalg.solve(information, score)).sum(axis=(2, 3))
        evidence: Floats = self._gains / self._prior.variance(
            self._squares[:, None] - self._gains, samples(sums)[:, None]
        )
        return evidence

    def overall(self) -> Floats:
        """`_losses` if the couplings have been the same throughout."""
        variance = self._prior.variance(self._squares, samples(self._sums))
        return self._losses(self._sums, self._prior.spread, variance, samples_of_use(self._sums))

    def since(self, age: Ints) -> Floats:
        """`_losses` if they changed at a point, given for each tick as a place in `AGES`."""
        first, terms, sums = self._axis.constant, self._axis.terms, self._sums
        before = self._past[(self._ticks - AGES[age]) % len(self._past)] * _KEPT[age, None, None]
        after, gain = sums - before, self._gains[np.arange(len(age)), age]
        variance = self._prior.variance(self._squares - gain, samples(sums))
        # A rough passage is judged by its own residual, and not by that of the calm before it.
        weights = np.concatenate([-self._fitted, np.ones((len(age), 1, 1))], axis=1)
        rough = (weights * (after[:, : terms + 1, : terms + 1] @ weights)).sum(axis=(1, 2)) - gain
        variance = np.maximum(variance, (rough + _BURST**2) / np.maximum(samples(after), 1))
        # With terms for how the earlier couplings differed, the others stand for the present ones.
        earlier = before[:, first:terms]
        widened = np.block([[earlier[:, :, first:terms], earlier], [earlier.swapaxes(1, 2), sums]])
        return self._losses(widened, np.concatenate([self._steps, self._passing]), variance, samples_of_use(after))

    def _losses(self, sums: Floats, spread: Floats, variance: Floats, use: Floats) -> Floats:
        """Shape (3, ticks, thrusters): for each one's loss the score, the information, and the first stage.

        These add over axes. The first stage is the score that the thruster's own moment would get, so that the score
        over it is the instrumental estimate of the loss. `spread` is the prior's, for each term in `sums`.
        """
        signatures = self._axis.signatures
        count, pushes = signatures.shape
        nuisance, trim, start = spread[:-pushes], spread[-pushes:], len(spread) - pushes
        scaled, couplings = sums[:, : start + pushes, :-2] / variance[:, None, None], slice(start, start + pushes)
        explained = np.linalg.solve(scaled[:, :start, :start] + np.diag(nuisance**-2), scaled[:, :start, start:])
        left = scaled[:, couplings, start:] - scaled[:, couplings, :start] @ explained
        information, scores = left[:, :, :pushes], left[:, :, pushes:]
        trim = trim**2 + (_BURST / np.maximum(use[:, None, None], 0.1)) ** 2
        sides = np.concatenate([scores, information @ signatures.T], axis=2)
        matched = signatures @ np.linalg.solve(np.eye(pushes) + information * trim, sides)
        own = np.arange(count)
        return np.stack([matched[:, :, 0], matched[:, own, 1 + count + own], matched[:, own, 1 + own]])
