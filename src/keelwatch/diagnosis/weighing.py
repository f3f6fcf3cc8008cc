"""Choosing and weighing the features that matter, when there are far more features than examples."""

from dataclasses import dataclass

import numpy as np

from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats, Ints

_MOST_CHOSEN = 200
_CLEAR = 9.0
"""In healthy variances: a departure of three deviations half stands out."""
_REACH = 0.5
"""Deviations beyond the trained range at which a feature is clipped, so that one wild value cannot decide."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Puts features in units of their spread over the training windows."""

    centre: Floats
    scale: Floats
    """Infinite for a feature that is constant or always missing."""
    low: Floats
    high: Floats

    @classmethod
    def of(cls, features: Floats) -> "Scaling":
        """From shape (windows, features)."""
        centre, scale = moments(features)
        centre, scale = filled(centre), np.where(scale > 1e-9 * (1 + np.abs(centre)), scale, np.inf)
        low, high = (filled((end.reduce(features) - centre) / scale) for end in (np.fmin, np.fmax))
        return cls(centre, scale, low - _REACH, high + _REACH)

    def units(self, features: Floats, *, clip: bool = True) -> Floats:
        """NaN stays NaN."""
        units: Floats = (features - self.centre) / self.scale
        return np.minimum(np.maximum(units, self.low), self.high) if clip else units


def standing_out(squares: Floats, healthy: Floats) -> Floats:
    """From 0 to 1: how far a fault's mean square departure stands out from the healthy variance.

    Among hundreds of features and a handful of examples, some fit the labels by chance. Those do not stand out.
    """
    share: Floats = squares / (squares + _CLEAR * healthy + 1e-12)
    return share


def weigh(units: Floats, explained: Floats, power: int) -> tuple[Ints, Floats]:
    """The best features and their weights, which sum to 1, from the share of each that the label explains.

    Features that say the same thing share one weight, or four identical thruster outputs would outvote the rest.
    """
    # Single precision makes ties of shares that differ only by rounding.
    chosen = np.argsort(-explained.astype(np.float32), kind="stable")[:_MOST_CHOSEN]
    best = units[:, chosen]
    best = best / np.sqrt((best**2).sum(axis=0) + 1e-30)
    alike = best.T @ best
    for _ in range(3):
        alike *= alike
    weight = explained[chosen] ** power / np.maximum(alike.sum(axis=1), 1) + 1e-30
    return chosen, weight / weight.sum()
