"""The default method against faults whose kind, place and size are known."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.errors import ChannelError
from keelwatch.simulate import boat, inject
from keelwatch.simulate.export import as_table

QUIET = 102


def test_a_weak_thruster_is_named_with_its_loss(boat_model):
    event = boat_model.check(boat(seed=QUIET, fault="thrust-loss")).events[0]
    assert 150 < event.start < 165
    evidence = next(item for item in event.evidence if item.kind == "effect")
    assert evidence.channel == "throttle_left"
    # Thrust goes with the square of the throttle, so 60% of the thrust is about 77% of the throttle.
    assert evidence.expected / evidence.measured == pytest.approx(0.77, abs=0.12)


def test_a_bias_is_timed_and_measured_in_the_channels_unit(boat_model):
    result = boat_model.check(inject(boat(seed=QUIET), "current", "bias", size=9, start=100, end=130))
    (event,) = result.events
    assert (event.start, event.end) == (pytest.approx(100, abs=1), pytest.approx(130, abs=2))
    first = event.evidence[0]
    assert (first.channel, first.unit) == ("current", "A")
    # These are the values of its worst moment, when the noise adds to the bias.
    assert 8.5 < first.measured - first.expected < 12
    assert result.blame(100, 130)[0] == "current"
    assert "current" in result.blame(120, 125)[:2]
    assert sorted(result.blame(0, 1)) == sorted(boat(duration=1).channels)


def test_added_noise_is_a_change_of_spread(boat_model):
    first = boat_model.check(inject(boat(seed=QUIET), "sway", "noise", size=0.08, start=150)).events[0].evidence[0]
    assert (first.channel, first.kind) == ("sway", "spread")


def test_slow_fouling_is_found_and_stays_found(boat_model):
    timeline = boat_model.check(boat(seed=QUIET, duration=1800, fault="fouling", onset=0, severity=1.5)).timeline
    assert not timeline.alarm[:600].any()
    assert timeline.alarm[-3000:].mean() > 0.8


def test_a_leak_means_return_even_if_a_training_log_had_one():
    model = keelwatch.fit([boat(seed=seed, duration=60, fault="leak" if seed == 3 else None) for seed in range(4)])
    assert sum("leak flag raised: boat-3." in note for note in model.summary.notes) == 1
    result = model.check(boat(seed=0, duration=60, fault="leak"))
    assert (result.events[0].start, result.events[0].channels[0], result.advice) == (30, "leak", "return")


def plant(seed, rows=1500):
    """No commands: two channels follow one hidden load, and a motor rests at 0 RPM now and then."""
    rng = np.random.default_rng(seed)
    load = np.sin(np.arange(rows) / 9 + seed) + rng.normal(0, 0.5, rows)
    rpm = np.where(np.arange(rows) % 100 < 15, 0, rng.normal(50, 20, rows))
    columns = {"flow": load + rng.normal(0, 0.05, rows), "pressure": 3 * load + rng.normal(0, 0.1, rows), "rpm": rpm}
    return keelwatch.read(pl.DataFrame(columns), rate=1)


def test_a_broken_relation_is_found_inside_each_channels_own_range():
    model = keelwatch.fit([plant(0)])
    assert model.check(plant(1)).verdict == "healthy"
    event = model.check(inject(plant(1), "flow", "bias", size=0.8, start=700)).events[0]
    assert 700 <= event.start < 760
    assert event.evidence[0].kind == "relation"


def test_resting_for_longer_than_in_training_is_not_being_stuck():
    events = keelwatch.fit([plant(0)]).check(inject(plant(1), "rpm", "gain", size=1, start=700)).events
    assert "stuck" not in [item.kind for event in events for item in event.evidence]


def test_channels_that_rise_together_alarm_below_their_own_limits():
    def noise(seed, raised=0):
        values = np.random.default_rng(seed).normal(size=(400, 12))
        values[200:, :raised] += 1.8
        return keelwatch.read(pl.DataFrame(values), rate=1)

    model = keelwatch.fit([noise(0)])
    lone = replace(model, detector=replace(model.detector, limits=replace(model.detector.limits, agreement=np.inf)))

    def gained(raised):
        logs = [noise(seed, raised) for seed in range(10, 20)]
        return sum(model.check(log).timeline.alarm.sum() - lone.check(log).timeline.alarm.sum() for log in logs)

    assert gained(1) == 0 < gained(6)


def test_a_coarse_sensor_may_stand_still_for_longer():
    def log(seed, step):
        values = np.random.default_rng(seed).normal(size=(1000, 2)) / step
        return keelwatch.read(pl.DataFrame(values.round() * step, ["a", "b"]), rate=1)

    for step, stuck in (0.01, True), (1.0, False):
        model = keelwatch.fit([log(seed, step) for seed in range(3)])
        events = model.check(inject(log(9, step), "a", "stuck", start=500, end=535)).events
        assert ("stuck" in [item.kind for event in events for item in event.evidence]) is stuck


def test_channels_narrow_a_recording_as_they_do_a_file():
    model = keelwatch.fit([boat(seed=seed, duration=30) for seed in range(3)], channels=["throttle*", "surge"])
    assert set(model.summary.roles) == {"throttle_left", "throttle_right", "surge"}


def test_a_new_tone_of_the_same_power_is_a_change_of_spectrum():
    def hum(seed, later=60):
        time = np.arange(20_000) / 1000
        tone = np.sin(2 * np.pi * np.where(time < 10, 60, later) * time)
        return pl.DataFrame({"time": time, "shake": tone + np.random.default_rng(seed).normal(0, 0.2, len(time))})

    event = keelwatch.fit([hum(seed) for seed in range(4)]).check(hum(9, later=300)).events[0]
    assert (event.start, event.evidence[0].kind) == (pytest.approx(10.1, abs=0.2), "spectrum")


def test_a_long_gap_is_inconclusive_and_no_fault(boat_model):
    result = boat_model.check(as_table(boat(seed=QUIET)).filter(~pl.col("time").is_between(100, 220)))
    assert (result.verdict, "gaps" in result.reason) == ("inconclusive", True)
    assert np.isnan(result.timeline.score[1100:2200]).all()


def test_commands_far_outside_training_are_inconclusive(boat_model):
    result = boat_model.check(inject(boat(seed=QUIET), "throttle_left", "bias", size=5, start=60))
    assert (result.verdict, "throttle_left went far outside" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300, 0.0])
def test_a_log_of_one_value_is_never_healthy(boat_model, value):
    log = boat(seed=QUIET)
    blank = {name: replace(channel, values=np.full(len(channel.time), value)) for name, channel in log.channels.items()}
    assert boat_model.check(replace(log, channels=blank)).verdict != "healthy"


def test_headers_may_differ_in_case_and_spacing(boat_model):
    table = as_table(boat(seed=QUIET, fault="speed-bias", severity=1))
    shouted = table.rename(lambda name: f" {name.upper().replace('_', ' ')}")
    assert boat_model.check(shouted).events == boat_model.check(table).events != ()


def test_another_vehicle_or_other_units_are_errors(boat_model):
    with pytest.raises(ChannelError, match="lacks 10 channels"):
        boat_model.check(plant(0))
    with pytest.raises(ChannelError, match="surge is in kn, not m/s"):
        boat_model.check(as_table(boat()).rename({"surge": "surge [kn]"}))


def test_blueboat_as_saved(data, cli, tmp_path):
    model, runs = tmp_path / "boat.kw", sorted(data.glob("blueboat/healthy/*.csv"))
    assert cli("fit", *runs[1:], "--time", "original_timestamp", "--time-unit", "ms", "-o", model).returncode == 0
    assert cli("check", model, runs[0]).returncode == 0
    weak = cli("check", model, *data.glob("blueboat/injected/*thrust*"), "--json").stdout
    assert weak.count('"verdict": "fault"') >= 9
    assert weak.count("has lost effect") >= 9 > 3 * weak.count("Vibration is up")
    frozen = cli("check", model, data / f"blueboat/injected/{runs[0].stem}_frozen.parquet")
    assert (frozen.returncode, "yaw_rate was stuck" in frozen.stdout) == (1, True)
