"""Spacing out the rows that share each stamp, where a clock of whole seconds is too coarse for them."""

import numpy as np

from keelwatch.support.types import Floats, Ints

_FEWEST_ROWS, _FEWEST_TICKS = 15, 5
"""What it takes to tell a coarse clock from a few rows that were written twice."""
_ROWS_PER_TICK = 1.5
_FULLEST_TICK = 100_000


class Ticks:
    """Takes times in any number of batches, and holds back those of a tick that is not over."""

    def __init__(self) -> None:
        self._held = np.empty(0)
        self._coarse: bool | None = None
        self._tick = self._usual = self._size = 0.0
        """The seconds in a tick, and the rows in a usual one and in the last that was given out."""

    def push(self, time: Floats, *, last: bool) -> Floats:
        """The times of as many of the rows so far as can be given out, in order of arrival."""
        if self._coarse is False:
            return time
        time = np.concatenate([self._held, time]) if len(self._held) else time
        if self._coarse is None and ((time[:64] % 1 > 0).any() or (time % 1 > 0).any()):
            self._coarse = False
            return time
        starts = np.flatnonzero(np.diff(time, prepend=np.nan) != 0)
        last |= len(time) > 0 and len(time) - starts[-1] > _FULLEST_TICK
        if self._coarse is None:
            self._decide(time, starts, last)
            if self._coarse is not None and not self._coarse:
                return time
        done = len(time) if last else starts[-1] if self._coarse and len(starts) else 0
        self._held = time[done:].copy()
        return self._spaced(time[:done], starts[starts < done], last) if done else time[:0]

    def notes(self) -> list[str]:
        """What was done so far."""
        words = (
            f"About {self._usual:g} rows share each time stamp, so they were spaced evenly. Give --rate if it is known."
        )
        return [words] if self._coarse else []

    def _decide(self, time: Floats, starts: Ints, last: bool) -> None:
        if last or (len(time) >= _FEWEST_ROWS and len(starts) >= _FEWEST_TICKS) or len(starts) == len(time) > 3:
            steps = np.diff(time[starts])
            crowded = len(time) >= _FEWEST_ROWS and 3 <= len(starts) <= len(time) / _ROWS_PER_TICK
            self._coarse = bool(crowded and (steps > 0).any())
            if self._coarse:
                self._tick, self._usual = float(steps[steps > 0].min()), float(np.median(np.diff(starts)[1:]))

    def _spaced(self, time: Floats, starts: Ints, last: bool) -> Floats:
        sizes = np.diff(starts, append=len(time))
        slots = sizes.astype(float)
        place = np.arange(len(time)) - np.repeat(starts.astype(float), sizes)
        # The log begins part of the way through its first tick, and stops part of the way through its last.
        if not self._size:
            slots[0] = max(sizes[0], sizes[1])
            place[: sizes[0]] += slots[0] - sizes[0]
        if last:
            slots[-1] = max(sizes[-1], sizes[-2] if len(sizes) > 1 else self._size)
        self._size = float(sizes[-1])
        spaced: Floats = time + self._tick * place / np.repeat(slots, sizes)
        return spaced
