"""Order analysis against tones of known size, and the default preset on a rig that it was not built on."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from thruster.rig import FAULTS, Rig

import keelwatch
from keelwatch import Channel, KeelwatchError
from keelwatch.signals.orders import OrderSpectra, Shaft, Spectra
from keelwatch.simulate import thruster

HINTS = {
    "unbalance": "unbalance",
    "bent-blade": "blade rate",
    "bearing": "worn bearing",
    "drag": "drag",
    "weak": "weak",
    "no-propeller": "lost",
}
RIGS = {
    "plain": (Rig(), 1700),
    "mains hum beside order 2": (Rig(hum=0.05, rpm=1560), 1700),
    "an aliased motor tone": (Rig(rate=1000, motor_order=21), 1700),
    "two blades, a bearing near order 3": (Rig(motor_order=14, blades=2, bearing_order=3.1), 1700),
    "electrical RPM": (Rig(tachometer=7), 1700),
    "no tachometer": (Rig(tachometer=None), 1700),
    "three throttles": (Rig(seconds=12), [1600, 1700, 1800]),
    "idle at each end": (Rig(seconds=12), [1500, 1700, 1700, 1700, 1700, 1500]),
    "astern and ahead": (Rig(seconds=12), [1300, 1700]),
}


def fit(logs, **options):
    return keelwatch.fit(logs, method="pca-entropy", **options)


def spectra_of(tones, rng):
    time = np.arange(4000) / 2000
    wave = sum(
        size * np.sqrt(2) * np.sin(2 * np.pi * hertz * time + rng.uniform(0, 6)) for hertz, size in tones.items()
    )
    return Spectra.welch((wave + rng.normal(0, 0.01, len(time)))[None], 2000, 2000)


@pytest.fixture(scope="module")
def model():
    return fit([Rig().run(seed) for seed in range(10)])


@pytest.mark.parametrize("seed", range(20))
def test_tones_are_measured_wherever_they_fall_between_bins(seed):
    rng = np.random.default_rng(seed)
    speed, (first, third, other), order = rng.uniform(20, 90), rng.uniform(0.1, 1, 3), rng.uniform(5.3, 5.7)
    spectra = spectra_of({speed: first, 3 * speed: third, order * speed: other}, rng)
    reading = np.array([60 * speed * rng.uniform(0.98, 1.02)])
    orders = OrderSpectra(spectra, Shaft.fit(spectra, reading, 1 / 60).speed(spectra, reading), np.zeros(1))
    assert orders.speed[0] == pytest.approx(speed, rel=1e-3)
    assert orders.amplitudes[0, :4] == pytest.approx([first, 0, third, 0], abs=0.01)
    top = int(np.argmax(spectra.levels[0] * orders.other_peaks[0]))
    assert spectra.levels[0, top] == pytest.approx(other, rel=0.02)
    assert spectra.centroid(0, top) == pytest.approx(order * speed, abs=0.05)


def test_a_tachometer_is_believed_over_a_lone_tone_above_it():
    spectra = spectra_of({261: 1}, np.random.default_rng(0))
    assert Shaft.fit(spectra, np.array([1800.0]), 1 / 60) == Shaft(1 / 60, 0)


@pytest.mark.parametrize("name", RIGS)
def test_each_fault_is_found_and_hinted_on_another_rig(name):
    rig, throttle = RIGS[name]
    model = fit([rig.run(seed, None, throttle) for seed in range(10)])
    assert [model.check(rig.run(seed, None, throttle)).verdict for seed in range(100, 104)] == ["healthy"] * 4
    for fault, words in HINTS.items():
        finding = model.diagnose(rig.run(200, fault, throttle))
        assert words in finding.hint if finding.hint else (fault, finding.label[:8]) == ("unbalance", "breakage")


def test_evidence_gives_the_frequency_the_order_and_the_size(model):
    log = Rig().run(300, "bearing")
    (event,) = model.check(log).events
    size, hertz, order = map(
        float, re.search(r"tone of (\S+) g RMS at (\S+) Hz \(order (\S+)\)", event.summary).groups()
    )
    assert size == pytest.approx(0.015, rel=0.15)
    assert order == pytest.approx(5.43, abs=0.02)
    assert hertz == pytest.approx(5.43 * log.channels["rpm"].values.mean() / 60, abs=1.5)
    assert "blade" not in event.diagnosis.hint


def test_a_loud_bearing_is_not_named_a_breakage():
    model, log = fit([thruster(seed=seed, duration=10) for seed in range(6)]), thruster(seed=9, fault="bearing")
    tone = log.channels["vibration"].values - thruster(seed=9).channels["vibration"].values
    louder = replace(log.channels["vibration"], values=log.channels["vibration"].values + 2 * tone)
    for run in log, replace(log, channels={**log.channels, "vibration": louder}):
        finding = model.diagnose(run)
        assert finding.label == "unknown"
        assert "bearing" in finding.hint


def test_a_bearing_is_found_on_any_axis():
    def triaxial(seed, worn=None):
        log = Rig().run(seed)
        axes = {f"acc_{a}": Rig().run(seed, "bearing" if a == worn else None).channels["vibration"] for a in "xyz"}
        return replace(log, channels={n: c for n, c in log.channels.items() if n != "vibration"} | axes)

    model = fit([triaxial(seed) for seed in range(6)])
    assert [model.check(triaxial(50, axis)).events[0].channels for axis in "xyz"] == [
        ("acc_x",),
        ("acc_y",),
        ("acc_z",),
    ]


@pytest.mark.parametrize(
    ("trained", "tested"),
    [(1700, 1750), (1700, 1710), (1700, 1900), (1700, 1300), ([1600, 1800], 1700), ([1300, 1700], 1720)],
)
def test_a_throttle_that_no_healthy_run_held_is_inconclusive(trained, tested):
    rig = Rig(seconds=8)
    model = fit([rig.run(seed, None, trained) for seed in range(5)])
    assert model.check(rig.run(50, None, tested)).verdict == "inconclusive"


def test_a_motor_that_never_runs_or_never_settles_is_not_cleared():
    rig = Rig(seconds=12)
    model = fit([rig.run(seed, None, [1500, 1600, 1700, 1700]) for seed in range(5)])
    assert model.check(rig.run(50, None, 1500)).verdict == "inconclusive"
    assert model.check(rig.run(50, "drag", [1600, 1700] * 20)).verdict == "inconclusive"
    with pytest.raises(KeelwatchError, match="never rests"):
        fit([rig.run(seed, None, [1550, 1850] * 20) for seed in range(3)])


def test_any_cutting_gives_the_same_tone(model):
    log = Rig().run(301, "bearing")
    stream = model.stream()
    for start, end in pairwise(np.arange(0, 6.2, 0.13)):
        stream.push(log.between(start, end))
    assert stream.close()[-1].evidence == model.check(log).events[0].evidence


def test_a_dead_accelerometer_is_no_error(model):
    log = Rig().run(302)
    dead = Channel(log.channels["vibration"].time, np.zeros(12_000), "g")
    assert model.check(replace(log, channels={**log.channels, "vibration": dead})).verdict == "fault"


def test_examples_name_faults_on_another_rig():
    rig = Rig()
    faults = {fault: [rig.run(20 + 10 * i + n, fault) for n in range(2)] for i, fault in enumerate(FAULTS)}
    model = fit([rig.run(seed) for seed in range(10)], faults=faults)
    for fault in (None, *FAULTS):
        assert [model.diagnose(rig.run(seed, fault)).label for seed in (400, 401)] == [fault or "healthy"] * 2


def test_the_independent_bench(data):
    """Its simulator is not this project's, and none of the method's weights were searched on it."""
    units = sorted((data / "bench" / "new").iterdir())
    model = fit(data / "bench" / "good")
    verdicts = {path.stem: model.check(path).verdict for path in units}
    assert sum(verdict == "fault" for name, verdict in verdicts.items() if "good" not in name) >= 24
    assert sum(verdict == "fault" for name, verdict in verdicts.items() if "good" in name) <= 1
    assert verdicts["good-other-throttle"] == "inconclusive"

    bad = [(path.stem.split("-"), path) for path in units if "good" not in path.stem]
    examples = [keelwatch.Example(path, kind) for (kind, number), path in bad if number in "01"]
    model = fit(data / "bench" / "good", faults=examples)
    assert sum(model.diagnose(path).label == kind for (kind, number), path in bad if number not in "01") >= 14


def test_commands_that_an_autopilot_moves_are_not_taken_for_a_throttle():
    def steered(seed, fault=None):
        log, rng = Rig().run(seed, fault), np.random.default_rng(seed)
        pwm = log.channels["pwm"]
        outputs = {f"pwm_{n}": replace(pwm, values=rng.normal(1900 if fault else 1600, 200, 12_000)) for n in (1, 2)}
        return replace(log, channels={**log.channels, **outputs})

    model = fit([steered(seed) for seed in range(5)])
    assert model.check(steered(50, "unbalance")).verdict == "fault"
