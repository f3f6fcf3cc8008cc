"""The paper's chain, a function for each step. A record has shape (channels, samples).

>>> rng = np.random.default_rng(0)
>>> healthy, shaken = rng.normal(size=(2, 2, 20_000)) * [[[1], [1]], [[2], [1]]]
>>> deviations = healthy.std(axis=1)
>>> widths = cell_widths(scale(centre(healthy), deviations))
>>> [round(plane_entropy(scale(centre(record), deviations), widths), 1) for record in (healthy, shaken)]
[0.9, 1.5]
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.support.types import Floats, Ints

THRUSTER_SHARES = (0.82, 0.9999)
"""Of healthy vibration and current, in the middle cell. They give the healthy entropy of Table 3, near 0.9."""
EVEN_SHARES = (0.925, 0.925)
"""The same healthy entropy, from two channels that count equally."""


def centre(record: Floats) -> Floats:
    """Take away each channel's mean."""
    centred: Floats = record - record.mean(axis=1, keepdims=True)
    return centred


def scale(centred: Floats, deviations: Floats | float = 1.0, weights: Floats | float = 1.0) -> Floats:
    """Put each channel in its healthy deviations, times its weight: the paper's scaling parameter."""
    scaled: Floats = centred * np.reshape(np.divide(weights, deviations), (-1, 1))
    return scaled


def normalise(scaled: Floats) -> Floats:
    """Map onto 0 to 1. The channels share one range, since a range for each would undo the scaling."""
    normalised: Floats = 0.5 + scaled / (2 * np.abs(scaled).max() or 1.0)
    return normalised


@dataclass(frozen=True, eq=False)
class Components:
    """Principal components, largest first."""

    loadings: Floats
    """Shape (components, channels): V transposed, in eq. 7. Each row's largest entry is positive."""
    shares: Floats
    """Shape (components,): of the variance."""

    def scores(self, record: Floats) -> Floats:
        """Z of eq. 8, with shape (components, samples)."""
        return self.loadings @ centre(record)


def principal_components(record: Floats) -> Components:
    """PCA by singular value decomposition (eq. 7)."""
    centred = centre(record)
    # X'X has the V of X and the squares of its singular values, and is far smaller.
    _, variances, loadings = np.linalg.svd(centred @ centred.T)
    signs = np.sign(loadings[np.arange(len(loadings)), np.abs(loadings).argmax(axis=1)])
    return Components(loadings * signs[:, None], variances / (variances.sum() or 1.0))


def dominant_channels(loadings: Floats) -> Ints:
    """The channel with the most influence on each of the first three components, as in Table 4."""
    leaders: Ints = np.abs(loadings[..., :3, :]).argmax(axis=-1)
    return leaders


def cell_widths(healthy: Floats, shares: Sequence[float] = THRUSTER_SHARES) -> Floats:
    """The widths of the middle cell that hold these shares of a healthy record's first two channels."""
    return np.array([2 * np.quantile(np.abs(healthy[axis]), share) for axis, share in enumerate(shares)])


def cell_shares(plane: Floats, widths: Floats) -> Floats:
    """The share of the samples in each cell of a 3 x 3 grid that is centred on zero, and open at its edges.

    `plane` has shape (2 or more, ..., samples), and the result has shape (..., 9).
    """
    x, y = ((plane[i] >= -widths[i] / 2).astype(np.int8) + (plane[i] > widths[i] / 2) for i in (0, 1))
    cells = (3 * x + y).reshape(-1, x.shape[-1])
    counts = np.bincount((cells + 9 * np.arange(len(cells))[:, None]).ravel(), minlength=9 * len(cells))
    shares: Floats = counts.reshape(*x.shape[:-1], 9) / x.shape[-1]
    return shares


def entropy(shares: Floats) -> Floats:
    """Shannon entropy in bits along the last axis (eq. 9)."""
    bits: Floats = (shares * np.log2(1 / np.where(shares > 0, shares, 1.0))).sum(axis=-1)
    return bits


def plane_entropy(scaled: Floats, widths: Floats) -> float:
    """The entropy of a record on the plane of its first two channels: vibration and current."""
    return float(entropy(cell_shares(scaled, widths)))


def squareness(record: Floats) -> float:
    """How rectangular the first two channels lie: 0 for any ellipse or ring, and 3/7 for a filled rectangle.

    It is the four-fold moment |E z^4| / E |z|^4 of the whitened points z = x + iy.
    """
    plane = centre(record[:2])
    variances, axes = np.linalg.eigh(plane @ plane.T)
    if not variances[0] > 1e-12 * variances[1]:
        return 0.0
    x, y = (axes / np.sqrt(variances)).T @ plane
    squares = (x + 1j * y) ** 2
    return float(abs(squares @ squares) / np.vdot(squares, squares).real)
