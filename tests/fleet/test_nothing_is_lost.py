"""Slips at the command line, full disks and closed pipes."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import keelwatch
from keelwatch.cli import app
from keelwatch.errors import ModelFileError, UsageError, WriteError
from keelwatch.fleet import Fleet
from keelwatch.model.checker import Checker
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table
from keelwatch.support.tables import write_table

COMMAND = [sys.executable, "-m", "keelwatch"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, boat_model):
    folder = tmp_path_factory.mktemp("originals")
    boat_model.save(folder / "boat.kw")
    for name, log in {"a": boat(seed=50, duration=60), "b": boat(seed=51, duration=60, fault="leak")}.items():
        as_table(log).write_csv(folder / f"{name}.csv")
    return folder


@pytest.fixture(autouse=True)
def _among_copies(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run(line):
    """In this process, where an error comes back as the exception that `main` would print."""
    return CliRunner().invoke(app, line.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "fit -o a.csv b.csv",
        "check boat.kw --report a.csv b.csv",
        "check boat.kw --report a.csv b.csv b.csv",
        "check boat.kw --summary a.csv b.csv",
        "check --timeline a.csv b.csv",
        "check --report boat.kw b.csv",
        "evaluate --report a.csv b.csv",
        "sensitivity boat.kw -o a.csv b.csv",
    ],
)
def test_a_forgotten_output_name_costs_no_file(line):
    before, error = contents(), run(line).exception
    assert isinstance(error, WriteError)
    assert "left as it is" in str(error)
    assert contents() == before


def test_every_writer_replaces_its_own_kind_and_no_other(boat_model):
    result, table = boat_model.check("a.csv"), pl.DataFrame({"=x": [1], "y": [2]})
    writers = {
        "model": boat_model.save,
        "page": result.report,
        "table": lambda path: write_table(table, path),
        "log.parquet": lambda path: write_table(as_table(boat(duration=1)), path),
    }
    for name, write in writers.items():
        Path(name).touch()
        write(name)
        write(name)
    Path("mine.html").write_text("<!doctype html><title>My own page</title>")
    before = contents()
    for name, write in writers.items():
        for other in {*writers, "mine.html"} - {name}:
            with pytest.raises(WriteError, match=other):
                write(other)
    assert contents() == before


@pytest.mark.parametrize("name", ["boat.kw", "boat.model", "boat"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "zeroed"])
def test_a_model_that_cannot_be_opened_is_an_error_and_never_no_model(name, damage):
    whole = Path("boat.kw").read_bytes()
    Path("boat.kw").unlink()
    if damage != "missing":
        Path(name).write_bytes({"empty": b"", "cut": whole[:500], "zeroed": bytes(len(whole))}[damage])
    done = run(f"check {name} b.csv")
    assert isinstance(done.exception, ModelFileError)
    assert not done.stdout


def test_a_model_is_told_from_a_log_whatever_they_are_called():
    Path("boat.kw").rename("model.csv")
    Path("a.csv").rename("a.dat")
    assert run("check model.csv a.dat").stdout.startswith("HEALTHY  a.dat")
    assert "a.dat" in run("check a.dat b.csv").stdout
    for line in "check model.csv", "check b.csv model.csv":
        assert isinstance(run(line).exception, UsageError)


@pytest.mark.parametrize("broken", ["a.csv", "boat.kw"])
@pytest.mark.parametrize("logs", ["a.csv", "a.csv b.csv"])
def test_a_failed_recheck_leaves_no_healthy_page(broken, logs):
    def healthy_pages():
        marks = 'class="verdict healthy"', 'class="badge healthy"'
        return [page for page in Path().rglob("*.html") if any(mark in page.read_text() for mark in marks)]

    run(f"check boat.kw {logs} --report page.html")
    pages = healthy_pages()
    assert len(pages) == len(logs.split())
    Path(broken).write_bytes(b"\0" * 99)
    run(f"check boat.kw {logs} --report page.html")
    assert not healthy_pages()
    assert all(broken in page.read_text() for page in pages)


def test_a_report_into_a_new_folder_makes_the_folder():
    for place, logs in ("one/", ["a.csv"]), ("two/", ["a.csv", "b.csv"]):
        assert not any(outcome.error for outcome in Fleet(logs, report=place).check(Checker()))
        assert Path(place, "index.html").is_file()


@pytest.mark.parametrize("output", ["--report page.html", "--timeline rows.csv", "--timeline rows.parquet"])
def test_a_full_disk_is_a_plain_error(cli, output):
    """A limit on a file's size fails a write as a full disk does."""
    arguments, name = f"check boat.kw a.csv {output}".split(), output.split()[1]
    run(" ".join(arguments))
    before = contents()
    done = cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: Cannot write {name}")
    assert contents() == {path: content for path, content in before.items() if path.suffix != ".html"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_output_to_a_full_disk_is_a_plain_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*COMMAND, "inspect", "a.csv"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("error: Cannot write the output: No space left")


@pytest.mark.parametrize("line", ["check boat.kw b.csv a.csv --summary out", "fit a.csv -o out"])
def test_a_closed_pipe_is_no_fault_and_costs_no_file(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *line.split()], stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert done.returncode == 2
    assert keelwatch.load("out") if "fit" in line else pl.read_csv("out")["verdict"].to_list() == ["fault", "healthy"]


@pytest.mark.parametrize("arguments", [["inspect", "\x1b[2Jx.csv"], ["inspect", "a.csv", "--\x1b[2J"]])
def test_terminal_escapes_stay_text_in_errors(cli, arguments):
    done = cli(*arguments)
    assert "[2J" in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_numpy_warning_on_real_ground_station_logs(data):
    first, *others = sorted((data / "qgc").glob("*.csv"))
    for checker in Checker(), keelwatch.fit(others):
        (outcome,) = Fleet([first], report="page.html").check(checker)
        assert not outcome.error
    assert not keelwatch.evaluate([first, *others], folds=2).failures
