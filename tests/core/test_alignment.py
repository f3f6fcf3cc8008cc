from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelwatch import Channel, Recording
from keelwatch.errors import LimitError
from keelwatch.signals.align import Aligner, align
from keelwatch.signals.frames import Frames
from keelwatch.signals.layout import Column, Layout
from keelwatch.vehicle.roles import Role


def column(name, role=Role.RESPONSE, hold=2.5, wave=0):
    return Column(name, role, "", hold, wave, resolution=0.0, turn=0.0, optional=False)


def recording(**channels):
    return Recording({name: Channel(*map(np.array, pair)) for name, pair in channels.items()})


@given(st.integers(0, 999), st.lists(st.floats(0, 40), max_size=12).map(sorted))
def test_any_chunking_of_several_clocks_matches_a_plain_loop(seed, cuts):
    rng = np.random.default_rng(seed)
    channels = {}
    for name, size in {"dense": 300, "sparse": 15}.items():
        time = np.r_[0, np.sort(rng.integers(1, 4000, size)) / 100, 40]
        channels[name] = time, np.where(rng.random(size + 2) < 0.2, np.nan, rng.normal(size=size + 2))
    log, aligner = recording(**channels), Aligner(Layout(1.0, (column("dense"), column("sparse"))))
    blocks = [block for span in pairwise([0, *cuts, 41]) for block in aligner.push(log.between(*span))]
    frames = Frames.join([*blocks, *aligner.close()])

    def by_hand(time, values, now):
        time, values = time[~np.isnan(values) & (time <= now)], values[~np.isnan(values) & (time <= now)]
        if not len(time) or now - time[-1] > 2.5:
            return np.nan
        return values[time > now - 1].mean() if time[-1] > now - 1 else values[-1]

    assert frames.time.tolist() == list(range(41))
    np.testing.assert_allclose(frames.values, [[by_hand(*pair, t) for pair in channels.values()] for t in range(41)])


def test_fast_samples_are_kept_whole():
    time = np.arange(301) / 1000
    frames = align(recording(shake=(time, np.arange(301.0))), Layout(0.1, (column("shake", wave=100),)))
    np.testing.assert_array_equal(frames.waves[0][1:], np.arange(1, 301).reshape(3, 100))
    assert np.isnan(frames.values[0, 0])


def test_idle_time_keeps_only_flags():
    layout = Layout(1.0, (column("armed", Role.ARMED, np.inf), column("leak", Role.FLAG, np.inf), column("speed")))
    time = np.arange(6.0)
    frames = align(recording(armed=([1.0, 2, 4], [0.0, 1, 0]), leak=([0.0], [0.0]), speed=(time, time)), layout)
    assert frames.idle.tolist() == [True, True, False, False, True, True]
    np.testing.assert_array_equal(frames.values[:, 1:].T, [[0] * 6, [np.nan, np.nan, 2, 3, np.nan, np.nan]])


def test_a_flag_raised_in_the_last_moment_gets_a_row():
    layout, time = Layout(1.0, (column("leak", Role.FLAG, np.inf), column("speed"))), np.arange(4.0)
    assert align(recording(leak=([0, 3.2], [0.0, 1]), speed=(time, time)), layout).values[-1, 0] == 1
    assert len(align(recording(leak=([0, 3.2], [0.0, 0]), speed=(time, time)), layout)) == 4


def test_a_stamp_from_1970_is_refused():
    with pytest.raises(LimitError, match="wrong time stamp"):
        align(recording(speed=([0, 1.7e9, 1.7e9 + 1], [1.0, 2, 3])), Layout(1.0, (column("speed"),)))
