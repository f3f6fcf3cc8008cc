"""One steady clock from one that was set, put back for the winter, or started again."""

import math
from collections.abc import Callable, Collection
from enum import Enum

import numpy as np

from keelwatch.logs.timing.strays import sift
from keelwatch.support.types import Floats, Ints
from keelwatch.support.words import count, duration

_HOUR = 3600.0
_PERIODS = (86400.0, 7 * 86400.0, 2**32 / 1e6, 2**32 / 1e3)
"""Seconds after which common clocks wrap: those of the day and the GPS week, and 32-bit counts of µs and ms."""
_LONGEST_GAP = 30 * 86400.0
"""Seconds. No mission pauses for longer, so what follows is another."""
_UNSET = 10 * 365 * 86400.0
"""Seconds. A step forward of over ten years is that of a clock which had never been set."""
_LONGEST_STALL = 30.0
"""Seconds for which a link may stall and then deliver everything."""
_SEAM, _SEAM_STEPS = 10.0, 20
"""The gap between two missions is at least this many seconds and steps, so that nothing is carried across it."""
_RECENT = 64


class Jump(Enum):
    """Why a clock jumped."""

    SET = "set"
    AUTUMN = "autumn"
    WRAP = "wrap"
    RESTART = "restart"


class Clock:
    """Follows a source's stamps, in any number of batches: first `sift` them, and then `follow` those that are sound.

    Args:
        tolerance: Seconds by which a stamp may be out of order.
        lasting: Seconds for which a clock that went back must run on to be believed.
        calendar: The stamps are dates or times of day, which may be in local time.
        longest_gap: Seconds. A longer step forward begins a new mission.
    """

    def __init__(
        self, tolerance: float, *, lasting: float = 0.0, calendar: bool = False, longest_gap: float = _LONGEST_GAP
    ) -> None:
        self.tolerance, self.calendar = tolerance, calendar
        self._lasting, self._longest_gap = lasting, longest_gap
        self.latest = self._began = math.nan
        """The last stamp that was followed."""
        self.offset = 0.0
        """What is now added to a stamp."""
        self.set_by = 0.0
        """Seconds by which the clock was set forward in all. It is right afterwards, so the start is off by this."""
        self._recent = np.empty(0)
        self._jumps: dict[Jump, tuple[int, float]] = {}

    def sift(self, stamps: Floats, *, last: bool) -> tuple[int, Ints]:
        """How many of the next stamps can be judged yet, and which of those are strays."""
        return sift(stamps, self.tolerance, self.latest, self._lasting, last=last)

    def follow(
        self, stamps: Floats, *, passed: Callable[[Ints], Floats] | None = None, misplaced: Collection[int] = ()
    ) -> tuple[Floats, list[int]]:
        """The times of some sound stamps, and the indices at which a new mission begins.

        Args:
            stamps: Shape (n,), in seconds.
            passed: For the indices of some stamps, the seconds that a second clock shows since the stamp before:
                NaN if it does not say, and negative if it has started again.
            misplaced: Indices at which the stamps are right, and it is the rows that are out of order.
        """
        if not len(stamps):
            return stamps, []
        if math.isnan(self._began):
            self._began = float(stamps[0])
        step = np.diff(stamps, prepend=self.latest)
        leaps = np.flatnonzero((step < -self.tolerance) | (step > (_LONGEST_STALL if passed else self._longest_gap)))
        time, restarts = stamps + self.offset if self.offset or len(leaps) else stamps, []
        if len(leaps):
            shifts = np.zeros(len(stamps))
            witnessed = passed(leaps) if passed else np.full(len(leaps), np.nan)
            for at, seconds in zip(leaps.tolist(), witnessed.tolist(), strict=True):
                usual = usual_step(np.append(self._recent, stamps[max(at - _RECENT, 0) : at]))
                jump, true_step = self._explain(float(stamps[at]), float(step[at]), usual, seconds, at in misplaced)
                if jump:
                    shifts[at] = true_step - step[at]
                    self._note(jump, float(stamps[at]), float(-shifts[at]))
                    restarts += [at] * (jump is Jump.RESTART)
            time += np.cumsum(shifts)
            self.offset += float(shifts.sum())
        self.latest, self._recent = float(stamps[-1]), np.append(self._recent, stamps[-_RECENT:])[-_RECENT:]
        return time, restarts

    def notes(self) -> list[str]:
        """What was done about the jumps so far."""
        words = {
            Jump.SET: "The clock jumped {times}, by up to {size}, as when it is set. The jumps were taken out.",
            Jump.AUTUMN: "The clock went back an hour {times}, as local time does in autumn. That was undone.",
            Jump.WRAP: "The clock wrapped around {times}, after {size}. That was undone.",
            Jump.RESTART: "The clock starts again {times}, as in logs that were joined. "
            "The parts follow one another, with a gap between them.",
        }
        return [
            words[jump].format(times=count(n, "time"), size=duration(size)) for jump, (n, size) in self._jumps.items()
        ]

    def _explain(
        self, stamp: float, step: float, usual: float, passed: float, misplaced: bool
    ) -> tuple[Jump | None, float]:
        """The cause of a step to `stamp`, unless it is a true one, and the seconds that are to stand in its place."""
        if passed >= 0:
            return (Jump.SET, passed) if step < 0 or step - passed > _LONGEST_STALL else (None, step)
        seam = max(_SEAM, _SEAM_STEPS * usual)
        if 0 < step <= _SEAM_STEPS * self.tolerance:  # a few missed samples, however slow they are
            return None, step
        if step > _UNSET:
            return Jump.SET, usual
        if step > 0:
            return (Jump.RESTART, seam) if step > self._longest_gap else (None, step)
        if self.calendar and 0 <= step + _HOUR <= self.tolerance:
            return Jump.AUTUMN, step + _HOUR
        for period in _PERIODS:
            if 0 <= step + period <= self.tolerance:
                return Jump.WRAP, step + period
        if misplaced:
            return None, step
        # A clock that starts again goes back to about where it began, or further. One that is corrected does not.
        return (Jump.RESTART, seam) if passed < 0 or stamp - self._began < -step else (Jump.SET, usual)

    def _note(self, jump: Jump, stamp: float, size: float) -> None:
        times, largest = self._jumps.get(jump, (0, 0.0))
        self._jumps[jump] = times + 1, max(largest, abs(size))
        self._began = stamp if jump is Jump.RESTART else self._began + size
        self.set_by += size if jump is Jump.SET else 0.0


def usual_step(stamps: Floats) -> float:
    """The median of the steps that are not zero, or 0 if there are none."""
    steps = np.abs(np.diff(stamps))
    steps = np.sort(steps[steps > 0])
    return float(steps[(len(steps) - 1) // 2]) if len(steps) else 0.0
