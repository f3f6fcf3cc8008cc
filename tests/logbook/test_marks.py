"""A mark changes only what it touches, says what that costs, and can be undone."""

import numpy as np
import pytest
from logbook.seasons import everything, indicator, mission, missions, values, verdicts

import keelwatch
from keelwatch.errors import UsageError

LADEN = {"payload_current": 4, "drag": 1.2}


def test_a_marked_payload_raises_no_more_alarms_and_faults_still_do(book):
    book.add(missions(11, 16, **LADEN))
    assert verdicts(book)[10:] == ["fault"] * 6
    unmarked, balance = everything(book), values(book, "thrust_1")
    mark = book.mark("m11", "payload", "sonar")
    assert verdicts(book)[10:] == ["healthy"] * 6
    assert (mark.note, "current" in mark.cost, "yaw_rate" in mark.cost) == ("sonar", True, False)
    assert abs(np.nanmean(values(book, "idle_power")[10:])) < 3
    np.testing.assert_array_equal(values(book, "thrust_1"), balance)
    assert {change.mark for change in book.changes() if change.indicator == "idle_power"} == {mark.id}
    later = [mission(17, fault="entanglement", **LADEN), mission(18, payload_current=9, drag=1.2)]
    assert [each.mission.verdict for each in book.add(later)] == ["fault", "fault"]
    for log in later:
        book.remove(log.name)
    assert book.undo() == mark
    assert everything(book) == unmarked


def test_an_accepted_alarm_widens_only_what_alarmed_and_moves_no_baseline(book):
    book.add(
        [mission(11, payload_current=4), mission(12, payload_current=4), mission(13, fault="speed-bias", severity=1)]
    )
    before = everything(book)
    assert verdicts(book)[10:] == ["fault"] * 3
    mark = book.accept("m11", note="the lamp was on")
    assert verdicts(book)[10:] == ["healthy", "healthy", "fault"]
    assert "times for current" in mark.cost
    assert book.indicators() == before[1]
    assert book.mission(11).accepted
    assert book.findings(11)["events"]
    book.undo(mark.id)
    assert everything(book) == before


def test_accepting_a_leak_does_not_silence_the_next(book):
    book.add(missions(11, 12, fault="leak"))
    book.accept("m11")
    assert verdicts(book)[10:] == ["healthy", "fault"]


def test_a_confirmed_alarm_names_the_next(book):
    book.add(missions(11, 13, fault="speed-bias", severity=1))
    for name in "m11", "m12":
        mark = book.mark(name, "confirm", "weed on the log")
    assert book.model().summary.faults == {"weed on the log": 2}
    assert "weed on the log" in mark.cost
    assert book.mission("m11").fault == "weed on the log"
    assert "weed on the log" in [event.fault for event in book.result("m13").events]


def test_a_confirmed_fault_leaves_the_baseline(book):
    book.mark("m2", "confirm", "loose cable")
    assert book.mission("m2").verdict == "fault"
    assert "m2" not in book.model().summary.calibration.missions


def test_a_repair_starts_only_its_own_baseline_and_hours(book):
    book.add(missions(11, 16, drag=1.3))
    drag, other, models = values(book, "drag"), values(book, "hours_2"), [each.model for each in book.rows()]
    book.mark("m11", "repair", "Thruster_1")
    assert values(book, "hours_1")[10] < 120 / 3600 < values(book, "hours_1")[9]
    np.testing.assert_array_equal([values(book, "drag"), values(book, "hours_2")], [drag, other])
    book.mark("m11", "repair", "hull")
    assert (np.nanmean(drag[10:]), np.nanmean(values(book, "drag")[10:])) == pytest.approx((1.3, 1), abs=0.12)
    assert [each.model for each in book.rows()] == models


def test_an_overhaul_learns_all_again(book):
    book.add(missions(11, 19, **LADEN))
    book.mark("m11", "overhaul")
    assert [each.model is None for each in book.rows()[9:]] == [False, *[True] * 8, False]
    assert book.model().summary.calibration.missions == [f"m{number}" for number in range(11, 19)]


def test_a_sister_is_judged_by_the_borrowed_model_from_its_third_mission(book, tmp_path):
    sister = keelwatch.Logbook(tmp_path / "sister.db")
    sister.start_from(book.path)
    sister.add([*missions(21, 24, **LADEN), mission(25, payload_current=9, drag=1.2)])
    assert [each.model is not None for each in sister.rows()] == [False, False, True, True, True]
    assert verdicts(sister) == ["healthy"] * 4 + ["fault"]
    assert "sister" in sister.status()
    with pytest.raises(UsageError, match="has no model yet"):
        sister.start_from(keelwatch.Logbook(tmp_path / "empty.db"))


def test_limits_are_remembered_and_hours_count_down_to_one(book):
    book.set_limit("drag", 1.5)
    book.set_limit("hours_1", 2 * values(book, "hours_1")[-1])
    assert keelwatch.Logbook(book.path).limits()["drag"] == 1.5
    forecast = indicator(book, "hours_1").forecast
    assert forecast.low <= 10 <= forecast.missions <= 11 <= forecast.high
    assert indicator(book, "drag").forecast is None
    book.set_limit("drag", None)
    assert book.limits()["drag"] == 1.3


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda book: book.accept("m3"), "raised no alarm"),
        (lambda book: book.mark("m3", "paint"), "A mark is one of"),
        (lambda book: book.mark("m3", "confirm", "healthy"), "needs the fault's name"),
        (lambda book: book.mark("m3", "repair", "mast"), "A repair names its part"),
        (lambda book: book.mark("m3", "repair", "thruster 7"), "has no thruster 7. It has 1 and 2"),
        (lambda book: book.undo(), "no mark to undo"),
        (lambda book: book.set_limit("drog", 2), "no indicator 'drog'"),
        (lambda book: book.set_limit("thrust_1", 80), "between 0 and 1"),
        (lambda book: book.set_limit("drag", float("nan")), "above 1"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(book, action, message):
    before = book.path.read_bytes()
    with pytest.raises(UsageError, match=message):
        action(book)
    assert book.path.read_bytes() == before
