"""Whole commands on absurd input: a quick, clear answer in little memory, and never a false `healthy`."""

import json
import resource
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
from model_files import edited

import keelwatch
from keelwatch.simulate import boat, thruster
from keelwatch.simulate.export import as_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


@pytest.fixture
def refusal(cli):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    def run(*arguments):
        done = cli(*arguments, preexec_fn=cap)
        assert done.returncode == 2, done.stderr
        (message,) = done.stderr.splitlines()
        return message

    return run


@pytest.fixture(scope="module")
def saved(boat_model, tmp_path_factory):
    boat_model.save(path := tmp_path_factory.mktemp("limits") / "boat.kw")
    return path


def test_a_log_that_spans_months(refusal, saved, tmp_path):
    table = as_table(boat()).with_columns(time=pl.col("time") + pl.col("time") // 50 * 20 * 86400)
    table.write_csv(log := tmp_path / "dive.csv")
    for command in ("check", saved, log), ("fit", log, "-o", tmp_path / "new.kw"):
        assert "wrong time stamp" in refusal(*command)


def test_more_channels_than_a_model_may_judge(refusal, tmp_path):
    pl.DataFrame(np.random.default_rng(0).normal(size=(40, 2001))).write_csv(log := tmp_path / "wide.csv")
    assert "the limit is 2,000" in refusal("fit", log, "--rate", 1, "-o", tmp_path / "new.kw")


def test_a_model_that_inflates_past_the_limit(refusal, tmp_path):
    with (
        zipfile.ZipFile(model := tmp_path / "bomb.kw", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("model.json", "w") as member,
    ):
        for _ in range(65):
            member.write(bytes(2**24))
    assert "declares more than" in refusal("check", model, "any.csv")


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["detector"]["weights"]["free_run"][1].update(shape=[10**6, 10**6]),
        lambda model: model["layout"]["columns"][-1].update(wave=10**10),
        lambda model: model["layout"]["columns"].pop(),
        lambda model: model["layout"].update(step=0),
    ],
)
def test_a_model_that_declares_what_it_does_not_hold(refusal, saved, tmp_path, change):
    model = edited(saved, tmp_path / "odd.kw", lambda document: change(document["model"]))
    as_table(boat(duration=10)).write_csv(log := tmp_path / "dive.csv")
    assert "odd.kw is damaged" in refusal("check", model, log)


SPOILERS = {
    "NaN": lambda table: table.with_columns(pl.exclude("time") * np.nan),
    "infinity": lambda table: table.with_columns(pl.exclude("time") * 0 + np.inf),
    "constant": lambda table: table.with_columns(pl.exclude("time").first()),
    "huge": lambda table: table.with_columns(pl.exclude("time") * 1e20),
    "one row": lambda table: table.head(1),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize("method", ["residual", "pca-entropy"])
def test_spoilt_logs_give_no_crash_and_no_false_healthy(method, spoil, tmp_path):
    healthy = [as_table(thruster(seed=seed, duration=5)) for seed in range(3)]
    faults = {"net": [thruster(seed=9, duration=5, fault="net")]}
    model, log = keelwatch.fit(healthy, faults=faults, method=method), SPOILERS[spoil](healthy[0])
    result = model.check(log)
    assert "healthy" not in (result.verdict, model.diagnose(log).label)
    assert result.report(tmp_path / "report.html").stat().st_size
    json.dumps(result.to_dict(), allow_nan=False)
    if spoil != "huge":
        with pytest.raises(keelwatch.KeelwatchError):
            keelwatch.fit([log], method=method)
