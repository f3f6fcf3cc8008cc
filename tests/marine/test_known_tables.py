"""SeaExplorer's and QGroundControl's tables."""

import csv
import gzip
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from keelwatch import read

NAV = """Timestamp;NavState;SecurityLevel;Heading;Depth;Lat;DesiredH;BallastCmd;BallastPos;Altitude;
01/01/1970 00:00:09;105;0;10.5;0.1;0.000;-9999;500;499.0;-1.0;
03/04/2019 18:29:39;117;0;187.17;9.3;5141.048;-9999;100;106.9;-1.0;
03/04/2019 18:29:49;115;32;183.88;8.0;5141.048;182;500;120.8;12.5;
03/04/2019 18:29:59;115;0;157.78;7.0;0.000;182;500;269.3;-1.0;
"""


def ground_station(rows=60):
    lines = ["Timestamp,roll,altitudeRelative,flightDistance,hobbs,battery0.voltage,battery0.current,wind.speed"]
    for row in range(rows):
        volts = "--.--" if row < 50 else "15.20"
        lines.append(f"2022-08-15 09:56:{row:02}.823,{row / 10},-2.5,{row},0000:00:00,{volts},2.1,--.--")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", ["SEA035.10.gli.sub.001", "sea035.10.gli.sub.1.gz", "renamed.csv"])
def test_seaexplorer_puts_the_day_first_and_marks_what_it_did_not_measure(tmp_path, name):
    (path := tmp_path / name).write_bytes(gzip.compress(NAV.encode()) if name.endswith("gz") else NAV.encode())
    log = read(path)
    assert (log.platform, log.start, log.duration) == ("SeaExplorer", datetime(2019, 4, 3, 18, 29, 39, tzinfo=UTC), 20)
    np.testing.assert_array_equal(log.channels["DesiredH"].values, [np.nan, 182, 182])
    np.testing.assert_array_equal(log.channels["Altitude"].values, [np.nan, 12.5, np.nan])
    assert log.channels["BallastPos"].unit == "ml"
    assert "1 row dated 1970-01-01" in log.notes[0]


def test_a_frame_and_a_choice_of_channels_read_as_the_file_does(tmp_path):
    (path := tmp_path / "dive").write_text(NAV)
    for log in (read(pl.read_csv(path, separator=";")), read(path, channels=["DesiredH"])):
        assert (log.platform, log.start.month) == ("SeaExplorer", 4)
        np.testing.assert_array_equal(log.channels["DesiredH"].values, [np.nan, 182, 182])
    assert list(log.channels) == ["DesiredH"]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_header_in_another_case_keeps_its_convention(tmp_path, case):
    (path := tmp_path / "dive").write_text(case(NAV))
    for log in (read(path), read(path, channels=[case("DesiredH")])):
        assert (log.platform, log.start.month) == ("SeaExplorer", 4)
        np.testing.assert_array_equal(log.channels[case("DesiredH")].values, [np.nan, 182, 182])


def test_a_seaexplorer_payload_file(tmp_path):
    (path := tmp_path / "sea035.9.pld1.raw.10").write_text(
        "PLD_REALTIMECLOCK;NAV_RESOURCE;NAV_LONGITUDE;NAV_LATITUDE;GPCTD_TEMPERATURE;\n"
        "03/04/2019 18:00:00.100;117;-800.4;7040.0;3.512;\n"
        "03/04/2019 18:00:00.600;117;-800.4;7040.0;;\n"
        "03/04/2019 18:00:01.100;117;-800.4;7040.0;9999.0;\n"
    )
    water = read(path).channels["GPCTD_TEMPERATURE"]
    np.testing.assert_allclose(water.time, [0, 0.5, 1], atol=1e-6)
    np.testing.assert_array_equal(water.values, [3.512, np.nan, np.nan])


def test_qgroundcontrols_dashes_are_missing_values(tmp_path):
    (path := tmp_path / "vehicle1.csv").write_text(ground_station())
    log = read(path)
    assert (log.platform, "wind.speed" in log.channels) == ("QGroundControl", False)
    np.testing.assert_array_equal(log.channels["battery0.voltage"].values, [np.nan] * 50 + [15.2] * 10)
    assert log.channels["battery0.voltage"].unit == "V"


def test_other_tables_keep_their_numbers():
    log = read(pl.DataFrame({"time": [0, 1], "NavState": [-9999, 1], "Altitude": [-1, 2]}))
    assert (log.platform, log.channels["NavState"].values[0], log.channels["Altitude"].values[0]) == ("", -9999, -1)


@pytest.mark.parametrize(("pattern", "separator"), [("seaexplorer/*.013", ";"), ("qgc/*46-44*", ",")])
def test_real_files_agree_with_the_csv_module(data, pattern, separator):
    path = next(data.glob(pattern))
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter=separator))
    log = read(path)
    assert len(log.channels) >= 20
    for name, channel in log.channels.items():
        known = np.isfinite(channel.values)
        cells = [{"true": 1, "false": 0}.get(row[name], row[name]) for row in np.array(rows)[known]]
        np.testing.assert_array_equal(channel.values[known], np.array(cells, dtype=float), name)
        assert {row[name] for row in np.array(rows)[~known]} <= {"--.--", "-9999", "-1.0", "0.000"}
