"""Harmless changes to a log raise nothing, and bad training data does not blind a model."""

import tracemalloc
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.simulate import boat, inject, rov
from keelwatch.simulate.export import as_table

TIME = pl.col("time")


def table(seed, **options):
    log = boat(seed=seed, **options)
    return pl.DataFrame({"time": log.channels["surge"].time} | {name: c.values for name, c in log.channels.items()})


@pytest.fixture(scope="module")
def healthy():
    return [table(seed) for seed in range(12)]


@pytest.fixture(scope="module")
def model(healthy):
    return keelwatch.fit(healthy)


HARMLESS = {
    "jitter": lambda log: log.with_columns(TIME + np.random.default_rng(0).uniform(-1e-3, 1e-3, log.height)),
    "a row lost in a turn": lambda log: log.filter(pl.col("yaw_rate").abs() < pl.col("yaw_rate").abs().max()),
    "half the rate": lambda log: log.gather_every(2),
    "a fifth of the rate": lambda log: log.gather_every(5),
    "fewer digits": lambda log: log.with_columns(pl.col("battery_voltage").round(1), pl.col("esc_temperature").round()),
    "a battery further run down": lambda log: log.with_columns(pl.col("battery_voltage") - 2),
}


@pytest.mark.parametrize("seed", [102, 103])
@pytest.mark.parametrize("change", HARMLESS)
def test_the_same_motion_logged_otherwise_is_as_healthy(model, change, seed):
    assert model.check(table(seed)).verdict == model.check(HARMLESS[change](table(seed))).verdict == "healthy"


@pytest.mark.parametrize("change", HARMLESS)
def test_and_a_fault_is_still_found(model, change):
    assert model.check(HARMLESS[change](table(301, fault="thrust-loss", severity=0.6))).verdict == "fault"


@pytest.mark.parametrize("change", ["jitter", "half the rate", "fewer digits"])
def test_any_chunking_of_such_a_log_gives_the_same_scores(model, change):
    log = keelwatch.read(HARMLESS[change](table(301, fault="thrust-loss", duration=100)))
    stream, scores = model.stream(), []
    stream.on_readings = lambda readings, alarm: scores.append(readings.score)
    for start in np.arange(0, 101, 0.7):
        stream.push(log.between(start, start + 0.7))
    stream.close()
    whole = np.concatenate([readings.score for readings in model.detectors.replay(log)])
    np.testing.assert_allclose(np.concatenate(scores), whole, rtol=1e-6)


def test_a_collapsing_battery_is_a_fault(model):
    result = model.check(inject(keelwatch.read(table(102)), "battery_voltage", "bias", size=-3, start=150))
    assert result.main_event.channels[0] == "battery_voltage"


def test_a_constant_rail_may_move_by_a_count_but_not_sag(healthy):
    model = keelwatch.fit([log.with_columns(rail=5.02, error_code=200) for log in healthy])

    def verdict(rail, code=200):
        changed = {"rail": (5.02, rail), "error_code": (200, code)}
        columns = {name: pl.when(TIME < 150).then(before).otherwise(after) for name, (before, after) in changed.items()}
        return model.check(table(102).with_columns(**columns)).verdict

    assert [verdict(5.03), verdict(4.5), verdict(5.02, 201)] == ["healthy", "fault", "fault"]


def test_a_first_run_astern_is_no_fault():
    def ahead(log):
        backs = log.select(pl.min_horizontal("throttle_left", "throttle_right") < -0.02).to_series()
        return log[: backs.arg_max() if backs.any() else None]

    model = keelwatch.fit([log for seed in range(40) if (log := ahead(table(seed))).height > 600])
    astern = [log for seed in range(100, 110) if ahead(log := table(seed)).height < log.height]
    assert len(astern) >= 5
    assert [model.check(log).verdict for log in astern].count("fault") <= 1


def test_one_wild_command_is_set_aside_and_named(healthy):
    wild = healthy[0].with_columns(throttle_left=pl.when(TIME == 100).then(65535).otherwise("throttle_left"))
    model = keelwatch.fit([wild, *healthy[1:]])
    assert any("1 value of throttle_left" in note for note in model.summary.notes)
    assert model.check(table(301, fault="thrust-loss")).verdict == "fault"


def test_a_mission_with_a_fault_is_left_out_and_costs_its_place_in_the_promise(healthy):
    odd = replace(keelwatch.read(table(302, fault="thrust-loss")), name="odd")
    model = keelwatch.fit([*healthy, odd])
    assert model.summary.suspects[0] == "odd"
    assert model.summary.calibration.promised >= 2 / 14
    assert model.check(table(301, fault="thrust-loss")).verdict == "fault"


def test_a_frozen_sensor_in_one_training_log_is_not_learned(healthy):
    frozen = table(5, fault="frozen-gyro")
    event = keelwatch.fit([*healthy[:5], frozen, *healthy[6:]]).check(table(102, fault="frozen-gyro")).main_event
    assert (event.channels[0], event.evidence[0].kind) == ("yaw_rate", "stuck")


def test_a_sensor_that_reads_a_fiftieth_of_the_truth_is_named(model):
    result = model.check(table(102).with_columns(pl.col("surge") / 50))
    assert result.main_event.channels[0] == "surge"


@pytest.mark.parametrize("clock", [np.arange(4000) / 1000, np.arange(4000) + 1.0], ids=["seconds", "samples"])
def test_a_tone_that_moves_within_an_octave_is_found(clock):
    def hum(seed, cycles_per_sample):
        noise = np.random.default_rng(seed).normal(size=4000)
        return pl.DataFrame({"time": clock, "shake": np.sin(2 * np.pi * cycles_per_sample * np.arange(4000)) + noise})

    model = keelwatch.fit([hum(seed, 0.13) for seed in range(30)])
    assert [model.check(hum(50, tone)).verdict for tone in (0.13, 0.21)] == ["healthy", "fault"]


def closed_loop(seed, push=0.0):
    """A controller holds a mass on a moving setpoint, against gusts and, from half way, a steady push."""
    rng, rows = np.random.default_rng(seed), 1500
    setpoint = np.repeat(rng.normal(0, 3, rows // 50), 50)
    place = speed = 0.0
    track = []
    for row, gust in enumerate(rng.normal(0, 1, rows)):
        speed += 0.1 * (2 * (setpoint[row] - place) - 1.5 * speed + gust + push * (row > rows // 2))
        place += 0.1 * speed
        track.append((place, speed))
    return pl.DataFrame({"time": np.arange(rows) / 10, "setpoint": setpoint}).hstack(
        pl.DataFrame(track, ["measured", "speed"], orient="row")
    )


def test_a_steady_force_under_a_controller_is_found():
    model = keelwatch.fit([closed_loop(seed) for seed in range(12)])
    assert [model.check(closed_loop(seed)).verdict for seed in range(50, 62)].count("healthy") >= 10
    assert 75 < model.check(closed_loop(51, push=1.5)).events[0].start < 90


def test_a_repeated_procedure_is_judged_by_what_the_controller_had_to_do():
    def dive(seed, imbalance=0.0):
        rng, time = np.random.default_rng(seed), np.arange(200) / 20
        course, noise = np.sin(time), rng.normal(0, 0.1, (3, 200))
        columns = {"pwm1": course + imbalance + noise[0], "pwm2": course - imbalance + noise[1]}
        return pl.DataFrame({"time": time, "depth": course + noise[2], **columns})

    model = keelwatch.fit([dive(seed) for seed in range(12)])
    assert model.check(dive(50)).verdict == "healthy"
    evidence = model.check(dive(50, imbalance=0.05)).main_event.evidence[0]
    assert (evidence.kind, evidence.channel[:3]) == ("overall", "pwm")


def test_the_threshold_follows_the_healthy_missions():
    models = [keelwatch.fit([as_table(boat(seed=12 * fit + i, duration=60)) for i in range(12)]) for fit in range(5)]
    for calibration in (model.summary.calibration for model in models):
        passed = sum(peak > 1 for peak in calibration.peaks)
        assert calibration.promised >= (passed + 1) / 13 - 1e-9
    assert len({model.summary.calibration.thresholds["method"] for model in models}) > 2


def test_random_mixtures_are_kept_for_two_thrusters_and_dropped_where_six_would_overfit(model):
    dives = keelwatch.fit([rov(seed=seed, duration=90) for seed in range(5)])
    assert [each.detector.design.commands.mixing.shape[1] for each in (model, dives)] == [32, 0]
    assert [dives.check(rov(seed=seed, duration=90)).verdict for seed in range(20, 26)].count("fault") <= 2


def test_a_log_as_long_as_a_training_log_is_checked_in_fixed_memory():
    def log(seed):
        values = np.random.default_rng(seed).normal(size=(60_000, 40))
        return keelwatch.read(pl.DataFrame(values).with_columns(time=np.arange(60_000) / 2))

    model, unseen = keelwatch.fit([log(0)]), log(1)
    tracemalloc.start()
    timeline = model.check(unseen).timeline
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - sum(array.nbytes for array in vars(timeline).values()) < 60_000 * 40 * 8
