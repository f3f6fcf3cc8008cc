"""One steady clock from stamps that come twice, late, wrong, or from a clock that was reset."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from keelwatch.live.columns import widened
from keelwatch.logs.timing.jumps import Clock
from keelwatch.support.types import Bools, Floats

DELAY = 0.5
"""Seconds for which a sample waits, by default, for earlier ones that it may have overtaken."""
_LONGEST_GAP = 200_000
"""Rows. A longer step forward starts a new mission, and is not filled with empty rows."""
_MOST_WAITING = 100_000
_REMEMBERED = 20_000
"""At least this many of the latest samples are known again if they come twice."""
_NAN_BITS = np.array(np.nan).view(np.uint64)


class Timekeeper:
    """Puts samples in order. A sample is a row: its stamp, then its channels, NaN where not measured.

    `push`, `flush` and `close` yield blocks of rows on the stream's clock, which starts at 0 and never runs
    back, and None where the source's clock started again and a new mission begins.
    """

    def __init__(self, step: float, delay: float = DELAY) -> None:
        self.dropped = Counter[str]()
        self._step = step
        self._wait = max(delay, 2.5 * step)
        leap = self._wait + max(DELAY, step)
        self._clock = Clock(leap, lasting=3 * leap, longest_gap=_LONGEST_GAP * step)
        self._waiting = np.empty((0, 1))
        self._suspects = self._waiting
        """Rows whose stamps are believed only if the next ones agree with them."""
        self._recent, self._older = set[int](), set[int]()
        self._latest = math.nan
        self._given = -math.inf
        """The stamp of the last row that was given out in this mission."""
        self._origin = self._resume_at = 0.0
        # States are sent only when they change, so they must outlive a late packet or a new mission.
        self._states = np.empty(0, dtype=np.intp)
        self._state, self._state_at = np.empty(0), np.empty(0)
        self._state_is_news = False

    def widen(self, states: Sequence[bool]) -> None:
        """Make room for channels after the present ones. `states` says of them all which stand until sent again."""
        if (width := len(states) + 1) == self._waiting.shape[1]:
            return
        self._waiting, self._suspects = widened(self._waiting, width), widened(self._suspects, width)
        self._states = np.flatnonzero(states) + 1
        added = len(self._states) - len(self._state)
        self._state = np.r_[self._state, np.full(added, np.nan)]
        self._state_at = np.r_[self._state_at, np.full(added, -np.inf)]

    def push(self, rows: Floats) -> Iterator[Floats | None]:
        """Take samples in the order in which they arrived. One that is of unknown age has the stamp -inf."""
        if len(rows := rows[self._unseen(rows)]):
            if not (timed := np.isfinite(rows[:, 0])).all():
                self._drop(rows[~timed], "undated")
                rows = rows[timed]
            yield from self._sort(rows, last=False)
            yield from self._give(self._latest - self._wait)
        if len(self._waiting) > _MOST_WAITING:  # the clock has stopped, and the samples have not
            self._drop(self._waiting[_MOST_WAITING:], "mistimed")
            self._waiting = self._waiting[:_MOST_WAITING]

    def place(self, stamp: float) -> float:
        """Where a stamp of the source lies on the stream's clock. One far ahead of the samples is of unknown age."""
        stamp += self._clock.offset
        return stamp - self._origin if stamp <= self._latest + self._clock.tolerance else -math.inf

    def flush(self) -> Iterator[Floats]:
        """Stop waiting for late samples."""
        return self._give(math.inf)

    def close(self) -> Iterator[Floats | None]:
        """Give out all that is left, including the few samples that follow a last gap."""
        yield from self._sort(self._suspects[:0], last=True)
        yield from self.flush()

    def _unseen(self, rows: Floats) -> Bools | slice:
        if len(self._recent) > _REMEMBERED:
            self._recent, self._older = set(), self._recent
        # NaN becomes zero bytes, which NumPy trims from a string's end, so a row has one key however wide it is.
        bits = np.ascontiguousarray(rows).view(np.uint64) ^ _NAN_BITS
        keys = list(map(hash, bits.view(f"S{rows.shape[1] * rows.itemsize}")[:, 0].tolist()))
        fresh = set(keys) - self._recent - self._older
        self._recent |= fresh
        if len(fresh) == len(keys):
            return slice(None)
        self.dropped["duplicate"] += len(keys) - len(fresh)
        first = {key: row for row, key in reversed(list(enumerate(keys)))}
        return np.isin(np.arange(len(keys)), [first[key] for key in fresh])

    def _sort(self, rows: Floats, *, last: bool) -> Iterator[Floats | None]:
        """Admit the rows that keep to the clock, and set the others aside until they prove a jump."""
        rows, clock = np.concatenate([self._suspects, rows]), self._clock
        if len(rows) and math.isnan(clock.latest):  # the pilot is waiting, so the first stamp is taken on trust
            clock.follow(rows[:1, 0])
        judged, wrong = clock.sift(rows[:, 0], last=last)
        rows, self._suspects = rows[:judged], rows[judged:]
        if len(wrong):
            rows, strays = np.delete(rows, wrong, axis=0), rows[wrong]
            strays[:, 0] += clock.offset
            self._drop(strays, "mistimed")
        rows[:, 0], restarts = clock.follow(rows[:, 0])
        for mission, block in enumerate(np.split(rows, restarts) if restarts else [rows]):
            if mission:
                yield from self.restart()
            if len(block):
                self._latest = float(np.fmax(self._latest, block[:, 0].max()))
                self._admit(block)

    def restart(self) -> Iterator[Floats | None]:
        """End the mission. Times run on in the next."""
        yield from self.flush()
        self._resume_at = max(self._resume_at, self._given - self._origin + self._step)
        self._given, self._state_is_news = -math.inf, True
        self._state_at[:] = -np.inf
        self._recent, self._older = set(), set()
        yield None

    def _admit(self, block: Floats) -> None:
        rows = np.concatenate([self._waiting, block])
        if (rows[1:, 0] < rows[:-1, 0]).any():
            rows = rows[np.argsort(rows[:, 0], kind="stable")]
        late = int(np.searchsorted(rows[:, 0], self._given))
        self._drop(rows[:late], "late")
        self._waiting = rows[late:]

    def _drop(self, rows: Floats, why: str) -> None:
        if not len(rows):
            return
        self.dropped[why] += len(rows)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        rows[:, 0] = np.minimum(rows[:, 0], -np.inf if math.isnan(self._latest) else self._latest)
        self._state_is_news |= self._remember(rows)

    def _remember(self, rows: Floats) -> bool:
        """Note each state's newest value in these rows, and say whether there was any."""
        if not len(self._states):
            return False
        values = rows[:, self._states]
        newer = ~np.isnan(values) & (rows[:, :1] >= self._state_at)
        which = np.flatnonzero(newer.any(axis=0))
        last = len(rows) - 1 - newer[::-1, which].argmax(axis=0)
        self._state[which], self._state_at[which] = values[last, which], rows[last, 0]
        return bool(len(which))

    def _give(self, until: float) -> Iterator[Floats]:
        ready = int(self._waiting[:, 0].searchsorted(until, side="right"))
        if not ready:
            return
        rows, self._waiting = self._waiting[:ready].copy(), self._waiting[ready:]
        if self._state_is_news:
            sent = rows[0, self._states]
            rows[0, self._states], self._state_is_news = np.where(np.isnan(sent), self._state, sent), False
        self._remember(rows)
        if math.isinf(self._given):
            self._origin = rows[0, 0] - self._resume_at
        self._given = rows[-1, 0]
        rows[:, 0] -= self._origin
        yield rows
