"""The file stays whole, with each mission in or out."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from logbook.seasons import everything, missions

import keelwatch
from keelwatch.errors import LogbookError
from keelwatch.simulate.export import write_log

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and a limit on file size")

KILLED_AT = """
import os, signal, sys, keelwatch
calls = iter(range(int(sys.argv[1]), -1, -1))
def progress(stage, done):
    if stage == "Judging" and not next(calls):
        os.kill(os.getpid(), signal.SIGKILL)
keelwatch.Logbook(sys.argv[2]).add(sys.argv[3:], progress=progress)
"""
# Python ignores the signal that comes with a write past the limit. Left to its default, it kills in mid-commit.
LIMITED = """
import resource, signal, sys
from keelwatch.cli import main
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv.pop(1)))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for log in missions(11, 16):
        write_log(log, folder / f"{log.name}.parquet")
    return sorted(folder.iterdir())


def python(*arguments):
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def ended(process):
    errors = process.communicate(timeout=300)[1]
    return process.returncode, errors


def is_whole(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("calls", [1, 6])
def test_a_kill_while_judging_loses_nothing(book, logs, calls):
    before = everything(book)
    assert ended(python("-c", KILLED_AT, calls, book.path, *logs))[0] == -signal.SIGKILL
    assert everything(book) == before
    assert [each.status for each in book.add(logs)] == ["added"] * 6


def test_a_kill_in_the_middle_of_writing_is_rolled_back(book, logs):
    before, size = everything(book), book.path.stat().st_size
    status, _ = ended(python("-c", LIMITED, "SIG_DFL", size + 20_000, "logbook", book.path, "add", *logs))
    assert (status, book.path.stat().st_size > size) == (-signal.SIGXFSZ, True)
    assert everything(keelwatch.Logbook(book.path)) == before
    assert is_whole(book.path)


def test_a_full_disk_gets_a_message_and_loses_nothing(book, logs):
    before = everything(book)
    limit = book.path.stat().st_size + 20_000
    status, errors = ended(python("-c", LIMITED, "SIG_IGN", limit, "logbook", book.path, "add", *logs))
    assert (status, "It is as it was before. Check that the disk has space" in errors) == (2, True)
    assert everything(book) == before
    assert is_whole(book.path)
    assert [each.status for each in book.add(logs)] == ["added"] * 6


def test_several_at_once_give_the_same_book_as_one(tmp_path):
    logs = [tmp_path / f"{number}.parquet" for number in range(1, 11)]
    for log, path in zip(missions(1, 10), logs, strict=True):
        write_log(log, path)
    shares = logs[:6], logs[4:], logs[::-1]
    running = [python("-m", "keelwatch", "logbook", tmp_path / "shared.db", "add", *share) for share in shares]
    assert {ended(process)[0] for process in running} <= {0, 1, 3}
    alone = keelwatch.Logbook(tmp_path / "alone.db")
    alone.add(logs)
    assert everything(keelwatch.Logbook(tmp_path / "shared.db")) == everything(alone)


def test_any_other_file_is_left_as_it_is(logs, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE topics (name)")
    for path in logs[0], tmp_path / "other.db":
        before = path.read_bytes()
        with pytest.raises(LogbookError, match="is not a Keelwatch logbook"):
            keelwatch.Logbook(path)
        assert path.read_bytes() == before


def test_a_newer_or_damaged_book_says_so(book):
    whole = book.path.read_bytes()
    with closing(sqlite3.connect(book.path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(LogbookError, match="format 99, from a newer Keelwatch"):
        keelwatch.Logbook(book.path)
    book.path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(LogbookError, match="is damaged"):
        keelwatch.Logbook(book.path).trends()
