import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.simulate.tank import thruster


def means(log, *names):
    return [log.channels[name].values.mean() for name in names]


def test_current_follows_the_square_of_speed_at_any_voltage():
    (i1, n1), (i2, n2) = (means(thruster(battery=volts, duration=5), "current", "rpm") for volts in (20, 32))
    assert n2 > 1.4 * n1
    assert i2 / i1 == pytest.approx((n2 / n1) ** 2, rel=0.01)


def test_unbalance_shakes_once_a_revolution():
    log = thruster(fault="breakage-2cm", duration=5)
    spectrum = np.abs(np.fft.rfft(log.channels["vibration"].values))
    assert spectrum.argmax() / 5 == pytest.approx(means(log, "rpm")[0] / 60, abs=0.2)


def test_a_run_is_its_healthy_twin_until_the_onset():
    healthy, faulty = thruster(seed=3, duration=6), thruster(seed=3, duration=6, fault="net", onset=4)
    for name, channel in healthy.channels.items():
        np.testing.assert_array_equal(channel.values[:4000], faulty.channels[name].values[:4000])
    assert means(faulty.between(5, 6), "current")[0] > 1.5 * means(healthy, "current")[0]


def test_the_battery_sags_as_the_throttle_opens():
    channels = thruster(vary_throttle=True).channels
    assert np.corrcoef(channels["throttle"].values, channels["rpm"].values)[0, 1] > 0.95
    assert np.corrcoef(channels["throttle"].values, channels["battery_voltage"].values)[0, 1] < -0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fault": "kelp"}, "no fault 'kelp'"),
        ({"onset": 3}, "needs a fault"),
        ({"fault": "net", "onset": 25}, "within the run"),
        ({"case": 3}, "1 or 2"),
        ({"battery": 0}, "voltage"),
        ({"duration": float("nan")}, "duration"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(keelwatch.KeelwatchError, match=cause):
        thruster(**options)


def test_the_command_writes_what_the_function_returns(cli, tmp_path):
    path = tmp_path / "run.csv"
    assert cli("simulate", "thruster", "-o", path, "--fault", "net", "--case", 2, "--duration", 2).returncode == 0
    made = thruster(fault="net", case=2, duration=2)
    np.testing.assert_allclose(pl.read_csv(path)["current [A]"], made.channels["current"].values)
