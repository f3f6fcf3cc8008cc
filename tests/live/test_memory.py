"""The advice stands until someone clears it, and nobody is told to continue on what is not being judged."""

import json
import math
import resource
import signal
import socket
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from telemetry import submarine

import keelwatch
from keelwatch.live import Watcher
from keelwatch.live.memory import Memory
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

HEALTHY = as_table(boat(seed=1, duration=60))
BRIEF_LEAK = as_table(boat(seed=2, duration=60)).with_columns(leak=pl.col("time").is_between(30, 40).cast(float))


def statuses(done):
    assert done.returncode == 0, done.stderr
    return [line for line in map(json.loads, done.stdout.splitlines()) if line.get("type") == "status"]


def test_no_number_of_minor_events_pushes_out_the_worst():
    def event(number, advice, kind="anomaly"):
        return keelwatch.Event(number, "closed", number, number + 1, 2, ("x",), (), advice=advice, kind=kind)

    memory = Memory()
    memory.add([event(1, "return"), event(2, "return", "leak"), event(3, "repair")], 5)
    for number in range(4, 500):
        memory.add([event(number, "continue")], number)
    kept = memory.recall(602)
    assert [each.event.id for each in kept] == [2, 3, 4, *range(492, 500)]
    assert kept[0].age == 600


def test_a_reset_clock_keeps_the_advice_and_the_terminal_leads_with_it(cli, model_file):
    done = cli("watch", model_file, "-", "--status", "1", input=pl.concat([BRIEF_LEAK, HEALTHY]).write_csv())
    assert "jumped at 0:59.9" in done.stderr
    assert done.stdout.splitlines()[-1].startswith("1:59.9 RETURN: A leak was detected at 0:30.0 (raised 90 s ago).")
    assert done.stderr.splitlines()[-1].startswith("RETURN: A leak")


def test_a_restart_keeps_the_advice_until_it_is_cleared(cli, model_file, tmp_path):
    def watch(table, *options):
        options = "--events", tmp_path / "events.jsonl", "--json", "--status", "1", *options
        return statuses(cli("watch", model_file, "-", *options, input=table.write_csv()))

    watch(BRIEF_LEAK)
    lines = watch(HEALTHY)
    assert {(line["advice"], line["cause"]["kind"], line["cause"]["earlier"]) for line in lines} == {
        ("return", "leak", True)
    }
    for options in (["--clear"], []):
        assert [line["cause"] for line in watch(HEALTHY, *options) if line["cause"]] == []


def test_a_cleared_leak_comes_back_only_if_it_is_reported_again(watching, port):
    def send(start, end, leak_at=None):
        vehicle.sendto(b"".join(submarine(start, end, leak_at)), ("127.0.0.1", port))
        return watch.until(lambda update: (update.time or 0) > end - 1)

    watch = watching(None, f"udp://127.0.0.1:{port}")
    with socket.socket(type=socket.SOCK_DGRAM) as vehicle:
        assert send(0, 10, leak_at=5).advice == "return"
        watch.watcher.clear()
        assert [event.kind for event in watch.until(lambda update: update.cleared).cleared] == ["leak"]
        assert send(10, 20).worst is None
        assert send(20, 30, leak_at=25).worst.start == pytest.approx(25, abs=0.5)


def test_a_minor_event_gives_no_continue_once_the_source_is_silent(boat_model):
    surge = HEALTHY["surge"].to_numpy() + np.where(abs(HEALTHY["time"].to_numpy() - 30) < 0.5, 1.5, 0)
    model = replace(boat_model, advice={"unknown": "continue"})
    updates = list(Watcher(model, HEALTHY.with_columns(surge=surge), speed=math.inf))
    assert (updates[-2].worst.advice, updates[-2].advice) == ("continue", "continue")
    assert (updates[-1].state, updates[-1].advice) == ("stale", None)


def test_a_full_disk_is_an_error_that_carries_the_events(cli, model_file, tmp_path):
    def tiny_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    journal = tmp_path / "events.jsonl"
    done = cli("watch", model_file, "-", "--events", journal, input=BRIEF_LEAK.write_csv(), preexec_fn=tiny_disk)
    assert (done.returncode, journal.read_text()) == (2, "")
    assert "Cannot write" in done.stderr
    assert json.loads(done.stderr.splitlines()[-1])["kind"] == "leak"


def test_events_are_never_appended_to_a_log(cli, model_file, tmp_path):
    HEALTHY.write_csv(log := tmp_path / "dive.csv")
    done = cli("watch", model_file, "-", "--events", log, input=BRIEF_LEAK.write_csv())
    assert (done.returncode, log.read_text()) == (2, HEALTHY.write_csv())
