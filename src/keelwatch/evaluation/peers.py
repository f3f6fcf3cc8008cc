"""General outlier detectors, given the same channels, grid and false-alarm budget as Keelwatch's methods."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from keelwatch.alarms.calibration import Budget, calibrate
from keelwatch.alarms.events import EventTracker
from keelwatch.errors import FitError
from keelwatch.evaluation.outcomes import Pass
from keelwatch.fitting import Prepared
from keelwatch.logs.recording import Recording
from keelwatch.methods.base import Detector, Fitted, Training
from keelwatch.signals.align import align
from keelwatch.signals.filters import Smoother
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Layout
from keelwatch.signals.roles import JUDGED, Role
from keelwatch.signals.spectra import band_levels
from keelwatch.types import Floats

Scoring: TypeAlias = Callable[[Floats], Floats]
"""From standardised features to scores. Each rises from about 0 as the calibration expects, in the library's order."""

_SMOOTHING_ROWS = 8
"""Or a tenth of a mission, if that is less."""
_MOST_ROWS = 3000
"""Learned from, evenly spread: the cost of LOF and of the SVM grows with its square."""
_INNER_FOLDS = 4
_CONSTANT = 0.01
"""The scale of a feature that never changed, so that a flag which rises stands far out."""


def _forest(rows: Floats, seed: int) -> Scoring:
    forest = IsolationForest(random_state=seed).fit(rows)
    usual = np.median(forest.score_samples(rows))
    return lambda new: np.maximum(usual - forest.score_samples(new), 0)


def _lof(rows: Floats, seed: int) -> Scoring:
    factor = LocalOutlierFactor(min(20, len(rows) - 1), algorithm="brute", novelty=True).fit(rows)
    return lambda new: -factor.score_samples(new)


def _svm(rows: Floats, seed: int) -> Scoring:
    svm = OneClassSVM(nu=0.05).fit(rows)
    # The sum of kernels levels off at 0 away from the data. Undoing the kernel keeps far rows apart.
    return lambda new: np.sqrt(-np.log(np.clip(svm.score_samples(new) / svm.dual_coef_.sum(), 1e-300, 1)))


PEERS = {"isolation forest": _forest, "LOF": _lof, "one-class SVM": _svm}


def run_peer(name: str, data: Prepared, logs: Sequence[Recording], budget: Budget, seed: int) -> list[Pass]:
    """Fit a peer on the healthy missions, set its threshold from held-out ones, and pass it over `logs`."""
    layout = data.layout
    smoothing = int(np.clip(np.median([len(mission) for mission in data.healthy]) / 10, 1, _SMOOTHING_ROWS))
    hop = (smoothing + 1) // 2
    features = [_features(mission, layout, smoothing) for mission in data.healthy]
    held_out = [np.full(len(rows), np.nan) for rows in features]
    for blocks in Training(layout, data.healthy).folds(_INNER_FOLDS):
        kept = [np.ones(len(rows), dtype=bool) for rows in features]
        for block in blocks:
            kept[block.mission][block.rows] = False
        peer = _Peer(name, [rows[keep] for rows, keep in zip(features, kept, strict=True)], hop, seed)
        for block, scores in zip(blocks, peer.scores([features[b.mission][b.rows] for b in blocks]), strict=True):
            held_out[block.mission][block.rows] = scores
    peer = _Peer(name, features, hop, seed)
    fitted = Fitted(cast(Detector, peer), held_out)  # calibration reads the held-out scores alone
    threshold = calibrate({name: fitted}, data.names, layout.step, budget).thresholds[name]
    missions = [align(log, layout) for log in logs]
    scored = peer.scores([_features(mission, layout, smoothing) for mission in missions])
    return [_pass(mission.time, scores / threshold, layout) for mission, scores in zip(missions, scored, strict=True)]


class _Peer:
    """A fitted peer. Smoothed features change slowly, so it scores one row in `hop`, which stands for the next."""

    def __init__(self, name: str, missions: Sequence[Floats], hop: int, seed: int) -> None:
        self._hop = hop
        rows = np.concatenate([mission[::hop] for mission in missions])
        rows = rows[~np.isnan(rows).all(axis=1)]
        known = np.ma.masked_invalid(rows)
        self._mean, deviation = known.mean(axis=0).filled(np.nan), known.std(axis=0).filled(0)
        self._deviation = np.where(deviation > 1e-9 * np.abs(self._mean), deviation, _CONSTANT)
        # LOF divides by the distance between neighbours, which repeated rows make 0.
        rows = np.unique(self._standard(rows[:: len(rows) // _MOST_ROWS + 1]).round(6), axis=0)
        if len(rows) < 2:
            raise FitError("The healthy logs are too short or too constant for it. Give longer logs.")
        self._scoring = PEERS[name](rows, seed)

    def scores(self, missions: Sequence[Floats]) -> list[Floats]:
        """A score for every row of each mission; NaN where it has no features."""
        hops = [mission[:: self._hop] for mission in missions]
        rows = np.concatenate(hops)
        scores, judged = np.full(len(rows), np.nan), ~np.isnan(rows).all(axis=1)
        if judged.any():
            scores[judged] = self._scoring(self._standard(rows[judged]))
        parts = np.split(scores, np.cumsum([len(hop) for hop in hops])[:-1])
        return [np.repeat(part, self._hop)[: len(mission)] for part, mission in zip(parts, missions, strict=True)]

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
        turn = layout.columns[column].turn
        change[:, column] = (change[:, column] + turn / 2) % turn - turn / 2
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
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > EventTracker(layout).quiet_rows) + 1)
    return Pass(time, score, layout.step, [(float(time[run[0]]), float(time[run[-1]])) for run in runs if len(run)])
