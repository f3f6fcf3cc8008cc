"""What a glider's log shows with no model."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from keelwatch import check, read, stream


def dive(stuck_from=None, end_stop=500, seed=0):
    """A pump of 1 ml a second, and a pitch mass that stops short within its dead band."""
    time = np.arange(0, 7200, 10.0)
    demand, ballast = np.where(time % 2400 < 1200, -300.0, 500.0), [0.0]
    for now, wanted in zip(time[1:], np.minimum(demand[1:], end_stop), strict=True):
        ballast.append(ballast[-1] + np.clip(wanted - ballast[-1], -10, 10) * (now < (stuck_from or np.inf)))
    noise, pitch = np.random.default_rng(seed).normal(0, 1, len(time)), np.where(demand > 0, 70.0, 30.0)
    columns = {"BallastCmd": demand, "BallastPos": ballast + noise, "LinCmd": pitch, "LinPos": pitch - 3}
    return read(pl.DataFrame({"time": time, **columns}))


@pytest.mark.parametrize("end_stop", [500, 300])
def test_a_slow_pump_a_dead_band_and_an_end_stop_are_healthy(end_stop):
    result = check(dive(end_stop=end_stop))
    assert not result.events
    assert {"the buoyancy engine", "the pitch actuator"} <= set(result.checked)


def test_a_pump_that_stops_is_named_whatever_the_chunks():
    log = dive(stuck_from=2700)
    (event,) = check(log).events
    assert (event.kind, event.part, 2800 < event.start < 2900) == ("stuck actuator", "buoyancy engine", True)
    live = stream()
    news = [each for start in range(0, 7200, 330) for each in live.push(log.between(start, start + 330))] + live.close()
    assert (news[-1].start, news[-1].end, news[-1].summary) == (event.start, event.end, event.summary)


def without(log, name, since):
    channel = log.channels[name]
    values = np.where(channel.time < since, channel.values, np.nan)
    return replace(log, channels={**log.channels, name: replace(channel, values=values)})


def test_a_glider_is_healthy_only_if_its_actuators_were_checked():
    sound = check(dive())
    assert (sound.verdict, sound.coverage) == ("healthy", 1)
    doubts = {
        "pitch actuator could not be checked": without(dive(), "LinPos", since=0),
        "missing for too much of the log": without(dive(), "BallastPos", since=2000),
        "pitch actuator moved too little": dive().between(0, 1000),
    }
    for words, log in doubts.items():
        result = check(log)
        assert result.verdict == "inconclusive" and words in result.reason
        assert "thruster" not in " ".join([result.reason, *result.unchecked])


def test_a_live_glider_is_healthy_while_its_actuators_report():
    log, live, verdicts = without(dive(), "BallastPos", since=6000), stream(), []
    for start, end in (0, 100), (100, 5000), (5000, 7200):
        live.push(log.between(start, end))
        verdicts.append(live.status.verdict)
    assert verdicts == ["inconclusive", "healthy", "inconclusive"]


def test_actuators_do_not_vouch_for_thrusters():
    log = dive()
    hybrid = replace(log, channels={**log.channels, "c_thruster_on": log.channels["LinCmd"]})
    assert "ran its thruster" in check(hybrid).reason
    names = {"BallastCmd": "ballast_demand", "BallastPos": "ballast"}
    table = read(log.to_polars().rename(names | {"LinCmd": "pitch_mass_demand", "LinPos": "pitch_mass"}))
    assert check(table).verdict == "inconclusive"


def test_real_dives_alarm_only_where_the_glider_did_or_an_actuator_was_frozen(data):
    logs = [read(path) for path in sorted((data / "seaexplorer").iterdir())]
    assert {
        n: result.main_event.kind for n, log in enumerate(logs, 1) if (result := check(log)).events
    } == dict.fromkeys((12, 13, 14), "own alarm")
    assert check(data / "formats/slocum/modena-2015-203-0-8.dbd").verdict == check(logs[0]).verdict == "healthy"
    for log in logs[31:34]:
        for name, part in {"BallastPos": "buoyancy engine", "AngPos": "roll actuator"}.items():
            values = log.channels[name].values.copy()
            values[len(values) // 3 :] = values[len(values) // 3]
            frozen = replace(log, channels={**log.channels, name: replace(log.channels[name], values=values)})
            assert check(frozen).main_event.part == part
