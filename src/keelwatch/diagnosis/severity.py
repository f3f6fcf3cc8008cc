"""How bad a fault is, in the unit of its examples' severities."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.series import filled
from keelwatch.diagnosis.weighing import Scaling, weigh
from keelwatch.types import Floats, Ints, State

_RIDGE = 0.2
_POWER = 4
_FOLDS = 6


@dataclass(frozen=True, eq=False)
class _Line:
    """A ridge regression on the features that follow the severity best."""

    chosen: Ints
    scaling: Scaling
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, features: Floats, severities: Floats, logs: Ints) -> "_Line":
        _, log, windows = np.unique(logs, return_inverse=True, return_counts=True)
        share = 1 / windows[log] / len(windows)
        units = filled(Scaling.of(features).units(features))
        middles, middle = share @ units, float(share @ severities)
        units, targets = units - middles, severities - middle
        explained = ((share * targets) @ units) ** 2 / ((share @ units**2) * (share @ targets**2) + 1e-30)
        chosen, weight = weigh(units, explained, _POWER)
        weighted = units[:, chosen] * weight
        noise = np.diag(_RIDGE * windows[log] / windows.mean())
        slopes = weighted.T @ np.linalg.solve(weighted @ units[:, chosen].T + noise, targets)
        return cls(chosen, Scaling.of(features[:, chosen]), slopes, middle - float(middles[chosen] @ slopes))

    def at(self, features: Floats) -> Floats:
        return filled(self.scaling.units(features[:, self.chosen])) @ self.slopes + self.intercept


@dataclass(frozen=True, eq=False)
class Gauge:
    """A linear estimate of one fault's severity."""

    line: _Line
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
            error = _Line.fit(features[~out], severities[~out], logs[~out]).at(features[out]) - severities[out]
            errors += [error[logs[out] == log].mean() for log in np.unique(logs[out])]
        student = 1.645 + 2 / len(levels)  # close to Student's t at 95%, for as many degrees of freedom
        margin = student * float(np.sqrt(np.mean(np.square(errors))))
        rising = np.dot(severities - severities.mean(), effects) >= -0.5 * len(logs) * severities.std() * effects.std()
        ends = levels[[0, -1] if rising else [-1, 0]].tolist()
        return cls(_Line.fit(features, severities, logs), margin, *ends)

    @classmethod
    def from_state(cls, state: State) -> "Gauge":
        """The inverse of `dataclasses.asdict`."""
        line = _Line(**state["line"] | {"scaling": Scaling(**state["line"]["scaling"])})
        return cls(line, state["margin"], state["mildest"], state["worst"])

    def read(self, features: Floats) -> tuple[float, float, float]:
        """The severity over these windows, and the ends of its interval."""
        estimate = float(self.line.at(features).mean())
        least = 0.0 if min(self.mildest, self.worst) >= 0 else -np.inf
        estimate = max(estimate, least)
        return estimate, max(estimate - self.margin, least), estimate + self.margin

    def is_severe(self, severity: float) -> bool:
        """Whether it lies in the worst quarter of the examples' range, or beyond."""
        return (severity - self.mildest) / (self.worst - self.mildest) >= 0.75
