import json
import os
import re
import signal
import socket
import subprocess
import sys

import polars as pl
import pytest

from keelwatch.errors import UsageError
from keelwatch.fleet import Fleet, workers
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

VERDICTS = {"alpha/dive.csv": "healthy", "alpha/torn.parquet": "error", "bravo/dive.csv": "fault"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory, boat_model):
    """A model, and two vehicles' folders that use the same file name."""
    root = tmp_path_factory.mktemp("archive")
    boat_model.save(root / "boat.kw")
    for name, log in (("alpha", boat(seed=1, duration=60)), ("bravo", boat(seed=2, duration=60, fault="leak"))):
        (root / "logs" / name).mkdir(parents=True)
        as_table(log).write_csv(root / "logs" / name / "dive.csv")
    (root / "logs/alpha/torn.parquet").write_bytes(b"PAR1 and no more")
    as_table(boat(seed=3, duration=1)).write_csv(root / "short.csv")
    return root


def verdicts(outcomes):
    return {outcome.result["log"]: outcome.result["verdict"] for outcome in outcomes}


def test_a_bad_log_is_reported_and_the_rest_go_on(archive, cli, tmp_path):
    outputs = ["--summary", tmp_path / "fleet.parquet", "--timeline", tmp_path / "rows.csv"]
    done = cli("check", "boat.kw", "logs", "--json", *outputs, cwd=archive)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(result["log"], result["verdict"]) for result in results] == list(VERDICTS.items())
    assert results[1].keys() == results[0].keys()
    assert done.returncode == 1
    assert "torn.parquet" in done.stderr
    summary = pl.read_parquet(tmp_path / "fleet.parquet")
    assert dict(summary.select("log", "verdict").rows()) == VERDICTS
    assert summary.select("path", "onset", "channels", "advice").row(2) == ("logs/bravo/dive.csv", 30, "leak", "return")
    alarms = pl.read_csv(tmp_path / "rows.csv").group_by("log").agg(pl.col("alarm").sum())
    assert dict(alarms.rows()) == {"alpha/dive.csv": 0, "bravo/dive.csv": 300}


@pytest.mark.parametrize(
    ("logs", "code"), [(["short.csv", "absent.csv"], 2), (["logs/alpha/dive.csv", "short.csv"], 3)]
)
def test_exit_codes_follow_their_precedence(archive, cli, logs, code):
    assert cli("check", "boat.kw", *logs, cwd=archive).returncode == code


def test_one_log_gives_its_result_and_imports_little(archive, boat_model):
    command = [sys.executable, "-X", "importtime", "-m", "keelwatch", "check", "boat.kw", "logs/alpha/dive.csv"]
    done = subprocess.run([*command, "--json"], cwd=archive, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == boat_model.check(archive / "logs/alpha/dive.csv").to_dict()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"joblib", "distributed", "sklearn", "scipy", "plotly", "jinja2", "torch"}


def test_an_input_is_never_overwritten(archive, cli):
    before = (archive / "logs/alpha/dive.csv").read_bytes()
    done = cli("check", "boat.kw", "logs", "--summary", archive / "logs/alpha/dive.csv", cwd=archive)
    assert done.returncode == 2
    assert "is an input" in done.stderr
    assert (archive / "logs/alpha/dive.csv").read_bytes() == before


def test_an_empty_folder_is_an_error_and_not_health(boat_model, tmp_path):
    assert list(verdicts(Fleet([tmp_path]).check(boat_model)).values()) == ["error"]


def test_pages_stay_apart_whatever_the_logs_are_called(tmp_path):
    logs = [tmp_path / name for name in ("a/x.csv", "a_x.csv", "A/X.csv", "b/x.csv", "b/x.csv", "index")]
    pages = Fleet(logs, report=tmp_path / "out").pages
    assert len({str(page).casefold() for page in pages}) == len(logs) + 1


def test_a_pool_starts_only_for_enough_work(archive, boat_model, monkeypatch):
    handed = []
    monkeypatch.setattr(workers, "_on_pool", lambda model, tasks, jobs: handed.extend(tasks) or ())
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_WORTH_A_POOL", 1e3)
    assert verdicts(Fleet([archive / "logs"]).check(boat_model)) == VERDICTS
    assert not handed
    monkeypatch.setattr(workers, "_WORTH_A_POOL", 1e-6)
    list(Fleet([archive / "logs"]).check(boat_model))
    assert len(handed) == 2


def deadly(model, name, *, once=None):
    """The model, but checking the named log kills the process: always, or until the file `once` exists."""

    class Deadly(type(model)):
        def check(self, log):
            if log.name == name and not (once and once.exists()):
                if once:
                    once.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().check(log)

    return Deadly(**{field: getattr(model, field) for field in model.__dataclass_fields__})


def test_a_log_that_kills_its_worker_does_not_stop_the_rest(archive, boat_model):
    fleet = Fleet([archive / "logs"], timelines=True)
    outcomes = list(fleet.check(deadly(boat_model, "alpha/dive.csv"), jobs=2))
    assert verdicts(outcomes) == VERDICTS | {"alpha/dive.csv": "error"}
    assert "died" in outcomes[0].error
    alone = boat_model.check(archive / "logs/bravo/dive.csv")
    assert outcomes[2].result == alone.to_dict() | {"log": "bravo/dive.csv"}
    assert (outcomes[2].timeline.alarm == alone.timeline.alarm).all()


def test_a_dask_cluster_finishes_after_one_of_two_workers_is_killed(archive, boat_model, tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        for nanny in cluster.workers.values():
            nanny.auto_restart = False
        before = set(client.run(os.getpid).values())
        fleet = Fleet([archive / "logs"] * 3)
        model = deadly(boat_model, "bravo/dive.csv", once=tmp_path / "killed")
        outcomes = list(fleet.check(model, scheduler=cluster.scheduler_address))
        assert len(before - set(client.run(os.getpid).values())) == 1
    assert [outcome.result for outcome in outcomes] == [outcome.result for outcome in fleet.check(boat_model, jobs=1)]


def test_a_scheduler_that_does_not_answer_is_named(archive, boat_model, monkeypatch):
    monkeypatch.setattr(workers, "_SCHEDULER_TIMEOUT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(UsageError, match=address):
            list(Fleet([archive / "logs"]).check(boat_model, scheduler=address))


def test_a_report_is_one_page_or_an_index_with_a_page_per_log(archive, cli, tmp_path):
    cli("check", "boat.kw", "logs", "--report", tmp_path / "fleet.html", cwd=archive)
    links = re.findall(r'href="(fleet-pages/[^"]+)"', (tmp_path / "fleet.html").read_text())
    assert list(dict.fromkeys(links)) == ["fleet-pages/bravo_dive.csv.html", "fleet-pages/alpha_dive.csv.html"]
    assert "bravo/dive.csv" in (tmp_path / links[0]).read_text()
    assert "torn.parquet" in (tmp_path / "fleet.html").read_text()
    assert Fleet([archive / "short.csv"], report=tmp_path / "one.html").pages == [tmp_path / "one.html"]
