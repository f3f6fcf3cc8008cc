"""Estimates with 95% intervals that stay honest for a handful of missions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, gammaincinv, ndtri

from keelwatch.support.types import Floats

_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


def share(value: float, missions: int) -> Estimate:
    """Wilson's interval for a share that rests on this many independent missions."""
    pull = float(ndtri(_TAIL)) ** 2 / missions
    middle = (value + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return Estimate(value, middle - reach if value > 0 else 0.0, middle + reach if value < 1 else 1.0)


def mean(parts: Sequence[Estimate]) -> Estimate:
    """The mean of independent estimates, with their margins added in quadrature."""
    value = sum(part.value for part in parts) / len(parts)
    below = math.hypot(*(part.value - part.low for part in parts)) / len(parts)
    above = math.hypot(*(part.high - part.value for part in parts)) / len(parts)
    return Estimate(value, value - below, value + above)


def rate(counts: Floats, hours: Floats) -> Estimate:
    """Events an hour, from each mission's count and time: the exact Poisson interval, widened if they cluster."""
    value = float(counts.sum() / hours.sum())
    cluster = 1.0
    if value and len(counts) > 1:
        cluster = max(1.0, float(((counts - value * hours) ** 2 / (value * hours)).sum()) / (len(counts) - 1))
    events, time = counts.sum() / cluster, hours.sum() / cluster
    low = float(gammaincinv(events, _TAIL) / time) if value else 0.0
    return Estimate(value, low, float(gammaincinv(events + 1, 1 - _TAIL) / time))


def median(values: Sequence[float]) -> Estimate:
    """The median, between the order statistics that hold it. Under 6 values, that is only their range."""
    ordered = sorted(values)
    outside = int(np.count_nonzero(bdtr(np.arange(1, len(ordered)), len(ordered), 0.5) <= _TAIL))
    return Estimate(float(np.median(ordered)), ordered[outside], ordered[-1 - outside])
