"""A gate on the figures in docs/benchmarks/thrusters.md, and on the cases that come with the data."""

from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import keelwatch


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("thrusters")


def require(figures, right):
    assert sum(figures["right"]) >= right
    assert not any(figures["wrong"] + figures["own"] + figures["blamed"])


@pytest.mark.parametrize(("name", "suffix", "right"), [("ardusub", "tlog", 21), ("ardurover", "BIN", 8)])
def test_the_firmwares_own_logs_with_no_model(data, bench, name, suffix, right):
    figures = bench.score(bench.firmware(data / name, suffix), partial(bench.without_model, None))
    require(figures, right)
    assert all(figures["grave"]) and not any(figures["doubt"])
    assert np.mean(figures["error"]) < 0.1 and np.mean(figures["holds"]) >= 0.9 and np.median(figures["use"]) < 10


@pytest.mark.parametrize(("name", "right"), [("bluerov2", 13), ("blueboat", 4)])
def test_real_vehicles_with_no_model(data, bench, name, right):
    check = partial(bench.without_model, data / name / "vehicle.toml")
    require(bench.score(getattr(bench, name)(data / name), check), right)


def test_a_model_names_a_real_boats_weak_side_and_blames_none_for_its_sensors(data, bench):
    cases = bench.blueboat(data / "blueboat")
    require(bench.score(cases, bench.held_out(cases, data / "blueboat/vehicle.toml")), 11)


def test_a_model_of_ten_bin_files_checks_tlogs(data, bench):
    require(bench.score(*bench.across_formats(data / "ardusub")), 26)


@pytest.mark.parametrize(
    ("name", "kind", "said"),
    [
        ("all_thrusters_stop.tlog", "lost propulsion", "the power or the signal"),
        ("esc3_dead.tlog", "dead thruster", "Thruster 3"),
        ("esc3_unmeasured.tlog", None, "ESC 3 does not report its current"),
        ("rudder_loose.parquet", "lost steering", "helm"),
        ("rudder_jammed.parquet", "lost steering", "helm"),
    ],
)
def test_the_cases_need_no_model(data, name, kind, said):
    if not (path := data.parent / "cases/files" / name).exists():
        pytest.skip("the data folder has no cases beside it")
    result = keelwatch.check(path)
    assert (result.main_event and result.main_event.kind) == kind and said in result.reason
    assert result.advice == ("return" if kind else "continue")


def test_one_tick_over_the_limit_blames_no_thruster(data):
    if not (path := data.parent / "cases/files/rover/00000001.BIN").exists():
        pytest.skip("the data folder has no cases beside it")
    assert keelwatch.check(path).verdict == "healthy"
