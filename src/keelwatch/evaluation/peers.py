"""General outlier detectors, given the same channels, grid and false-alarm budget as Keelwatch's methods."""

from collections.abc import Sequence
from itertools import chain
from typing import cast

import numpy as np

from keelwatch.alarms.anomalies import AnomalyTracker
from keelwatch.alarms.calibration import Budget, calibrate
from keelwatch.errors import FitError
from keelwatch.evaluation.outcomes import Pass
from keelwatch.evaluation.outliers import Rounds, isolation_forest, local_outlier_factor, one_class_svm
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Detector, Fitted, Training
from keelwatch.signals.align import align
from keelwatch.signals.angles import TurnRates
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames, has_data
from keelwatch.signals.layout import Layout
from keelwatch.signals.spectra import band_levels
from keelwatch.support.types import Floats, Ints
from keelwatch.vehicle.roles import JUDGED, Role

_SMOOTHING_ROWS = 8
"""Or a tenth of a mission, if that is less."""
_MOST_ROWS = 3000
"""Learned from, evenly spread: the cost of LOF and of the SVM grows with its square."""
_INNER_FOLDS = 4
_TESTED = -1
"""The group of the rows under test, from which nothing is learned."""
_CONSTANT = 0.01
"""The scale of a feature that never changed, so that a flag which rises stands far out."""

PEERS = {"isolation forest": isolation_forest, "LOF": local_outlier_factor, "one-class SVM": one_class_svm}
"""Each gives scores that rise from about 0, as the calibration expects."""


class PeerBench:
    """One fold's features, made once for all the peers. The logs must have been translated."""

    def __init__(self, layout: Layout, healthy: Sequence[Recording], logs: Sequence[Recording]) -> None:
        missions = [frames for log in healthy if has_data(frames := align(log, layout), layout).any()]
        self._layout, self._healthy = layout, len(missions)
        smoothing = int(np.clip(np.median([len(mission) for mission in missions]) / 10, 1, _SMOOTHING_ROWS))
        # Smoothed features change slowly, so one row in `hop` is scored, and stands for the next ones.
        self._hop = (smoothing + 1) // 2
        groups = [np.zeros(len(mission), dtype=int) for mission in missions]
        for group, blocks in enumerate(Training(layout, missions).folds(_INNER_FOLDS)):
            for block in blocks:
                groups[block.mission][block.rows] = group
        self._times, features = list[Floats](), []
        for frames in chain(missions, (align(log, layout) for log in logs)):
            self._times.append(frames.time)
            features.append(_features(frames, layout, smoothing, self._hop))
        groups += [np.full(len(time), _TESTED) for time in self._times[self._healthy :]]
        rows = np.concatenate(features)
        self._judged = ~np.isnan(rows).all(axis=1)
        self._rounds = _rounds(
            rows[self._judged], np.concatenate([each[:: self._hop] for each in groups])[self._judged]
        )

    def run(self, name: str, budget: Budget, seed: int) -> list[Pass]:
        """Set a peer's threshold from held-out healthy missions, fit it on them all, and pass it over the logs."""
        pooled = np.full(self._judged.shape, np.nan)
        pooled[self._judged] = PEERS[name](self._rounds, seed)
        parts = np.split(pooled, np.cumsum([len(time[:: self._hop]) for time in self._times])[:-1])
        scores = [np.repeat(part, self._hop)[: len(time)] for part, time in zip(parts, self._times, strict=True)]
        threshold = peak_threshold(scores[: self._healthy], self._layout.step, budget)
        tested = zip(self._times[self._healthy :], scores[self._healthy :], strict=True)
        return [_pass(time, score / threshold, self._layout) for time, score in tested]


def peak_threshold(held_out: Sequence[Floats], step: float, budget: Budget) -> float:
    """The threshold that Keelwatch's own calibration gives any detector, from its held-out healthy missions' scores."""
    fitted = Fitted(cast(Detector, None), held_out)  # calibration reads the held-out scores alone
    return calibrate({"method": fitted}, [""] * len(held_out), step, budget).thresholds["method"]


def _rounds(rows: Floats, groups: Ints) -> Rounds:
    """Standardise by an even sample of the training rows, which are also those to learn from."""
    training = np.flatnonzero(groups != _TESTED)
    known = training[:: len(training) // _MOST_ROWS + 1]
    sample = np.ma.masked_invalid(rows[known])
    mean, deviation = sample.mean(axis=0).filled(np.nan), sample.std(axis=0).filled(0)
    deviation = np.where(deviation > 1e-9 * np.abs(mean), deviation, _CONSTANT)
    standard = ((rows - mean) / deviation).clip(-1e6, 1e6)
    standard[np.isnan(standard)] = 0
    # LOF divides by the distance between neighbours, which repeated rows make 0.
    distinct = {(groups[row], standard[row].round(6).tobytes()): row for row in known}
    rounds = Rounds(standard, groups, np.array(sorted(distinct.values()), dtype=int))
    if min((len({standard[row].tobytes() for row in learned[:50]}) for learned, _ in rounds), default=0) < 2:
        raise FitError("The healthy logs are too short or too constant for it. Give longer logs.")
    return rounds


def _features(frames: Frames, layout: Layout, smoothing: int, hop: int) -> Floats:
    """Each channel's recent level and roughness, and fast channels' band levels, in one row of every `hop`.

    A row is NaN if it cannot be judged. As in Keelwatch's own methods, angles and slow channels count by
    their change.
    """
    levels = frames.values.copy()
    change = np.diff(levels, axis=0, prepend=np.nan)
    angles = layout.having(Role.ANGLE)
    change[:, angles] = TurnRates(layout, angles).push(frames)
    moving = layout.having(Role.ANGLE, Role.WANDERER)
    levels[:, moving] = change[:, moving]
    judged = layout.having(*JUDGED)
    raw = np.hstack([levels, np.abs(change[:, judged]), *map(band_levels, frames.waves.values())])
    # Smoothing the values and their presence alike averages over the samples that there are.
    present = ~np.isnan(raw)
    total, weight = (Smoother(smoothing)(part)[::hop] for part in (np.where(present, raw, 0.0), present.astype(float)))
    features: Floats = total / np.where(weight > 0.5, weight, np.nan)
    features[np.isnan(features[:, judged]).mean(axis=1) > 0.5] = np.nan
    return features


def _pass(time: Floats, score: Floats, layout: Layout) -> Pass:
    """Alarms that are close in time make one event, as they do in `check`."""
    rows = np.flatnonzero(score > 1)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > AnomalyTracker(layout).quiet_rows) + 1)
    return Pass(time, score, layout.step, [(float(time[run[0]]), float(time[run[-1]])) for run in runs if len(run)])
