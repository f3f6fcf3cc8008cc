"""General outlier detectors, given the same channels, grid and false-alarm budget as Keelwatch's methods."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from keelwatch.alarms.anomalies import AnomalyTracker
from keelwatch.alarms.calibration import Budget, calibrate
from keelwatch.errors import FitError
from keelwatch.evaluation.outcomes import Pass
from keelwatch.fitting import Prepared
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Detector, Fitted, Training
from keelwatch.signals.align import align
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import shortest_turn
from keelwatch.signals.spectra import band_levels
from keelwatch.support.types import Floats
from keelwatch.vehicle.roles import JUDGED, Role

_SMOOTHING_ROWS = 8
"""Or a tenth of a mission, if that is less."""
_MOST_ROWS = 3000
"""Learned from, evenly spread: the cost of LOF and of the SVM grows with its square."""
_INNER_FOLDS = 4
_CONSTANT = 0.01
"""The scale of a feature that never changed, so that a flag which rises stands far out."""


def _forest(known: Floats, new: Floats, seed: int) -> Any:
    forest = IsolationForest(random_state=seed).fit(known)
    return np.maximum(np.median(forest.score_samples(known)) - forest.score_samples(new), 0)


def _lof(known: Floats, new: Floats, seed: int) -> Any:
    return -LocalOutlierFactor(min(20, len(known) - 1), algorithm="brute", novelty=True).fit(known).score_samples(new)


def _svm(known: Floats, new: Floats, seed: int) -> Any:
    svm = OneClassSVM(nu=0.05).fit(known)
    # The sum of kernels levels off at 0 away from the data. Undoing the kernel keeps far rows apart.
    return np.sqrt(-np.log(np.clip(svm.score_samples(new) / svm.dual_coef_.sum(), 1e-300, 1)))


PEERS = {"isolation forest": _forest, "LOF": _lof, "one-class SVM": _svm}
"""Each ranks rows as its library does, on a scale that rises from about 0, as the calibration expects."""


class PeerBench:
    """One fold's features, made once for all the peers."""

    def __init__(self, data: Prepared, logs: Sequence[Recording]) -> None:
        self._data, layout = data, data.layout
        self._smoothing = int(np.clip(np.median([len(mission) for mission in data.healthy]) / 10, 1, _SMOOTHING_ROWS))
        # Smoothed features change slowly, so one row in `hop` is scored, and stands for the next ones.
        self._hop = (self._smoothing + 1) // 2
        self._pooled = np.concatenate([self._rows(mission) for mission in data.healthy])
        self._tests = [(frames.time, self._rows(frames)) for frames in (align(log, layout) for log in logs)]
        self._rounds = []
        for blocks in Training(layout, data.healthy).folds(_INNER_FOLDS):
            held = [np.zeros(len(mission), dtype=bool) for mission in data.healthy]
            for block in blocks:
                held[block.mission][block.rows] = True
            self._rounds.append(np.concatenate([rows[:: self._hop] for rows in held]))
        self._samples = [_Sample(self._pooled[~held]) for held in self._rounds]
        self._whole = _Sample(self._pooled)

    def run(self, name: str, budget: Budget, seed: int) -> list[Pass]:
        """Set a peer's threshold from held-out healthy missions, fit it on them all, and pass it over the logs."""
        data, scores = self._data, np.full(len(self._pooled), np.nan)
        for held, sample in zip(self._rounds, self._samples, strict=True):
            scores[held] = sample.scores(name, seed, self._pooled[held])
        held_out = self._spread(scores, [mission.time for mission in data.healthy])
        fitted = Fitted(cast(Detector, None), held_out)  # calibration reads the held-out scores alone
        threshold = calibrate({"method": fitted}, data.names, data.layout.step, budget).thresholds["method"]
        times, features = zip(*self._tests, strict=True)
        scored = self._spread(self._whole.scores(name, seed, np.concatenate(features)) / threshold, times)
        return [_pass(time, score, data.layout) for time, score in zip(times, scored, strict=True)]

    def _rows(self, frames: Frames) -> Floats:
        return _features(frames, self._data.layout, self._smoothing)[:: self._hop].copy()

    def _spread(self, scores: Floats, times: Sequence[Floats]) -> list[Floats]:
        """Pooled scores, back on every row of their missions."""
        parts = np.split(scores, np.cumsum([len(time[:: self._hop]) for time in times])[:-1])
        return [np.repeat(part, self._hop)[: len(time)] for part, time in zip(parts, times, strict=True)]


class _Sample:
    """Standardised rows to learn from."""

    def __init__(self, rows: Floats) -> None:
        rows = rows[~np.isnan(rows).all(axis=1)]
        known = np.ma.masked_invalid(rows[:: len(rows) // _MOST_ROWS + 1])
        self._mean, deviation = known.mean(axis=0).filled(np.nan), known.std(axis=0).filled(0)
        self._deviation = np.where(deviation > 1e-9 * np.abs(self._mean), deviation, _CONSTANT)
        # LOF divides by the distance between neighbours, which repeated rows make 0.
        self._rows = np.unique(self._standard(known.data).round(6), axis=0)
        if len(self._rows) < 2:
            raise FitError("The healthy logs are too short or too constant for it. Give longer logs.")

    def scores(self, peer: str, seed: int, new: Floats) -> Floats:
        """Fit a peer on the sample and score new rows; NaN where a row has no features."""
        scores, judged = np.full(len(new), np.nan), ~np.isnan(new).all(axis=1)
        if judged.any():
            scores[judged] = PEERS[peer](self._rows, self._standard(new[judged]), seed)
        return scores

    def _standard(self, rows: Floats) -> Floats:
        standard: Floats = np.nan_to_num((rows - self._mean) / self._deviation).clip(-1e6, 1e6)
        return standard


def _features(frames: Frames, layout: Layout, smoothing: int) -> Floats:
    """Each channel's recent level and roughness, and fast channels' band levels. A row is NaN if it cannot be judged.

    As in Keelwatch's own methods, angles and slow wanderers count by their change.
    """
    levels = frames.values.copy()
    change = np.diff(levels, axis=0, prepend=np.nan)
    for column in layout.having(Role.ANGLE):
        change[:, column] = shortest_turn(change[:, column], layout.columns[column].turn)
    moving = layout.having(Role.ANGLE, Role.WANDERER)
    levels[:, moving] = change[:, moving]
    judged = layout.having(*JUDGED)
    raw = np.hstack([levels, np.abs(change[:, judged]), *map(band_levels, frames.waves.values())])
    # Smoothing the values and their presence alike averages over the samples that there are.
    present = ~np.isnan(raw)
    total, weight = (Smoother(smoothing)(part) for part in (np.where(present, raw, 0.0), present.astype(float)))
    features: Floats = total / np.where(weight > 0.5, weight, np.nan)
    features[np.isnan(features[:, judged]).mean(axis=1) > 0.5] = np.nan
    return features


def _pass(time: Floats, score: Floats, layout: Layout) -> Pass:
    """Alarms that are close in time make one event, as they do in `check`."""
    rows = np.flatnonzero(score > 1)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > AnomalyTracker(layout).quiet_rows) + 1)
    return Pass(time, score, layout.step, [(float(time[run[0]]), float(time[run[-1]])) for run in runs if len(run)])
