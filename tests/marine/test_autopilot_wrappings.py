"""BlueOS's recorder, Cockpit's CSV and Mission Planner's text give the channels of a tlog or a BIN."""

import numpy as np
import pytest
from marine_logs import mission_planner, recorder, rov_messages, small_dataflash
from mcap.writer import CompressionType
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega
from vehicle_logs import EPOCH, save_tlog

from keelwatch import check, read


def assert_same(log, twin):
    assert (list(log.channels), log.platform, log.start) == (list(twin.channels), twin.platform, twin.start)
    assert (log.parameters, log.messages) == (twin.parameters, twin.messages)
    for name, channel in twin.channels.items():
        assert log.channels[name].unit == channel.unit
        np.testing.assert_allclose(log.channels[name].time, channel.time, atol=1e-6, err_msg=name)
        np.testing.assert_array_equal(log.channels[name].values, channel.values, name)


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    packets = [(each._timestamp - EPOCH, bytes(each.get_msgbuf())) for each in rov_messages()]
    return read(save_tlog(tmp_path_factory.mktemp("twin") / "dive.tlog", packets))


@pytest.mark.parametrize(
    ("style", "topics"),
    [
        ("codes", ["out", "typed"]),
        ("characters", ["out"]),
        ("strings", ["typed"]),
        ("strings", ["raw", "out", "typed"]),
    ],
)
def test_a_recording_reads_as_its_tlog(tmp_path, twin, style, topics):
    log = read(path := recorder(tmp_path / "recorder.mcap", rov_messages(), style, topics))
    assert_same(log, twin)
    assert (log.platform, log.parameters, log.notes) == (
        "ArduSub",
        {"FRAME_CONFIG": 1},
        ("Only MAVLink was read, and not services/log.",),
    )
    assert check(path).main_event.kind == "leak"


def test_a_cut_recording_and_a_damaged_message(tmp_path, twin):
    path = recorder(
        tmp_path / "recorder.mcap", rov_messages(), topics=["out"], compression=CompressionType.NONE, enable_crcs=False
    )
    data = (
        path.read_bytes()
        .replace(b'"time_boot_ms":500,', b'"time_boot_ms":5"0,')
        .replace(b':700,"roll"', b':700,"rXll"')
    )
    path.write_bytes(data[: len(data) // 2])
    log = read(path)
    assert "Could not decode 2 messages" in " ".join(log.notes)
    assert "cut short" in " ".join(log.notes)
    roll, whole = log.channels["ATTITUDE.roll"].values, np.delete(twin.channels["ATTITUDE.roll"].values, [5, 7])
    assert len(roll) > 80
    np.testing.assert_array_equal(roll, whole[: len(roll)])


def test_a_real_tlog_as_a_recording(data, tmp_path, monkeypatch):
    monkeypatch.setattr(mavutil, "mavlink", ardupilotmega)
    link, messages = mavutil.mavlogfile(str(data / "formats/tlog/ardusub_small.tlog")), []
    while len(messages) < 5000:
        messages += [each for each in [link.recv_msg()] if each.get_type() != "BAD_DATA"]
    twin = read(
        save_tlog(tmp_path / "dive.tlog", [(each._timestamp - EPOCH, bytes(each.get_msgbuf())) for each in messages])
    )
    assert_same(read(recorder(tmp_path / "recorder.mcap", messages, topics=["out"])), twin)


def cockpit(path, columns):
    rows = [
        [EPOCH * 1000 + 100 * n, f"2023-11-14T22:13:20.{n}00Z", *(cells[n] for cells in columns.values())]
        for n in range(3)
    ]
    path.write_text("\n".join(",".join(map(str, row)) for row in [["epoch", "timestamp", *columns], *rows]))
    return read(path)


def test_cockpits_mavlink_paths_become_a_tlogs_names(tmp_path):
    columns = {
        "1/1/ATTITUDE/roll": [0.1, 0.2, 0.3],
        "1/1/BATTERY_STATUS/id=0/voltages/0": [15000, 15001, 15002],
        "1/1/BATTERY_STATUS/id=0/voltages/1": [65535] * 3,
        "1/1/HEARTBEAT/base_mode": ["", 81, 209],
        "1/1/HEARTBEAT/mavtype": ["", *["MAV_TYPE_SUBMARINE"] * 2],
        "1/1/NAMED_VALUE_FLOAT/Lights1": [0, 0, 1],
        "1/194/DISTANCE_SENSOR/id=1/current_distance": [100, 200, 300],
    }
    log = cockpit(tmp_path / "cockpit.csv", {f"/mavlink/{name}": cells for name, cells in columns.items()})
    assert (log.platform, log.start.timestamp(), log.duration) == ("ArduSub", EPOCH, pytest.approx(0.2))
    expected = {
        "ATTITUDE.roll": ([0.1, 0.2, 0.3], "rad"),
        "BATTERY_STATUS[0].voltage": ([15000, 15001, 15002], "mV"),
        "armed": ([np.nan, 0, 1], ""),
        "NAMED_VALUE_FLOAT[Lights1].value": ([0, 0, 1], ""),
        "DISTANCE_SENSOR[1]@1:194.current_distance": ([100, 200, 300], "cm"),
    }
    for name, (values, unit) in expected.items():
        np.testing.assert_equal((log.channels[name].values, log.channels[name].unit), (values, unit), name)


def test_cockpits_displayed_values_lose_their_units(tmp_path):
    log = cockpit(
        tmp_path / "cockpit.csv", {"Depth": ["1.5 m", "1.6 m", "-0.1 m"], "Roll": ["1.0 °", "2.0 °", "3.0 °"]}
    )
    assert (log.platform, log.notes, log.channels["Roll"].unit) == ("Cockpit", (), "°")
    assert log.channels["Depth"].values.tolist() == [1.5, 1.6, -0.1]


def test_mission_planners_text_reads_as_its_bin(tmp_path):
    binary = small_dataflash().save(tmp_path / "1.BIN")
    (path := tmp_path / "1.log").write_bytes(text := mission_planner(binary))
    assert_same(read(path), read(binary))
    path.write_bytes(text.replace(b"BAT, 100500000, 1,", b"BAT, 100500000; 1,")[:-4])
    log = read(path)
    assert [len(log.channels[f"BAT[{n}].Volt"].time) for n in (0, 1)] == [100, 98]
    assert ("cut short" in log.notes[0], "Left out 1 line" in log.notes[1]) == (True, True)


def test_a_real_bin_as_text(data, tmp_path):
    binary = data / "formats/dataflash/ardusub_small.BIN"
    (path := tmp_path / "1.log").write_bytes(mission_planner(binary))
    assert_same(read(path), read(binary))
