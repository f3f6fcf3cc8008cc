"""Each check finds its fault, and stays quiet on the healthy thing that looks most like it."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import keelwatch
from keelwatch.logs.recording import CRITICAL, INFO, WARNING, Channel, Message, Recording
from keelwatch.logs.vehicle.dataflash_errors import error_message
from keelwatch.simulate import boat, inject, rov
from keelwatch.vehicle.frames import ARDUSUB_FRAMES

dive = cache(rov)


def kinds(log, **options):
    return {event.kind for event in keelwatch.check(log, **options).events}


def at_2_hz(log):
    channels = {name: Channel(c.time[::5], c.values[::5], c.unit) for name, c in log.channels.items()}
    return replace(log, channels=channels)


def changed(log, **channels):
    """With new values, given as functions of time and the old values. `BAT_Volt` stands for `BAT.Volt`."""
    new = dict(log.channels)
    for name, change in channels.items():
        old = new[name.replace("_", ".")]
        new[name.replace("_", ".")] = replace(old, values=change(old.time, old.values) + 0 * old.time)
    return replace(log, channels=new)


@pytest.mark.parametrize("rate", [lambda log: log, at_2_hz], ids=["10 Hz", "2 Hz"])
@pytest.mark.parametrize(
    ("fault", "kind", "advice"),
    [
        ("flooding", "flooding", "return"),
        ("frozen-depth", "frozen sensor", "return"),
        ("compass-interference", "compass error", "repair"),
        ("battery-sag", "battery sag", "return"),
        ("overheating", "overheating", "return"),
        ("leak", "leak", "return"),
    ],
)
def test_a_fault_leads_under_its_own_name(fault, kind, advice, rate):
    result = keelwatch.check(rate(dive(seed=2, fault=fault)))
    assert (result.main_event.kind, result.main_event.advice) == (kind, advice)
    assert 90 <= min(event.start for event in result.events) < 135


@pytest.mark.parametrize(("seed", "frame"), list(enumerate(ARDUSUB_FRAMES)))
def test_a_healthy_dive_is_quiet_in_every_frame(seed, frame):
    log = rov(seed=seed, frame=frame)
    assert not kinds(log)
    assert not kinds(at_2_hz(log))


def test_a_healthy_dive_says_what_was_checked():
    checked = " ".join(keelwatch.check(dive(seed=2)).checked)
    assert all(word in checked for word in ("buoyancy", "compass", "battery", "hull pressure", "frozen", "attitude"))


@pytest.mark.parametrize("fault", ["weak-thruster", "dead-thruster", "reversed-thruster"])
def test_a_failing_vertical_thruster_is_not_flooding(fault):
    result = keelwatch.check(dive(seed=2, fault=fault))
    assert "flooding" not in {event.kind for event in result.events}
    assert result.main_event.kind in (fault.replace("-", " "), "lost control")


def test_thrust_that_is_asked_for_in_vain_is_not_flooding():
    assert "flooding" not in kinds(rov(seed=92, frame="simplerov-3", thruster=3, fault="dead-thruster", onset=60))


def test_a_tumbling_vehicle_must_return_unless_it_is_flown_by_hand():
    log = dive(seed=2, fault="reversed-thruster")
    assert keelwatch.check(log).advice == "return"
    assert {"lost control", "saturation"} <= kinds(log)
    assert not {"lost control", "saturation"} & kinds(changed(log, MODE_ModeNum=lambda t, v: 19))


def test_without_thrust_neither_heading_nor_depth_is_held():
    events = keelwatch.check(dive(seed=2, fault="all-stop")).events
    assert {event.part for event in events if event.kind == "lost control"} == {"heading", "depth"}


@pytest.fixture
def on_a_boat(tmp_path):
    """The kinds of event in a twin-thruster boat's table."""
    (path := tmp_path / "boat.toml").write_text(
        'frame = "skid"\n[thrusters]\ncommands = ["throttle_left", "throttle_right"]\nneutral = 0\nfull = 1\n'
        '[channels]\nyaw_rate = "yaw_rate"\nheading = "heading"\nroll = "roll"\npitch = "pitch"\n'
    )
    return lambda log: kinds(log, vehicle=path)


def skid(left, right, turn, roll=0.0):
    time = np.arange(600) / 10
    noise = np.random.default_rng(0).normal(0, 0.005, (2, 600))
    columns = {"throttle_left": (left, ""), "throttle_right": (right, "")}
    columns |= {"yaw_rate": (turn + noise[0], "rad/s"), "roll": (roll * (time > 30) + noise[1], "rad")}
    columns |= {"pitch": (noise[1], "rad"), "heading": (turn * time, "rad")}
    return Recording({name: Channel(time, values + 0 * time, unit) for name, (values, unit) in columns.items()})


def test_full_throttle_is_a_finding_only_if_it_achieves_nothing(on_a_boat):
    assert "saturation" not in on_a_boat(skid(1.0, 1.0, 0.0))
    assert "saturation" not in on_a_boat(skid(1.0, -1.0, 0.8))
    assert "saturation" in on_a_boat(skid(1.0, -0.5, 0.0))


def test_a_capsize_is_found_and_a_knockdown_is_not(on_a_boat):
    assert "lost control" in on_a_boat(skid(0.5, 0.5, 0.0, roll=3.0))
    assert "lost control" not in on_a_boat(skid(0.5, 0.5, 0.0, roll=1.3))


@pytest.mark.parametrize(
    ("channel", "fault", "size", "kind", "part"),
    [
        ("IMU.GyrX", "stuck", 0, "frozen sensor", "gyro"),
        ("IMU.AccZ", "dropout", 0, "silent sensor", "accelerometer"),
        ("BAT.Curr", "bias", -25, "impossible reading", "battery"),
        ("CTUN.Alt", "bias", -3, "depth error", "depth sensor"),
        ("BARO.Press", "drift", 15_000, "hull pressure", "hull"),
    ],
)
def test_a_failed_sensor_is_named(channel, fault, size, kind, part):
    event = keelwatch.check(inject(dive(seed=2), channel, fault, size=size, start=60)).main_event
    assert (event.kind, event.part) == (kind, part)
    assert event.start >= 60


def test_sensors_that_are_not_fitted_are_neither_faults_nor_cleared():
    names = (
        "BAT_Volt",
        "BAT_Curr",
        "BARO_Temp",
        "BARO_Press",
        "ATT_Yaw",
        "ATT_DesYaw",
        "MAG_MagX",
        "MAG_MagY",
        "MAG_MagZ",
    )
    result = keelwatch.check(changed(dive(seed=2), **dict.fromkeys(names, lambda t, v: 0)))
    assert not result.events
    assert all(word in " ".join(result.unchecked) for word in ("battery", "overheating", "hull pressure", "compass"))


def test_a_gap_in_the_whole_log_blames_no_sensor():
    log = dive(seed=2)
    keep = np.abs(log.channels["armed"].time - 90) > 20
    assert not kinds(
        replace(log, channels={n: Channel(c.time[keep], c.values[keep], c.unit) for n, c in log.channels.items()})
    )


def test_a_frozen_gyro_is_not_blamed_on_the_compass():
    assert kinds(boat(seed=100, fault="frozen-gyro")) == {"frozen sensor"}


def test_a_table_with_the_gyros_sign_reversed_has_no_compass_error(on_a_boat):
    log = skid(0.6, 0.4, 0.15)
    assert "compass error" in on_a_boat(inject(log, "heading", "bias", size=2, start=40))
    assert "compass error" not in on_a_boat(inject(log, "yaw_rate", "gain", size=2))


def test_a_velocity_log_shows_a_slow_drift_of_the_depth(tmp_path):
    (path := tmp_path / "auv.toml").write_text('[channels]\ndepth = "depth"\nheave = "heave"\n')
    time = np.arange(2000) / 10
    heave = 0.2 * np.cos(time / 10) * (time < 30 * np.pi) + np.random.default_rng(0).normal(0.01, 0.02, 2000)
    depth = 10 + np.cumsum(heave - 0.01) / 10
    for drift, found in ((0, False), (0.05, True)):
        read = depth + drift * np.maximum(time - 100, 0)
        log = Recording({"depth": Channel(time, read, "m"), "heave": Channel(time, heave, "m/s")})
        assert ("depth error" in kinds(log, vehicle=path)) == found
    with pytest.raises(keelwatch.errors.UsageError, match="opposite senses"):
        kinds(Recording({"depth": Channel(time, depth, "m"), "heave": Channel(time, -heave, "m/s")}), vehicle=path)


def test_the_owner_may_change_a_checks_advice():
    model = keelwatch.fit([dive(seed=seed) for seed in (2, 3, 4)], advice={"compass error": "return"})
    assert not [note for note in model.summary.notes if "never given" in note]
    events = model.check(dive(seed=2, fault="compass-interference")).events
    assert {event.advice for event in events if event.kind == "compass error"} == {"return"}


def test_a_hull_that_warms_or_a_barometer_outside_is_no_fault():
    log = dive(seed=2)
    warm = changed(log, BARO_Temp=lambda t, v: 10 + t / 4, BARO_Press=lambda t, v: 101_325 * (283 + t / 4) / 283)
    assert not kinds(warm)
    assert not kinds(changed(log, BARO_Press=lambda t, v: log.channels["BAR2.Press"].values))


@pytest.mark.parametrize(
    ("first", "last", "parameters", "low"),
    [
        (16.4, 15.0, {}, False),
        (16.4, 15.0, {"BATT_LOW_VOLT": 15.3}, True),
        (13.6, 12.4, {}, True),  # four lithium cells, nearly empty
        (12.5, 11.5, {}, False),  # three
        (20.5, 18.8, {}, False),  # five
    ],
)
def test_a_low_battery_is_judged_by_its_cells_or_its_owners_limit(first, last, parameters, low):
    log = changed(dive(seed=2), BAT_Volt=lambda t, v: first + (last - first) * t / 180)
    assert kinds(replace(log, parameters={**log.parameters, **parameters})) == ({"low battery"} if low else set())


def test_a_sag_is_judged_against_the_current():
    load = lambda t, v: 1 + 59.0 * (np.abs(t - 100) < 4)  # noqa: E731
    log = changed(dive(seed=2), BAT_Volt=lambda t, v: 16.4 - 0.045 * load(t, v))
    assert "battery sag" in kinds(log)
    assert "battery sag" not in kinds(changed(log, BAT_Curr=load))


def test_a_smaller_battery_after_disarming_is_no_sag():
    log = changed(dive(seed=2), BAT_Volt=lambda t, v: v - 4.2 * (t > 90), armed=lambda t, v: v * (np.abs(t - 90) > 5))
    assert not {"battery sag", "low battery"} & kinds(log)


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        (error_message(50, 6, 1), "return"),
        (error_message(50, 3, 4), "repair"),
        (Message(50, "Depth sensor error!", INFO), "return"),
        (Message(50, "MYGCS: 255, heartbeat lost", WARNING), "repair"),
        (Message(50, "Something new has failed", CRITICAL), "repair"),
        (error_message(50, 6, 0), None),
        (error_message(50, 10, 2), None),
        (Message(50, "PreArm: Battery 1 low voltage failsafe", CRITICAL), None),
        (Message(50, "EKF3 lane switch 1", CRITICAL), None),
        (Message(1, "Lost manual control", CRITICAL), None),  # before arming
    ],
)
def test_the_autopilots_own_errors_are_events(message, advice):
    events = keelwatch.check(replace(dive(seed=2), messages=(message,))).events
    assert [(event.kind, event.advice) for event in events] == ([("autopilot error", advice)] if advice else [])


@pytest.mark.parametrize("suffix", ["BIN", "tlog"])
def test_dives_of_the_real_firmware(data, suffix):
    expected = {"buoyancy_loss": "flooding", "compass_interference": "compass error", "depth_frozen": "frozen sensor"}
    with (data / "ardusub/cases.csv").open() as file:
        faults = {row["dive"]: row["fault"] for row in csv.DictReader(file)}
    for name, fault in faults.items():
        result = keelwatch.check(data / f"ardusub/{name}.{suffix}")
        if fault == "healthy":
            assert not result.events, name
        elif fault in expected:
            assert result.main_event.kind == expected[fault], name
        elif name in ("dive-030", "dive-043"):
            assert result.advice == "return", name


def test_the_real_current_sensor_that_idles_at_minus_11_amperes(data):
    (event,) = keelwatch.check(data / "formats/dataflash/ardusub_small.BIN").events
    assert (event.kind, round(event.evidence[0].measured)) == ("impossible reading", -11)
