"""How a vehicle's motion goes with its outputs, in the few statistics that show frames, directions and signs."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.description import Columns

RESPONSES = ("surge", "sway", "heave", "roll_rate", "pitch_rate", "yaw_rate")
"""The quantity that answers each of `AXES`."""
PERIOD = 1.0
"""Seconds over which rows are averaged: about the time in which a small vehicle answers its thrusters."""
_UPRIGHT = 0.5
"""The cosine of 60°."""
FEWEST = 10
"""Periods that make a correlation worth having."""


def coarse(rows: Floats, step: float) -> Floats:
    """The mean of each whole period of rows."""
    size = max(1, round(PERIOD / step))
    count = len(rows) // size
    means: Floats = rows[: count * size].reshape(count, size, *rows.shape[1:]).mean(axis=1)
    return means


def upright(rows: Columns) -> Bools:
    """The rows in which the vehicle has not rolled or pitched so far that down is some other way for it."""
    tipped: Bools = (np.cos(rows["roll"]) < _UPRIGHT) | (np.cos(rows["pitch"]) < _UPRIGHT)
    return ~tipped


def driven(motion: Floats) -> Floats:
    """Speed plus acceleration over a period, which is what a force gives at once. `motion` is by periods."""
    ahead: Floats = motion + np.gradient(motion) / 2 if len(motion) > 1 else motion
    return ahead


def deviation(values: Floats) -> float:
    """The standard deviation of those that are known; 0 if none is."""
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, over the places where both are known; 0 if they are few, or either is constant."""
    known = ~np.isnan(first + second)
    if np.count_nonzero(known) < FEWEST:
        return 0.0
    first, second = first[known] - first[known].mean(), second[known] - second[known].mean()
    size = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / size) if size > 1e-12 else 0.0


def gains(causes: Floats, effect: Floats) -> tuple[Floats, Floats]:
    """Each cause's coefficient in a least-squares fit with a constant, and its t statistic; 0 with too few rows."""
    known = ~np.isnan(causes.sum(axis=1) + effect)
    if (count := np.count_nonzero(known)) < FEWEST:
        return np.zeros(causes.shape[1]), np.zeros(causes.shape[1])
    causes, effect = causes[known] - causes[known].mean(axis=0), effect[known] - effect[known].mean()
    inverse = np.linalg.inv(causes.T @ causes + 1e-6 * np.eye(causes.shape[1]))
    fitted = inverse @ causes.T @ effect
    variance = np.sum((effect - causes @ fitted) ** 2) / (count - causes.shape[1] - 1)
    return fitted, fitted / np.sqrt(np.diag(inverse) * variance + 1e-18)


def sign_patterns(count: int) -> Iterator[Floats]:
    """Every choice of direction for some thrusters."""
    return map(np.array, product((1.0, -1.0), repeat=count))


def unmixed(efforts: Floats, factors: Floats) -> float:
    """The root mean square of what no demand could have asked of thrusters, leaving out rows that saturate.

    A mixer's outputs lie in the range of its factors: to 0.003 of full scale on a real ROV.
    """
    rows = efforts[(np.abs(efforts) < 0.98).all(axis=1)]
    left = rows - rows @ factors @ np.linalg.pinv(factors)
    return float(np.sqrt(np.mean(left**2))) if len(rows) else 0.0


def sharing(factors: Floats) -> list[list[int]]:
    """The groups of thrusters that are linked by acting on the same axes."""
    groups: list[set[int]] = []
    for acting in factors.T != 0:
        if members := set(np.flatnonzero(acting).tolist()):
            groups = [*(g for g in groups if not g & members), members.union(*(g for g in groups if g & members))]
    return sorted(map(sorted, groups))
