"""With a model, the matched filter names the weak side of a skid-steered boat."""

from itertools import pairwise

import numpy as np
import pytest
from contract import outline, streamed

import keelwatch
from keelwatch.checks.thrusters import faults
from keelwatch.simulate import boat
from keelwatch.simulate.injection import inject


@pytest.fixture(autouse=True)
def blind_balance(monkeypatch):
    """The simulated boat is easy for the balance of moments, which would otherwise take the credit."""
    monkeypatch.setattr(faults.Group, "scores", lambda self, losses: np.zeros((len(losses.loss), 2)))


def blames(result):
    return [(event.kind, event.part) for event in result.events if event.kind.endswith("thruster")]


@pytest.mark.parametrize("place", [0, 1])
def test_the_weak_side_is_named_with_its_share(boat_model, place):
    result = boat_model.check(boat(seed=30, duration=150, shares=(0.5, 1) if place == 0 else (1, 0.5)))
    weak, sound = result.thrusters[place], result.thrusters[1 - place]
    assert (
        blames(result) == [("weak thruster", f"thruster {weak.number}")] and result.main_event.kind == "weak thruster"
    )
    assert (weak.state, sound.state) == ("weak", "ok") and weak.interval[0] < 0.5 < weak.interval[1] < 1
    assert result.thruster_history.share[-1] == pytest.approx([each.share for each in result.thrusters], abs=0.02)


def test_any_chunks_give_the_same_events_and_state(boat_model):
    log = boat(seed=31, duration=150, fault="thrust-loss", onset=60, severity=0.6)
    result, stream = boat_model.check(log), boat_model.stream()
    assert blames(result) == [("weak thruster", "thruster 1")] and 58 < result.thrusters[0].since < 75
    cuts = [-1, *np.sort(np.random.default_rng(0).uniform(0, 150, 150)), 151]
    chunks = [log.between(start, end) for start, end in pairwise(cuts)]
    assert sorted(outline(streamed(boat_model, chunks))) == sorted(outline(result.events))
    for chunk in chunks:
        stream.push(chunk)
    stream.close()
    assert list(stream.status.thrusters) == list(result.thrusters)


@pytest.mark.parametrize(
    "condition",
    [
        {},
        {"fault": "fouling"},
        {"fault": "speed-bias"},
        {"fault": "frozen-gyro"},
        {"fault": "speed-bias", "severity": -1.0},
        {"drag": 1.6, "payload_current": 2.0},
        {"shares": (0.6, 0.6)},
    ],
)
def test_what_slows_both_sides_blames_neither(boat_model, condition):
    assert not blames(boat_model.check(boat(seed=32, duration=150, **condition)))


@pytest.mark.parametrize("seed", [101, 106, 107, 108])
def test_two_weak_thrusters_are_not_taken_for_one_in_a_long_turn(boat_model, seed):
    assert not blames(boat_model.check(boat(seed=seed, duration=200, shares=(0.5, 0.5))))


@pytest.mark.parametrize(("seed", "bias"), [(103, -15), (108, 15)])
def test_the_gyro_alone_cannot_name_a_side(boat_model, seed, bias):
    log = inject(boat(seed=seed, duration=200), "yaw_rate", "bias", size=bias, start=60)
    assert not blames(boat_model.check(log))


def test_a_poor_model_does_not_overrule_the_balance():
    model = keelwatch.fit([boat(seed=seed, duration=120, autopilot=True) for seed in range(3)])
    for seed, drag in (114, 2), (119, 4):
        result = model.check(boat(seed=seed, duration=150, autopilot=True, drag=drag))
        assert result.verdict == "fault" and not blames(result)


def test_the_finding_clears_when_the_thruster_is_seen_to_be_sound(boat_model):
    weak, sound = (boat(seed=33, duration=300, shares=(share, 1)) for share in (0.5, 1))
    stream = boat_model.stream()
    stream.push(weak.between(0, 80))
    assert stream.status.thrusters[0].state == "weak"
    stream.push(sound.between(80.05, 300))
    assert stream.status.thrusters[0].state != "weak"
