"""On 32-bit ARM there is no Polars, SciPy or scikit-learn, and autopilot data must not miss them."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from telemetry import submarine
from vehicle_logs import save_tlog

from keelwatch.simulate import rov
from keelwatch.simulate.export import write_log

HIDING = "import sys; sys.modules.update(polars=None, scipy=None, sklearn=None); from keelwatch.cli import main; main()"


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    for seed in range(3):
        write_log(rov(seed=seed, duration=60), folder / f"healthy-{seed}.BIN")
    for suffix in ("BIN", "csv"):
        write_log(rov(seed=9, duration=60, fault="leak"), folder / f"leak.{suffix}")
    (folder / "parts").mkdir()
    write_log(rov(seed=9, duration=60, fault="leak"), folder / "parts/1.BIN")
    save_tlog(folder / "leak.tlog", [(tick / 10, packet) for tick, packet in enumerate(submarine(0, 9, leak_at=5))])

    def run(command):
        arguments = [sys.executable, "-c", HIDING, *command.split()]
        return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=120, check=False)

    assert run("fit healthy-0.BIN healthy-1.BIN healthy-2.BIN -o rov.kw").returncode == 0
    return run


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("check leak.BIN leak.tlog --report pages", 1),
        ("check rov.kw leak.BIN", 1),
        ("watch parts --speed inf", 0),
        ("watch rov.kw leak.BIN --speed inf --listen 0", 0),
        ("watch leak.tlog --speed inf", 0),
    ],
)
def test_autopilot_data_is_checked_and_watched(light, command, status):
    done = light(command)
    assert (done.returncode, "leak was detected" in done.stdout) == (status, True), done.stderr


def test_a_table_says_what_it_lacks(light):
    done = light("check leak.csv")
    assert (done.returncode, "needs Polars" in done.stderr) == (2, True)


@pytest.mark.parametrize("machine", ["armv7l", "armv8l", "aarch64", "arm64", "x86_64", "AMD64"])
def test_they_are_installed_everywhere_but_on_32_bit_arm(machine):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    needs = map(Requirement, project["dependencies"])
    left_out = {need.name for need in needs if need.marker and not need.marker.evaluate({"platform_machine": machine})}
    assert left_out == ({"polars", "scipy", "scikit-learn"} if machine in ("armv7l", "armv8l") else set())
