"""What `fit`, `inspect` and `check` say is in a pilot's words."""

import json

import numpy as np
import pytest

import keelwatch
from keelwatch.alarms.calibration import Calibration
from keelwatch.cli.display import show_result, show_summary
from keelwatch.errors import UsageError
from keelwatch.logs.recording import Recording, deferred
from keelwatch.report import report_html
from keelwatch.simulate import boat, inject, rov


@pytest.fixture(scope="module")
def model():
    return keelwatch.fit([rov(seed=seed, duration=90) for seed in range(5)])


def test_evidence_names_an_autopilots_channels_by_what_they_measure(model, tmp_path):
    model.save(tmp_path / "rov.kw")
    log = rov(seed=20, duration=90)
    current = next(name for name in log.channels if name.startswith("BAT") and name.endswith(".Curr"))
    result = keelwatch.load(tmp_path / "rov.kw").check(inject(log, current, "bias", size=15, start=40))
    event = next(event for event in result.events if event.kind == "anomaly" and event.end > 60)
    assert (event.evidence[0].channel, event.brief) == ("current", "Unusual battery current")
    assert ", the battery current read " in event.summary
    assert "<b>Battery current</b> read" in report_html(result, script_url="plotly.js")
    assert keelwatch.Event.from_dict(json.loads(json.dumps(event.to_dict()))) == event
    labels = {column.name: column.label for column in model.layout.columns}
    assert labels["output_5"] == "the command to thruster 5"


def test_a_tables_channels_keep_their_owners_names(boat_model):
    result = boat_model.check(inject(boat(seed=102), "surge", "bias", size=0.8, start=100))
    assert str(result.main_event.evidence[0]).startswith("surge ")


def test_an_analogue_probe_speaks_of_water():
    def mission(seed, wet=0.0):
        frame = boat(seed=seed, duration=60).to_pandas().drop(columns="leak")
        probe = np.random.default_rng(seed).normal(0.02, 0.002, len(frame)) + wet * (frame["time"] > 30)
        return frame.assign(leak_probe=probe)

    result = keelwatch.fit([mission(seed) for seed in range(4)]).check(mission(9, wet=0.2))
    assert "water in the hull" in result.reason and "was expected" not in result.reason
    assert (result.main_event.kind, result.advice) == ("leak", "return")


def test_fit_counts_the_channels_that_it_has_no_use_for(model, capsys):
    show_summary(model.summary)
    shown = capsys.readouterr().out
    assert "\nslow " in shown and "other channels" in shown
    assert not any(word in shown + model._repr_html_() for word in ("wanderer", "RCOU", "ATT."))
    assert (model.summary.roles["voltage"], model.summary.roles["RCOU.C5"]) == ("wanderer", "ignored")


def test_fit_does_not_decode_the_channels_that_it_has_no_use_for():
    decoded = []

    def mission(seed):
        log = rov(seed=seed, duration=30)
        time = log.channels["ATT.Roll"].time
        spare = {f"XKF1.V{i}": deferred(time, lambda i=i: decoded.append(i) or time) for i in range(200)}
        return Recording({**log.channels, **spare}, platform=log.platform, parameters=log.parameters)

    keelwatch.fit([mission(seed) for seed in range(2)])
    assert len(set(decoded)) <= 16


@pytest.mark.parametrize("word", ["slow", "wanderer"])
def test_both_names_of_the_slow_role_are_options(word):
    logs = [boat(seed=seed, duration=30) for seed in range(2)]
    assert keelwatch.fit(logs, roles={"surge": word}).summary.roles["surge"] == "wanderer"
    with pytest.raises(UsageError, match="position, slow, flag"):
        keelwatch.fit(logs, roles={"surge": "slack"})


@pytest.mark.parametrize(
    ("missions", "promised", "ending"),
    [
        (9, 0.1, "at most 10% of healthy missions like these to raise a false alarm. It may well be fewer, but"),
        (9, 0.1, "to be sure of 5%, fit on at least 19 healthy missions."),
        (24, 0.08, "to be sure of 5%, fit on more healthy missions."),
    ],
)
def test_the_promise_says_what_to_expect_and_what_to_do(missions, promised, ending):
    calibration = Calibration({"method": 1}, ["a"] * missions, [0.5] * missions, 600, "mission", 0.05, promised, [])
    assert ending in calibration.statement


def test_a_fault_that_needs_no_action_is_called_minor(capsys):
    model = keelwatch.fit([boat(seed=seed, duration=60) for seed in range(3)], advice={"leak": "continue"})
    result = model.check(boat(seed=9, duration=60, fault="leak")).to_dict()
    show_result(result | {"advice": "continue"})
    shown = capsys.readouterr().out
    assert shown.startswith("FAULT (minor)") and "continue" not in shown
