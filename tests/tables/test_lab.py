"""MAT, WAV, TDMS and LVM files, whole and damaged."""

import wave
from datetime import UTC, datetime

import lvm_read
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import savemat, wavfile

import keelwatch
from keelwatch.errors import KeelwatchError, ReadError

TIME = np.arange(200) / 100
SIGNAL = np.sin(7 * TIME) * 0.9


def assert_signal(channel, samples=200, atol=0.0):
    np.testing.assert_allclose(channel.time, TIME[:samples], atol=1e-9)
    np.testing.assert_allclose(channel.values, SIGNAL[:samples], atol=atol)


@pytest.mark.parametrize(
    ("variables", "name", "options"),
    [
        ({"t": TIME, "current": SIGNAL, "gains": [1, 2, 3], "note": "x"}, "current", {}),
        ({"time": TIME[:, None], "uvw": np.c_[TIME, SIGNAL, TIME]}, "uvw[1]", {}),
        ({"fs": 100, "current": SIGNAL}, "current", {}),
        ({"current": SIGNAL}, "current", {"rate": 100}),
        ({"tick": TIME * 1000, "current": SIGNAL}, "current", {"time": "tick", "time_unit": "ms"}),
        ({"imu": {"time": TIME, "z": SIGNAL}, "gps": {"time": TIME[:9], "z": TIME[:9]}}, "imu.z", {}),
        ({"out": {"time": TIME, "signals": {"values": SIGNAL}}}, "out.signals.values", {}),
        ({"log": np.rec.fromarrays([TIME, SIGNAL], names="time,z")}, "log.z", {}),
    ],
)
def test_mat(tmp_path, variables, name, options):
    savemat(tmp_path / "a.mat", variables, do_compression=True)
    assert_signal(keelwatch.read(tmp_path / "a.mat", **options).channels[name])


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_mat_file_keeps_its_whole_variables(tmp_path, compressed):
    path = tmp_path / "a.mat"
    savemat(path, {"t": TIME, "a": SIGNAL, "b": SIGNAL}, do_compression=compressed)
    path.write_bytes(path.read_bytes()[:-500])
    log = keelwatch.read(path)
    assert_signal(log.channels["a"])
    assert "cut" in log.notes[-1]


def test_mat_7_3_says_how_to_save_it(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(500))
    with pytest.raises(ReadError, match=r"7\.3.*-v7"):
        keelwatch.read(tmp_path / "a.mat")


def write_wav(path, width=2):
    samples = np.round(np.c_[-SIGNAL, SIGNAL] * 2 ** (8 * width - 1)).astype("<i4") + 128 * (width == 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, width, 100, 0, "NONE", ""))
        file.writeframes(samples.reshape(-1, 1).view(np.uint8)[:, :width].tobytes())
    return path


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav(tmp_path, width):
    log = keelwatch.read(write_wav(tmp_path / "a.wav", width))
    assert_signal(log.channels["channel_2"], atol=2.0 ** (-8 * width + 1))
    assert log.notes == ()


def test_wav_of_floats(tmp_path):
    wavfile.write(tmp_path / "a.wav", 100, SIGNAL)
    assert_signal(keelwatch.read(tmp_path / "a.wav").channels["channel_1"])


def test_a_wav_file_that_was_cut_or_never_closed(tmp_path):
    path = write_wav(tmp_path / "a.wav")
    whole = path.read_bytes()
    for content, samples in ((whole[:-41], 189), (whole[:4] + bytes(4) + whole[8:40] + bytes(4) + whole[44:], 200)):
        path.write_bytes(content)
        log = keelwatch.read(path)
        assert_signal(log.channels["channel_2"], samples, 1e-4)
        assert "cut" in log.notes[0]


@pytest.mark.parametrize("name", [b"_PMX", b"id3 ", b"LIST"])
def test_a_chunk_after_the_sound_is_not_sound(tmp_path, name):
    whole = (path := write_wav(tmp_path / "a.wav")).read_bytes() + name + (400).to_bytes(4, "little") + b"<x/>" * 100
    path.write_bytes(whole[:4] + (len(whole) - 8).to_bytes(4, "little") + whole[8:])
    log = keelwatch.read(path)
    assert_signal(log.channels["channel_2"], atol=1e-4)
    assert not log.notes


def write_tdms(path, starts=(0, 1)):
    with TdmsWriter(path) as writer:
        for start, values in zip(starts, np.split(SIGNAL, 2), strict=True):
            date = np.datetime64("2024-03-14T10:00:00", "us") + np.timedelta64(start, "s")
            properties = {"wf_increment": 0.01, "wf_start_time": date, "unit_string": "A"}
            writer.write_segment([ChannelObject("Run 1", "current", values, properties)])
    return path


@pytest.mark.parametrize(("starts", "gap"), [((0, 1), 0), ((0, 0), 0), ((0, 6), 5)])
def test_tdms_keeps_its_start_and_its_gaps(tmp_path, starts, gap):
    log = keelwatch.read(write_tdms(tmp_path / "a.tdms", starts))
    assert (log.start, log.channels["current"].unit) == (datetime(2024, 3, 14, 10, tzinfo=UTC), "A")
    np.testing.assert_allclose(log.channels["current"].time, TIME + gap * (TIME >= 1), atol=1e-9)


def test_tdms_with_no_waveform_is_a_table(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("g", "Time", TIME), ChannelObject("g", "current", SIGNAL)])
    assert_signal(keelwatch.read(tmp_path / "a.tdms").channels["current"])


def test_a_time_channel_or_a_rate_overrules_a_waveforms_step(tmp_path):
    current = ChannelObject("g", "current", SIGNAL, {"wf_increment": 0.001})
    with TdmsWriter(tmp_path / "timed.tdms") as writer:
        writer.write_segment([ChannelObject("g", "Time", TIME), current])
    with TdmsWriter(tmp_path / "bare.tdms") as writer:
        writer.write_segment([current])
    assert_signal(keelwatch.read(tmp_path / "timed.tdms").channels["current"])
    assert_signal(keelwatch.read(tmp_path / "bare.tdms", rate=100).channels["current"])
    assert keelwatch.read(tmp_path / "timed.tdms", rate=1).duration == len(TIME) - 1


def test_each_tdms_segment_has_its_own_rate(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for step in (0.5, 0.1):
            writer.write_segment([ChannelObject("g", "current", np.ones(3), {"wf_increment": step})])
    assert keelwatch.read(tmp_path / "a.tdms").channels["current"].time == pytest.approx([0, 0.5, 1, 1.5, 1.6, 1.7])


def test_damaged_tdms_gives_what_came_before(tmp_path, capfd):
    path = write_tdms(tmp_path / "a.tdms")
    whole = path.read_bytes()
    second = whole.rindex(b"TDSm")
    for content, samples in ((whole[:-83], 189), (whole[:second] + bytes(900), 100), (whole[: second + 40], 100)):
        path.write_bytes(content)
        log = keelwatch.read(path)
        assert_signal(log.channels["current"], samples)
        assert "cut" in log.notes[0]
    assert capfd.readouterr().err == ""


def write_lvm(path, second=1):
    text = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n***End_of_Header***\t\n"
    for start, values in zip((0, second), np.split(SIGNAL, 2), strict=True):
        text += f"\t\nChannels\t1\t\nDate\t2024/03/14\t\nTime\t10:00:0{start}.5\t\nY_Unit_Label\t°C\t\nX0\t0.0\t\n"
        text += "Delta_X\t0.01\t\n***End_of_Header***\t\t\nX_Value\theat\tComment\n"
        text += "".join(f"\t{value:.6f}\n" for value in values)
    path.write_bytes(text.replace(".", ",").replace("\n", "\r\n").encode("cp1252"))
    return path


@pytest.mark.parametrize(("second", "gap"), [(1, 0), (0, 0), (6, 5)])
def test_lvm_segments_with_an_undeclared_decimal_comma(tmp_path, second, gap):
    log = keelwatch.read(write_lvm(tmp_path / "a.lvm", second))
    assert (log.start, log.channels["heat"].unit) == (datetime(2024, 3, 14, 10, 0, 0, 500_000), "°C")
    np.testing.assert_allclose(log.channels["heat"].time, TIME + gap * (TIME >= 1), atol=1e-9)
    np.testing.assert_allclose(log.channels["heat"].values, SIGNAL, atol=1e-6)
    assert [path.name for path in tmp_path.iterdir()] == ["a.lvm"]


def test_a_cut_lvm_file(tmp_path):
    path = write_lvm(tmp_path / "a.lvm")
    path.write_bytes(path.read_bytes()[:-6])
    log = keelwatch.read(path)
    assert_signal(log.channels["heat"], 199, 1e-6)
    assert "cut" in log.notes[0]


@pytest.mark.parametrize(("write", "name"), [(write_wav, "a.wav"), (write_tdms, "a.tdms"), (write_lvm, "a.lvm")])
@given(st.floats(0, 1), st.integers(0, 300), st.binary(max_size=6))
def test_any_damage_gives_a_log_or_a_message(tmp_path_factory, write, name, share, at, noise):
    path = write(tmp_path_factory.mktemp("damage") / name)
    whole = path.read_bytes()
    path.write_bytes((whole[:at] + noise + whole[at + len(noise) :])[: int(share * len(whole))])
    try:
        log = keelwatch.read(path)
    except KeelwatchError as error:
        assert name in str(error)
    else:
        assert all(len(c.time) == len(c.values) and (np.diff(c.time) >= 0).all() for c in log.channels.values())


def test_real_tdms_agrees_with_nptdms(data):
    for name in ("Digital_Input", "raw1", "raw_timestamps"):
        path = data / "formats" / "tdms" / f"{name}.tdms"
        truth = [channel for group in TdmsFile.read(path).groups() for channel in group.channels()]
        for ours, theirs in zip(keelwatch.read(path).channels.values(), truth, strict=True):
            np.testing.assert_array_equal(ours.values, theirs[:])
            np.testing.assert_allclose(ours.time, np.arange(len(theirs)) * theirs.properties["wf_increment"])


def test_real_lvm_agrees_with_lvm_read(data):
    paths = sorted((data / "formats" / "lvm").iterdir())
    assert paths
    for path in paths:
        truth = lvm_read.read_str(path.read_text(encoding="cp1252"))[0]
        columns = [i for i, name in enumerate(truth["Channel names"]) if name not in ("X_Value", "Comment")]
        values = [channel.values for channel in keelwatch.read(path).channels.values()]
        np.testing.assert_array_equal(values, truth["data"][:, columns].T)


def test_real_mat_names_what_it_cannot_read(data):
    log = keelwatch.read(data / "formats" / "mat" / "profile.mat", rate=100)
    assert len(log.channels["profile"].values) == 3001
    assert "velocity" in log.notes[0]
