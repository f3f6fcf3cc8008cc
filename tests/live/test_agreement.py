"""`check`, `stream` and `watch` give the same events, with no model and with a model of any format."""

import csv
import json
import math
import socket
from dataclasses import replace

import polars as pl
import pytest
from telemetry import records, submarine

import keelwatch
from keelwatch.errors import ChannelError
from keelwatch.live import Watcher
from keelwatch.live.feeds import LinkFeed
from keelwatch.live.links import Link, Parcel
from keelwatch.live.mavlink import MavlinkParser
from keelwatch.model.checker import Checker
from keelwatch.simulate import boat, rov
from keelwatch.simulate.export import as_table

RAW = ["armed", "ATTITUDE.roll*", "ATTITUDE.pitch*", *(f"SERVO_OUTPUT_RAW.servo{n}_raw" for n in range(1, 7))]


class Recorded(Link):
    """Gives a telemetry log's packets with their recorded times of arrival, a second of them at each look."""

    def __init__(self, path):
        super().__init__(path.name)
        self._parcels = [Parcel(*record) for record in records(path)][::-1]

    def take(self):
        taken = [self._parcels.pop()]
        while self._parcels and self._parcels[-1].arrival < taken[0].arrival + 1:
            taken.append(self._parcels.pop())
        self.ended = not self._parcels
        return taken

    def _read(self):
        raise NotImplementedError


def over_the_link(checker, path):
    """The closed events and the last status, when the log's packets come as on a link."""
    link, stream, events = Recorded(path), checker.stream(), []
    feed = LinkFeed(link, MavlinkParser(checker, path.name))
    while not link.ended:
        events += [event for chunk in feed.poll(0) for event in stream.push(chunk)]
    events += [event for chunk in feed.finish() for event in stream.push(chunk)]
    return [event for event in [*events, *stream.close()] if event.state == "closed"], stream.status


def assert_agrees(checker, path):
    """A log is timed by its recorder and a link by the autopilot, so times and sizes differ a little."""
    (events, status), result = over_the_link(checker, path), checker.check(path)
    assert (status.worst is None) == (result.main_event is None)
    if main := result.main_event:
        assert (status.worst.kind, status.worst.part, status.advice) == (main.kind, main.part, result.advice)
        assert status.worst.start == pytest.approx(main.start, abs=5)
    assert [each.state for each in status.thrusters] == [each.state for each in result.thrusters]
    return events


def closed(updates):
    return tuple(event for update in updates for event in update.events if event.state == "closed")


@pytest.fixture(scope="module")
def healthy_dives(data):
    with (data / "ardusub/cases.csv").open() as file:
        return [data / "ardusub" / row["dive"] for row in csv.DictReader(file) if row["fault"] == "healthy"]


@pytest.mark.parametrize("fitted_on", [None, ".BIN", ".tlog"])
def test_a_link_agrees_with_check_on_the_firmwares_dives(data, healthy_dives, fitted_on):
    checker = keelwatch.fit([dive.with_suffix(fitted_on) for dive in healthy_dives[:10]]) if fitted_on else Checker()
    assert not assert_agrees(checker, healthy_dives[-1].with_suffix(".tlog"))
    assert assert_agrees(checker, data / "ardusub/dive-030.tlog")


@pytest.mark.parametrize("fault", ["leak", "dead-thruster", "flooding", "frozen-depth"])
def test_a_replay_with_no_model_gives_the_events_of_check(fault):
    log = rov(seed=1, duration=90, fault=fault)
    assert sorted(closed(Watcher(None, log, speed=90)), key=lambda e: e.id) == list(keelwatch.check(log).events) != []


def test_a_leak_is_seen_on_a_link_with_no_model(watching, port):
    watch = watching(None, f"udp://127.0.0.1:{port}")
    with socket.socket(type=socket.SOCK_DGRAM) as vehicle:
        for second in range(100, 110):
            vehicle.sendto(b"".join(submarine(second, second + 1, leak_at=105)), ("127.0.0.1", port))
    update = watch.until(lambda update: update.advice == "return")
    assert (update.worst.kind, update.worst.start) == ("leak", pytest.approx(5, abs=0.3))


@pytest.mark.parametrize("with_model", [True, False])
def test_a_leak_is_seen_in_a_pipe_though_no_model_had_the_channel(cli, tmp_path, with_model):
    def dry(log):
        return replace(log, channels={name: each for name, each in log.channels.items() if name != "leak"})

    keelwatch.fit([dry(boat(seed=seed, duration=60)) for seed in range(4)]).save(tmp_path / "dry.kw")
    table = as_table(boat(seed=1, duration=60, fault="leak")).rename({"leak": "Leak sensor"})
    done = cli("watch", *[tmp_path / "dry.kw"] * with_model, "-", "--json", input=table.write_csv())
    leaks = [event for event in map(json.loads, done.stdout.splitlines()) if event["kind"] == "leak"]
    assert (leaks[-1]["state"], leaks[-1]["start"], leaks[-1]["advice"]) == ("closed", 30, "return")


def test_a_vehicle_file_names_a_replays_channels(tmp_path):
    (tmp_path / "rov.toml").write_text('[channels]\nleak = "wet"\n')
    table = as_table(boat(seed=1, duration=60, fault="leak")).select("time", wet="leak")
    (event,) = closed(Watcher(None, table, vehicle=tmp_path / "rov.toml", speed=math.inf))
    assert (event.kind, event.start) == ("leak", 30)
    with pytest.raises(ChannelError, match=r"It has: wet\. .*--vehicle"):
        Watcher(None, table)


def test_a_typo_in_a_vehicle_file_is_refused_at_the_header(cli, tmp_path):
    (tmp_path / "rov.toml").write_text('[channels]\nleak = "wett"\ndepth = "z [m]"\n')
    done = cli("watch", "-", "--vehicle", tmp_path / "rov.toml", input="time,wet,z\n0,0,1\n0.1,1,1\n")
    assert (done.returncode, "wett" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["rov.kw"], "Give the source"), (["absent.kw", "-"], "absent.kw"), (["a", "b", "c"], "one source")],
)
def test_a_missing_model_is_never_taken_for_no_model(cli, arguments, message):
    done = cli("watch", *arguments, input="")
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_table_that_is_known_by_its_names_agrees_in_a_pipe_and_a_replay(cli, tmp_path):
    as_table(boat(seed=1, fault="thrust-loss", severity=0.9), units=True).write_csv(log := tmp_path / "run.csv")
    result = keelwatch.check(log)
    assert result.main_event.part.startswith("thruster")
    assert_same_lines(cli, log, result)


def test_a_real_rov_with_a_vehicle_file_agrees_in_a_pipe_and_a_replay(cli, data, tmp_path):
    vehicle, logs = data / "bluerov2/vehicle.toml", sorted((data / "bluerov2/injected").glob("*.parquet"))
    faulty = next(log for log in logs if keelwatch.check(log, vehicle=vehicle).events)
    pl.read_parquet(faulty).write_csv(log := tmp_path / "run.csv")
    assert_same_lines(cli, log, keelwatch.check(log, vehicle=vehicle), "--vehicle", vehicle)


def assert_same_lines(cli, log, result, *options):
    for source in (["-"], [log, "--speed", "inf"]):
        done = cli("watch", *source, *options, "--json", "--status", "60", input=log.read_text())
        *lines, last = map(json.loads, done.stdout.splitlines())
        events = [line for line in lines if "type" not in line and line["state"] == "closed"]
        assert sorted((event["start"], event["summary"]) for event in events) == sorted(
            (event.start, event.summary) for event in result.events
        )
        assert [each["state"] for each in last["thrusters"]] == [each.state for each in result.thrusters]


def test_a_model_of_the_links_raw_names_runs_on_it(data, healthy_dives):
    """As those of format 1 are."""
    logs = [keelwatch.read(dive.with_suffix(".tlog"), channels=RAW) for dive in healthy_dives[:6]]
    model = keelwatch.fit([replace(log, platform="") for log in logs], commands=["SERVO_OUTPUT_RAW.*"])
    assert "ATTITUDE.roll" in model.layout.names
    assert "anomaly" in {event.kind for event in assert_agrees(model, data / "ardusub/dive-043.tlog")}
