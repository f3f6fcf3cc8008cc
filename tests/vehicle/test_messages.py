"""The autopilot's own texts, errors and parameters."""

import struct
from types import SimpleNamespace

import pytest
from pyulog import ULog
from vehicle_logs import DataFlash, attitude, heartbeat, mavlink, packet, save_tlog

import keelwatch

LONG = b"PreArm: a text that is too long for one packet, so that it comes in two"


def talkative(autopilot=3, value=2.0):
    packets = [(0.0, packet(heartbeat(autopilot=autopilot)))]
    packets += [(row / 10, packet(attitude(row / 10, row))) for row in range(100)]
    said = {
        1.01: packet(mavlink.MAVLink_param_value_message(b"FRAME_CONFIG", value, 6, 1, 0)),
        2.01: packet(mavlink.MAVLink_statustext_message(4, b"Lost manual control")),
        3.01: packet(mavlink.MAVLink_statustext_message(2, b"Not the autopilot"), 255, 190),
        5.01: packet(mavlink.MAVLink_statustext_message(2, LONG[:50], 7, 0)),
        5.02: packet(mavlink.MAVLink_statustext_message(2, LONG[50:], 7, 1)),
    }
    return sorted(packets + list(said.items()), key=lambda pair: pair[0])


def gist(messages):
    return [(round(message.time, 1), message.text, message.severity) for message in messages]


def test_a_tlogs_texts_are_joined_cut_and_kept_with_any_choice_of_channels(tmp_path):
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", talkative()), channels=["ATTITUDE.roll"])
    assert gist(log.messages) == [(2, "Lost manual control", 4), (5, LONG.decode(), 2)]
    assert log.between(3, 9).messages == log.messages[1:]
    assert (log.platform, log.parameters) == ("ArduSub", {"FRAME_CONFIG": 2})


def test_the_parts_of_a_mission_put_their_messages_on_one_clock(tmp_path):
    later = [(time + 20, raw) for time, raw in talkative()]
    log = keelwatch.read([save_tlog(tmp_path / "b.tlog", later), save_tlog(tmp_path / "a.tlog", talkative())])
    assert [round(message.time) for message in log.messages] == [2, 5, 22, 25]


def test_px4_sends_the_bytes_of_an_integer_parameter(tmp_path):
    (value,) = struct.unpack("<f", struct.pack("<i", 60002))
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", talkative(12, value)))
    assert (log.platform, log.parameters) == ("PX4", {"FRAME_CONFIG": 60002})


def test_dataflash_errors_are_put_into_words(tmp_path):
    log = DataFlash()
    for time, (subsystem, code) in enumerate([(6, 1), (6, 0), (24, 0), (18, 3), (99, 7)], 1):
        log.add("ERR", time, subsystem, code)
    messages = keelwatch.read(log.save(tmp_path / "a.BIN")).messages
    assert gist(messages) == [
        (0, "ArduSub V4.5.0", 6),
        (1, "Battery failsafe: triggered", 2),
        (2, "Battery failsafe: cleared", 6),
        (3, "EKF primary: changed to lane 0", 5),
        (4, "Barometer: bad depth", 3),
        (5, "Subsystem 99: error 7", 3),
    ]
    assert [message.time for message in messages if message.cleared] == [2]


def test_a_ulogs_strings_and_parameters_agree_with_pyulog(data):
    strings = 0
    for path in (data / "formats/ulog").glob("*.ulg"):
        log, oracle = keelwatch.read(path), ULog(str(path))
        assert log.parameters.keys() >= oracle.initial_parameters.keys()
        for line in oracle.logged_messages:
            (level,) = {message.severity for message in log.messages if message.text == line.message.strip()}
            assert level == int(chr(line.log_level))
            strings += 1
    assert strings


@pytest.mark.parametrize("batch", [1, 7, 200])
def test_a_live_link_carries_them_on_its_chunks(tmp_path, batch):
    from keelwatch.live.links import Parcel
    from keelwatch.live.sources import open_feed

    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", talkative()), channels=["ATTITUDE.roll"])
    rows = [(row / 10, packet(attitude(row / 10, row * 37 % 11))) for row in range(900)]
    model = keelwatch.fit(save_tlog(tmp_path / "b.tlog", rows), roles={"ATTITUDE.roll": "response"})
    feed = open_feed(model, "udp://127.0.0.1:9", None, 0.5)
    parcels, chunks = [Parcel(time, raw) for time, raw in talkative()], []
    for first in range(0, len(parcels), batch):
        feed.link = SimpleNamespace(ended=False, take=lambda first=first: parcels[first : first + batch])
        chunks += feed.poll(0.0)
    chunks += feed.finish()
    assert gist(message for chunk in chunks for message in chunk.messages) == gist(log.messages)
    assert (chunks[-1].platform, chunks[-1].parameters) == ("ArduSub", {"FRAME_CONFIG": 2})
