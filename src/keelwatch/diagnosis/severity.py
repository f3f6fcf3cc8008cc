"""How bad a fault is, in the unit of its examples' severities."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.weighing import Scaling, standing_out, weigh
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Bools, Floats, Ints, State

_RIDGE = 0.2
_POWER = 4
_FOLDS = 6
_MOST_STRETCH = 2.0
_Z = 1.645
"""Standard deviations on each side of a 90% interval."""


@dataclass(frozen=True, eq=False)
class Graded:
    """Windows, each with its severity and the number of its recording."""

    features: Floats
    severities: Floats
    logs: Ints

    def where(self, rows: Bools) -> "Graded":
        """Some of the windows."""
        return Graded(self.features[rows], self.severities[rows], self.logs[rows])

    def joined(self, other: "Graded") -> "Graded":
        """These windows and others."""
        return Graded(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def averaging(self) -> Floats:
        """Shape (recordings, windows): takes each recording's mean."""
        member = np.equal.outer(np.unique(self.logs), self.logs)
        averaging: Floats = member / member.sum(axis=1, keepdims=True)
        return averaging


@dataclass(frozen=True, eq=False)
class _Line:
    """A ridge regression on the features that follow the severity best."""

    chosen: Ints
    scaling: Scaling
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, data: Graded, moved: Floats) -> "_Line":
        features, averaging = data.features, data.averaging
        share = averaging.mean(axis=0)
        units = filled(Scaling.of(features).units(features))
        middles, middle = share @ units, float(share @ data.severities)
        units, targets = units - middles, data.severities - middle
        explained = ((share * targets) @ units) ** 2 / ((share @ units**2) * (share @ targets**2) + 1e-30)
        chosen, weight = weigh(units, explained * moved, _POWER)
        weighted = units[:, chosen] * weight
        noise = np.diag(_RIDGE / share / len(share))
        slopes = weighted.T @ np.linalg.solve(weighted @ units[:, chosen].T + noise, targets)
        # Windows in which the fault lies dormant flatten the line, so it is stretched to fit whole recordings.
        fitted = averaging @ units[:, chosen] @ slopes
        slopes *= np.clip(fitted @ (averaging @ targets) / (fitted @ fitted + 1e-300), 1, _MOST_STRETCH)
        return cls(chosen, Scaling.of(features[:, chosen]), slopes, middle - float(middles[chosen] @ slopes))

    def at(self, features: Floats) -> Floats:
        return filled(self.scaling.units(features[:, self.chosen])) @ self.slopes + self.intercept


@dataclass(frozen=True, eq=False)
class Gauge:
    """A linear estimate of one fault's severity."""

    line: _Line
    margin: float
    """Half the width of the 90% interval, for a long recording."""
    scatter: float
    """The same for one window within a recording."""
    mildest: float
    worst: float
    """The examples' two ends. The worst is the smaller where the unit counts what is left, such as an opening."""

    @classmethod
    def fit(cls, examples: Graded, healthy: Graded) -> "Gauge":
        """From examples of at least two severities, and healthy windows with a severity of 0.

        Health anchors the line if that predicts the examples better: it does for a cut's length, not for an opening.
        """
        levels, level = np.unique(examples.severities, return_inverse=True)
        usual, deviation = moments(healthy.features)
        moved = filled(standing_out(moments((examples.features - usual) ** 2)[0], deviation**2))
        trials = []
        for anchor in healthy, healthy.where(np.zeros(len(healthy.logs), dtype=bool)):
            # Whole severities are held out: repeats of one damaged propeller would vouch for each other.
            errors = np.empty(len(level))
            for fold in range(min(_FOLDS, len(levels))):
                out = level % _FOLDS == fold
                line = _Line.fit(examples.where(~out).joined(anchor), moved)
                errors[out] = line.at(examples.features[out]) - examples.severities[out]
            means = examples.averaging @ errors
            trials.append((np.sqrt(np.mean(means**2)), np.std(errors - means @ (examples.averaging > 0)), anchor))
        error, scatter, anchor = min(trials, key=lambda trial: trial[0])
        line = _Line.fit(examples.joined(anchor), moved)
        student = _Z + 2 / len(levels)  # close to Student's t, for as many degrees of freedom
        # The examples' end that reads further from health is the worse.
        ends = sorted(levels[[0, -1]].tolist(), key=lambda end: abs(end - line.at(healthy.features).mean()))
        return cls(line, student * float(error), _Z * float(scatter), *ends)

    @classmethod
    def from_state(cls, state: State) -> "Gauge":
        """The inverse of `dataclasses.asdict`."""
        built: State = {"line": _Line(**state["line"] | {"scaling": Scaling(**state["line"]["scaling"])})}
        return cls(**state | built)

    def read(self, features: Floats) -> tuple[float, float, float]:
        """The severity over these windows, and the ends of its interval."""
        least = 0.0 if min(self.mildest, self.worst) >= 0 else -np.inf
        estimate = max(float(self.line.at(features).mean()), least)
        margin = float(np.hypot(self.margin, self.scatter / np.sqrt(len(features))))
        return estimate, max(estimate - margin, least), estimate + margin

    def is_severe(self, severity: float) -> bool:
        """Whether it lies in the worst quarter of the examples' range, or beyond."""
        return (severity - self.mildest) / (self.worst - self.mildest) >= 0.75
