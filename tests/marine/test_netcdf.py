import netCDF4
import numpy as np
import pytest
from marine_logs import ocean_glider

from keelwatch import read
from keelwatch.errors import LimitError, ReadError

FORMS = ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"]


@pytest.mark.parametrize("form", FORMS)
def test_values_are_unpacked_and_timed_by_the_conventions(tmp_path, form):
    log, row = read(ocean_glider(tmp_path / "dive", form=form)), np.arange(200)
    assert (list(log.channels), log.parameters, log.notes) == (
        ["ECHO[0]", "ECHO[1]", "PITCH", "ROLL"],
        {"MASS": 52.5},
        (),
    )
    assert (log.start.isoformat(), log.channels["PITCH"].unit) == ("2023-11-14T22:00:00+00:00", "deg")
    np.testing.assert_allclose(log.channels["PITCH"].time, 10 * row, atol=1e-5)
    np.testing.assert_allclose(log.channels["PITCH"].values, np.where(row % 7, 20 * np.sin(row / 9), np.nan), atol=0.01)
    np.testing.assert_array_equal(log.channels["ECHO[1]"].values, -row)


@pytest.mark.parametrize("unlimited", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_cut_file_gives_what_it_holds_and_no_zeros(tmp_path, form, unlimited):
    path = ocean_glider(tmp_path / "dive.nc", 5000, form, unlimited)
    path.write_bytes(path.read_bytes()[:-15_001])
    log = read(path)
    assert "cut short" in log.notes[0]
    assert np.isfinite(log.channels["ROLL"].values).sum() > 1000
    roll, known = log.channels["ROLL"], np.isfinite(log.channels["ROLL"].values)
    np.testing.assert_array_equal(roll.values[known], np.cos(np.round(roll.time[known] / 10)))


def test_groups_and_a_trajectory_dimension(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "saildrone.nc", "w") as file:
        for group, start in ((file, 0), (file.createGroup("motor"), 500)):
            group.createDimension("trajectory", 1), group.createDimension("obs", 3)
            time, level = (group.createVariable(name, "i8", ("trajectory", "obs")) for name in ("t", "level"))
            time.units, time[:], level[:] = (
                "milliseconds since 2020-1-1",
                start + np.array([[0, 1000, 2000]]),
                [[1, 2, start]],
            )
    log = read(path)
    assert log.channels["motor/level"].time.tolist() == [0.5, 1.5, 2.5]
    assert log.channels["level"].values.tolist() == [1, 2, 0]


def test_a_file_with_no_time_is_refused_with_remedies_that_work(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "tank.nc", "w") as file:
        file.createDimension("n", 3)
        file.createVariable("ticks", "f4", "n")[:], file.createVariable("thrust", "f4", "n")[:] = [0, 5, 10], [1, 2, 3]
    with pytest.raises(ReadError, match=r"no series of times.*--time.*--rate"):
        read(path)
    assert (read(path, rate=2).duration, read(path, time="ticks", time_unit="ms").duration) == (1, 0.01)


def test_a_small_file_that_declares_a_huge_variable_is_refused(tmp_path):
    with netCDF4.Dataset(path := tmp_path / "huge.nc", "w") as file:
        file.createDimension("time", 10**10)
        file.createVariable("time", "f8", "time", zlib=True)
    with pytest.raises(LimitError):
        read(path)


def test_a_real_seaglider_dive_agrees_with_the_librarys_own_masking(data):
    log = read(path := data / "formats/seaglider/p1710102.nc")
    assert (log.platform, log.parameters["log_D_TGT"]) == ("Seaglider", 500)
    with netCDF4.Dataset(path) as file:
        for name, clock in {"eng_pitchAng": "time", "gc_vbd_i": "gc_st_secs", "salinity": "ctd_time"}.items():
            np.testing.assert_array_equal(log.channels[name].values, file[name][:].filled(np.nan))
            np.testing.assert_allclose(log.channels[name].time + log.origin, file[clock][:], atol=1e-6, rtol=0)
