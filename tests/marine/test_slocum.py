import gzip

import numpy as np
import pytest
from marine_logs import EPOCH, compressed, glider_cycles, sensor_list, slocum, slocum_ascii

from keelwatch import check, read
from keelwatch.errors import ReadError
from keelwatch.logs import find_logs

CYCLES = glider_cycles()


def saved(folder, data, name="01520001.sbd"):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    (folder / name).write_bytes(data)
    return folder / name


def samples(log, name):
    return list(zip(log.channels[name].time + log.origin, log.channels[name].values, strict=True))


def written(name, cycles=CYCLES):
    return [(cycle["m_present_time"], cycle[name]) for cycle in cycles[1:] if name in cycle]


@pytest.mark.parametrize(
    "data",
    [
        slocum(CYCLES),
        slocum(CYCLES, "<"),
        compressed(slocum(CYCLES, "<")),
        slocum_ascii(CYCLES),
        gzip.compress(slocum_ascii(CYCLES)),
    ],
    ids=["big-endian", "little-endian", "compressed", "ascii", "gzipped ascii"],
)
def test_every_form_gives_each_update_at_its_time(tmp_path, data):
    log = read(saved(tmp_path, data))
    assert (log.platform, log.notes, log.start.timestamp()) == ("Slocum", (), EPOCH + 4)
    for name in ("m_depth", "m_depth_state", "x_count", "m_leakdetect_voltage"):
        assert samples(log, name) == written(name)
    np.testing.assert_array_equal(log.channels["m_gps_lat"].values[2:4], [np.nan, 2821.5])
    assert (log.channels["m_leakdetect_voltage"].unit, "u_max_depth" in log.channels) == ("V", False)


def test_settings_are_parameters_and_channels_can_be_chosen(tmp_path):
    log = read(saved(tmp_path, slocum(CYCLES)), channels=["m_gps*"])
    assert (log.parameters, list(log.channels), log.origin) == ({"u_max_depth": 200}, ["m_gps_lat"], EPOCH + 4)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("logs/abcd1234.cac", sensor_list()),
        ("logs/cache/abcd1234.ccc", compressed(sensor_list())),
        ("STATE/CACHE/ABCD1234.CAC", sensor_list()),
        ("logs/01520000.sbd", slocum(CYCLES[:3])),
    ],
    ids=["beside it", "compressed", "on the card", "in an earlier log"],
)
def test_the_sensor_list_is_found(tmp_path, name, data):
    path = saved(tmp_path, slocum(CYCLES, factored=True), "logs/01520001.sbd")
    with pytest.raises(ReadError, match=r"needs its sensor list, abcd1234\.cac"):
        read(path)
    saved(tmp_path, data, name)
    assert samples(read(path), "m_depth") == written("m_depth")


@pytest.mark.parametrize("form", [slocum, slocum_ascii, lambda cycles: compressed(slocum(cycles))])
def test_a_cut_file_keeps_its_whole_cycles(tmp_path, form):
    data, noted = form(CYCLES), 0
    for cut in range(len(data) - 500, len(data) - 480):
        log = read(saved(tmp_path, data[:cut]))
        depths = samples(log, "m_depth")
        assert (len(depths) > 200, depths) == (True, written("m_depth")[: len(depths)])
        noted += any("cut" in note for note in log.notes)
    assert noted > 10  # nothing shows a cut that falls between two cycles


def test_a_newer_gliders_file_has_no_end_tag(tmp_path):
    log = read(saved(tmp_path, slocum(CYCLES, "<")[:-1]))
    assert (log.notes, samples(log, "m_depth")) == ((), written("m_depth"))


def test_after_damage_a_repeated_value_is_unknown_until_it_is_sent_again(tmp_path):
    data, at = slocum(CYCLES), len(slocum(CYCLES[:100])) - 1
    log = read(saved(tmp_path, data[:at] + b"d" + b"\xff" * 30 + data[at + 31 :]))
    assert "damaged cycles" in log.notes[0]
    assert set(written("m_depth")[105:]) < set(samples(log, "m_depth")) < set(written("m_depth"))
    assert samples(log, "m_leakdetect_voltage")[-1][0] < EPOCH + 400


def test_a_damaged_compressed_block_costs_only_its_own_cycles(tmp_path):
    data = compressed(slocum(cycles := glider_cycles(6000)))
    second = 4 + int.from_bytes(data[:2])
    depths = samples(read(saved(tmp_path, data[:second] + bytes(99) + data[second + 99 :])), "m_depth")
    assert set(depths) < set(written("m_depth", cycles))
    assert (len(depths) > 3900, depths[-1]) == (True, written("m_depth", cycles)[-1])


def test_a_wet_probe_is_a_leak(tmp_path):
    cycles = [cycle | ({"m_leakdetect_voltage": 1.5} if n >= 200 else {}) for n, cycle in enumerate(CYCLES)]
    event = check(saved(tmp_path, slocum(cycles))).main_event
    assert (event.kind, event.start) == ("leak", pytest.approx(796, abs=4))
    assert not check(saved(tmp_path, slocum(CYCLES))).events


def test_a_folder_counts_each_dive_once(tmp_path):
    kept = ["1.dbd", "2.scd", "3.tbd", "4.BIN", "5.log", "sea.9.gli.sub.1.gz", "sea.9.pld1.raw.2"]
    for name in [*kept, "1.sbd", "1.ebd", "1.mlg", "2.tcd", "f0a36ae7.cac", "4.log", "sea.9.pld1.raw.1.gz"]:
        saved(tmp_path, b"-", name)
    assert [path.name for path in find_logs([tmp_path])] == kept


def test_real_files_agree_with_dbdreader(data):
    dbdreader = pytest.importorskip("dbdreader")
    for path in (data / "formats/slocum").glob("*.dbd"):
        log, oracle = read(path), dbdreader.DBD(str(path), cacheDir=str(path.parent))
        names = [name for name, channel in log.channels.items() if name != "leak" and channel.unit != "ddmm"]
        assert len(names) > 200
        for name, (time, values) in zip(names, oracle.get(*names), strict=True):
            np.testing.assert_array_equal(
                samples(log, name), np.column_stack([time, values])[np.isfinite(values)], name
            )


def test_real_ascii_agrees_with_numpy(data):
    path = data / "formats/slocum/usf_bass_2016_252_1_21_sbd.dat"
    names, table = path.read_text().splitlines()[14].split(), np.loadtxt(path, skiprows=17)
    log = read(path)
    assert log.duration < 1200
    for name in set(names) - {"m_present_time", "sci_m_present_time"}:
        both = table[:, [names.index("m_present_time"), names.index(name)]]
        np.testing.assert_array_equal(samples(log, name), both[np.isfinite(both[:, 1])], name)
