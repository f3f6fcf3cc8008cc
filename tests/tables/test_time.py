"""Time in all its forms."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import keelwatch
from keelwatch.errors import ReadError, UsageError
from keelwatch.logs import read_with
from keelwatch.logs.options import ReadOptions

START = datetime(2024, 3, 14, 23, 59, 50)
IN_UTC = START.replace(tzinfo=UTC)
EPOCH = int(IN_UTC.timestamp())
SECONDS = np.arange(40) / 2
MOMENTS = [START + timedelta(seconds=s) for s in SECONDS]


@pytest.fixture
def load(tmp_path):
    def read(header, stamps, separator=",", **options):
        rows = "".join(f"{stamp}{separator}{i}\n" for i, stamp in enumerate(stamps))
        (tmp_path / "dive.csv").write_text(f"{header}{separator}depth\n{rows}")
        return keelwatch.read(tmp_path / "dive.csv", **options)

    return read


def assert_clock(log, start, seconds=SECONDS):
    assert list(log.channels) == ["depth"]
    np.testing.assert_array_equal(log.channels["depth"].values, np.arange(len(seconds)))
    np.testing.assert_allclose(log.channels["depth"].time, seconds, rtol=0, atol=1e-9)
    assert log.start == start


@pytest.mark.parametrize(
    ("header", "pattern", "start"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S.%f", START),
        ("When", "%Y-%m-%d %H:%M:%S.%f", START),
        ("", "%Y/%m/%d %H:%M:%S.%f", START),
        ("time", "%Y-%m-%dT%H:%M:%S.%fZ", IN_UTC),
        ("time", "%Y-%m-%d %H:%M:%S.%f+02:00", IN_UTC - timedelta(hours=2)),
        ("time", "%Y-%m-%d %H:%M:%S.%f UTC", START),
        ("time", '"%Y-%m-%d %H:%M:%S,%f"', START),
        ("time", "%Y%m%dT%H%M%S.%f", START),
        ("time", "%d/%m/%Y %H:%M:%S.%f", START),
        ("time", "%m/%d/%y %I:%M:%S.%f %p", START),
        ("time", "%d.%m.%Y %H:%M:%S.%f", START),
        ("time", "%d-%b-%Y %H:%M:%S.%f", START),
        ("time", '"%B %d, %Y %H:%M:%S.%f"', START),
        ("Date,Time", "%d/%m/%Y,%H:%M:%S.%f", START),
        ("time,date", "%H%M%S.%f,%Y-%m-%d", START),
        ("Date,Time", "2024-03-14,%H:%M:%S.%f", START),
        ("time", "%H:%M:%S.%f", None),
        ("time", "%I:%M:%S.%f %p", None),
        ("time", "%H%M%S.%f", None),
    ],
)
def test_text_through_midnight(load, header, pattern, start):
    assert_clock(load(header, [moment.strftime(pattern) for moment in MOMENTS]), start)


@pytest.mark.parametrize("separator", [",", " ", "\t", ";"])
def test_stamps_that_drop_a_zero_fraction(load, separator):
    assert_clock(load("timestamp", MOMENTS, separator), START)


@pytest.mark.parametrize(
    ("header", "stamps", "start"),
    [
        ("time", EPOCH + SECONDS, IN_UTC),
        ("time", (EPOCH * 2 + np.arange(40)) * 500, IN_UTC),
        ("timestamp", (EPOCH * 2 + np.arange(40)) * 500_000, IN_UTC),
        ("%time", (EPOCH * 2 + np.arange(40)) * 500_000_000, IN_UTC),
        ("stamp.sec,stamp.nanosec", [f"{EPOCH + i // 2},{i % 2 * 500_000_000}" for i in range(40)], IN_UTC),
        ("Date", 45365 + (86390 + SECONDS) / 86400, START),
        ("time", 1_444_243 + SECONDS, None),
        ("time", (86390 + SECONDS) % 86400, None),
        ("t", SECONDS, None),
        ("Time (ms)", 5000 + 1000 * SECONDS, None),
        ("time_boot_ms", 5000 + 1000 * SECONDS, None),
        ("millis", 5000 + 1000 * SECONDS, None),
        ("TimeUS", 1.5e9 + 1e6 * SECONDS, None),
        ("Elapsed [min]", SECONDS / 60, None),
        ("time", [f"00:{s:04.1f}" for s in SECONDS], None),
        ("time", [f"0 days 00:00:{s:09.6f}" for s in SECONDS], None),
    ],
)
def test_numbers_and_lengths_of_time(load, header, stamps, start):
    assert_clock(load(header, stamps), start)


@pytest.mark.parametrize("step", [1, 100, 180, 1000])
def test_plain_time_is_in_seconds_whatever_its_steps(load, step):
    assert_clock(load("time", step * np.arange(40)), None, step * np.arange(40))


def test_plain_time_outranks_other_clocks():
    log = keelwatch.read(pl.DataFrame({"datetime": MOMENTS, "time": 3 * SECONDS, "depth": np.arange(40)}))
    assert_clock(log, None, 3 * SECONDS)


def test_a_temperature_is_not_a_clock(load):
    with pytest.raises(ReadError, match="no usable time"):
        load("T", 20 + np.random.default_rng(0).normal(size=40) / 10)


@pytest.mark.parametrize(
    ("header", "stamps", "cause", "unit", "start"),
    [
        ("timestamp", 5000 + 1000 * np.arange(40), "s, ms, us or ns", "ms", None),
        ("timestamp", 1.5e9 + 1e6 * np.arange(40), "s, ms, us or ns", "us", None),
        ("time", 45365 + np.arange(40) / 86400, "spreadsheet", "days", datetime(2024, 3, 14)),
        ("time", [f"12:{i:02}" for i in range(40)], "minutes and seconds", "%M:%S", None),
        (
            "time",
            [f"01/02/2024 10:00:{i:02}" for i in range(40)],
            "day or the month.*'%d/%m/%Y %H:%M:%S'",
            "%d/%m/%Y %H:%M:%S",
            datetime(2024, 2, 1, 10),
        ),
        (
            "date,time",
            [f"01/02/2024,10:00:{i:02}" for i in range(40)],
            "day or the month.*'%m/%d/%Y'",
            "%m/%d/%Y",
            datetime(2024, 1, 2, 10),
        ),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(load, header, stamps, cause, unit, start):
    with pytest.raises(ReadError, match=cause) as error:
        load(header, stamps)
    assert "--time-unit" in str(error.value)
    assert_clock(load(header, stamps, time_unit=unit), start, np.arange(40))


def test_a_late_row_can_settle_day_and_month(load):
    log = load("time", [f"{day:02}/03/2024 10:00" for day in range(1, 14)])
    assert_clock(log, datetime(2024, 3, 1, 10), 86400 * np.arange(13))


def test_rows_that_share_a_second_are_spaced_evenly(load):
    moments = [datetime(2024, 3, 14, 20, 3, 57, 300_000) + timedelta(seconds=i / 20) for i in range(130)]
    log = load("time", [f"{moment:%H%M%S}" for moment in moments])
    assert_clock(log, None, np.arange(130) / 20)
    assert log.origin == pytest.approx(20 * 3600 + 3 * 60 + 57.3)


def test_a_few_repeated_stamps_stay_as_they_are(load):
    stamps = np.array([0, 1, 1, *range(2, 30)])
    assert_clock(load("time", stamps), None, stamps)


@pytest.mark.parametrize("second_run", [0, 3, 500])
def test_a_clock_that_starts_again_is_not_shuffled_into_itself(load, second_run):
    log = load("time", [*(500 + SECONDS), *(second_run + SECONDS)])
    assert_clock(log, None, np.arange(80) / 2 + 9.5 * (np.arange(80) >= 40))
    assert "starts again" in log.notes[-1]


def test_the_hour_that_local_time_repeats(load):
    minutes = [*range(90, 180), *range(120, 200)]
    log = load("time", [f"2024-10-27 {m // 60:02}:{m % 60:02}:00" for m in minutes])
    assert_clock(log, datetime(2024, 10, 27, 1, 30), 60 * np.arange(170))


def test_one_wrong_stamp_moves_no_other_row(load):
    stamps = SECONDS.copy()
    stamps[20] = 9999
    depth = load("time", stamps).channels["depth"]
    np.testing.assert_array_equal(depth.time, SECONDS)


@pytest.mark.parametrize("options", [{"rate": 0}, {"rate": np.nan}, {"time_unit": "weeks"}, {"decimal": ";"}])
def test_bad_options(load, options):
    with pytest.raises(UsageError):
        load("time", SECONDS, **options)


def test_a_mistyped_clock_is_an_error(load):
    with pytest.raises(ReadError, match=r"no column tiem.*time, depth"):
        load("time", SECONDS, time="tiem")


class TestRememberedOptions:
    def later(self, trained, options, frame):
        options = ReadOptions(**options)
        remembered = options.remembered([read_with(pl.DataFrame(trained), options)])
        return read_with(pl.DataFrame(frame), remembered)

    @pytest.mark.parametrize("options", [{"time": "timestamp", "time_unit": "ms"}, {"time_unit": "ms"}, {"rate": 10}])
    def test_give_way_to_a_clock_of_another_name(self, options):
        trained = {"timestamp": [0, 100, 200], "a": [1, 2, 3]}
        assert self.later(trained, options, {"time": [0, 2], "a": [1, 2]}).duration == 2
        assert self.later(trained, options, {"TimeStamp": [0, 100], "a": [1, 2]}).duration == 0.1

    def test_a_rate_serves_logs_with_no_clock(self):
        assert self.later({"a": [1, 2]}, {"rate": 10}, {"a": [1, 2]}).duration == 0.1
        assert self.later({"a": [1, 2]}, {"rate": 10}, {"time": [0, 2], "a": [1, 2]}).duration == 2

    def test_one_row_keeps_to_hhmmss(self):
        trained = {"time": [200358, 200359, 200400, 200401], "a": [1, 2, 3, 4]}
        assert self.later(trained, {}, {"time": [200500], "a": [1]}).origin == 20 * 3600 + 300

    def test_the_order_of_day_and_month_carries_over(self):
        trained = {"time": ["14/03/2024 10:00:00"], "a": [1]}
        assert self.later(trained, {}, {"time": ["01/04/2024 10:00:00"], "a": [1]}).start == datetime(2024, 4, 1, 10)


def test_a_format_of_its_own(load):
    stamps = [f"{START + timedelta(seconds=i):%a %b %d %H:%M:%S %Y}" for i in range(40)]
    with pytest.raises(ReadError, match=r"no times that can be read.*--time-unit"):
        load("time", stamps)
    assert_clock(load("time", stamps, time_unit="%a %b %d %H:%M:%S %Y"), START, np.arange(40))
