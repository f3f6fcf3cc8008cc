"""The worst news comes first, and what was not judged is not cleared. All logs are edits of the simulated boat."""

import pickle
from dataclasses import replace
from functools import cache

import model_files
import numpy as np
import pytest

import keelwatch
from keelwatch.alarms.events import ADVICE
from keelwatch.errors import ModelFileError
from keelwatch.simulate import boat, inject
from keelwatch.support.words import clock

NOISY = [f"sensor_{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]


@cache
def mission(seed=102, fault=None):
    return boat(seed=seed, fault=fault)


def edited(log, start=0, end=np.inf, **changes):
    """Each named channel is given a value, or a function of its own, from `start` to `end`."""
    channels = dict(log.channels)
    for name, change in changes.items():
        time, values = channels[name].time, channels[name].values
        changed = np.where((time >= start) & (time < end), change(values) if callable(change) else change, values)
        channels[name] = replace(channels[name], values=changed)
    return replace(log, channels=channels)


def without(log, *names):
    return replace(log, channels={name: channel for name, channel in log.channels.items() if name not in names})


def widened(log, seed):
    rng, time = np.random.default_rng(seed), log.channels["surge"].time
    return replace(
        log, channels={**log.channels, **{n: keelwatch.Channel(time, rng.normal(size=len(time))) for n in NOISY}}
    )


def assert_leads_with_a_leak(result, at):
    assert (result.verdict, result.advice, result.main_event.kind) == ("fault", "return", "leak")
    assert result.main_event.start == pytest.approx(at, abs=0.5)
    assert result.reason.startswith(f"A leak was detected at {clock(result.main_event.start)}")


def test_a_leak_leads_behind_twelve_dropouts():
    model = keelwatch.fit([widened(mission(seed), seed) for seed in range(5)])
    log = edited(edited(widened(mission(), 9), 60, **dict.fromkeys(NOISY[:12], np.nan)), 270, leak=1)
    assert_leads_with_a_leak(result := model.check(log), 270)
    assert len(result.events) > 1


def test_a_leak_leads_after_a_larger_event(boat_model):
    result = boat_model.check(edited(edited(mission(), 30, 150, esc_temperature=lambda hot: hot + 30), 270, leak=1))
    assert_leads_with_a_leak(result, 270)
    assert result.events[0].peak > result.main_event.peak


def test_a_leak_leads_during_a_sensor_fault(boat_model):
    result = boat_model.check(edited(edited(mission(), 30, 200, surge=np.nan), 150, 160, leak=1))
    assert_leads_with_a_leak(result, 150)
    assert any("surge" in event.channels and event.start < 150 for event in result.events)


def test_a_leak_leads_though_the_model_never_had_the_channel():
    model = keelwatch.fit([without(mission(seed), "leak") for seed in range(5)])
    assert_leads_with_a_leak(model.check(edited(mission(), 270, leak=1)), 270)


def test_a_fire_is_seen_under_commands_that_training_never_had(boat_model):
    noise = np.random.default_rng(0).normal(0, 0.1, len(mission().channels["current"].time))
    fire = {"current": 300 + noise, "esc_temperature": 150 + noise, "battery_voltage": 5 + noise}
    result = boat_model.check(edited(mission(), 240, throttle_left=3, throttle_right=3, **fire))
    assert (result.verdict, result.advice) == ("fault", "return")


def test_empty_channels_are_not_cleared_because_one_healthy_log_lacked_them():
    model = keelwatch.fit([without(mission(0), "leak", "current"), *map(mission, range(1, 12))])
    result = model.check(edited(mission(), leak=np.nan, current=np.nan))
    assert result.verdict != "healthy"
    assert "current" in result.reason


def test_a_log_cut_after_four_seconds_is_not_cleared(boat_model):
    result = boat_model.check(mission().between(0, 4))
    assert (result.verdict, result.advice) == ("inconclusive", None)


def test_a_model_does_not_clear_its_only_log():
    frozen = edited(mission(), 150, yaw_rate=3.21)
    result = keelwatch.fit([frozen]).check(frozen)
    assert result.verdict != "healthy"
    assert "fitted on this log" in result.reason


@pytest.mark.parametrize("threshold", [-1, 0, float("nan"), float("inf")])
def test_a_model_whose_threshold_was_edited_is_refused(boat_model, tmp_path, threshold):
    boat_model.save(tmp_path / "sound.kw")
    model_files.edited(
        tmp_path / "sound.kw",
        tmp_path / "edited.kw",
        lambda document: document["model"]["summary"]["calibration"]["thresholds"].update(method=threshold),
    )
    with pytest.raises(ModelFileError, match=r"edited\.kw"):
        keelwatch.load(tmp_path / "edited.kw")


def test_only_an_unknown_column_that_looks_alike_is_offered_for_a_missing_one(boat_model):
    lacking = without(mission(), "current")
    reason = boat_model.check(lacking).reason
    assert "refit without it" in reason
    assert not any(word in reason for word in ("rename", "heading", "north"))
    renamed = replace(lacking, channels={**lacking.channels, "current_a": mission().channels["current"]})
    assert "rename current_a to current" in boat_model.check(renamed).reason


def test_examples_never_soften_the_advice():
    healthy = [mission(seed) for seed in range(8)]
    examples = [
        keelwatch.Example(
            boat(seed=20 + n, fault="thrust-loss", severity=severity), "thrust-loss", severity=severity, start=150
        )
        for n, severity in enumerate((0.4, 0.6, 0.8, 0.95))
    ]
    plain, taught = keelwatch.fit(healthy), keelwatch.fit(healthy, faults=examples)
    for severity in (0.5, 0.7, 0.9):
        log = boat(seed=60, fault="thrust-loss", severity=severity)
        before, after = plain.check(log), taught.check(log)
        assert before.verdict == after.verdict == "fault"
        assert ADVICE.index(after.advice) >= ADVICE.index(before.advice)


def test_the_verdict_gives_a_fault_s_first_time_and_not_its_worst(boat_model):
    result = boat_model.check(
        edited(edited(mission(), 40, 44, current=lambda amps: amps + 12), 200, current=lambda amps: amps + 60)
    )
    first, *_, last = result.events
    assert first.start == pytest.approx(40, abs=2)
    assert last.peak > first.peak
    assert clock(first.start) in result.reason.partition(". ")[0]


@pytest.mark.parametrize("has_model", [True, False])
def test_a_result_pickles(boat_model, has_model):
    log = inject(mission(fault="leak"), "surge", "bias", size=2, start=60)
    result = boat_model.check(log) if has_model else keelwatch.check(log)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    np.testing.assert_array_equal(copy.traces.measured, result.traces.measured)
