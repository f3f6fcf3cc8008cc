"""Stamps that are out of order, start again or repeat, as a clock that only runs forward."""

import math
from itertools import pairwise

import numpy as np

from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count

_RUN = 5
"""Rows in a row that make a stretch of running, and steps that make a jump."""


def in_order(
    time: Floats, notes: list[str], *, dated: bool = False, may_restart: bool = True
) -> tuple[Floats, Ints | None]:
    """The times in order, and the rows that they come from, unless those are all the rows as they stand."""
    if (time[1:] >= time[:-1]).all() and math.isfinite(time[0] - time[-1]):
        return time, None
    rows = np.flatnonzero(np.isfinite(time))
    if len(rows) < len(time):
        lost = np.flatnonzero(~np.isfinite(time))
        notes.append(f"Left out {count(len(lost), 'row')} with no readable time, the first at row {lost[0] + 1:,}.")
    time = _past_restarts(time[rows], dated, notes) if may_restart else time[rows]
    if back := np.count_nonzero(np.diff(time) < 0):
        notes.append(f"The rows were sorted by time, which went backwards at {count(int(back), 'place')}.")
    order = np.argsort(time, kind="stable")
    return time[order], rows[order]


def spread(time: Floats, notes: list[str]) -> Floats:
    """Space out the rows that share each stamp, where a clock of whole seconds is too coarse for them."""
    if len(time) < 3 * _RUN or (time[:64] % 1).any():
        return time
    starts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    if not 3 <= len(starts) <= len(time) / 1.5 or (time % 1).any():
        return time
    sizes, tick = np.diff(starts, append=len(time)), np.diff(time[starts]).min()
    usual = np.median(sizes[1:-1])
    # The log begins part of the way through its first tick, and stops part of the way through its last.
    slots = sizes.astype(float)
    slots[[0, -1]] = np.maximum(slots[[0, -1]], usual)
    place = np.arange(len(time)) - np.repeat(starts.astype(float), sizes)
    place[: sizes[0]] += slots[0] - sizes[0]
    notes.append(f"About {usual:g} rows share each time stamp, so they were spaced evenly. Give --rate if it is known.")
    spaced: Floats = time + tick * place / np.repeat(slots, sizes)
    return spaced


def _past_restarts(time: Floats, dated: bool, notes: list[str]) -> Floats:
    """Lay stretches end to end where the clock started again, as after a reboot. Sorting would mix them."""
    steps = np.diff(time)
    if not (steps > 0).any():
        return time
    step = np.median(steps[steps > 0])
    jumps = np.flatnonzero(steps < -_RUN * step) + 1
    if not 0 < len(jumps) <= len(time) / _RUN:
        return time
    ordered, shift = np.sort(time), np.zeros(len(time))
    for (begin, jump), (_, end) in pairwise(pairwise([0, *jumps, len(time)])):
        before, after = time[begin:jump], time[jump:end]
        if min(len(before), len(after)) < _RUN or (np.diff(after[:_RUN]) > _RUN * step).any():
            continue
        if (np.diff(before[-_RUN:]) > _RUN * step).any():  # one wrong stamp, far ahead
            continue
        overlaps = np.count_nonzero((before >= after[0]) & (before <= after[_RUN - 1] + step * _RUN)) >= 3
        overlaps |= np.count_nonzero((after >= before[0]) & (after <= before[_RUN - 1])) >= 3
        # A block of rows that is merely out of place ends where some other row begins.
        following = ordered[np.searchsorted(ordered, after[-1], side="right") :][:1]
        if overlaps or (not dated and (following - after[-1] > _RUN * step).any()):
            shift[jump] = before[-1] - after[0] + step
    if restarts := np.count_nonzero(shift):
        notes.append(f"The clock starts again {count(int(restarts), 'time')}. The stretches were laid end to end.")
    return time + np.cumsum(shift)
