"""Each thruster's health, on simulated vehicles whose faults are known."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import keelwatch
from keelwatch.logs.recording import Channel, Recording
from keelwatch.simulate import rov
from keelwatch.simulate.rov_body import Body, allocation, drive, euler_angles, thrust
from keelwatch.vehicle.frames import FRAMES

dive = cache(rov)


def failed(result):
    return {each.number: each.state for each in result.thrusters if each.state not in ("ok", "unknown")}


def blames(result):
    return [event.part for event in result.events if event.kind.endswith("thruster")]


def edited(log, edits):
    """The log with some channels' values replaced, by functions of their times and values."""
    changed = {name: replace(c := log.channels[name], values=edit(c.time, c.values)) for name, edit in edits.items()}
    return replace(log, channels={**log.channels, **changed})


@pytest.mark.parametrize(
    ("frame", "number", "state", "share", "advice"),
    [
        ("vectored", 5, "weak", 0.5, "repair"),
        ("vectored", 2, "dead", 0, "return"),
        ("vectored", 3, "reversed", -1, "return"),
        ("vectored", 6, "reversed", -1, "return"),
        ("vectored-6dof", 7, "dead", 0, "return"),
        ("bluerov1", 5, "weak", 0.5, "repair"),
        ("simplerov-4", 1, "reversed", -1, "return"),
    ],
)
def test_the_failing_thruster_is_named_with_its_share(frame, number, state, share, advice):
    result = keelwatch.check(rov(seed=number, frame=frame, fault=f"{state}-thruster", thruster=number, onset=0))
    found = result.thrusters[number - 1]
    assert (failed(result), result.advice) == ({number: state}, advice)
    assert found.interval[0] <= share <= found.interval[1] < 1
    assert result.reason.startswith(f"Thruster {number} ({found.name}) has ")


def test_the_verdict_says_since_when_and_what_to_do():
    result = keelwatch.check(dive(seed=1, fault="weak-thruster", onset=70))
    assert result.reason.startswith("Thruster 5 (vertical, right) has given about half its thrust since 1:")
    assert result.action == "Surface when convenient, and check its propeller."
    assert result.thrusters[4].since == pytest.approx(70, abs=15) and result.events[0].start > 70
    history = result.thruster_history
    assert np.nanmin(history.share[history.time < 70, 4]) > 0.8 and history.share[-1, 4] < 0.65


@pytest.mark.parametrize("fault", [None, "flooding", "frozen-depth", "depth-drift", "compass-interference"])
def test_no_thruster_is_blamed_for_another_fault(fault):
    result = keelwatch.check(dive(seed=3, fault=fault))
    assert not blames(result) and {each.state for each in result.thrusters} == {"ok"}


def test_a_stuck_gyro_is_not_taken_for_a_thruster():
    log = edited(dive(seed=3, fault=None), {"IMU.GyrZ": lambda time, rate: np.where(time < 60, rate, 0.3)})
    assert not blames(keelwatch.check(log))


def test_all_thrusters_stopping_is_one_event_to_the_end():
    result = keelwatch.check(dive(seed=2, fault="all-stop"))
    assert (result.main_event.kind, result.advice, blames(result)) == ("lost propulsion", "return", [])
    assert 90 < result.main_event.start < 115 and result.main_event.end > 179


def test_a_failed_current_sensor_is_not_a_loss_of_propulsion():
    log = edited(dive(seed=3, fault=None), {"BAT.Curr": lambda time, amps: np.where(time < 90, amps, 0.0)})
    assert not [event for event in keelwatch.check(log).events if event.part.startswith(("propulsion", "thruster "))]


def test_an_esc_says_what_to_check_and_its_silence_alone_blames_nothing():
    dead = keelwatch.check(rov(seed=2, fault="dead-thruster", thruster=3, esc=True))
    assert failed(dead) == {3: "dead"} and dead.action.endswith("its ESC and its wiring.")
    weak = rov(seed=1, fault="weak-thruster", onset=0, esc=True)
    fouled = edited(weak, {"ESC5.Curr": lambda _, amps: 1.8 * amps, "ESC5.RPM": lambda _, rpm: 0.7 * rpm})
    assert "weed or line" in keelwatch.check(fouled).action
    healthy = rov(seed=3, esc=True)
    for start in (0, 90):
        mute = dict.fromkeys(["ESC3.Curr", "ESC3.RPM"], lambda time, values, start=start: values * (time < start))
        result = keelwatch.check(edited(healthy, mute))
        assert not blames(result) and ("ESC 3 does not report its current." in result.reason) == (start == 0)


def flown_by_hand(axes, shares):
    """A vectored ROV with no autopilot, whose pilot uses only some axes and damps any turn."""
    rng, factors = np.random.default_rng(0), np.array([each.factors for each in FRAMES["vectored"]], dtype=float)
    body, rows = Body(0, 30, 0.05), []
    for step in range(2400):
        if step % 120 == 0:
            demand = np.eye(6)[axes[step // 120 % len(axes)]] * rng.choice([-1, 1]) * rng.uniform(0.25, 0.45)
        efforts = factors @ (demand - np.eye(6)[5] * 0.15 * body.velocity[5])
        body.push(allocation(factors) @ (thrust(drive(efforts)) * shares), 2, rng.normal(0, 1, 3))
        rows.append([*(1500 + 400 * efforts), np.degrees(euler_angles(body.attitude)[0]), *body.velocity[3:]])
    names = [*(f"RCOU.C{n}" for n in range(1, 7)), "ATT.Roll", "IMU.GyrX", "IMU.GyrY", "IMU.GyrZ"]
    channels = {n: Channel(np.arange(2400) / 20, v) for n, v in zip(names, np.array(rows).T, strict=True)}
    parameters = {"FRAME_CONFIG": 1} | {f"MOT_{n}_DIRECTION": 1 for n in range(1, 7)}
    return Recording(channels, platform="ArduSub", parameters=parameters)


def test_driving_only_ahead_leaves_two_suspects_and_names_the_manoeuvre():
    result = keelwatch.check(flown_by_hand([0, 0, 5], [0.3, 1, 1, 1, 1, 1]))
    assert failed(result) == {1: "suspect", 3: "suspect"} and result.reason.startswith("Thruster 1 or 3 has")
    assert "slide sideways" in result.action


def test_thrusters_that_were_not_used_are_not_cleared():
    result = keelwatch.check(flown_by_hand([0, 1, 5], np.ones(6)))
    assert [each.state for each in result.thrusters] == ["ok"] * 4 + ["unknown"] * 2
    assert result.verdict == "inconclusive" and "dive and climb" in result.reason


def test_a_dead_vertical_thruster_shows_with_no_autopilot_to_fight_it():
    assert list(failed(keelwatch.check(flown_by_hand([2, 0, 1], [1, 1, 1, 1, 1, 0])))) == [6]


def test_a_model_sees_a_smaller_loss_and_needs_no_parameters():
    model = keelwatch.fit([rov(seed=seed, duration=120) for seed in (3, 7, 8, 9)])
    log = rov(seed=4, fault="weak-thruster", severity=0.25, onset=0, duration=240)
    alone = keelwatch.check(log)
    assert not blames(alone) and "Thruster 5 (vertical, right) seems to give about" in alone.reason
    assert failed(model.check(log)) == {5: "weak"}
    remembered = replace(model, vehicle=alone.vehicle)
    assert failed(remembered.check(replace(log, parameters={}))) == {5: "weak"}


def rudder_boat(works):
    """Holds a heading that changes every 30 s. `works` turns the time and the helm into the rudder's angle."""
    rng, heading, rate, rows = np.random.default_rng(0), 0.0, 0.0, []
    for step, target in enumerate(np.repeat(np.cumsum(rng.choice([-70, 50], 10)), 300)):
        helm = np.clip(((target - heading + 180) % 360 - 180) / 40, -1, 1)
        rate += (12 * works(step / 10, helm) - rate) / 15
        heading += rate / 10
        rows.append([0.6, helm, 1.3 + rng.normal(0, 0.02), rate + rng.normal(0, 0.3)])
    names = ("throttle", "steering", "speed", "yaw_rate")
    return Recording({n: Channel(np.arange(3000) / 10, v) for n, v in zip(names, np.array(rows).T, strict=True)})


@pytest.mark.parametrize("angle", [0, 0.4])
def test_a_loose_or_jammed_rudder_is_lost_steering(angle):
    result = keelwatch.check(rudder_boat(lambda time, helm: helm if time < 145 else angle))
    (event,) = (event for event in result.events if event.kind == "lost steering")
    assert event is result.main_event and 145 < event.start < 200 and result.advice == "return"
    sound = keelwatch.check(rudder_boat(lambda time, helm: helm))
    assert not sound.events and "the steering" in sound.checked


@pytest.mark.parametrize("parameters", [True, False])
def test_a_stream_agrees_with_check_however_the_log_is_cut(parameters):
    log = dive(seed=1, fault="weak-thruster", onset=70)
    log = log if parameters else replace(log, parameters={})
    whole, stream, events = keelwatch.check(log), keelwatch.stream(), []
    cuts = np.unique([0, *np.random.default_rng(0).uniform(0, 180, 150), 181])
    for start, end in pairwise(cuts):
        events += stream.push(log.between(start, end))
    closed = [event for event in events + stream.close() if event.state == "closed"]
    assert closed == list(whole.events) and stream.status.thrusters == whole.thrusters and closed
