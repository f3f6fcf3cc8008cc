"""Predicting the targets from the commands' terms, with a band that says how far to trust each prediction."""

from collections.abc import Sequence

import numpy as np

from keelwatch.methods.residual.drive import Terms
from keelwatch.support.types import Floats

_RIDGE = 1e-4
_LEAST_BAND = 0.1
"""The band at rest is at least this share of the mean band."""


class Sums:
    """The cross-products of some rows, from which a regression is solved."""

    def __init__(self, terms: int, targets: int) -> None:
        self.square, self.cross = np.zeros((terms, terms)), np.zeros((terms, targets))
        self.lacking: dict[int, Floats] = {}
        """For a target with gaps, the part of `square` that comes from its missing rows."""

    def add(self, terms: Terms, targets: Floats) -> None:
        """Add the rows in which the commands are known."""
        missing = np.isnan(targets)
        rows = slice(None) if terms.known.all() and not missing.any() else terms.known & ~missing.all(axis=1)
        values, targets, missing = terms.values[rows], targets[rows], missing[rows]
        self.square += values.T @ values
        self.cross += values.T @ (np.where(missing, 0.0, targets) if missing.any() else targets)
        for target in np.flatnonzero(missing.any(axis=0)).tolist():
            gaps = values[missing[:, target]]
            self.lacking[target] = self.lacking.get(target, 0.0) + gaps.T @ gaps


def solve(parts: Sequence[Sums]) -> Floats:
    """The ridge weights for all these rows, shape (terms, targets). A target that has no rows is predicted as NaN."""
    square, cross = np.sum([part.square for part in parts], axis=0), np.sum([part.cross for part in parts], axis=0)
    rows = square[-1, -1]
    penalty = np.diag(np.r_[np.full(len(square) - 1, _RIDGE * max(rows, 1)), 1e-12])
    weights = np.linalg.solve(square + penalty, cross) if rows else np.full(cross.shape, np.nan)
    for target in {target for part in parts for target in part.lacking}:
        own = square - sum(part.lacking.get(target, 0.0) for part in parts)
        weights[:, target] = np.linalg.solve(own + penalty, cross[:, target]) if own[-1, -1] > 0.5 else np.nan
    return weights


def errors(targets: Floats, terms: Terms, weights: Floats) -> Floats:
    """Take the prediction from `targets`, in place. Rows whose commands are not known become NaN."""
    if len(weights) == 1:
        targets -= weights
    else:
        targets -= terms.values @ weights
        targets[~terms.known] = np.nan
    return targets


def fit_band(residuals: Floats, load: Floats, resolution: Floats) -> Floats:
    """Each target's healthy deviation as `band[0] + band[1] * load`: errors grow when the vehicle works hard."""
    present = ~np.isnan(residuals)
    size = np.where(present, np.abs(residuals), 0.0)
    rows = np.maximum(present.sum(axis=0), 1)
    mean = size.sum(axis=0) / rows
    rest, slope = np.where(mean > 0, mean, 1.0), np.zeros(len(mean))
    if load.std() > 1e-9:
        # Weighted so that rows at rest count for as much as the far larger errors under load.
        weight = 1 / (load + 0.3 * load.mean()) ** 2
        s0, s1, s2 = np.hstack([weight, weight * load, weight * load**2]).T @ present + 1e-30
        t0, t1 = np.hstack([weight, weight * load]).T @ size
        slope = ((s0 * t1 - s1 * t0) / np.maximum(s0 * s2 - s1**2, 1e-9 * s0 * s2)).clip(0, t1 / s2)
        rest = np.where(mean > 0, (t0 - slope * s1) / s0 + _LEAST_BAND * mean, 1.0)
    size /= rest + slope * load
    unit = np.sqrt(np.einsum("ij,ij->j", size, size) / rows)
    return np.array([np.maximum(rest * unit, resolution / 2 + 1e-30), slope * unit])
