"""Putting every statistic on one scale, so that no noisy channel makes the others insensitive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.methods.residual.settings import Settings
from keelwatch.methods.residual.statistics import Family, third_highest
from keelwatch.support.types import Floats, Ints

_PRIOR_SPREAD, _PRIOR_MISSIONS = 0.3, 2
"""Mission peaks are taken to vary by about 30% until a few missions have shown otherwise."""
_LEAST_RATIO = 0.5
"""A mission that is quieter than this share of the usual peak says no more about the upper tail."""


@dataclass(frozen=True, eq=False)
class Limits:
    """The value of each statistic that scores 1."""

    statistics: Floats
    """Shape (statistics, targets); infinite for one that is not judged."""
    effect: float
    agreement: float = 1.0
    """For the third highest target, as a share of its own limit. Chance seldom lifts three at once; a fault does."""


def agreement_limit(peaks: Floats, settings: Settings) -> float:
    """From each healthy block's peak of the third highest target."""
    usual = max(float(np.quantile(peaks, settings.usual_peak)), 1e-9)
    return float(np.clip(usual * upper_limit(peaks / usual, settings.lasting_tail), *settings.agreement))


def combine(sizes: Floats, agreement: float) -> Floats:
    """Each row's score, from the statistics over their limits, shape (statistics, rows, targets)."""
    worst = sizes.max(axis=0)
    score: Floats = np.maximum(worst.max(axis=1), third_highest(worst) / agreement)
    return score


@dataclass(frozen=True, eq=False)
class HealthyPeaks:
    """The held-out statistics of the healthy blocks. Each target's statistics, and then the effect, form one axis."""

    peaks: Floats
    """Shape (blocks, statistics); NaN where a block had no data."""
    folds: Ints
    """Shape (blocks,)."""
    families: Sequence[Family]
    noise: Floats
    slack: Floats
    """These three have an entry for each statistic."""
    missions: int
    settings: Settings

    def limits(self, without: int | None = None) -> Floats:
        """Each statistic's limit, from every fold but one."""
        kept = np.flatnonzero(self.folds != without)
        folds = np.unique(self.folds[kept])
        # Each block's peaks are measured on a scale that its own fold had no part in.
        ratios = np.empty((len(kept), len(self.noise)))
        for fold in folds:
            own = self.folds[kept] == fold
            ratios[own] = self.peaks[kept[own]] / self._scale(kept[~own] if len(folds) > 1 else kept)
        limits, families = self._scale(kept), np.array(self.families)
        for family in set(self.families):
            limits[families == family] *= self._multiple(
                np.nan_to_num(ratios[:, families == family]).max(axis=1), family
            )
        # What a healthy mission has shown does not alarm, whatever that costs this one statistic.
        seen = (1 + 1 / self.missions) * np.nan_to_num(self.peaks[kept]).max(axis=0)
        limits = np.maximum(limits, np.where(families == Family.ONE_STEP, 0.0, seen))
        is_gain = families == Family.GAIN
        limits[is_gain] = np.maximum(seen[is_gain], self.settings.least_gain_loss)
        return limits

    def _scale(self, blocks: Ints) -> Floats:
        """Each statistic's usual peak."""
        ordered = np.sort(self.peaks[blocks], axis=0)
        count = np.count_nonzero(~np.isnan(ordered), axis=0)
        place = self.settings.usual_peak * np.maximum(count - 1, 0)
        below, columns = place.astype(np.intp), np.arange(len(count))
        low, high = ordered[below, columns], ordered[np.ceil(place).astype(np.intp), columns]
        usual = low + (place - below) * (high - low)
        scale = np.maximum(usual, self.settings.least_peak * self.noise) * self.slack
        return np.where(count > 0, scale, np.inf)

    def _multiple(self, peaks: Floats, family: Family) -> float:
        """How far above their usual peaks a family's limits lie, from each block's highest."""
        settings = self.settings
        tails = {Family.BRIEF: settings.brief_tail, Family.SPREAD: settings.brief_tail}
        tail = (tails | {Family.ONE_STEP: settings.one_step_tail}).get(family, settings.lasting_tail)
        return upper_limit(peaks, tail)


def upper_limit(ratios: Floats, deviations: float) -> float:
    """That many deviations up a log-normal fit to some healthy peaks, each over the usual peak; at least 1."""
    logs = np.log(np.maximum(ratios, _LEAST_RATIO))
    squares = len(logs) * logs.var() + _PRIOR_MISSIONS * _PRIOR_SPREAD**2
    return max(1.0, float(np.exp(logs.mean() + deviations * np.sqrt(squares / (len(logs) - 1 + _PRIOR_MISSIONS)))))
