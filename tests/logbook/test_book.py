"""What a book holds follows from its logs, and not from their names or their order."""

import csv
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl
import pytest
from logbook.seasons import everything, mission, missions, values, verdicts

import keelwatch
from keelwatch.errors import ReadError, UsageError, WriteError
from keelwatch.logbook.packing import compact, pack, unpack
from keelwatch.logs.recording import Channel, Recording
from keelwatch.simulate import rov
from keelwatch.simulate.export import write_log


def test_it_works_from_the_first_log(tmp_path):
    book = keelwatch.Logbook(tmp_path / "new" / "boat.db")
    assert (len(book), book.changes(), book.model(), book.missions().height) == (0, [], None, 0)
    book.add(mission(1, fault="leak"))
    row = book.missions().row(0, named=True)
    assert (row["log"], row["start"], row["verdict"], row["model"]) == ("m1", mission(1).start, "fault", None)
    assert row["buoyancy"] is None


def test_a_model_is_fitted_on_eight_healthy_missions_and_never_drifts(book):
    book.add(missions(11, 20, duration=60))
    healthy = [each for each in book.rows() if each.verdict != "fault"]
    assert [len(list(run)) for _, run in groupby(each.model for each in healthy)] == [8, len(healthy) - 8]
    assert (healthy[7].model, len(healthy) > 16) == (None, True)
    assert set(book.model().summary.calibration.missions) <= {each.log for each in healthy[:8]}


def test_a_faulty_or_brief_mission_stays_out_of_the_model(tmp_path):
    book = keelwatch.Logbook(tmp_path / "boat.db")
    book.add([mission(1), mission(2, fault="leak"), mission(3, duration=8), *missions(4, 10)])
    assert book.model().summary.calibration.missions == [f"m{number}" for number in (1, *range(4, 11))]


def test_the_model_finds_what_physics_alone_does_not(book):
    log = mission(11, payload_current=4)
    assert (keelwatch.check(log).verdict, book.add(log)[0].mission.verdict) == ("healthy", "fault")


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_adding_does_not_matter(book, tmp_path, seed):
    later = [mission(11, fault="entanglement"), *missions(12, 13, payload_current=4)]
    book.add(later)
    book.mark("m12", "payload")
    other, logs = keelwatch.Logbook(tmp_path / "other.db"), [*missions(1, 10), *later]
    random.Random(seed).shuffle(logs)
    for first in range(0, len(logs), 4):
        if "m12" in [outcome.log for outcome in other.add(logs[first : first + 4])]:
            other.mark("m12", "payload")
    assert everything(other) == everything(book)


def test_a_log_is_known_by_its_data_under_any_name_and_format(tmp_path):
    book = keelwatch.Logbook(tmp_path / "boat.db")
    write_log(mission(1), tmp_path / "a.csv")
    write_log(mission(1), tmp_path / "b.parquet")
    pl.read_csv(tmp_path / "a.csv").select(pl.all().exclude("leak"), "leak").write_csv(tmp_path / "c.csv")
    assert book.add(tmp_path / "a.csv")[0].status == "added"
    before = book.path.read_bytes()
    outcomes = book.add(tmp_path)  # which holds the book too
    assert [(each.status, each.mission.log) for each in outcomes] == [("duplicate", "a.csv")] * 3
    assert book.path.read_bytes() == before


def test_missions_that_begin_alike_are_kept_apart(tmp_path):
    book = keelwatch.Logbook(tmp_path / "boat.db")
    book.add([mission(1), mission(1, fault="leak"), replace(mission(1), start=mission(2).start)])
    assert len(book) == 3


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_log_that_has_grown_is_one_mission(tmp_path, order):
    write_log(rov(seed=1, duration=60, fault="leak", onset=50), whole := tmp_path / "whole.BIN")
    (part := tmp_path / "part.BIN").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    book = keelwatch.Logbook(tmp_path / "rov.db")
    book.add((part, whole)[order[0]])
    book.mark(1, "payload")
    book.add((part, whole)[order[1]])
    assert [(each.log, each.verdict) for each in book.rows()] == [("whole.BIN", "fault")]
    assert [mark.log for mark in book.marks()] == ["whole.BIN"]


def test_undated_logs_come_last_with_their_numbers_in_order(tmp_path):
    book = keelwatch.Logbook(tmp_path / "boat.db")
    book.add([*(replace(mission(n), start=None, name=f"dive{n}") for n in (10, 9)), mission(3)])
    assert [each.log for each in book.rows()] == ["m3", "dive9", "dive10"]


def test_it_needs_no_log_once_added_and_changes_none(tmp_path):
    paths = [tmp_path / f"dive-{seed}.BIN" for seed in range(9)]
    for seed, path in enumerate(paths):
        write_log(rov(seed=seed, duration=60, fault="dead-thruster" if seed == 3 else None), path)
    book, contents = keelwatch.Logbook(tmp_path / "rov.db"), [path.read_bytes() for path in paths]
    direct = keelwatch.check(paths[3])
    book.add(paths[:8])
    assert [path.read_bytes() for path in paths] == contents
    for path in paths[:8]:
        path.unlink()
    book.add(paths[8])
    assert book.model() is not None
    assert book.result("dive-3").reason == book.mission(4).reason == direct.reason
    assert values(book, "thrust_5")[3] < 0.3


def test_packing_loses_nothing_that_compacting_kept():
    time = np.arange(50) * 0.1
    channels = {
        "latitude": Channel(time, 59.9 + 1e-7 * np.arange(50), "deg"),
        "gaps": Channel(time, np.where(time < 2, np.nan, time / 3)),
        "huge": Channel(time[:2] + 0.01, np.array([1e300, -np.inf])),
        "empty": Channel(time[:0], time[:0]),
    }
    kept = compact(Recording(channels, name="x", parameters={"A": np.float32(2)}, notes=("a\nb",)), None)
    back = unpack(pack(kept))
    assert (back.name, back.parameters, back.notes) == ("x", {"A": 2}, ("a\nb",))
    np.testing.assert_array_equal(back.channels["latitude"].values, channels["latitude"].values)
    for name, channel in channels.items():
        np.testing.assert_array_equal(back.channels[name].values, kept.channels[name].values)
        np.testing.assert_array_equal(back.channels[name].time, channel.time)
        np.testing.assert_allclose(back.channels[name].values, channel.values, rtol=1e-7)


def test_a_bad_log_gets_its_message_and_stops_no_other(book, tmp_path):
    (empty := tmp_path / "empty.csv").touch()
    with pytest.raises(ReadError, match=r"empty\.csv is empty.*The other logs are in the book"):
        book.add([empty, mission(11)])
    assert len(book) == 11
    assert [each.status for each in book.add([tmp_path / "absent.BIN", mission(12)], strict=False)] == [
        "failed",
        "added",
    ]


def test_another_vehicles_log_is_never_healthy_and_can_be_removed(book):
    before, time = everything(book), np.arange(600) / 10
    stranger = Recording({"a": Channel(time, np.sin(time))}, name="stranger", start=mission(30).start)
    added = book.add(stranger)[0].mission
    assert (added.verdict, "model is for this vehicle" in added.reason) == ("inconclusive", True)
    assert book.result(added).verdict == "inconclusive"
    book.remove("stranger")
    assert everything(book) == before


def test_removing_a_baseline_mission_refits_and_forgets_the_old_models(book, tmp_path):
    book.remove("m2")
    other = keelwatch.Logbook(tmp_path / "other.db")
    other.add([mission(1), *missions(3, 10)])
    assert everything(book) == everything(other)
    with closing(sqlite3.connect(book.path)) as db:
        assert db.execute("SELECT count(*) FROM models").fetchone() == (1,)


def test_a_vehicle_file_is_remembered_and_judges_all_again(tmp_path):
    renamed = {"throttle_left": "a", "throttle_right": "b"}
    logs = [replace(m, channels={renamed.get(n, n): c for n, c in m.channels.items()}) for m in missions(1, 3)]
    file = tmp_path / "boat.toml"
    file.write_text(
        'frame = "skid"\n[thrusters]\ncommands = ["a", "b"]\nneutral = 0\nfull = 1\n[channels]\nyaw_rate = "yaw_rate"\n'
    )
    keelwatch.Logbook(tmp_path / "boat.db").add(logs[:2])
    assert verdicts(keelwatch.Logbook(tmp_path / "boat.db")) == ["inconclusive"] * 2
    keelwatch.Logbook(tmp_path / "boat.db", vehicle=file)
    file.unlink()
    book = keelwatch.Logbook(tmp_path / "boat.db")
    book.add(logs[2])
    assert verdicts(book) == ["healthy"] * 3
    assert np.isfinite(values(book, "thrust_1")).all()
    assert "does not have" in book.add(mission(4), strict=False)[0].error


def test_a_mission_is_found_by_name_number_or_id(book):
    third = book.rows()[2]
    assert {book.mission(name) for name in ("m3", 3, "3", third.id, third)} == {third}
    assert book.mission("last").log == "m10"
    with pytest.raises(UsageError, match=r"no mission m99\. Its latest are m10, m9"):
        book.mission("m99")
    book.add(replace(mission(11), name="m3"))
    with pytest.raises(UsageError, match="Give the number of one: 3, 11"):
        book.mission("m3")


def test_export_keeps_users_text_as_text_and_replaces_no_log(book, tmp_path):
    book.add(replace(mission(11), name="=cmd|'/c calc'!A0"))
    book.mark(11, "payload", note='@SUM(1), "two"\nlines')
    assert pl.read_parquet(book.export(tmp_path / "all.parquet")).equals(book.missions())
    for table, column, text in ("missions", "log", "'=cmd|'/c calc'!A0"), ("marks", "note", '\'@SUM(1), "two"\nlines'):
        with book.export(tmp_path / f"{table}.csv", table).open(newline="") as file:
            assert list(csv.DictReader(file))[-1][column] == text
    write_log(mission(1), tmp_path / "log.csv")
    for path in tmp_path / "log.csv", book.path:
        with pytest.raises(WriteError, match="left as it is"):
            book.export(path)
