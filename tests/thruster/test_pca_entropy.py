from dataclasses import replace

import numpy as np
import pytest

import keelwatch
from keelwatch import Channel, Example, KeelwatchError, Recording
from keelwatch.report.pictures.pca_entropy import pictures
from keelwatch.simulate import boat, inject
from keelwatch.simulate.tank import PAPER_FAULTS, thruster


def fit(healthy, **options):
    return keelwatch.fit(healthy, method="pca-entropy", **options)


def edited(log, **changes):
    """Each change is None to drop the channel, a new name, or a function of its values."""
    channels = dict(log.channels)
    for name, change in changes.items():
        channel = channels.pop(name)
        if callable(change):
            channels[name] = replace(channel, values=change(channel.values))
        elif change:
            channels[change] = replace(channel, unit="")
    return replace(log, channels=channels)


def every(step, log, *names):
    slowed = {name: replace(c, time=c.time[::step], values=c.values[::step]) for name, c in log.channels.items()}
    return replace(log, channels={**log.channels, **{name: slowed[name] for name in names or slowed}})


@pytest.fixture(scope="module")
def healthy():
    return [thruster(seed=seed, duration=10) for seed in range(6)]


@pytest.fixture(scope="module")
def model(healthy):
    examples = [
        Example(thruster(seed=100 + 10 * i + n, fault=fault), fault, severity=i + 1 if i < 3 else None)
        for i, fault in enumerate(PAPER_FAULTS)
        for n in range(4)
    ]
    return fit(healthy, faults=examples)


@pytest.fixture(scope="module")
def paper(healthy):
    return fit(healthy, preset="paper", faults={"Fishing net": [thruster(seed=9, fault="net")]})


@pytest.mark.parametrize("fault", [None, *PAPER_FAULTS])
def test_each_condition_is_named_at_the_other_battery_voltage(model, fault):
    finding = model.diagnose(thruster(seed=500, case=2, fault=fault))
    assert finding.label == (fault or "healthy")
    assert finding.reason.startswith("Entropy")
    assert finding.severity == (int(fault[-3]) if fault in PAPER_FAULTS[:3] else None)
    assert sum(finding.probabilities.values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("fault", ["breakage-1cm", "thin-rope", "net"])
def test_a_fault_that_starts_mid_run_is_timed_and_named(model, fault):
    log = thruster(seed=501, fault=fault, onset=9.3)
    (event,) = model.check(log).events
    assert 9.3 < event.start < 11.3
    assert event.diagnosis.label == model.diagnose(log).label == fault


def test_a_jump_in_current_is_reported_as_one(model):
    (event,) = model.check(inject(thruster(seed=502), "current", "bias", size=4, start=8)).events
    assert (event.evidence[0].channel, event.evidence[0].kind) == ("current", "level")
    assert event.evidence[0].measured - event.evidence[0].expected == pytest.approx(4, abs=0.5)


def test_a_fault_like_no_example_is_unknown(model):
    assert model.diagnose(inject(thruster(seed=503), "input_voltage", "noise", size=0.6)).label == "unknown"


def test_the_voltage_is_allowed_for_but_not_without_limit(model):
    assert model.check(thruster(seed=504, battery=25)).verdict == "healthy"
    assert model.diagnose(thruster(seed=504, battery=25, fault="breakage-3cm")).label == "breakage-3cm"
    assert model.check(thruster(seed=504, battery=16)).verdict == "inconclusive"


def test_a_jam_cannot_hide_by_pulling_the_voltage_down(model):
    jammed = edited(thruster(seed=505), input_voltage=lambda v: v - 7, current=lambda i: i + 60, rpm=lambda n: n - 800)
    assert model.check(jammed).verdict == "fault"


def test_with_no_examples_the_papers_rules_use_the_load(healthy):
    model = fit(healthy)
    for fault in PAPER_FAULTS:
        assert model.diagnose(thruster(seed=506, fault=fault)).label == fault


def test_the_paper_preset_keeps_the_printed_thresholds(paper):
    assert paper.detector.thresholds == pytest.approx((1, 1.6))
    finding = paper.diagnose(thruster(seed=507, fault="net"))
    assert finding.label == "net"
    assert finding.reason.endswith("is above 1.6 and current leads PC1, so a net.")
    assert any("cannot name Fishing net" in note for note in paper.summary.notes)


def test_the_paper_presets_alarm_ends_with_the_fault(paper):
    (event,) = paper.check(inject(thruster(seed=508), "vibration", "noise", size=0.06, start=4, end=8)).events
    assert 4 < event.start < 6 < 8 < event.end < 10.5


def test_the_paper_preset_answers_in_the_users_names(healthy):
    model = fit(healthy, preset="paper", faults={"Thick rope": [thruster(seed=9, fault="thick-rope")]})
    assert model.diagnose(thruster(seed=509, fault="thick-rope")).label == "Thick rope"


def astern(log):
    """Every other run turns the other way."""
    flip = dict.fromkeys(("rpm", "input_voltage", "throttle"), np.negative)
    return edited(log, **flip) if int(log.name[-1]) % 2 else log


RIGS = {
    "as simulated": lambda log: log,
    "throttle not logged": lambda log: edited(log, throttle=None),
    "pulse width and battery": lambda log: edited(log, input_voltage=None, throttle=lambda duty: 1500 + 400 * duty),
    "bus voltage": lambda log: edited(log, input_voltage=None, battery_voltage="voltage"),
    "no tachometer": lambda log: edited(log, rpm=None),
    "slow telemetry": lambda log: every(50, log, "rpm", "battery_voltage", "throttle"),
    "ahead and astern": astern,
}


@pytest.mark.parametrize("rig", RIGS)
def test_a_changing_throttle_is_healthy_and_hides_no_fault(rig):
    def run(seed, **options):
        return RIGS[rig](thruster(seed=seed, vary_throttle=True, **options))

    model = fit([run(seed) for seed in range(8)])
    assert [model.check(run(seed, case=2)).verdict for seed in (510, 511)] == ["healthy"] * 2
    assert 8 < model.check(run(513, fault="thin-rope", onset=8)).events[0].start < 10


def test_channels_map_by_name_or_by_option(healthy):
    faulty = thruster(seed=514, fault="net")
    expected = fit(healthy[:3]).diagnose(faulty)
    spelled = {"vibration": "Accel_Z", "current": "motorAmps", "rpm": "Tacho", "input_voltage": "Vin"}
    numbered = {"vibration": "ai3", "current": "ai0", "rpm": "ai2", "input_voltage": "ai1"}
    for names, options in (spelled, {}), (numbered, numbered):
        model = fit([edited(log, **names) for log in healthy[:3]], **options)
        assert model.diagnose(edited(faulty, **names)) == expected
        assert f"{names['current']} as current" in model.summary.notes[0]


def test_two_currents_are_not_guessed_between(healthy):
    twins = [replace(log, channels={**log.channels, "aft_current": log.channels["current"]}) for log in healthy[:3]]
    assert "Any of aft_current, current could be current" in " ".join(fit(twins).summary.notes)
    assert fit(twins, current="aft*").detector.names[1] == "aft_current"


def machine(seed, worn=False, names="abcdef"):
    rng, time = np.random.default_rng(seed), np.arange(2000) / 200
    spreads = [2.0 if worn and name in "be" else 1.0 for name in names]
    return Recording({n: Channel(time, rng.normal(0, s, len(time))) for n, s in zip(names, spreads, strict=True)})


def test_on_other_machinery_it_picks_the_telling_pair():
    model = fit([machine(seed) for seed in range(4)], faults={"wear": [machine(seed, True) for seed in (4, 5)]})
    assert sorted(model.detector.names[:2]) == ["b", "e"]
    assert [model.diagnose(machine(9, worn)).label for worn in (False, True)] == ["healthy", "wear"]


def test_a_pure_tone_may_vary_as_much_as_noise_may():
    # A tone lingers at its peaks, so a slightly larger one has far more entropy.
    def humming(seed, size):
        return edited(machine(seed, names="ab"), a=lambda a: size * np.sin(np.arange(len(a))) + 0.001 * a)

    model = fit([humming(seed, 1) for seed in range(4)], vibration="a", current="b")
    assert [model.check(humming(9, size)).verdict for size in (1.12, 1.5)] == ["healthy", "fault"]


def test_unsteady_logs_get_a_warning():
    bursts = np.repeat([0.05, 1, 0.05, 1], 500)
    logs = [edited(machine(seed, names="ab"), a=lambda a: a * bursts, b=lambda b: b * bursts) for seed in range(4)]
    model = fit(logs)
    assert "far from steady" in " ".join(model.summary.notes)
    result, stream = model.check(logs[0]), model.stream()
    stream.push(logs[0])
    assert (result.verdict, stream.status.verdict, model.diagnose(logs[0]).label) == ("inconclusive",) * 3
    assert "far from steady" in result.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "best"}, "no preset 'best'"),
        ({"cells": 5}, "no option cells"),
        ({"window": "long"}, "number of seconds"),
        ({"window": 60}, "shortest healthy log"),
        ({"current": "amps"}, "must match one channel, not 0"),
        ({"current": "*voltage"}, "must match one channel, not 2"),
        ({"current": "rpm", "rpm": "rpm"}, "two parts"),
        ({"ignore": ["current", "rpm", "*voltage"]}, "needs two channels"),
        ({"faults": [Example(thruster(fault="net", duration=2), "net", end=0.3)]}, "example of net"),
    ],
)
def test_bad_options_are_refused(healthy, options, cause):
    with pytest.raises(KeelwatchError, match=cause):
        fit(healthy[:3], **options)


def test_slow_logs_are_refused(model):
    with pytest.raises(KeelwatchError, match=r"too slow .* 10 samples a second"):
        fit([boat(seed=seed, duration=60) for seed in range(3)])
    result = model.check(every(100, thruster(seed=515)))
    assert result.verdict == "inconclusive"
    assert "too slow" in result.reason


def test_one_healthy_log_is_enough():
    model = fit([thruster(seed=0)])
    assert [model.check(thruster(seed=516, fault=fault)).verdict for fault in (None, "net")] == ["healthy", "fault"]


def test_the_pictures_show_what_the_rules_saw(model):
    result = model.check(thruster(seed=517, fault="thick-rope", onset=10))
    _, entropy, _, cloud, traces, means = (figure for _, _, figure in pictures(result))
    line, *thresholds = entropy.data
    assert line.y[line.x < 10][-1] < thresholds[0].y[0] < thresholds[1].y[0] < line.y[-1]
    assert max(cloud.data[1:], key=lambda vector: abs(vector.x[1])).text[1] == "vibration"
    assert traces.layout.xaxis.ticktext == ("healthy", *PAPER_FAULTS, "this log")
    assert means.data[-1].y[0] == pytest.approx(27.36, rel=0.1)


def test_pictures_cope_with_two_channels_markup_and_no_data():
    names = ["<b>a</b>", "b"]
    model = fit([machine(seed, names=names) for seed in range(3)])
    drawn = pictures(model.check(machine(7, names=names)))
    assert len(drawn) == 5
    assert not any("<b>" in str(figure.layout) + str(figure.data) for _, _, figure in drawn)
    assert len(pictures(model.check(machine(7, names=names).between(0, 0.01)))) == 2


def test_real_shorted_windings_are_named(data):
    def run(condition, number):
        values = np.loadtxt(data / "itsc" / condition / f"{condition}_00{number}.csv", delimiter=",")
        return Recording({phase: Channel(np.arange(len(values)) / 1000, values[:, i]) for i, phase in enumerate("abc")})

    shorts = ["SC_A4_B0_C0", "SC_A0_B4_C0", "SC_A0_B0_C4"]
    faults = {name: [run(name, number) for number in range(1, 5)] for name in shorts}
    model = fit([run("SC_HLT", number) for number in range(1, 5)], faults=faults)
    assert [model.diagnose(run(name, 5)).label for name in shorts] == shorts
