"""Finding logs in folders, and reading several files as one mission."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.errors import ReadError
from keelwatch.logs import find_logs


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return [folder / name for name in files]


def test_a_folder_gives_everything_that_may_be_a_log(tmp_path):
    logs = ["a.CSV", "b.odd", "bag", "cut", "day2/c.BIN", "day2/d.csv.gz"]
    others = ["README.md", ".DS_Store", "rov.kw", "a.html", "~$a.xlsx", "e.tdms_index", ".git/config"]
    write(
        tmp_path,
        dict.fromkeys([*logs[:2], *logs[4:], *others, "cut/cut_0.mcap", "bag/metadata.yaml", "bag/bag_0.db3"], ""),
    )
    (tmp_path / "day2" / "loop").symlink_to(tmp_path)
    assert find_logs([tmp_path]) == [tmp_path / name for name in logs]


def test_a_missing_file_is_left_for_read_to_report(tmp_path):
    assert find_logs([tmp_path / "gone.csv"]) == [tmp_path / "gone.csv"]
    with pytest.raises(ReadError, match=r"gone\.csv: No such file"):
        keelwatch.read(tmp_path / "gone.csv")


def test_a_folder_with_no_logs_is_an_error(tmp_path):
    with pytest.raises(ReadError, match="holds no logs"):
        find_logs([tmp_path])


def test_one_table_for_each_topic(tmp_path):
    files = {
        "dive7_imu.csv": "time,x,roll\n1710410401,1,5\n1710410402,2,6\n",
        "dive7_gps.csv": "when,x\n2024-03-14T10:00:00.5Z,3\n2024-03-14T10:00:03Z,4\n",
        "dive7_power.jsonl": '{"time": 1710410402500, "volts": 12}\n',
    }
    paths = write(tmp_path, files)
    for log in (keelwatch.read(paths), keelwatch.read(tmp_path)):
        times = {name: channel.time.tolist() for name, channel in log.channels.items()}
        assert times == {"imu.x": [0.5, 1.5], "roll": [0.5, 1.5], "gps.x": [0, 2.5], "volts": [2]}
        assert log.channels["imu.x"].time is log.channels["roll"].time
        assert log.start == datetime(2024, 3, 14, 10, 0, 0, 500_000, UTC)
        assert set(log.paths) == set(paths)
    assert list(keelwatch.read(paths, channels=["gps.*"]).channels) == ["gps.x"]


def test_a_log_that_was_split_is_joined_up(tmp_path):
    log = keelwatch.read(
        write(tmp_path, {"2.csv": "time,A,b\n12,3,0\n13,4,0\n", "1.csv": "time,a,b\n10,1,0\n11,2,0\n"})
    )
    assert log.origin == 10
    assert log.channels["A"].time is log.channels["b"].time
    np.testing.assert_array_equal([log.channels["A"].time, log.channels["A"].values], [[0, 1, 2, 3], [1, 2, 3, 4]])


def test_clocks_of_different_kinds_are_not_guessed_at(tmp_path):
    paths = write(tmp_path, {"a.csv": "time,a\n1710410401,1\n", "b.csv": "time,b\n55,1\n"})
    with pytest.raises(ReadError, match=r"dates in a\.csv but not in b\.csv"):
        keelwatch.read(paths)


def test_parts_with_no_clock_begin_together():
    log = keelwatch.read([pl.DataFrame({"a": [1, 2]}), pl.DataFrame({"b": [3, 4, 5]})], rate=2)
    assert (log.origin, log.duration) == (None, 1)
    assert "begin with the mission" in log.notes[0]


@pytest.mark.parametrize(
    ("pattern", "options", "clock"),
    [
        ("blueboat/healthy/*.csv", {"time": "original_timestamp", "time_unit": "ms"}, ["", "original_timestamp"]),
        ("haizhe/*/*_1.csv", {}, ["time"]),
        ("skab/*/1.csv", {}, ["datetime"]),
        ("itsc/SC_HLT/*.csv", {"rate": 1000}, []),
        ("hydraulic/cycles.parquet", {}, ["time"]),
        ("crazypad/normal_flight/*", {}, ["time"]),
        ("tep/d00*", {}, ["time"]),
        ("smd/*-1_train.parquet", {}, ["time"]),
    ],
)
def test_real_tables_read_as_saved(data, pattern, options, clock):
    paths = sorted(data.glob(pattern))
    assert paths
    for path in paths:
        if path.suffix == ".parquet":
            table = pl.read_parquet(path)
        else:
            separator = ";" if "skab" in pattern else ","
            table = pl.read_csv(path, separator=separator, has_header=bool(clock), infer_schema_length=None)
        values = [channel.values for channel in keelwatch.read(path, **options).channels.values()]
        np.testing.assert_array_equal(values, table.drop(clock).to_numpy().T)
