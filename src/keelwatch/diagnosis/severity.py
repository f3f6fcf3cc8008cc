"""How bad a fault is, in the unit of its examples' severities."""

from dataclasses import dataclass

import numpy as np

from keelwatch.diagnosis.selection import Scaler, select
from keelwatch.diagnosis.settings import DiagnosisSettings
from keelwatch.signals.folds import deal
from keelwatch.signals.moments import filled, moments
from keelwatch.support.types import Bools, Floats, Ints, State

_COVERAGE = 0.9
_SEVERE = 0.75
"""A severity in the worst quarter of the examples' range, or beyond, is severe."""


@dataclass(frozen=True, eq=False)
class GradedWindows:
    """Windows' features, each with its severity and the number of its recording."""

    features: Floats
    severities: Floats
    logs: Ints

    def where(self, rows: Bools) -> GradedWindows:
        """Some of the windows."""
        return GradedWindows(self.features[rows], self.severities[rows], self.logs[rows])

    def joined(self, other: GradedWindows) -> GradedWindows:
        """These windows and others."""
        return GradedWindows(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def averaging(self) -> Floats:
        """Shape (recordings, windows): takes each recording's mean."""
        member = np.equal.outer(np.unique(self.logs), self.logs)
        averaging: Floats = member / member.sum(axis=1, keepdims=True)
        return averaging


@dataclass(frozen=True, eq=False)
class _Regression:
    """A ridge regression on the features that follow the severity best. All recordings count equally."""

    selected: Ints
    scaler: Scaler
    slopes: Floats
    intercept: float

    @classmethod
    def fit(cls, data: GradedWindows, affected: Floats, settings: DiagnosisSettings) -> _Regression:
        """`affected` says, from 0 to 1, how clearly the fault moves each feature at all."""
        averaging = data.averaging
        shares = averaging.mean(axis=0)
        values = filled(Scaler.fit(data.features).standardised(data.features))
        means, mean_severity = shares @ values, float(shares @ data.severities)
        values, targets = values - means, data.severities - mean_severity
        r_squared = ((shares * targets) @ values) ** 2 / ((shares @ values**2) * (shares @ targets**2) + 1e-30)
        selected, weights = select(values, r_squared * affected, settings)

        # The dual form, since there are fewer windows than features.
        values, weighted = values[:, selected], values[:, selected] * weights
        penalties = np.diag(settings.severity_ridge / shares / len(shares))
        slopes = weighted.T @ np.linalg.solve(weighted @ values.T + penalties, targets)
        # Windows in which the fault lies dormant flatten the slope (regression dilution), so it is rescaled to fit
        # whole recordings.
        fitted = averaging @ values @ slopes
        slopes *= np.clip(fitted @ (averaging @ targets) / (fitted @ fitted + 1e-300), 1, settings.most_rescaling)
        intercept = mean_severity - float(means[selected] @ slopes)
        return cls(selected, Scaler.fit(data.features[:, selected]), slopes, intercept)

    def predict(self, features: Floats) -> Floats:
        return filled(self.scaler.clipped(features[:, self.selected])) @ self.slopes + self.intercept


@dataclass(frozen=True, eq=False)
class SeverityModel:
    """A linear estimate of one fault's severity, with a 90% prediction interval."""

    regression: _Regression
    margin: float
    """Half the width of the interval, for a long recording."""
    window_margin: float
    """What the scatter between a recording's windows adds to that, for one window."""
    mildest: float
    worst: float
    """The examples' two ends. The worst is the smaller where the unit counts what is left, such as an opening."""

    @classmethod
    def fit(cls, examples: GradedWindows, healthy: GradedWindows, settings: DiagnosisSettings) -> SeverityModel:
        """From examples of at least two severities, and healthy windows with a severity of 0.

        Health anchors the line if that predicts the examples better: it does for a cut's length, not for an opening.
        """
        from scipy.special import ndtri, stdtrit  # here, since checking does without SciPy

        levels = np.unique(examples.severities).tolist()
        usual, deviation = moments(healthy.features)
        squared_effect = moments((examples.features - usual) ** 2)[0]
        affected = filled(squared_effect / (squared_effect + (settings.clear_effect * deviation) ** 2 + 1e-12))
        trials = []
        for anchor in healthy, healthy.where(np.zeros(len(healthy.logs), dtype=bool)):
            # Whole severities are held out: repeats of one damaged propeller would vouch for each other.
            errors = np.empty(len(examples.logs))
            for fold in deal(levels, settings.folds):
                out = np.isin(examples.severities, fold)
                regression = _Regression.fit(examples.where(~out).joined(anchor), affected, settings)
                errors[out] = regression.predict(examples.features[out]) - examples.severities[out]
            by_log = examples.averaging @ errors
            trials.append((np.sqrt(np.mean(by_log**2)), np.std(errors - by_log @ (examples.averaging > 0)), anchor))
        error, scatter, anchor = min(trials, key=lambda trial: trial[0])

        regression, upper = _Regression.fit(examples.joined(anchor), affected, settings), (1 + _COVERAGE) / 2
        of_health = regression.predict(healthy.features).mean()
        mildest, worst = sorted((levels[0], levels[-1]), key=lambda end: abs(end - of_health))
        return cls(
            regression, float(stdtrit(len(levels), upper) * error), float(ndtri(upper) * scatter), mildest, worst
        )

    @classmethod
    def from_state(cls, state: State) -> SeverityModel:
        """The inverse of `dataclasses.asdict`."""
        regression = state["regression"] | {"scaler": Scaler(**state["regression"]["scaler"])}
        built: State = {"regression": _Regression(**regression)}
        return cls(**state | built)

    def estimate(self, features: Floats) -> tuple[float, float, float]:
        """The severity over these windows, and the ends of its interval."""
        least = 0.0 if min(self.mildest, self.worst) >= 0 else -np.inf
        estimate = max(float(self.regression.predict(features).mean()), least)
        margin = float(np.hypot(self.margin, self.window_margin / np.sqrt(len(features))))
        return estimate, max(estimate - margin, least), estimate + margin

    def is_severe(self, severity: float) -> bool:
        """Whether it is as bad as the worst of the examples, or nearly."""
        return (severity - self.mildest) / (self.worst - self.mildest) >= _SEVERE
