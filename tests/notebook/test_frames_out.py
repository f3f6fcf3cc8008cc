"""Recordings, timelines, events and thrusters as pandas and Polars frames."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch import Channel, Recording
from keelwatch.errors import LimitError, ReadError, UsageError
from keelwatch.simulate import boat, rov


@pytest.fixture(scope="module")
def result():
    return keelwatch.check(rov(seed=1, fault="dead-thruster", thruster=5, onset=60))


def two_clocks():
    depth = Channel(np.array([0.0, 1.0, 2.0]), np.array([5.0, 6.0, 7.0]), "m")
    return Recording({"depth": depth, "time": Channel(np.array([0.5, 1.0, 1.0]), np.array([1.0, 2.0, 3.0]))})


@pytest.mark.parametrize("method", ["to_pandas", "to_polars"])
def test_a_table_comes_back_from_its_frame(method):
    log = boat(seed=1, duration=20)
    back = keelwatch.read(getattr(log, method)(units=True))
    assert list(back.channels) == list(log.channels)
    for name, channel in log.channels.items():
        assert back.channels[name].unit == channel.unit
        np.testing.assert_array_equal(back.channels[name].values, channel.values)
        np.testing.assert_allclose(back.channels[name].time, channel.time, atol=1e-9)


def test_clocks_are_joined_or_resampled():
    assert two_clocks().to_polars().to_dict(as_series=False) == {
        "time": [0, 0.5, 1, 1, 2],
        "depth": [5, None, 6, None, 7],
        "time#2": [None, 1, 2, 3, None],
    }
    assert two_clocks().to_polars(rate=2).rows() == [(0, 5, None), (0.5, 5, 1), (1, 6, 3), (1.5, 6, 3), (2, 7, 3)]
    assert list(two_clocks().to_pandas("dep*", units=True)) == ["time", "depth [m]"]
    assert Recording({}).to_pandas().shape == Recording({}).to_polars(rate=1).shape == (0, 1)


@given(st.lists(st.lists(st.integers(0, 8), max_size=12), min_size=1, max_size=4))
def test_every_sample_has_a_cell_at_its_time(clocks):
    channels = {f"c{i}": Channel(np.sort(stamps) / 4, np.arange(0.0, len(stamps))) for i, stamps in enumerate(clocks)}
    frame = Recording(channels).to_pandas()
    assert frame["time"].is_monotonic_increasing
    for name, channel in channels.items():
        np.testing.assert_array_equal(frame[["time", name]].dropna().to_numpy().T, [channel.time, channel.values])


def test_bad_requests_are_refused_before_any_work():
    with pytest.raises(LimitError, match="channels="):
        two_clocks().to_pandas(rate=1e12)
    with pytest.raises(UsageError, match="positive"):
        two_clocks().to_pandas(rate=0)
    with pytest.raises(ReadError, match="It has: depth"):
        two_clocks().to_pandas(["speed"])


def test_editing_a_frame_leaves_the_recording_alone():
    log = boat(seed=1, duration=20)
    before = log.channels["surge"].values.copy()
    frame, other = log.to_pandas(), log.to_polars()
    frame.loc[:, "surge"] = 0.0
    other[0, "surge"] = 99.0
    np.testing.assert_array_equal(log.channels["surge"].values, before)


def test_a_result_gives_frames(result):
    events, thrusters = result.events.to_pandas(), result.thrusters.to_pandas().set_index("number")
    assert events.query("kind == 'dead thruster'")["part"].tolist() == ["thruster 5"]
    assert events["start"].tolist() == [event.start for event in result.events]
    assert thrusters.query("state == 'dead'").index.tolist() == [5]
    assert tuple(thrusters.loc[5, ["low", "high"]]) == result.thrusters[4].interval
    timeline = result.timeline.to_pandas()
    assert timeline.query("alarm")["time"].min() == result.events[0].start
    for part in result.events, result.thrusters, result.timeline:
        pd.testing.assert_frame_equal(part.to_polars().to_pandas(), part.to_pandas(), check_dtype=False)


def test_frames_with_no_rows_can_be_joined_to_others(result):
    quiet = keelwatch.check(rov(seed=1, duration=30))
    assert quiet.events == ()
    assert pl.concat([quiet.events.to_polars(), result.events.to_polars()]).height == len(result.events)
    assert pd.concat([quiet.events.to_pandas(), result.events.to_pandas()])["start"].dtype == float


def test_events_and_thrusters_are_still_tuples_and_pickle(result):
    copy = pickle.loads(pickle.dumps(result))
    assert isinstance(copy.events, tuple) and isinstance(copy.thrusters, tuple)
    assert (copy.events, copy.thrusters) == (tuple(result.events), tuple(result.thrusters))
    assert copy.events.to_polars().equals(result.events.to_polars())
