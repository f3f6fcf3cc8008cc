"""The fitted default method, and how it scores a mission."""

from dataclasses import asdict, dataclass

import numpy as np

from keelwatch.expectation.model import Design, Predictor, Weights
from keelwatch.methods.base import Scores
from keelwatch.methods.residual.effects import Effects, MatchedFilter
from keelwatch.methods.residual.evidence import Observation, by_channel
from keelwatch.methods.residual.limits import Limits, combine
from keelwatch.methods.residual.procedure import Procedure, ProcedureScorer
from keelwatch.methods.residual.settings import Settings
from keelwatch.methods.residual.statistics import Scales, Statistics, describe
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.support.types import Floats, State


@dataclass(frozen=True, eq=False)
class ResidualDetector:
    """Everything that the default method learns."""

    settings: Settings
    design: Design
    weights: Weights
    scales: Scales
    limits: Limits
    usual_energy: Floats
    """For each actuator, the mean energy of its signature in healthy missions."""
    procedure: Procedure | None

    def __post_init__(self) -> None:
        if not (
            (self.limits.statistics > 0).all()
            and min(self.limits.effect, self.limits.agreement) > 0
            and (self.scales.band[0] > 0).all()
        ):
            raise ValueError("a limit or a band that is not above 0 would silence its alarms")

    def scorer(self) -> _Scorer:
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def state(self) -> State:
        """For the model file."""
        parts: State = {name: vars(getattr(self, name)) for name in _PARTS}
        parts["procedure"] = self.procedure and vars(self.procedure)
        return parts | {"settings": asdict(self.settings), "design": self.design.state(), "energy": self.usual_energy}


_PARTS = {"weights": Weights, "scales": Scales, "limits": Limits}


def restore(state: State, layout: Layout) -> ResidualDetector:
    """The inverse of `ResidualDetector.state`."""
    settings: State = {name: tuple(x) if isinstance(x, list) else x for name, x in state["settings"].items()}
    parts = {name: part(**state[name]) for name, part in _PARTS.items()}
    parts["procedure"] = state["procedure"] and Procedure(**state["procedure"])
    design = Design.from_state(state["design"], layout)
    return ResidualDetector(Settings(**settings), design, usual_energy=state["energy"], **parts)


class _Scorer:
    def __init__(self, detector: ResidualDetector) -> None:
        self._detector, self._predictor = detector, Predictor(detector.design, detector.weights)
        self._statistics = Statistics(detector.settings, detector.scales)
        self._kinds = [statistic.kind for statistic in describe(detector.settings, detector.scales)]
        self._per_limit = 1 / detector.limits.statistics[:, None]
        self._filter = MatchedFilter(detector.settings, detector.scales.slow_precision)
        self._procedure = detector.procedure and ProcedureScorer(detector.design.layout, detector.procedure)

    def push(self, frames: Frames) -> Scores:
        detector, targets = self._detector, self._predictor.targets
        errors = self._predictor.push(frames)
        deviation = errors.deviation(detector.scales.band)
        residuals = errors.free_run / deviation
        sizes = self._statistics.push(residuals, errors)
        sizes *= self._per_limit
        score = departure = combine(sizes, detector.limits.agreement)
        match, lost = None, np.empty((len(frames), 0))
        if errors.signatures.size:
            match = self._filter.push(residuals, deviation, errors.signatures)
            lost = match.evidence(detector.usual_energy) / detector.limits.effect
            score = np.maximum(score, lost.max(axis=1))
        if (overall := self._procedure.push(frames) if self._procedure else None) is not None:
            score = np.maximum(score, overall.max(axis=1))
        score = np.where(targets.enough(residuals), score, np.nan)
        lasting = self._statistics.lasting
        seen = Observation(frames, residuals, lasting, deviation, sizes, self._kinds, departure, lost, match, overall)
        effects = Effects(residuals, deviation, errors.signatures) if match else None
        return Scores(score, {}, details=lambda: by_channel(score, seen, targets, detector), effects=effects)
