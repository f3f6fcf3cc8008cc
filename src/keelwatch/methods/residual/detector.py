"""Scoring: residuals, smoothed over several time scales, each in units of its healthy size."""

from dataclasses import dataclass

import numpy as np

from keelwatch.methods.base import Scores
from keelwatch.methods.residual.targets import CommandRange, Drive, Targets
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.types import Bools, Floats, State

SMOOTHING_ROWS = (1, 4, 16, 64)
SPREAD_ROWS = 24


@dataclass(frozen=True, eq=False)
class Relations:
    """How healthy targets follow the commands and each other."""

    weights: Floats
    """Shape (terms, targets)."""
    offset: Floats
    deviation: Floats
    """Of each target around what the commands predict."""
    precision: Floats
    """The inverse correlation matrix of those residuals."""
    roughness: Floats


class Statistics:
    """The running statistics of one mission's residuals, before scaling."""

    def __init__(self, relations: Relations) -> None:
        self._relations = relations
        self._smoothers = [Smoother(rows) for rows in SMOOTHING_ROWS]
        self._spread = Smoother(SPREAD_ROWS)
        self._unmix = relations.precision / np.sqrt(np.diag(relations.precision))

    def push(self, targets: Floats, terms: Floats, known: Bools) -> tuple[Floats, list[Floats]]:
        """The predicted targets, and the statistics."""
        relations = self._relations
        predicted = terms @ relations.weights + relations.offset
        residual = (targets - predicted) / relations.deviation
        residual[~known] = np.nan
        if (missing := np.isnan(residual)).any():
            residual = _impute(residual, missing, relations.precision)
        levels = [smooth(residual) for smooth in self._smoothers]
        links = [level @ self._unmix for level in levels]
        rough = np.abs(links[0] - links[1]) / relations.roughness - 1
        rough[missing] = 0
        return predicted, [*levels, *links, self._spread(rough)]


def _impute(residual: Floats, missing: Bools, precision: Floats) -> Floats:
    """Give missing residuals the values that the others imply, so that they add no evidence."""
    residual = np.where(missing, 0.0, residual)
    rows = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    patterns: dict[bytes, list[int]] = {}
    for row in rows:
        patterns.setdefault(missing[row].tobytes(), []).append(row)
    for group in patterns.values():
        lost = np.flatnonzero(missing[group[0]])
        pull = residual[group] @ precision[:, lost]
        residual[np.ix_(group, lost)] = -np.linalg.solve(precision[np.ix_(lost, lost)], pull.T).T
    return residual


@dataclass(frozen=True, eq=False)
class ResidualDetector:
    """The fitted default method."""

    layout: Layout
    commands: CommandRange
    relations: Relations
    scales: Floats

    def scorer(self) -> "_Scorer":
        """A fresh scorer for a new mission."""
        return _Scorer(self)

    def state(self) -> State:
        """For the model file."""
        return {"commands": vars(self.commands), "relations": vars(self.relations), "scales": self.scales}


def restore(state: State, layout: Layout) -> ResidualDetector:
    """The inverse of `ResidualDetector.state`."""
    return ResidualDetector(layout, CommandRange(**state["commands"]), Relations(**state["relations"]), state["scales"])


class _Scorer:
    def __init__(self, detector: ResidualDetector) -> None:
        self._detector = detector
        self._targets, self._drive = Targets(detector.layout), Drive(detector.layout, detector.commands)
        self._statistics = Statistics(detector.relations)

    def push(self, frames: Frames) -> Scores:
        detector, owner, judged = self._detector, self._targets.owner, self._targets.judged
        targets = self._targets.push(frames)
        terms, known = self._drive.push(frames)
        predicted, statistics = self._statistics.push(targets, terms, known)
        missing = np.isnan(targets)
        z = [np.abs(s) / scale for s, scale in zip(statistics, detector.scales, strict=True)]
        z[-1] = np.maximum(statistics[-1], 0) / detector.scales[-1]
        n = len(SMOOTHING_ROWS)
        for i in (2, 3, n + 2, n + 3):
            z[i] = np.minimum(z[i], 1.0 * np.abs(statistics[i // n * n + 1]) / detector.scales[i])
        kinds = {"level": np.maximum.reduce(z[:n]), "relation": np.maximum.reduce(z[n:-1]), "spread": z[-1]}
        for part in kinds.values():
            part[missing] = 0
        top = np.maximum.reduce(list(kinds.values()))
        score = np.where(known & (missing.mean(axis=1) <= 0.5), top.max(axis=1), np.nan)
        evidence = {}
        for kind, part in kinds.items():
            evidence[kind] = np.zeros(frames.values.shape)
            evidence[kind][:, judged] = part[:, : len(judged)]
        if len(owner) > len(judged):
            evidence["spectrum"] = np.zeros(frames.values.shape)
            np.maximum.at(evidence["spectrum"].T, owner[len(judged) :], top[:, len(judged) :].T)
        expected, deviation = np.full(frames.values.shape, np.nan), np.full(frames.values.shape[1], np.nan)
        expected[:, judged] = frames.values[:, judged] - (targets - predicted)[:, : len(judged)]
        deviation[judged] = detector.relations.deviation[: len(judged)]
        return Scores(score, evidence, expected, deviation)
