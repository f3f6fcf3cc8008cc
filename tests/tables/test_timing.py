"""One repair of the clock, for a table that is read whole and for one that is pushed in chunks."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch.logs import read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.timing.chunks import ChunkClock
from keelwatch.logs.timing.rows import RowClock
from keelwatch.simulate import boat

ROWS = np.arange(300)
TIME = ROWS / 10


def frame(stamps, rows=ROWS):
    return pl.DataFrame({"time": stamps, "row": rows})


def local(first, shift):
    return [first + timedelta(seconds=second + shift * (second >= 10)) for second in TIME.tolist()]


def pushed(chunks, options=None):
    clock = ChunkClock(options or ReadOptions())
    logs = [log for chunk in chunks for log in clock.push(chunk)] + clock.push(None, last=True)
    return [np.concatenate([getattr(log.channels["row"], part) for log in logs]) for part in ("time", "values")]


FLAWS = {
    "none": (TIME + 50, TIME),
    "whole seconds": ((TIME + 0.35) // 1, TIME),
    "stray first": (np.where(ROWS == 0, 1e15, TIME), TIME),
    "unset first": (np.where(ROWS == 0, 0, TIME + 1e6), TIME),
    "stray last": (np.where(ROWS == 299, 20_000, TIME), TIME),
    "zero last": (np.where(ROWS == 299, 0, TIME + 50), TIME),
    "three strays": (np.where((ROWS >= 100) & (ROWS < 103), 9e4 * (ROWS % 2), TIME + 50), TIME),
    "set forward": (TIME + np.where(ROWS < 60, 30, 1.75e9), TIME),
    "set back": (TIME - 3 * (ROWS >= 200), TIME),
    "gap": (TIME + 500 * (ROWS >= 100), TIME + 500 * (ROWS >= 100)),
    "two missions": (TIME % 20, TIME + 9.9 * (ROWS >= 200)),
    "autumn": (local(datetime(2024, 10, 27, 2, 59, 50), -3600), TIME),
    "autumn, by time of day": ([at.time() for at in local(datetime(2024, 10, 27, 2, 59, 50), -3600)], TIME),
    "wrap": ((TIME + 4290) % (2**32 / 1e6), TIME),
    "midnight": ([at.time() for at in local(datetime(2024, 10, 27, 23, 59, 50), 0)], TIME),
}


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("size", [1, 7, 10, 100, 300])
def test_a_flawed_clock_gives_the_true_times_whole_and_in_chunks(flaw, size):
    stamps, true = FLAWS[flaw]
    whole = keelwatch.read(frame(stamps)).channels["row"]
    for time, rows in ((whole.time, whole.values), pushed(frame(stamps).iter_slices(size))):
        np.testing.assert_array_equal(rows, ROWS)
        np.testing.assert_allclose(time, true, rtol=0, atol=1e-5)


def test_a_clock_that_was_set_dates_the_log_from_its_end():
    log = keelwatch.read(frame(FLAWS["set forward"][0]))
    assert abs(log.start - datetime.fromtimestamp(1.75e9, UTC)) < timedelta(milliseconds=1)
    assert "jumped 1 time" in log.notes[0]


@given(st.integers(0, 2**32))
def test_rows_out_of_place_are_sorted_and_not_retimed(seed):
    random = np.random.default_rng(seed)
    cuts = np.sort(random.choice(ROWS[10:-10:10], 2, replace=False))
    first, second, third = np.split(ROWS, cuts)
    swapped = ROWS.copy()
    swapped[cuts] = swapped[cuts[::-1]]
    for rows in (random.permutation(ROWS), ROWS[::-1], np.concatenate([first, third, second]), swapped):
        channel = keelwatch.read(frame(rows / 10, rows)).channels["row"]
        np.testing.assert_array_equal(channel.values, ROWS)
        np.testing.assert_allclose(channel.time, TIME, atol=1e-9)


def test_rows_that_are_pushed_twice_count_once():
    table = frame(TIME)
    time, rows = pushed(table[max(first - 30, 0) : first + 20] for first in range(0, 300, 20))
    np.testing.assert_array_equal(rows, ROWS)
    np.testing.assert_allclose(time, TIME, atol=1e-9)


@pytest.mark.parametrize(("ticks", "scale"), [(1e3, 1), (1e6, 1), (2, 2), (1, 1)])
def test_a_model_notices_a_clock_in_another_unit(ticks, scale):
    options = ReadOptions().remembered([keelwatch.read(frame(TIME))])
    table = frame(ticks * (TIME + 5))
    log = read_with(table, options)
    for time in (log.channels["row"].time, pushed(table.iter_slices(1), options)[0]):
        np.testing.assert_allclose(time, scale * TIME, atol=1e-9)
    assert any("another unit" in note for note in log.notes) == (ticks > 2)


def test_a_clock_that_counts_gets_a_note_and_a_rate_overrules_it():
    assert "give their rate with --rate" in keelwatch.read(frame(ROWS + 1)).notes[0]
    assert keelwatch.read(frame(ROWS + 1), rate=1000).duration == 0.299


@pytest.fixture(scope="module")
def boats():
    def table(seed, fault=None):
        channels = boat(seed=seed, fault=fault).channels
        return pl.DataFrame({"time": channels["surge"].time, **{name: each.values for name, each in channels.items()}})

    return keelwatch.fit([table(seed) for seed in range(12)]), table(102), table(103), table(301, "thrust-loss")


def test_whole_second_stamps_give_the_same_events_in_chunks(boats):
    model, *_, weak = boats
    weak, stream = weak.with_columns(pl.col("time") // 1), model.stream()
    events = [event for chunk in weak.iter_slices(10) for event in stream.push(chunk)] + stream.close()
    assert tuple(event for event in events if event.state == "closed") == model.check(weak).events != ()


def test_two_missions_in_one_table_do_not_alarm_at_the_seam(boats):
    model, first, second, _ = boats
    assert [model.check(log).verdict for log in (first, second, pl.concat([first, second]))] == ["healthy"] * 3


@given(
    st.lists(st.sampled_from([0.1, 0.1, 0.1, 0, 1, -1, 50, -50, -3600, 2e9, -2e9, np.nan]), min_size=1, max_size=80),
    st.integers(1, 80),
    st.booleans(),
)
def test_any_stamps_give_ordered_times_and_no_row_twice(steps, size, whole_seconds):
    stamps, clock = np.where(np.isnan(steps), np.nan, np.nancumsum(steps)), RowClock(calendar=True)
    stamps = np.floor(stamps) if whole_seconds else stamps
    parts = [clock.push(stamps[at : at + size], last=at + size >= len(steps)) for at in range(0, len(steps), size)]
    rows = np.concatenate([rows for _, rows in parts])
    assert len(set(rows)) == len(rows) and clock.settled == len(steps)
    assert all(np.isfinite(time).all() and (np.diff(time) >= 0).all() for time, _ in parts)
    assert len(rows) == len(steps) or any("Left out" in note for note in clock.notes())
