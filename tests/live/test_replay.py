import json
import math
import time
from dataclasses import replace

import pytest

import keelwatch
from keelwatch import Channel, KeelwatchError
from keelwatch.live import Watcher
from keelwatch.live.journal import Journal
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table
from keelwatch.simulate.tank import thruster


def closed(updates):
    """Events may overlap, so they need not close in the order in which they began."""
    events = (event for update in updates for event in update.events if event.state == "closed")
    return tuple(sorted(events, key=lambda event: event.id))


@pytest.mark.parametrize(("fault", "speed"), [("entanglement", math.inf), ("frozen-gyro", 1000)])
def test_a_replay_gives_the_events_of_check(boat_model, fault, speed):
    log = boat(seed=31, fault=fault, severity=0.9)
    began, updates = time.monotonic(), list(Watcher(boat_model, log, speed=speed))
    assert time.monotonic() - began >= log.duration / speed
    assert closed(updates) == boat_model.check(log).events != ()


@pytest.mark.parametrize("method", ["pca-entropy", "gan-lenet"])
def test_the_papers_methods_can_be_watched(method):
    if method == "pca-entropy":
        model = keelwatch.fit([thruster(seed=seed, duration=8) for seed in range(4)], method=method)
        log = thruster(seed=9, duration=10, fault="net")
    else:
        pytest.importorskip("torch")
        *healthy, log = (boat(seed=seed, duration=60, fault="leak" if seed == 4 else None) for seed in range(5))
        faults = {"net": [boat(seed=20, duration=60, fault="entanglement", onset=0, severity=0.9)]}
        brief = {"autoencoder_steps": 2, "gan_steps": 1, "lenet_steps": 2, "tuning_steps": 1, "samples": 64}
        model = keelwatch.fit(healthy, faults=faults, method=method, **brief)
    assert closed(Watcher(model, log, speed=2 * log.duration)) == model.check(log).events != ()


def test_stopping_in_a_fault_never_shows_health(boat_model):
    *_, before, last = Watcher(boat_model, boat(seed=31, fault="leak"), speed=math.inf)
    assert (before.state, last.state, last.advice, last.events[-1].state) == ("fault", "stale", "return", "closed")


def test_the_command_prints_and_appends_the_events_of_check(boat_model, model_file, cli, tmp_path):
    log, journal = tmp_path / "dive.csv", tmp_path / "events.jsonl"
    as_table(boat(seed=31, fault="leak")).write_csv(log)
    journal.write_text('{"cut": ')
    done = cli("watch", model_file, log, "--speed", "inf", "--json", "--events", journal)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event for event in events if event["state"] == "closed"] == boat_model.check(log).to_dict()["events"]
    kept = [json.loads(line) for line in journal.read_text().splitlines()[1:]]
    assert all(event.pop("written") for event in kept)
    assert (done.returncode, kept) == (0, events)


def test_a_full_disk_delays_events_and_loses_none(boat_model, tmp_path, monkeypatch):
    def full(data):
        raise OSError(28, "No space left on device")

    events = boat_model.check(boat(seed=31, fault="leak")).events
    with Journal(tmp_path / "events.jsonl") as journal:
        with monkeypatch.context() as patch:
            patch.setattr(journal._file, "write", full)
            assert "No space" in journal.add(events)
        assert journal.add([]) is None
    assert len((tmp_path / "events.jsonl").read_text().splitlines()) == len(events)


@pytest.mark.parametrize("name", ["surge", "throttle_left", "leak"])
def test_a_vanished_channel_is_stale_and_never_healthy(boat_model, name):
    log = boat(seed=1, duration=60)
    cut = log.channels[name]
    log = replace(log, channels=log.channels | {name: Channel(cut.time[:300], cut.values[:300], cut.unit)})
    updates = [update for update in Watcher(boat_model, log, speed=100) if (update.time or 0) > 31][:-1]
    assert {(update.state, update.reason) for update in updates} == {("stale", f"No fresh data from {name}.")}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("udp://127.0.0.1", {}, "no port"),
        ("tcp://127.0.0.1:99999", {}, "1 to 65535"),
        ("udpout:127.0.0.1:14550", {}, "no source that Keelwatch knows"),
        ("serial://nowhere?baud=fast", {}, "baud=115200"),
        ("mqtt://pilot:secret@127.0.0.1:x/rov", {}, "^mqtt://127.0.0.1:x/rov is not"),
        ("mqtt://127.0.0.1/a#b", {}, "topic filter"),
        ("udp://127.0.0.1:14550", {"speed": 2}, "Only a replay"),
        ("absent.elf", {}, "absent.elf"),
        ("absent.csv", {"speed": 0}, "above 0"),
        ("-", {"statustext": True}, "needs a MAVLink link"),
    ],
)
def test_a_bad_source_is_refused_before_anything_is_opened(boat_model, source, options, message):
    with pytest.raises(KeelwatchError, match=message):
        Watcher(boat_model, source, **options)
