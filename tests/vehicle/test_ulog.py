import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyulog import ULog
from scipy.spatial.transform import Rotation

import keelwatch
from keelwatch.vehicle.translation import translate


def record(kind, payload):
    return struct.pack("<HB", len(payload), ord(kind)) + payload


def ulog(formats, topics, samples):
    """`topics` are (name, instance), and `samples` (topic's index, seconds, the other fields' bytes)."""
    parts = [b"ULog\x01\x12\x35\x01" + bytes(8), record("B", bytes(40))]
    parts += [record("F", f"{name}:uint64_t timestamp;{fields}".encode()) for name, fields in formats.items()]
    parts += [record("A", struct.pack("<BH", n, key) + name.encode()) for key, (name, n) in enumerate(topics)]
    parts += [record("D", struct.pack("<HQ", key, round(time * 1e6)) + rest) for key, time, rest in samples]
    return b"".join(parts)


COUNTING = ulog({"a": "float x;"}, [("a", 0)], [(0, 50 + row / 10, struct.pack("<f", row)) for row in range(200)])
FIRST = len(COUNTING) - 200 * 17


@pytest.mark.parametrize("name", ["sample_log_small.ulg", "sample_appended_multiple.ulg"])
def test_every_value_of_the_samples_agrees_with_pyulog(data, name):
    path = data / "formats/ulog" / name
    log, checked = keelwatch.read(path), 0
    for topic in ULog(str(path)).data_list:
        prefix = f"{topic.name}[{topic.multi_id}]" if topic.multi_id else topic.name
        for field, values in topic.data.items():
            if channel := log.channels.get(f"{prefix}.{field}"):
                masked = np.isnan(channel.values) & np.isin(values, [0, -1, 2**31 - 1])
                masked |= np.isnan(channel.values) & (topic.name == "actuator_outputs")
                np.testing.assert_array_equal(channel.values[~masked], values[~masked], err_msg=field)
                checked += 1
        if topic.name == "sensor_combined":
            time = log.channels["sensor_combined.gyro_rad[0]"].time + log.origin
            np.testing.assert_allclose(time, topic.data["timestamp"] / 1e6, atol=1e-7)
    assert checked == len(log.channels) - 4  # armed, roll, pitch and yaw are derived
    assert 6 < log.duration < 11  # some stamps lie 20 minutes away


def test_instances_sentinels_motors_angles_and_dropouts(tmp_path):
    formats = {
        "battery_status": "float current_a;uint8_t[4] _padding0;",
        "actuator_motors": "float[2] control;",
        "vehicle_attitude": "float[4] q;",
        "actuator_armed": "bool armed;",
    }
    topics = [("battery_status", 0), ("battery_status", 1), *((name, 0) for name in list(formats)[1:])]
    quaternion = Rotation.from_euler("ZYX", [2.5, -0.2, 0.1]).as_quat()[[3, 0, 1, 2]]
    samples = [
        (0, 1, struct.pack("<f", 3)),
        (1, 1, struct.pack("<f", -1)),
        (2, 1, struct.pack("<ff", np.nan, np.nan)),
        (2, 2, struct.pack("<ff", 0.5, np.nan)),
        (3, 2, struct.pack("<4f", *quaternion)),
        (4, 2, b"\1"),
    ]
    (path := tmp_path / "a.ulg").write_bytes(ulog(formats, topics, samples) + record("O", struct.pack("<H", 250)))
    log = keelwatch.read(path)
    values = {name: channel.values.tolist() for name, channel in log.channels.items()}
    assert values["battery_status.current_a"] == [3] and log.channels["battery_status.current_a"].unit == "A"
    assert np.isnan(values["battery_status[1].current_a"] + values["actuator_motors.control[1]"]).all()
    assert values["actuator_motors.control[0]"] == [0, 0.5]
    assert translate(log).log.hints["actuator_motors.control[0]"] == "command"
    angles = [values[f"vehicle_attitude.{angle}"][0] for angle in ("roll", "pitch", "yaw")]
    assert angles == pytest.approx([0.1, -0.2, 2.5], abs=1e-6)
    assert values["armed"] == [1] and "lost 0.25 s" in log.notes[0]
    assert list(keelwatch.read(path, channels=["*.roll"]).channels) == ["vehicle_attitude.roll"]


@given(st.integers(FIRST + 17, len(COUNTING)))
def test_a_cut_file_gives_every_whole_record(tmp_path_factory, size):
    (path := tmp_path_factory.getbasetemp() / "cut.ulg").write_bytes(COUNTING[:size])
    log, (whole, extra) = keelwatch.read(path), divmod(size - FIRST, 17)
    assert log.channels["a.x"].values.tolist() == list(range(whole))
    assert bool(log.notes) == bool(extra)


@given(st.integers(FIRST + 200, len(COUNTING) - 700), st.integers(18, 400), st.booleans())
def test_damage_costs_only_the_records_it_touches(tmp_path_factory, at, size, zeros):
    raw = bytearray(COUNTING)
    raw[at : at + size] = bytes(size) if zeros else np.random.default_rng(at).bytes(size)
    (path := tmp_path_factory.getbasetemp() / "damaged.ulg").write_bytes(raw)
    log = keelwatch.read(path)
    channel = log.channels["a.x"]
    assert len(channel.time) >= 200 - size // 17 - 3 and "Skipped" in log.notes[0]
    np.testing.assert_allclose(channel.values, channel.time * 10, atol=1e-3)


def test_pyulog_prints_nothing(tmp_path, capsys):
    (path := tmp_path / "a.ulg").write_bytes(COUNTING + record("D", struct.pack("<HQf", 9, 0, 0)))
    assert "were skipped" in keelwatch.read(path).notes[0]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("switch", ["manual_lockdown", "kill"])
def test_the_kill_switch_counts_as_disarmed(tmp_path, switch):
    states = [(0, 1, bytes([1, 0])), (0, 2, bytes([1, 1])), (0, 3, bytes([1, 0]))]
    (path := tmp_path / "a.ulg").write_bytes(
        ulog({"actuator_armed": f"bool armed;bool {switch};"}, [("actuator_armed", 0)], states)
    )
    assert keelwatch.read(path).channels["armed"].values.tolist() == [1, 0, 1]
