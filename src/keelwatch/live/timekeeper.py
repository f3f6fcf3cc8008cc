"""One steady clock from stamps that come twice, late, wrong, or from a clock that was reset."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from keelwatch.signals.layout import Layout
from keelwatch.support.types import Bools, Floats

DELAY = 0.5
"""Seconds for which a sample waits, by default, for earlier ones that it may have overtaken."""
_WITNESSES = 3
_LONGEST_GAP = 200_000
"""Rows. A longer step forward starts a new mission, and is not filled with empty rows."""
_MOST_WAITING = 100_000
_REMEMBERED = 20_000
"""At least this many of the latest samples are known again if they come twice."""


class Timekeeper:
    """Puts samples in order. A sample is a row: its stamp, then the layout's columns, NaN where not measured.

    `push`, `flush` and `close` yield blocks of rows on the stream's clock, which starts at 0 and never runs
    back, and None where the source's clock was reset and a new mission begins.
    """

    def __init__(self, layout: Layout, delay: float = DELAY) -> None:
        self.dropped = Counter[str]()
        self._step = layout.step
        self._wait = max(delay, 2.5 * layout.step)
        self._leap = self._wait + max(DELAY, layout.step)
        """A stamp further than this from the clock is believed only if the next ones agree with it."""
        self._waiting = np.empty((0, len(layout.columns) + 1))
        self._suspects: list[Floats] = []
        self._recent, self._older = set[int](), set[int]()
        self._latest = math.nan
        self._given = -math.inf
        """The stamp of the last row that was given out in this mission."""
        self._origin = self._resume_at = 0.0
        # States are sent only when they change, so they must outlive a late packet or a new mission.
        self._states = np.flatnonzero([math.isinf(column.hold) for column in layout.columns]) + 1
        self._state = np.full(len(self._states), np.nan)
        self._state_at = np.full(len(self._states), -np.inf)
        self._state_is_news = False

    def push(self, rows: Floats) -> Iterator[Floats | None]:
        """Take samples in the order in which they arrived. One that is of unknown age has the stamp -inf."""
        if len(rows := rows[self._unseen(rows)]):
            stamps = rows[:, 0]
            with np.errstate(invalid="ignore"):
                steps = stamps - np.concatenate(([self._latest], stamps[:-1]))
            if steps.min() >= 0 and steps.max() <= self._leap and not self._suspects:  # nothing is amiss
                self._latest, self._waiting = stamps[-1], np.concatenate([self._waiting, rows])
            else:
                timed = np.isfinite(stamps)
                self._drop(rows[~timed], "undated")
                yield from self._sort(rows[timed])
            yield from self._give(self._latest - self._wait)
        if len(self._waiting) > _MOST_WAITING:  # the clock has stopped, and the samples have not
            self._drop(self._waiting[_MOST_WAITING:], "mistimed")
            self._waiting = self._waiting[:_MOST_WAITING]

    def place(self, stamp: float) -> float:
        """Where a stamp of the source lies on the stream's clock. One far ahead of the samples is of unknown age."""
        return stamp - self._origin if stamp <= self._latest + self._leap else -math.inf

    def flush(self) -> Iterator[Floats]:
        """Stop waiting for late samples."""
        return self._give(math.inf)

    def close(self) -> Iterator[Floats | None]:
        """Give out all that is left, including the few samples that follow a last gap."""
        if self._suspects and self._is_gap(self._suspects[0][0]):
            self._latest, rows, self._suspects = self._suspects[0][0], np.array(self._suspects), []
            yield from self._sort(rows)
        self._dismiss_suspects()
        yield from self.flush()

    def _unseen(self, rows: Floats) -> Bools | slice:
        if len(self._recent) > _REMEMBERED:
            self._recent, self._older = set(), self._recent
        keys = list(map(hash, np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0].tolist()))
        fresh = set(keys) - self._recent - self._older
        self._recent |= fresh
        if len(fresh) == len(keys):
            return slice(None)
        self.dropped["duplicate"] += len(keys) - len(fresh)
        first = {key: row for row, key in reversed(list(enumerate(keys)))}
        return np.isin(np.arange(len(keys)), [first[key] for key in fresh])

    def _sort(self, rows: Floats) -> Iterator[Floats | None]:
        """Admit the rows that keep to the clock, and set the others aside until they prove a jump."""
        accepted = []
        while len(rows):
            stamps = rows[:1024, 0]
            if math.isnan(self._latest):
                self._latest = stamps[0]
            front = np.maximum.accumulate(np.append(self._latest, stamps))
            leaps = np.abs(stamps - front[:-1]) > self._leap
            steady = int(leaps.argmax()) if leaps.any() else len(stamps)
            if steady:
                if front[steady] > self._latest:
                    self._dismiss_suspects()
                accepted.append(rows[:steady])
                self._latest, rows = front[steady], rows[steady:]
                continue
            self._suspect(rows[0])
            rows = rows[1:]
            if self._has_jumped():
                first, rows, self._suspects = self._suspects[0][0], np.vstack([*self._suspects, rows]), []
                if not self._is_gap(first):
                    self._admit(accepted)
                    accepted = []
                    yield from self._restart()
                self._latest = first
        self._admit(accepted)

    def _suspect(self, row: Floats) -> None:
        if self._suspects:
            step = row[0] - self._suspects[-1][0]
            # Sparse samples may leap ahead again and again, but a clock that was set back must run evenly.
            if step < -self._leap or (step > self._leap and self._suspects[0][0] < self._latest):
                self._dismiss_suspects()
        self._suspects.append(row)

    def _has_jumped(self) -> bool:
        first, last = self._suspects[0][0], self._suspects[-1][0]
        # A run of late packets also looks like a clock that was set back, so that takes longer to believe.
        lasting = first > self._latest or last - first >= 3 * self._leap or len(self._suspects) > _REMEMBERED
        return len(self._suspects) >= _WITNESSES and bool(lasting)

    def _is_gap(self, stamp: float) -> bool:
        return 0 < stamp - self._latest <= _LONGEST_GAP * self._step

    def _dismiss_suspects(self) -> None:
        self._drop(np.array(self._suspects), "mistimed")
        self._suspects = []

    def _restart(self) -> Iterator[Floats | None]:
        yield from self.flush()
        self._resume_at = self._given - self._origin + self._step
        self._given, self._state_is_news = -math.inf, True
        self._state_at[:] = -np.inf
        self._recent, self._older = set(), set()
        yield None

    def _admit(self, blocks: list[Floats]) -> None:
        rows = np.concatenate([self._waiting, *blocks])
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
