"""How bad a fault is, in the unit of its examples' severities."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.classifier import Weighing, centre_and_scale
from keelwatch.types import Floats, Ints

_RIDGE = 0.2
_POWER = 4
_FOLDS = 6


@dataclass(frozen=True, eq=False)
class Gauge:
    """A linear estimate of one fault's severity."""

    weighing: Weighing
    slopes: Floats
    middle: float
    margin: float
    """Half the width of the 90% interval."""
    mildest: float
    worst: float
    """The examples' two ends. The worst is the smaller where the unit counts what is left, such as an opening."""

    @classmethod
    def fit(cls, features: Floats, severities: Floats, logs: Ints, effects: Floats) -> "Gauge":
        """From windows with at least two severities. `effects` is each window's distance from healthy."""
        levels, level = np.unique(severities, return_inverse=True)
        # Whole severities are held out: repeats of one damaged propeller would vouch for each other.
        errors = []
        for fold in range(min(_FOLDS, len(levels))):
            out = level % _FOLDS == fold
            error = _estimates(*_regress(features[~out], severities[~out], logs[~out]), features[out]) - severities[out]
            errors += [error[logs[out] == log].mean() for log in np.unique(logs[out])]
        student = 1.645 + 2 / len(levels)  # close to Student's t at 95%, for as many degrees of freedom
        margin = student * float(np.sqrt(np.mean(np.square(errors))))
        rising = np.dot(severities - severities.mean(), effects) >= -0.5 * len(logs) * severities.std() * effects.std()
        ends = levels[[0, -1] if rising else [-1, 0]].tolist()
        return cls(*_regress(features, severities, logs), margin, *ends)

    def read(self, features: Floats) -> tuple[float, float, float]:
        """The severity over these windows, and the ends of its interval."""
        estimate = float(_estimates(self.weighing, self.slopes, self.middle, features).mean())
        least = 0.0 if min(self.mildest, self.worst) >= 0 else -np.inf
        estimate = max(estimate, least)
        return estimate, max(estimate - self.margin, least), estimate + self.margin

    def is_severe(self, severity: float) -> bool:
        """Whether it lies in the worst quarter of the examples' range, or beyond."""
        return (severity - self.mildest) / (self.worst - self.mildest) >= 0.75


def _regress(features: Floats, severities: Floats, logs: Ints) -> tuple[Weighing, Floats, float]:
    _, log, windows = np.unique(logs, return_inverse=True, return_counts=True)
    share = 1 / windows[log] / len(windows)
    middle = float(share @ severities)
    targets = severities - middle
    centre, scale = centre_and_scale(features)
    units = np.nan_to_num((features - centre) / scale)
    units -= share @ units
    explained = ((share * targets) @ units) ** 2 / ((share @ units**2) * (share @ targets**2) + 1e-30)
    weighing = Weighing.of(features, explained, _POWER)
    units = np.nan_to_num(weighing.units(features))
    weighted = units * weighing.weight
    # Nearly constant, so that the intercept is fitted too.
    kernel = weighted @ units.T + 100 + np.diag(_RIDGE * windows[log] / windows.mean())
    votes = np.linalg.solve(kernel, targets)
    return weighing, weighted.T @ votes, middle + 100 * float(votes.sum())


def _estimates(weighing: Weighing, slopes: Floats, middle: float, features: Floats) -> Floats:
    estimates: Floats = np.nan_to_num(weighing.units(features)) @ slopes + middle
    return estimates
