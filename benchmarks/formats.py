"""Every format, small and large: `keelwatch inspect`, `keelwatch.read`, and the format's usual library alone.

python benchmarks/formats.py [--rows 200000]

The files are synthetic, with ten channels at 100 Hz. DataFlash and tlog have vehicle_logs.py.
"""

import gzip
import struct
import tempfile
from functools import partial
from pathlib import Path

import fastexcel
import lvm_read
import nptdms
import numpy as np
import pandas as pd
import pyulog
from common import best_time, parser, print_table, run_keelwatch, wide
from rosbags import highlevel, rosbag1, rosbag2, typesys
from scipy.io import loadmat, savemat, wavfile

import keelwatch

RATE = 100


def signals(table):
    return table.drop("time")


def write_tdms(table, path):
    timing = {"wf_increment": 1 / RATE, "wf_start_offset": 0.0}
    with nptdms.TdmsWriter(path) as file:
        for part in signals(table).iter_slices(1000):
            file.write_segment([nptdms.ChannelObject("rig", c.name, c.to_numpy(), timing) for c in part])


def write_lvm(table, path):
    def each(name, value):
        return name + f"\t{value}" * signals(table).width + "\t\n"

    end = "***End_of_Header***\t\n"
    head = f"LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n{end}\t\n"
    head += f"Channels\t{signals(table).width}\t\n{each('X0', 0)}{each('Delta_X', 1 / RATE)}{end}"
    head += "\t".join(["X_Value", *signals(table).columns, "Comment\n"])
    path.write_text(
        head + table.select("time", *signals(table).columns).write_csv(separator="\t", include_header=False)
    )


def write_ulog(table, path):
    def record(kind, payload):
        return struct.pack("<HB", len(payload), ord(kind)) + payload

    head = b"ULog\x01\x12\x35\x01" + bytes(8) + record("B", bytes(40))
    head += record("F", b"rig:uint64_t timestamp;float[10] x;") + record("A", b"\0\0\0rig")
    rows = (record("D", struct.pack("<HQ10f", 0, round(1e6 * (1 + row[-1])), *row[:-1])) for row in table.iter_rows())
    path.write_bytes(head + b"".join(rows))


def write_bag(table, path):
    """`sensor_msgs/Imu`, whose ten values are the channels."""
    first = path.suffix == ".bag"
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if first else typesys.Stores.LATEST)
    kinds, name = store.types, "sensor_msgs/msg/Imu"
    vector, spread = kinds["geometry_msgs/msg/Vector3"], np.zeros(9)
    header = kinds["std_msgs/msg/Header"](*[0] * first, kinds["builtin_interfaces/msg/Time"](0, 0), "imu")
    plugin = rosbag2.StoragePlugin.MCAP if path.suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if first else rosbag2.Writer(path, version=9, storage_plugin=plugin) as bag:
        link = bag.add_connection("/imu", name, typestore=store)
        for row in table.iter_rows():
            turn = kinds["geometry_msgs/msg/Quaternion"](*row[:4])
            message = kinds[name](header, turn, spread, vector(*row[4:7]), spread, vector(*row[7:10]), spread)
            data = (store.serialize_ros1 if first else store.serialize_cdr)(message, name)
            bag.write(link, round(1e9 * (1.7e9 + row[-1])), data)


def read_bag(path):
    with highlevel.AnyReader([path]) as bag:
        messages = ((time, bag.deserialize(data, link.msgtype)) for link, time, data in bag.messages())
        parts = ((time, m.orientation, m.angular_velocity, m.linear_acceleration) for time, m in messages)
        return np.array([(t, q.x, q.y, q.z, q.w, w.x, w.y, w.z, a.x, a.y, a.z) for t, q, w, a in parts])


def read_sheet(path):
    return fastexcel.read_excel(path).load_sheet(0).to_polars()


def read_whole(path):
    """Some readers decode a channel only when it is used."""
    return [channel.values for channel in keelwatch.read(path).channels.values()]


FORMATS = {
    ".csv": (lambda table, path: table.write_csv(path), "pandas", pd.read_csv),
    ".csv.gz": (lambda table, path: path.write_bytes(gzip.compress(table.write_csv().encode())), "pandas", pd.read_csv),
    ".jsonl": (lambda table, path: table.write_ndjson(path), "pandas", partial(pd.read_json, lines=True)),
    ".parquet": (lambda table, path: table.write_parquet(path), "pandas", pd.read_parquet),
    ".xlsx": (lambda table, path: table.write_excel(path), "fastexcel", read_sheet),
    ".mat": (lambda table, path: savemat(path, {c.name: c.to_numpy() for c in table}), "SciPy", loadmat),
    ".wav": (
        lambda table, path: wavfile.write(path, RATE, signals(table).to_numpy().astype("f4")),
        "SciPy",
        wavfile.read,
    ),
    ".tdms": (write_tdms, "npTDMS", nptdms.TdmsFile.read),
    ".lvm": (write_lvm, "lvm_read", lambda path: lvm_read.read(str(path), read_from_pickle=False, dump_file=False)),
    ".ulg": (write_ulog, "pyulog", lambda path: pyulog.ULog(str(path))),
    ".bag": (write_bag, "rosbags", read_bag),
    ".db3": (write_bag, "rosbags", read_bag),
    ".mcap": (write_bag, "rosbags", read_bag),
}


def main():
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--rows", type=int, default=200_000)
    sizes, rows = (1000, arguments.parse_args().rows), []
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, library, peer) in FORMATS.items():
            cells = []
            for size in sizes:
                write(wide(1, size, 10, RATE), path := Path(folder, f"{size}{suffix}"))
                assert keelwatch.read(path).duration > 0.99 * size / RATE
                command = best_time(partial(run_keelwatch, "inspect", path), 2)
                ours, theirs = (best_time(partial(read, path), 2) for read in (read_whole, peer))
                cells += [f"{command:.2f}", f"{1000 * ours:,.1f}", f"{1000 * theirs:,.1f}"]
            rows.append([f"`{suffix}`", library, *cells])
    headers = [text for size in sizes for text in (f"{size:,} rows: `inspect`, s", "`read`, ms", "Library, ms")]
    print_table("Formats", ["Format", "Library", *headers], rows)


if __name__ == "__main__":
    main()
