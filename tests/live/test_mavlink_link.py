"""The sample ArduSub telemetry log, sent over real sockets and a pseudo-terminal."""

import os
import random
import socket
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from telemetry import records

import keelwatch
from keelwatch.errors import ChannelError, UsageError
from keelwatch.live import Watcher, feeds
from keelwatch.live.links import Parcel
from keelwatch.live.mavlink import MavlinkParser

BEFORE, AFTER = 8, 12
"""Seconds of the log that are sent, around the leak."""


class Dive:
    """The armed part of the sample log, cut into packets with pymavlink, with a leak reported in it."""

    def __init__(self, path, folder):
        log = keelwatch.read(path)
        self.model = keelwatch.fit([log])
        armed = log.channels["armed"]
        leak_at = log.origin + armed.time[armed.values > 0][0] + BEFORE
        self.records = [(stamp, packet) for stamp, packet in records(path) if -BEFORE <= stamp - leak_at <= AFTER]
        self.leak = next(i for i, (stamp, _) in enumerate(self.records) if stamp >= leak_at)
        autopilot = mavlink.MAVLink(None, srcSystem=1, srcComponent=1)
        autopilot.seq = next(packet[4] for _, packet in self.records[self.leak :] if packet[5:7] == b"\1\1")
        self.records.insert(self.leak, (leak_at, autopilot.statustext_encode(2, b"Leak Detected").pack(autopilot)))
        self.packets = [packet for _, packet in self.records]
        self.path = folder / "leak.tlog"
        self.path.write_bytes(b"".join(round(stamp * 1e6).to_bytes(8) + packet for stamp, packet in self.records))

    def send(self, watch, write, packets):
        """Send faster than real time, but never more than a socket's buffer holds."""
        for at in range(0, len(packets), 600):
            for first in range(at, min(at + 600, len(packets)), 20):
                write(b"".join(packets[first : first + 20]))
            seen = len(watch.updates)
            watch.until(lambda update, seen=seen: len(watch.updates) > seen + 1)

    def assert_found_as_by_check(self, events):
        (expected,) = [event for event in self.model.check(self.path).events if "leak" in event.channels]
        (found,) = [event for event in events if "leak" in event.channels]
        assert (found.channels[0], found.advice) == (expected.channels[0], "return")
        leaks = [next(item.onset for item in e.evidence if item.channel == "leak") for e in (found, expected)]
        assert leaks[0] == pytest.approx(leaks[1], abs=1)
        assert found.end == pytest.approx(expected.end, abs=1)


@pytest.fixture(scope="module")
def dive(data, tmp_path_factory):
    return Dive(data / "formats/tlog/ardusub_small.tlog", tmp_path_factory.mktemp("dive"))


@pytest.fixture
def vehicle():
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("127.0.0.1", 0))
        yield sender


def received(sock):
    sock.setblocking(False)
    data = b""
    with suppress(BlockingIOError):
        while more := sock.recv(4096):
            data += more
    return data


def test_the_link_gives_the_channels_of_the_file(dive):
    parser, log = MavlinkParser(dive.model, "the link"), keelwatch.read(dive.path)
    batches = (dive.records[at : at + 50] for at in range(0, len(dive.records), 50))
    rows = parser.columns.joined(*[parser.parse([Parcel(*record) for record in batch]) for batch in batches])
    assert {"ATTITUDE.roll", "SERVO_OUTPUT_RAW.servo5_raw", "armed", "leak"} <= parser.columns.places.keys()
    for name, column in parser.columns.places.items():
        measured, channel = ~np.isnan(rows[:, column]), log.channels[name]
        if name != "leak":
            known = ~np.isnan(channel.values)
            assert rows[measured, column].tolist() == channel.values[known].tolist(), name
            np.testing.assert_allclose(rows[measured, 0] - log.origin, channel.time[known], atol=0.4, err_msg=name)


def test_udp_survives_garbage_duplicates_and_late_packets(dive, watching, vehicle, port):
    rng, packets = random.Random(0), []
    for packet in dive.packets:
        packets += [packet] * rng.choice([1, 1, 1, 2]) + [rng.randbytes(30)] * (rng.random() < 0.05)
        if len(packets) > 50 and rng.random() < 0.03:
            packets[-1], packets[-5] = packets[-5], packets[-1]
    watch = watching(dive.model, f"udp://127.0.0.1:{port}", statustext=True, stale_after=0.8)
    watch.until(lambda update: update.state == "stale")
    dive.send(watch, lambda data: vehicle.sendto(data, ("127.0.0.1", port)), packets)
    silent = watch.until(lambda update: update.state == "stale" and (update.time or 0) > BEFORE + AFTER - 1)
    assert (silent.score, silent.advice) == (None, "return")
    dive.assert_found_as_by_check(watch.stop())
    assert watch.watcher.feed.dropped["duplicate"] > 50
    sent = mavlink.MAVLink(None).parse_buffer(received(vehicle))
    assert {(m.get_type(), m.get_srcSystem(), m.get_srcComponent()) for m in sent} == {("STATUSTEXT", 1, 193)}


def test_tcp_reconnects_outlives_a_reboot_and_sends_nothing(dive, watching):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(90)
        watch = watching(dive.model, f"tcp://127.0.0.1:{server.getsockname()[1]}")
        assert watch.until(lambda update: "refused" in update.reason).state == "stale"
        server.listen()
        # The later part comes first, so that the uptime falls at the second connection.
        for packets in (dive.packets[dive.leak + 1 :], dive.packets[: dive.leak + 200]):
            with server.accept()[0] as connection:
                dive.send(watch, connection.sendall, packets)
                assert received(connection) == b""
        watch.until(lambda update: update.state == "fault" and "leak" in update.event.channels)
    (leak,) = [event for event in watch.stop() if "leak" in event.channels]
    # Times run on across the reboot, and over however long the reconnection took.
    assert next(item.onset for item in leak.evidence if item.channel == "leak") > AFTER + BEFORE - 1
    assert ["jumped" in note for update in watch.updates for note in update.notes] == [True]


def test_a_serial_port_that_is_plugged_in_late(dive, watching, tmp_path):
    device = tmp_path / "ttyACM0"
    watch = watching(dive.model, f"serial://{device}?baud=57600")
    watch.until(lambda update: update.state == "stale" and "No such file" in update.reason)
    autopilot, terminal = os.openpty()
    with os.fdopen(autopilot, "wb") as wire, os.fdopen(terminal, "rb"):
        device.symlink_to(os.ttyname(terminal))
        watch.until(lambda update: "No such file" not in update.reason)
        dive.send(watch, lambda data: (wire.write(data), wire.flush()), dive.packets)
        watch.until(lambda update: (update.time or 0) > BEFORE + AFTER - 1)
        dive.assert_found_as_by_check(watch.stop())


def test_a_model_of_raw_dataflash_names_is_refused_with_the_remedy(dive, watching, vehicle, port, monkeypatch):
    monkeypatch.setattr(feeds, "GRACE", 0.3)
    columns = [replace(column, name=f"ATT.F{i}") for i, column in enumerate(dive.model.layout.columns)]
    model = replace(dive.model, layout=replace(dive.model.layout, columns=tuple(columns)))
    watch = watching(model, f"udp://127.0.0.1:{port}")
    with pytest.raises(ChannelError, match=r"lacks \d+ channels .* ATT\.F.*DataFlash.*fit it again"):
        watch.until(lambda _: False, lambda: vehicle.sendto(b"".join(dive.packets[:200]), ("127.0.0.1", port)))
    assert "healthy" not in {update.state for update in watch.updates}


def test_a_port_in_use_is_an_error(boat_model, vehicle):
    with pytest.raises(UsageError, match="Cannot listen"):
        next(iter(Watcher(boat_model, f"udp://127.0.0.1:{vehicle.getsockname()[1]}")))
