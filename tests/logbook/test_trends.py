"""Indicators, changes and forecasts against known answers."""

import numpy as np
import pytest
from logbook.seasons import indicator, mission, values

import keelwatch
from keelwatch.checks.signals import sample
from keelwatch.logbook.measuring import measure
from keelwatch.logbook.records import Mark, Mission
from keelwatch.logbook.segments import RECENT, Segmenter
from keelwatch.logbook.trends import analyse
from keelwatch.logs.recording import Channel, Recording
from keelwatch.vehicle.description import Vehicle
from keelwatch.vehicle.translation import translate

NUMBER = np.arange(60)


def noisy(truth, seed):
    return truth + np.random.default_rng(seed).normal(0, 0.02, len(truth))


def line(series):
    return Segmenter(series, 0 * series, 0.04).line


def trends_of(resistance, marks=()):
    rows = [Mission(str(i), i + 1, f"m{i}", "", None, 1, "healthy", "", None, "", None) for i in range(len(resistance))]
    held = [(True, {} if np.isnan(value) else {"battery_resistance": [value, 0]}) for value in resistance]
    return analyse(rows, held, [Mark(1, kind, str(at), f"m{at}", name, "", "") for kind, name, at in marks], {})


@pytest.mark.parametrize("length", [1, 2, 3, 6, 12, 60, 400])
def test_noise_is_seldom_a_change(length):
    found = [trends_of(noisy(np.ones(length), seed)) for seed in range(60)]
    assert sum(bool(each.changes) for each in found) <= 1
    assert sum(bool(each.indicators[0].forecast) for each in found) <= 1


def test_wear_and_its_repair_are_one_trend_and_one_step():
    lines = [line(noisy(1 - 0.006 * (NUMBER - 11).clip(0) * (NUMBER < 39), seed)) for seed in range(40)]
    assert sum(each.steps == [39] and [end for _, end in each.slopes] in ([39], [40]) for each in lines) >= 35


@pytest.mark.parametrize("place", [0, 30, 59])
def test_one_odd_mission_is_no_change(place):
    series = noisy(np.ones(60), 0)
    series[place] = 3
    assert trends_of(series).changes == []


def test_a_step_is_dated_across_missions_with_no_value():
    series = noisy(1 + 0.3 * (NUMBER >= 20), 1)
    series[[0, 20, 21, 40, 59]] = np.nan
    found = trends_of(series)
    assert [(c.kind, c.log, c.worse, c.part) for c in found.changes] == [("step", "m22", True, "battery")]
    assert found.changes[0].interval[0] < 0.3 < found.changes[0].interval[1]
    assert found.indicators[0].values[20] is found.indicators[0].forecast is None


def test_the_missions_left_hold_the_truth_nine_times_in_ten():
    ageing = 1 + 0.008 * (NUMBER[:40] - 9).clip(0)
    forecasts = [trends_of(noisy(ageing, seed)).indicators[0].forecast for seed in range(60)]
    left = (1.5 - ageing[-1]) / 0.008
    assert np.median([each.missions for each in forecasts]) == pytest.approx(left, abs=2)
    assert 48 <= sum(each.low - 1 < left <= each.high for each in forecasts) <= 59


def test_a_repair_ends_the_forecast():
    series = noisy(np.where(NUMBER < 56, 1 + 0.008 * (NUMBER - 9).clip(0), 1), 2)
    for marks in (), [("repair", "battery", 56)]:
        found = trends_of(series, marks)
        assert [(c.kind, c.until, c.worse) for c in found.changes] == [("trend", "m55", True), ("step", None, False)]
        assert found.indicators[0].forecast is None


def test_a_long_book_with_many_changes_is_searched_only_lately():
    found = line(noisy(1 + 0.005 * (np.arange(2000) % 60), 3))
    assert found.steps == [1860, 1920, 1980]
    assert np.isfinite(found.fitted).sum() == RECENT


def test_a_batterys_resistance_and_capacity_and_the_hulls_pressure_are_measured():
    time = np.arange(6000) / 10
    amps = 20 + 10 * np.sign(np.sin(time / 5))
    volts = 16.8 - 0.02 * amps - np.cumsum(amps) / 36000 / 3  # 3 Ah for each volt
    warmth = 10 + time / 20
    channels = {"current": (amps, "A"), "voltage": (volts, "V"), "hull_temperature": (warmth, "°C")}
    channels["hull_pressure"] = 800 * (273.15 + warmth) / 293.15, "hPa"
    log = Recording({name: Channel(time, *each) for name, each in channels.items()})
    found = measure(sample(translate(log, Vehicle({name: name for name in channels}))))
    assert found["battery_resistance"][0] == pytest.approx(0.02, rel=0.03)
    assert found["battery_capacity"][1] == pytest.approx([3] * 6, rel=0.03)
    assert found["hull_pressure"][0] == pytest.approx(800, abs=0.1)


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """Fouling and wear of the right propeller from mission 9, a payload from 19, and a new propeller from 29."""
    number = np.arange(1, 35)
    drag = (1 + 0.015 * (number - 8).clip(0)) * np.where(number >= 19, 1.15, 1)
    right = np.where(number < 29, 1 - 0.012 * (number - 8).clip(0), 1)
    book = keelwatch.Logbook(tmp_path_factory.mktemp("season") / "boat.db")
    conditions = zip(number.tolist(), drag, right, strict=True)
    book.add(mission(n, 300, drag=d, shares=(1, r), payload_current=1.0 * (n >= 19)) for n, d, r in conditions)
    return book, drag, right


def test_fouling_is_told_from_a_worn_propeller_and_a_payload(season):
    book, drag, right = season
    assert np.nanmean(abs(values(book, "drag") / drag - 1)) < 0.07
    assert np.nanmean(abs(values(book, "thrust_2") - right)) < 0.035
    assert np.nanmin(values(book, "thrust_1")) > 0.94
    told = {(change.indicator, change.kind): change for change in book.changes()}
    assert {change.log for change in book.changes() if change.kind == "step"} == {"m19", "m29"}
    assert (told["thrust_2", "trend"].part, told["thrust_2", "trend"].until) == ("thruster 2", "m28")
    assert told["idle_power", "step"].size == pytest.approx(15.5, abs=2)
    assert "fouling" in told["drag", "trend"].summary
    assert not any(name == "thrust_1" for name, _ in told)


def test_wear_and_fouling_are_still_told_after_a_payload_is_marked(season):
    book, drag, _ = season
    book.mark("m19", "payload")
    try:
        assert {"drag", "thrust_2"} <= {change.indicator for change in book.changes() if change.kind == "trend"}
        assert indicator(book, "drag").fitted[-1] == pytest.approx(drag[-1] / 1.15, abs=0.15)
    finally:
        book.undo()


def test_the_shared_season(data, tmp_path):
    logs, number = sorted((data / "season/alpha").iterdir()), NUMBER + 1
    book = keelwatch.Logbook(tmp_path / "alpha.db", vehicle=data / "season/vehicle.toml")
    book.add(logs[:30])
    assert ("thrust_1", "trend") in [(change.indicator, change.kind) for change in book.changes()]
    book.add(logs)
    truth = (1 + 0.006 * (number - 12).clip(0)) * np.where(number >= 25, 1.1, 1)
    assert np.mean(abs(book.missions()["drag"].to_numpy() - truth)) < 0.04
    assert {change.log for change in book.changes() if change.kind == "step"} == {"m25.parquet", "m40.parquet"}
