import json
import math
import time
from dataclasses import replace

import pytest

from keelwatch import Channel, KeelwatchError
from keelwatch.live import Watcher
from keelwatch.live.journal import Journal
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table


def closed(updates):
    return tuple(event for update in updates for event in update.events if event.state == "closed")


@pytest.mark.parametrize(("fault", "speed"), [("entanglement", math.inf), ("frozen-gyro", 1000)])
def test_a_replay_gives_the_events_of_check(boat_model, fault, speed):
    log = boat(seed=31, fault=fault, severity=0.9)
    began, updates = time.monotonic(), list(Watcher(boat_model, log, speed=speed))
    assert time.monotonic() - began >= log.duration / speed
    assert closed(updates) == boat_model.check(log).events != ()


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
    updates = [update for update in Watcher(boat_model, log, speed=100) if (update.time or 0) > 31]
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
