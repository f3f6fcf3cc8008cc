import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch import Channel, Example, Recording
from keelwatch.diagnosis.novelty import Distances
from keelwatch.simulate import boat, inject

KNOWN = ("entanglement", "speed-bias", "thrust-loss")


def mission(seed, fault=None, severity=0.5, onset=0.0):
    return boat(seed=seed, duration=120, fault=fault, severity=severity, onset=onset if fault else None)


def without(log, name):
    return replace(log, channels={key: channel for key, channel in log.channels.items() if key != name})


@pytest.fixture(scope="module")
def healthy():
    return [mission(seed) for seed in range(10)]


@pytest.fixture(scope="module")
def model(healthy):
    examples = [
        Example(mission(100 * kind + i, fault, size), fault, severity=size)
        for kind, fault in enumerate(KNOWN, 1)
        for i, size in enumerate((0.3, 0.5, 0.7))
    ]
    return keelwatch.fit(healthy, faults=examples)


@pytest.mark.parametrize("fault", [None, *KNOWN])
def test_unseen_missions_are_named(model, fault):
    findings = [model.diagnose(mission(seed, fault)) for seed in range(50, 54)]
    assert [finding.label for finding in findings] == [fault or "healthy"] * 4
    for finding in findings:
        assert list(finding.probabilities) == ["healthy", *KNOWN]
        assert sum(finding.probabilities.values()) == pytest.approx(1)
        assert (finding.severity is None) == (fault is None)


def test_a_fault_in_the_last_quarter_is_not_outvoted_by_the_rest(model):
    assert model.diagnose(mission(50, "speed-bias", onset=90)).label == "speed-bias"


def test_one_example_is_enough(healthy):
    model = keelwatch.fit(healthy, faults={fault: [mission(20 + i, fault)] for i, fault in enumerate(KNOWN)})
    assert [model.diagnose(mission(61, fault, 0.6)).label for fault in KNOWN] == list(KNOWN)


def test_too_brief_an_example_is_named_in_a_note_and_its_fault_gets_no_wrong_name(healthy):
    short = mission(20, "speed-bias").between(40, 44)
    model = keelwatch.fit(
        healthy, faults={"short": [short], "long": [mission(s, "entanglement") for s in (21, 22, 23)]}
    )
    assert model.diagnose(mission(62, "speed-bias")).label in ("short", "unknown")
    assert [note.split()[3] for note in model.summary.notes if "brief" in note] == ["short"]


def test_the_evidence_gives_the_channel_the_direction_and_the_size(model):
    reason = model.diagnose(mission(63, "speed-bias", 0.5)).reason
    size, rest = reason.split("surge was ")[1].split(" ", 1)
    assert rest.startswith("m/s higher")
    assert float(size) == pytest.approx(0.5, abs=0.15)


def test_severity_follows_the_truth_and_its_interval_holds_it(model):
    sizes = (0.3, 0.45, 0.6, 0.8)
    findings = [model.diagnose(mission(64 + i, "speed-bias", size)) for i, size in enumerate(sizes)]
    np.testing.assert_allclose([finding.severity for finding in findings], sizes, atol=0.12)
    for finding, size in zip(findings, sizes, strict=True):
        low, high = finding.severity_interval
        assert low <= size <= high < low + 0.6
    assert [findings[0].severe, findings[-1].severe] == [False, True]


def test_a_severity_may_fall_as_the_fault_grows(stroke):
    examples = [
        Example(stroke(20 + i, sag=1 - left / 100), "weak", severity=left) for i, left in enumerate((90, 80, 60))
    ]
    model = keelwatch.fit([stroke(seed) for seed in range(6)], faults=examples)
    mild, bad = (model.diagnose(stroke(40, sag=sag)) for sag in (0.15, 0.38))
    assert (mild.severity, bad.severity) == pytest.approx((85, 62), abs=5)
    assert (mild.severe, bad.severe) == (False, True)
    assert mild.severity_scale == (90, 60)


def test_a_severity_is_shown_with_its_scale(model, tmp_path):
    page = model.check(mission(64, "speed-bias", 0.6)).report(tmp_path / "report.html").read_text()
    assert "where your examples run from 0.3 (mildest) to 0.7 (worst)" in page


def test_one_severity_gives_no_estimate_and_says_so(stroke):
    model = keelwatch.fit([stroke(0), stroke(1)], faults=[Example(stroke(2, sag=0.3), "weak", severity=3)])
    finding = model.diagnose(stroke(3, sag=0.3))
    assert (finding.label, finding.severity) == ("weak", None)
    assert any("two severities" in note for note in model.summary.notes)


@pytest.mark.parametrize(
    "change",
    [
        lambda log: inject(log, "sway", "noise", size=0.3),
        lambda log: inject(log, "sway", "bias", size=1.0),
        lambda log: inject(log, "yaw_rate", "stuck", start=10),
        lambda log: inject(inject(log, "surge", "bias", size=0.5), "current", "noise", size=6),
    ],
)
def test_a_fault_unlike_any_example_is_unknown(model, change):
    log = change(mission(70))
    finding = model.diagnose(log)
    assert (finding.label, model.check(log).verdict) == ("unknown", "fault")
    assert finding.hint
    assert list(finding.probabilities) == ["healthy", *KNOWN]
    assert {event.diagnosis.label for event in model.check(log).events if event.kind == "anomaly"} <= {"unknown"}


@pytest.fixture(scope="module")
def slowing(healthy):
    """A model that knows only faults which slow the boat."""
    faults = {f: [mission(20 + i, f, size) for i, size in enumerate((0.3, 0.5, 0.8))] for f in KNOWN[::2]}
    return keelwatch.fit(healthy, faults=faults)


def test_a_name_must_fit_the_direction_of_its_evidence(slowing):
    # Without the limits on distance, only the direction stands between a faster boat and a fault that slows it.
    view = replace(
        slowing.namer.views["windows"], limits=Distances(np.inf, np.inf, np.inf, 60), offsets=np.array([0.0, 1, 1])
    )
    model = replace(slowing, namer=replace(slowing.namer, views={"windows": view}))
    for seed in range(50, 54):
        finding = model.diagnose(mission(seed, "speed-bias", 0.9))
        assert finding.label == "unknown"
        assert re.search(r"surge was \S+ m/s higher .* which they do not show", finding.reason)
        assert model.diagnose(mission(seed, "entanglement")).label == "entanglement"


def test_a_sensors_silence_is_not_given_a_classifiers_guess(slowing):
    view = replace(slowing.namer.views["windows"], limits=Distances(*[np.inf] * 4), offsets=np.array([0.0, 9, 9]))
    model = replace(slowing, namer=replace(slowing.namer, views={"windows": view}))
    result = model.check(inject(mission(50), "surge", "dropout", start=60, end=64))
    assert [(event.evidence[0].kind, event.diagnosis.label) for event in result.events] == [("dropout", "unknown")]


@pytest.mark.parametrize("probe", ["leak", "leak_probe"])
def test_a_leak_alone_is_not_given_a_classifiers_guess(probe):
    def probed(log, wet_from=np.inf):
        """With a flag, or else with an analogue probe."""
        time = log.channels["surge"].time
        noise = np.random.default_rng(int(1e6 * abs(log.channels["surge"].values[50]))).normal(0.2, 0.01, len(time))
        values = (time >= wet_from) + (0.0 if probe == "leak" else noise)
        return replace(log, channels={**without(log, "leak").channels, probe: Channel(time, values)})

    faults = {"thrust-loss": [probed(mission(20, "thrust-loss", 0.1))]}
    model = keelwatch.fit([probed(mission(seed)) for seed in range(8)], faults=faults)
    view = replace(model.namer.views["windows"], limits=Distances(*[np.inf] * 4), offsets=np.array([0.0, 9.0]))
    model = replace(model, namer=replace(model.namer, views={"windows": view}))
    log = probed(mission(50), wet_from=60)
    result = model.check(log)
    assert (result.main_event.title, model.diagnose(log).label) == ("leak", "leak")
    assert "thrust-loss" not in json.dumps([result.reason, result.main_event.brief, result.main_event.fault])


def test_an_inconclusive_log_still_has_probabilities(model):
    finding = model.diagnose(without(mission(50), "sway"))
    assert finding.label == "inconclusive"
    assert list(finding.probabilities) == ["healthy", *KNOWN]
    assert model.diagnose(mission(71).between(0, 0.01)).label == "inconclusive"


def test_strange_commands_do_not_pass_for_a_known_fault(model):
    log = inject(inject(mission(72), "throttle_left", "bias", size=3), "throttle_right", "bias", size=3)
    assert model.diagnose(log).label == "inconclusive"


def test_the_classifier_alarms_on_what_only_it_can_see():
    def hum(seed, damping=0.0):
        """Damping makes a channel quieter, which no limit on a residual can see."""
        rng = np.random.default_rng(seed)
        time, (one, noise) = np.arange(600) / 10, rng.normal(size=(2, 600))
        values = np.cumsum(rng.normal(size=600)) * 0.02 + noise * (1 - damping)
        return Recording({"a": Channel(time, values), "b": Channel(time, one)})

    healthy = [hum(seed) for seed in range(20)]
    blind, taught = keelwatch.fit(healthy), keelwatch.fit(healthy, faults={"muffled": [hum(s, 0.4) for s in (30, 31)]})
    faulty = [hum(seed, 0.4) for seed in range(40, 46)]
    assert sum(blind.check(log).verdict == "fault" for log in faulty) <= 1
    for result in map(taught.check, faulty):
        assert result.verdict == "fault"
        assert {(event.diagnosis.label, event.channels[0]) for event in result.events} == {("muffled", "a")}
    assert sum(taught.check(hum(seed)).verdict != "healthy" for seed in range(100, 140)) <= 4


def test_examples_do_not_teach_the_battery_or_an_ignored_channel(stroke):
    def marked(log, mark):
        time = log.channels["flow"].time
        return replace(log, channels={**log.channels, "bench": Channel(time, mark + 0.01 * np.sin(time))})

    faults = {"slow": [marked(stroke(20 + i, lag=0.1, battery=13), 1) for i in range(4)]}
    model = keelwatch.fit([marked(stroke(seed), 0) for seed in range(8)], faults=faults, ignore=["bench"])
    assert model.diagnose(marked(stroke(40, battery=13), 1)).probabilities["healthy"] > 0.8
    assert model.diagnose(marked(stroke(41, lag=0.1, battery=16), 0)).label == "slow"


def test_examples_do_not_teach_that_a_channel_was_not_logged(healthy):
    faults = {"speed-bias": [without(mission(seed, "speed-bias"), "current") for seed in (20, 21)]}
    model = keelwatch.fit(healthy, faults=faults)
    assert model.diagnose(mission(73, "speed-bias")).label == "speed-bias"
    assert model.diagnose(without(mission(74), "current")).probabilities["healthy"] > 0.5


def test_recordings_may_differ_in_rate(stroke):
    faults = {"slow": [stroke(20, lag=0.4, rate=40), stroke(21, lag=0.4)], "weak": [stroke(22, sag=0.3, rate=10)]}
    model = keelwatch.fit([stroke(seed) for seed in range(6)], faults=faults)
    assert [model.diagnose(stroke(40, **fault)).label for fault in ({"lag": 0.4}, {"sag": 0.3}, {})] == [
        *faults,
        "healthy",
    ]


def test_a_saved_model_names_faults_with_numpy_alone(model, tmp_path):
    model.save(tmp_path / "boat.kw")
    script = (
        "import sys, keelwatch; from keelwatch.simulate import boat;"
        "print(keelwatch.load(sys.argv[1]).diagnose(boat(seed=50, duration=120, fault='speed-bias')).label,"
        "{'sklearn', 'scipy', 'torch'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "boat.kw"], capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == "speed-bias set()"


AUV_FAULTS = ("AddWeight", "PressureGain_constant", "PropellerDamage_bad", "PropellerDamage_slight")


@pytest.fixture(scope="module")
def dives(data):
    def read(name, numbers):
        paths = [data / "haizhe" / name / f"{name}_{number}.csv" for number in numbers]
        return [keelwatch.read(pl.read_csv(path, infer_schema_length=None).drop("time"), rate=20) for path in paths]

    return read


def test_many_healthy_dives_do_not_crowd_out_lone_examples(dives):
    model = keelwatch.fit(dives("Normal", range(10)), faults={name: dives(name, [0]) for name in AUV_FAULTS})
    chances = [(name, model.diagnose(log).probabilities) for name in AUV_FAULTS for log in dives(name, range(10, 20))]
    assert sum(max(each, key=each.get) == name for name, each in chances) >= 18


def test_real_auv_dives_are_named(dives):
    model = keelwatch.fit(dives("Normal", range(10)), faults={name: dives(name, range(10)) for name in AUV_FAULTS})
    labels = [(name, model.diagnose(log).label) for name in AUV_FAULTS for log in dives(name, range(10, 20))]
    assert sum(name == label for name, label in labels) >= 28
    assert sum(label == "healthy" for _, label in labels) <= 1


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_healthy_missions_are_enough(healthy, count):
    missions = [healthy[0], without(healthy[1], "sway")][:count]
    model = keelwatch.fit(missions, faults={"speed-bias": [mission(20, "speed-bias", 0.8)]})
    probabilities = model.diagnose(mission(50, "speed-bias", 0.8)).probabilities
    assert probabilities["speed-bias"] > probabilities["healthy"]


def test_a_format_1_model_refuses_a_name_that_goes_against_the_evidence():
    model = keelwatch.load(Path(__file__).parents[1] / "release/stored/format-1-residual/model.kw")
    assert model.diagnose(mission(50, "entanglement", 0.7)).label == "entanglement"
    assert {model.diagnose(mission(seed, "speed-bias", 0.6)).label for seed in range(50, 54)} == {"unknown"}
