"""What is expected of a sound vehicle's balance: of any vehicle, or of one whose healthy missions are known."""

from dataclasses import dataclass

import numpy as np

from keelwatch.checks.thrusters.axes import Axis
from keelwatch.checks.thrusters.moments import samples
from keelwatch.support.types import Floats

_DYNAMICS = ((0, 1), (0, 3), (0, 3), (0.08, 0.1), (0, 1), (0, 1), (-0.1, 0.15), (0, 0.3))
"""The mean and deviation of each of the hull's terms, in SI units and shares of full moment.

Most are only wide. But an ROV rights itself by about 0.08 for each radian, and a propeller is a fifth weaker astern.
"""
_MOTION_TERMS = 6
"""These are never learned: an autopilot keeps a healthy vehicle too still to show them, and feedback biases them."""
_OTHER_COUPLING = 0.3
"""Thrusters that lie off the line of drag couple axes that they do not share. A real ROV pitches by 0.1."""
STEADY_MOMENT = 0.03
"""From a payload, a tether or the wind, as a share of full moment. A real ROV's reached 0.03."""
_THRUSTER_SPREAD = 0.06
"""Sound thrusters differ by this share. It is all the coupling that a hull's mirror symmetry leaves."""
_HULL_COUPLING = 0.05
"""What a hull's bow and stern, or top and bottom, add by being unalike. A real ROV's were 0.05 and 0.07."""
_UNALIKE = {"roll": (1,), "pitch": (0, 2), "yaw": (1,)}
"""For each rotation, the linear axes that symmetry does not keep apart from it."""
_NOISE, _LEAST_NOISE = 0.1, 0.02
"""The residual as a share of the thrust: about 0.1 on a real boat, 0.04 on a real ROV."""
_PRIOR_SAMPLES = 2
_FITTED = 3
"""The samples that the terms use up."""
_DYNAMICS_SPREAD = 0.2
"""Until missions say otherwise, the hull's terms are taken to differ between them by this share."""
_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian prior on each of an axis's terms, and the usual size of its residual."""

    mean: Floats
    spread: Floats
    noise: float

    def variance(self, squares: Floats, count: Floats) -> Floats:
        """The residual's variance, from a sum of squares over `count` samples. With few, it is the usual one."""
        pooled = (squares + _PRIOR_SAMPLES * self.noise**2) / (_PRIOR_SAMPLES + np.maximum(count - _FITTED, 0))
        variance: Floats = np.maximum(pooled, _LEAST_NOISE**2)
        return variance


def usual_prior(axis: Axis) -> Prior:
    """For a vehicle of which nothing is known."""
    hull = np.isin(axis.pushes, _UNALIKE[axis.name]) * _HULL_COUPLING
    trim = np.hypot(_THRUSTER_SPREAD * np.linalg.norm(axis.signatures, axis=0), hull)
    centred = [*[_OTHER_COUPLING] * len(axis.others), STEADY_MOMENT, *trim]
    mean, spread = np.array([*_DYNAMICS, *((0, each) for each in centred)], dtype=float).T
    return Prior(mean, spread, _NOISE)


def learned_prior(axis: Axis, missions: Floats) -> Prior:
    """A random-effects model of the terms, fitted by EM to the Gram matrices of whole healthy missions.

    The usual prior counts as two more missions, so that a few, or ones that leave a thruster idle, narrow it little.
    """
    usual, terms, count = usual_prior(axis), axis.terms, len(missions)
    products, moments, squares = missions[:, :terms, :terms], missions[:, :terms, terms], missions[:, terms, terms]
    mean, spread, variance = usual.mean, usual.spread, np.full(count, usual.noise**2)
    for _ in range(_ROUNDS):
        information, score = products / variance[:, None, None], moments / variance[:, None]
        covariance = np.linalg.inv(information + np.diag(spread**-2))
        shrinkage = covariance / spread**2
        precision = (information @ shrinkage).sum(axis=0) + np.diag(usual.spread**-2)
        mean = np.linalg.solve(precision, np.einsum("mji,mj->i", shrinkage, score) + usual.mean / usual.spread**2)
        fitted = np.einsum("mij,mj->mi", covariance, score + mean / spread**2)
        left = squares - 2 * (fitted * moments).sum(axis=1) + np.einsum("mi,mij,mj->m", fitted, products, fitted)
        variance = usual.variance(left, samples(missions))
        assumed = usual.spread / np.sqrt(2)
        assumed[: axis.constant] = _DYNAMICS_SPREAD * np.abs(mean[: axis.constant]) + 0.01
        scatter = ((fitted - mean) ** 2 + np.einsum("mii->mi", covariance)).sum(axis=0)
        spread = np.sqrt((scatter + 2 * assumed**2) / (count + 1))
        mean[:_MOTION_TERMS], spread[:_MOTION_TERMS] = usual.mean[:_MOTION_TERMS], usual.spread[:_MOTION_TERMS]
    return Prior(mean, spread, float(np.sqrt(np.median(variance))))
