import numpy as np
import pytest

import keelwatch
from keelwatch.errors import UsageError
from keelwatch.simulate.submersible import AFFECTED, dive, failure_time


def test_a_dive_has_the_papers_size():
    log = dive()
    depth = log.channels["position_depth"]
    assert len(log.channels) - 1 == 52
    assert len(depth.time) == 83_856
    assert set(np.diff(depth.time)) == {0.5}
    assert np.interp(failure_time(), depth.time, depth.values) == pytest.approx(2100, abs=1)
    assert sum(np.ptp(channel.values) == 0 for channel in log.channels.values()) == 32
    assert len(dive(duration=200, channels=294).channels) - 1 == 294


@pytest.mark.parametrize("seed", range(3))
def test_the_failure_reaches_six_channels_from_its_onset(seed):
    healthy, faulty = (dive(seed=seed, duration=1000, fault=fault, onset=600) for fault in (None, "valve-box"))
    changed = {name: c.time[c.values != healthy.channels[name].values] for name, c in faulty.channels.items()}
    assert {name for name, times in changed.items() if len(times)} == set(AFFECTED)
    assert all(600 <= changed[name][0] < 610 for name in AFFECTED)


def test_seeds_differ_and_repeat():
    one, again, other = (dive(seed=seed, duration=200).channels["tank_pressure"].values for seed in (1, 1, 2))
    assert (one == again).all()
    assert (one != other).mean() > 0.9


@pytest.mark.parametrize(
    "wrong", [{"fault": "leak"}, {"channels": 60}, {"duration": 3}, {"fault": "valve-box", "onset": 1e6}]
)
def test_impossible_dives_are_refused(wrong):
    with pytest.raises(UsageError):
        dive(**wrong)


def test_the_command_writes_a_log_and_says_when_it_fails(cli, tmp_path):
    run = cli("simulate", "dive", "--duration", 200, "--fault", "valve-box", "-o", tmp_path / "dive.csv")
    assert f"fails at {failure_time(duration=200):g} s" in run.stderr
    assert len(keelwatch.read(tmp_path / "dive.csv").channels) == 53
