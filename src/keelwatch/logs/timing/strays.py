"""Telling a wrong time stamp from a jump of the clock: after a wrong stamp, the clock comes back."""

import math

import numpy as np

from keelwatch.support.types import Floats, Ints

WITNESSES = 4
"""Stamps in a row that prove a jump. Damage seldom spoils more than three."""
_LONGEST_PAUSE = 3600.0
"""Seconds that may pass between the first or last few stamps of a log and the rest."""
_MOST_AWAITED = 20_000


def strays(time: Floats, tolerance: float) -> Ints:
    """Indices of the stamps of a whole log that are out of line by more than `tolerance` seconds."""
    return sift(time, tolerance, last=True)[1]


def sift(
    time: Floats, tolerance: float, latest: float = math.nan, lasting: float = 0.0, *, last: bool
) -> tuple[int, Ints]:
    """How many of some stamps can be judged yet, and the indices of the strays among those.

    Args:
        time: Finite stamps in order of arrival, beginning with any that could not be judged before.
        tolerance: Seconds by which a stamp may differ from the one before without raising a doubt.
        latest: The last stamp that was believed, if there is one.
        lasting: Seconds for which a clock that went back must run on, since late packets look just like that.
        last: No more stamps will come.
    """
    step = np.diff(time, prepend=latest)
    leaps = np.flatnonzero(np.abs(step) > tolerance)
    found: list[int] = []
    if math.isnan(latest):
        if len(time) < (2 * WITNESSES - 1 if len(leaps) else WITNESSES):
            return len(time) if last else 0, leaps[:0]
        found = _leading_strays(time[: 2 * WITNESSES - 1], tolerance)
    if not len(leaps):
        return len(time), leaps
    # Sparse samples leap ahead all the time. That is in doubt only if a step back, or the end, soon follows.
    backs = np.append(leaps[step[leaps] < 0], len(time))
    judged = len(found) + math.isnan(latest)
    for at in leaps[backs[np.searchsorted(backs, leaps)] - leaps < WITNESSES].tolist():
        if at < judged:
            continue
        before, judged = float(time[at - 1]) if at else latest, at
        while judged < len(time) and abs(time[judged] - before) > tolerance:
            if (wrong := _excursion(time, judged, before, tolerance, lasting, last)) is None:
                return judged, np.array(found, dtype=np.intp)
            if not wrong:
                break
            found += range(judged, judged := judged + wrong)
        judged += 1
    return len(time), np.array(found, dtype=np.intp)


def last_before(rows: Ints) -> Ints:
    """For each of some ascending indices, the nearest earlier one that is not among them, or else -1."""
    before: Ints = np.maximum.accumulate(np.where(np.diff(rows, prepend=-2) > 1, rows, 0)) - 1
    return before


def _leading_strays(first: Floats, tolerance: float) -> list[int]:
    middle = np.median(first)
    sound = (first <= middle + tolerance) & (first >= middle - _pause(first))
    return list(range(int(sound.argmax())))


def _excursion(time: Floats, at: int, before: float, tolerance: float, lasting: float, last: bool) -> int | None:
    """How many stamps from a leap on are strays: 0 if the clock has jumped, and None if that cannot be told yet."""
    ahead = time[at : at + WITNESSES]
    if time[at] > before:
        if ((ahead < time[at] - tolerance) & (ahead >= before - tolerance)).any():
            return 1
        if len(ahead) == WITNESSES:
            return 0
        return int(time[at] - before > _pause(time[-2 * WITNESSES :])) if last else None
    if lasting and (ahead < before - tolerance).all():
        ahead = time[at : at + _MOST_AWAITED]
    returned = ahead >= before - tolerance
    lasted = np.arange(1, len(ahead) + 1) >= WITNESSES
    if lasting:
        lasted &= ahead >= time[at] + lasting
    if (settled := returned | lasted).any():
        return int(settled.argmax()) if returned[settled.argmax()] else 0
    if len(ahead) == _MOST_AWAITED:
        return 0
    return len(ahead) if last else None


def _pause(near: Floats) -> float:
    """At either end of a log, a stamp can only be judged by how far off it is. Slow signals are allowed more."""
    steps = np.sort(np.abs(np.diff(near)))
    return _LONGEST_PAUSE + (10 * float(steps[(len(steps) - 1) // 2]) if len(steps) > 2 else 0.0)
