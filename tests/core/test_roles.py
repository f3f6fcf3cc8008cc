import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.errors import UsageError
from keelwatch.signals.filters import Smoother
from keelwatch.signals.roles import assign_roles, full_turn
from keelwatch.signals.survey import survey


def mission(seed):
    rng, time = np.random.default_rng(seed), np.arange(600.0)
    columns = {
        "time": time,
        "a": time * 3 + 5,
        "b": np.full(600, 10.0 + seed),
        "c": (time * 7 + rng.normal(size=600)) % 360,
        "d": 10 * seed + np.sin(time / 300) + rng.normal(0, 0.05, 600),
        "e": np.zeros(600),
        "f": np.full(600, np.nan),
        "g": rng.normal(size=600),
        "trim_alarm_offset": np.zeros(600),
        **{name: rng.normal(size=600) for name in ("thr_left", "servo_current", "lat", "yaw", "yaw_rate", "label")},
    }
    return keelwatch.read(pl.DataFrame(columns))


def roles(**wishes):
    found = assign_roles(survey([mission(seed) for seed in range(3)]), **wishes)
    return {name: str(role) for name, (role, _) in found.items()}


@pytest.mark.parametrize(
    ("name", "role"),
    {
        "a": "clock",
        "b": "setting",
        "c": "angle",
        "d": "wanderer",
        "e": "flag",
        "g": "response",
        "trim_alarm_offset": "flag",
        "thr_left": "command",
        "servo_current": "response",
        "lat": "position",
        "yaw": "angle",
        "yaw_rate": "response",
    }.items(),
)
def test_roles_follow_behaviour_and_names(name, role):
    assert roles()[name] == role


def test_a_channel_worked_out_from_a_command_is_one_too():
    throttle, noise = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    force = 40 * throttle * np.abs(throttle)
    table = pl.DataFrame({"throttle": throttle, "force": force, "load_cell": force + 0.05 * noise})
    found = assign_roles(survey([keelwatch.read(table, rate=10)]))
    assert (found["force"][0], found["load_cell"][0]) == ("command", "response")


def test_labels_and_empty_columns_are_never_judged():
    assert roles().get("label", "ignored") == "ignored"
    assert roles().get("f", "dead") == "dead"


def test_the_user_overrules():
    found = roles(commands=["G"], ignore=["yaw*"], roles={"lat": "response"})
    assert [found[name] for name in ("g", "thr_left", "yaw_rate", "lat")] == [
        "command",
        "response",
        "ignored",
        "response",
    ]


@pytest.mark.parametrize("wishes", [{"commands": ["rudder"]}, {"roles": {"g": "captain"}}])
def test_a_wish_that_cannot_be_met_is_an_error(wishes):
    with pytest.raises(UsageError, match=r"rudder|captain"):
        roles(**wishes)


@pytest.mark.parametrize("turn", [360, 2 * np.pi, 65536])
def test_a_turn_is_measured_from_the_wraps(turn):
    assert full_turn([np.arange(500) * 0.0137 * turn % turn]) == pytest.approx(turn)


@pytest.mark.parametrize(
    ("name", "role"),
    {
        "thr_amps": "response",
        "alt_current": "response",
        "alt_error": "response",
        "BallastPos": "response",
        "bearing_temp": "wanderer",
        "motor_wind_temp": "wanderer",
        "steering": "command",
        "rudder": "command",
        "c_fin": "command",
        "/joy.axes[0]": "command",
        "lights1": "setting",
        "cameraTilt": "setting",
        "tetherTurns": "setting",
        "satellites_visible": "setting",
        "mahConsumed": "clock",
        "localPosition.x": "position",
    }.items(),
)
def test_a_word_for_a_measurement_outranks_the_others(name, role):
    log = keelwatch.read(pl.DataFrame({name: np.random.default_rng(0).normal(size=200)}), rate=10)
    assert assign_roles(survey([log]))[name][0] == role


def test_what_only_rises_is_a_clock_only_if_its_pace_is_even():
    time = np.arange(600.0)
    found = assign_roles(survey([keelwatch.read(pl.DataFrame({"a": 3 * time, "b": 1 - np.exp(-time / 200)}), rate=1)]))
    assert (found["a"][0], found["b"][0]) == ("clock", "wanderer")


def test_the_data_tells_a_command_from_its_feedback():
    rng = np.random.default_rng(0)
    asked = np.repeat(rng.normal(size=100), 20)
    followed = Smoother(3)(np.r_[0, asked[:-1]][:, None])[:, 0] + rng.normal(0, 0.01, 2000)

    def found(first, second):
        log = keelwatch.read(pl.DataFrame({first: asked, second: followed}), rate=10)
        return [assign_roles(survey([log]))[name][0] for name in (first, second)]

    assert found("rudder_cmd", "rudder") == found("u", "w") == ["command", "response"]
