import subprocess
import sys

import pytest
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

HIDING = "import sys; sys.modules[sys.argv.pop(1)] = None; from keelwatch.cli import main; main()"


@pytest.fixture(scope="module")
def folder(boat_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("extras")
    boat_model.save(folder / "boat.kw")
    starts = {"tlog": b"", "ulg": b"ULog\x01\x12\x35", "mcap": b"\x89MCAP0\r\n", "nc": b"CDF\x01"}
    for ending, start in (starts | {"tdms": b"TDSm", "lvm": b"LabVIEW Measurement", "xlsx": b"PK"}).items():
        (folder / f"log.{ending}").write_bytes(start + bytes(100))
    with Writer(folder / "log.bag") as bag:
        link = bag.add_connection("/depth", "std_msgs/msg/Float32", typestore=get_typestore(Stores.ROS1_NOETIC))
        bag.write(link, 1, bytes(4))
    return folder


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [
        ("pymavlink", "mavlink", "inspect log.tlog"),
        ("pyulog", "px4", "inspect log.ulg"),
        ("rosbags", "ros", "inspect log.bag"),
        ("mcap", "ros", "inspect log.mcap"),
        ("nptdms", "ni", "inspect log.tdms"),
        ("lvm_read", "ni", "inspect log.lvm"),
        ("fastexcel", "excel", "inspect log.xlsx"),
        ("netCDF4", "gliders", "inspect log.nc"),
        ("serial", "mavlink", "watch boat.kw serial://no-such-port"),
        ("paho", "mqtt", "watch boat.kw mqtt://127.0.0.1:1/rov"),
        ("distributed", "dask", "check boat.kw log.lvm --scheduler tcp://127.0.0.1:1"),
    ],
)
def test_a_missing_extra_gives_its_install_command(folder, module, extra, command):
    arguments = [sys.executable, "-c", HIDING, module, *command.split()]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, f'pip install ".[{extra}]"' in done.stderr) == (2, True), done.stderr
