"""A mission as the means of short windows, and the small regressions that are run on them."""

from functools import cached_property

import numpy as np

from keelwatch.checks.signals import Signals
from keelwatch.support.types import Bools, Floats
from keelwatch.vehicle.description import thrust

SECONDS = 2.0
"""Longer than a thruster's lag and a telemetry link's gaps, and shorter than a manoeuvre."""
BINS = 6
_FEWEST = 12
"""Windows. Less than this shows one manoeuvre, and not the vehicle."""
_CORRELATED = 2.0
"""Windows that make one independent sample, as in the thrusters' balance."""
Curve = list[list[float]]


class Windows:
    """A window is NaN unless the vehicle was armed, and the quantity known, throughout."""

    def __init__(self, signals: Signals) -> None:
        self.signals, self._rows = signals, max(1, round(SECONDS / signals.step))
        self.count, self.seconds = len(signals) // self._rows, self._rows * signals.step
        self._armed = self._cut(signals.armed).all(axis=1)

    def _cut(self, values: Floats | Bools) -> Floats:
        return values[: self.count * self._rows].reshape(self.count, self._rows, *values.shape[1:])

    def __getitem__(self, quantity: str) -> Floats:
        return self.mean(self.signals[quantity]) if quantity in self.signals else np.full(self.count, np.nan)

    def mean(self, values: Floats) -> Floats:
        """From shape (rows, ...) to (windows, ...)."""
        means: Floats = self._cut(values).mean(axis=1)
        means[~self._armed] = np.nan
        return means

    def slope(self, means: Floats) -> Floats:
        """The change per second."""
        return np.gradient(means, self.seconds)

    @cached_property
    def thrusts(self) -> Floats:
        """Shape (windows, 6): the thrust asked for on each axis, as a share of the most that there is."""
        return self.signals.vehicle.demands(self.mean(thrust(self.signals.efforts)))


def least_squares(terms: Floats, target: Floats, ridge: Floats | float = 0.0) -> tuple[Floats, Floats] | None:
    """Coefficients and their standard errors, from the rows that are whole. A term that is always 0 gets 0."""
    whole = np.isfinite(terms).all(axis=1) & np.isfinite(target)
    if np.count_nonzero(whole) < _FEWEST:
        return None
    terms, target = terms[whole], target[whole]
    products = terms.T @ terms
    inverse = np.linalg.inv(products + np.diag(1e-9 * np.diag(products) + 1e-18 + ridge))
    coefficients = inverse @ (terms.T @ target)
    variance = np.sum((target - terms @ coefficients) ** 2) / (len(target) - terms.shape[1])
    return coefficients, np.sqrt(_CORRELATED * variance * np.abs(np.diag(inverse)))


def intercept(target: Floats, *terms: Floats) -> list[float] | None:
    """The target's level where every term is 0, and its standard error."""
    fit = least_squares(np.column_stack([np.ones(len(target)), *terms]), target)
    return fit and [float(f"{fit[0][0]:.6g}"), float(f"{fit[1][0]:.3g}")]


def curve(x: Floats, y: Floats) -> Curve | None:
    """The means of `BINS` equally filled bins of x, or None unless all are above 0."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) < _FEWEST:
        return None
    order, starts = known[np.argsort(x[known], kind="stable")], np.arange(BINS) * len(known) // BINS
    means = np.add.reduceat(np.array([x[order], y[order]]), starts, axis=1) / np.diff(starts, append=len(known))
    return [[float(f"{mean:.5g}") for mean in row] for row in means] if (means > 0).all() else None
