import numpy as np
import pytest

import keelwatch
from keelwatch.errors import UsageError
from keelwatch.simulate import boat, rov
from keelwatch.vehicle.frames import ARDUSUB_FRAMES


def values(log, name):
    return log.channels[name].values


@pytest.mark.parametrize("frame", ARDUSUB_FRAMES)
def test_every_frame_holds_its_depth_and_stays_level(frame):
    log = rov(seed=4, duration=90, frame=frame)
    assert np.ptp(values(log, "CTUN.DAlt")) > 0.5
    assert np.abs(values(log, "CTUN.Alt") - values(log, "CTUN.DAlt")).max() < 0.7
    assert np.abs(values(log, "ATT.Roll")).max() < 15


def test_a_weak_thruster_shows_in_its_output_and_not_in_the_depth():
    sound, weak = rov(seed=1), rov(seed=1, fault="weak-thruster", thruster=6, onset=60)
    np.testing.assert_array_equal(values(sound, "RCOU.C6")[:600], values(weak, "RCOU.C6")[:600])
    effort = [np.abs(values(log, "RCOU.C6")[600:] - 1500).mean() for log in (sound, weak)]
    assert effort[1] > 1.2 * effort[0]
    assert np.abs(values(sound, "CTUN.Alt") - values(weak, "CTUN.Alt")).max() < 0.3


def test_the_written_log_reads_back_the_same(cli, tmp_path):
    path = tmp_path / "dive.BIN"
    for _ in range(2):  # it may replace its own file
        assert cli("simulate", "rov", "-o", path, "--duration", 20, "--fault", "leak", "--esc").returncode == 0
    read, made = keelwatch.read(path), rov(duration=20, fault="leak", esc=True)
    assert (read.platform, read.parameters) == ("ArduSub", made.parameters)
    for name in (name for name in made.channels if "." in name):
        np.testing.assert_allclose(values(read, name), values(made, name), rtol=1e-6)
    assert keelwatch.check(path).main_event.start == pytest.approx(10, abs=0.11)


def test_a_real_log_is_never_written_over(cli, tmp_path):
    (path := tmp_path / "00000001.BIN").write_bytes(b"\xa3\x95\x80 a real dive")
    assert cli("simulate", "rov", "-o", path, "--duration", 5).returncode == 2
    assert path.read_bytes().endswith(b"a real dive")


@pytest.mark.parametrize("options", [{"frame": "skid"}, {"fault": "rust"}, {"fault": "dead-thruster", "thruster": 7}])
def test_what_cannot_be_simulated_is_refused(options):
    with pytest.raises(UsageError):
        rov(**options)


def test_under_an_autopilot_a_boats_loss_of_thrust_shows_in_the_throttles():
    def effect(name, **options):
        sound, weak = boat(seed=1, **options), boat(seed=1, fault="thrust-loss", **options)
        return np.mean(values(weak, name)[1500:] - values(sound, name)[1500:])

    assert abs(effect("yaw_rate", autopilot=True)) < abs(effect("yaw_rate")) / 10
    assert effect("throttle_left") == 0
    assert effect("throttle_left", autopilot=True) > 0.03
