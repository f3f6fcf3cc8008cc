"""`keelwatch logbook`."""

import json

import pytest
from click.testing import CliRunner
from logbook.seasons import missions

import keelwatch
from keelwatch.cli import app
from keelwatch.errors import KeelwatchError
from keelwatch.simulate.export import write_log


def run(path, *arguments):
    return CliRunner().invoke(app, ["logbook", str(path), *map(str, arguments)], catch_exceptions=False)


def test_a_payload_from_its_alarm_to_its_mark_and_back(book, tmp_path):
    for log in missions(11, 13, payload_current=4):
        write_log(log, tmp_path / "logs" / f"{log.name}.csv")
    added = run(book.path, "add", tmp_path / "logs")
    assert (added.exit_code, added.stdout.count("FAULT")) == (1, 3)
    assert "The power at rest rose by" in added.stdout
    again = run(book.path, "add", tmp_path / "logs")
    assert (again.exit_code, again.stdout.count("ALREADY IN")) == (0, 3)
    assert "put down to the payload" in run(book.path, "mark", "m11", "payload", "[b]sonar").stdout
    shown = run(book.path, "show").stdout
    assert ("13 missions: 13 healthy" in shown, "([b]sonar)" in shown, "thrust_1" in shown) == (True, True, True)
    assert "Undid mark 1" in run(book.path, "undo").stdout
    accepted = run(book.path, "accept", "last", "m11.csv").stdout
    assert ("m11.csv was fine" in accepted, "m13.csv no longer alarms" in accepted) == (True, True)
    assert json.loads(run(book.path, "show", "--json").stdout)["missions"][10]["accepted"]
    assert "HEALTHY" in run(book.path, "show", "11", "--report", tmp_path / "m11.html").stdout
    assert (tmp_path / "m11.html").stat().st_size


def test_a_log_that_cannot_be_read_exits_2_and_the_others_go_in(book, tmp_path):
    write_log(missions(11, 11)[0], tmp_path / "good.csv")
    done = run(book.path, "add", tmp_path / "absent.BIN", tmp_path / "good.csv", "--json")
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == ["failed", "added"]
    assert (done.exit_code, len(book)) == (2, 11)


def test_limits_export_and_remove(book, tmp_path):
    assert "1.45" in run(book.path, "limits", "drag=1.45").stdout
    with pytest.raises(KeelwatchError, match="must be a number"):
        run(book.path, "limits", "drag=2", "thrust_1=low")
    assert book.limits()["drag"] == 1.45
    run(book.path, "export", tmp_path / "boat.kw")
    assert keelwatch.load(tmp_path / "boat.kw").summary == book.model().summary
    run(book.path, "remove", "last")
    run(book.path, "export", tmp_path / "missions.csv")
    assert len((tmp_path / "missions.csv").read_text().splitlines()) == 1 + 9


def test_only_add_makes_a_book(tmp_path):
    with pytest.raises(KeelwatchError, match="There is no logbook"):
        run(tmp_path / "typo.db", "show")
    assert not list(tmp_path.iterdir())
