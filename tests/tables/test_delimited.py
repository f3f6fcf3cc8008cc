"""Text tables as people save them read as the clean one does, or fail with a message that names the cause."""

import gzip
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keelwatch
from keelwatch.errors import ReadError
from keelwatch.logs import read_cells
from keelwatch.logs.options import ReadOptions
from keelwatch.logs.table import delimited, text
from keelwatch.support.tables import write_table

RANDOM = np.random.default_rng(0)
TIME = np.arange(60) / 10
TRUTH = {
    "surge": RANDOM.normal(size=60).round(3),
    "rpm": RANDOM.integers(900, 2500, 60).astype(float),
    "depth": (1000 + 30 * RANDOM.normal(size=60)).round(2),
}
HEAD = "time,surge,rpm,depth\n"
ROWS = [f"{t:.1f},{s:.3f},{r:.0f},{d:.2f}\n" for t, s, r, d in zip(TIME, *TRUTH.values(), strict=True)]
BODY = "".join(ROWS)
CLEAN = HEAD + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def grouped(table, mark):
    return re.sub(r"(?<![\d.])(\d)(\d{3})(?!\d)", rf"\1{mark}\2", table)


def quoted(table):
    return re.sub(r"[^,\n]+", r'"\g<0>"', table)


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "decimal commas in quotes": quoted(CLEAN).replace(".", ","),
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", "  "),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": " " + CLEAN.replace(",", "   ").replace("\n", "\n "),
    "spaces around commas": CLEAN.replace(",", " , "),
    "all quoted": quoted(CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "title": "Dive 7, north basin\n\n" + CLEAN,
    "padded title": "Dive 7,,,\n2024-03-14,,,\n,,,\n" + CLEAN,
    "title with other separators": "Dive 7; north basin; 2024\n" + CLEAN,
    "settings": "".join(f"setting {i},{i}\n" for i in range(70)) + CLEAN,
    "dated setting": "Exported,2024-03-14\nRate,10,Hz\n" + CLEAN,
    "comments": "# a, b, c, d\n" + HEAD + "# armed\n" + "".join(ROWS[:30]) + "# turn, 1, 2, 3\n" + "".join(ROWS[30:]),
    "commented header": "# saved by numpy\n# " + CLEAN.replace(",", " "),
    "group row": "Clock,Motion,Drive,Place\n" + CLEAN,
    "row of types": HEAD + "float,float,int,float\n" + BODY,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "blank rows": CLEAN.replace("\n", "\n\n") + ",,,\n  \n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": HEAD + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": HEAD.replace("\n", ",\n") + BODY,
    "index": "," + HEAD + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "index saved twice": "Unnamed: 0," + HEAD + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "R's row names": HEAD + "".join(f'"{i}",{row}' for i, row in enumerate(ROWS, 1)),
    "spaces in the header": " time , surge,rpm ,depth \n" + BODY,
    "text column": HEAD.replace("\n", ",mode\n") + BODY.replace("\n", ',"hold, deep\nand wait"\n'),
    "occasional remark": HEAD.replace("\n", ",remark\n") + "".join(ROWS[:-1]) + ROWS[-1].replace("\n", ",done\n"),
    "stray quote in text": HEAD.replace("\n", ",mode\n") + BODY.replace("\n", ",a\n").replace(",a", ',"a', 1),
    "thousands commas": grouped(quoted(CLEAN), ","),
    "thousands points": grouped(CLEAN, "_").replace(",", ";").replace(".", ",").replace("_", "."),
    "thousands spaces": grouped(CLEAN, "\N{NO-BREAK SPACE}").replace(",", ";").replace(".", ","),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "totals": CLEAN + "Total,1.5,99999,60000\nAverage,0.1,1700,1000\n",
    "totals with no label": CLEAN + "," + ",".join(f"{v.sum():.3f}" for v in TRUTH.values()) + "\n",
    "repeated header": HEAD + "".join(ROWS[:30]) + HEAD + "".join(ROWS[30:]),
    "shuffled": HEAD + "".join(RANDOM.permutation(ROWS)),
    "newest first": HEAD + "".join(ROWS[::-1]),
    "halves swapped": HEAD + "".join(ROWS[30:] + ROWS[:30]),
    "block out of place": HEAD + "".join(ROWS[:20] + ROWS[35:] + ROWS[20:35]),
    "footer": CLEAN + "Log closed\n",
    "zero bytes at the end": CLEAN + "\0" * 500,
}


@pytest.fixture
def load(tmp_path):
    def read(content, name="dive.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return keelwatch.read(tmp_path / name, **options)

    return read


def assert_true(log, rows=slice(None)):
    assert list(log.channels) == list(TRUTH)
    for name, values in TRUTH.items():
        assert log.channels[name].time is log.channels["surge"].time
        np.testing.assert_array_equal(log.channels[name].time, TIME[rows])
        np.testing.assert_array_equal(log.channels[name].values, values[rows])


@pytest.mark.parametrize("form", SAME)
def test_reads_as_the_clean_file(load, form):
    assert_true(load(SAME[form]))


def test_a_clean_file_has_no_notes(load):
    assert load(CLEAN).notes == ()


@pytest.mark.parametrize("form", ["clean", "CRLF", "decimal commas", "totals", "no last line end"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_blocks_join_up(load, monkeypatch, form, pack):
    monkeypatch.setattr(text, "BLOCK_BYTES", 301)
    assert_true(load(pack(SAME[form].encode())))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(load, encoding, pack):
    log = load(pack(CLEAN.replace("depth", "Température [°C]").encode(encoding)), "dive.csv.gz")
    assert log.channels["Température"].unit == "°C"
    np.testing.assert_array_equal(log.channels["Température"].values, TRUTH["depth"])


@pytest.mark.parametrize("separator", [",", "  "])
@pytest.mark.parametrize(
    "head",
    [
        "time [s],surge [m/s],rpm,depth (m)\n",
        HEAD + "s,m/s,-,m\n",
        "Dive 7\n" + HEAD + "[s],[m/s],[],[m]\n",
        HEAD + "#s,m/s,-,m\n",
    ],
)
def test_units(load, head, separator):
    log = load((head + BODY).replace(",", separator))
    assert_true(log)
    assert [channel.unit for channel in log.channels.values()] == ["m/s", "", "m"]


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("time,accel[0],Motor (port),BAT[0].Curr", ["accel[0]", "Motor (port)", "BAT[0].Curr"]),
        ("time,yaw [deg],yaw [rad],x", ["yaw [deg]", "yaw [rad]", "x"]),
        ("time,x,x,x", ["x", "x#2", "x#3"]),
        ("time,1,2,3", ["1", "2", "3"]),
        ("Clock,Values,,\ntime,volts,amps,rpm", ["volts", "amps", "rpm"]),
        ("time,a,,c", ["a", "column_3", "c"]),
    ],
)
def test_names(load, head, names):
    log = load(f"{head}\n{BODY}")
    assert list(log.channels) == names
    np.testing.assert_array_equal(log.channels[names[1]].values, TRUTH["rpm"])


def test_reads_back_a_header_that_was_made_safe_for_spreadsheets(tmp_path):
    write_table(pl.DataFrame({"time": [0, 1], "=SUM(A1)": [1, 2], "+5V": [5, 5]}), tmp_path / "a.csv")
    assert list(keelwatch.read(tmp_path / "a.csv").channels) == ["=SUM(A1)", "+5V"]


@pytest.mark.parametrize("head", ["", "0,1,2,3\n"])
def test_no_names(load, head):
    log = load(head + BODY, rate=10)
    np.testing.assert_array_equal(list(log.channels.values())[2].values, TRUTH["rpm"])
    assert log.origin is None
    assert log.duration == 5.9


def test_missing_cells_flags_and_text(load):
    log = load("time,a,leak,mode\n0,NA,false,auto\n1,2,TRUE,auto\n2,#N/A,,hold\n3,4,no,1\n4,oops,True,auto\n5,6,on,x\n")
    np.testing.assert_array_equal(log.channels["a"].values, [np.nan, 2, np.nan, 4, np.nan, 6])
    np.testing.assert_array_equal(log.channels["leak"].values, [0, 1, np.nan, 0, 1, 1])
    assert "mode" not in log.channels
    assert all(word in " ".join(log.notes) for word in ("mode", "1 cell", "oops"))


def test_what_comes_late_is_not_rounded_or_lost(load):
    log = load("time;a;b\n" + "".join(f"{i};1;\n" for i in range(3000)) + "3000;1,25;7,5\n")
    assert (log.channels["a"].values[-1], log.channels["b"].values[-1]) == (1.25, 7.5)


@pytest.mark.parametrize(
    "table", ['time,a\n0,"1,234"\n1,987\n', "time;a\n0;1,234\n1;987\n", "time\ta\n0\t1,234\n1\t9\n"]
)
def test_an_unclear_comma_needs_the_option(load, table):
    with pytest.raises(ReadError, match=r"1,234 in column a .*--decimal"):
        load(table)
    assert load(table, decimal=".").channels["a"].values[0] == 1234
    assert load(table, decimal=",").channels["a"].values[0] == 1.234


def test_totals_are_left_out_where_there_is_no_clock(load):
    for last in ("Total,1,2,3\n", ",".join(f"{v.sum():.3f}" for v in (TIME, *TRUTH.values())) + "\n"):
        log = load(CLEAN.replace("time", "x") + last, rate=10)
        np.testing.assert_array_equal(log.channels["rpm"].values, TRUTH["rpm"])
        assert "totals" in log.notes[0]


def test_one_reading_a_row(load):
    rows = "".join(f"{t},{sensor},{base + t}\n" for sensor, base in (("depth", 0), ("volts", 12)) for t in range(10))
    volts = load("time,sensor,value\n" + rows).channels["volts"]
    measured = ~np.isnan(volts.values)
    np.testing.assert_array_equal([volts.time[measured], volts.values[measured]], [range(10), range(12, 22)])


@pytest.mark.parametrize("table", ["time,a\n0,1\n", "time,a\n0,1", "time;a\r\n0;1\r\n", "time a\n0 1\n"])
def test_one_row(load, table):
    assert load(table).channels["a"].values.tolist() == [1]


def test_channels(load):
    assert list(load(CLEAN, channels=["RPM", "dep*"]).channels) == ["rpm", "depth"]
    assert load(CLEAN.replace("time", "x"), time="x", time_unit="s", channels="rpm").duration == 5.9
    with pytest.raises(ReadError, match=r"matches yaw.*surge, rpm, depth"):
        load(CLEAN, channels=["yaw"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (HEAD, "no rows"),
        (RANDOM.bytes(5000), "binary"),
        ("name,mode\na,b\nc,d\n", "no numeric column"),
        ("time,mode\n0,b\n1,d\n", "no numeric column"),
        ("a,b\n1,2\n3,4\n", "no usable time.*--rate"),
        ("time,b\n0,2\n0,4\n", "never advances"),
        (CLEAN.replace(".", ","), "4 names but the rows have 7"),
        ("time motor current\n0 1\n1 2\n", "3 names but the rows have 2"),
        (CLEAN + "time,rpm,surge,depth\n" + BODY, "second header"),
        ("FMT, 128, 89, FMT, BBnNZ\nBAT, 1, 2\n", r"\.BIN"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_the_file_and_the_cause(load, content, cause):
    with pytest.raises(ReadError, match=rf"dive\.csv.*{cause}"):
        load(content)


def test_a_cut_anywhere_in_the_last_row_is_named_and_never_misread(load):
    for size in range(1, len(ROWS[-1]) - 1):
        log = load(HEAD + "".join(ROWS[:-1]) + ROWS[-1][:size])
        assert "cut" in log.notes[0]
        if len(log.channels["rpm"].values) == 60:  # only the last decimal is missing
            assert log.channels["depth"].values[-1] == pytest.approx(TRUTH["depth"][-1], abs=0.1)
        else:
            assert_true(log, slice(59))


@pytest.mark.parametrize("row", ["3.0,0.5,17\n", "3.0,0.5,173.1,0.2,1500,990\n", "\0" * 40 + "990.1\n"])
def test_a_broken_row_is_left_out_and_named(load, row):
    log = load(HEAD + "".join([*ROWS[:30], row, *ROWS[31:]]))
    assert_true(log, np.arange(60) != 30)
    assert "1 line" in log.notes[0]


@given(st.integers(len(HEAD) + 200, len(CLEAN) - 60), st.binary(min_size=1, max_size=50))
def test_corruption_costs_only_the_rows_that_it_touches(tmp_path_factory, at, noise):
    path = tmp_path_factory.mktemp("noise") / "dive.csv"
    path.write_bytes(CLEAN[:at].encode() + noise + CLEAN[at + len(noise) :].encode())
    log = keelwatch.read(path)
    found = set(zip(*(channel.values for channel in log.channels.values()), strict=True))
    assert len(found & set(zip(*TRUTH.values(), strict=True))) >= 56
    assert log.notes or len(found) == 60


@given(st.floats(0.3, 0.999))
def test_a_cut_gzip_gives_its_whole_rows(tmp_path_factory, share):
    path, packed = tmp_path_factory.mktemp("cut") / "dive.csv.gz", gzip.compress(CLEAN.encode())
    path.write_bytes(packed[: int(share * len(packed))])
    log = keelwatch.read(path)
    rpm = log.channels["rpm"].values
    assert len(rpm) >= 60 * share - 12
    np.testing.assert_array_equal(rpm, TRUTH["rpm"][: len(rpm)])
    assert "cut" in " ".join(log.notes)


def test_a_stream_of_lines_reads_as_the_file():
    lines = ("Dive 7\n" + EUROPEAN.replace("surge", "surge [m/s]")).splitlines(keepends=True)
    assert delimited.sniff(lines[:2], "the stream") is None
    dialect = delimited.sniff(lines[:3], "the stream")
    batch = "".join([lines[dialect.start + 5], "noise\n", lines[dialect.start + 4]]).encode()
    log, _ = delimited.table(batch, dialect, "the stream", ReadOptions()).as_sent(ReadOptions())
    assert log.channels["surge"].unit == "m/s"
    np.testing.assert_allclose(log.origin + log.channels["surge"].time, [0.5, 0.4])
    np.testing.assert_array_equal(log.channels["surge"].values, TRUTH["surge"][[5, 4]])


def test_cells_stay_text(tmp_path):
    (tmp_path / "labels.csv").write_text('file;fault\n007; net\n"dive 1;a";fouled prop\n', encoding="utf-16")
    assert read_cells(tmp_path / "labels.csv") == [["file", "fault"], ["007", "net"], ["dive 1;a", "fouled prop"]]


def test_a_row_of_missing_values_keeps_its_place_in_time(load):
    log = load("a,b\n1,2\nNA,NA\n\n3,4\n", rate=1)
    np.testing.assert_array_equal(log.channels["a"].values, [1, np.nan, 3])


def test_a_unit_after_each_number_becomes_the_channels(load):
    log = load("time,rpm,volts,gear\n" + "".join(f"{100 * row} ms,{row},1{row}.5V,{row}x\n" for row in range(5)))
    volts = log.channels["volts"]
    assert (volts.time[-1], volts.values[-1], volts.unit, list(log.channels)) == (0.4, 14.5, "V", ["rpm", "volts"])
