import json
import os
import subprocess
import sys

import pytest

import keelwatch
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    assert "simulated" in cli("simulate", "boat", "-n", 12, "-o", folder / "healthy").stderr
    fitted = cli("fit", folder / "healthy", "-o", folder / "boat.kw")
    assert fitted.returncode == 0
    (folder / "fit.txt").write_text(fitted.stdout)
    logs = {"healthy": boat(seed=102), "fault": boat(seed=102, fault="leak"), "inconclusive": boat(duration=1)}
    for verdict, log in logs.items():
        as_table(log).write_csv(folder / f"{verdict}.csv")
    return folder


def test_fit_shows_roles_and_what_backs_the_threshold(folder):
    shown = (folder / "fit.txt").read_text()
    assert "throttle_left, throttle_right" in shown
    assert "12 healthy missions" in shown
    assert f"at most {100 * keelwatch.load(folder / 'boat.kw').summary.calibration.promised:.2g}% of" in shown


@pytest.mark.parametrize(
    ("logs", "code"),
    [("healthy", 0), ("healthy inconclusive", 3), ("inconclusive absent", 2), ("absent fault inconclusive", 1)],
)
def test_exit_codes_and_their_precedence(cli, folder, logs, code):
    done = cli("check", folder / "boat.kw", *(folder / f"{name}.csv" for name in logs.split()), "--json")
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert done.returncode == code
    assert [verdict for verdict in verdicts if verdict != "error"] == [n for n in logs.split() if n != "absent"]


@pytest.mark.parametrize(
    "content", [None, b"", bytes(range(256)) * 9, b"time,who\n0,a\n1,b\n", b"a,b\n1,2\n3,1\n", b"time,a\n0,1\n"]
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, tmp_path, content):
    if content is not None:
        (tmp_path / "bad.csv").write_bytes(content)
    (model := tmp_path / "old.kw").write_text("precious")
    done = cli("fit", tmp_path / "bad.csv", "-o", model)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout, model.read_text()) == (2, "", "precious")
    assert "bad.csv" in message
    assert "unexpectedly" not in message


def test_no_output_overwrites_an_input(cli, folder):
    log = folder / "healthy.csv"
    before = log.read_bytes()
    assert cli("fit", log, "-o", log).returncode == 2
    assert cli("check", folder / "boat.kw", log, "--timeline", log).returncode == 2
    assert log.read_bytes() == before


def test_a_name_that_the_terminal_cannot_show_keeps_the_exit_code(cli, folder, tmp_path):
    (log := tmp_path / "plongée.csv").write_bytes((folder / "fault.csv").read_bytes())
    done = cli("check", folder / "boat.kw", log, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "leak" in done.stdout) == (1, True)


def test_a_closed_pipe_is_not_taken_for_a_fault(folder):
    command = [sys.executable, "-m", "keelwatch", "check", folder / "boat.kw", folder / "healthy.csv", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait() == 2


HEAVY = {"sklearn", "scipy", "torch", "plotly", "jinja2", "pandas"}


@pytest.mark.parametrize(
    ("command", "barred"),
    [("fit healthy -o again.kw", HEAVY), ("check boat.kw fault.csv", HEAVY), ("--help", HEAVY | {"numpy", "polars"})],
)
def test_the_core_stays_light(folder, command, barred):
    arguments = [sys.executable, "-X", "importtime", "-m", "keelwatch", *command.split()]
    lines = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "keelwatch.cli" in imported
    assert not imported & barred
