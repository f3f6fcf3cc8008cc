"""The clock of a table, which may come whole or in chunks. It says which rows to take, and when they are."""

from itertools import pairwise

import numpy as np

from keelwatch.logs.timing.jumps import Clock, usual_step
from keelwatch.logs.timing.strays import WITNESSES
from keelwatch.logs.timing.ticks import Ticks
from keelwatch.support.types import Bools, Floats, Ints
from keelwatch.support.words import count

_RUN = 5
"""Steps that show a table's usual step, and usual steps that make a leap."""
_MOST_HELD = 100_000
_OTHER_UNITS = (1e-3, 1e-6, 1e-9, 1e3, 1e6, 1e9)
_ALIKE = 2.5
"""The factor by which two logs of one vehicle may differ in rate. It covers half and twice the rate."""


class RowClock:
    """Repairs the stamps of a table's rows. Any cutting into chunks gives the same times, if the rows are in order.

    Args:
        calendar: The stamps are dates or times of day.
        mixed: Each row is a reading of one of several channels, so it is no fault that stamps repeat or go back.
        expected: The seconds between the rows of earlier logs, if the unit of these stamps is only a guess.
    """

    def __init__(self, *, calendar: bool = False, mixed: bool = False, expected: float | None = None) -> None:
        self.scale = 1.0
        """Seconds in one unit of the stamps."""
        self.clock = Clock(np.inf, calendar=calendar)
        self._mixed, self._expected = mixed, None if mixed else expected
        self._ticks = None if mixed else Ticks()
        self._step: float | None = None
        self._stamps: Floats = np.empty(0)
        self._rows: Ints = np.empty(0, np.intp)
        """The rows whose stamps cannot be judged yet."""
        self._unspaced: Ints = self._rows
        """The rows that wait for the end of their tick."""
        self._seen = self._retimed = self._dropped = self._sorted = self._untimed = self._first_untimed = 0
        self._previous: tuple[Floats, Ints] = self._stamps, self._rows
        """The time and the number of the last sound row."""

    @property
    def settled(self) -> int:
        """No row before this one is still held back."""
        return int(min(self._rows.min(initial=self._seen), self._unspaced.min(initial=self._seen)))

    def push(self, stamps: Floats, *, last: bool) -> tuple[Floats, Ints]:
        """The times, in order, of the rows that can be given out, and their numbers among all the rows so far."""
        whole = last and not self._seen
        rows: Ints = np.arange(self._seen, self._seen + len(stamps))
        self._seen += len(stamps)
        if not (timed := np.isfinite(stamps)).all():
            self._first_untimed = self._first_untimed or int(rows[timed.argmin()]) + 1
            self._untimed += len(stamps) - int(timed.sum())
            stamps, rows = stamps[timed], rows[timed]
        if len(self._rows):
            stamps, rows = np.append(self._stamps, stamps), np.append(self._rows, rows)
        self._stamps, self._rows = stamps, rows
        if self._step is None and not self._learn_step(stamps, last):
            return stamps[:0], rows[:0]
        time, rows = self._repaired(stamps * self.scale if self.scale != 1 else stamps, rows, last, whole)
        time, rows = self._ordered(time, rows)
        if self._ticks is None:
            return time, rows
        waited = len(self._unspaced)
        time, rows = self._ticks.push(time, last=last), np.append(self._unspaced, rows) if waited else rows
        rows, self._unspaced = rows[: len(time)], rows[len(time) :]
        return self._ordered(time, rows) if waited else (time, rows)

    def from_start(self, time: Floats, start: float) -> Floats:
        """Seconds since `start`, without the noise of subtracting. Dates have a fraction of a microsecond."""
        return (time - start).round(6 if self.clock.set_by else 9) if start or self.clock.offset else time

    def notes(self) -> list[str]:
        """What was done so far."""
        notes = {
            f"The clock seems to be in another unit. It was multiplied by {self.scale:g}, so that the rows are as far "
            "apart as in the model's logs. If that is wrong, give --time-unit.": self.scale != 1,
            f"Left out {count(self._untimed, 'row')} with no readable time, "
            f"the first at row {self._first_untimed:,}.": self._untimed,
            f"Timed {count(self._retimed, 'row')} with a stray time stamp by the rows around.": self._retimed,
            f"Left out {count(self._dropped, 'row')} with a stray time stamp.": self._dropped,
            f"The rows were sorted by time, which went backwards at {count(self._sorted, 'place')}.": self._sorted,
        }
        spacing = self._ticks.notes() if self._ticks else []
        return [*(note for note, holds in notes.items() if holds), *self.clock.notes(), *spacing]

    def _ordered(self, time: Floats, rows: Ints) -> tuple[Floats, Ints]:
        if not (backs := int(np.count_nonzero(time[1:] < time[:-1]))):
            return time, rows
        order, self._sorted = np.argsort(time, kind="stable"), self._sorted + backs
        return time[order], rows[order]

    def _learn_step(self, stamps: Floats, last: bool) -> bool:
        some = stamps[:_MOST_HELD]
        moves = np.count_nonzero(np.diff(some))
        if moves < _RUN and not last and len(some) < _MOST_HELD:
            return False
        step = usual_step(some)
        if self._expected and moves == len(some) - 1:
            fitting = (scale for scale in _OTHER_UNITS if 1 / _ALIKE < step * scale / self._expected < _ALIKE)
            self.scale = next(fitting, 1.0)
        self._step = step * self.scale
        self.clock.tolerance = _RUN * self._step or np.inf
        return True

    def _repaired(self, stamps: Floats, rows: Ints, last: bool, whole: bool) -> tuple[Floats, Ints]:
        backs = np.count_nonzero(stamps[1:] < stamps[:-1])
        if self._mixed or (_RUN * backs > len(stamps) and (whole or backs > _RUN)):  # reversed or shuffled
            self._stamps, self._rows = stamps[:0], rows[:0]
            return stamps + self.clock.offset, rows
        judged, wrong = self.clock.sift(stamps, last=last)
        self._stamps, self._rows = self._stamps[judged:], rows[judged:]
        sound: Bools | slice = np.isin(np.arange(judged), wrong, invert=True) if len(wrong) else slice(None)
        believed = stamps[:judged][sound]
        time, _ = self.clock.follow(believed, misplaced=self._misplaced(believed) if whole and backs else ())
        rows, previous = rows[:judged], self._previous
        if len(time):
            self._previous = time[-1:].copy(), rows[sound][-1:]
        if not len(wrong):
            return time, rows
        times = np.empty(judged)
        times[sound] = time
        around = np.append(previous[0], time), np.append(previous[1], rows[sound])
        times[wrong] = self._place(stamps[wrong] + self.clock.offset, rows[wrong], *around)
        return times[~np.isnan(times)], rows[~np.isnan(times)]

    def _place(self, stamps: Floats, rows: Ints, sound_time: Floats, sound_rows: Ints) -> Floats:
        """The times of rows with stray stamps. Either the row is out of place, or the stamp is wrong."""
        step, ordered = self._step or 0.0, np.sort(sound_time)
        after = np.searchsorted(ordered, stamps)
        distance = np.minimum(*(np.abs(stamps - ordered.take(at, mode="clip")) for at in (after - 1, after)))
        inside = (stamps > ordered[0] - self.clock.tolerance) & (stamps < ordered[-1] + self.clock.tolerance)
        # Beyond the first and last sound rows, the clock is taken to run on at its usual step.
        beyond = rows - rows.clip(sound_rows[0], sound_rows[-1])
        by_place = np.interp(rows, sound_rows, sound_time) + beyond * step
        following = np.searchsorted(sound_rows, rows)
        hole = sound_time.take(following, mode="clip") - sound_time.take(following - 1, mode="clip")
        fills_a_hole, has_room = inside & (distance > 0.6 * step), (beyond != 0) | (hole >= 1.5 * step)
        retimed = has_room & ~fills_a_hole
        dropped = ~retimed & ~(inside & (distance > 0))
        self._retimed, self._dropped = self._retimed + int(retimed.sum()), self._dropped + int(dropped.sum())
        return np.where(dropped, np.nan, np.where(retimed, by_place, stamps))

    def _misplaced(self, stamps: Floats) -> set[int]:
        """Where the stamps of a whole table go back to a block of rows that only needs sorting."""
        leap, found = self.clock.tolerance, set()
        jumps = np.flatnonzero(np.diff(stamps) < -leap) + 1
        ordered = np.sort(stamps) if len(jumps) else stamps
        for begin, (jump, end) in zip([0, *jumps], pairwise([*jumps, len(stamps)]), strict=False):
            before, after = stamps[begin:jump], stamps[jump:end]
            overlaps = np.count_nonzero((before >= after[0]) & (before <= after[:_RUN].max() + leap)) >= WITNESSES - 1
            overlaps |= np.count_nonzero((after >= before[0]) & (after <= before[:_RUN].max())) >= WITNESSES - 1
            # A block that is merely out of place ends where some other row begins. Dates are right even if it does not.
            following = ordered[np.searchsorted(ordered, after[-1], side="right") :][:1]
            if not overlaps and (self.clock.calendar or not (following - after[-1] > leap).any()):
                found.add(int(jump))
        return found
