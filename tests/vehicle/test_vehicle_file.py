"""The vehicle file: what it can say, and the error for each mistake in one."""

import tomllib

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.errors import KeelwatchError, UsageError
from keelwatch.simulate import boat, rov
from keelwatch.vehicle.file import load_vehicle

FILE = """frame = "skid"
[thrusters]
commands = ["pwm_left", "pwm_right"]
neutral = 1500
full = 1900
reversed = [1]
[channels]
surge = "u [kn]"
yaw_rate = "-r [deg/s]"
heading = "hdg [deg]"
"""


def table(**options):
    """A boat whose left output is reversed, whose speed is in knots, and whose turns count to the left."""
    log = boat(**options)
    values = {name: channel.values for name, channel in log.channels.items()}
    columns = {"pwm_left": 1500 - 400 * values["throttle_left"], "pwm_right": 1500 + 400 * values["throttle_right"]}
    columns |= {"u": values["surge"] * 1.944, "r": -values["yaw_rate"], "hdg": values["heading"]}
    return pl.DataFrame({"time": log.channels["surge"].time, **columns})


@pytest.fixture
def written(tmp_path):
    def write(text=FILE):
        (path := tmp_path / "boat.toml").write_text(text, encoding="utf-8")
        return path

    return write


def test_a_frame_and_its_own_factors_give_the_same_answer(written):
    log = table(seed=2, fault="thrust-loss", severity=0.6, onset=0)
    factors = FILE.replace('frame = "skid"\n[thrusters]', "[thrusters]\nforward = [1, 1]\nyaw = [0.3, -0.3]")
    stock, custom = (keelwatch.check(log, vehicle=written(text)) for text in (FILE, "\ufeff" + factors))
    assert [each.state for each in stock.thrusters] == [each.state for each in custom.thrusters] == ["weak", "ok"]
    assert stock.thrusters[0].share == custom.thrusters[0].share == pytest.approx(0.4, abs=0.12)
    assert [each.name for each in custom.thrusters] == ["forward, left", "forward, right"]


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('"skid"', '"skidd"', "no frame `skidd`. Perhaps `skid`"),
        ('"skid"', "skid", "not TOML"),
        ('"skid"', '"vectored"', "`commands` has 2 values, but the frame `vectored` needs 6"),
        ('frame = "skid"', "", "does not say how the thrusters are laid out"),
        ("[thrusters]", "[thruster]", "Perhaps `thrusters`"),
        ("[thrusters]", "[thrusters]\nyaw = [1, -1]", "Keep one or the other"),
        ("reversed", "reverse", "Perhaps `reversed`"),
        ("[1]", "[0]", "numbers from 1 to 2"),
        ("full = 1900", "", "only one of `neutral` and `full`"),
        ("1900", "1500", "both 1500"),
        ("1900", '"1900"', "without quotes"),
        ("1900", "nan", "numbers"),
        ('"pwm_left"', '"-pwm_left"', "in `reversed` instead"),
        ('"pwm_left"', '"pwm_right"', "given for both"),
        ("yaw_rate", "yawrate", "Perhaps `yaw_rate`"),
        ("[kn]", "[knts]", "`knts` is not a unit of forward speed .* kn"),
        ("[kn]", "[deg]", "not a unit of forward speed"),
        ('"u [kn]"', "3", "Give a channel in quotes"),
        (FILE, "", "empty"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_remedy(written, right, wrong, said):
    with pytest.raises(UsageError, match=f"boat.toml.*{said}"):
        load_vehicle(written(FILE.replace(right, wrong)))


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('"hdg', '"hdng', "names `hdng`.*Perhaps `hdg`"),
        ('"-r', '"r', 'Write yaw_rate = "-r \\[deg/s\\]"'),
        ('"u', '"-u', 'Write surge = "u \\[kn\\]"'),
        ('"hdg', '"-hdg', "opposite senses"),
        ("-r [deg/s]", "-r", "differ by a factor of 5[678]"),
        ("neutral = 1500\nfull = 1900", "neutral = 0\nfull = 1", "Correct `neutral` and `full`"),
    ],
)
@pytest.mark.parametrize("use", [keelwatch.check, keelwatch.fit])
def test_a_file_that_the_log_contradicts_is_refused(written, use, right, wrong, said):
    with pytest.raises(KeelwatchError, match=f"boat.toml.*{said}"):
        use(table(seed=1), vehicle=written(FILE.replace(right, wrong)))


def test_wrong_directions_are_refused_with_the_right_ones(written):
    log = rov(seed=4, backwards=(truly := [1, 3, 6]))
    with pytest.raises(UsageError, match=rf"Try reversed = \{truly}"[:-1]):
        keelwatch.check(log, vehicle=written(f'frame = "vectored"\n[thrusters]\nreversed = {sorted({*truly} ^ {2})}'))


@pytest.mark.parametrize("fault", ["reversed-thruster", "flooding", "all-stop", "depth-drift"])
def test_a_fault_is_not_taken_for_a_mistake_in_the_file(written, fault):
    log = rov(seed=4, fault=fault, onset=10, duration=90, backwards=(truly := [1, 3, 6]))
    result = keelwatch.check(log, vehicle=written(f'frame = "vectored"\n[thrusters]\nreversed = {truly}'))
    assert result.reason == keelwatch.check(log).reason


def test_inspect_drafts_a_file_that_works_and_never_replaces_one(tmp_path, cli):
    log = table(seed=1).select("time", 3000 - pl.col("pwm_left"), "pwm_right", yaw_rate=-pl.col("r"), heading="hdg")
    log = log.rename({log.columns[1]: 'pwm "left"'}).select("time", "pwm_right", 'pwm "left"', "yaw_rate", "heading")
    log.write_csv(path := tmp_path / "run.csv")
    assert cli("inspect", path, "--draft", draft := tmp_path / "boat.toml").returncode == 0
    assert tomllib.loads(text := draft.read_text())["thrusters"]["commands"] == ['pwm "left"', "pwm_right"]
    assert "Frame: skid, from the vehicle file" in cli("inspect", path, "--vehicle", draft).stdout
    assert np.allclose([each.share for each in keelwatch.check(path, vehicle=draft).thrusters], 1, atol=0.1)
    assert cli("inspect", path, "--draft", draft).returncode == 2 and draft.read_text() == text
