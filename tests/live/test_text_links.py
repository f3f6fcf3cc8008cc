"""CSV and JSON on standard input, and through a real Mosquitto broker."""

import json
import random
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from paho.mqtt import publish

from keelwatch.errors import ChannelError, ReadError
from keelwatch.live.feeds import LinkFeed
from keelwatch.live.links import Link, Parcel
from keelwatch.live.text import LineParser, MessageParser
from keelwatch.logs.options import ReadOptions
from keelwatch.simulate import boat
from keelwatch.simulate.export import as_table

LOG = boat(seed=1, duration=60, fault="leak")
TABLE = as_table(LOG)
HEADER, *ROWS = TABLE.write_csv().splitlines(keepends=True)


def closed(lines):
    return [event for event in map(json.loads, lines) if event["state"] == "closed"]


class Pipe(Link):
    """Gives some text, a few hundred bytes at each look, cut anywhere."""

    def __init__(self, text):
        super().__init__("the pipe")
        self._data, self._rng = text.encode(), random.Random(0)

    def take(self):
        size = self._rng.randrange(1, 3000)
        piece, self._data = self._data[:size], self._data[size:]
        self.ended = not self._data
        return [Parcel(0, piece)]

    def _read(self):
        raise NotImplementedError


def piped(model, text, **options):
    """What the engine would be given, as a table."""
    feed, chunks = LinkFeed(Pipe(text), LineParser(replace(model, options=ReadOptions(**options)), "the pipe")), []
    while not feed.ended:
        chunks += feed.poll(0)
    return pl.concat(map(as_table, [*chunks, *feed.finish()]))


def clocked(column):
    return TABLE.select(column, pl.exclude("time"))


TICK = (pl.col("time") * 1000).round().cast(pl.Int64)
DATE = datetime(2024, 5, 1, 12) + pl.duration(milliseconds=TICK)
FORMS = {
    "units": (as_table(LOG, units=True).write_csv(), {}),
    "spreadsheet": (
        "\ufeffDive 7\r\n" + TABLE.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n"),
        {},
    ),
    "no last line end": (TABLE.write_ndjson().rstrip(), {}),
    "epoch ns": (clocked((TICK * 10**6 + 17 * 10**17).alias("timestamp")).write_csv(), {}),
    "iso": (clocked(DATE.alias("date")).write_ndjson(), {}),
    "whole seconds": (clocked(DATE.dt.strftime("%H:%M:%S").alias("time")).write_csv(), {}),
    "named clock": (clocked(TICK.alias("boot")).write_csv(), {"time": "boot", "time_unit": "ms"}),
    "rate": (TABLE.drop("time").write_csv(), {"rate": 10}),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_way_of_writing_gives_the_same_samples(boat_model, form):
    table = piped(boat_model, FORMS[form][0], **FORMS[form][1])
    np.testing.assert_allclose(table, TABLE.select(table.columns), atol=1e-5)


@pytest.mark.parametrize("kind", ["csv", "ndjson"])
def test_garbage_duplicates_and_late_lines_change_nothing(boat_model, kind):
    lines = getattr(TABLE, f"write_{kind}")().splitlines(keepends=True)
    garbage = [
        "\0\0\x7f noise\n",
        '{"time": "soon", "surge": "x"}\n',
        '"unclosed,1\n',
        HEADER,
        "\n",
        "[1, 2]\n",
        "9,9\n",
    ]
    for at in range(580, 20, -20):
        lines[at : at + 2] = lines[at + 1], garbage[at // 20 % 7], lines[at], lines[at - 15], lines[at + 1]
    table = piped(boat_model, "".join(lines))
    np.testing.assert_allclose(table, TABLE.select(table.columns), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("time,depth,roll\n0,1,2\n1,1,2\n", ChannelError, "lacks 10 channels.*It has: depth, roll"),
        ('{"time": 0, "surge": 1}\n', ChannelError, "lacks 9 channels"),
        (TABLE.rename({"surge": "surge [kn]"}).write_csv(), ChannelError, "surge is in kn"),
        (TABLE.drop("time").write_csv(), ReadError, "--rate"),
        ("hello\n" + "x" * 200_000, ReadError, "Nothing readable"),
    ],
    ids=["other names", "too few", "other units", "no clock", "no table"],
)
def test_input_that_the_model_cannot_judge_is_refused(boat_model, text, error, message):
    with pytest.raises(error, match=message):
        piped(boat_model, text)


def test_a_pipe_gives_the_events_of_check_and_imports_little(boat_model, model_file):
    command = [sys.executable, "-X", "importtime", "-m", "keelwatch", "watch", model_file, "-", "--json"]
    done = subprocess.run(command, input=TABLE.write_csv(), capture_output=True, text=True, check=True)
    assert closed(done.stdout.splitlines()) == boat_model.check(TABLE).to_dict()["events"] != []
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "plotly", "jinja2", "torch", "pymavlink", "paho"}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_closes_the_open_event_and_loses_nothing(boat_model, model_file, command, stop):
    watch = command(model_file, "-", "--json", "--stale-after", "0.5")
    watch.write(HEADER + "".join(ROWS[:400]))
    watch.line(watch.out, '"state": "open"')
    watch.line(watch.err, "stale: No fresh data from standard input")
    watch.write("".join(ROWS[400:500]) + ROWS[500][:-3])
    watch.process.send_signal(stop)
    assert watch.wait() == 0
    assert closed(watch.out) == boat_model.check(TABLE[:500]).to_dict()["events"]


def test_topics_may_share_keys_and_lack_clocks(boat_model):
    names = "left.rpm", "rov/right.rpm", "imu.rate[1]", "depth"
    columns = tuple(replace(column, name=name) for column, name in zip(boat_model.layout.columns, names, strict=False))
    parser = MessageParser(replace(boat_model, layout=replace(boat_model.layout, columns=columns)), "the broker")
    messages = [
        Parcel(1.0, b'{"time": 50, "rpm": 1}', "rov/left", retained=True),
        Parcel(2.0, b'[{"time": 101.9, "rpm": 2}, {"time": 102, "rpm": 3}]', "rov/right"),
        Parcel(2.1, b"\xff not JSON", "rov/right"),
        Parcel(2.2, b'{\n "time": 102.2,\n "imu": {"rate": [0, 4]}\n}', "rov/nav"),
        Parcel(2.3, b"5", "rov/depth"),
        Parcel(2.4, b'{"time": 7, "rpm": 6}', "rov/winch"),
    ]
    rows = parser.parse(messages)
    assert rows[:, 0] == pytest.approx([-np.inf, 101.9, 102, 102.2, 102.3])
    heard = list(parser.columns.places)
    assert [heard[i] for i in np.nanargmax(rows[:, 1:], axis=1)] == [names[i] for i in (0, 1, 1, 2, 3)]
    assert np.nansum(rows[:, 1:], axis=1).tolist() == [1, 2, 3, 4, 5]
    assert parser.unreadable == 1


def test_mqtt_goes_on_after_the_broker_is_killed_and_restarted(boat_model, watching, broker, port):
    def send(table):
        publish.multiple([("rov/nav", line, 1) for line in table.write_ndjson().splitlines()], "127.0.0.1", port)

    def stream(first, last):
        # Nothing is kept for a subscriber that is not there yet, so the first row is sent until it is heard.
        feed = watch.watcher.feed
        before = feed.dropped["duplicate"]
        watch.until(lambda _: feed.dropped["duplicate"] > before, lambda: send(TABLE[first]))
        send(TABLE[first:last])
        return watch.until(lambda update: (update.time or 0) > last / 10 - 0.25)

    process = broker()
    watch = watching(boat_model, f"mqtt://127.0.0.1:{port}/rov/#", stale_after=1.5)
    assert stream(0, 200).state == "healthy"
    process.kill()
    process.wait()
    assert watch.until(lambda update: "refused" in update.reason).state == "stale"
    broker()
    stream(200, 600)
    assert tuple(watch.stop()) == boat_model.check(TABLE).events != ()


def test_a_refused_subscription_names_its_cause(boat_model, watching, port):
    with socket.create_server(("127.0.0.1", port)) as server:
        watch = watching(boat_model, f"mqtt://127.0.0.1:{port}/rov/#")
        server.settimeout(10)
        with server.accept()[0] as client:
            client.recv(1000)
            client.sendall(b"\x20\x02\0\0")  # CONNACK
            client.sendall(b"\x90\x03" + client.recv(1000)[2:4] + b"\x80")  # SUBACK, with a failure
            assert watch.until(lambda update: "refused the subscription to rov/#" in update.reason).state == "stale"


@pytest.mark.parametrize(
    "line",
    [
        '{"time": 2, "sway": 7, "surge": 8, "leak": false}',
        '{"time": 2, "surge": 8, "sway": 7, "leak": true}',
        '{"time": 2, "surge": 8e-1, "sway": null, "leak": false}',
        '{"time": 2, "surge": "8", "sway": 7, "leak": false}',
    ],
)
def test_a_learned_shape_never_misreads_a_line_of_another(boat_model, line):
    parser = LineParser(boat_model, "the pipe")
    parser.parse([Parcel(0, b'{"time": 1.5, "surge": 1, "sway": 2, "leak": false}\n')])
    (row,) = np.vstack([parser.parse([Parcel(0, f"{line}\n".encode())]), parser.finish(ended=True)])
    read = {name: value for name, value in zip(("time", *parser.columns.places), row, strict=True) if value == value}
    assert read == {name: float(value) for name, value in json.loads(line).items() if value is not None}
