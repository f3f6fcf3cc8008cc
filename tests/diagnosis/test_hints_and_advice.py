from dataclasses import replace

import numpy as np
import pytest

import keelwatch
from keelwatch import Channel, Event, Evidence, Finding, Recording
from keelwatch.diagnosis.advice import advise
from keelwatch.simulate import boat, inject, thruster


def motor(seed, *, current=1.0, rpm=1.0, vibration=1.0, noise=1.0):
    """A simulated thruster at 400 Hz. The factors apply to its second half; `vibration` is the shaft's tone."""
    rng = np.random.default_rng(seed)
    time = np.arange(8000) / 400

    def after(factor):
        return np.where(time < 10, 1.0, factor)

    tone = 0.1 * after(vibration) * np.sin(2 * np.pi * np.cumsum(2000 / 60 * after(rpm)) / 400)
    channels = {
        "Current": Channel(time, 8 * after(current) + rng.normal(0, 0.2, len(time)), "A"),
        "RPM": Channel(time, 2000 * after(rpm) + rng.normal(0, 10, len(time))),
        "vibration_x": Channel(time, tone + after(noise) * rng.normal(0, 0.05, len(time)), "g"),
    }
    return Recording(channels)


@pytest.fixture(scope="module")
def motor_model():
    return keelwatch.fit([motor(seed) for seed in range(6)])


@pytest.mark.parametrize(
    ("change", "suggests"),
    [
        ({"current": 1.5, "rpm": 0.8}, "entanglement"),
        ({"current": 1.5, "rpm": 0.8, "vibration": 3}, "entanglement"),
        ({"vibration": 3}, "blade damage"),
        ({"vibration": 3, "current": 0.85}, "blade damage"),
        ({"vibration": 3, "current": 1.5}, "something caught"),
        ({"current": 0.6, "rpm": 1.2}, "a broken, loose or lost propeller"),
        ({"noise": 3}, "something worn or loose, such as a bearing"),
        ({"current": 0.6, "rpm": 0.8}, "a change in the vehicle"),
        ({"current": 0.8}, "a sensor fault"),
    ],
)
def test_with_no_examples_the_channels_give_a_hint(motor_model, change, suggests):
    finding = motor_model.diagnose(motor(50, **change))
    assert finding.label == "unknown"
    assert f"suggests {suggests}" in finding.hint


def test_a_vibration_that_fell_is_not_said_to_be_up(motor_model):
    assert "is up" not in motor_model.diagnose(motor(50, vibration=0.1, noise=0.1)).hint


def test_a_worn_bearing_is_not_hinted_as_blade_damage():
    model = keelwatch.fit([thruster(seed=seed, duration=6) for seed in range(6)])
    hint = model.diagnose(thruster(seed=50, duration=6, fault="bearing")).hint
    assert "worn" in hint
    assert "blade" not in hint


def test_a_hint_speaks_of_one_motor_and_not_of_its_partner():
    def pair(seed, **change):
        """The second motor goes the other way, and less far."""
        other = {name: factor**-0.4 for name, factor in change.items()}
        logs = motor(seed, **change), motor(seed + 100, **other)
        names = {"Current": "esc_current", "RPM": "esc_rpm"}
        return Recording({f"{names[own]}_{n}": log.channels[own] for n, log in enumerate(logs, 1) for own in names})

    model = keelwatch.fit([pair(seed) for seed in range(6)])
    assert model.diagnose(pair(50, current=0.6, rpm=1.4)).hint.startswith("RPM is up and current is down")
    assert model.diagnose(pair(50, current=1.6, rpm=0.7)).hint.startswith("Current is up and RPM is down")


@pytest.mark.parametrize("kind", ["stuck", "dropout"])
def test_a_failed_sensor_is_called_one(boat_model, kind):
    (event,) = boat_model.check(inject(boat(seed=50), "sway", kind, start=200)).events
    assert event.diagnosis.hint.startswith("A sensor")
    assert "sway" in event.diagnosis.hint


def test_a_healthy_log_has_no_hint(motor_model):
    finding = motor_model.diagnose(motor(51))
    assert (finding.label, finding.hint) == ("healthy", None)


def event(label="unknown", seconds=10.0, peak=2.0, channel="surge", kind="level", severe=False):
    evidence = Evidence(channel, kind, peak, 0.0, 0.0, 1.0, 0.0, "")
    return Event(1, "closed", 100.0, 100 + seconds, peak, (channel,), (evidence,), Finding(label, "", severe=severe))


@pytest.mark.parametrize(
    ("case", "mapping", "advice"),
    [
        (event(seconds=1), {}, "continue"),
        (event(seconds=1, peak=9), {}, "repair"),
        (event(seconds=60), {}, "repair"),
        (event(seconds=60, peak=9), {}, "return"),
        (event(seconds=1), {"unknown": "return"}, "return"),
        (event("chipped", seconds=1), {}, "repair"),
        (event("chipped", severe=True), {}, "return"),
        (event("chipped", seconds=1, severe=True), {}, "repair"),
        (event("chipped", severe=True), {"chipped": "continue"}, "continue"),
        (event("thin-rope"), {}, "return"),
        (event("magnet"), {}, "repair"),
        (event("Hull leak", seconds=0), {}, "return"),
        (event(seconds=0, channel="Leak1", kind="flag"), {}, "return"),
        (event("chipped", channel="leak", kind="flag"), {"chipped": "continue"}, "return"),
        (event(channel="leak", kind="flag"), {"leak": "repair"}, "repair"),
    ],
)
def test_advice_follows_the_fault_its_severity_and_its_persistence(case, mapping, advice):
    assert advise(case, mapping) == advice


def test_a_leak_means_return_as_soon_as_it_opens(boat_model):
    events = boat_model.stream().push(boat(seed=50, fault="leak", onset=100).between(0, 100.25))
    assert [(event.state, event.advice) for event in events] == [("open", "return")]


def test_the_mapping_is_stored_in_the_model(tmp_path):
    healthy, faults = [motor(seed) for seed in range(4)], {"net": [motor(10, current=1.5, rpm=0.8).between(10, 20)]}
    model = keelwatch.fit(healthy, faults=faults, advice={"net": "continue", "nett": "return"})
    model.save(tmp_path / "motor.kw")
    log = motor(11, current=1.5, rpm=0.8)
    assert keelwatch.load(tmp_path / "motor.kw").check(log).advice == "continue"
    assert replace(model, advice={}).check(log).advice == "return"
    assert any("nett" in note for note in model.summary.notes)


@pytest.mark.parametrize(("name", "unit"), [("ax", ""), ("acc_x", "g"), ("water_current", "m/s")])
def test_an_offset_is_neither_shaking_nor_a_motors_current(name, unit):
    def log(seed, offset=0.0, rpm=1.0):
        own = motor(seed, rpm=rpm).channels["RPM"]
        time, rng = own.time[::40], np.random.default_rng(seed)
        values = 1 + offset * (time >= 10) + rng.normal(0, 0.02, len(time))
        return Recording({name: Channel(time, values, unit), "RPM": Channel(time, own.values[::40])})

    hint = keelwatch.fit([log(seed) for seed in range(6)]).diagnose(log(50, offset=1.0, rpm=0.9)).hint
    assert hint.startswith("Several channels departed together")
