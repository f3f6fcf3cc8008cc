"""The healthy band: how far to trust each prediction."""

import numpy as np

from keelwatch.support.types import Floats

_LEAST = 0.1
"""The band at rest is at least this share of the mean band."""


def fit_band(errors: Floats, load: Floats, resolution: Floats) -> Floats:
    """Each target's healthy deviation as `band[0] + band[1] * load`: errors grow when the vehicle works hard.

    The line is fitted to the errors' sizes by weighted least squares, and then scaled so that the standardised
    errors have a variance of 1.
    """
    present = ~np.isnan(errors)
    size = np.where(present, np.abs(errors), 0.0)
    rows = np.maximum(present.sum(axis=0), 1)
    mean = size.sum(axis=0) / rows
    rest, slope = np.where(mean > 0, mean, 1.0), np.zeros(len(mean))
    if load.std() > 1e-9:
        # Weighted so that rows at rest count for as much as the far larger errors under load.
        weight = 1 / (load + 0.3 * load.mean()) ** 2
        s0, s1, s2 = np.hstack([weight, weight * load, weight * load**2]).T @ present + 1e-30
        t0, t1 = np.hstack([weight, weight * load]).T @ size
        slope = ((s0 * t1 - s1 * t0) / np.maximum(s0 * s2 - s1**2, 1e-9 * s0 * s2)).clip(0, t1 / s2)
        rest = np.where(mean > 0, (t0 - slope * s1) / s0 + _LEAST * mean, 1.0)
    size /= rest + slope * load
    unit = np.sqrt(np.einsum("ij,ij->j", size, size) / rows)
    return np.array([np.maximum(rest * unit, resolution / 2 + 1e-30), slope * unit])
