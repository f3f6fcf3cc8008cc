"""What the firmware really writes: packs, ESCs, arming, leaks and several vehicles."""

import pickle
import struct

import numpy as np
import pytest
from pymavlink.generator.mavcrc import x25crc
from vehicle_logs import DataFlash, attitude, heartbeat, mavlink, packet, save_tlog

import keelwatch
from keelwatch.errors import ReadError
from keelwatch.logs import find_logs, read_with
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.vehicle.profiles import NO_LEAK_DETECTOR
from keelwatch.vehicle.translation import translate


def tlog(tmp_path, packets, **options):
    return keelwatch.read(save_tlog(tmp_path / "a.tlog", enumerate(packets)), **options)


def raw_packet(identifier, payload, crc_extra):
    body = struct.pack("<6BHB", len(payload), 0, 0, 0, 1, 1, identifier, 0) + payload
    return b"\xfd" + body + struct.pack("<H", x25crc(body + bytes([crc_extra])).crc)


def status(enabled=0, enabled_extended=0):
    """A SYS_STATUS in which the enabled sensors are unhealthy."""
    return mavlink.MAVLink_sys_status_message(enabled, enabled, *[0] * 11, enabled_extended, enabled_extended, 0)


@pytest.mark.parametrize(
    ("cells", "more", "pack"),
    [([16000], [], 16000), ([65534, 14429], [], 79963), ([4000] * 10, [4100, 4100], 48200), ([], [], np.nan)],
)
def test_a_packs_voltage_is_the_sum_of_its_measured_cells(tmp_path, cells, more, pack):
    voltages, extension = (cells + [65535] * 10)[:10], (more + [0] * 4)[:4]
    battery = mavlink.MAVLink_battery_status_message(0, 0, 0, 0, voltages, 0, 0, 0, 0, 0, 0, extension)
    (channel,) = tlog(tmp_path, [packet(battery)], channels="BATTERY_STATUS[0].voltage").channels.values()
    np.testing.assert_array_equal(channel.values, [pack])
    assert channel.unit == "mV"


def test_px4s_esc_messages_are_read_and_unknown_ones_are_no_damage(tmp_path):
    escs = raw_packet(291, struct.pack("<Q4i4f4fB", 0, 1, -2, 3, 4, *[16.5] * 4, 5, 6, 7, 8, 4), 10)
    info = raw_packet(290, struct.pack("<Q4IH4H4h4B", *[0] * 10, 4150, 32767, 0, 0, 0, 2, 0, 3), 251)
    unknown = raw_packet(60_999, b"news", 1)
    log = tlog(tmp_path, [packet(heartbeat(autopilot=12)), unknown, unknown, escs, info, unknown])
    fields = "STATUS[4].rpm[1]", "STATUS[4].voltage[0]", "STATUS[4].current[3]", "INFO[0].temperature[0]"
    assert [log.channels[f"ESC_{field}"].values[0] for field in fields] == [-2, 16.5, 8, 4150]
    assert np.isnan(log.channels["ESC_INFO[0].temperature[1]"].values[0])
    assert log.notes == ("Passed over 3 packets of a type that MAVLink's dialect lacks: ID 60999.",)


def test_the_can_escs_of_firmware_4_0_are_told_apart(tmp_path):
    log = DataFlash("ArduRover V4.0.0")
    log.declare("CESC", "QBi", "TimeUS,Id,RPM", "s-q")
    for row in range(4):
        log.add("CESC", row, row % 2, 100 * row)
    assert keelwatch.read(log.save(tmp_path / "a.BIN")).channels["CESC[1].RPM"].values.tolist() == [100, 300]


@pytest.mark.parametrize(
    ("report", "system", "component", "leak"),
    [
        (status(enabled_extended=2), 1, 25, 1),
        (status(enabled=0x20000000), 1, 25, 1),
        (mavlink.MAVLink_statustext_message(2, b"Leak Detected"), 1, 25, 1),
        (status(enabled=0x20000000), 1, 1, 0),
        (status(enabled_extended=2), 2, 25, 0),
        (status(), 1, 25, 0),
    ],
)
def test_any_component_of_the_vehicle_may_report_a_leak(tmp_path, report, system, component, leak):
    log = tlog(tmp_path, [packet(heartbeat()), packet(report, system, component)])
    assert log.channels["leak"].values[-1] == leak


def test_one_of_several_vehicles_is_chosen(tmp_path):
    packets = [packet(m, system) for system in (1, 2) for m in (heartbeat(), attitude(0, system))]
    packets.append(packet(mavlink.MAVLink_statustext_message(2, b"Leak Detected"), 2))
    first, second = tlog(tmp_path, packets), tlog(tmp_path, packets, system=2)
    assert [(log.channels["ATTITUDE.roll"].values[0], log.channels["leak"].values[-1]) for log in (first, second)] == [
        (1, 0),
        (2, 1),
    ]
    assert "System 2 reports a leak. Choose another with --system 2" in first.notes[0]
    with pytest.raises(ReadError, match=r"system ID 3\. It has: 1, 2"):
        tlog(tmp_path, packets, system=3)
    alone = save_tlog(tmp_path / "b.tlog", enumerate(packets[:2]))
    assert read_with(alone, ReadOptions(system=2).remembered([])).channels["ATTITUDE.roll"].values[0] == 1


@pytest.mark.parametrize(
    ("seconds", "moves", "said", "armed"),
    [(15, False, b"", 0), (40, False, b"Arm: Compass not healthy", 0), (15, True, b"", 1), (40, False, b"", 1)],
)
def test_a_refused_arming_is_not_a_mission(tmp_path, seconds, moves, said, armed):
    log = DataFlash()
    log.declare("RCOU", "QH", "TimeUS,C1")
    log.add("MSG", 0, said)
    for row in range(10 * seconds):
        log.add("RCOU", row / 10, 1500 + moves * row)
    assert keelwatch.read(log.save(tmp_path / "a.BIN")).channels["armed"].values.tolist() == [armed]


@pytest.mark.parametrize(("pin", "kind", "off"), [(27, -1, True), (-1, 1, True), (27, 1, False), (27, None, False)])
def test_a_leak_detector_needs_a_pin_and_a_type(tmp_path, pin, kind, off):
    log = DataFlash()
    for name, value in {"LEAK1_PIN": pin, "LEAK1_TYPE": kind, "LEAK2_PIN": -1, "LEAK3_PIN": -1}.items():
        if value is not None:
            log.add("PARM", 0, name.encode(), value)
    assert (NO_LEAK_DETECTOR in keelwatch.read(log.save(tmp_path / "a.BIN")).notes) == off


def test_a_record_that_the_firmware_has_not_stamped_is_no_damage(tmp_path):
    log = DataFlash()
    log.declare("ATT", "Qf", "TimeUS,Roll")
    log.declare("RATE", "Qf", "TimeUS,R")
    for row in range(50):
        log.add("ATT", row / 10, row)
        log.add("RATE", row / 10 if row > 20 else -100, row)
    found = keelwatch.read(log.save(tmp_path / "a.BIN"))
    np.testing.assert_allclose(found.channels["RATE.R"].time, np.arange(50) / 10, atol=1e-9)
    assert not found.notes


def test_channels_that_were_never_looked_at_pickle_as_plain_data(tmp_path):
    log = tlog(tmp_path, [packet(attitude(0, 0.5))])
    assert pickle.loads(pickle.dumps(log)).channels["ATTITUDE.roll"].values.tolist() == [0.5]


def test_an_sd_cards_own_files_are_passed_over(tmp_path):
    for name in ("00000001.BIN", "LASTLOG.TXT", "crash_dump.bin", "ardusub.stg"):
        (tmp_path / name).write_text("1")
    assert find_logs([tmp_path]) == [tmp_path / "00000001.BIN"]


@pytest.mark.parametrize(("port", "first", "commands"), [(0, 9, {9, 10}), (1, 1, {17, 18}), (0, 4, {1, 2, 3, 4})])
def test_without_parameters_a_boat_is_driven_by_the_outputs_that_give_pulses(tmp_path, port, first, commands):
    pulses = [1600 * (first <= output <= first + 1) for output in range(1, 17)]
    log = tlog(
        tmp_path, [packet(heartbeat(kind=11)), packet(mavlink.MAVLink_servo_output_raw_message(0, port, *pulses))]
    )
    assert set(translate(log).vehicle.outputs) == commands
