"""What every marine reader does with damage, with limits, and with formats that none of them reads."""

import bz2
import gzip
import lzma
import os
import pickle
import zipfile

import marine_logs as logs
import numpy as np
import pytest
from mcap.writer import CompressionType

from keelwatch import check, read
from keelwatch.errors import KeelwatchError, LimitError, ReadError
from keelwatch.logs import recording
from keelwatch.logs.vehicle import assembly

SEEDS = int(os.environ.get("KEELWATCH_CORRUPTIONS", "25"))
MAKERS = {
    "1.sbd": lambda _: logs.slocum(logs.glider_cycles()),
    "1.scd": lambda _: logs.compressed(logs.slocum(logs.glider_cycles(6000))),
    "1.dat": lambda _: logs.slocum_ascii(logs.glider_cycles()),
    "3.nc": lambda path: logs.ocean_glider(path, form="NETCDF3_CLASSIC", unlimited=True).read_bytes(),
    "4.nc": lambda path: logs.ocean_glider(path, zlib=True).read_bytes(),
    "1.nmea": lambda _: "\r\n".join(logs.boat_sentences()).encode(),
    "1.alog": lambda _: logs.alog(),
    "1.log": lambda path: logs.mission_planner(logs.small_dataflash().save(path)),
    "1.mcap": lambda path: logs.recorder(
        path, logs.rov_messages(3), compression=CompressionType.NONE, enable_crcs=False
    ).read_bytes(),
    "cockpit.csv": lambda _: (
        b"epoch,timestamp,/mavlink/1/1/HEARTBEAT/base_mode,Depth\n"
        + b"\n".join(b"%d,2023-11-14T22:13:20Z,209,%d.5 m" % (17 * 10**11 + 100 * n, n) for n in range(99))
    ),
    "sea.gli.sub.1": lambda _: (
        b"Timestamp;NavState;SecurityLevel;DesiredH;\n"
        + b"".join(b"03/04/2019 18:%02d:39;117;0;-9999;\n" % n for n in range(60))
    ),
}


def corrupted(data, seed):
    rng, data = np.random.default_rng(seed), bytearray(data)
    for _ in range(rng.integers(1, 6)):
        at, size = int(len(data) * rng.random() ** 2), int(rng.choice([1, 1, 8, 200]))
        data[at : at + size] = [rng.bytes(size), bytes(size), b"", data[at : at + size] * 2][rng.integers(4)]
    return bytes(data[: rng.integers(len(data))] if seed % 4 == 0 else data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", MAKERS)
def test_a_corrupted_file_is_read_or_refused_in_words(tmp_path, name):
    data, salvaged = MAKERS[name](path := tmp_path / name), 0
    for seed in range(SEEDS):
        path.write_bytes(corrupted(data, seed))
        try:
            log = read(path)
        except KeelwatchError as error:
            assert name in str(error)
            continue
        salvaged += 1
        for channel in log.channels.values():
            assert channel.time.shape == channel.values.shape
            assert np.isfinite(channel.time).all() and (np.diff(channel.time, prepend=0) >= 0).all(), seed
    assert salvaged


@pytest.mark.parametrize("name", MAKERS)
def test_the_limit_on_samples_holds(tmp_path, monkeypatch, name):
    (path := tmp_path / name).write_bytes(MAKERS[name](path))
    for module in (recording, assembly):
        monkeypatch.setattr(module, "MAX_SAMPLES", 100)
    with pytest.raises(LimitError):
        read(path)


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("dive.csv.bz2", bz2.compress(b"time,a\n"), "bzip2.*bunzip2"),
        ("dive.xz", lzma.compress(b"time,a\n"), "xz.*unxz"),
        ("dive.pkl", pickle.dumps(list(range(9))), "pickle.*Parquet"),
        ("dvl.bin", b"\x7f\x7f\x40\x03\0\x06" + bytes(900), "PD0.*NetCDF"),
        ("lcmlog-2024", b"\xed\xa1\xda\x01" + bytes(90), "LCM log"),
        ("Data.lsf.gz", gzip.compress((b"\x54\xfe" + bytes(30)) * 3), "IMC.*Neptus"),
        ("f0a36ae7.cac", logs.sensor_list(), r"Slocum sensor list.*\.dbd"),
        ("can.log", b"(1436509052.249713) can0 09F80103#2A366C2B\n" * 3, "NMEA 2000.*canboat"),
        ("1.dbd.gz", gzip.compress(logs.slocum(logs.glider_cycles(3))), "gunzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_refused_by_its_name(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ReadError, match=words):
        read(tmp_path / name)


def test_an_archive_is_refused_and_a_log_that_lost_its_ending_is_read(tmp_path):
    binary = logs.small_dataflash().save(tmp_path / "download")
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.write(binary)
    with pytest.raises(ReadError, match=r"ZIP archive.*Unpack"):
        read(tmp_path / "logs.zip")
    assert read(binary).platform == "ArduSub"


def test_a_gliders_own_alarm_is_a_fault(tmp_path):
    quiet = MAKERS["sea.gli.sub.1"](None)
    (path := tmp_path / "sea.gli.sub.1").write_bytes(quiet)
    assert not check(path).events
    path.write_bytes(quiet.replace(b"30:39;117;0", b"30:39;117;2048"))
    assert "own alarm at 30:00.0 (SecurityLevel 2048)" in check(path).main_event.summary
