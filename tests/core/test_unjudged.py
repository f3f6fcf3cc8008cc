"""A mission is healthy only where it was judged, and a leak is not lost to its channel's name."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import keelwatch
from keelwatch import Channel
from keelwatch.simulate import boat, rov


@cache
def dive():
    return rov(seed=3, duration=120)


def edited(change, prefix=""):
    channels = {name: change(c) if name.startswith(prefix) else c for name, c in dive().channels.items()}
    return replace(dive(), channels=channels)


def without(start, end):
    def change(channel):
        kept = (channel.time < start) | (channel.time > end)
        return Channel(channel.time[kept], channel.values[kept], channel.unit)

    return change


def repeated(channel):
    last = channel.values[channel.time < 60][-1]
    return Channel(channel.time, np.where(channel.time < 60, channel.values, last), channel.unit)


@pytest.mark.parametrize(
    ("change", "prefix", "cause"),
    [(without(65, 119), "", "are missing"), (without(65, 200), "RCOU", "are missing"), (repeated, "", "only repeats")],
    ids=["a gap", "the outputs stop", "the recorder repeats itself"],
)
def test_half_a_dive_does_not_clear_it(change, prefix, cause):
    result = keelwatch.check(edited(change, prefix))
    assert (result.verdict, result.advice) == ("inconclusive", None)
    assert result.reason.count(cause) == 1
    assert 0.5 < result.coverage < 0.6


@pytest.mark.parametrize("seed", [2, 6, 8])
def test_a_recorder_that_stalls_in_a_manoeuvre_blames_no_sensor(seed):
    log = rov(seed=seed, duration=120)
    assert not keelwatch.check(replace(log, channels={n: repeated(c) for n, c in log.channels.items()})).events


def test_a_stream_that_only_repeats_is_not_healthy():
    stream, log = keelwatch.stream(), edited(repeated)
    for start in range(0, 120, 7):
        stream.push(log.between(start, start + 7))
    assert (stream.status.verdict, stream.status.advice) == ("inconclusive", None)


def test_a_healthy_verdict_is_short_and_tells_of_a_gap():
    whole, holed = keelwatch.check(dive()), keelwatch.check(edited(without(95, 110)))
    assert (whole.verdict, holed.verdict) == ("healthy", "healthy")
    assert whole.reason.endswith(f"leaks, every thruster, buoyancy and {len(whole.checked) - 3} more.")
    assert "could not be judged" in holed.reason


def with_detector(name, dry, wet):
    log = boat(seed=1, duration=90)
    time = log.channels["surge"].time
    channels = {key: channel for key, channel in log.channels.items() if key != "leak"}
    return keelwatch.check(replace(log, channels=channels | {name: Channel(time, np.where(time < 60, dry, wet))}))


@pytest.mark.parametrize(
    ("name", "dry"),
    [("leak_ok", 1), ("no_leak", 1), ("leak_present", 0), ("leak_no_1", 0), ("WaterAlarm", 0), ("bilge_alarm", 0)],
)
def test_a_leak_is_found_under_any_name_and_polarity(name, dry):
    event = with_detector(name, dry, 1 - dry).main_event
    assert (event.kind, event.start) == ("leak", pytest.approx(60, abs=0.2))
    assert with_detector(name, dry, dry).verdict == "healthy"


@pytest.mark.parametrize(("name", "dry", "wet"), [("leak_raw", 1023, 223), ("leak", 255, 255), ("leak_ok", 0, 0)])
def test_a_detector_that_cannot_be_read_does_not_rule_out_a_leak(name, dry, wet):
    result = with_detector(name, dry, wet)
    assert "leaks" not in result.checked
    assert f"leaks (the dry reading of {name} is not known)" in result.unchecked


def test_an_alarm_about_the_water_outside_is_no_leak():
    assert with_detector("water_temp_alarm", 0, 1).verdict == "healthy"


@cache
def rov_model():
    return keelwatch.fit([rov(seed=seed, duration=120) for seed in range(5)])


def test_a_model_does_not_clear_a_vehicle_with_other_thrusters():
    heavy, stream = rov(seed=9, duration=120, frame="vectored-6dof"), rov_model().stream()
    result = rov_model().check(heavy)
    stream.push(heavy.between(0, 100))
    assert (result.verdict, stream.status.verdict) == ("inconclusive", "inconclusive")
    assert result.reason.count("has 8 thrusters, and the model was fitted on one with 6") == 1


def test_a_rewired_thruster_is_named_and_not_learned_beside_the_old_wiring():
    rewired = rov(seed=9, duration=120, backwards=(1, 2))
    result = rov_model().check(rewired)
    assert result.verdict != "healthy" and "output of thruster 5 has changed" in result.reason
    model = keelwatch.fit([rewired, *(rov(seed=seed, duration=120) for seed in range(5))])
    assert any("set up otherwise, than the rest: rov-9." in note for note in model.summary.notes)
    assert model.summary.calibration.peaks == rov_model().summary.calibration.peaks


@pytest.mark.parametrize(
    ("name", "is_offered"), [("water_temperature", False), ("esc_temprature", True), ("esc_temperature_c", True)]
)
def test_another_sensor_is_not_offered_for_a_missing_one(boat_model, name, is_offered):
    channels = dict(boat(seed=50, duration=60).channels)
    channels[name] = channels.pop("esc_temperature")
    reason = boat_model.check(keelwatch.Recording(channels)).reason
    assert "lacks 1 channel" in reason
    assert (f"rename {name}" in reason) == is_offered


def test_a_column_that_a_vehicle_file_already_uses_is_not_offered_for_a_missing_one(tmp_path):
    (path := tmp_path / "boat.toml").write_text('frame = "skid"\n[thrusters]\ncommands = ["pwm1", "pwm2"]\n')
    with pytest.raises(keelwatch.KeelwatchError, match=r"`pwm2`.*Log it"):
        keelwatch.check(keelwatch.Recording({"pwm1": Channel(np.arange(9.0), np.full(9, 1500.0))}), vehicle=path)


def test_a_tables_own_temperature_is_held_to_its_limit():
    log = boat(seed=50, duration=60)
    hot = keelwatch.simulate.inject(log, "esc_temperature", "bias", size=100, start=30)
    assert "overheating" not in " ".join(keelwatch.check(log).unchecked)
    assert keelwatch.check(hot).main_event.kind == "overheating"
