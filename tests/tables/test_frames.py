"""Frames, and the files that hold typed columns: Parquet, JSON Lines and workbooks."""

import json
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch.errors import ReadError, UsageError

START = datetime(2024, 3, 14, 10)
SECONDS = np.arange(30) / 4
MOMENTS = [START + timedelta(seconds=s) for s in SECONDS]
DEPTH = np.random.default_rng(0).normal(size=30) * 1e-7


def assert_depth(log, name="depth", rtol=0.0):
    np.testing.assert_allclose(log.channels[name].time, SECONDS, rtol=0, atol=1e-9)
    np.testing.assert_allclose(log.channels[name].values, DEPTH, rtol=rtol)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"time": SECONDS, "depth [m]": DEPTH}),
        pl.LazyFrame({"time": SECONDS, "depth": DEPTH}),
        pl.DataFrame({"when": MOMENTS, "depth": DEPTH}),
        pl.DataFrame({"day": [m.date() for m in MOMENTS], "at": [m.time() for m in MOMENTS], "depth": DEPTH}),
        pl.DataFrame({"time": [m - START for m in MOMENTS], "depth": list(map(str, DEPTH))}),
        pd.DataFrame({"time": SECONDS, "depth": DEPTH}),
        pd.DataFrame({"time": SECONDS, "depth": DEPTH}).set_index("time"),
        pd.DataFrame({"time": SECONDS, "depth": DEPTH, "mode": "auto"}).convert_dtypes(),
        pd.DataFrame({"time": list(map(str, MOMENTS)), "depth": DEPTH.astype(object)}),
        pd.DataFrame({"depth": DEPTH}, index=pd.DatetimeIndex(MOMENTS)),
        pd.DataFrame({"depth": DEPTH}, index=pd.to_timedelta(SECONDS, unit="s")),
    ],
)
def test_frames(frame):
    log = keelwatch.read(frame)
    assert list(log.channels) == ["depth"]
    assert_depth(log)


def test_a_time_zone_is_kept_as_utc():
    frame = pd.DataFrame({"depth": DEPTH}, index=pd.DatetimeIndex(MOMENTS, tz="Europe/Oslo"))
    assert keelwatch.read(frame).start == datetime(2024, 3, 14, 9, tzinfo=UTC)


def test_missing_values_and_flags():
    columns = {"time": [0, 1, 2], "a": [1, None, 3], "leak": [True, None, False], "mode": ["x", None, "y"]}
    for frame in (pl.DataFrame(columns), pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes()):
        log = keelwatch.read(frame)
        np.testing.assert_array_equal([c.values for c in log.channels.values()], [[1, np.nan, 3], [1, np.nan, 0]])
        assert "mode" in log.notes[0]


def test_a_recording_does_not_change_with_its_frame():
    frame = pd.DataFrame({"time": SECONDS, "depth": DEPTH})
    log = keelwatch.read(frame)
    frame.iloc[:, :] = 0.0
    assert_depth(log)


def test_pandas_needs_no_pyarrow():
    code = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd, keelwatch
frame = pd.DataFrame({"a": [1, 2], "mode": ["x", "y"]}, index=pd.date_range("2024", periods=2, freq="s", tz="UTC"))
print(keelwatch.read(frame).duration)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "1.0\n"


def test_other_objects_are_refused():
    with pytest.raises(UsageError, match="ndarray"):
        keelwatch.read(np.zeros((3, 3)))


@pytest.mark.parametrize(
    "clock",
    [SECONDS + 70, SECONDS + 1.7e9, (SECONDS * 1e3).astype(int) + 1_700_000_000_000, MOMENTS, list(map(str, MOMENTS))],
)
@pytest.mark.parametrize("size", [1, 7])
def test_chunks_stay_on_one_clock(clock, size):
    frame = pl.DataFrame({"time": clock, "depth": DEPTH})
    chunks = [keelwatch.read(chunk) for chunk in frame.iter_slices(size)]
    times = np.concatenate([chunk.origin - chunks[0].origin + chunk.channels["depth"].time for chunk in chunks])
    np.testing.assert_allclose(times, SECONDS, rtol=0, atol=1e-6)


def test_parquet(tmp_path):
    path = tmp_path / "dive[1].PARQUET"
    pl.DataFrame({"when": MOMENTS, "rpm": 1, "imu": [{"z": [0.0, d]} for d in DEPTH]}).write_parquet(path)
    assert_depth(keelwatch.read(path), "imu.z[1]")
    assert list(keelwatch.read(path, channels=["rpm"]).channels) == ["rpm"]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ReadError, match="not a whole Parquet file"):
        keelwatch.read(path)


RECORDS = [{"time": t, "imu": {"z": [0, d]}, "leak": t > 5, "mode": "auto"} for t, d in np.c_[SECONDS, DEPTH].tolist()]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.log", LINES),
        ("a.jsonl", LINES.replace("auto", "a" * 1000)),  # long enough for Polars to read it
        ("a.jsonl", LINES.replace("auto", "a" * 1000).replace('"z": [0', '"z": [NaN')),
        ("a.ndjson", "// dive 7\n" + LINES.replace("}\n", ",}\r\n\n")),
        ("a.json", json.dumps(RECORDS, indent=2)),
    ],
    ids=range(6),
)
def test_json(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    log = keelwatch.read(tmp_path / name)
    assert list(log.channels) == ["imu.z[0]", "imu.z[1]", "leak"]
    assert_depth(log, "imu.z[1]", 1e-15)
    np.testing.assert_array_equal(log.channels["leak"].values, SECONDS > 5)


@given(st.integers(200, len(LINES) - 200), st.binary(max_size=40), st.integers(2, 60))
def test_cut_and_corrupt_json_keeps_its_whole_lines(tmp_path_factory, at, noise, cut):
    path = tmp_path_factory.mktemp("json") / "a.jsonl"
    path.write_bytes(LINES[:at].encode() + noise + LINES[at + len(noise) : -cut].encode())
    log = keelwatch.read(path)
    assert np.isin(DEPTH, log.channels["imu.z[1]"].values).sum() >= 27
    assert "broken JSON" in log.notes[0]


def workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 1, row)
    return path


@pytest.mark.parametrize("clock", [SECONDS, MOMENTS, [m.time() for m in MOMENTS], list(map(str, MOMENTS))])
def test_a_workbook_with_a_title_units_totals_and_notes(tmp_path, clock):
    data = [["Dive 7"], [], ["time", "depth", "leak"], ["", "m"], *zip(clock, DEPTH, [False] * 30, strict=True)]
    sheets = {"About": [["Written at the pier"]], "Setup": [["mass", 12], ["fins", 2]], "Data": [*data, ["Total", 1]]}
    log = keelwatch.read(workbook(tmp_path / "a.xlsx", sheets))
    assert {name: channel.unit for name, channel in log.channels.items()} == {"depth": "m", "leak": ""}
    assert_depth(log, rtol=1e-14)
    assert (log.start is None) == isinstance(clock[0], float | time)
    assert all(word in " ".join(log.notes) for word in ("About", "Setup", "totals"))


def test_cells_typed_with_a_comma_do_not_change_the_true_numbers(tmp_path):
    rows = [["time", "a"], [0, "0,5"], [1, 1.234], [2, "1,234"], [3, 1e-12]]
    log = keelwatch.read(workbook(tmp_path / "a.xlsx", {"Data": rows}))
    assert log.channels["a"].values.tolist() == [0.5, 1.234, 1.234, 1e-12]


def test_sheets_are_parts_of_one_mission(tmp_path):
    sheets = {"nav": [["time", "depth"], [5, 1], [6, 2]], "power": [["time", "volts"], [5.5, 12], [7, 11]]}
    log = keelwatch.read(workbook(tmp_path / "a.xlsx", sheets))
    assert log.channels["volts"].time.tolist() == [0.5, 2]


def test_a_cut_workbook(tmp_path):
    path = workbook(tmp_path / "a.xlsx", {"Data": [["time", "a"], [0, 1]]})
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ReadError, match="not a whole workbook"):
        keelwatch.read(path)


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    "summary",
    [
        [["", "time", "depth"], ["count", 100, 100], ["mean", 49.5, 7], ["min", 0, 0], ["max", 99, 14]],
        [["time", "depth"], [0, 3], [30, 4], [60, 5]],
        [["timestamp", "mean depth"], [0, 3], [30, 4], [60, 5]],
        [["Date", "Pilot", "Dives"], ["03/04/2024", "Kim", 3]],
    ],
)
def test_an_added_summary_sheet_changes_nothing(tmp_path, summary, dated):
    rows = [[datetime(2024, 3, 14, 10, *divmod(row, 60)) if dated else row, row / 7] for row in range(100)]
    log = keelwatch.read(workbook(tmp_path / "a.xlsx", {"Summary": summary, "Data": [["time", "depth"], *rows]}))
    assert list(log.channels) == ["depth"] and "Summary" in log.notes[-1]
    np.testing.assert_allclose(log.channels["depth"].time, np.arange(100))
    np.testing.assert_allclose(log.channels["depth"].values, np.arange(100) / 7, rtol=1e-15)


def test_a_short_sheet_may_carry_the_log_on(tmp_path):
    rows = [[row, row] for row in range(105)]
    sheets = {"one": [["time", "depth"], *rows[:100]], "two": [["time", "depth"], *rows[100:]]}
    assert keelwatch.read(workbook(tmp_path / "a.xlsx", sheets)).channels["depth"].values.tolist() == list(range(105))
