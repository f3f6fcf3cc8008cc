import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import mavutil
from vehicle_logs import EPOCH, attitude, heartbeat, mavlink, packet, save_tlog

import keelwatch
from keelwatch.errors import ReadError
from keelwatch.logs.vehicle.mavlink import Decoder

COUNTING = [(0.0, packet(heartbeat()))] + [(row / 10, packet(attitude(row / 10, row, 1))) for row in range(100)]
"""Row i has a roll of i. Each attitude takes 48 bytes of a tlog, after the heartbeat's 29."""


def test_every_value_of_a_sample_agrees_with_pymavlink(data, monkeypatch):
    path = data / "formats/tlog/ardusub_2023-04-18.tlog"
    log, expected = keelwatch.read(path), {}
    monkeypatch.setattr(mavutil, "mavlink", mavlink)
    oracle = mavutil.mavlogfile(str(path))
    while message := oracle.recv_msg():
        if message.get_type() not in ("BAD_DATA", "PARAM_VALUE", "STATUSTEXT"):
            address = message.get_srcSystem(), message.get_srcComponent()
            sender = "" if address == (1, 1) else "@{}:{}".format(*address)
            field = message.instance_field
            instance = f"[{getattr(message, field)}]" if field and field != "port" else ""
            expected.setdefault(message.get_type() + instance + sender, []).append(message)
    assert len(log.channels) > 400
    for name in log.channels.keys() - {"armed", "leak", "BATTERY_STATUS[0].voltage"}:
        prefix, field = name.split(".")
        field, _, index = field.rstrip("]").partition("[")
        values = np.array([getattr(message, field) for message in expected[prefix]], dtype=float)
        values, channel = values[:, int(index)] if index else values, log.channels[name]
        masked = np.isnan(channel.values) & np.isin(values, [0, -1, 255, 32767, 65535])
        np.testing.assert_array_equal(channel.values[~masked], values[~masked], err_msg=name)
        assert not (masked.any() and prefix in ("ATTITUDE", "VFR_HUD", "VIBRATION"))
    stamps = [message._timestamp for message in expected["ATTITUDE"]]
    np.testing.assert_allclose(log.channels["ATTITUDE.roll"].time + log.origin, stamps, rtol=0, atol=1e-6)
    assert "bad checksum" in log.notes[0] and "DISTANCE_SENSOR" in log.notes[0]


def test_every_message_of_the_dialect_decodes_as_pymavlink_does():
    random, checked = np.random.default_rng(0), 0
    for definition in mavlink.mavlink_map.values():
        arguments = {}
        for field, length in zip(definition.ordered_fieldnames, definition.array_lengths, strict=True):
            numbers = random.integers(1, 100, length or 1).tolist()
            is_text = definition.fieldtypes[definition.fieldnames.index(field)] == "char"
            arguments[field] = b"x" if is_text else numbers if length else numbers[0]
        decoder = Decoder()
        buffer, packets = decoder.find(packet(definition(**arguments)))
        for name, channel in decoder.decode(buffer, packets, np.zeros(1)).items():
            if name not in ("armed", "leak") and not (name.startswith("BATTERY_STATUS") and name.endswith("voltage")):
                field, _, index = name.split(".")[1].rstrip("]").partition("[")
                assert channel.values[0] == (arguments[field][int(index)] if index else arguments[field]), name
                checked += 1
    assert checked > 2000


def test_senders_instances_sentinels_and_versions(tmp_path):
    battery = mavlink.MAVLink_battery_status_message(1, 0, 0, 32767, [16000] + [65535] * 9, -1, 5, -1, -1)
    packets = [
        packet(heartbeat(kind=6, autopilot=8), 255, 190),
        packet(heartbeat(kind=18, autopilot=8), 1, 194),
        packet(attitude(0, 9), 1, 194),
        packet(heartbeat(armed=False)),
        packet(attitude(0, 1), version=1),
        packet(attitude(0, 2), signed=True),
        packet(attitude(0, 3)),
        packet(battery),
        packet(mavlink.MAVLink_named_value_float_message(0, b"Lights1", 0.5)),
        packet(heartbeat(), 2, 1),
    ]
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", enumerate(packets)))
    values = {name: channel.values.tolist() for name, channel in log.channels.items()}
    assert values["ATTITUDE.roll"] == [1, 2, 3] and values["ATTITUDE@1:194.roll"] == [9]
    assert values["armed"] == [0] and values["NAMED_VALUE_FLOAT[Lights1].value"] == [0.5]
    assert values["BATTERY_STATUS[1].voltages[0]"] == [16000]
    assert log.channels["BATTERY_STATUS[1].voltages[0]"].unit == "mV"
    assert np.isnan([values[f"BATTERY_STATUS[1].{f}"] for f in ("temperature", "voltages[1]", "current_battery")]).all()
    assert log.start.timestamp() == EPOCH
    assert "Several vehicles" in log.notes[0]


def test_a_packet_inside_another_is_not_a_packet(tmp_path):
    inner = list(packet(attitude(0, -5)).ljust(90, b"\1"))
    carrier = (10.0, packet(mavlink.MAVLink_log_data_message(0, 0, 90, inner)))
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", [*COUNTING, carrier, (10.0, packet(attitude(10, 100)))]))
    assert log.channels["ATTITUDE.roll"].values.tolist() == list(range(101))


@pytest.mark.parametrize("jump", [-3600, 86_400 * 365])
def test_a_jump_of_the_recorders_clock_is_taken_out(tmp_path, jump):
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", [(t + jump * (t > 5), raw) for t, raw in COUNTING]))
    np.testing.assert_allclose(log.channels["ATTITUDE.roll"].time, np.arange(100) / 10, atol=0.11)
    assert "clock jumped" in log.notes[0]


def test_a_real_gap_is_kept_and_a_damaged_stamp_is_not(tmp_path):
    times = [row / 10 + 600 * (row >= 50) for row in range(100)]
    packets = [(time + 1e7 * (row in (0, 20, 99)), packet(attitude(time))) for row, time in enumerate(times)]
    log = keelwatch.read(save_tlog(tmp_path / "a.tlog", packets))
    np.testing.assert_allclose(log.channels["ATTITUDE.roll"].time, times, atol=0.21)
    assert log.notes == ("Replaced 3 damaged time stamps with the time of the packet before.",)


def test_a_raw_capture_is_refused(tmp_path):
    (path := tmp_path / "a.tlog").write_bytes(b"".join(raw for _, raw in COUNTING))
    with pytest.raises(ReadError, match="raw capture"):
        keelwatch.read(path)


@given(st.integers(100, 4828))
def test_a_cut_file_gives_every_whole_packet(tmp_path_factory, size):
    path = save_tlog(tmp_path_factory.getbasetemp() / "cut.tlog", COUNTING)
    path.write_bytes(path.read_bytes()[:size])
    log, (whole, extra) = keelwatch.read(path), divmod(size - 29, 48)
    assert log.channels["ATTITUDE.roll"].values.tolist() == list(range(whole))
    assert bool(log.notes) == bool(extra)


@given(st.integers(500, 4000), st.integers(9, 400))
def test_damage_costs_only_the_packets_it_touches(tmp_path_factory, at, size):
    path = save_tlog(tmp_path_factory.getbasetemp() / "damaged.tlog", COUNTING)
    raw = bytearray(path.read_bytes())
    raw[at : at + size] = np.random.default_rng(at).bytes(size)
    path.write_bytes(raw)
    log = keelwatch.read(path)
    untouched = [row for row in range(100) if 29 + 48 * (row + 1) <= at or 29 + 48 * row + 8 >= at + size]
    assert log.channels["ATTITUDE.roll"].values.tolist() == untouched
    assert log.duration == pytest.approx(9.9) and "Skipped" in log.notes[0]


@given(st.integers(1, 2000))
def test_a_stream_cut_anywhere_gives_the_channels_of_the_file(tmp_path_factory, size):
    warning = (9.9, packet(mavlink.MAVLink_statustext_message(2, b"Leak Detected")))
    packets = [*COUNTING[:20], warning]
    log = keelwatch.read(save_tlog(tmp_path_factory.getbasetemp() / "whole.tlog", packets))
    stream, decoder, found = b"\xfd\xfe noise".join(raw for _, raw in packets), Decoder(), {}
    for at in range(0, len(stream), size + 10):
        buffer, batch = decoder.find(stream[at : at + size + 10])
        for name, channel in decoder.decode(buffer, batch, np.zeros(len(batch.start))).items():
            found.setdefault(name, []).extend(channel.values)
    assert found == {name: channel.values.tolist() for name, channel in log.channels.items()}
    assert found["leak"] == [0, 1]


def test_a_choice_of_channels_gives_just_what_the_whole_log_has_of_them(data):
    path = data / "formats/tlog/ardusub_2023-04-18.tlog"
    whole, some = keelwatch.read(path), keelwatch.read(path, channels=["VFR_HUD.*", "DISTANCE_SENSOR*", "leak"])
    assert (some.origin, some.parameters, some.messages) == (whole.origin, whole.parameters, whole.messages)
    assert len(some.channels) > 10
    for name, channel in some.channels.items():
        np.testing.assert_array_equal(channel.time, whole.channels[name].time)
        np.testing.assert_array_equal(channel.values, whole.channels[name].values)
