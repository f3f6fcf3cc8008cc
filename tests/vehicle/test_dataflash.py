from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink import DFReader
from vehicle_logs import DataFlash

import keelwatch
from keelwatch.errors import LimitError, ReadError
from keelwatch.logs.vehicle import assembly, binary


def counting_log(rows=200):
    """Row i of each message holds i. `Mark` spells a record's marker, to tempt a reader out of step."""
    log = DataFlash()
    log.declare("ATT", "QfI", "TimeUS,Roll,Mark")
    log.declare("BAT", "QBf", "TimeUS,Inst,Curr", "s#A")
    for row in range(rows):
        log.add("ATT", row / 10, row, 0x008895A3)
        log.add("BAT", row / 10, row % 2, row)
    return log


def test_every_value_of_the_sample_agrees_with_pymavlink(data):
    path = data / "formats/dataflash/ardusub_small.BIN"
    log, expected = keelwatch.read(path), {}
    oracle = DFReader.DFReader_binary(str(path))
    while message := oracle.recv_msg():
        instance = message.fmt.instance_field
        prefix = message.get_type() + (f"[{getattr(message, instance)}]" if instance else "")
        for field in message.get_fieldnames()[1:]:
            expected.setdefault(f"{prefix}.{field}", []).append(
                (getattr(message, "TimeUS", 0), getattr(message, field))
            )
    assert len(log.channels) > 300 and not log.notes
    for name in log.channels.keys() - {"armed", "leak"}:
        time, values = np.array(expected[name], dtype=float).T
        if name.startswith("RC") and ".C" in name:
            values[values == 0] = np.nan
        if name == "BAT[0].RemPct":
            values[values == 255] = np.nan
        np.testing.assert_allclose(log.channels[name].values, values, rtol=1e-12, err_msg=name)
        np.testing.assert_allclose(log.channels[name].time + log.origin, time / 1e6, atol=1e-7)
    units = [log.channels[name].unit for name in ("BAT[0].Curr", "BAT[0].CurrTot", "ATT.Yaw", "MAG[1].MagX")]
    assert units == ["A", "mAh", "deg", "mGauss"]


def test_types_scales_instances_and_the_date(tmp_path):
    log = DataFlash()
    log.add("UNIT", 0, ord("v"), b"V")
    log.add("MULT", 0, ord("C"), 0.001)
    log.declare("ODD", "QcLgHa", "TimeUS,Centi,Lat,Half,Cell,Batch", "s---v-", "F---C-")
    log.declare("NVF", "QNf", "TimeUS,Name,Value", "s#-")
    log.declare("GPS", "QBBIH", "TimeUS,I,Status,GMS,GWk")
    log.add("ODD", 1, -1234, 483861418, 1.5, 4100, b"")
    log.add("NVF", 1, b"Lights\0junk", 0.5)
    log.add("NVF", 2, b"Lights", 0.75)
    log.add("GPS", 2, 0, 3, 20_000, 2295)
    found = keelwatch.read(log.save(tmp_path / "a.BIN"))
    values = [found.channels[f"ODD.{name}"].values[0] for name in ("Centi", "Lat", "Half", "Cell")]
    assert values == pytest.approx([-12.34, 48.3861418, 1.5, 4100])
    assert found.channels["ODD.Cell"].unit == "mV"
    assert found.channels["NVF[Lights].Value"].values.tolist() == [0.5, 0.75]
    assert found.channels["ODD.Lat"].time is found.channels["ODD.Half"].time
    assert "GPS[0].Status" in found.channels
    assert found.start == datetime(2023, 12, 31, tzinfo=UTC)


def test_globs_choose_channels_and_keep_the_clock(tmp_path):
    path = counting_log().save(tmp_path / "a.bin")
    log = keelwatch.read(path, channels=["BAT[1].*"])
    assert list(log.channels) == ["BAT[1].Curr"]
    assert log.channels["BAT[1].Curr"].time[0] == pytest.approx(0.1)
    with pytest.raises(ReadError, match=r"No channel of a\.bin matches RPM.*ATT"):
        keelwatch.read(path, channels=["RPM*"])


def test_an_undeclared_record_and_unwritten_space_cost_no_rows(tmp_path):
    log = counting_log()
    log.records.insert(100, b"\xa3\x95\xf0 unknown")
    log.records.append(bytes(4096))
    found = keelwatch.read(log.save(tmp_path / "a.bin"))
    assert found.channels["ATT.Roll"].values.tolist() == list(range(200))
    assert found.channels["BAT[1].Curr"].values[-1] == 199
    assert "Skipped 11 bytes" in found.notes[0] and "4,096 bytes" in found.notes[1]


def test_a_damaged_stamp_is_left_out_and_joined_logs_follow_on(tmp_path):
    log = counting_log()
    log.add("ATT", 9e6, -1, 0)
    log.records.insert(100, log.records.pop())
    log.records += counting_log().records
    found = keelwatch.read(log.save(tmp_path / "a.bin"))
    assert found.channels["ATT.Roll"].values.tolist() == 2 * list(range(200))
    assert found.duration == pytest.approx(49.8)
    assert "1 record with a damaged time stamp" in found.notes[0] and "starts again" in found.notes[1]


def test_time_after_a_lost_arming_event_counts_as_armed(tmp_path):
    log = counting_log()
    for time, event in ((20, 10), (25, 11), (60, 11)):
        log.add("EV", time, event)
    armed = keelwatch.read(log.save(tmp_path / "a.bin")).channels["armed"]
    assert armed.values[np.searchsorted(armed.time, [10, 22, 40, 70]) - 1].tolist() == [0, 1, 1, 0]


@given(st.integers(40, 400), st.integers(0, 15))
def test_a_cut_file_gives_every_whole_record(tmp_path_factory, whole, extra):
    records = counting_log().records
    path = tmp_path_factory.getbasetemp() / "cut.bin"
    path.write_bytes(b"".join(records[:whole]) + records[whole][:extra])
    log = keelwatch.read(path)
    assert log.channels["ATT.Roll"].values.tolist() == list(range((whole - 11) // 2))
    assert any("cut short" in note for note in log.notes) == (extra > 0)


@given(st.integers(1200, 7000), st.integers(20, 600), st.sampled_from(["noise", "zeros", "removed"]))
def test_damage_costs_only_the_records_it_touches(tmp_path_factory, at, size, kind):
    raw = bytearray(b"".join(counting_log().records))
    raw[at : at + size] = {"noise": np.random.default_rng(at).bytes(size), "zeros": bytes(size), "removed": b"?"}[kind]
    path = tmp_path_factory.getbasetemp() / "damaged.bin"
    path.write_bytes(raw)
    log = keelwatch.read(path)
    roll = log.channels["ATT.Roll"]
    assert len(roll.time) >= 200 - size // 35 - 2 and log.notes
    # With no checksum, a splice that happens to keep the records in step can spoil one.
    assert np.count_nonzero(np.abs(roll.values - roll.time * 10) > 1e-3) <= (kind == "removed")


@given(st.integers(0, 2**32 - 1))
def test_changed_bytes_anywhere_give_a_log_or_a_read_error(tmp_path_factory, seed):
    random = np.random.default_rng(seed)
    raw = np.frombuffer(b"".join(counting_log(30).records), dtype=np.uint8).copy()
    raw[random.integers(len(raw), size=25)] = random.integers(256, size=25)
    path = tmp_path_factory.getbasetemp() / "changed.bin"
    raw.tofile(path)
    try:
        log = keelwatch.read(path)
    except ReadError as error:
        assert "changed.bin" in str(error)
    else:
        assert all((np.diff(channel.time) >= 0).all() for channel in log.channels.values())


@pytest.mark.parametrize("suffix", [".bin", ".tlog", ".ulg", ".bag", ".mcap", ".db3"])
@pytest.mark.parametrize("content", [b"", b"time,x\n0,1\n" * 9, np.random.default_rng(0).bytes(50_000)], ids=len)
def test_another_kind_of_file_is_refused(tmp_path, suffix, content):
    (path := tmp_path / f"wrong{suffix}").write_bytes(content)
    with pytest.raises(ReadError, match="wrong"):
        keelwatch.read(path)


@pytest.mark.parametrize(
    ("module", "limit"), [(assembly, "MAX_CHANNELS"), (assembly, "MAX_SAMPLES"), (binary, "MAX_AUTOPILOT_LOG_BYTES")]
)
def test_limits(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(LimitError, match="limit"):
        keelwatch.read(counting_log().save(tmp_path / "a.bin"))
