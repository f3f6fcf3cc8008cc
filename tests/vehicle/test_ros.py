import re
import shutil
import sqlite3
import struct
from contextlib import closing
from functools import reduce

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import keelwatch
from keelwatch.errors import LimitError, ReadError
from keelwatch.logs.vehicle import ros_inflate
from keelwatch.vehicle.translation import translate

ROWS, START = 1500, 1_700_000_000 * 10**9
KIND, DEFINITION = "boat/msg/Motor", "string name\nfloat64 rpm\nfloat32[] phases\n"
STORE = get_typestore(Stores.ROS2_HUMBLE)
STORE.register(get_types_from_msg(DEFINITION, KIND))
KINDS = ["bag", "bag-bz2", "bag-lz4", "mcap", "mcap-zstd", "mcap-lz4", "db3"]


def motors(serialize):
    for row in range(ROWS):
        message = STORE.types[KIND]("port", row, np.full(1 + row % 2, row, dtype=np.float32))
        yield START + row * 10**8, bytes(serialize(message, KIND))


def write_ros2(folder, kind, messages, *compression):
    writer = rosbag2.Writer(folder, version=9)
    if compression:
        writer.set_compression(*compression)
    with writer:
        connection = writer.add_connection("/motor", kind, typestore=STORE)
        for time, raw in messages:
            writer.write(connection, time, raw)
    return folder


def look_up(value, step):
    if step.isdigit():
        return value[int(step)] if int(step) < len(value) else np.nan
    return getattr(value, step, np.nan)


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """The same messages in each container, in chunks of a few kilobytes."""
    folder, paths = tmp_path_factory.mktemp("bags"), {}
    for kind in KINDS[:-1]:
        container, _, compression = kind.partition("-")
        paths[kind] = path = folder / f"{kind}.{container}"
        if container == "bag":
            writer = rosbag1.Writer(path)
            writer.chunk_threshold = 4000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression.upper()])
            with writer:
                connection = writer.add_connection("/motor", KIND, typestore=STORE)
                for time, raw in motors(STORE.serialize_ros1):
                    writer.write(connection, time, raw)
            continue
        with path.open("wb") as file:
            writer = McapWriter(file, chunk_size=4000, compression=CompressionType[compression.upper() or "NONE"])
            writer.start("ros2")
            channel = writer.register_channel(
                "/motor", "cdr", writer.register_schema(KIND, "ros2msg", DEFINITION.encode())
            )
            for time, raw in motors(STORE.serialize_cdr):
                writer.add_message(channel, time, raw, time)
            writer.finish()
    return paths | {"db3": write_ros2(folder / "run", KIND, motors(STORE.serialize_cdr)) / "run.db3"}


@pytest.mark.parametrize(
    "name", ["ros1_bag/vn_2021-06-08-18-24-46.bag", "ros2_db3/cdr_test", "ros2_mcap/cdr_test", "ros2_mcap/talker"]
)
def test_every_value_of_the_samples_agrees_with_rosbags(data, name):
    path, expected = data / "formats" / name, {}
    log = keelwatch.read(path)
    with AnyReader([next(path.glob("*.[dm][bc]*")) if path.is_dir() else path]) as reader:
        for connection, time, raw in reader.messages():
            expected.setdefault(connection.topic, []).append((time / 1e9, reader.deserialize(raw, connection.msgtype)))
    assert len(log.channels) >= 4 and not log.notes
    for name, channel in log.channels.items():
        topic, *steps = re.findall(r"[^.\[\]]+", name)
        times, messages = zip(*expected[topic], strict=True)
        values = [reduce(look_up, steps, m) for m in messages]
        np.testing.assert_array_equal(channel.values, np.array(values, dtype=float), err_msg=name)
        np.testing.assert_allclose(channel.time + log.origin, times, rtol=0, atol=1e-6)


def test_the_sample_with_stub_definitions_opens(data):
    assert keelwatch.read(data / "formats/ros2_db3/talker").channels["/rosout.level"].values.tolist() == [20] * 10


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_gives_the_same_channels(bags, kind):
    log = keelwatch.read(bags[kind])
    assert log.channels["/motor.rpm"].values.tolist() == list(range(ROWS))
    np.testing.assert_array_equal(log.channels["/motor.phases[1]"].values[:4], [np.nan, 1, np.nan, 3])
    np.testing.assert_allclose(log.channels["/motor.rpm"].time, np.arange(ROWS) / 10, atol=1e-6)
    assert log.start.timestamp() == START / 1e9 and not log.notes


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5)
@given(st.floats(0.5, 0.9))
def test_a_cut_file_gives_its_start(bags, kind, share):
    raw = bags[kind].read_bytes()
    (path := bags[kind].with_stem("cut")).write_bytes(raw[: int(len(raw) * share)])
    log = keelwatch.read(path)
    channel = log.channels["/motor.rpm"]
    np.testing.assert_allclose(channel.values, channel.time * 10, atol=1e-3)
    assert len(channel.time) > ROWS * (share - 0.35)
    # A database may lose only its index.
    assert any("cut short" in note for note in log.notes) or (kind == "db3" and len(channel.time) == ROWS)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=5)
@given(st.floats(0.4, 0.7), st.booleans())
def test_reading_goes_on_after_damage(bags, kind, share, zeros):
    raw = bytearray(bags[kind].read_bytes())
    at = int(len(raw) * share)
    raw[at : at + 4200] = bytes(4200) if zeros else np.random.default_rng(at).bytes(4200)
    (path := bags[kind].with_stem("damaged")).write_bytes(raw)
    log = keelwatch.read(path)
    channel = log.channels["/motor.rpm"]
    assert len(channel.time) > 0.7 * ROWS and channel.values[-1] == ROWS - 1
    assert len(channel.time) == ROWS or log.notes
    assert np.count_nonzero(np.abs(channel.values - channel.time * 10) > 1e-3) <= 2


def test_a_folder_of_compressed_parts_with_one_missing(bags, tmp_path):
    (tmp_path / "run_0.mcap.zstd").write_bytes(zstandard.compress(bags["mcap"].read_bytes()))
    (tmp_path / "run_1.mcap").touch()
    (tmp_path / "metadata.yaml").write_text("rosbag2_bagfile_information:\n  message_count: 2000\n")
    log = keelwatch.read(tmp_path)
    assert len(log.channels["/motor.rpm"].time) == ROWS
    assert "run_1.mcap: It is empty" in log.notes[0] and "lists 2,000 messages" in log.notes[1]


def test_messages_left_in_the_write_ahead_log_are_read(bags, tmp_path):
    (crashed := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(shutil.copy(bags["db3"], tmp_path))) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT id + 9999, topic_id, timestamp + 150e9, data FROM messages")
        database.commit()
        for name in ("run.db3", "run.db3-wal"):
            shutil.copy(tmp_path / name, crashed)
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert len(keelwatch.read(crashed / "run.db3").channels["/motor.rpm"].time) == 2 * ROWS
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_standard_types_need_no_definition_and_have_units_and_angles(tmp_path):
    types, kind = STORE.types, "geometry_msgs/msg/Pose"
    turned = types["geometry_msgs/msg/Quaternion"](0, 0, np.sin(0.5), np.cos(0.5))
    raw = bytes(STORE.serialize_cdr(types[kind](types["geometry_msgs/msg/Point"](1, 2, 3), turned), kind))
    compression = rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD
    folder = write_ros2(tmp_path / "run", kind, [(START, raw)], *compression)
    with closing(sqlite3.connect(folder / "run.db3")) as database:
        database.execute("DROP TABLE message_definitions")
    log = keelwatch.read(folder)
    assert log.channels["/motor.orientation.yaw"].values == pytest.approx([1.0])
    assert log.channels["/motor.position.z"].unit == "m"
    roles = translate(log).log.hints
    assert (roles["/motor.orientation.z"], roles["/motor.position.x"]) == ("ignored", "position")


def test_a_type_with_no_definition_is_named(bags, tmp_path):
    with closing(sqlite3.connect(path := shutil.copy(bags["db3"], tmp_path))) as database:
        database.execute("DROP TABLE message_definitions")
    with pytest.raises(ReadError, match=r"does not define: /motor \(boat/msg/Motor\)"):
        keelwatch.read(path)


def test_a_chunk_that_inflates_past_the_limit_is_refused(bags, monkeypatch):
    monkeypatch.setattr(ros_inflate, "MAX_DECOMPRESSED_BYTES", 1000)
    with pytest.raises(LimitError, match="inflates"):
        keelwatch.read(bags["mcap-zstd"])


MIXED = """
uint8 flag
string label
float64 depth
Part[] parts
int16[3] three
string[] words
uint8[] bulk
float32 last
================================================================================
MSG: boat/Part
string name
float64 speed
"""


def write_mcap(path, kind, definition, messages):
    with path.open("wb") as file:
        writer = McapWriter(file)
        writer.start("ros2")
        channel = writer.register_channel("/t", "cdr", writer.register_schema(kind, "ros2msg", definition.encode()))
        for time, raw in enumerate(messages):
            writer.add_message(channel, START + time, raw, START + time)
        writer.finish()
    return path


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.booleans())
def test_messages_of_one_size_and_many_layouts_decode_as_rosbags_wrote_them(tmp_path_factory, seed, little):
    store, random = get_typestore(Stores.EMPTY), np.random.default_rng(seed)
    store.register(get_types_from_msg(MIXED, "boat/msg/Mixed"))
    messages = []
    for row, (label, parts, name, bulk) in enumerate(random.integers(0, [12, 3, 12, 60], (200, 4)).tolist()):
        nested = [store.types["boat/msg/Part"]("n" * name, row + part) for part in range(parts)]
        arrays = np.full(3, -row, np.int16), ["w"] * parts, np.zeros(bulk, np.uint8)
        messages.append(store.types["boat/msg/Mixed"](row, "x" * label, row / 7, nested, *arrays, row))
    raw = [bytes(store.serialize_cdr(message, "boat/msg/Mixed", little_endian=little)) for message in messages]
    log = keelwatch.read(write_mcap(tmp_path_factory.getbasetemp() / "mixed.mcap", "boat/msg/Mixed", MIXED, raw))
    for name in ("flag", "depth", "parts[1].speed", "three[2]", "last"):
        expected = [reduce(look_up, re.findall(r"\w+", name), message) for message in messages]
        np.testing.assert_array_equal(log.channels[f"/t.{name}"].values, expected, err_msg=name)


def test_xcdr2_is_read_and_other_encodings_are_named(tmp_path):
    definition, body = "uint32 count\nfloat64 depth\n", struct.pack("<Id", 7, 2.5)
    log = keelwatch.read(write_mcap(tmp_path / "a.mcap", "boat/msg/Depth", definition, [b"\0\7\0\0" + body]))
    assert log.channels["/t.depth"].values.tolist() == [2.5]
    with pytest.raises(ReadError, match="encoding PL_CDR2"):
        keelwatch.read(write_mcap(tmp_path / "b.mcap", "boat/msg/Depth", definition, [b"\0\x0b\0\0" + body]))
