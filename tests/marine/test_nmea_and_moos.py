import gzip
from datetime import UTC, datetime

import numpy as np
import pytest
from marine_logs import EPOCH, alog, boat_sentences, sentence

from keelwatch import read
from keelwatch.errors import ReadError
from keelwatch.logs.table import text

LINES = list(boat_sentences())


@pytest.fixture
def load(tmp_path):
    def run(lines, name="boat.txt", **options):
        (tmp_path / name).write_bytes(
            lines if isinstance(lines, bytes) else "".join(f"{x}\r\n" for x in lines).encode()
        )
        return read(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("block", [2**22, 1000])
def test_sentences_are_timed_by_the_fixes_across_midnight(load, monkeypatch, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    log, second = load(LINES), np.arange(120)
    assert (log.platform, log.start) == ("NMEA", datetime(2023, 12, 31, 23, 59, 30, tzinfo=UTC))
    expected = {
        "GPRMC.latitude": (-48 - (7 + second / 1000) / 60, "deg"),
        "GPRMC.longitude": (-11 - 31 / 60, "deg"),
        "ERRPM[E1].speed": (1500 + second, "rpm"),
        "ERRPM[E2].speed": (-900 - second, "rpm"),
        "AGRSA.starboard": (second % 20 - 10, "deg"),
        "IIXDR[ENGINE#0].temperature": (60 + second / 10, "degC"),
        "IIXDR[ENGINE#0].voltage": (13 + second % 10 / 10, "V"),
    }
    for name, (values, unit) in expected.items():
        np.testing.assert_allclose(log.channels[name].values, values, err_msg=name)
        assert (np.floor(log.channels[name].time).tolist(), log.channels[name].unit) == (second.tolist(), unit)
    assert "AGRSA.port" not in log.channels


@pytest.mark.parametrize(
    "form",
    [
        "{iso}Z {line}",
        "{ms};N;{line}",
        "{s:.3f} {line}",
        "\\s:boat,c:{ms}*00\\{line}",
        "NMEA,{line},{ms}",
        "[{local}] {line}",
    ],
)
def test_a_loggers_stamps_are_the_clock(load, form):
    def stamped(time, line):
        iso, local = (
            datetime.fromtimestamp(time + zone, UTC).isoformat(timespec="milliseconds")[:-6] for zone in (0, -12_600)
        )
        return form.format(iso=iso, local=local + "-03:30", ms=round(time * 1000), s=time, line=line)

    log = load([stamped(EPOCH + n / 8, line) for n, line in enumerate(LINES)])
    assert (log.start.timestamp(), log.notes) == (EPOCH, ())
    np.testing.assert_allclose(log.channels["HEHDT.heading"].time, (6 * np.arange(120) + 1) / 8, atol=1e-5)


def test_a_wrong_checksum_and_a_cut_line_are_left_out(load):
    lines = [*LINES[:7], LINES[7].replace("1.5", "7.5"), *LINES[8:13], "$HEHDT,2", *LINES[14:]]
    log = load("\n".join(lines).encode() + b"\n$HEHDT,12")
    assert log.channels["HEHDT.heading"].values.tolist() == [0.5, *np.arange(3.5, 120)]
    assert "Left out 3 lines" in log.notes[0]


def test_a_receivers_time_before_its_first_fix_is_not_believed(load):
    waking = [
        sentence(f"GPRMC,0800{n:02}.00,V,,,,,,,060180,,,N") if k == 0 else LINES[1] for n in range(9) for k in range(6)
    ]
    log = load([*waking, *LINES])
    assert (log.start, round(log.duration)) == (datetime(2023, 12, 31, 23, 59, 21, tzinfo=UTC), 129)


def test_one_instrument_is_timed_by_its_loggers_time_of_day(load):
    log = load([f"03/04/2014,12:00:{n / 2:06.3f},{LINES[1]}" for n in range(20)])
    assert log.channels["HEHDT.heading"].time.tolist() == [n / 2 for n in range(20)]


def test_a_pause_stays_a_gap(load):
    time = load([*LINES[:60], *LINES[600:]]).channels["HEHDT.heading"].time
    assert not ((time > 11) & (time < 100)).any()


def test_with_no_time_the_rate_is_asked_for_and_checksums_are_optional(load):
    lines = [f"$WIMWV,{n},R,18.52,K,{'AV'[n == 1]}" for n in range(4)]
    with pytest.raises(ReadError, match=r"NMEA 0183.*--rate"):
        load(lines)
    wind = load(lines, rate=2).channels["WIMWV[R].wind_speed"]
    np.testing.assert_allclose([wind.time, wind.values], [[0, 0.5, 1, 1.5], [10, np.nan, 10, 10]])


def test_a_chart_plotters_malformed_transducers(load):
    log = load([LINES[0], sentence("IIXDR,C,C,10.7,C,AIRTEMP,A,0.-5,D,HEEL,A,A,-4.-3,D,RUDDER"), LINES[6]])
    found = {name: channel.values[0] for name, channel in log.channels.items() if "XDR" in name}
    assert found == {"IIXDR[AIRTEMP].temperature": 10.7, "IIXDR[HEEL].angle": -0.5, "IIXDR[RUDDER].angle": -4.3}


def test_a_table_that_quotes_sentences_is_still_a_table(load):
    log = load(["time,rpm,gps", *(f'{n},{n},"{line}"' for n, line in enumerate(LINES))])
    assert list(log.channels) == ["rpm"]


@pytest.mark.parametrize("name", ["gps.log", "gofree-merrimac.log"])
def test_real_logs_agree_with_pynmea2(data, name):
    pynmea2 = pytest.importorskip("pynmea2")
    path = data / "formats/nmea" / name
    log, lines = read(path), path.read_text().splitlines()
    pairs = {"GPRMC.latitude": "latitude", "GPRMC.speed": "spd_over_grnd", "GPGGA.altitude": "altitude"}
    pairs |= (
        {"SDHDG.heading": "heading", "SDDPT.depth": "depth", "WIMWD.wind_speed": "wind_speed_knots"}
        if "go" in name
        else {}
    )
    for channel, field in pairs.items():
        parsed = [pynmea2.parse(line) for line in lines if line.startswith(f"${channel[:5]}") and "*" in line]
        np.testing.assert_allclose(log.channels[channel].values, [float(getattr(each, field)) for each in parsed])
        if field == "latitude":
            stamps = [each.datetime.timestamp() for each in parsed]
            np.testing.assert_allclose(log.channels[channel].time + log.origin, stamps, rtol=0, atol=0.999)


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.alog", alog()), ("a.txt", alog(marked=True)), ("a.alog.gz", gzip.compress(alog()))],
    ids=range(3),
)
def test_an_alogs_numbers_and_flags_are_channels(load, name, data):
    log, tick = load(data, name), np.arange(240)
    assert (log.platform, log.start.timestamp()) == ("MOOS-IvP", EPOCH + 0.5)
    assert log.notes == ("Left out 1 variable of text: NODE_REPORT.",)
    for channel, values in {"NAV_SPEED": tick % 37 / 8, "DESIRED_THRUST": tick % 50, "DEPLOY": tick > 3}.items():
        np.testing.assert_array_equal([log.channels[channel].time, log.channels[channel].values], [tick / 4, values])


def test_an_alogs_cut_number_and_stray_time_are_left_out(load):
    data = alog().replace(b"\n30.000 ", b"\n-17e8  ", 1) + b"60.000 DESIRED_THRUST pMarinePID 4"
    log = load(data, "a.alog")
    assert (log.duration, len(log.channels["NAV_SPEED"].time), len(log.notes)) == (59.75, 239, 3)
