"""One calibration for the combined alarm, from the peaks of held-out healthy scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from keelwatch.errors import FitError, UsageError
from keelwatch.methods.base import Fitted
from keelwatch.support.types import Floats
from keelwatch.support.words import count, duration

DEFAULT_RATE = 0.05
_FEWEST_PEAKS = 5
_TAIL = 0.1
"""Past the highest peak, a tenth of the chance is taken to need a threshold 10 ** _TAIL times higher."""
_SUSPECT = 2.0, 4.5
_OUTLYING = 1.3, 2.0
"""A peak is either of these if it is that many times the median, and that many median deviations above it (in logs)."""
_ODD_SCORE, _ODD_SHARE = 1.5, 0.2
"""A mission whose held-out score stays this high for this share of its time is unlike the rest throughout."""


@dataclass(frozen=True)
class Budget:
    """How many false alarms the user accepts: per mission or per hour, never both."""

    per_mission: float | None = None
    per_hour: float | None = None

    def __post_init__(self) -> None:
        if self.per_mission is not None and self.per_hour is not None:
            raise UsageError("Give false alarms per mission or per hour, not both.")
        if self.per_mission is not None and not 0 < self.per_mission < 1:
            raise UsageError(f"False alarms per mission must lie between 0 and 1, not {self.per_mission}.")
        if self.per_hour is not None and not 0 < self.per_hour < math.inf:
            raise UsageError(f"False alarms per hour must be above 0, not {self.per_hour}.")


@dataclass(frozen=True)
class Calibration:
    """The thresholds, and the healthy data behind them."""

    thresholds: dict[str, float]
    """Each detector's raw score at which the combined score is 1."""
    missions: list[str]
    peaks: list[float | None]
    """Each healthy mission's highest held-out score, where 1 is the threshold; None if it was not held out."""
    seconds: float
    """Held-out healthy time."""
    per: str
    """"mission" or "hour": the unit of the two rates."""
    requested: float
    promised: float | None
    """The false-alarm rate that the data supports; None if the method fixes its own threshold."""
    suspects: list[str]
    """Healthy missions that look unlike the rest."""

    def __post_init__(self) -> None:
        if "method" not in self.thresholds or not all(0 < value < math.inf for value in self.thresholds.values()):
            raise ValueError("a threshold that is missing, infinite or not above 0 would silence every alarm")

    @property
    def statement(self) -> str:
        """What backs the threshold and what that promises, in words."""
        held = sum(peak is not None for peak in self.peaks)
        data = f"{count(held, 'healthy mission')} ({duration(self.seconds)})"
        if self.promised is None:
            over = sum(peak is not None and peak > 1 for peak in self.peaks)
            return f"The method fixes the threshold, so no false-alarm rate is promised. Of {data}, {over} passed it."
        if self.per == "mission" and self.promised == 1:
            return (
                f"The threshold rests on {data}. One mission cannot show how missions differ, so no false-alarm rate "
                "is promised: another day's may well alarm. Give ten or more."
            )
        if self.per == "hour":
            rate = f"{self.promised:.2g} false alarms an hour"
        else:
            rate = f"{_share(self.promised)} of healthy missions like these to raise a false alarm"
        text = f"The threshold rests on {data}, each scored as if it were new. Expect at most {rate}."
        if self.promised > self.requested * 1.001:
            text += f" It may well be fewer, but to be sure of {self._goal(held)}."
        return text

    def _goal(self, held: int) -> str:
        """The rate that was asked for, and the data that it takes. Odd missions raise that past the least."""
        if self.per == "hour":
            least = 3600 / self.requested
            more = f"at least {duration(least)} of" if self.seconds < least else "more"
            return f"{self.requested:.2g} an hour, fit on {more} healthy running"
        fewest = math.ceil(1 / self.requested - 1)
        return (
            f"{_share(self.requested)}, fit on {f'at least {fewest:,}' if held < fewest else 'more'} healthy missions"
        )


def _share(rate: float) -> str:
    return f"{float(f'{100 * rate:.2g}'):g}%"


def calibrate(
    parts: Mapping[str, Fitted], missions: Sequence[str], step: float, budget: Budget, left_out: Sequence[str] = ()
) -> Calibration:
    """Set every detector's threshold so that their combined alarm keeps the budget.

    A new healthy mission is as likely to take any rank among the held-out ones, so it passes the k-th highest of n
    peaks with a chance of k / (n + 1). Each mission that is set aside, or was `left_out` of the fit, counts in k.
    """
    free = {name: part for name, part in parts.items() if part.threshold is None}
    judged = [
        int(np.count_nonzero(~np.isnan(np.fmax.reduce([part.held_out[i] for part in parts.values()]))))
        for i in range(len(missions))
    ]
    held = [i for i, rows in enumerate(judged) if rows]
    if not held:
        raise FitError("The healthy logs are too short to set a threshold. Give longer logs, or more of them.")
    seconds, aside = sum(judged) * step, _set_aside(parts["method"], held, budget)
    exceptions = 1 + len(aside) + len(left_out)
    if budget.per_hour is None:
        requested = budget.per_mission or DEFAULT_RATE
        promised = max(requested, exceptions / (len(held) + len(left_out) + 1)) if len(held) > 1 else 1.0
        cuts = [math.ceil(_FEWEST_PEAKS / len(held))] * len(missions)
        chance = 1 - (1 - requested) ** (1 / cuts[0])
    else:
        requested = budget.per_hour
        promised = max(requested, exceptions * 3600 / seconds)
        # Stretches short enough that each should hold at most a quarter of a false alarm.
        stretch = max(min(900 / requested, seconds / _FEWEST_PEAKS), 20 * step)
        cuts = [math.ceil(rows * step / stretch) for rows in judged]
        chance = min(0.5, requested * seconds / 3600 / sum(cuts))

    peaks = {name: np.concatenate([_peaks(part.held_out[i], cuts[i]) for i in held]) for name, part in free.items()}
    if aside:
        peaks["method"][np.repeat(np.isin(held, aside), [cuts[i] for i in held])] = np.nan
        chance = max(chance - len(aside) / (len(held) + 1), min(chance, 1 / (len(peaks["method"]) + 1)))
    if len(held) == 1 and budget.per_hour is None and parts["method"].absorbs_outliers and "method" in free:
        # Nothing is promised for one mission, and one unusual stretch of it should not hide every fault.
        stretches = {i: peak for i, peak in enumerate(peaks["method"].tolist()) if peak >= 0}
        peaks["method"][_outliers(stretches, *_SUSPECT)[:1]] = np.nan
    thresholds = {name: max(_threshold(peaks[name], chance), part.floor, 1e-9) for name, part in free.items()}
    if len(free) > 1:
        joint = np.fmax.reduce([peaks[name] / thresholds[name] for name in free])
        widen = max(1.0, _threshold(joint, chance))
        thresholds = {name: value * widen for name, value in thresholds.items()}
    thresholds |= {name: part.threshold for name, part in parts.items() if part.threshold is not None}
    tops = {
        i: float(np.fmax.reduce([_peaks(parts[n].held_out[i], 1)[0] / t for n, t in thresholds.items()])) for i in held
    }
    return Calibration(
        thresholds=thresholds,
        missions=list(missions),
        peaks=[tops.get(i) for i in range(len(missions))],
        seconds=seconds,
        per="mission" if budget.per_hour is None else "hour",
        requested=requested,
        promised=promised if len(free) == len(parts) else None,
        suspects=[*left_out, *(missions[i] for i in _outliers(tops, *_SUSPECT) if tops[i] > 0.5)],
    )


def odd_missions(fitted: Fitted) -> list[int]:
    """Missions that differ from the rest for much of their length, as one with a payload or a fault does.

    A model that learned them would call the same fault healthy. At most one in four is named, worst first.
    """
    if not fitted.absorbs_outliers:
        return []
    judged = {i: scores[~np.isnan(scores)] for i, scores in enumerate(fitted.held_out)}
    levels = {i: float(np.quantile(scores, 1 - _ODD_SHARE)) for i, scores in judged.items() if len(scores)}
    return [i for i in _outliers(levels, *_SUSPECT) if levels[i] > _ODD_SCORE][: len(levels) // 4]


def _set_aside(method: Fitted, held: Sequence[int], budget: Budget) -> list[int]:
    """Missions whose peaks do not set the threshold, since one such would hide every smaller fault.

    Where there are enough missions to prove the budget, only gross outliers are, so that the promise can be kept.
    """
    if not method.absorbs_outliers or method.threshold is not None:
        return []
    peaks = {i: float(peak) for i in held if (peak := _peaks(method.held_out[i], 1)[0]) >= 0}
    provable = budget.per_hour is not None or (len(held) + 1) * DEFAULT_RATE >= 1
    outliers = _outliers(peaks, *(_SUSPECT if provable else _OUTLYING))
    return [i for i in outliers if peaks[i] > method.floor][: len(held) // 4]


def _peaks(scores: Floats, cuts: int) -> Floats:
    """The peak of each of `cuts` equal stretches of the judged rows; NaN for an empty one."""
    parts = np.array_split(scores[~np.isnan(scores)], cuts)
    return np.array([part.max() if len(part) else np.nan for part in parts])


def _threshold(peaks: Floats, chance: float) -> float:
    """The level that a new peak passes with at most this chance."""
    peaks = np.sort(peaks[~np.isnan(peaks)])
    if not len(peaks):
        return 0.0
    rank = math.ceil((len(peaks) + 1) * (1 - chance) - 1e-9)
    if rank <= len(peaks):
        return float(peaks[rank - 1])
    # Too few peaks to prove the rate: go past the highest, and further the fewer there are.
    return float(peaks[-1] * (chance * (len(peaks) + 1)) ** -_TAIL)


def _outliers(peaks: Mapping[int, float], ratio: float, deviations: float) -> list[int]:
    """Missions whose peak stands far above the others', worst first (Hampel's rule, on logarithms)."""
    if len(peaks) < 3:
        return []
    logs = {mission: math.log(max(peak, 1e-9)) for mission, peak in peaks.items()}
    values = np.array(list(logs.values()))
    middle = np.median(values)
    limit = middle + max(math.log(ratio), deviations * np.median(np.abs(values - middle)))
    return sorted((mission for mission, value in logs.items() if value > limit), key=lambda mission: -logs[mission])
