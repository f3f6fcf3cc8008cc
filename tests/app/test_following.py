"""A followed folder's logs are added once, when they are finished, and are never touched."""

import shutil
from types import SimpleNamespace

import pytest
from served import change, jobs
from waiting import wait_until

from keelwatch.app import Server, follower
from keelwatch.app.follower import QUIET, Follower
from keelwatch.errors import UsageError
from keelwatch.logbook import Logbook


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(follower, "POLL", 0.02)
    monkeypatch.setattr(follower, "QUIET", 0.2)


def following(book, folder, pattern="*"):
    """A follower, and the names that it has offered."""
    offered = []
    return Follower(book, [folder], pattern, SimpleNamespace(submit=lambda job: offered.append(job.label))), offered


def after(server, count):
    return wait_until(lambda: len(over := jobs(server.url)) >= count and over)[-1]


def test_a_file_is_offered_only_once_it_has_stopped_changing(folder):
    watcher, offered = following(folder / "book.db", folder)
    for name in ("LASTLOG.TXT", "2.BIN.part", ".3.BIN.rsync", "book.db-journal", "notes.txt"):
        (folder / name).write_text("text")
    (folder / "empty.BIN").touch()
    for step in range(3):
        (folder / "1.BIN").write_bytes(b"x" * (step + 1))
        watcher.scan(step * QUIET)
    watcher.scan(2.9 * QUIET)
    assert (offered, watcher.status()["unfinished"]) == ([], ["1.BIN"])
    for step in (3, 4, 5):
        watcher.scan(step * QUIET)
    assert (offered, watcher.status()["unfinished"]) == (["1.BIN"], [])


def test_a_folder_may_come_later_and_a_glob_chooses_from_it(tmp_path):
    watcher, offered = following(tmp_path / "book.db", card := tmp_path / "card", "*.BIN")
    watcher.scan(0)
    assert watcher.status()["absent"] == [str(card)]
    (card / "day").mkdir(parents=True)
    for name in ("day/1.bin", "1.tlog"):
        (card / name).write_text("text")
    watcher.scan(QUIET)
    watcher.scan(2 * QUIET)
    assert offered == ["1.bin"]
    with pytest.raises(UsageError, match="only a folder"):
        following(tmp_path / "book.db", card / "1.tlog")


def test_logs_are_untouched_and_a_restart_brings_no_removed_one_back(quickly, folder, dives, tmp_path):
    def contents():
        return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}

    for dive in dives[:2]:
        shutil.copy(dive, folder)
    (folder / "bad.BIN").write_text("no log")
    before, book = contents(), Logbook(tmp_path / "book.db")
    with Server(book, follow=[folder], port=0) as server:
        after(server, 3)
        assert [job["state"] for job in jobs(server.url)] == ["failed", "done", "done"]
        change(server.url, "remove", mission=book.mission("dive-2").id)
    assert contents() == before
    shutil.copy(dives[2], folder)
    with Server(book, follow=[folder], port=0) as server:
        after(server, 2)
        assert [job["label"] for job in jobs(server.url)] == ["bad.BIN", "dive-3.BIN"]
    assert [mission.log for mission in book.rows()] == ["dive-1.BIN", "dive-3.BIN"]


def test_a_log_that_grows_replaces_its_mission_and_another_of_its_name_does_not(quickly, folder, dives, tmp_path):
    book, log, whole = Logbook(tmp_path / "book.db"), folder / "00000001.BIN", dives[1].read_bytes()
    log.write_bytes(whole[: len(whole) * 3 // 4])
    with Server(book, follow=[folder], port=0) as server:
        first = book.mission(after(server, 1)["mission"])
        book.mark(first, "payload", note="sonar")
        book.accept(first)
        log.write_bytes(whole)
        after(server, 2)
        (grown,) = book.rows()
        assert (grown.verdict, round(grown.duration)) == ("fault", 60) and first.duration < 50
        assert [(mark.kind, mark.note, mark.mission) for mark in book.marks()] == [("payload", "sonar", grown.id)]
        log.write_bytes(dives[0].read_bytes())
        after(server, 3)
        assert len(book) == 2
