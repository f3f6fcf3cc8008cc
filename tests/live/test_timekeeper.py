import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelwatch.live.timekeeper import Timekeeper


def samples(count, start=1000.0, first=0):
    """Rows at 10 Hz, each holding its own number and then a state that was not sent."""
    return np.column_stack([start + np.arange(count) / 10, first + np.arange(count), np.full(count, np.nan)])


def missions(rows, size=7, **options):
    keeper, found = Timekeeper(0.1, **options), [[]]
    keeper.widen([False, True])
    blocks = [block for at in range(0, len(rows), size) for block in keeper.push(rows[at : at + size])]
    for block in [*blocks, *keeper.close()]:
        found.append([]) if block is None else found[-1].append(block)
    return [np.vstack(mission) for mission in found], keeper.dropped


@given(st.integers(0, 2**32), st.integers(1, 300))
def test_shuffled_doubled_and_mistimed_samples_come_out_clean(seed, size):
    rng, clean = np.random.default_rng(seed), samples(200)
    rows = clean[np.argsort(clean[:, 0] + rng.uniform(0, 0.45, 200))]
    for at in range(190, 10, -20):
        again = rows[rng.integers(at) : at]
        stray = [[rng.choice([0, 900, 1100, 1e18, np.nan, np.inf]), -1 - at, np.nan]]
        rows = np.vstack([rows[:at], again, stray, rows[at:]])
    (mission,), dropped = missions(rows, size)
    np.testing.assert_allclose(mission, clean - [1000, 0, 0], atol=1e-9)
    assert dropped.total() == len(rows) - 200


@pytest.mark.parametrize("start", [0.0, 990.0, 1e6])
def test_a_reset_clock_starts_a_new_mission_and_loses_no_sample(start):
    (before, after), _ = missions(np.vstack([samples(100), samples(100, start, first=100)]))
    both = np.vstack([before, after])
    assert len(before) == 100
    np.testing.assert_allclose(both[:, :2], samples(200, 0)[:, :2], atol=1e-6)


def test_a_clock_that_is_set_runs_on():
    (mission,), _ = missions(np.vstack([samples(100), samples(100, 1.7e9, first=100)]))
    np.testing.assert_allclose(mission[:, :2], samples(200, 0)[:, :2], atol=1e-6)


@pytest.mark.parametrize("rest", [1, 50])
def test_a_gap_keeps_its_length(rest):
    (mission,), _ = missions(np.vstack([samples(50), samples(rest, 1600, first=50)]))
    assert mission[50, :2].tolist() == [600, 50]
    assert len(mission) == 50 + rest


def test_a_run_of_very_late_samples_is_not_a_reset():
    rows = samples(200)
    sent = np.vstack([rows[:50], rows[70:150], rows[50:70], rows[150:]])
    (mission,), dropped = missions(sent)
    assert mission[:, 1].tolist() == [*range(50), *range(70, 200)]
    assert dropped == {"mistimed": 20}
    assert missions(sent, delay=11)[0][0][:, 1].tolist() == list(range(200))


def test_a_state_outlives_its_late_packet_and_a_reset():
    late = [[1001.0, np.nan, 1.0]]
    older = [[1000.5, np.nan, 0.0]]
    (before, after), _ = missions(np.vstack([samples(50), late, older, samples(50, 1005, 50), samples(50, 0, 100)]))
    assert before[~np.isnan(before[:, 2]), 2].tolist() == [1]
    assert after[0, 2] == 1


def test_a_channel_that_is_heard_later_hides_no_duplicate():
    keeper, rows = Timekeeper(0.1), samples(20)
    keeper.widen([False])
    early = list(keeper.push(rows[:10, :2].copy()))
    keeper.widen([False, True])
    late = [*keeper.push(rows[5:].copy()), *keeper.close()]
    assert [value for block in early + late for value in block[:, 1]] == list(range(20))
    assert keeper.dropped == {"duplicate": 5}
