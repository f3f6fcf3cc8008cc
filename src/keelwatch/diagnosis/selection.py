"""Scaling, selecting and weighting features, when there are far more of them than examples."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises features by their mean and deviation over the training windows."""

    mean: Floats
    deviation: Floats
    """Infinite for a feature that is constant or always missing."""
    low: Floats
    high: Floats
    """The standardised values at which a feature is clipped, so that one wild value cannot decide."""

    @classmethod
    def fit(cls, features: Floats) -> Scaler:
        """From shape (windows, features)."""
        mean, deviation = moments(features)
        varies = deviation > 1e-9 * (1 + np.abs(mean))
        mean, deviation = filled(mean), np.where(varies, deviation, np.inf)
        low, high = (filled((end.reduce(features) - mean) / deviation) for end in (np.fmin, np.fmax))
        return cls(mean, deviation, low, high)

    def standardised(self, features: Floats) -> Floats:
        """NaN stays NaN."""
        return (features - self.mean) / self.deviation

    def clipped(self, features: Floats) -> Floats:
        """Standardised, and kept within the trained range."""
        clipped: Floats = np.minimum(np.maximum(self.standardised(features), self.low), self.high)
        return clipped


def select(centred: Floats, relevance: Floats, settings: DiagnosisSettings) -> tuple[Ints, Floats]:
    """The most relevant features, and their weights, which sum to 1.

    Features that are correlated share one weight, or four identical thruster outputs would outvote the rest.
    """
    # Single precision makes ties of values that differ only by rounding.
    selected = np.argsort(-relevance.astype(np.float32), kind="stable")[: settings.selected_features]
    best = centred[:, selected]
    best = best / np.sqrt((best**2).sum(axis=0) + 1e-30)
    correlation = best.T @ best
    copies = ((correlation * correlation) ** (settings.redundancy_power // 2)).sum(axis=1)
    weights = relevance[selected] ** settings.weight_power / np.maximum(copies, 1) + 1e-30
    return selected, weights / weights.sum()
