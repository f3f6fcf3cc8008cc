"""A dropped file is added under its name, or gets its message and harms nothing."""

import shutil
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from served import ask, connect, outcome, upload, write_dive
from waiting import wait_until

import keelwatch
from keelwatch import limits
from keelwatch.app.uploads import shown_name


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_an_upload_gets_the_verdict_of_check_and_is_then_deleted(server, book, tmp_path, tmp_path_factory):
    log = write_dive(tmp_path_factory.mktemp("logs") / "x.BIN", seed=9, fault="leak")
    job = upload(server.url, "../../Plongée 5.BIN", log.read_bytes())
    mission = book.mission(job["mission"])
    assert (job["state"], mission.log, mission.path, mission.verdict) == ("done", "Plongée 5.BIN", "", "fault")
    assert mission.action == keelwatch.check(log).action
    again = upload(server.url, "copy.bin", log.read_bytes())
    assert (again["state"], len(book)) == ("duplicate", 5) and "Plongée 5.BIN" in again["message"]
    wait_until(lambda: files_in(tmp_path) == ["rov.db"])


def test_a_bad_file_gets_its_message_and_harms_nothing(server, book, tmp_path):
    before = book.path.read_bytes()
    for name, content in {
        "empty.BIN": b"",
        "noise.BIN": bytes(range(256)) * 9,
        "rov.db": before,
        "cut.parquet": b"PAR1 and no more",
        "vehicle.toml": b"frame = ",
        "x" * 250 + ".tlog": b"\0" * 99,
    }.items():
        job = upload(server.url, name, content)
        assert job["state"] == "failed" and name in job["message"], job
        assert "upload-" not in job["message"] and "unexpectedly" not in job["message"]
    assert book.path.read_bytes() == before
    wait_until(lambda: files_in(tmp_path) == ["rov.db"])


@given(st.text())
def test_a_name_is_one_line_with_no_folder(given):
    name = shown_name(given)
    assert name and name.isprintable() and not set(name) & set("/\\") and len(name) <= 255


def declare(server, size):
    """Send an upload's headers, and none of its content."""
    connection = connect(server.url)
    connection.request("POST", "/logs?name=big.BIN", headers={"Content-Length": str(size)})
    return connection


def test_a_file_past_the_limit_is_refused_before_it_is_sent(server):
    reply = declare(server, limits.MAX_UPLOAD_BYTES + 1).getresponse()
    assert (reply.status, reply.read()[:21]) == (413, b"big.BIN is over 2 GiB")


def test_a_file_of_no_stated_size_is_cut_off_at_the_limit(server, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1000)
    assert ask(server.url, "logs?name=big.BIN", iter([b"x" * 600] * 2)).status == 413
    assert files_in(tmp_path) == ["rov.db"]


def test_a_file_that_would_fill_the_disk_is_refused(server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    assert b"no room for big.BIN" in declare(server, 11).getresponse().read()


def test_an_upload_that_is_cut_short_adds_nothing(server, book, dives, tmp_path):
    connection = declare(server, 10**6)
    connection.send(dives[0].read_bytes()[:50_000])
    wait_until(lambda: len(files_in(tmp_path)) == 2)
    connection.close()
    wait_until(lambda: files_in(tmp_path) == ["rov.db"])
    assert '"jobs": []' in ask(server.url, "activity").text and len(book) == 4


def test_the_app_outlives_a_worker_that_is_killed(server, book, dives):
    """As the system does to a process that exhausts the memory."""

    def worker():
        return next((each for each in psutil.Process().children() if str(book.path) in each.cmdline()), None)

    answer = ask(server.url, "logs?name=huge.BIN", dives[0].read_bytes())
    wait_until(worker).kill()
    assert "huge.BIN was cut short" in outcome(server.url, answer)["message"]
    assert upload(server.url, "next.BIN", dives[0].read_bytes())["state"] == "duplicate"


@pytest.mark.parametrize(
    ("action", "body", "status", "words"),
    [
        ("mark", "mission=1&kind=confirm", 400, "fault's name"),
        ("mark", "mission=1&kind=paint", 400, "accept, confirm"),
        ("mark", "mission=1&kind=payload&note=" + "x" * limits.MAX_FORM_BYTES, 413, "Shorten"),
        ("limit", "indicator=drag&limit=nan", 400, "is a number"),
        ("undo", "mark=first", 400, "not complete"),
        ("follow", "path=dive.BIN&stamp=1", 400, "not complete"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_form_is_refused_at_once(server, action, body, status, words):
    answer = ask(server.url, f"changes/{action}", body)
    assert answer.status == status and words in answer.text
